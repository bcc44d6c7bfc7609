"""What the VS Code extension needs besides the pages' own routes."""

import asyncio
from typing import Annotated

import msgspec
from aiohttp import web

from aurelio.center.replies import in_thread, json_reply, read_json, read_query, require_admin
from aurelio.core.prices import prices_for
from aurelio.router.callers import caller_of
from aurelio.server.services import SERVICES
from aurelio.stats.summary import summarise

# Raise it, here and in extension/src/server/connection.ts, when either side stops working with the other's
# earlier releases.
PROTOCOL = 1

routes = web.RouteTableDef()


class Day(msgspec.Struct):
    since: Annotated[float, msgspec.Meta(ge=0, le=2**40)]  # midnight where the user is


class Pause(msgspec.Struct):
    paused: bool


class ModelNames(msgspec.Struct):
    models: Annotated[list[str], msgspec.Meta(max_length=5000)]


@routes.get("/api/editor")
@in_thread
def status(request: web.Request) -> object:
    services, caller = request.app[SERVICES], caller_of(request)
    settings, since = services.settings, read_query(request, Day).since
    paradigm = settings.profile("").paradigm
    own_paradigms = {table.paradigm for table in (*settings.agents.values(), *settings.routes)}
    return {
        "protocol": PROTOCOL,
        "admin": caller.admin,
        "paradigm": paradigm,
        "overridden": bool(own_paradigms - {None}),
        "paused": services.ledger.is_paused(),
        "today": summarise(services.store.history.tallies(caller.owner, since)),
    }


@routes.put("/api/editor/paused")
async def set_paused(request: web.Request) -> web.Response:
    require_admin(request)
    pause = await read_json(request, Pause)
    await asyncio.to_thread(request.app[SERVICES].ledger.set_paused, pause.paused)
    return json_reply(pause)


@routes.post("/api/editor/windows")
async def context_windows(request: web.Request) -> web.Response:
    names = (await read_json(request, ModelNames)).models
    windows = await asyncio.to_thread(lambda: {name: prices_for(name, "chat").window for name in names})
    return json_reply(windows)
