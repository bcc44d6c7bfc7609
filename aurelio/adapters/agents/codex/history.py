"""Codex's `rollout-*.jsonl` files, one for each thread. They hold the items as they were sent."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct, convert

from aurelio.adapters.agents.shared.recording import Json, Recording, seconds_of

KINDS = ("session_meta", "turn_context", "response_item", "token_usage_record", "compacted")


class _Instructions(Struct):
    text: str = ""


class _Usage(Struct):
    input_tokens: int = 0


class _Metadata(Struct):
    model: str = ""
    base_instructions: _Instructions | None = None
    usage: _Usage | None = None
    replacement_history: list[Json] | None = None


class _Item(Struct):
    fields: Json
    time: float | None = None


def matches(value: Any) -> list[Json]:
    items = value if isinstance(value, list) else [value]  # a list after `jq --slurp`
    return [
        item for item in items if isinstance(item, dict) and item.get("type") in KINDS and "payload" in item
    ]


def records(value: Any) -> list[_Item | _Metadata]:
    return list(map(_record, matches(value)))


def _record(line: Json) -> _Item | _Metadata:
    kind, payload = line["type"], convert(line["payload"], Json)
    if kind == "response_item":
        return _Item(payload, seconds_of(line.get("timestamp")))
    if kind == "compacted":
        payload = {"replacement_history": payload.get("replacement_history") or []}
    return convert(payload, _Metadata, strict=False)


def recordings(records: Sequence[_Item | _Metadata]) -> Iterator[Recording]:
    """One for the start, and one for each compaction."""
    model = instructions = ""
    items: list[_Item] = []
    first_tokens = 0
    for record in records:
        if isinstance(record, _Item):
            items.append(record)
        elif record.replacement_history is not None:
            yield _recording(model, instructions, items, first_tokens)
            items, first_tokens = list(map(_Item, record.replacement_history)), 0
        else:
            model = record.model or model
            instructions = record.base_instructions.text if record.base_instructions else instructions
            first_tokens = first_tokens or (record.usage.input_tokens if record.usage else 0)
    yield _recording(model, instructions, items, first_tokens)


def _recording(model: str, instructions: str, logged: list[_Item], first_tokens: int) -> Recording:
    items = [item.fields for item in logged]
    times = {count: item.time for count, item in enumerate(logged, 1) if item.time}
    request: Json = {"model": model, "input": items}
    if not any(item.get("type") == "additional_tools" for item in items):  # which brings both along
        names = dict.fromkeys(str(item["name"]) for item in items if "call_id" in item and "name" in item)
        request |= {"instructions": instructions, "tools": [{"type": "function", "name": n} for n in names]}
    return Recording("codex", request, "responses", first_tokens, times=times)
