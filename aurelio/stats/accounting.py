"""What one request cost and saved. Tokens are counted; money is those counts at the model's prices."""

from collections import defaultdict
from typing import TYPE_CHECKING

from msgspec.structs import astuple, replace

from aurelio.adapters.wire.replies import Iteration, UsageReport, rejects_signature
from aurelio.core.prices import MAX_NAME_CHARS, Prices, prices_for
from aurelio.core.records import HOUR, Form, PromptState, RequestRecord, ResultRecord, Usage, add_counts
from aurelio.rewrite.history import HistoryEntry
from aurelio.rewrite.outcome import Outcome
from aurelio.stats.bill import Counts, PromptBill
from aurelio.stats.cache_model import renewed
from aurelio.stats.comparison import Comparison
from aurelio.stats.prompts import Prompt, RecentPrompts, predecessor, same_preamble
from aurelio.stats.savings import Shortening
from aurelio.stats.summary import latency_bucket
from aurelio.stats.token_breakdown import parts_of

if TYPE_CHECKING:
    from aurelio.adapters.wire.transcript import Transcript
    from aurelio.router.exchange import Exchange

KEEP_WARM = "keep-warm"
USAGE_COUNTS = [f"usage.{name}" for name in Usage.__struct_fields__]


def account(exchange: "Exchange", recent: RecentPrompts, with_parts: bool) -> RequestRecord:
    outcome, caller, transcript = exchange.outcome or Outcome(), exchange.caller, exchange.transcript
    report = _report(exchange)
    exchange.usage = report.total if report else None
    record = RequestRecord(
        id=exchange.id,
        time=exchange.time,
        owner=caller.owner,
        agent=caller.agent,
        model=exchange.model[:MAX_NAME_CHARS],
        conversation=caller.conversation or "",
        wire=exchange.wire.name,
        backend=exchange.backend,
        run=exchange.run or "",
        paradigm=exchange.profile.paradigm,
        status=exchange.status,
        added_ms=exchange.added_ms,
        duration_ms=exchange.duration_ms,
        budget=exchange.profile.budget_tokens or _prices(exchange).window,
        parts=parts_of(transcript, outcome.totals) if transcript and with_parts else {},
        usage=exchange.usage,
        role=exchange.role,
    )
    counts: Counts = defaultdict(float, exchange.events)
    if report:
        _count_spending(counts, exchange, report)
    if exchange.role == KEEP_WARM:
        _count_renewal(counts, record, transcript if report else None, recent)
    else:
        _count_request(counts, exchange, record, outcome)
        if transcript:
            _compare(counts, exchange, transcript, record, report, recent)
    record.counts = {name: float(count) for name, count in counts.items() if count}
    return record


def _report(exchange: "Exchange") -> UsageReport | None:
    """Some gateways do not say for how long they wrote. Then it was for as long as the last marker asked."""
    report = exchange.usage_report
    if report and not report.names_lifetimes and any(m.seconds == HOUR for m in exchange.markers):
        for part in report.iterations:
            part.usage.cache_write_hour = part.usage.cache_write * (exchange.markers[-1].seconds == HOUR)
    return report


def _prices(exchange: "Exchange", report: UsageReport | None = None, part: Iteration | None = None) -> Prices:
    """Each iteration has its own model and length, and so its own prices."""
    model, tokens = (part.model or exchange.model, part.usage.context) if part else (exchange.model, 0)
    terms = report.terms if report else None
    return prices_for(model, exchange.wire.name, exchange.settings.prices, tokens, terms, exchange.time)


def _own_iteration(report: UsageReport) -> Iteration:
    """The one whose prompt is the request."""
    return next((part for part in report.iterations if part.kind == "message"), report.iterations[0])


def _count_spending(counts: Counts, exchange: "Exchange", report: UsageReport) -> None:
    counts.update(zip(USAGE_COUNTS, astuple(report.total), strict=True))
    own = _own_iteration(report)
    for part in report.iterations:
        usage, prices = part.usage, _prices(exchange, report, part)
        usd = prices.input_usd or 0.0
        searches = report.web_searches * prices.web_search_usd * (part is own)
        counts["unpriced_requests"] = max(counts["unpriced_requests"], prices.input_usd is None)
        counts["spent_usd"] += prices.units(usage) * usd + searches
        if exchange.role == KEEP_WARM:
            lines = [("keep_warm", usage.context + usage.output, prices.units(usage) * usd)]
        else:
            side = (0, searches) if part is own else (usage.context, prices.input_units(usage) * usd)
            lines = [("output", usage.output, usage.output * prices.output * usd), ("server_side", *side)]
        for category, tokens, cost in lines:
            counts[f"bill.{category}.tokens"] += tokens
            counts[f"bill.{category}.usd"] += cost


