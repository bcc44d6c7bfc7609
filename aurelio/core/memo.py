"""Keeping what was worked out: in a cache that is bounded in bytes, or on the object itself."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")
ENTRY_OVERHEAD = 600  # bytes, roughly, of the objects around a value
DROPPED_BYTES = 1 << 20
HALF_LIFE_SECONDS = 600


class Memo(Generic[K, V]):
    """Drops the least recently used. Threads may share it."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, key: K) -> V | None:
        if (entry := self._entries.get(key)) is None:
            return None
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: K, value: V, size: int) -> None:
        size += ENTRY_OVERHEAD
        with self._lock:
            if earlier := self._entries.pop(key, None):
                self._bytes -= earlier[1]
            while self._bytes and self._bytes + size > self._max_bytes:
                self._drop_oldest()
            self._entries[key] = (value, size)
            self._bytes += size

    def pop(self, key: K) -> V | None:
        with self._lock:
            value, size = self._entries.pop(key, (None, 0))
            self._bytes -= size
        return value

    def clear(self) -> None:
        with self._lock:
            self._entries, self._bytes = OrderedDict(), 0

    def _drop_oldest(self) -> tuple[K, int]:
        key, (_, size) = self._entries.popitem(last=False)
        self._bytes -= size
        return key, size


class GrowingMemo(Memo[K, V]):
    """Takes more room whenever it is asked for something that it had to drop, and slowly gives it back.

    So its size follows what is in use, and not what has passed through.
    """

    def __init__(self, usual_bytes: int, most_bytes: int) -> None:
        super().__init__(usual_bytes)
        self._usual_bytes, self._most_bytes = usual_bytes, most_bytes
        self._dropped: Memo[K, int] = Memo(DROPPED_BYTES)
        self._resized = time.monotonic()

    def get(self, key: K) -> V | None:
        value = super().get(key)
        if value is None and (size := self._dropped.pop(key)):
            self._resize(size)
        return value

    def put(self, key: K, value: V, size: int) -> None:
        if time.monotonic() - self._resized > HALF_LIFE_SECONDS / 10:
            self._resize(0)
        super().put(key, value, size)

    def _resize(self, more: int) -> None:
        now = time.monotonic()
        extra = (self._max_bytes - self._usual_bytes) * 0.5 ** ((now - self._resized) / HALF_LIFE_SECONDS)
        self._max_bytes, self._resized = min(self._most_bytes, self._usual_bytes + round(extra) + more), now

    def _drop_oldest(self) -> tuple[K, int]:
        key, size = super()._drop_oldest()
        self._dropped.put(key, size, 0)
        return key, size


def once(compute: Callable[[], V]) -> Callable[[], V]:
    """`functools.cache` for a function without arguments. It is far cheaper to set up."""
    results: list[V] = []

    def result() -> V:
        if not results:
            results.append(compute())
        return results[0]

    return result


class lazy(Generic[V]):
    """`cached_property` without Python 3.11's lock, by which one large request holds up all the others."""

    def __init__(self, compute: Callable[[Any], V]) -> None:
        self._compute, self._name = compute, compute.__name__

    def __get__(self, instance: Any, owner: type | None = None) -> V:
        value = self._compute(instance)
        setattr(instance, self._name, value)  # touching `__dict__` would slow down all its other attributes
        return value
