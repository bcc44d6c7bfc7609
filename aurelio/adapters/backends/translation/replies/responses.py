"""Checks a Responses reply. A call's arguments may be in its deltas, its last event or the final response."""

from collections.abc import Iterator

from aurelio.adapters.backends.translation.errors import error_from_event, unfinished
from aurelio.adapters.backends.translation.replies.base import ReplyChecker
from aurelio.adapters.backends.translation.replies.calls import StreamedCall
from aurelio.adapters.backends.translation.replies.endings import finish_reason
from aurelio.adapters.wire.base import Json

LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "response.cancelled")
ARGUMENTS_EVENT = "response.function_call_arguments"


class ResponsesChecker(ReplyChecker):
    _response: Json | None = None
    _has_text = False
    _last_index = -1  # the highest `output_index` passed on

    def end(self, saw_done: bool) -> Iterator[Json]:
        if (response := self._response) is None:
            raise unfinished()
        reason, output = _reason_of(response), response.get("output") or []
        others = [item for item in output if not _is_call(item)]
        if not self._has_text:
            self._waiting += _text_events(others)
        unmatched = list(self._calls)
        for item in filter(_is_call, output):
            if call := next((c for c in unmatched if c.id == item.get("call_id")), None):
                unmatched.remove(call)
            if call or len(self._calls) < sum(map(_is_call, output)):
                self._complete(call or self._begin(item, None), item)
        yield from self._finish_calls(reason)
        response |= {"output": others + [self._item(call) for call in self._calls]}
        yield {"type": f"response.{response['status']}", "response": response}

    def _whole(self, reply: Json) -> Json:
        reason = _reason_of(reply)
        reply["output"] = [
            item | {"call_id": self._new_id(item.get("call_id"))} if _is_call(item) else item
            for item in reply["output"]
            if not _is_call(item) or self._fix_call(item, reason)
        ]
        return reply

    def _read(self, event: Json) -> Iterator[Json]:
        kind, item, index = event.get("type", ""), event.get("item") or {}, event.get("output_index")
        if kind in LAST_EVENTS:
            self._response, self.ended = {"status": kind.removeprefix("response.")} | event["response"], True
        elif _is_call(item):
            call = self._find(item.get("id"), index, item.get("call_id"))
            if kind.endswith(".done"):
                self._complete(call or self._begin(item, index), item)
            elif not (
                call
                and (call.index, call.fields.get("id")) == (index, item.get("id"))
                and call.id == item.get("call_id")
            ):
                self._begin(item, index)
        elif kind.startswith(ARGUMENTS_EVENT):
            call = self._find(event.get("item_id"), index, None) or self._begin(
                {"id": event.get("item_id")}, index
            )
            if call.done:
                return
            if kind.endswith(".delta"):
                call.add(event.get("delta"))
            else:
                call.choose_arguments(event.get("arguments"))
        else:
            self._has_text = self._has_text or kind == "response.output_text.delta"
            self._last_index = max(self._last_index, index or 0) if item else self._last_index
            yield event

    def _begin(self, item: Json, index: object) -> StreamedCall:
        self._calls.append(StreamedCall(index, item.get("call_id"), item.get("name") or "", dict(item)))
        return self._calls[-1]

    def _complete(self, call: StreamedCall, item: Json) -> None:
        if not call.done:
            call.id, call.name = call.id or item.get("call_id"), call.name or item.get("name") or ""
            call.done = call.choose_arguments(item.get("arguments") or call.fields.get("arguments")) and bool(
                call.name
            )

    def _find(self, item_id: object, index: object, call_id: object) -> StreamedCall | None:
        """The best match: some servers reuse an index, and some change an item's id with every event."""

        def score(call: StreamedCall) -> int:
            same_item = item_id is not None and call.fields.get("id") == item_id
            return 2 * same_item + (call.index == index) + (call_id is not None and call.id == call_id)

        possible = [c for c in reversed(self._calls) if not c.done or (c.index == index and score(c) > 1)]
        best = max(possible, key=score, default=None)
        return best if best and score(best) else None

    def _opening(self, call: StreamedCall) -> Json:
        self._last_index = call.fields["output_index"] = self._last_index + 1
        item = self._item(call) | {"arguments": "", "status": "in_progress"}
        return {"type": "response.output_item.added", "output_index": self._last_index, "item": item}

    def _delta(self, call: StreamedCall, text: str) -> Json:
        return {"type": f"{ARGUMENTS_EVENT}.delta", "delta": text} | self._place(call)

    def _closing(self, call: StreamedCall) -> Iterator[Json]:
        place = self._place(call)
        yield {"type": f"{ARGUMENTS_EVENT}.done", "name": call.name, "arguments": call.arguments} | place
        yield {"type": "response.output_item.done", "item": self._item(call)} | place

    def _place(self, call: StreamedCall) -> Json:
        return {"item_id": f"fc_{call.client_id}", "output_index": call.fields["output_index"]}

    def _item(self, call: StreamedCall) -> Json:
        ids = {"id": f"fc_{call.client_id}", "call_id": call.client_id}
        return ids | {
            "type": "function_call",
            "name": call.name,
            "arguments": call.arguments,
            "status": "completed",
        }


def _is_call(item: Json) -> bool:
    return item.get("type") == "function_call"


def _reason_of(response: Json) -> str:
    if response.get("error"):
        raise error_from_event(response)
    status = response.get("status") or "completed"
    if status == "incomplete":
        return finish_reason((response.get("incomplete_details") or {}).get("reason") or "length")
    return finish_reason("stop" if status == "completed" else status)


def _text_events(items: list[Json]) -> Iterator[Json]:
    """For a server that sends its text only in the final response."""
    for index, item in enumerate(items):
        for part in item.get("content") or () if item.get("type") == "message" else ():
            if part.get("text"):
                place = {"item_id": item.get("id"), "output_index": index, "content_index": 0}
                yield {"type": "response.output_text.delta", "delta": part["text"]} | place
