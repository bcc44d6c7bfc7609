"""The logged-in user's calls to MCP servers, and each result before and after."""

from typing import Annotated, Any

import msgspec
from aiohttp import web

from aurelio.center.comparison import side_by_side
from aurelio.center.replies import in_thread, picked, read_query
from aurelio.core.errors import RequestError
from aurelio.core.records import Form, recall_id
from aurelio.gateway.call_log import KEPT_CALLS, GatewayCall, find_call, recent_calls
from aurelio.router.callers import caller_of
from aurelio.server.services import SERVICES

routes = web.RouteTableDef()


class CallPage(msgspec.Struct):
    limit: Annotated[int, msgspec.Meta(ge=1, le=KEPT_CALLS)] = 50


@routes.get("/api/gateway-calls")
@in_thread
def list_calls(request: web.Request) -> object:
    store, limit = request.app[SERVICES].store, read_query(request, CallPage).limit
    found = recent_calls(store, caller_of(request).owner, limit)
    return {"calls": [_described(call, form) for call, form in found]}


@routes.get("/api/gateway-calls/{id}")
@in_thread
def read_call(request: web.Request) -> object:
    store, owner = request.app[SERVICES].store, caller_of(request).owner
    found = find_call(store, owner, request.match_info["id"])
    if not (found and (original := store.results.original(owner, recall_id(found[0].key)))):
        raise RequestError(404, "None of your stored calls has that id. It may have expired or been purged.")
    call, form = found
    return _described(call, form) | side_by_side(original.text, form.texts)


def _described(call: GatewayCall, form: Form) -> dict[str, Any]:
    return {
        **picked(call, "id", "time", "agent", "duration_ms", "failed"),
        **picked(form, "tool", "reason", "tokens_before", "tokens_after"),
        "arguments": form.source,
        "hides": bool(form.ways_back),
    }