def _count_request(counts: Counts, exchange: "Exchange", record: RequestRecord, outcome: Outcome) -> None:
    add_counts(counts, outcome.events)
    counts["requests"] = counts[latency_bucket(exchange.added_ms)] = 1
    counts["added_ms"] = exchange.added_ms
    record.results = list(map(_result_record, outcome.first_sent))
    for entry in outcome.first_sent:
        _count_first_sent(counts, entry.form)
    if exchange.status >= 400:
        counts["errors"] = 1
        counts["signature_rejections"] = rejects_signature(exchange.status, exchange.reply)


def _compare(
    counts: Counts,
    exchange: "Exchange",
    transcript: "Transcript",
    record: RequestRecord,
    report: UsageReport | None,
    recent: RecentPrompts,
) -> None:
    """With the conversation's earlier requests. The savings of a request that is retried count once."""
    prompt = Prompt(transcript, record.id, record.time, record.model, record.backend)
    state, states = prompt.state, recent.of(record.owner, record.conversation, prompt)
    attempts = list(filter(prompt.repeats, states))
    # An attempt that hung can end, and so be counted, after its retry.
    record.retry_of = next((attempt.request for attempt in attempts if attempt.time <= record.time), "")
    record.retry = counts["retried_requests"] = exchange.is_retry or bool(record.retry_of)
    state.credited = any(attempt.credited for attempt in attempts)
    earns = exchange.status < 400 and not state.credited
    shortening = Shortening(exchange.outcome or Outcome(), transcript.tool_list.own_tokens)
    superseded: list[PromptState] = [attempt for attempt in attempts if not attempt.tokens]
    if report and (part := _own_iteration(report)).usage.context:
        before, markers = predecessor(prompt, states), (transcript.markers, exchange.markers)
        comparison = Comparison(
            prompt, before, part.usage, _prices(exchange, report, part), shortening, markers
        )
        record.miss, record.idle_seconds = comparison.count_bill(counts), comparison.idle_seconds
        if earns:
            comparison.count_savings(counts)
        if before and same_preamble(before, state):
            superseded.append(before)
    elif earns:
        shortening.count_savings(counts, _assumed_bill(record, shortening, _prices(exchange)), "")
    state.credited = state.credited or earns
    record.prompt = state
    recent.keep(record.owner, record.conversation, [state, *(s for s in states if s not in superseded)])


def _assumed_bill(record: RequestRecord, shortening: Shortening, prices: Prices) -> PromptBill:
    """Without the provider's figures, assume a warm cache, which is when a saving is worth least."""
    old = max(1, sum(record.parts.values()) - shortening.new_tokens)
    return PromptBill(Usage(cache_read=old, cache_write=shortening.new_tokens), prices, 0, old, old)


def _count_renewal(
    counts: Counts, record: RequestRecord, transcript: "Transcript | None", recent: RecentPrompts
) -> None:
    """It renews the real cache only: without Aurelio, nobody would have sent it."""
    counts["keep_warm_requests"] = 1
    if transcript is None:
        return
    prompt = Prompt(transcript, record.id, record.time, record.model, record.backend)
    states = recent.of(record.owner, record.conversation, prompt)
    if (before := predecessor(prompt, states)) and before.caches:
        real = tuple([renewed(entry, record.time) for entry in before.caches[-1]])
        record.prompt = replace(before, caches=(*before.caches[:-1], real))
        recent.keep(record.owner, record.conversation, [record.prompt if s is before else s for s in states])


def _result_record(entry: HistoryEntry) -> ResultRecord:
    form = entry.form
    described = (form.tool, form.kind, form.source, form.reason)
    return ResultRecord(
        entry.key, entry.position, *described, form.tokens_before, form.tokens_after, form.saved
    )


def _count_first_sent(counts: Counts, form: Form) -> None:
    counts["results"] += 1
    counts["results.before"] += form.tokens_before
    counts["results.after"] += form.tokens_after
    counts["markers_written"] += form.marker_written
    for stage in form.saved:
        counts[f"stage.{stage}.results"] += 1
    if form.refetches:
        counts[f"stage.{form.refetches}.refetches"] += 1
