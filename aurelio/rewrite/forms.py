"""Giving each entry of a request its form: the recorded one if there is one, and otherwise a new one."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from msgspec import Struct, structs

from aurelio.adapters.agents import AGENTS
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.errors import frames_of
from aurelio.core.memo import lazy
from aurelio.core.prices import LARGE_WINDOW, prices_for
from aurelio.core.records import Form, NewForm
from aurelio.core.settings.rewriting import Profile
from aurelio.core.tools import Caller
from aurelio.middleware import USES_HISTORY
from aurelio.rewrite import ageing
from aurelio.rewrite.cache import claude
from aurelio.rewrite.history import EntryFinder, HistoryEntry
from aurelio.rewrite.limits import original_of, within_output_limit
from aurelio.rewrite.outcome import Outcome
from aurelio.rewrite.policy import PolicyInput
from aurelio.rewrite.shortener import Shortener
from aurelio.rewrite.splicing import splice
from aurelio.rewrite.visible import VisibleHistory

# How long after a request its cache entry is surely gone.
SHORT_CACHE_SECONDS, LONG_CACHE_SECONDS = 6 * 60, 65 * 60

log = logging.getLogger(__name__)


class RewriteJob(Struct):
    transcript: Transcript
    profile: Profile
    caller: Caller
    model: str
    now: float
    counting: bool = False  # a count gets the same rewrite and changes no state
    paused: bool = False
    unaged: bool = False  # the model has refused a history that was aged past its reasoning
    hour_messages: int = 0  # how many our own markers keep for an hour, if that is most of the history


class PendingResults:
    """A request's entries, in runs that follow what is `visible` already. memo/checkpoints.py skips ahead."""

    def __init__(self, job: RewriteJob, ledger_epoch: object = None) -> None:
        messages, finder = job.transcript.messages, EntryFinder(AGENTS[job.caller.agent], job.caller.owner)
        self.job, self.visible = job, VisibleHistory(job.transcript.tool_names, job.unaged)
        self.runs = [finder.read(messages, len(messages))]

    @lazy
    def entries(self) -> list[HistoryEntry]:
        return [entry for run in self.runs for entry in run]

    def outgoing(self, resolver: "FormResolver", recorded: bool) -> list[bytes]:
        """The messages as they go upstream, or none if all go as they came."""
        return splice(self.job.transcript, [], resolver.visible, len(self.job.transcript.messages))


