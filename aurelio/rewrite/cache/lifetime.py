"""How much of a conversation to cache for an hour.

An entry that was written for five minutes cannot be lengthened, so the choice is made after a pause, when
the history is written again anyway. The turns that follow get five minutes, and join it at the next pause.
The surcharge is a bet on a later pause. It is paid from the conversation's own allowance, which bounds the
loss if none comes. Costs are in input tokens at the model's plain price.
"""

from msgspec import Struct
from msgspec.structs import replace

from aurelio.adapters.wire.cache_control import HOUR, MINUTES
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.prices import Prices
from aurelio.core.records import Usage
from aurelio.rewrite.cache.pauses import Pauses
from aurelio.rewrite.cache.placement import free_markers

MAX_LOSS = 0.1  # of the conversation's input cost, beyond what Aurelio has saved in it
MAX_POINTS = 64
NEWER_TOKENIZERS = 1.3  # they count about this many tokens for one of ours
CLOSE = 0.1  # counts of one prefix differ by less than this share


class CachedPrefix(Struct, frozen=True, array_like=True):
    messages: int = 0
    tokens: int = 0  # by the provider's count


class CacheTurn(Struct, frozen=True):
    """The request at hand."""

    time: float
    messages: int
    estimate: int  # of its tokens, as it is sent
    saved: int  # tokens that rewriting keeps out of it
    aged_from: int | None = None  # the first message that ageing has just changed
    typed: bool = False  # a person wrote its last message, after a reply


class CacheState(Struct, frozen=True):
    """What the provider has cached of one conversation, as far as its replies show."""

    time: float = 0  # of the last use of the cache, which may be a renewal
    last: CacheTurn = CacheTurn(0, 0, 0, 0)
    prefixes: tuple[CachedPrefix, ...] = ()  # where earlier requests ended, the latest last
    hour: CachedPrefix = CachedPrefix()
    allowance: float = 0
    attended: bool = False  # some turn has waited for a person

    @property
    def tokens(self) -> int:
        return self.prefixes[-1].tokens if self.prefixes else 0

    def mostly_for_an_hour(self, now: float) -> bool:
        return now - self.time < HOUR and 2 * self.hour.tokens > self.tokens

    def hour_messages(self, now: float) -> int:
        """The messages that ageing should leave alone after a pause."""
        return self.hour.messages if self.mostly_for_an_hour(now) else 0

    def choose_hours(
        self, turn: CacheTurn, request: Transcript, lifetime: str, prices: Prices, pauses: Pauses
    ) -> list[CachedPrefix]:
        """What to mark for an hour under the `lifetime` setting."""
        if lifetime == "5m":
            return []
        if lifetime == "1h" or any(marker.seconds == HOUR for marker in request.markers[-1:]):
            return [CachedPrefix(turn.messages, self.tokens)]
        pauses = pauses.after(turn.time, turn.time - self.last.time, self.tokens, 0)
        return self.before(turn).hour_prefixes(turn, prices, pauses, free_markers(request))

    def observe(
        self, turn: CacheTurn, asked: CachedPrefix, usage: Usage, prices: Prices, pauses: Pauses
    ) -> tuple["CacheState", Pauses]:
        """The conversation's state and the user's pauses, once the reply has reported its usage."""
        state = self.before(turn)
        added = usage.context - state.tokens if state.time else usage.context
        pauses = pauses.after(turn.time, turn.time - self.last.time, self.tokens, added)
        return state.after(turn, asked, usage, prices), pauses

    def before(self, turn: CacheTurn) -> "CacheState":
        """Without what has expired, or is no longer the beginning of this request."""
        if turn.messages < self.last.messages:  # compacted, or another conversation with the same opening
            return CacheState(allowance=min(0, self.allowance))
        if turn.aged_from is not None:
            if 0 < self.hour.messages <= turn.aged_from and MINUTES < turn.time - self.time <= HOUR:
                intact = [prefix for prefix in self.prefixes[:-1] if prefix.messages <= turn.aged_from]
                return replace(self, prefixes=(*intact, *self.prefixes[-1:]))
            return replace(self, time=0, prefixes=self.prefixes[-1:], hour=CachedPrefix())
        return replace(self, hour=CachedPrefix()) if turn.time - self.time > HOUR else self

    def hour_prefixes(self, turn: CacheTurn, prices: Prices, pauses: Pauses, free: int) -> list[CachedPrefix]:
        """What to mark for an hour: the longest prefix first, and then the entry that it extends."""
        held = [self.hour] if self.hour.messages else []
        short_lived = turn.time - self.time <= MINUTES
        pays = pauses.hour_pays(prices, self.attended or turn.typed)
        if short_lived or not (pays and free and self.prefixes):
            return held
        growth = turn.estimate - self.last.estimate
        whole = CachedPrefix(turn.messages, self.tokens + round(max(growth, growth * NEWER_TOKENIZERS)))
        usage = Usage(cache_read=self.hour.tokens, cache_write=whole.tokens - self.hour.tokens)
        allowance = self.allowance + self._earned(turn, usage, prices)
        most = self.hour.tokens + allowance / (prices.cache_write_hour - prices.cache_write)
        if whole.tokens <= most:
            return [whole, *held]
        earlier = self.prefixes if free > len(held) and self.time else ()
        return [*[prefix for prefix in earlier if self.hour.tokens < prefix.tokens <= most][-1:], *held]

    def after(self, turn: CacheTurn, asked: CachedPrefix, usage: Usage, prices: Prices) -> "CacheState":
        """`asked` is the longest prefix that was marked for an hour."""
        whole, hour = CachedPrefix(turn.messages, usage.context), self.hour
        prefixes = self.prefixes if self.time else ()
        if usage.cache_read < (1 - CLOSE) * hour.tokens:  # something before its end has changed
            hour = CachedPrefix()
        # The provider lengthens nothing that it found in a five-minute entry.
        if asked.messages > hour.messages and usage.cache_read <= (1 + CLOSE) * hour.tokens + _opening(
            prefixes
        ):
            hour = whole if asked.messages == turn.messages else asked
        written = usage.cache_write_hour or max(0, min(hour.tokens, asked.tokens) - usage.cache_read)
        surcharge = written * (prices.cache_write_hour - prices.cache_write) if asked.messages else 0
        kept = prefixes[::2] if len(prefixes) >= MAX_POINTS else prefixes
        allowance = self.allowance + self._earned(turn, usage, prices) - surcharge
        return CacheState(turn.time, turn, (*kept, whole), hour, allowance, self.attended or turn.typed)

    def _earned(self, turn: CacheTurn, usage: Usage, prices: Prices) -> float:
        """What this request adds to the allowance, against one with five-minute markers and no rewriting."""
        read, write = prices.cache_read, prices.cache_write
        cost = usage.input + usage.cache_read * read + usage.cache_write * write
        if turn.time - self.time <= MINUTES:
            saved = self.last.saved * read + (turn.saved - self.last.saved) * write
        else:
            saved = turn.saved * write + min(usage.cache_read, self.hour.tokens) * (write - read)
        return saved + MAX_LOSS * (cost + saved)


def _opening(prefixes: tuple[CachedPrefix, ...]) -> int:
    """Another conversation may have cached the tools and the system prompt."""
    return prefixes[0].tokens if prefixes else 0
