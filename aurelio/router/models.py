"""`/v1/models`: the backend's own list, after the names that the routes answer to."""

import asyncio
import json
from collections.abc import Awaitable, Sequence
from typing import Any

from msgspec.structs import replace

from aurelio.adapters.backends.reply import Reply
from aurelio.core.errors import RequestError
from aurelio.core.settings.routing import RouteSettings
from aurelio.router.dispatch import JSON
from aurelio.router.rules import RequestFacts, checks

WAIT_SECONDS = 2  # Claude Code allows three for the whole answer


def route_models(routes: Sequence[RouteSettings], facts: RequestFacts) -> list[str]:
    """Every name in a route that would bring this caller to that route."""
    names = (
        name
        for route in routes
        for name in (*route.match.model, route.model)
        if name
        and not set(name) & set("*?[")
        and all(
            check.holds or check.condition in ("role", "size", "attachment")
            for check in checks(route.match, replace(facts, model=name))
        )
    )
    return list(dict.fromkeys(names))


async def listing(names: Sequence[str], asking: Awaitable[Reply]) -> Reply:
    """Each entry has the fields of both providers' lists."""
    theirs = await _theirs(asking)
    listed = {entry.get("id") for entry in theirs["data"]}
    shared = {
        "object": "model",
        "type": "model",
        "owned_by": "aurelio",
        "created": 0,
        "created_at": "1970-01-01T00:00:00Z",
    }
    ours = [{"id": name, "display_name": name, **shared} for name in names if name not in listed]
    data = [*ours, *theirs["data"]]
    merged = {"object": "list", "has_more": False, "last_id": data[-1].get("id"), **theirs}
    return Reply.of(200, JSON, json.dumps(merged | {"data": data, "first_id": data[0].get("id")}).encode())


async def _theirs(asking: Awaitable[Reply]) -> dict[str, Any]:
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            found = json.loads(await (await asking).read())
        entries = found.get("data", []) if "models" in found else found["data"]  # as for Codex
        return {**found, "data": [entry for entry in entries if isinstance(entry.get("id"), str)]}
    except (RequestError, OSError, ValueError, LookupError, TypeError, AttributeError):
        return {"data": []}