class FormResolver:
    """After a `failure`, such as of the store, nothing new is shortened, and the forms give that reason."""

    def __init__(self, pending: PendingResults, *, failure: str = "") -> None:
        job = pending.job
        self.transcript, self.profile, self.model, self.now = job.transcript, job.profile, job.model, job.now
        self.visible = pending.visible
        self.after_runs: list[tuple[VisibleHistory, int]] = []  # with the number of new forms until then
        self.new_forms: list[NewForm] = []  # to record before sending
        self.outcome = Outcome(paused=job.paused)
        self._pending, self._failure = pending, failure

    def resolve_forms(self, known: Mapping[str, Sequence[Form]]) -> Self:
        for run in self._pending.runs:
            self.visible = self.visible.copy()
            for entry in run:
                forms = known.get(entry.key, ())
                if not self.visible.replay(entry, forms):
                    self._decide(entry, len(forms))
            self.after_runs.append((self.visible, len(self.new_forms)))
        return self

    def stands(self, known: Mapping[str, list[Form]]) -> bool:
        """Whether the ledger took the new forms. Another writer may have come first."""
        return all(known.get(n.key, [])[n.position : n.position + 1] == [n.form] for n in self.new_forms)

    def finish(self, recorded: bool) -> Outcome:
        self.outcome.items = self._pending.outgoing(self, recorded)
        self.outcome.entries, self.outcome.totals = self.visible.entries, self.visible.totals
        return self.outcome

    def _decide(self, entry: HistoryEntry, position: int) -> None:
        result, before = entry.result, self.visible
        if self._failure:
            form = Form(self._failure, self.now, tool=result.call.name if result else "")
            if result:
                form = within_output_limit(form, entry.key, result, self.profile, recall_tool="")
            self.outcome.count("fail_opens" if entry.new else "history.unrecorded", bool(result))
        elif entry.new:
            aged = self._age(entry) if not (before.entries and before.entries[-1].new) else {}
            self.visible.age(aged)
            form = self.shortener.first_form(before, entry, result) if result else Form("", self.now)
            form = self._carrying(form, aged, entry) if aged else form
            self.outcome.count("fail_opens", form.failed_open)
        elif result and position:
            form = self.shortener.standalone(
                entry, result, "What its short form relied on has left the request."
            )
            self.outcome.count("history.gave_way")
        else:
            form = Form("It was first sent without Aurelio, so it stays whole.", self.now)
            if result:  # Cline cuts at every request, so a raised limit also lengthens its old results
                form = within_output_limit(form, entry.key, result, self.profile, recall_tool="")
            self.outcome.count("history.unrecorded", bool(result))
        original = original_of(result, form) if result and entry.new and not self._failure else None
        self.new_forms.append(NewForm(entry.key, position, form, original))
        self.visible.add(entry, form, position)
        if result and entry.new:
            self.outcome.first_sent.append(entry)
            if form.kind == "file":  # unlike an output, it is compared with nothing until it is read again
                result.forget_layouts()

    @lazy
    def shortener(self) -> Shortener:
        """Made when the first form has to be decided, from the history as it is sent up to there."""
        transcript = self.transcript
        recall = transcript.tool_list.recall or ""
        return Shortener(self._policy_input(), self.now, transcript.messages, transcript.tool_names, recall)

    def _policy_input(self) -> PolicyInput:
        transcript, profile = self.transcript, self.profile
        fixed = len(transcript.fields.get(transcript.wire.system_field, b"")) + transcript.tool_list.chars
        context = fixed // 4 + self._history_tokens
        new = [entry.result for entry in self._pending.runs[-1] if entry.new and entry.result]
        prices = prices_for(self.model, transcript.wire.name, profile.prices)
        # The provider has answered the history so far, so its window is at least that large.
        if context - sum(result.chars for result in new) // 4 > prices.window:
            prices = structs.replace(prices, window=max(LARGE_WINDOW, 2 * context))
        if transcript.provider_manages_history or (transcript.may_truncate and 2 * context > prices.window):
            profile = replace(profile, stages_off=profile.stages_off | USES_HISTORY | {"ageing"})
        refetches = self.visible.totals.refetches
        return PolicyInput(profile, prices, context, refetches, sum(len(a.intent.paths) or 1 for a in new))

    @lazy
    def _history_tokens(self) -> int:
        """By real counts where the ledger has them, and by the estimate for the rest."""
        totals = self.visible.totals
        return totals.measured_tokens + (self.transcript.chars - totals.measured_chars) // 4

    def _age(self, anchor: HistoryEntry) -> dict[str, Form]:
        shortener, old = self.shortener, self.visible.entries
        policy_input, profile = shortener.policy_input, shortener.policy_input.profile
        allowed = policy_input.allows_loss and "ageing" not in profile.stages_off and shortener.recall_tool
        if not (allowed and old) or (anchor.after_reasoning and self._binds_reasoning):
            return {}
        try:
            choose = partial(ageing.choose, old, anchor.turn, policy_input, self._history_tokens)
            cold_from = self._cold_from(old[-1])
            batch = choose(cold=cold_from == 0)
            if cold_from and not batch:
                batch = choose(cold=True, first_message=cold_from)
            forms = self._aged_forms(batch) if batch else {}
        except Exception as error:
            log.warning("Nothing was aged, after a %s, at %s", type(error).__name__, frames_of(error))
            self.outcome.count("fail_opens")
            return {}
        if batch:
            self.outcome.count("history.aged")
            self.outcome.aged_from = min(entry.message for entry, _ in batch.going)
        return forms

    @property
    def _binds_reasoning(self) -> bool:
        return self._pending.job.unaged or (
            claude.binds_reasoning(self.model) and not self.profile.age_past_reasoning
        )

    def _aged_forms(self, batch: ageing.Batch) -> dict[str, Form]:
        return ageing.forms_of(batch, self.visible.entries, self.shortener)

    def _cold_from(self, latest: HistoryEntry) -> int | None:
        """The first message that the provider no longer has cached, if there is one."""
        idle = self.now - latest.form.created  # it was recorded when the previous request was sent
        if idle > LONG_CACHE_SECONDS:
            return 0
        if idle < SHORT_CACHE_SECONDS or self.transcript.caches_for_long:
            return None
        return self._pending.job.hour_messages

    def _carrying(self, form: Form, aged: dict[str, Form], entry: HistoryEntry) -> Form:
        ways_back = tuple(sorted({*form.ways_back, self.shortener.recall_tool}))
        return form.changed(aged=aged, ways_back=ways_back, aged_past_reasoning=entry.after_reasoning)
