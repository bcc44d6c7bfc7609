"""Small records that only guide decisions. They are read from memory, and stored off the request's path."""

import asyncio
from contextlib import suppress
from typing import Generic, Protocol, TypeVar

import msgspec

from aurelio.core.breaker import CircuitBreaker
from aurelio.core.errors import StoreError
from aurelio.core.memo import Memo
from aurelio.core.store import Values

MEMO_BYTES = 4 << 20
WAIT_SECONDS, REST_SECONDS = 0.1, 5


class Dated(Protocol):
    @property
    def time(self) -> float: ...


T = TypeVar("T", bound=Dated)


class StoredNotes(Generic[T]):
    """`blank` is the note for a name that has none. Of two versions, the later `time` wins."""

    def __init__(self, values: Values, space: str, blank: T, seconds: float) -> None:
        self._values, self._space, self._blank, self._seconds = values, space, blank, seconds
        self._known: Memo[str, T] = Memo(MEMO_BYTES)
        self._unwritten: dict[str, T] = {}
        self._breaker = CircuitBreaker()

    async def get(self, name: str, fresh: bool = False) -> T:
        """`fresh` asks the store even for a known name, since another worker may have changed it."""
        note = self._known.get(name)
        if (note is None or fresh) and not self._breaker.open_seconds:
            try:
                stored = await asyncio.wait_for(asyncio.to_thread(self._read, name), WAIT_SECONDS)
            except (StoreError, TimeoutError):
                self._breaker.failed(REST_SECONDS)
            else:
                note = self._known.get(name)
                if note is None or stored.time > note.time:
                    self._known.put(name, note := stored, 0)
        return note or self._blank

    def put(self, name: str, note: T) -> None:
        self._known.put(name, note, 0)
        self._unwritten[name] = note

    def flush(self) -> None:
        """Blocks. A note that the store cannot take lives on in memory."""
        notes = {name: msgspec.json.encode(self._unwritten.pop(name)) for name in list(self._unwritten)}
        if notes:
            with suppress(StoreError):
                self._values.put_all(self._space, notes, self._seconds)

    def _read(self, name: str) -> T:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(self._values.get(self._space, name) or b"", type=type(self._blank))
        return self._blank
