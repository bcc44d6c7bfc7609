"""What `opencode export` prints. A reply's parts hold both its calls and their results."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from aurelio.adapters.agents.shared.recording import Json, Recorder, Recording, text_block, thinking_block

SIGNATURE_KEYS = ("signature", "reasoningEncryptedContent", "thoughtSignature")


class _State(Struct):
    status: str = ""
    input: Any = field(default_factory=dict)
    output: str = ""
    error: str = ""


class _Part(Struct):
    type: str
    text: str = ""
    tool: str = ""
    call_id: str = field(default="", name="callID")
    state: _State = field(default_factory=_State)
    metadata: Json | None = None
    ignored: bool = False


class _Tokens(Struct):
    input: int = 0
    cache: dict[str, int] = {}


class _Info(Struct):
    role: str
    model_id: str = field(default="", name="modelID")
    tokens: _Tokens = field(default_factory=_Tokens)
    summary: Any = None  # true on the reply that a compaction wrote
    time: Json = {}


class _Message(Struct):
    info: _Info
    parts: list[_Part]


def matches(document: Any) -> bool:
    return isinstance(document, dict) and "info" in document and "messages" in document


def recordings(document: Json) -> Iterator[Recording]:
    log = Recorder("opencode")
    for message in msgspec.convert(document["messages"], list[_Message]):
        info, parts = message.info, [part for part in message.parts if not part.ignored]
        if info.summary is True:
            yield log.finish()
            log = Recorder("opencode")
        if info.role != "assistant" or info.summary is True:
            log.add("user", [text_block(part.text) for part in parts if part.type == "text"])
            continue
        log.note_reply(info.model_id, info.tokens.input + sum(info.tokens.cache.values()))
        log.add("assistant", filter(None, map(_reply_block, parts)), info.time.get("created"))
        log.add("user", [_result(part) for part in parts if part.type == "tool"])
    yield log.finish()


def _reply_block(part: _Part) -> Json | None:
    if part.type == "tool":
        return {"type": "tool_use", "id": part.call_id, "name": part.tool, "input": part.state.input}
    if part.type == "reasoning":
        providers = [value for value in (part.metadata or {}).values() if isinstance(value, dict)]
        signatures = (provider.get(key) for provider in providers for key in SIGNATURE_KEYS)
        signature = next(filter(None, signatures), None)
        return thinking_block(part.text, str(signature)) if signature else None
    return text_block(part.text) if part.type == "text" else None


def _result(part: _Part) -> Json:
    result = {"type": "tool_result", "tool_use_id": part.call_id, "content": part.state.output}
    if part.state.status != "completed":
        return result | {"content": part.state.error, "is_error": True}
    return result
