"""What a conversation keeps: the backend that holds its cache, and the instructions that it began with.

Not every agent names its conversations, and a sub-agent may share its parent's name. So a first request
leaves its pin under its opening, and later ones move it to a name that includes the model's first answer.
"""

import asyncio
import hashlib
import itertools
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.breaker import CircuitBreaker
from aurelio.core.errors import StoreError
from aurelio.core.memo import Memo
from aurelio.core.settings import Settings
from aurelio.core.store import Store
from aurelio.core.tools import Caller

T = TypeVar("T")

SPACE = "routing-v1"
IN_USE = "in-use"  # present once any conversation is pinned; until then no request need ask
WARM_SECONDS = 3900  # the longest prompt cache lasts an hour, and a pin's time can be five minutes old
REFRESH_SECONDS = 300
BRIEF_WAIT_SECONDS = 1
LONG_WAIT_SECONDS = 5  # where the alternative is a guess; enough for Redis to restart
RETRY_SECONDS = 0.1
MEMO_BYTES = 8 << 20


class PinnedBackend(Struct, frozen=True):
    backend: str
    model: str
    time: float
    rules: str = ""  # a digest of every route's conditions
    route: int | None = None  # the one that won. If another wins under the same rules, the request changed
    key: str = ""  # which of several, by its variable or file


class Pin(Struct, frozen=True):
    instructions: str
    holders: dict[str, PinnedBackend] = {}  # by format, role and the model asked for
    time: float = 0


class Affinity(Struct):
    """One request's place in its conversation."""

    names: list[str]  # to keep its pin under
    request_kind: str
    pin: Pin
    bound: bool  # its history means something only to the backend that wrote it
    saved: bool = False  # the store has this pin already
    guessed: bool = False  # the store is away, and may hold a truer pin

    @property
    def pinned(self) -> PinnedBackend | None:
        pinned = self.pin.holders.get(self.request_kind)
        return pinned if pinned and (self.bound or pinned.time > time.time() - WARM_SECONDS) else None


