"""Finding the request that a prompt continues, and what has changed since. Only hashes are kept."""

from array import array
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from operator import attrgetter

from xxhash import xxh3_64_intdigest

from aurelio.adapters.wire.base import Message, texts_of
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.errors import StoreError
from aurelio.core.memo import Memo, memoized
from aurelio.core.records import PromptState
from aurelio.core.store import History

NOTE = "message digests"
SYSTEM_ROLES = ("system", "developer")
BILLING_LINE = "x-anthropic-billing-header:"  # Claude Code's. The provider does not cache it
OPTION_FIELDS = ("thinking", "tool_choice", "output_config", "reasoning", "reasoning_effort", "speed")
KEPT_PROMPTS = 32  # of one conversation, whose sub-agents and side requests share its id
STATE_BYTES = 1500
RETRY_SECONDS = 600

_digests: Memo[tuple[str, int], int] = Memo(256 << 10)


class Prompt:
    """A request as the agent sent it. Its digests leave out cache markers, and hold across processes."""

    def __init__(
        self, transcript: Transcript, request_id: str, time: float, model: str, backend: str
    ) -> None:
        messages = self.messages = transcript.messages
        self.time = time
        self.start = len(list(takewhile(lambda message: message.role in SYSTEM_ROLES, messages)))
        self._digests = _message_digests(transcript)
        # Agents move reminders about after the model's last reply, so the prompt is known by that reply.
        replies = (at for at in reversed(range(len(messages))) if messages[at].role == "assistant")
        self.last_reply = next(replies, None)
        anchor = self.start if self.last_reply is None else self.last_reply
        fields = transcript.fields
        size = len(fields.get(transcript.wire.history_field, b""))  # tells images apart
        self.state = PromptState(
            request=request_id,
            time=time,
            model=model,
            backend=backend,
            tools=_tools_digest(transcript),
            system=_digest(_system_digest(transcript), self._digests[: self.start].tobytes()),
            options=_digest(*(bytes(fields.get(name, b"")) for name in OPTION_FIELDS)),
            opening=self._digest_at(self.start),
            anchor=self._digest_at(anchor),
            anchor_at=anchor,
            history=self._history_through(anchor),
            whole=_digest(self._digests.tobytes(), size, bytes(fields.get("previous_response_id", b""))),
        )
        self.system_chars = len(fields.get(transcript.wire.system_field, b"")) + self._chars(0, self.start)
        self.tool_chars = transcript.tool_list.chars
        self.history_chars = transcript.chars - self._chars(0, self.start)

    @property
    def turn_start(self) -> int:
        """The first message that the request before cannot have had."""
        at = self.start if self.last_reply is None else self.last_reply
        while at > self.start and self.messages[at - 1].role == "assistant":
            at -= 1
        return at

    def chars_from(self, message: int) -> int:
        return self._chars(max(message, self.start), len(self.messages))

    def edited_since(self, earlier: PromptState) -> bool:
        return self._history_through(earlier.anchor_at) != earlier.history

    def shared_with(self, earlier: PromptState) -> int:
        """How many of this prompt's messages go as far as that one's anchor: none if it is not among them."""
        if self._digest_at(earlier.anchor_at) == earlier.anchor:
            return earlier.anchor_at + 1
        return self._digests.index(earlier.anchor) + 1 if earlier.anchor in self._digests else 0

    def follows_directly(self, earlier: PromptState) -> bool:
        shared = self.shared_with(earlier)
        return bool(shared) and all(m.role != "assistant" for m in self.messages[shared : self.turn_start])

    def repeats(self, earlier: PromptState) -> bool:
        state = self.state
        same = (state.whole, state.tools, state.system) == (earlier.whole, earlier.tools, earlier.system)
        return same and self.time - earlier.time <= RETRY_SECONDS

    def _digest_at(self, message: int) -> int:
        return self._digests[message] if message < len(self._digests) else 0

    def _history_through(self, message: int) -> int:
        return _digest(self._digests[self.start : message + 1].tobytes())

    def _chars(self, start: int, end: int) -> int:
        return sum(map(attrgetter("chars"), self.messages[start:end]))


class RecentPrompts:
    """Each conversation's latest requests. The request log has them too, for a restart or another worker."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._recent: Memo[tuple[str, str], list[PromptState]] = Memo(2 << 20)

    def of(self, owner: str, conversation: str, prompt: Prompt) -> list[PromptState]:
        """Newest first."""
        states = self._recent.get((owner, conversation)) or []
        if prompt.last_reply is not None and not any(map(prompt.follows_directly, states)):
            with suppress(StoreError):
                records = self._history.requests(owner, conversation, limit=KEPT_PROMPTS)
                logged = {
                    record.prompt.request: record.prompt for record in reversed(records) if record.prompt
                }
                merged = logged | {state.request: state for state in states}
                states = sorted(merged.values(), key=attrgetter("time"), reverse=True)
        return states

    def keep(self, owner: str, conversation: str, states: list[PromptState]) -> None:
        states = states[:KEPT_PROMPTS]
        self._recent.put((owner, conversation), states, STATE_BYTES * len(states))


def predecessor(prompt: Prompt, states: Sequence[PromptState]) -> PromptState | None:
    """The billed request that shares most with this one or, after a rewind, the latest that began alike."""
    state, billed = prompt.state, [earlier for earlier in states if earlier.tokens]
    if continued := list(filter(prompt.shared_with, billed)):
        return max(continued, key=lambda s: (prompt.shared_with(s), same_preamble(s, state), s.time))
    alike = (s for s in billed if s.opening == state.opening and prompt.last_reply is not None)
    return next(alike, None)


def same_preamble(one: PromptState, other: PromptState) -> bool:
    return (one.model, one.tools, one.system) == (other.model, other.tools, other.system)


def _message_digests(transcript: Transcript) -> "array[int]":
    messages, known, lasting = transcript.messages, transcript.known, transcript.lasting
    digests: array[int] = known.notes.get(NOTE) or array("Q")
    digests = digests + array("Q", map(message_digest, messages[len(digests) :]))
    if lasting.size:
        lasting.notes[NOTE] = digests[: len(lasting.messages)]
    return digests


def message_digest(message: Message) -> int:
    """Without the calls' arguments, which some agents serialise anew for each request."""
    texts = [text for result in message.results for text in (result.call_id, *result.texts)]
    said = "\0".join([message.role, message.prose, *[call.id for call in message.calls], *texts])
    return xxh3_64_intdigest(said.encode(errors="replace"))


@memoized(_digests, key=lambda transcript: ("tools", transcript.fingerprint_of("tools")))
def _tools_digest(transcript: Transcript) -> int:
    return _digest(*transcript.tool_list.schemas.values())


@memoized(_digests, key=lambda t: ("system", t.fingerprint_of(t.wire.system_field)))
def _system_digest(transcript: Transcript) -> int:
    texts = texts_of(transcript.field(transcript.wire.system_field))
    return _digest(*(text for text in texts if not text.startswith(BILLING_LINE)))


def _digest(*parts: bytes | str | int) -> int:
    encoded = [part if isinstance(part, bytes) else str(part).encode(errors="replace") for part in parts]
    return xxh3_64_intdigest(b"\0".join(encoded))
