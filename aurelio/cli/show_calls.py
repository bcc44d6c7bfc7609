"""The part of `aurelio show` that is about calls to MCP servers."""

from aurelio.cli.display import local_time, print_table, printable
from aurelio.core.errors import InputError
from aurelio.core.records import Form
from aurelio.core.store import Store
from aurelio.gateway.call_log import GatewayCall, find_call, recent_calls


def has_calls(store: Store) -> bool:
    return bool(recent_calls(store, None, 1))


def list_calls(store: Store, limit: int) -> None:
    rows = (
        (call.id, _moment(call), call.agent, form.tool, _outcome(call), form.tokens_before, form.tokens_after)
        for call, form in recent_calls(store, None, limit)
    )
    print_table(("Id", "Time", "Agent", "Tool", "Result", "Before", "After"), rows)


def find(store: Store, wanted: str, required: bool) -> tuple[GatewayCall, Form] | None:
    """Unless a call is required, `last` and an unknown id are left to mean a request."""
    if wanted != "last":
        found = find_call(store, None, wanted)
    else:
        found = next(iter(recent_calls(store, None, 1)), None) if required else None
    if required and not found:
        raise InputError(
            "There is no such call to an MCP server. `aurelio show --gateway --list` has the recent ones."
        )
    return found


def title_of(call: GatewayCall) -> str:
    return printable(
        f"Call {call.id} at {_moment(call)}: {call.agent}, {_outcome(call)}, {call.duration_ms:,.0f} ms"
    )


def _outcome(call: GatewayCall) -> str:
    return "error" if call.failed else "ok"


def _moment(call: GatewayCall) -> str:
    return local_time(call.time, seconds=True)
