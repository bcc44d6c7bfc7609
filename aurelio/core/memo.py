"""Caches: bounded in bytes, or on the object itself."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

K = TypeVar("K")
V = TypeVar("V")
P = ParamSpec("P")
ENTRY_OVERHEAD = 600  # bytes, roughly, of the objects around a value
DROPPED_BYTES = 1 << 20
HALF_LIFE_SECONDS = 600


class Memo(Generic[K, V]):
    """An LRU cache that threads may share. The caller gives each value's size.

    A request uses these some forty times. cachetools' LRUCache made forwarding 0.11 ms (3%) slower.
    """

    def __init__(self, max_bytes: int) -> None:
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self._bytes = 0
        self._max_bytes: float = max_bytes
        self._lock = threading.RLock()

    def get(self, key: K) -> V | None:
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def put(self, key: K, value: V, size: int) -> None:
        with self._lock:
            self._bytes += size + ENTRY_OVERHEAD - self._entries.pop(key, (None, 0))[1]
            self._entries[key] = (value, size + ENTRY_OVERHEAD)
            while self._bytes > self._max_bytes and len(self._entries) > 1:
                oldest, (_, held) = self._entries.popitem(last=False)
                self._bytes -= held
                self._note_dropped(oldest, held)

    def pop(self, key: K) -> V | None:
        with self._lock:
            value, held = self._entries.pop(key, (None, 0))
            self._bytes -= held
            return value

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._bytes = 0

    def _note_dropped(self, key: K, size: int) -> None:
        """For a subclass."""


class GrowingMemo(Memo[K, V]):
    """Grows when it is asked for something that it dropped, and slowly shrinks again.

    So its size follows what is in use, and not what has passed through.
    """

    def __init__(self, usual_bytes: int, most_bytes: int) -> None:
        super().__init__(usual_bytes)
        self._usual_bytes, self._most_extra = usual_bytes, most_bytes - usual_bytes
        self._extra, self._resized = 0.0, time.monotonic()
        self._dropped: Memo[K, float] = Memo(DROPPED_BYTES)

    def get(self, key: K) -> V | None:
        value = super().get(key)
        if value is None and (size := self._dropped.pop(key)):
            self._resize(size)
        return value

    def put(self, key: K, value: V, size: int) -> None:
        if time.monotonic() - self._resized > HALF_LIFE_SECONDS / 10:
            self._resize(0)
        super().put(key, value, size)

    def _note_dropped(self, key: K, size: int) -> None:
        self._dropped.put(key, size, 0)

    def _resize(self, more: float) -> None:
        now = time.monotonic()
        left = round(self._extra * 0.5 ** ((now - self._resized) / HALF_LIFE_SECONDS))
        self._extra, self._resized = min(self._most_extra, left + more), now
        self._max_bytes = self._usual_bytes + self._extra


def memoized(
    memo: Memo[Any, Any], key: Callable[..., object], size: Callable[..., int] = lambda *_: 0
) -> Callable[[Callable[P, V]], Callable[P, V]]:
    """Caches a function in `memo`. `key` and `size` get its arguments."""

    def decorate(compute: Callable[P, V]) -> Callable[P, V]:
        def cached(*arguments: P.args, **named: P.kwargs) -> V:
            value: V | None = memo.get(name := key(*arguments))
            if value is None:
                memo.put(name, value := compute(*arguments, **named), size(*arguments))
            return value

        return cached

    return decorate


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
