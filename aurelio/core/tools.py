"""Who is calling, and the shape of Aurelio's own MCP tools."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

LOCAL_OWNER = "local"
RECALL_TOOL = "aurelio_recall"
# Other servers have memory tools of the same names, so a prefix before those must be ours.
OWN_TOOL = re.compile(
    r"(?:^|[_.-])(aurelio_(?:recall|read|edit|search|call|change|find_tools))$"
    r"|(?:^|aurelio[\w-]*[_.-])(mem_(?:save|search|forget)|memory_context)$"
)


def own_tool_name(name: str) -> str | None:
    """Which of Aurelio's tools this is, under whatever prefix the agent gave it."""
    found = OWN_TOOL.search(name)
    return found[1] or found[2] if found else None


class Caller(Struct, frozen=True):
    """`owner` is `local` without authentication and the user's name with it."""

    owner: str = LOCAL_OWNER
    admin: bool = True
    agent: str = "generic"
    conversation: str | None = None


class Tool(Struct, frozen=True):
    """`run` blocks, so servers call it in a thread, with arguments that fit `input_schema`.

    An `AurelioError` that it raises becomes an error result with that message.
    """

    name: str
    description: str
    input_schema: Mapping[str, Any]
    run: Callable[[Caller, Mapping[str, Any]], str]
    read_only: bool = True


def object_schema(**properties: object) -> dict[str, Any]:
    """The first property is the required one."""
    return {"type": "object", "properties": properties, "required": list(properties)[:1]}
