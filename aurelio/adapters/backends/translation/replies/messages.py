"""Checks a Messages reply."""

from collections.abc import Iterator

from aurelio.adapters.backends.translation.errors import unfinished
from aurelio.adapters.backends.translation.replies.base import ReplyChecker
from aurelio.adapters.backends.translation.replies.calls import StreamedCall
from aurelio.adapters.backends.translation.replies.endings import finish_reason, reason_with_calls
from aurelio.adapters.wire.base import Json

STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "refusal",
}


class MessagesChecker(ReplyChecker):
    _ending: Json | None = None  # the `message_delta` event

    def end(self, saw_done: bool) -> Iterator[Json]:
        if not (self._ending and (self.ended or "stop_reason" in self._ending["delta"])):
            raise unfinished()
        self._ending["delta"].setdefault("stop_reason", "end_turn")  # some servers give none
        yield from self._finish_calls(finish_reason(self._ending["delta"]["stop_reason"]))
        _set_stop_reason(self._ending["delta"], bool(self._calls))
        yield self._ending
        yield {"type": "message_stop"}

    def _whole(self, reply: Json) -> Json:
        calls = [block for block in reply["content"] if block["type"] == "tool_use"]
        if reply["content"] and not reply.get("stop_reason"):
            reply["stop_reason"] = "end_turn"
        reason = finish_reason(reply.get("stop_reason"))
        self._check_any_call(bool(calls), reason)
        for call in calls:
            self._check_call(call.get("name"), True, reason)
            call["id"] = self._new_id(call.get("id"))
        _set_stop_reason(reply, bool(calls))
        return reply

    def _read(self, event: Json) -> Iterator[Json]:
        kind, index, block = event.get("type"), event.get("index"), event.get("content_block") or {}
        call = next((c for c in reversed(self._calls) if c.index == index and not c.done), None)
        if block.get("type") == "tool_use":
            self._calls.append(StreamedCall(index, block.get("id"), block.get("name") or "", block))
        elif call and kind == "content_block_delta" and "partial_json" in event["delta"]:
            call.add(event["delta"]["partial_json"])
        elif call and kind == "content_block_stop":
            # Some servers put the whole input in the block's start.
            call.done = call.choose_arguments(None if call.pieces else call.fields.get("input")) and bool(
                call.name
            )
        elif kind == "message_delta":
            earlier = self._ending or {"delta": {}}
            delta = earlier["delta"] | {name: value for name, value in event["delta"].items() if value}
            self._ending = earlier | event | {"delta": delta}
        elif kind == "message_stop":
            self.ended = True
        else:
            yield event

    def _opening(self, call: StreamedCall) -> Json:
        block = call.fields | {"id": call.client_id, "input": {}}
        return {"type": "content_block_start", "index": call.index, "content_block": block}

    def _delta(self, call: StreamedCall, text: str) -> Json:
        delta = {"type": "input_json_delta", "partial_json": text}
        return {"type": "content_block_delta", "index": call.index, "delta": delta}

    def _closing(self, call: StreamedCall) -> Iterator[Json]:
        yield {"type": "content_block_stop", "index": call.index}


def _set_stop_reason(holder: Json, has_calls: bool) -> None:
    holder["stop_reason"] = STOP_REASONS[reason_with_calls(finish_reason(holder["stop_reason"]), has_calls)]
