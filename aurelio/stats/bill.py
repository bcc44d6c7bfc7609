"""Where one request's money went. Costs are in uncached input tokens."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from aurelio.core.prices import Prices
from aurelio.core.records import HOUR, CacheMiss, Usage

CATEGORIES = {
    "history_reads": "Reading the history again",
    "preamble_reads": "Reading the system prompt and tools again",
    "new_turns": "Writing new turns",
    "pause": "Writing everything again after a pause of 5 to 60 minutes",
    "long_pause": "Writing everything again after a longer pause",
    "prefix_changed": "Writing everything again because the prefix changed",
    "other_misses": "Writing everything again for no visible reason",
    "uncached": "Paying in full for history that was never cached",
    "keep_warm": "Keeping the cache warm",
    "server_side": "The provider's own tools and compaction",
    "output": "Output",
    "unsorted": "Recorded before this breakdown was kept",
}
ROUNDING_TOKENS = 1024  # automatic caches keep whole pages, so a smaller shortfall is no miss
LARGE_MISS_TOKENS = 5000  # smaller misses are in the bill, and not listed

Counts = defaultdict[str, float]


class PromptBill(Struct, frozen=True):
    """A prompt's tokens in order: those read from the cache, those written to it, and the rest."""

    usage: Usage
    prices: Prices
    preamble: int  # the system prompt and tools
    repeated: int  # the tokens that the request before had too
    cached: int  # of those, how many it left in the cache

    @property
    def total(self) -> float:
        return self.prices.input_units(self.usage)

    @property
    def missed(self) -> int:
        missed = min(self.cached, self.repeated) - self.usage.cache_read
        return missed if missed >= ROUNDING_TOKENS else 0

    @property
    def miss_cost(self) -> float:
        """Beyond what reading those tokens would have cost."""
        read = self.usage.cache_read
        return self.cost(read, read + self.missed) - self.missed * self.prices.cache_read

    def cost(self, start: int, end: int) -> float:
        usage, prices, total = self.usage, self.prices, 0.0
        for tokens, price in (
            (usage.cache_read, prices.cache_read),
            (usage.cache_write_hour, prices.cache_write_hour),
            (usage.cache_write - usage.cache_write_hour, prices.cache_write),
            (usage.input, 1.0),
        ):
            total += price * max(0, min(end, tokens) - max(start, 0))
            start, end = start - tokens, end - tokens
        return total

    def price(self, start: int, end: int) -> float:
        """Of a token between those two, or of the last token if there is none."""
        if start < end <= self.usage.cache_read:
            return self.prices.cache_read
        if end <= start:
            start, end = self.usage.context - 1, self.usage.context
        return self.cost(start, end) / (end - start)

    def count(self, counts: Counts, cause: str, idle_seconds: int) -> CacheMiss | None:
        """Adds it to the bill. `cause` is that of the miss, if there was one. A large miss is returned."""
        usd = self.prices.input_usd
        for category, tokens, cost in self._by_category(cause, idle_seconds):
            counts[f"bill.{category}.tokens"] += tokens
            counts[f"bill.{category}.usd"] += cost * (usd or 0)
        if self.missed < LARGE_MISS_TOKENS:
            return None
        miss = CacheMiss(cause, self.missed, None if usd is None else self.miss_cost * usd, idle_seconds)
        counts["misses"] += 1
        counts[f"miss.{cause}.count"] += 1
        counts[f"miss.{cause}.tokens"] += miss.tokens
        counts[f"miss.{cause}.usd"] += miss.usd or 0
        return miss

    def _by_category(self, cause: str, idle_seconds: float) -> Iterator[tuple[str, int, float]]:
        read, start = self.usage.cache_read, 0
        missed = read + self.missed
        uncached = self.repeated if self.repeated - missed >= ROUNDING_TOKENS else missed
        for category, end in (
            ("preamble_reads", min(read, self.preamble)),
            ("history_reads", read),
            (_category_of(cause, idle_seconds), missed),
            ("uncached", uncached),
            ("new_turns", self.usage.context),
        ):
            if end > start:
                yield category, end - start, self.cost(start, end)
                start = end


def _category_of(cause: str, idle_seconds: float) -> str:
    if cause == "pause":
        return "pause" if idle_seconds <= HOUR else "long_pause"
    return "other_misses" if cause == "unknown" else "prefix_changed"
