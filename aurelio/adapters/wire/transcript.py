"""A model request, split into messages without decoding those that were seen before."""

import codecs
import re
import secrets
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from aurelio.adapters.wire import cache_control, surrogates
from aurelio.adapters.wire.attachments import attachment_kinds
from aurelio.adapters.wire.base import Message, Wire, decode_list, decode_object, decode_value
from aurelio.adapters.wire.cache_control import HOUR, NO_BLOCKS, SYSTEM, TOOLS, CacheBlocks, Marker
from aurelio.adapters.wire.prefixes import MIN_BYTES, NO_PREFIX, Prefix, find_prefix, fingerprint, keep_prefix
from aurelio.adapters.wire.tool_list import ToolList, read_tool_list
from aurelio.core.errors import RequestError
from aurelio.core.memo import Memo, lazy, memoized

MEMO_BYTES = 8 << 20
FEW_MESSAGES = 6
STAND_IN = b'"%s"' % secrets.token_hex(16).encode()  # a JSON value that no request holds
PROMPT_FIELDS = {TOOLS: "tools", SYSTEM: "system"}
KEPT_HISTORY_FIELDS = ("previous_response_id", "conversation", "thread")

_messages: Memo[tuple[str, int], Message] = Memo(MEMO_BYTES)
_tool_lists: Memo[int, ToolList] = Memo(MEMO_BYTES // 4)


class Transcript:
    assumed_tools = frozenset[str]()  # if it declares none

    def __init__(self, wire: Wire, fields: dict[str, Raw], masked: bool = False) -> None:
        self.wire = wire
        self.fields = fields
        self.known = NO_PREFIX  # what an earlier request had, and was not parsed again
        self._masked = masked
        self._fingerprints: dict[str, int] = {}
        self._rest = self._split()  # the messages after that
        model = self.field("model")
        self.model = model if isinstance(model, str) else ""

    @classmethod
    def parse(cls, wire: Wire, body: bytes) -> "Transcript | None":
        """None for valid JSON of a shape that we do not know. Raises RequestError for anything invalid."""
        body = body.removeprefix(codecs.BOM_UTF8)
        if len(body) > MIN_BYTES:
            # Parsing all of it will say what is wrong, and where.
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                if resumed := cls._resume(wire, body):
                    return resumed
        try:
            try:
                return cls(wire, _fields_of(body))
            except msgspec.DecodeError:
                body = surrogates.mask(body)
                msgspec.json.decode(body, type=Raw)
                return cls(wire, decode_object(body), masked=True)
        except (msgspec.ValidationError, RecursionError):
            return None
        except UnicodeDecodeError as error:
            raise RequestError(400, f"The request body is not valid UTF-8 (byte {error.start}).") from None
        except msgspec.DecodeError as error:
            raise RequestError(400, f"The request body is not valid JSON: {error}.") from None

    @classmethod
    def _resume(cls, wire: Wire, body: bytes) -> "Transcript | None":
        """Parses the body with a stand-in for a known prefix. Where that turns up shows what was cut out."""
        if not (opening := re.search(rb'"%s"\s*:\s*\[' % wire.history_field.encode(), body)):
            return None
        start, view = opening.end() - 1, memoryview(body)
        known, filler = find_prefix(wire.name, view[start:]), b"[%s," % STAND_IN
        if not known.size:
            return None
        transcript = cls(wire, _fields_of(b"".join([view[:start], filler, view[start + known.size :]])))
        if not transcript._rest or bytes(transcript._rest.pop(0)) != STAND_IN:
            return None
        size = len(transcript.fields[wire.history_field]) - len(filler) + known.size
        transcript.fields[wire.history_field] = Raw(view[start : start + size])
        transcript.known = known
        return transcript

    def field(self, name: str) -> Any:
        try:
            return decode_value(self.fields[name]) if name in self.fields else None
        except (msgspec.DecodeError, RecursionError):
            return None

    @property
    def parsed_bytes(self) -> int:
        return len(self.fields.get(self.wire.history_field, b"")) - self.known.size

    @lazy
    def items(self) -> list[Raw]:
        """Each message's bytes. Unlike `items_between`, this parses the known prefix after all."""
        return self._split() if self.known.size else self._rest

    def items_between(self, start: int, end: int) -> list[Raw]:
        skipped = len(self.known.messages)
        return self._rest[start - skipped : end - skipped] if start >= skipped else self.items[start:end]

    @lazy
    def messages(self) -> list[Message]:
        return self.known.messages + self._later_messages

    @lazy
    def chars(self) -> int:
        return self.known.chars + sum([message.chars for message in self._later_messages])

    @lazy
    def lasting(self) -> Prefix:
        """What the next request will begin with. It ends with the model's last reply but one, since
        agents move cache markers and reminders about in the messages after that."""
        known, later = self.known, self._later_messages
        history = memoryview(self.fields.get(self.wire.history_field, b""))
        count = _through_last_reply_but_one(later) if len(history) > MIN_BYTES and not self._masked else 0
        # Keeping a prefix costs more than going over a few known messages again.
        if not count or (count < FEW_MESSAGES and self.parsed_bytes < 2 * MIN_BYTES):
            return known
        size = _start_of(self._rest[count:], history)
        if size < MIN_BYTES:
            return known
        added = later[:count]
        prefix = Prefix(
            size,
            fingerprint(history[:size]),
            known.messages + added,
            known.chars + sum(message.chars for message in added),
            known.compacted or any(message.compaction for message in added),
            tuple([index for index in self._marked if index < len(known.messages) + count]),
        )
        keep_prefix(self.wire.name, history, prefix, extending=known)
        return prefix

    @lazy
    def tool_list(self) -> ToolList:
        mark = self.fingerprint_of("tools")
        if (tool_list := _tool_lists.get(mark)) is None:
            tool_list = read_tool_list(self.field("tools"))
            _tool_lists.put(mark, tool_list, len(self.fields.get("tools", b"")))
        for message in filter(attrgetter("tools"), self.messages) if self.wire.name == "responses" else ():
            tool_list = tool_list.joined(message.tools)
        return tool_list

    @property
    def tool_names(self) -> frozenset[str]:
        """The tools that the model can call at once, without searching for them."""
        return self.tool_list.names or self.assumed_tools

    @lazy
    def markers(self) -> tuple[Marker, ...]:
        """The agent's own cache markers, in the order of the prompt."""
        parts = (TOOLS, SYSTEM, *self._marked)
        found = [Marker(part, *marker) for part in parts for marker in self.blocks(part).markers]
        automatic = cache_control.lifetime_of({cache_control.FIELD: self.field(cache_control.FIELD)})
        return (*found, Marker(len(self.messages), 0, automatic)) if automatic else tuple(found)

    def fingerprint_of(self, field: str) -> int:
        """The tools and the system prompt are long, and several caches are keyed by them."""
        if field not in self._fingerprints:
            self._fingerprints[field] = fingerprint(self.fields.get(field, b""))
        return self._fingerprints[field]

    def blocks(self, part: int) -> CacheBlocks:
        """Of a message, or of TOOLS or SYSTEM."""
        if part >= 0:
            return self.messages[part].blocks
        blocks = _blocks_of(self, PROMPT_FIELDS[part]) if PROMPT_FIELDS[part] in self.fields else NO_BLOCKS
        return blocks if self.wire.name == "messages" else replace(blocks, last_markable=None)

    @property
    def history_is_elsewhere(self) -> bool:
        """Whether the provider keeps the history, so that a request may carry only the new turns."""
        return any(name in self.fields and self.field(name) for name in KEPT_HISTORY_FIELDS)

    @property
    def provider_manages_history(self) -> bool:
        """Whether the model may see more, or less, than this request holds."""
        if self.known.compacted or any(map(attrgetter("compaction"), self._later_messages)):
            return True
        if self.history_is_elsewhere:
            return True
        management = self.field("context_management") or []
        edits = management.get("edits") or [] if isinstance(management, dict) else management
        kinds = (
            edit.get("type") if isinstance(edit, dict) else edit
            for edit in (edits if isinstance(edits, list) else [edits])
        )
        return any(not str(kind).startswith("clear_thinking") for kind in kinds)

    @property
    def may_truncate(self) -> bool:
        """Whether the provider drops early items when the window is full."""
        return bool(self.field("truncation") == "auto")

    @property
    def caches_for_long(self) -> bool:
        """Anthropic's cache lasts five minutes unless a marker says otherwise. Others' may last an hour."""
        return self.wire.name != "messages" or any(marker.seconds == HOUR for marker in self.markers)

    def encode(self, items: Sequence[bytes | Raw], markers: Sequence[Marker] = ()) -> bytes:
        """The body with those messages and cache markers. Every other value keeps its bytes and its place."""
        fields, items, wanted = dict(self.fields), list(items), defaultdict[int, dict[int, int]](dict)
        for marker in markers:
            if marker not in self.markers:
                wanted[marker.message][marker.block] = marker.seconds
        for part, lifetimes in wanted.items():
            if part < 0:
                fields[PROMPT_FIELDS[part]] = cache_control.with_markers(
                    fields[PROMPT_FIELDS[part]], lifetimes
                )
            elif part < len(items):
                items[part] = cache_control.message_with_markers(items[part], lifetimes)
            else:
                fields[cache_control.FIELD] = cache_control.marker_for(
                    lifetimes[0], fields.get(cache_control.FIELD)
                )
        frame = msgspec.json.encode({**fields, self.wire.history_field: [Raw(STAND_IN)]})
        head, _, tail = frame.partition(STAND_IN)
        pieces: list[bytes | Raw] = [b","] * (2 * len(items) + 1)
        pieces[0], pieces[1::2], pieces[-1] = head, items, tail
        body = b"".join(pieces)
        return surrogates.unmask(body) if self._masked else body

    def _split(self) -> list[Raw]:
        history = self.fields.get(self.wire.history_field)
        return decode_list(history) if history and memoryview(history)[0] == ord("[") else []

    @lazy
    def _later_messages(self) -> list[Message]:
        name, known = self.wire.name, _messages.get
        return [known((name, mark := fingerprint(item))) or self._read(item, mark) for item in self._rest]

    @lazy
    def _marked(self) -> list[int]:
        later = enumerate(self._later_messages, len(self.known.messages))
        return [*self.known.marked, *[index for index, message in later if message.blocks.markers]]

    def _read(self, item: Raw, mark: int) -> Message:
        blocks = NO_BLOCKS
        try:
            decoded = decode_value(item)
            blocks = cache_control.blocks_of_message(decoded)
            message = self.wire.read(decoded)
            if attachments := tuple(attachment_kinds(decoded)):
                message = replace(message, attachments=attachments)
        except (LookupError, TypeError, AttributeError, RecursionError, msgspec.DecodeError):
            message = Message("unknown")
        if self.wire.name == "responses":  # gateways take only the request's own marker there
            blocks = replace(blocks, last_markable=None)
        said = len(message.prose) + sum([len(text) for result in message.results for text in result.texts])
        message = replace(
            message, chars=len(item) if message.calls else said, size=len(item), blocks=blocks, mark=mark
        )
        # The next request has a marked result without its marker, and need not read it again.
        has_marked_result = message.results and not message.calls and len(blocks.markers) == 1
        if has_marked_result and (unmarked := cache_control.without_last_marker(item)):
            mark, blocks = fingerprint(unmarked), replace(blocks, markers=())
            kept = replace(message, size=len(unmarked), blocks=blocks, mark=mark)
        else:
            kept = message
        _messages.put((self.wire.name, mark), kept, len(item))
        return message


@memoized(Memo(1 << 20), key=Transcript.fingerprint_of)
def _blocks_of(transcript: Transcript, field: str) -> CacheBlocks:
    return cache_control.blocks_in(transcript.field(field))


def _fields_of(body: bytes) -> dict[str, Raw]:
    if not body.isascii():
        body.decode()
    return decode_object(body)


def _through_last_reply_but_one(messages: Sequence[Message]) -> int:
    """How many messages that is. A reply can take several."""
    ends = (
        count
        for count in range(len(messages), 0, -1)
        if messages[count - 1].role == "assistant"
        and (count == len(messages) or messages[count].role != "assistant")
    )
    next(ends, 0)
    return next(ends, 0)


def _start_of(last_items: Sequence[Raw], history: memoryview) -> int:
    at = len(history) - 1
    for item in reversed(last_items):
        while history[at - 1] in b", \t\r\n":
            at -= 1
        at -= len(item)
    return at