class Pins:
    def __init__(self, store: Store, shared: bool) -> None:
        self._store = store
        self._patience = LONG_WAIT_SECONDS if shared else 0
        self._by_kind: dict[str, CircuitBreaker] = defaultdict(CircuitBreaker)  # a full store still reads
        self._recent: Memo[str, Pin] = Memo(MEMO_BYTES)  # stands in while the store is away
        self._in_use = False
        self._unused_under: Settings | None = None
        self._breaker = CircuitBreaker()

    async def find(
        self, settings: Settings, caller: Caller, role: str, transcript: Transcript, instructions: str
    ) -> Affinity | None:
        """None while there has been no route or second key. `instructions` are for a new conversation."""
        several_keys = any(len(table.key_sources) > 1 for table in settings.backends.values())
        if not (settings.routes or several_keys or self._in_use or await self._ever_used(settings)):
            return None
        messages = transcript.messages
        signed = any(message.signed for message in messages)
        request_kind = f"{transcript.wire.name} {role} {transcript.model}"
        opening = _digest(caller.owner, caller.conversation or "", role)
        affinity = Affinity(
            [opening], request_kind, Pin(instructions), bound=signed or _kept_by_provider(transcript)
        )
        answer = next((m for m in messages if m.role == "assistant" and (m.calls or m.prose)), None)
        if answer is None:
            return affinity
        first_words = answer.calls[0].id if answer.calls else answer.prose
        name = _digest(caller.owner, caller.conversation or "", first_words)
        affinity.names = [name]
        recent = self._recent.get(name)
        speakers = [role for role, _ in itertools.groupby(m.role for m in messages)]
        second_turn = speakers.count("assistant") == 1
        try:
            stored = await self._load(name, needed=not recent)
            pins = [stored, recent]
            # A script that is run again repeats an earlier conversation word for word, and must not inherit.
            if second_turn or not any(pins):
                pins += [await self._load(opening, needed=True), self._recent.get(opening)]
            newest = max(filter(None, pins), key=lambda pin: pin.time, default=None)
            affinity.pin = newest or await self._unpinned(
                caller, transcript, request_kind, "" if signed else instructions
            )
            if newest is None:
                affinity.names.append(opening)
            affinity.saved = affinity.pin == stored
        except StoreError:
            known = recent or self._recent.get(opening)
            affinity.pin, affinity.guessed = known or affinity.pin, known is None
        return affinity

    async def hold(self, affinity: Affinity, pinned: PinnedBackend, days: int) -> None:
        """Note who answered, before the agent can send its next request to another worker."""
        old = affinity.pinned
        fresh = old and pinned.time - old.time < REFRESH_SECONDS and replace(old, time=pinned.time) == pinned
        if affinity.guessed:
            return
        unchanged = affinity.saved and fresh
        holders = affinity.pin.holders | {affinity.request_kind: pinned}
        pin = affinity.pin if unchanged else Pin(affinity.pin.instructions, holders, pinned.time)
        record, self._in_use = msgspec.json.encode(pin), True
        for name in affinity.names:
            self._recent.put(name, pin, len(record))
        if unchanged:
            return

        def write() -> None:
            for name, value in {**dict.fromkeys(affinity.names, record), IN_USE: b""}.items():
                self._store.values.put(SPACE, name, value, days * 86400)

        with suppress(StoreError):
            await (self._timed(write, BRIEF_WAIT_SECONDS) if fresh else self._retried("write", write))

    async def _ever_used(self, settings: Settings) -> bool:
        """Asked again after each reload, since other workers may have served routes in between."""
        if self._unused_under is not settings:
            with suppress(StoreError):
                mark = await self._timed(lambda: self._store.values.get(SPACE, IN_USE), BRIEF_WAIT_SECONDS)
                self._in_use, self._unused_under = mark is not None, settings
        return self._in_use

    async def _unpinned(
        self, caller: Caller, transcript: Transcript, request_kind: str, instructions: str
    ) -> Pin:
        """A history that we never routed: it is older than the routes, or the agent has compacted it."""
        history, asked = self._store.history, (transcript.wire.name, transcript.model)
        seen = await self._retried("read", lambda: history.requests(caller.owner, caller.conversation))
        earlier = [record for record in seen if record.status == 200]
        last = next((r for r in earlier if (r.wire, r.model) == asked), None)
        holders = {request_kind: PinnedBackend(last.backend, last.model, last.time)} if last else {}
        return Pin("" if earlier else instructions, holders)

    async def _load(self, name: str, needed: bool) -> Pin | None:
        read = partial(self._store.values.get, SPACE, name)
        record = await (self._retried("read", read) if needed else self._timed(read, BRIEF_WAIT_SECONDS))
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(record or b"", type=Pin)
        return None

    async def _retried(self, kind: str, call: Callable[[], T]) -> T:
        """Retries through the beginning of an outage."""
        from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_fixed

        def gives_up(state: RetryCallState) -> bool:
            self._by_kind[kind].failed(started=state.start_time)
            return self._by_kind[kind].failing_seconds >= self._patience

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(StoreError),
            stop=gives_up,
            wait=wait_fixed(RETRY_SECONDS),
            reraise=True,
        )
        answer: T = await retrying(self._timed, call, LONG_WAIT_SECONDS)
        self._by_kind[kind].succeeded()
        return answer

    async def _timed(self, call: Callable[[], T], seconds: float) -> T:
        """A store that hangs holds up a request now and then, not each one."""
        if not self._breaker.open_seconds:
            try:
                return await asyncio.wait_for(asyncio.to_thread(call), seconds)
            except TimeoutError:
                self._breaker.failed(seconds)
        raise StoreError("The store does not answer.")


def _kept_by_provider(transcript: Transcript) -> bool:
    return transcript.history_is_elsewhere or (
        transcript.wire.name == "responses" and bool(transcript.field("store"))
    )


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()[:32]
