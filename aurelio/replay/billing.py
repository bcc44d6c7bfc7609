"""A provider that bills one conversation by the cache's rules. Costs are in uncached input tokens."""

from collections import defaultdict
from collections.abc import Sequence

from aurelio.adapters.wire.base import Message
from aurelio.adapters.wire.cache_control import MINUTES, Marker
from aurelio.core.records import Usage
from aurelio.replay.script import Script
from aurelio.rewrite.history import HistoryEntry
from aurelio.stats.bill import Counts, PromptBill
from aurelio.stats.cache_model import CacheRequest, Entries, before_message, effective_markers, renewed


class SimulatedProvider:
    def __init__(self, script: Script) -> None:
        self.counts: Counts = defaultdict(float)  # the bill by category, and the misses
        self.edits = 0
        self._script = script
        self._cache: Entries = ()
        self._sent: list[tuple[str, ...] | None] = []
        self._usage, self._time, self._messages = Usage(), 0.0, 0

    def charge(
        self,
        messages: Sequence[Message],
        markers: Sequence[Marker],
        now: float,
        entries: list[HistoryEntry] | None = None,
    ) -> PromptBill:
        """`entries` are the request's results, if Aurelio has shortened them and added its recall tool."""
        script, last = self._script, self._usage
        schemas = 0 if entries is None else script.schema_tokens
        removed = [(entry.message, sum(entry.form.saved.values())) for entry in entries or ()]

        def before(message: int) -> int:
            return script.tokens_before(message) + schemas - sum([n for at, n in removed if at < message])

        expired = any(now > entry.expires for entry in self._cache[-1:])
        pairs = zip(self._sent, entries or (), strict=False)
        edited = next((new.message for texts, new in pairs if texts != new.form.texts), None)
        if edited is not None:
            self.edits += 1
            self._cache = before_message(self._cache, edited)
        request = CacheRequest(
            messages, before(len(messages)), now, lambda marker: before(marker.message + 1)
        )
        usage, self._cache = request.bill(self._cache, effective_markers(markers, messages, script.model))
        repeated = before(self._messages) if last.context else 0
        bill = PromptBill(usage, script.prices, before(0), repeated, last.cache_read + last.cache_write)
        idle = round(now - self._time)
        ours = edited is not None and not expired
        bill.count(self.counts, "ageing" if ours else "pause" if idle > MINUTES else "unknown", idle)
        self._sent = [entry.form.texts for entry in entries or ()]
        self._usage, self._time, self._messages = usage, now, len(messages)
        return bill

    def clear_counts(self) -> None:
        self.counts, self.edits = defaultdict(float), 0

    def renew(self, now: float) -> float:
        """What a request that keeps the cache warm costs."""
        prices, last = self._script.prices, self._usage
        self._cache = tuple([renewed(entry, now) for entry in self._cache])
        cost = prices.input_units(Usage(last.input, last.cache_read + last.cache_write))
        self.counts["bill.keep_warm.tokens"] += last.context
        self.counts["bill.keep_warm.usd"] += cost * (prices.input_usd or 0)
        return cost
