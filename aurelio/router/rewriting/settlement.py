"""One request's walk through its slots: replay what the ledger has, and decide the rest."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.memo import lazy
from aurelio.core.prices import LARGE_WINDOW, prices_for
from aurelio.core.records import Entry, Form
from aurelio.core.settings.rewriting import Profile
from aurelio.core.tools import Caller
from aurelio.router.rewriting import ageing
from aurelio.router.rewriting.outcome import Outcome
from aurelio.router.rewriting.policy import Situation
from aurelio.router.rewriting.progress import Progress
from aurelio.router.rewriting.shortener import Shortener, original_of
from aurelio.router.rewriting.slots import Slot
from aurelio.router.rewriting.splicing import splice

# How long after a request its cache entry is surely gone.
SHORT_CACHE_SECONDS, LONG_CACHE_SECONDS = 6 * 60, 65 * 60

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Job:
    transcript: Transcript
    profile: Profile
    caller: Caller
    model: str
    now: float
    counting: bool = False  # a count gets the same rewrite and changes no state


class Unsettled:
    """The slots that a request adds to what was settled before."""

    def __init__(self, job: Job, before: Progress) -> None:
        self.job, self.before = job, before
        messages, lasting = job.transcript.messages, len(job.transcript.lasting.messages)
        self.finder, self.lasting = before.finder, []  # at the end of the lasting prefix, and the slots in it
        if lasting > self.finder.messages_read:
            self.finder = self.finder.copy()
            self.lasting = self.finder.read(messages, lasting)
        self.latest = self.finder.copy().read(messages, len(messages))
        self.slots = self.lasting + self.latest


class TooSlow(Exception):
    """A hurried walk has come to work that others should not wait for."""


class Settlement:
    """In an `outage` nothing can be recorded, so nothing new may be shortened."""

    def __init__(
        self,
        unsettled: Unsettled,
        known: Mapping[str, Sequence[Form]],
        *,
        outage: bool = False,
        hurried: bool = False,
    ) -> None:
        job = unsettled.job
        self.transcript, self.profile, self.model, self.now = job.transcript, job.profile, job.model, job.now
        self.entries: list[Entry] = []  # to record before sending
        self.outcome = Outcome()
        self._unsettled, self._outage, self._hurried = unsettled, outage, hurried
        self._context = unsettled.before.context
        if unsettled.finder is not unsettled.before.finder:
            self._walk(unsettled.lasting, known)
        self._lasting, self._decided_lasting = self._context, bool(self.entries)
        self._walk(unsettled.latest, known)

    def finish(self, recorded: bool) -> Outcome:
        """Splices the forms in, and leaves the next request a place to begin."""
        transcript, before, context = self.transcript, self._unsettled.before, self._context
        sent = before.sent
        if self._lasting is not before.context:
            sent = splice(transcript, sent, self._lasting, len(transcript.lasting.messages))
            if recorded or not self._decided_lasting:
                Progress(before.terms, self._unsettled.finder, self._lasting, sent).keep_with(
                    transcript.lasting
                )
        if items := splice(transcript, sent, context, len(transcript.messages)):
            self.outcome.body = transcript.encode(items)
        self.outcome.slots, self.outcome.totals = context.slots, context.totals
        return self.outcome

    def _walk(self, slots: Sequence[Slot], known: Mapping[str, Sequence[Form]]) -> None:
        context = self._context = self._context.copy()
        for slot in slots:
            forms = known.get(slot.key, ())
            if not context.replay(slot, forms):
                self._decide(slot, len(forms))

    def _decide(self, slot: Slot, position: int) -> None:
        answer, before = slot.answer, self._context
        if self._outage:
            form = Form("The store could not be used.", self.now, tool=answer.call.name if answer else "")
            self.outcome.count("fail_opens" if slot.new else "history.unrecorded", bool(answer))
        elif slot.new:
            aged = self._age(slot) if not (before.slots and before.slots[-1].new) else {}
            self._context.age(aged)
            form = self.shortener.first_form(before, slot, answer) if answer else Form("", self.now)
            form = self._carrying(form, aged, slot) if aged else form
            self.outcome.count("fail_opens", form.failed_open)
        elif answer and position:
            form = self.shortener.standalone(
                slot, answer, "What its short form relied on has left the request."
            )
            self.outcome.count("history.gave_way")
        else:
            form = Form("It was first sent without Aurelio, so it stays whole.", self.now)
            self.outcome.count("history.unrecorded", bool(answer))
        original = original_of(answer, form) if answer and slot.new and not self._outage else None
        self.entries.append(Entry(slot.key, position, form, original))
        self._context.add(slot, form, position)
        if answer and slot.new:
            self.outcome.first_sent.append(slot)
            if form.kind == "file":  # unlike an output, it is compared with nothing until it is read again
                answer.forget_layouts()

    @lazy
    def shortener(self) -> Shortener:
        """Made when the first form has to be decided, from the history as it is sent up to there."""
        transcript = self.transcript
        recall = transcript.toolbox.recall or ""
        return Shortener(self._situation(), self.now, transcript.messages, transcript.tool_names, recall)

    def _situation(self) -> Situation:
        transcript, profile = self.transcript, self.profile
        fixed = len(transcript.fields.get(transcript.wire.system_field, b"")) + transcript.toolbox.chars
        context = fixed // 4 + self._history_tokens
        new = [slot.answer for slot in self._unsettled.latest if slot.new and slot.answer]
        prices = prices_for(self.model, transcript.wire.name)
        # The provider has answered the history so far, so its window is at least that large.
        if context - sum(answer.chars for answer in new) // 4 > prices.window:
            prices = replace(prices, window=max(LARGE_WINDOW, 2 * context))
        if transcript.provider_manages_history or (transcript.may_truncate and 2 * context > prices.window):
            profile = replace(profile, stages=profile.stages - {"dedup", "ageing"})
        refetches = self._context.totals.refetches
        return Situation(profile, prices, context, refetches, sum(len(a.intent.paths) or 1 for a in new))

    @lazy
    def _history_tokens(self) -> int:
        """By real counts where the ledger has them, and by the estimate for the rest."""
        totals = self._context.totals
        return totals.measured_tokens + (self.transcript.chars - totals.measured_chars) // 4

    def _age(self, anchor: Slot) -> dict[str, Form]:
        shortener, old = self.shortener, self._context.slots
        situation, profile = shortener.situation, shortener.situation.profile
        allowed = situation.allows_loss and "ageing" in profile.stages and shortener.recall_tool
        if not (allowed and old) or (anchor.after_reasoning and not profile.age_past_reasoning):
            return {}
        try:
            cold = self._cache_is_cold(old[-1])
            batch = ageing.choose(old, anchor.turn, situation, self._history_tokens, cold)
            forms = ageing.forms_of(batch, old, shortener) if batch and not self._hurried else {}
        except Exception as error:
            log.warning("Nothing was aged, after a %s.", type(error).__name__)
            self.outcome.count("fail_opens")
            return {}
        if batch and self._hurried:
            raise TooSlow
        if batch:
            self.outcome.count("history.aged")
            self.outcome.broke_cache = not cold
        return forms

    def _cache_is_cold(self, latest: Slot) -> bool:
        """The latest old slot was recorded when the previous request was sent."""
        idle = self.now - latest.form.created
        if idle < SHORT_CACHE_SECONDS:
            return False
        return idle > LONG_CACHE_SECONDS or not self.transcript.caches_for_long

    def _carrying(self, form: Form, aged: dict[str, Form], slot: Slot) -> Form:
        ways_back = tuple(sorted({*form.ways_back, self.shortener.recall_tool}))
        return form.changed(aged=aged, ways_back=ways_back, aged_past_reasoning=slot.after_reasoning)
