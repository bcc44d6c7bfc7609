"""Recent calls to MCP servers, with each result as it came and as it was sent.

The texts are stored results like any other, so they expire, count towards the size cap and are purged alike.
"""

import msgspec

from aurelio.core.records import Form
from aurelio.core.store import Store, Values

OWNERS = "mcp-callers"
KEPT_CALLS = 500  # for each user


class GatewayCall(msgspec.Struct, frozen=True):
    """It holds no text. Ids sort by time."""

    id: str
    time: float
    owner: str
    agent: str
    duration_ms: float
    failed: bool
    key: str  # of its stored result
    format: int = 1


def recent_calls(store: Store, owner: str | None, limit: int = KEPT_CALLS) -> list[tuple[GatewayCall, Form]]:
    """One user's or everybody's, newest first. A call whose result has expired is left out."""
    calls = sorted(_calls_of(store.values, owner), key=lambda call: call.id, reverse=True)[:limit]
    forms = store.results.forms([call.key for call in calls]) if calls else {}
    return [(call, forms[call.key][0]) for call in calls if call.key in forms]


def find_call(store: Store, owner: str | None, call_id: str) -> tuple[GatewayCall, Form] | None:
    for call in _calls_of(store.values, owner):
        if call.id == call_id and (forms := store.results.forms([call.key])):
            return call, forms[call.key][0]
    return None


def forget_calls(values: Values, owner: str | None) -> None:
    for whose in [owner] if owner else values.items(OWNERS):
        for name in values.items(space_of(whose)):
            values.take(space_of(whose), name)
        values.take(OWNERS, whose)


def _calls_of(values: Values, owner: str | None) -> list[GatewayCall]:
    owners = [owner] if owner else values.items(OWNERS)
    batches = (batch for whose in owners for batch in values.items(space_of(whose)).values())
    return [call for batch in batches for call in msgspec.json.decode(batch, type=list[GatewayCall])]


def space_of(owner: str) -> str:
    return f"mcp-calls/{owner}"
