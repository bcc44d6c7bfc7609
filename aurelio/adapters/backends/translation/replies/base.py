"""What the three formats' checkers share: calls go out one after another, each with an id of its own."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from aurelio.adapters.backends.translation.errors import error_from_event
from aurelio.adapters.backends.translation.identifiers import UniqueIds
from aurelio.adapters.backends.translation.replies.calls import NO_ARGUMENTS, StreamedCall, as_text, is_object
from aurelio.adapters.wire.base import Json
from aurelio.core.errors import RequestError


class ReplyChecker(ABC):
    """Serves one reply. Its methods raise RequestError when the reply is a failure.

    The earliest unfinished call streams as it comes. Later calls and other events wait for it, because
    litellm joins whatever arrives in between to the open call.
    """

    def __init__(self, client_wire: str, ids: UniqueIds, offered: set[str]) -> None:
        self._client_wire = client_wire
        self._ids = ids
        self._offered = offered
        self._calls: list[StreamedCall] = []
        self._closed = 0  # how many calls have been passed on in full
        self._waiting: list[Json] = []
        self.ended = False  # the stream's last event has been seen

    def whole(self, reply: Json) -> Json:
        _raise_if_error(reply)
        return self._whole(reply)

    def event(self, event: Json) -> Iterator[Json]:
        _raise_if_error(event)
        self._waiting += self._read(event)
        yield from self._advance()

    @abstractmethod
    def end(self, saw_done: bool) -> Iterator[Json]:
        """The last events. `saw_done` says whether the stream had a `[DONE]` line."""

    @abstractmethod
    def _whole(self, reply: Json) -> Json: ...

    @abstractmethod
    def _read(self, event: Json) -> Iterator[Json]:
        """Take in the event's calls and its ending, and yield what is left to pass on."""

    @abstractmethod
    def _opening(self, call: StreamedCall) -> Json: ...

    @abstractmethod
    def _delta(self, call: StreamedCall, text: str) -> Json: ...

    def _closing(self, call: StreamedCall) -> Iterator[Json]:
        return iter(())

    def _advance(self) -> Iterator[Json]:
        if not (self._closed < len(self._calls) and self._calls[self._closed].opened):
            yield from self._release()
        for call in self._calls[self._closed :]:
            if not call.done and (call.held or not call.pieces or call.name not in self._offered):
                return
            if not call.opened:
                call.client_id = self._new_id(call.id)
                yield self._opening(call)
            if text := "".join(call.pieces[call.sent :]):
                call.sent = len(call.pieces)
                yield self._delta(call, text)
            if not call.done:
                return
            yield from self._closing(call)
            self._closed += 1
            yield from self._release()

    def _release(self) -> list[Json]:
        waiting, self._waiting = self._waiting, []
        return waiting

    def _finish_calls(self, reason: str) -> Iterator[Json]:
        for call in self._calls:
            if not call.done:
                self._check_call(call.name, call.choose_arguments(), reason)
                call.done = True
        self._check_any_call(bool(self._calls), reason)
        yield from self._advance()

    def _fix_call(self, holder: Json, reason: str) -> bool:
        """For a reply that is not streamed. False for a call that was cut short and must be left out."""
        arguments = holder["arguments"] = as_text(holder.get("arguments")).strip() or NO_ARGUMENTS
        self._check_call(holder.get("name"), is_object(arguments), reason)
        return is_object(arguments) or self._client_wire != "messages"  # litellm would complete the JSON

    def _check_call(self, name: str | None, valid: bool, reason: str) -> None:
        if not name:
            raise RequestError(502, "The backend sent a tool call without a name.")
        # The other formats carry arguments as text, so their agents can tell the model what was wrong.
        if not valid and self._client_wire == "messages" and reason in ("stop", "tool_calls"):
            raise RequestError(502, f"The arguments of the backend's call to {name} are not a JSON object.")

    @staticmethod
    def _check_any_call(found: bool, reason: str) -> None:
        if reason == "tool_calls" and not found:
            raise RequestError(
                502, "The backend ended its reply with a tool call, and did not send the call."
            )

    def _new_id(self, given: object) -> str:
        return self._ids.for_client(self._client_wire, str(given) if given else None)


def _raise_if_error(event: Json) -> None:
    if event.get("error") or "error" in (event.get("type"), event.get("object")):
        raise error_from_event(event)
