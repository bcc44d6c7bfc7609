"""Deciding the form of one result in a request."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from msgspec import structs

from aurelio.adapters.wire.base import Message
from aurelio.core.errors import StageError, frames_of
from aurelio.core.instructions import is_instructions
from aurelio.core.memo import lazy, once
from aurelio.core.passage import Kind
from aurelio.core.records import Form, recall_id
from aurelio.core.settings.rewriting import Profile
from aurelio.core.tokens import count_tokens
from aurelio.core.tools import own_tool_name
from aurelio.middleware import LOSSLESS, STAGES, USES_HISTORY
from aurelio.middleware.context import References, StageContext
from aurelio.rewrite import earlier, limits, pages, policy, refetches
from aurelio.rewrite.chain import run_chain
from aurelio.rewrite.exempt import is_exempt_path, is_exempt_tool
from aurelio.rewrite.history import MAX_RESULT_CHARS, HistoryEntry, ToolResult
from aurelio.rewrite.limits import MIN_CHARS
from aurelio.rewrite.policy import PolicyInput, StagePlan
from aurelio.rewrite.references import spoken_interest, with_findings
from aurelio.rewrite.visible import VisibleHistory
from aurelio.rewrite.written_markers import warned

SOURCE_CHARS = 300
ALWAYS_PACKED = LOSSLESS - USES_HISTORY  # these need nothing of the rest of the request

log = logging.getLogger(__name__)


@dataclass
class Shortener:
    policy_input: PolicyInput
    now: float
    messages: Sequence[Message] = ()
    tools: frozenset[str] = frozenset()
    recall_tool: str = ""

    def first_form(self, before: VisibleHistory, entry: HistoryEntry, result: ToolResult) -> Form:
        """Never raises: whatever goes wrong, the result goes whole, as far as there is room for it."""
        form = Form("", self.now, tool=result.call.name)
        try:
            form = self._measured(form, result)
            form = refetches.classified(form, before, entry, result)
            form = warned(form, before, result) or self._shortened(before, entry, result, form)
        except Exception as error:
            form = _failed_open(form, error)
        try:
            if self._is_too_large(form, result):
                form = limits.first_page(form, entry.key, result, self.policy_input.budget, self.recall_tool)
        except Exception as error:
            form = _failed_open(form, error)
        try:
            return limits.within_output_limit(
                form, entry.key, result, self.policy_input.profile, self.recall_tool
            )
        except Exception as error:
            return _failed_open(form, error)

    def standalone(self, entry: HistoryEntry, result: ToolResult, reason: str) -> Form:
        """All of a result's text, in a form that depends on nothing."""
        profile = self.policy_input.profile
        off = profile.stages_off.union(STAGES.keys() - ALWAYS_PACKED)
        packer = replace(
            self, policy_input=structs.replace(self.policy_input, profile=replace(profile, stages_off=off))
        )
        return packer.first_form(VisibleHistory(), entry, result).changed(
            reason=reason, refetches="", paging=""
        )

    @lazy
    def _spoken(self) -> References:
        return spoken_interest(self.messages)

    def _measured(self, whole: Form, result: ToolResult) -> Form:
        # Counting only so much understates the saving on a huge result, and bounds the time.
        tokens = sum([count_tokens(text[:MAX_RESULT_CHARS]) for text in result.texts])
        intent = result.intent
        source = (", ".join(intent.paths) or intent.command)[:SOURCE_CHARS]
        return whole.changed(
            kind=_kind(result),
            source=source,
            paths=tuple(intent.paths) if intent.action == "read" else (),
            own=intent.action == "own",
            tokens_before=tokens,
            tokens_after=tokens,
        )

    def _shortened(
        self, before: VisibleHistory, entry: HistoryEntry, result: ToolResult, whole: Form
    ) -> Form:
        if reason := untouchable(result, self.policy_input.profile):
            return whole.changed(reason=reason)
        layouts = result.layouts()
        context = StageContext(
            earlier=earlier.source_finder(before, entry),
            references=once(lambda: with_findings(self._spoken, before.entries)),
            # Through the shell, numbers come only to a model that asked for them.
            needs_numbers=result.agent.needs_numbers or result.call.name in result.agent.shell_tools,
            tool=result.call.name,
            read_range=partial(self._read_range, result),
            recall_tool=self.recall_tool,
            recall_id=recall_id(entry.key) + pages.UNWRAPPED * any(layout.joints for layout in layouts),
        )
        plan = self._plan(before, result, whole)
        form = run_chain(whole, layouts, plan, context) if layouts and plan.stages else whole
        tried = plan.stages - LOSSLESS - form.saved.keys()
        if tried:
            return form.changed(reason=f"{plan.reason} Too little could be folded.")
        found_nothing = plan.stages and not form.saved
        return form.changed(reason=plan.reason + " No lossless stage made it smaller." * bool(found_nothing))

    def _plan(self, before: VisibleHistory, result: ToolResult, whole: Form) -> StagePlan:
        intent, kind = result.intent, cast(Kind, whole.kind)
        way_back = bool(self.recall_tool or (kind == "file" and self._read_range(result, "", 1, 1)))
        plan = policy.plan(self.policy_input, kind, whole.tokens_before, way_back)
        if not plan.stages:
            return plan
        if intent.action == "own":
            # Its text is exact, so compression only takes off the agent's own JSON.
            stages = (
                {"compress", "dedup"} if own_tool_name(result.call.name) == "aurelio_search" else {"compress"}
            )
            return StagePlan(
                plan.stages & stages, "It comes from Aurelio's own tools or gateway, so nothing is hidden."
            )
        if whole.refetches or whole.paging:
            return StagePlan(plan.stages & ALWAYS_PACKED, "The model asked again, so it gets all of it.")
        if intent.action == "read" and earlier.edit_failed(before, result):
            return StagePlan(
                plan.stages & ALWAYS_PACKED, "After a failed edit, the model needs the exact text."
            )
        if plan.stages - LOSSLESS and (reason := _must_see_all(before, result)):
            return StagePlan(plan.stages & LOSSLESS, reason)
        return plan

    def _read_range(self, result: ToolResult, path: str, first: int, last: int) -> str | None:
        offered = result.call.name in self.tools
        return result.agent.range_call(result.call, path, first, last) if offered else None

    def _is_too_large(self, form: Form, result: ToolResult) -> bool:
        situation, profile = self.policy_input, self.policy_input.profile
        if form.tokens_after <= min(policy.MIN_ROOM, situation.budget // 2) or not self.recall_tool:
            return False
        if not situation.allows_loss or profile.stages_off.issuperset(policy.lossy_stages(form.kind)):
            return False
        if result.intent.action == "own" or untouchable(result, profile):
            return False
        asked = bool(form.refetches or form.paging)
        wanted_whole = not form.failed_open and _is_wanted_whole(result)
        return form.tokens_after > policy.room(situation, result.chars // 4, asked, wanted_whole)


def _failed_open(form: Form, error: Exception) -> Form:
    """Other errors' messages may quote the result, so the log gets only their type and frames."""
    cause = type(error).__name__ + (f" ({error})" if isinstance(error, StageError) else "")
    log.warning("A result of %s goes whole after a %s, at %s", form.tool, cause, frames_of(error))
    return form.changed(reason=f"Left whole after a {cause}.", failed_open=True)


def untouchable(result: ToolResult, profile: Profile) -> str:
    """Why this result must stay as it is, if it must."""
    name, intent = result.call.name, result.intent
    if intent.action == "own" and own_tool_name(name) != "aurelio_search" and not result.agent.enveloped:
        return "It comes from Aurelio's own tools or gateway, and is not shortened twice."
    if is_exempt_tool(name, profile):
        return "This tool is exempt."
    if profile.exempt_paths and any(is_exempt_path(path, profile) for path in intent.paths):
        return "This path is exempt."
    return "Too small to be worth changing." if result.chars < MIN_CHARS else ""


def _kind(result: ToolResult) -> Kind:
    passages = result.passages() if result.chars >= MIN_CHARS else []
    largest = max(passages, key=lambda passage: sum(map(len, passage.lines)), default=None)
    return largest.kind if largest else "other"


def _must_see_all(before: VisibleHistory, result: ToolResult) -> str:
    if result.intent.action in ("edit", "brief"):
        return "The model must see all of this tool's answer."
    if result.intent.action != "read":
        return ""
    if result.intent.ranged and len(result.intent.paths) == 1:
        return "The model chose these lines."
    if any(result.call.arguments.get(flag) for flag in result.agent.whole_file_flags):
        return "The model insisted on the whole file."
    return "This file was requested before." if earlier.previous_request(before, result) else ""


def _is_wanted_whole(result: ToolResult) -> bool:
    """What is never outlined is paged only if the model's window cannot hold it."""
    files = (passage for passage in result.passages() if passage.kind == "file")
    return result.intent.action in ("edit", "brief") or any(
        file.ranged or is_instructions(file.source) for file in files
    )
