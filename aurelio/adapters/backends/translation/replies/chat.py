"""Checks a Chat reply. Servers cut up their calls in many ways, and mark no call's end."""

from collections.abc import Iterator

from aurelio.adapters.backends.translation.errors import error_from_event, unfinished, unreadable_reply
from aurelio.adapters.backends.translation.replies.base import ReplyChecker
from aurelio.adapters.backends.translation.replies.calls import NO_ARGUMENTS, StreamedCall, as_text
from aurelio.adapters.backends.translation.replies.endings import finish_reason, reason_with_calls
from aurelio.adapters.wire.base import Json

READ_FIELDS = ("index", "id", "type", "function")


class ChatChecker(ReplyChecker):
    _envelope: Json | None = None  # the first chunk's id, model and time
    _reason: str | None = None
    _usage: Json | None = None
    _has_content = False

    def end(self, saw_done: bool) -> Iterator[Json]:
        # Some servers mark the end with `[DONE]` alone.
        if not (self._reason or (saw_done and (self._has_content or self._calls))):
            raise unfinished()
        self._join_split_calls()
        reason = self._reason or "stop"
        yield from self._finish_calls(reason)
        yield self._chunk({}, reason_with_calls(reason, bool(self._calls)))
        if self._usage:
            yield self._chunk({}) | {"choices": [], "usage": self._usage}

    def _whole(self, reply: Json) -> Json:
        choice = reply["choices"][0]
        reason, message = _reason_of(choice) or "stop", choice["message"]
        calls = message.get("tool_calls") or []
        if not (_reason_of(choice) or calls or message.get("content")):
            raise unreadable_reply()
        self._check_any_call(bool(calls), reason)
        message["tool_calls"] = [
            call | {"id": self._new_id(call.get("id")), "type": "function"}
            for call in calls
            if self._fix_call(call["function"], reason)
        ] or None
        choice["finish_reason"] = reason_with_calls(reason, bool(calls))
        return reply

    def _read(self, event: Json) -> Iterator[Json]:
        self._usage = event.get("usage") or self._usage
        for choice in (event.get("choices") or [])[:1]:
            self._envelope = self._envelope or {k: event[k] for k in ("id", "model", "created") if k in event}
            self._reason = _reason_of(choice) or self._reason
            delta = choice.get("delta") or {}
            for fragment in delta.pop("tool_calls", None) or ():
                self._add(fragment)
            if any(value for name, value in delta.items() if name != "role"):
                self._has_content = True
                yield self._chunk(delta)

    def _add(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        name, arguments = function.get("name") or "", as_text(function.get("arguments"))
        index, call_id = fragment.get("index"), fragment.get("id")
        call = self._find(index, call_id, bool(name))
        if call is None or self._begins_another(call, name):
            call = StreamedCall(index)
            self._calls.append(call)
        call.id = call.id or call_id
        call.name = _joined(call.name, name)
        call.fields |= {key: value for key, value in fragment.items() if value and key not in READ_FIELDS}
        call.add(arguments)

    def _find(self, index: object, call_id: str | None, named: bool) -> StreamedCall | None:
        latest_first = self._calls[::-1]
        at_index = [call for call in latest_first if index in (None, call.index)]
        if not call_id:
            return next(iter(at_index), None)
        matches = [call for call in at_index if call.id == call_id]
        if not matches and at_index and not at_index[0].id:  # its id comes late
            return at_index[0]
        if not (matches or named):
            matches = [call for call in latest_first if call.id == call_id]
        return next(iter(matches), None)

    def _begins_another(self, call: StreamedCall, name: str) -> bool:
        if not (name and call.name):
            return False
        if name == call.name:
            return call.is_whole
        joined = _joined(call.name, name)
        continues_name = not call.opened and any(tool.startswith(joined) for tool in self._offered)
        return not continues_name or (call.name in self._offered and bool(call.pieces))

    def _join_split_calls(self) -> None:
        """Some servers give each fragment a new id or index, or send a finished call again."""
        joined: list[StreamedCall] = []
        for call in self._calls:
            earlier = next(
                (c for c in reversed(joined) if c.index == call.index), joined[-1] if joined else None
            )
            if earlier and _repeats(earlier, call):
                continue
            if earlier and _continues(earlier, call):
                for piece in call.pieces:
                    earlier.add(piece)
            elif call.name or call.pieces:
                joined.append(call)
        self._calls = joined

    def _opening(self, call: StreamedCall) -> Json:
        function = {"name": call.name, "arguments": ""}
        opening = call.fields | {
            "index": self._closed,
            "id": call.client_id,
            "type": "function",
            "function": function,
        }
        return self._chunk({"tool_calls": [opening]})

    def _delta(self, call: StreamedCall, text: str) -> Json:
        return self._chunk({"tool_calls": [{"index": self._closed, "function": {"arguments": text}}]})

    def _chunk(self, delta: Json, reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return (self._envelope or {}) | {"object": "chat.completion.chunk", "choices": [choice]}


def _joined(name: str, more: str) -> str:
    """A name can come in pieces, or again in full."""
    return more if more.startswith(name) else name + more


def _is_same_call(earlier: StreamedCall, later: StreamedCall) -> bool:
    same_id = later.id in (None, "", earlier.id)
    return same_id and (earlier.index, earlier.name) == (later.index, later.name)


def _repeats(earlier: StreamedCall, later: StreamedCall) -> bool:
    return _is_same_call(earlier, later) and later.arguments in ("", earlier.arguments)


def _continues(earlier: StreamedCall, later: StreamedCall) -> bool:
    if not later.name or (_is_same_call(earlier, later) and earlier.pieces == [NO_ARGUMENTS]):
        return True
    related = later.index == earlier.index or later.id == earlier.id
    if not related or later.name != earlier.name or earlier.is_whole or not later.pieces:
        return False
    return bool(earlier.pieces) or not later.is_whole


def _reason_of(choice: Json) -> str | None:
    if choice.get("error"):  # OpenRouter's place for a provider's failure
        raise error_from_event(choice)
    given = choice.get("finish_reason")
    return None if given in (None, "", "null") else finish_reason(given)
