"""Rewriting a request: settle each result's form, record it, and only then splice it in. It all blocks."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from aurelio.adapters.wire import Wire
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.errors import StoreError
from aurelio.core.records import Entry, Form
from aurelio.core.settings.rewriting import Profile
from aurelio.core.tools import Caller
from aurelio.router.rewriting import lone_results
from aurelio.router.rewriting.ledger import Ledger
from aurelio.router.rewriting.outcome import Outcome
from aurelio.router.rewriting.pages import Limit
from aurelio.router.rewriting.progress import progress_before
from aurelio.router.rewriting.settlement import Job, Settlement, TooSlow, Unsettled

MAX_RACES = 4
# What requests that are rewritten together may ask of each other's patience.
TOGETHER_CHARS = 64_000  # of one request's new results
TOGETHER_SECONDS = 0.05


class Rewriter:
    def __init__(
        self, ledger: Ledger, count: Callable[[Caller, Mapping[str, float]], None] | None = None
    ) -> None:
        self._ledger, self._count = ledger, count

    def rewrite(self, job: Job) -> Outcome:
        unsettled = self._unsettled(job, self._ledger.is_paused())
        slots, owner = unsettled.slots, job.caller.owner
        known, complete = self._ledger.forms([s.key for s in slots], [s.key for s in slots if not s.new])
        for _ in range(MAX_RACES if complete else 0):
            settlement = Settlement(unsettled, known)
            if job.counting or not settlement.entries:
                return settlement.finish(recorded=False)
            try:
                known = known | self._ledger.record(owner, settlement.entries)
            except StoreError:
                break
            if _all_stand(settlement.entries, known):
                return settlement.finish(recorded=True)
        settlement = Settlement(unsettled, known, outage=True)
        if not job.counting:
            # An old result that could not be looked up may well have a record, so ours would be wrong.
            new = {slot.key for slot in slots if slot.new}
            self._ledger.record_later(owner, [e for e in settlement.entries if complete or e.key in new])
        return settlement.finish(recorded=False)

    def rewrite_together(self, jobs: Sequence[Job]) -> list[Outcome | None]:
        """With one lookup for all, and one write for each owner.

        Whatever is slow, fails or loses a race gives None, and is then for `rewrite`.
        """
        paused = self._ledger.is_paused()
        waiting = [self._unsettled(job, paused) for job in jobs]
        known, complete = self._ledger.forms([slot.key for each in waiting for slot in each.slots])
        deadline = time.monotonic() + TOGETHER_SECONDS
        settlements = [
            _hurried(each, known) if complete and time.monotonic() < deadline else None for each in waiting
        ]
        entries: dict[str, list[Entry]] = {}
        for job, settlement in zip(jobs, settlements, strict=True):
            if settlement and settlement.entries:
                entries.setdefault(job.caller.owner, []).extend(settlement.entries)
        with suppress(StoreError):
            for owner, theirs in entries.items():
                known |= self._ledger.record(owner, theirs)
        return [s.finish(recorded=True) if s and _all_stand(s.entries, known) else None for s in settlements]

    def rewrite_body(
        self, wire: Wire, body: bytes, profile: Profile, caller: Caller, now: float | None = None
    ) -> Outcome:
        transcript = Transcript.parse(wire, body)
        if transcript is None:
            return Outcome()
        return self.rewrite(Job(transcript, profile, caller, transcript.model, now or time.time()))

    def shorten_tool_result(
        self,
        caller: Caller,
        profile: Profile,
        tool: str,
        arguments: Mapping[str, Any],
        text: str,
        max_tokens: int,
        max_chars: int,
    ) -> str:
        """An MCP result in a form that fits those limits, with recall for whatever is left out."""
        if self._ledger.is_paused():
            profile = replace(profile, paradigm="standard")
        limit = Limit(max_chars, max_tokens)
        sent, saved = lone_results.shorten(self._ledger, caller.owner, profile, tool, arguments, text, limit)
        if saved and self._count:
            self._count(caller, {"stage.gateway.results": 1, "stage.gateway.saved_tokens": saved})
        return sent

    def preview(self, text: str, profile: Profile, name: str = "") -> Form:
        """What would become of this text as a tool's result or, given a name, as that file read."""
        return lone_results.preview(text, profile, name)

    def _unsettled(self, job: Job, paused: bool) -> Unsettled:
        job = replace(job, profile=replace(job.profile, paradigm="standard")) if paused else job
        return Unsettled(job, progress_before(job.transcript, job.caller, self._ledger.epoch))


def _hurried(unsettled: Unsettled, known: Mapping[str, list[Form]]) -> Settlement | None:
    new_chars = sum([slot.answer.chars for slot in unsettled.latest if slot.new and slot.answer])
    if new_chars > TOGETHER_CHARS or unsettled.job.counting:
        return None
    try:
        return Settlement(unsettled, known, hurried=True)
    except TooSlow:
        return None


def _all_stand(entries: Sequence[Entry], known: Mapping[str, list[Form]]) -> bool:
    return all(known.get(e.key, [])[e.position : e.position + 1] == [e.form] for e in entries)
