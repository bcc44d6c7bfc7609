"""Rewriting a request: resolve each result's form, record it, and only then splice it in. It all blocks."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs

from aurelio.core.errors import StoreError, frames_of
from aurelio.core.settings.rewriting import Profile
from aurelio.core.tools import Caller
from aurelio.rewrite import standalone
from aurelio.rewrite.forms import FormResolver, PendingResults, RewriteJob
from aurelio.rewrite.ledger import Ledger
from aurelio.rewrite.memo.checkpoints import ResumedResults
from aurelio.rewrite.outcome import Outcome
from aurelio.rewrite.pages import Limit

MAX_RACES = 4

log = logging.getLogger(__name__)


class Rewriter:
    def __init__(
        self,
        ledger: Ledger,
        count: Callable[[Caller, Mapping[str, float]], None] | None = None,
        find_pending: Callable[[RewriteJob, object], PendingResults] = ResumedResults,
    ) -> None:
        self.ledger, self._count, self._find_pending = ledger, count, find_pending

    def rewrite(self, job: RewriteJob) -> Outcome:
        ledger, owner = self.ledger, job.caller.owner
        pending = self.pending(job, ledger.is_paused())
        entries = pending.entries
        known, complete = ledger.forms([e.key for e in entries], [e.key for e in entries if not e.new])
        failure = "The store could not be used."
        for _ in range(MAX_RACES if complete else 0):
            try:
                resolver = FormResolver(pending).resolve_forms(known)
            except Exception as error:  # recorded forms and a raised output limit must still hold
                log.error("New results go whole, after a %s, at %s", type(error).__name__, frames_of(error))
                failure = f"Left whole after a {type(error).__name__}."
                break
            if job.counting or not resolver.new_forms:
                return resolver.finish(recorded=False)
            try:
                known = known | ledger.record(owner, resolver.new_forms)
            except StoreError:
                break
            if resolver.stands(known):
                return resolver.finish(recorded=True)
        resolver = FormResolver(pending, failure=failure).resolve_forms(known)
        if not job.counting:
            # An old result that could not be looked up may well have a record, so ours would be wrong.
            new = {entry.key for entry in entries if entry.new}
            ledger.record_later(owner, [form for form in resolver.new_forms if complete or form.key in new])
        return resolver.finish(recorded=False)

    def pending(self, job: RewriteJob, paused: bool) -> PendingResults:
        if paused:
            job = structs.replace(job, profile=replace(job.profile, paradigm="standard"), paused=True)
        return self._find_pending(job, self.ledger.epoch)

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
        if self.ledger.is_paused():
            profile = replace(profile, paradigm="standard")
        limit = Limit(max_chars, max_tokens)
        sent, saved = standalone.shorten(self.ledger, caller.owner, profile, tool, arguments, text, limit)
        if saved and self._count:
            self._count(caller, {"stage.gateway.results": 1, "stage.gateway.saved_tokens": saved})
        return sent
