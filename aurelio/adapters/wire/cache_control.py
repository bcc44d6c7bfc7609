"""Reading and writing Anthropic's `cache_control` markers, which some Chat gateways take too."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import Raw, Struct

MINUTES, HOUR = 300, 3600  # the two lifetimes, in seconds
TOOLS, SYSTEM = -2, -1  # they come before the first message
WHOLE_MESSAGE = 1 << 20  # in place of a block: the marker stands beside the message's content
FIELD = "cache_control"
UNMARKABLE = ("thinking", "redacted_thinking", "tool_reference", "tool_addition")
LAST_MARKER = re.compile(rb', ?"cache_control": ?\{"type": ?"ephemeral"(?:, ?"ttl": ?"\w+")?\}(?=[]}]+$)')
LAST_MARKER_BYTES = 80

_decode_object = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_list = msgspec.json.Decoder(list[Raw]).decode


class Marker(Struct, frozen=True, order=True, gc=False):
    """`message` is an index, TOOLS or SYSTEM. One past the last message is the request's own field."""

    message: int
    block: int
    seconds: int


class CacheBlocks(Struct, frozen=True, gc=False):
    """One message, system prompt or tool list, as the prompt cache sees it."""

    count: int = 1
    last_markable: int | None = None
    markers: tuple[tuple[int, int], ...] = ()  # block and lifetime


NO_BLOCKS = CacheBlocks(0)


def lifetime_of(holder: Any) -> int:
    marker = holder.get(FIELD) if isinstance(holder, dict) else None
    return 0 if not isinstance(marker, dict) else HOUR if marker.get("ttl") == "1h" else MINUTES


def blocks_in(content: Any) -> CacheBlocks:
    """Plain text cannot be marked, since that would change its shape."""
    if not isinstance(content, list):
        return CacheBlocks(1 if content else 0)
    markers, markable = [], None
    for index, block in enumerate(content):
        for holder in (*_parts_of(block), block):
            if seconds := lifetime_of(holder):
                markers.append((index, seconds))
        if _can_carry(block):
            markable = index
    return CacheBlocks(len(content), markable, tuple(markers))


def blocks_of_message(item: Any) -> CacheBlocks:
    if not isinstance(item, dict):
        return CacheBlocks()
    blocks, calls = blocks_in(item.get("content")), item.get("tool_calls")
    if not calls and FIELD not in item and item.get("role") != "tool" and blocks.count:
        return blocks
    beside = [*(calls if isinstance(calls, list) else ()), item]
    return CacheBlocks(
        max(1, blocks.count + len(beside) - 1),
        WHOLE_MESSAGE if item.get("role") == "tool" else blocks.last_markable,
        blocks.markers + tuple((WHOLE_MESSAGE, seconds) for seconds in map(lifetime_of, beside) if seconds),
    )


def without_last_marker(item: Raw) -> bytes | None:
    """The message as it comes once its agent has moved the marker on, if that is its very last field."""
    view = memoryview(item)
    found = LAST_MARKER.search(view, max(0, len(view) - LAST_MARKER_BYTES))
    return b"".join([view[: found.start()], view[found.end() :]]) if found else None


def with_markers(blocks: bytes | Raw, lifetimes: Mapping[int, int]) -> Raw:
    """The list with those blocks marked. Every other value keeps its bytes."""
    marked: list[Any] = _decode_list(blocks)
    for index, seconds in lifetimes.items():
        marked[index] = _marked(_decode_object(marked[index]), "content", seconds)
    return Raw(msgspec.json.encode(marked))


def message_with_markers(item: bytes | Raw, lifetimes: Mapping[int, int]) -> bytes:
    fields = _decode_object(item)
    if in_content := {block: seconds for block, seconds in lifetimes.items() if block != WHOLE_MESSAGE}:
        fields["content"] = with_markers(fields["content"], in_content)
    if WHOLE_MESSAGE in lifetimes:
        return msgspec.json.encode(_marked(fields, "tool_calls", lifetimes[WHOLE_MESSAGE]))
    return msgspec.json.encode(fields)


def marker_for(seconds: int, existing: Raw | None = None) -> Raw:
    """The agent's own marker keeps its other fields."""
    marker = (existing and msgspec.json.decode(existing)) or {"type": "ephemeral"}
    return Raw(msgspec.json.encode(marker | {"ttl": "1h"} if seconds == HOUR else marker))


def _marked(fields: dict[str, Raw], parts_field: str, seconds: int) -> dict[str, Raw]:
    """Markers on its parts are lengthened, and stand in for one of its own."""
    inner = (
        blocks_in(msgspec.json.decode(fields[parts_field])) if _holds_marker(fields, parts_field) else None
    )
    if inner and inner.markers:
        fields[parts_field] = with_markers(
            fields[parts_field], {index: seconds for index, _ in inner.markers}
        )
    if FIELD in fields or not (inner and inner.markers):
        fields[FIELD] = marker_for(seconds, fields.get(FIELD))
    return fields


def _holds_marker(fields: Mapping[str, Raw], name: str) -> bool:
    return (
        name in fields and memoryview(fields[name])[0] == ord("[") and FIELD.encode() in bytes(fields[name])
    )


def _parts_of(block: Any) -> Iterable[Any]:
    parts = block.get("content") if isinstance(block, dict) else None
    return parts if isinstance(parts, list) else ()


def _can_carry(block: Any) -> bool:
    if not isinstance(block, dict) or block.get("type") in UNMARKABLE or block.get("defer_loading"):
        return False
    return "text" not in block or bool(str(block["text"]).strip())
