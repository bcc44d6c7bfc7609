"""Where one conversation's money went: request by request, and the results that weigh most."""

import heapq
from collections.abc import Sequence

from msgspec import Struct

from aurelio.core.records import RequestRecord
from aurelio.stats.bill import CATEGORIES
from aurelio.stats.misses import MissReport, describe_miss

LARGEST_RESULTS = 8


class RequestCost(Struct, frozen=True):
    id: str
    time: float
    role: str
    status: int
    retry: bool
    idle_seconds: int
    spent_usd: float | None
    usd: dict[str, float]  # by the bill's category
    tokens: dict[str, int]
    miss: MissReport | None


class LargeResult(Struct, frozen=True):
    request: str
    index: int  # among that request's results
    tool: str
    kind: str
    source: str
    tokens_before: int
    tokens_after: int


def cost_of(record: RequestRecord) -> RequestCost:
    counts = record.counts
    billed = [name for name in CATEGORIES if f"bill.{name}.tokens" in counts or f"bill.{name}.usd" in counts]
    usd = {name: counts.get(f"bill.{name}.usd", 0.0) for name in billed}
    tokens = {name: round(counts.get(f"bill.{name}.tokens", 0)) for name in billed}
    spent = counts.get("spent_usd", None if "unpriced_requests" in counts else 0.0)
    if not billed and record.usage:  # logged before the bill was broken down
        usd, tokens = {"unsorted": spent or 0.0}, {"unsorted": record.usage.context + record.usage.output}
    facts = (record.id, record.time, record.role, record.status, record.retry, record.idle_seconds)
    return RequestCost(*facts, spent, usd, tokens, describe_miss(record))


def largest_results(records: Sequence[RequestRecord]) -> list[LargeResult]:
    """By their size as sent, which every later request pays for."""
    results = [
        (record, index) for record in records for index, r in enumerate(record.results) if r.tokens_after
    ]
    largest = heapq.nlargest(LARGEST_RESULTS, results, key=lambda at: at[0].results[at[1]].tokens_after)
    return [
        LargeResult(record.id, index, r.tool, r.kind, r.source, r.tokens_before, r.tokens_after)
        for record, index in largest
        for r in [record.results[index]]
    ]
