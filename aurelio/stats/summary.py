"""Tallies as people read them. Net figures subtract re-fetches and our own schemas, and can be negative."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from typing import Protocol, TypeVar

from msgspec import Struct

from aurelio.core.records import Usage, add_counts
from aurelio.stats.bill import CATEGORIES

LATENCY_BOUNDS_MS = (0.5, 1, 2, 3, 5, 8, 12, 20, 35, 50, 100, 250, 500, 1000, 5000, 60_000)
ROUNDING_USD = 1e-5
SAVING_CAUSES = {
    "results": "Shorter results",
    "markers": "Cache markers",
    "lifetime": "Longer cache lifetime",
    "ageing": "Ageing",
    "schemas": "Aurelio's tool schemas",
}


class Counted(Protocol):
    """A tally, a request or a conversation."""

    @property
    def counts(self) -> Mapping[str, float]: ...


T = TypeVar("T", bound=Counted)


class StageSummary(Struct, frozen=True):
    results: int
    refetches: int
    saved_tokens: int
    lost_tokens: int
    net_tokens: int
    saved_usd: float
    lost_usd: float
    net_usd: float


class BillLine(Struct, frozen=True):
    tokens: int
    usd: float


class MissSummary(Struct, frozen=True):
    count: int
    tokens: int
    usd: float


class Summary(Struct, frozen=True):
    """Tokens are input tokens over all requests. Money leaves out requests whose model has no known price."""

    requests: int
    errors: int
    unpriced_requests: int
    usage: Usage
    cache_hit_rate: float | None
    spent_usd: float | None
    results: int
    result_tokens_before: int
    result_tokens_after: int
    saved_tokens: int
    lost_tokens: int
    schema_tokens: int
    net_tokens: int
    saved_usd: float | None
    lost_usd: float | None
    schema_usd: float | None
    net_usd: float | None  # the sum of `savings`
    net_share: float | None  # of what the bill would have been without Aurelio
    savings: dict[str, float]  # dollars by cause; a loss is negative
    bill: dict[str, BillLine]  # what was spent, by category
    misses: dict[str, MissSummary]  # the large ones, by cause
    keep_warm_requests: int
    keep_warm_usd: float | None  # charged against the lifetime's savings
    retried_requests: int
    stages: dict[str, StageSummary]
    refetches: int
    recalls: int
    fail_opens: int
    signature_rejections: int
    markers_written: int
    history_changes: dict[str, int]  # gave_way, aged, unrecorded
    added_ms_mean: float | None
    added_ms_p50: float | None  # the upper bound of its bucket
    added_ms_p99: float | None


def latency_bucket(milliseconds: float) -> str:
    at = min(bisect_left(LATENCY_BOUNDS_MS, milliseconds), len(LATENCY_BOUNDS_MS) - 1)
    return f"added_ms.{LATENCY_BOUNDS_MS[at]}"


def total(items: Iterable[Counted]) -> dict[str, float]:
    counts: dict[str, float] = {}
    for item in items:
        add_counts(counts, item.counts)
    return counts


def summarise_by(items: Iterable[T], label: Callable[[T], str]) -> dict[str, Summary]:
    groups: dict[str, list[T]] = {}
    for item in items:
        groups.setdefault(label(item), []).append(item)
    return {name: summarise(groups[name]) for name in sorted(groups)}


def summarise(items: Iterable[Counted]) -> Summary:
    counts = total(items)

    def whole(name: str) -> int:
        return round(counts.get(name, 0))

    def money(usd: float) -> float | None:
        return None if whole("unpriced_requests") and "spent_usd" not in counts and not usd else usd

    names = sorted({name.split(".")[1] for name in counts if name.startswith("stage.")})
    stages = {name: _stage(counts, name) for name in names}
    saved, lost = sum(s.saved_tokens for s in stages.values()), sum(s.lost_tokens for s in stages.values())
    saved_usd, lost_usd = sum(s.saved_usd for s in stages.values()), sum(s.lost_usd for s in stages.values())
    savings, spent = savings_by_cause(counts), counts.get("spent_usd", 0.0)
    net_usd = sum(savings.values())
    usage = Usage(*(whole(f"usage.{name}") for name in Usage.__struct_fields__))
    return Summary(
        requests=whole("requests"),
        errors=whole("errors"),
        unpriced_requests=whole("unpriced_requests"),
        usage=usage,
        cache_hit_rate=usage.cache_read / usage.context if usage.context else None,
        spent_usd=money(spent),
        results=whole("results"),
        result_tokens_before=whole("results.before"),
        result_tokens_after=whole("results.after"),
        saved_tokens=saved,
        lost_tokens=lost,
        schema_tokens=whole("schemas_tokens"),
        net_tokens=saved - lost - whole("schemas_tokens"),
        saved_usd=money(saved_usd),
        lost_usd=money(lost_usd),
        schema_usd=money(counts.get("schemas_usd", 0.0)),
        net_usd=money(net_usd),
        net_share=net_usd / (spent + net_usd) if spent and spent + net_usd > 0 else None,
        savings=savings,
        bill=bill_by_category(counts),
        misses=misses_by_cause(counts),
        keep_warm_requests=whole("keep_warm_requests"),
        keep_warm_usd=money(counts.get("bill.keep_warm.usd", 0.0)),
        retried_requests=whole("retried_requests"),
        stages=stages,
        refetches=sum(stage.refetches for stage in stages.values()),
        recalls=whole("recalls"),
        fail_opens=whole("fail_opens"),
        signature_rejections=whole("signature_rejections"),
        markers_written=whole("markers_written"),
        history_changes={name: whole(f"history.{name}") for name in ("gave_way", "aged", "unrecorded")},
        added_ms_mean=counts.get("added_ms", 0) / whole("requests") if whole("requests") else None,
        added_ms_p50=_percentile(counts, 0.5),
        added_ms_p99=_percentile(counts, 0.99),
    )


def savings_by_cause(counts: Mapping[str, float]) -> dict[str, float]:
    savings = dict.fromkeys(SAVING_CAUSES, 0.0)
    for name, usd in counts.items():
        if name.startswith("stage.") and name.endswith("_usd"):
            cause = "ageing" if name.startswith("stage.ageing.") else "results"
            savings[cause] += usd if name.endswith("saved_usd") else -usd
    savings["markers"] += counts.get("markers_usd", 0)
    savings["lifetime"] += counts.get("lifetime_usd", 0) - counts.get("bill.keep_warm.usd", 0)
    savings["schemas"] -= counts.get("schemas_usd", 0)
    return savings


def bill_by_category(counts: Mapping[str, float]) -> dict[str, BillLine]:
    bill = {
        name: BillLine(round(counts.get(f"bill.{name}.tokens", 0)), counts.get(f"bill.{name}.usd", 0.0))
        for name in CATEGORIES
        if f"bill.{name}.tokens" in counts or f"bill.{name}.usd" in counts
    }
    unsorted = counts.get("spent_usd", 0) - sum(line.usd for line in bill.values())
    return bill | {"unsorted": BillLine(0, unsorted)} if unsorted > ROUNDING_USD else bill


def misses_by_cause(counts: Mapping[str, float]) -> dict[str, MissSummary]:
    causes = sorted({name.split(".")[1] for name in counts if name.startswith("miss.")})
    return {
        cause: MissSummary(
            round(counts.get(f"miss.{cause}.count", 0)),
            round(counts.get(f"miss.{cause}.tokens", 0)),
            counts.get(f"miss.{cause}.usd", 0.0),
        )
        for cause in causes
    }


def _stage(counts: Mapping[str, float], stage: str) -> StageSummary:
    names = ("results", "refetches", "saved_tokens", "lost_tokens")
    results, refetches, saved, lost = (round(counts.get(f"stage.{stage}.{name}", 0)) for name in names)
    saved_usd, lost_usd = (counts.get(f"stage.{stage}.{name}_usd", 0.0) for name in ("saved", "lost"))
    return StageSummary(
        results, refetches, saved, lost, saved - lost, saved_usd, lost_usd, saved_usd - lost_usd
    )


def _percentile(counts: Mapping[str, float], share: float) -> float | None:
    buckets = [counts.get(f"added_ms.{bound}", 0) for bound in LATENCY_BOUNDS_MS]
    wanted, seen = share * sum(buckets), 0.0
    for bound, count in zip(LATENCY_BOUNDS_MS, buckets, strict=True):
        seen += count
        if count and seen >= wanted:
            return bound
    return None
