"""Writing the log of calls to MCP servers, which call_log.py reads."""

import logging
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from aurelio.adapters.backends.mcp.protocol import Json, encode, table, tables
from aurelio.core.errors import StoreError
from aurelio.core.records import Form, NewForm, Original
from aurelio.core.settings import Settings
from aurelio.core.store import Store
from aurelio.core.tokens import count_tokens
from aurelio.core.tools import RECALL_TOOL, Caller
from aurelio.gateway.call_log import KEPT_CALLS, OWNERS, GatewayCall, space_of
from aurelio.gateway.results import repeats
from aurelio.router.exchange import request_id

WRITE_SECONDS = 0.5
MAX_WAITING = 200
MAX_TEXT_CHARS = 1_000_000
ARGUMENT_CHARS = 300
DAY = 86_400

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FinishedCall:
    caller: Caller
    time: float
    duration_ms: float
    tool: str
    arguments: Json
    received: Json
    sent: Json


class CallWriter:
    """Writes in batches on a thread, so that no call waits for it. What cannot be written is dropped."""

    def __init__(self, store: Store, settings: Callable[[], Settings]) -> None:
        self._store, self._settings = store, settings
        self._waiting: list[FinishedCall] = []
        self._timer: threading.Timer | None = None
        self._adding, self._writing = threading.Lock(), threading.Lock()

    def add(self, call: FinishedCall) -> None:
        with self._adding:
            self._waiting = [*self._waiting[1 - MAX_WAITING :], call]
            if self._timer is None:
                self._timer = threading.Timer(WRITE_SECONDS, self.flush)
                self._timer.daemon = True
                self._timer.start()

    def flush(self) -> None:
        """Blocks."""
        with self._writing:
            with self._adding:
                if self._timer:
                    self._timer.cancel()
                waiting, self._waiting, self._timer = self._waiting, [], None
            try:
                for owner in sorted({call.caller.owner for call in waiting}):
                    self._write(owner, [call for call in waiting if call.caller.owner == owner])
            except StoreError as error:
                log.warning("Calls to MCP servers were not logged. %s", error)

    def _write(self, owner: str, finished: list[FinishedCall]) -> None:
        values, seconds = self._store.values, self._settings().store.retention_days * DAY
        results = list(map(_stored_result, finished))
        self._store.results.append(owner, results)
        calls = [
            GatewayCall(
                request_id(call.time),
                call.time,
                owner,
                call.caller.agent,
                call.duration_ms,
                call.received.get("isError") is True,
                result.key,
            )
            for call, result in zip(finished, results, strict=True)
        ]
        values.put(space_of(owner), calls[0].id, msgspec.json.encode(calls), seconds)
        values.put(OWNERS, owner, b"1", seconds)
        newer = 0
        for name, batch in sorted(values.items(space_of(owner)).items(), reverse=True):
            if newer >= KEPT_CALLS:
                values.take(space_of(owner), name)
            newer += len(msgspec.json.decode(batch, type=list[msgspec.Raw]))


def _stored_result(call: FinishedCall) -> NewForm:
    before, after = _text_of(call.received, "structuredContent" in call.sent), _text_of(call.sent, True)
    tokens = count_tokens(before)
    arguments = encode(call.arguments).decode() if call.arguments else ""
    source = arguments if len(arguments) <= ARGUMENT_CHARS else f"{arguments[:ARGUMENT_CHARS]}…"
    form = Form("The gateway passed it on unchanged.", call.time, tool=call.tool, source=source)
    form = form.changed(tokens_before=tokens, tokens_after=tokens)
    if after != before:
        if any(block.get("_compressed") for block in tables(call.sent, "content")):
            reason = "The gateway compressed it for this client."
        elif after.count(RECALL_TOOL) > before.count(RECALL_TOOL):
            reason, form = "The gateway shortened it.", form.changed(ways_back=(RECALL_TOOL,))
        else:
            reason = "The gateway re-encoded it."
        form = form.changed(reason=reason, texts=(_capped(after),), tokens_after=count_tokens(after))
    return NewForm(secrets.token_hex(16), 0, form, Original(_capped(before), call.tool, source))


def _text_of(result: Json, with_repeats: bool) -> str:
    """Dropping a structured part that repeats the text counts as no saving: few agents show both."""
    parts = []
    for block in tables(result, "content"):
        text = block.get("text", table(block, "resource").get("text"))
        parts.append(text if isinstance(text, str) else f"[{block.get('type')}]")
    structured = result.get("structuredContent")
    if structured is not None and (with_repeats or not repeats(structured, tables(result, "content"))):
        parts.append(encode(structured).decode())
    return "\n\n".join(parts)


def _capped(text: str) -> str:
    if (more := len(text) - MAX_TEXT_CHARS) <= 0:
        return text
    return f"{text[:MAX_TEXT_CHARS]}\n[{more:,} more characters were not logged]"
