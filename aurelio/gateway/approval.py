"""Through which listed tool each tool is called, when schemas are behind the search.

An agent's user approves listed tools. So that approving `aurelio_call` for a look-up does not also approve a
deletion, a tool that may change something keeps a name of its own.
"""

from collections.abc import Sequence

from aurelio.adapters.backends.mcp.protocol import table
from aurelio.gateway.names import OfferedTool
from aurelio.gateway.scope import Scope, is_pinned

CALL = "aurelio_call"
CHANGE = "aurelio_change"  # for tools that may change something, and for whose names there is no room
# Copilot and OpenAI's chat API refuse more than 128 tools, the agent's own included.
MAX_LISTED_TOOLS = 100
SEARCH_TOOLS = 3


def entry_points(tools: Sequence[OfferedTool], scope: Scope) -> dict[str, str]:
    """For each tool's name: `CALL`, `CHANGE`, or that very name."""
    points = {tool.name: tool.name if is_pinned(tool) else CALL for tool in tools}
    room = MAX_LISTED_TOOLS - SEARCH_TOOLS - sum(point != CALL for point in points.values())
    changing = [tool for tool in tools if needs_approval(tool, scope) and not is_pinned(tool)]
    for place, tool in enumerate(sorted(changing, key=_destructive_first)):
        points[tool.name] = tool.name if place < room else CHANGE
    return points


def needs_approval(tool: OfferedTool, scope: Scope) -> bool:
    """The protocol takes a tool that says nothing to be destructive. `search` is the user's own choice."""
    hints = table(tool.item, "annotations")
    if scope.catalogue != "auto" or (hints.get("readOnlyHint") and not hints.get("destructiveHint")):
        return False
    # An unknown client may be a program that was written for `aurelio_call`, and approves nothing.
    return scope.caller.agent != "generic" or "readOnlyHint" in hints or "destructiveHint" in hints


def _destructive_first(tool: OfferedTool) -> int:
    return [True, None, False].index(table(tool.item, "annotations").get("destructiveHint"))
