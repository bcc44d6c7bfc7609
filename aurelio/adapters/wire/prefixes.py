"""Recognising the start of a history by one hash, so that only what follows it has to be parsed."""

import secrets
from typing import Any

import xxhash
from msgspec import Raw, Struct, field

from aurelio.adapters.wire.base import Message
from aurelio.core.memo import ENTRY_OVERHEAD, GrowingMemo

# Of requests. With their notes, prefixes take up to three times that.
USUAL_BYTES, MOST_BYTES = 12 << 20, 192 << 20
MIN_BYTES = 16 << 10  # a shorter history is parsed as quickly as it is looked up
SAMPLE_BYTES = 512
KEPT = 4  # of one history, so that going back a few turns finds one too

_SEED = secrets.randbits(64)  # unknown to callers, so that none can aim at a collision


def fingerprint(data: bytes | memoryview | Raw) -> int:
    """Identifies bytes within this process."""
    return xxhash.xxh3_128_intdigest(data, _SEED)


class Prefix(Struct, frozen=True, eq=False):
    """A history's bytes from its opening bracket to where a message begins, and what they say."""

    size: int
    digest: int
    messages: list[Message]
    chars: int
    compacted: bool
    marked: tuple[int, ...] = ()  # the messages with cache markers
    notes: dict[str, Any] = field(default_factory=dict)  # what others worked out from these messages


NO_PREFIX = Prefix(0, 0, [], 0, False)

# A new request does not say how long its prefix is. So each is filed under a sample of its bytes at the
# last power of two, and a request tries its own samples from the longest down.
_prefixes: GrowingMemo[tuple[str, int, int], list[Prefix]] = GrowingMemo(USUAL_BYTES, MOST_BYTES)


def find_prefix(wire: str, history: memoryview) -> Prefix:
    size = len(history)
    while size >= MIN_BYTES:
        for known in _prefixes.get(_name(wire, history, size)) or ():
            if known.size < len(history) and fingerprint(history[: known.size]) == known.digest:
                return known
        size //= 2
    return NO_PREFIX


def keep_prefix(wire: str, history: memoryview, prefix: Prefix, extending: Prefix) -> None:
    """It is filed with the shorter ones that it extends. They share their messages, and so their size."""
    line = (_prefixes.pop(_name(wire, history, extending.size)) or []) if extending.size else []
    shorter = line[line.index(extending) :] if extending in line else []
    held = prefix.size + ENTRY_OVERHEAD * len(prefix.messages)
    _prefixes.put(_name(wire, history, prefix.size), [prefix, *shorter][:KEPT], held)


def _name(wire: str, history: memoryview, size: int) -> tuple[str, int, int]:
    end = 1 << size.bit_length() - 1
    return wire, end, fingerprint(history[end - SAMPLE_BYTES : end])
