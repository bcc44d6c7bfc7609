"""Keeping what was worked out: in a cache that is bounded in bytes, or on the object itself."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")
ENTRY_OVERHEAD = 600  # bytes, roughly, of the objects around a value


class Memo(Generic[K, V]):
    """Drops roughly the least recently used, and a usual hit is one lookup. Threads may share it.

    Room is made among the old entries, which a hit makes young again. When none is left, the young turn old.
    """

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._young: dict[K, tuple[V, int]] = {}
        self._old: dict[K, tuple[V, int]] = {}
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, key: K) -> V | None:
        if entry := self._young.get(key):
            return entry[0]
        with self._lock:
            if entry := self._old.pop(key, None):
                self._young[key] = entry
        return entry[0] if entry else None

    def put(self, key: K, value: V, size: int) -> None:
        size += ENTRY_OVERHEAD
        with self._lock:
            self._remove(key)
            while self._bytes and self._bytes + size > self._max_bytes:
                if not self._old:
                    self._old, self._young = dict(reversed(self._young.items())), {}
                self._bytes -= self._old.popitem()[1][1]
            self._young[key] = (value, size)
            self._bytes += size

    def pop(self, key: K) -> V | None:
        with self._lock:
            return self._remove(key)

    def clear(self) -> None:
        with self._lock:
            self._young, self._old, self._bytes = {}, {}, 0

    def _remove(self, key: K) -> V | None:
        if entry := self._young.pop(key, None) or self._old.pop(key, None):
            self._bytes -= entry[1]
        return entry[0] if entry else None


class lazy(Generic[V]):
    """`cached_property` without Python 3.11's lock, by which one large request holds up all the others."""

    def __init__(self, compute: Callable[[Any], V]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> V:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value
