"""What one request cost and saved. Tokens are counted; money is those counts at the model's list prices."""

from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from aurelio.adapters.wire.replies import rejects_signature, reported_usage
from aurelio.core.prices import Prices, prices_for
from aurelio.core.records import RequestRecord, ResultRecord, Usage, add_counts
from aurelio.router.parts import parts_of
from aurelio.router.rewriting.outcome import Outcome
from aurelio.router.rewriting.policy import CALL_TOKENS
from aurelio.router.rewriting.slots import Slot
from aurelio.router.rewriting.totals import Totals
from aurelio.router.statistics import latency_bucket

if TYPE_CHECKING:
    from aurelio.router.exchange import Exchange

MAX_NAME_CHARS = 200


def account(exchange: "Exchange", with_parts: bool) -> RequestRecord:
    outcome, caller, transcript = exchange.outcome or Outcome(), exchange.caller, exchange.transcript
    prices = prices_for(exchange.model, exchange.wire.name)
    usage = exchange.usage = reported_usage(exchange.wire, exchange.reply)
    parts = parts_of(transcript, outcome.totals) if transcript and with_parts else {}
    counts = {"requests": 1, "added_ms": exchange.added_ms, latency_bucket(exchange.added_ms): 1}
    for more in (exchange.events, outcome.events, _first_sent(outcome.first_sent), _spending(usage, prices)):
        add_counts(counts, more)
    if exchange.status >= 400:
        counts["errors"] = 1
        counts["signature_rejections"] = rejects_signature(exchange.status, exchange.reply)
    else:
        schemas = transcript.toolbox.own_tokens if transcript else 0
        counts |= _savings(outcome, schemas, usage, parts, prices)
    return RequestRecord(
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
        budget=exchange.profile.budget_tokens or prices.window,
        parts=parts,
        usage=usage,
        results=list(map(_result_record, outcome.first_sent)),
        counts={name: float(count) for name, count in counts.items() if count},
    )


def _result_record(slot: Slot) -> ResultRecord:
    form = slot.form
    described = (form.tool, form.kind, form.source, form.reason)
    return ResultRecord(
        slot.key, slot.position, *described, form.tokens_before, form.tokens_after, form.saved
    )


def _first_sent(slots: Sequence[Slot]) -> dict[str, float]:
    counts: dict[str, float] = {}
    for form in (slot.form for slot in slots):
        add_counts(
            counts, {"results": 1, "results.before": form.tokens_before, "results.after": form.tokens_after}
        )
        add_counts(counts, {f"stage.{stage}.results": 1 for stage in form.saved})
        add_counts(counts, {"markers_written": form.marker_written})
        if form.refetches:
            add_counts(counts, {f"stage.{form.refetches}.refetches": 1})
    return counts


def _spending(usage: Usage | None, prices: Prices) -> dict[str, float]:
    if usage is None:
        return {}
    units = _input_units(usage, prices) + usage.output * prices.output
    counts: dict[str, float] = {f"usage.{name}": getattr(usage, name) for name in Usage.__struct_fields__}
    return counts | (
        {"unpriced_requests": 1} if prices.input_usd is None else {"spent_usd": units * prices.input_usd}
    )


def _input_units(usage: Usage, prices: Prices) -> float:
    return usage.input + usage.cache_read * prices.cache_read + usage.cache_write * prices.cache_write


def _savings(
    outcome: Outcome, schemas: int, usage: Usage | None, parts: dict[str, int], prices: Prices
) -> dict[str, float]:
    """Against the same request without Aurelio. A token saved is priced as the tokens around it were."""
    new_tokens = sum(slot.form.tokens_after for slot in outcome.first_sent)
    # Without the provider's figures, assume a warm cache, which is when a saving is worth least.
    usage = usage or Usage(cache_read=max(1, sum(parts.values()) - new_tokens), cache_write=new_tokens)
    uncached = usage.input + usage.cache_write
    new_price = (usage.input + usage.cache_write * prices.cache_write) / uncached if uncached else 1.0
    fixed = min(usage.cache_read, parts.get("system", 0) + parts.get("tools", 0))
    history = max(1, usage.context - fixed - new_tokens)
    missed = max(0.0, 1 - (usage.cache_read - fixed) / history)
    old_price = (
        prices.cache_read
        if outcome.broke_cache
        else prices.cache_read + missed * (new_price - prices.cache_read)
    )
    tokens, units = dict[str, int](), dict[str, float]()

    def add(name: str, count: int, price: float) -> None:
        tokens[name] = tokens.get(name, 0) + count
        units[name] = units.get(name, 0) + count * price

    new = Totals()
    for slot in takewhile(lambda slot: slot.new, reversed(outcome.slots)):
        new.add(slot)
    for name, whole, of_new in (
        ("saved", outcome.totals.saved, new.saved),
        ("lost", outcome.totals.lost, new.lost),
    ):
        for stage, count in whole.items():
            add(f"stage.{stage}.{name}", count - of_new.get(stage, 0), old_price)
            add(f"stage.{stage}.{name}", of_new.get(stage, 0), new_price)
    # A re-fetch also took a request of its own, unless the model had other calls to make anyway.
    if (fetched := outcome.first_sent) and all(slot.form.refetches for slot in fetched):
        add(f"stage.{fetched[0].form.refetches}.lost", history + fixed, old_price)
        units[f"stage.{fetched[0].form.refetches}.lost"] += CALL_TOKENS * prices.output
    if outcome.broke_cache:
        units["stage.ageing.lost"] = units.get("stage.ageing.lost", 0) + missed * history * (
            new_price - old_price
        )
    add("schemas", schemas, prices.cache_read if usage.cache_read else new_price)
    money = {f"{name}_usd": count * (prices.input_usd or 0) for name, count in units.items()}
    return {f"{name}_tokens": float(count) for name, count in tokens.items()} | money
