"""A provider's prompt cache, by Anthropic's published rules. It prices requests that were never sent.

An entry is written at each marker. A marker finds an entry at its own block or up to 20 blocks before it,
and the longest one found is read. The rest is written as far as the last marker: for an hour as far as the
last one-hour marker, and for five minutes after that. Using an entry renews it.
"""

from collections.abc import Callable, Sequence

from msgspec import Struct

from aurelio.adapters.wire.base import Message
from aurelio.adapters.wire.cache_control import MINUTES, SYSTEM, Marker
from aurelio.core.records import HOUR, CacheEntry, Usage
from aurelio.rewrite.cache.claude import takes_markers
from aurelio.rewrite.cache.placement import LOOK_BACK_BLOCKS

AUTOMATIC_SECONDS = 1800  # OpenAI's shortest promise; a marker with this lifetime stands for such a cache

Entries = tuple[CacheEntry, ...]


class CacheRequest(Struct, frozen=True):
    """A prompt of `tokens`, sent at `time`. `tokens_through` counts them up to the end of a marked block."""

    messages: Sequence[Message]
    tokens: int
    time: float
    tokens_through: Callable[[Marker], int]

    def longest_hit(self, entries: Entries, markers: Sequence[Marker]) -> CacheEntry | None:
        """`entries` are in prompt order, and hold only prefixes that this prompt still has."""
        for entry in reversed(entries):
            if self.time <= entry.expires and any(self._reaches(marker, entry) for marker in markers):
                return entry
        return None

    def bill(
        self, entries: Entries, markers: Sequence[Marker], read: int | None = None
    ) -> tuple[Usage, Entries]:
        """The usage, and the entries that the request leaves. `read` overrules the model's own lookup."""
        hit = self.longest_hit(entries, markers)
        known = {(entry.message, entry.block): entry for entry in entries}
        # Of the entries that this request does not use, only the longest that outlasts it can matter again.
        lasting = [entry for entry in entries if entry.expires > self.time + MINUTES][-1:]
        left = {(e.message, e.block): e for e in (*lasting, *([renewed(hit, self.time)] if hit else ()))}
        written = for_an_hour = 0
        for marker in markers:
            old = known.get(place := (marker.message, marker.block))
            written = min(self.tokens, old.tokens if old else self.tokens_through(marker))
            for_an_hour = written if marker.seconds == HOUR else for_an_hour
            seconds = old.seconds if old and self.time <= old.expires else marker.seconds
            left[place] = CacheEntry(*place, written, seconds, round(self.time + seconds))
        read = min(written, (hit.tokens if hit else 0) if read is None else read)
        usage = Usage(self.tokens - written, read, written - read, 0, max(0, for_an_hour - read))
        return usage, tuple([left[place] for place in sorted(left)])

    def _reaches(self, marker: Marker, entry: CacheEntry) -> bool:
        if (entry.message, entry.block) > (marker.message, marker.block):
            return False
        if marker.message <= SYSTEM or marker.seconds == AUTOMATIC_SECONDS:
            return True
        first, block = (entry.message, entry.block) if entry.message > SYSTEM else (0, -1)
        if marker.message - first > LOOK_BACK_BLOCKS:
            return False
        between = sum([message.blocks.count for message in self.messages[first : marker.message]])
        return between + marker.block - block <= LOOK_BACK_BLOCKS


def renewed(entry: CacheEntry, now: float) -> CacheEntry:
    return CacheEntry(entry.message, entry.block, entry.tokens, entry.seconds, round(now + entry.seconds))


def before_message(entries: Entries, message: int) -> Entries:
    """What is left of the entries when that message, or TOOLS or SYSTEM, has changed."""
    return tuple([entry for entry in entries if entry.message < message])


def effective_markers(markers: Sequence[Marker], messages: Sequence[Message], model: str) -> Sequence[Marker]:
    """Each at a real block. Only Claude needs them: other models cache every prompt whole by themselves."""
    if not messages:
        return ()
    if not (markers or takes_markers(model)):
        markers = [Marker(len(messages), 0, AUTOMATIC_SECONDS)]

    def at_a_block(marker: Marker) -> Marker:
        if marker.message <= SYSTEM:
            return marker
        message = min(marker.message, len(messages) - 1)
        last = max(0, messages[message].blocks.count - 1)
        return Marker(message, min(marker.block, last) if message == marker.message else last, marker.seconds)

    return list(map(at_a_block, markers))


def with_own_lifetimes(sent: Sequence[Marker], own: Sequence[Marker]) -> Sequence[Marker]:
    """The markers that were sent, had Aurelio lengthened no lifetime: each lasts as the agent's next one."""

    def seconds(marker: Marker) -> int:
        later = (m.seconds for m in own if (m.message, m.block) >= (marker.message, marker.block))
        return next(later, MINUTES)

    return sent if sent == own else [Marker(m.message, m.block, seconds(m)) for m in sent]
