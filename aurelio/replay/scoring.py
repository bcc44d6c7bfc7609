"""One conversation under one paradigm: run the pipeline turn by turn, and bill it with and without."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from aurelio.adapters.stores.sqlite import SqliteStore
from aurelio.core.records import Form
from aurelio.core.settings.rewriting import Profile
from aurelio.core.tools import Caller
from aurelio.replay.billing import SimulatedProvider
from aurelio.replay.carryover import Carryover
from aurelio.replay.markers import MarkerPlanner
from aurelio.replay.refetches import ShownText
from aurelio.replay.script import Script
from aurelio.rewrite.forms import RewriteJob
from aurelio.rewrite.history import HistoryEntry
from aurelio.rewrite.ledger import Ledger
from aurelio.rewrite.policy import CALL_TOKENS
from aurelio.rewrite.refetches import hiding_stage
from aurelio.rewrite.rewriter import Rewriter
from aurelio.stats.bill import PromptBill
from aurelio.stats.cache_model import with_own_lifetimes

Cause = tuple[str, str]  # a stage, and a kind of result
MARKERS, LIFETIME = ("markers", "cache"), ("lifetime", "cache")


@dataclass
class Share:
    """What one stage did to one kind of result. Costs are in uncached input tokens."""

    tokens: int = 0  # gone from the last request
    saved: float = 0.0
    lost: float = 0.0
    refetches: int = 0


@dataclass
class Score:
    name: str
    paradigm: str
    requests: int
    input_usd: float | None
    is_timed: bool
    cost: float = 0.0  # without Aurelio
    schema_cost: float = 0.0
    result_tokens: int = 0
    refetched_tokens: int = 0
    history_edits: int = 0
    keep_warm_requests: int = 0
    shares: dict[Cause, Share] = field(default_factory=lambda: defaultdict(Share))
    counts_without: dict[str, float] = field(default_factory=dict)  # the bill and the misses, as in tallies
    counts_with: dict[str, float] = field(default_factory=dict)

    @property
    def gross(self) -> float:
        return sum(share.saved for share in self.shares.values())

    @property
    def net(self) -> float:
        return self.gross - self.schema_cost - sum(share.lost for share in self.shares.values())


def score(script: Script, profile: Profile, carryover: Carryover) -> Score:
    """The savings are taken in the same steps as a server's: see stats/savings.py.

    Copied turns are played, since they fill the ledger and the cache, and their figures are then dropped.
    """
    own_turns = script.turns[carryover.copied :]
    blank = partial(
        Score, script.name, profile.paradigm, len(own_turns), script.prices.input_usd, script.is_timed
    )
    result, copied_results, copied_fetches = blank(), 0, 0
    direct, marked, lengthened, proxied = (SimulatedProvider(script) for _ in range(4))
    planner = MarkerPlanner(script, profile, carryover.pauses)
    visible, caller = ShownText(), Caller(agent=script.agent)
    fetched: list[Form] = []
    entries: list[HistoryEntry] = []
    with _scratch_rewriter() as rewriter:
        for turn, following in zip(script.turns, [*script.turns[1:], None], strict=True):
            if turn is own_turns[0]:
                result, copied_results, copied_fetches = blank(), len(entries), len(fetched)
                direct.clear_counts()
                proxied.clear_counts()
            transcript, held = script.request(turn), planner.hour_messages(turn.time)
            job = RewriteJob(transcript, profile, caller, script.model, turn.time, hour_messages=held)
            outcome = rewriter.rewrite(job)
            entries, own = outcome.entries, transcript.markers
            sent = planner.place(transcript, outcome, turn.time)
            steps = ((direct, own), (marked, with_own_lifetimes(sent, own)), (lengthened, sent))
            without, with_markers, with_lifetimes = (
                provider.charge(transcript.messages, markers, turn.time) for provider, markers in steps
            )
            real = proxied.charge(transcript.messages, sent, turn.time, entries)
            planner.observe(real.usage)
            result.cost += without.total
            result.shares[MARKERS].saved += without.total - with_markers.total
            result.shares[LIFETIME].saved += with_markers.total - with_lifetimes.total
            _credit(result, script, entries, with_lifetimes, real)
            visible.advance(turn.said, entries)
            _charge_refetches(result, fetched, list(visible.fetch(turn.needs)), real)
            for moment in planner.renewals(until=following.time if following else math.inf):
                lengthened.renew(moment)
                result.keep_warm_requests += 1
                result.shares[LIFETIME].lost += proxied.renew(moment)
    for entry in entries[copied_results:]:
        result.result_tokens += entry.form.tokens_before
        for stage, tokens in entry.form.saved.items():
            result.shares[stage, entry.form.kind].tokens += tokens
    result.history_edits = proxied.edits
    result.refetched_tokens = sum(form.tokens_before for form in fetched[copied_fetches:])
    result.counts_without, result.counts_with = direct.counts, proxied.counts
    return result


@contextmanager
def _scratch_rewriter() -> Iterator[Rewriter]:
    """With a ledger of its own, so that neither the user's records nor another replay's are involved."""
    with (
        tempfile.TemporaryDirectory(prefix="aurelio-replay-") as folder,
        closing(SqliteStore(Path(folder, "ledger.db"))) as store,
    ):
        store.check()  # a ledger that cannot be written would fail open, and look like nothing to save
        yield Rewriter(Ledger(store))


def _credit(
    result: Score, script: Script, entries: Sequence[HistoryEntry], whole: PromptBill, real: PromptBill
) -> None:
    """Share out what shortening saved. What is left over is the price of caching an aged history anew."""
    schema_cost = script.schema_tokens * whole.price(0, max(1, script.preamble))
    result.schema_cost += schema_cost
    gross = whole.total + schema_cost - real.total
    aged: dict[str, int] = defaultdict(int)
    for entry in entries:
        if entry.form.saved:
            price = whole.price(script.tokens_before(entry.message), script.tokens_before(entry.message + 1))
        for stage, tokens in entry.form.saved.items():
            result.shares[stage, entry.form.kind].saved += price * tokens
            gross -= price * tokens
        if entry.aged:
            aged[entry.form.kind] += entry.form.tokens_before
    for kind, tokens in aged.items():
        result.shares["ageing", kind].saved += gross * tokens / sum(aged.values())


def _charge_refetches(result: Score, earlier: list[Form], new: Sequence[Form], bill: PromptBill) -> None:
    """Each costs a call and the whole result from then on, and together they take one more request."""
    prices, context = bill.prices, bill.usage.context
    carrying = bill.price(0, bill.repeated) if bill.repeated else prices.cache_read
    for form in earlier:
        _share_of(result, form).lost += carrying * form.tokens_before
    cached = bill.usage.cache_read + bill.usage.cache_write + sum(form.tokens_before for form in earlier)
    request = prices.cache_read * cached + bill.usage.input
    for form in new:
        share = _share_of(result, form)
        share.refetches += 1
        share.lost += request / len(new) + prices.output * CALL_TOKENS
        share.lost += bill.price(context, context) * (CALL_TOKENS + form.tokens_before)
    earlier += new


def _share_of(result: Score, form: Form) -> Share:
    return result.shares[hiding_stage(form) or next(iter(form.saved), "compress"), form.kind]
