"""The places in a request that have a record in the ledger."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, json, structs

from aurelio.adapters.agents import Agent
from aurelio.adapters.agents.shared.layout import ResultLayout, in_sequence
from aurelio.adapters.agents.shared.reminders import split_reminders
from aurelio.adapters.wire.base import Message, WireResult
from aurelio.core.calls import Call, Intent
from aurelio.core.memo import lazy
from aurelio.core.passage import Passage
from aurelio.core.records import Form
from aurelio.rewrite.memo.caches import LAYOUTS, cached_layouts, cached_result
from aurelio.rewrite.vocabulary import vocabulary_of

MAX_RESULT_CHARS = 4_000_000  # a larger result is never taken apart
READ_LINES = 2000  # as many as read tools give at once
FAILED_CALL = re.compile(
    r'(?i:^\W*(?:error|failed)\b|<(?:tool_use_)?error|"success": ?false|not found|no match|could not find'
    r"|verification failed|unable to apply|no replacement|multiple matches|not unique)"
)
UNDECIDED = Form("", 0)


def ledger_key(*parts: str) -> str:
    """Part of the stored format: with another formula, every conversation would lose its forms."""
    encoded = [part.encode(errors="replace") for part in parts]
    return hashlib.sha256(b"".join([b"%d:%b" % (len(part), part) for part in encoded])).hexdigest()[:32]


def file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


class ToolResult:
    """A result with its call. What is worked out about it lasts from one request to the next."""

    def __init__(self, owner: str, agent: Agent, call: Call, wire_result: WireResult) -> None:
        self.agent, self._outer_call, self.wire_result = agent, call, wire_result
        self._parts = list(map(split_reminders, wire_result.texts))
        self.texts = tuple([text for text, _ in self._parts if text.strip()])
        # An agent trims the end of a result when it appends a reminder.
        self.key = ledger_key(owner, call.id, call.name, *map(str.rstrip, self.texts))
        self.chars = sum(map(len, self.texts))

    @lazy
    def call(self) -> Call:
        return self.agent.inner_call(self._outer_call)

    @lazy
    def intent(self) -> Intent:
        intent = self.agent.intent(self.call)
        # A range that the tool demanded, and that runs past the end, only means "the whole file".
        if (asked := intent.required_lines) and (
            asked >= READ_LINES or sum(text.rstrip().count("\n") + 1 for text in self.texts) < asked
        ):
            return structs.replace(intent, ranged=False)
        return intent

    @lazy
    def file_names(self) -> frozenset[str]:
        try:
            return frozenset(map(file_name, self.intent.paths))
        except Exception:  # a call that cannot be read must not keep recorded forms from being replayed
            return frozenset()

    @lazy
    def call_digest(self) -> int | None:
        """Equal for calls that ask for the same. Some agents have the model describe each command afresh."""
        try:
            command = self.call.name in self.agent.shell_tools and self.intent.command
            return hash((self.call.name, command or json.encode(self.call.arguments, order="sorted")))
        except Exception:  # as in `file_names`
            return None

    @lazy
    def subject(self) -> object:
        """Equal for results of which the later one replaces the earlier."""
        if self.intent.action == "read" and not self.intent.ranged:
            return self.intent.paths
        return self.intent.command if self.intent.action == "shell" and self.intent.command else id(self)

    @lazy
    def written_digest(self) -> str:
        return ledger_key(*self.intent.written)[:12]

    @lazy
    def failed(self) -> bool:
        """Few agents set the error flag, so their wording counts too."""
        return self.wire_result.failed or any(FAILED_CALL.search(text, 0, 400) for text in self.texts)

    @lazy
    def vocabulary(self) -> Sequence[int]:
        """Every batch of ageing looks through the whole history."""
        return vocabulary_of("\n".join([text[:MAX_RESULT_CHARS] for text in self.texts]))

    @cached_layouts
    def layouts(self) -> list[ResultLayout]:
        texts = self.texts if self.chars <= MAX_RESULT_CHARS else ()
        return in_sequence(self.agent.read_blocks(self.call, self.intent, texts))

    def forget_layouts(self) -> None:
        LAYOUTS.pop(self)

    def passages(self) -> list[Passage]:
        return [passage for layout in self.layouts() for passage in layout.passages]

    def blocks(self, texts: Sequence[str]) -> list[str]:
        """The result's text blocks with those texts in place of its own, and its reminders as they are."""
        new = iter(texts)
        return [(next(new) if text.strip() else text) + reminders for text, reminders in self._parts]


class HistoryEntry(Struct, gc=False):
    """A result or, with no result, a turn that the user typed. Either can carry a batch of ageing."""

    key: str
    result: ToolResult | None
    message: int
    turn: int  # how many replies of the model come before it
    after_reasoning: bool
    form: Form = UNDECIDED
    position: int = 0
    new: bool = False
    aged: bool = False  # a later entry's record replaced its form


class EntryFinder:
    """Goes through a history once. A copy can go on from there with another request's messages."""

    def __init__(self, agent: Agent, owner: str) -> None:
        self.messages_read = 0
        self._agent, self._owner = agent, owner
        self._calls: dict[str, tuple[Call, int]] = {}
        self._times_seen: dict[str, int] = {}
        self._turn, self._last_reply, self._signed = 0, -2, False
        self._last_key, self._last_turn = "", 0

    def copy(self) -> "EntryFinder":
        other = EntryFinder(self._agent, self._owner)
        other.messages_read = self.messages_read
        other._turn, other._last_reply, other._signed = self._turn, self._last_reply, self._signed
        other._last_key, other._last_turn = self._last_key, self._last_turn
        other._calls, other._times_seen = self._calls.copy(), self._times_seen.copy()
        return other

    def read(self, messages: Sequence[Message], end: int) -> list[HistoryEntry]:
        """The entries from where it stopped up to that message."""
        entries = []
        for index in range(self.messages_read, end):
            message = messages[index]
            if message.role == "assistant":
                self._turn += index != self._last_reply + 1
                self._last_reply, self._signed = index, self._signed or message.signed
                for call in message.calls:
                    self._calls[call.id] = call, message.mark
            for wire_result in message.results:
                result = self._result(message, wire_result)
                entries.append(self._entry(result.key, result, index))
            if message.role == "user" and self._last_key and self._last_turn < self._turn:
                key = ledger_key(self._last_key, "typed", str(self._turn - self._last_turn))
                entries.append(self._entry(key, None, index))
        self.messages_read = end
        for entry in reversed(entries) if end == len(messages) else ():
            if entry.message < self._last_reply:
                break
            entry.new = True
        return entries

    def identity_of(self, found: WireResult) -> object:
        _, call_mark = self._calls.get(found.call_id) or (None, 0)
        return self._owner, self._agent.name, call_mark, found

    @cached_result
    def _result(self, message: Message, found: WireResult) -> ToolResult:
        call, _ = self._calls.get(found.call_id) or (Call(found.call_id, "", {}), 0)
        return ToolResult(self._owner, self._agent, call, found)

    def _entry(self, key: str, result: ToolResult | None, index: int) -> HistoryEntry:
        self._last_key, self._last_turn = key, self._turn
        # Some models give every call the same id, so one request can hold a key twice.
        times = self._times_seen[key] = self._times_seen.get(key, 0) + 1
        return HistoryEntry(key if times == 1 else f"{key}~{times}", result, index, self._turn, self._signed)


def with_results(entries: Iterable[HistoryEntry]) -> Iterator[tuple[HistoryEntry, ToolResult]]:
    return ((entry, entry.result) for entry in entries if entry.result)
