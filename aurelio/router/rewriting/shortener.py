"""Deciding the form of one result in a request."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from typing import cast

from msgspec import structs

from aurelio.adapters.wire.base import Message
from aurelio.core import markers
from aurelio.core.instructions import is_instructions
from aurelio.core.memo import lazy, once
from aurelio.core.passage import Kind
from aurelio.core.records import Form, Original, recall_id
from aurelio.core.settings.rewriting import Profile
from aurelio.core.tokens import count_tokens
from aurelio.core.tools import own_tool_name
from aurelio.middleware.surroundings import Interest, Surroundings
from aurelio.router.rewriting import earlier, pages, policy
from aurelio.router.rewriting.chain import run_chain
from aurelio.router.rewriting.context import Context
from aurelio.router.rewriting.interest import spoken_interest, strings_in, with_findings
from aurelio.router.rewriting.policy import LOSSLESS, Plan, Situation
from aurelio.router.rewriting.slots import MAX_RESULT_CHARS, Answer, Slot, answered

MIN_CHARS = 120
SOURCE_CHARS = 300
FIRST_PAGE_CHARS = 16_000
ALWAYS_PACKED = frozenset({"compress", "toon"})  # these need nothing of the rest of the request

log = logging.getLogger(__name__)


@dataclass
class Shortener:
    situation: Situation
    now: float
    messages: Sequence[Message] = ()
    tools: frozenset[str] = frozenset()
    recall_tool: str = ""

    def first_form(self, before: Context, slot: Slot, answer: Answer) -> Form:
        """Never raises: whatever goes wrong, the result goes whole."""
        whole = Form("", self.now, tool=answer.call.name)
        try:
            whole = self._measured(whole, answer, earlier.refetched_stage(before, slot, answer))
            if marker := _marker_written(before, answer):
                return _warned(whole, answer, marker)
            return self._shortened(before, slot, answer, whole)
        except Exception as error:
            # The message may quote the result, so only the type is logged.
            log.warning("A result of %s goes whole after a %s.", answer.call.name, type(error).__name__)
            return whole.changed(reason=f"Left whole after a {type(error).__name__}.", failed_open=True)

    def standalone(self, slot: Slot, answer: Answer, reason: str) -> Form:
        """All of a result's text, in a form that depends on nothing."""
        profile = self.situation.profile
        stages = frozenset() if profile.paradigm == "standard" else ALWAYS_PACKED & profile.stages
        packer = replace(
            self, situation=structs.replace(self.situation, profile=replace(profile, stages=stages))
        )
        return packer.first_form(Context(), slot, answer).changed(reason=reason, refetches="")

    @lazy
    def _spoken(self) -> Interest:
        return spoken_interest(self.messages)

    def _measured(self, whole: Form, answer: Answer, refetches: str) -> Form:
        # Counting only so much understates the saving on a huge result, and bounds the time.
        tokens = sum([count_tokens(text[:MAX_RESULT_CHARS]) for text in answer.texts])
        intent = answer.intent
        source = (", ".join(intent.paths) or intent.command)[:SOURCE_CHARS]
        return whole.changed(
            kind=_kind(answer), source=source, tokens_before=tokens, tokens_after=tokens, refetches=refetches
        )

    def _shortened(self, before: Context, slot: Slot, answer: Answer, whole: Form) -> Form:
        if reason := untouchable(answer, self.situation.profile):
            return whole.changed(reason=reason)
        layouts = answer.layouts()
        surroundings = Surroundings(
            earlier=partial(earlier.sources, before, slot),
            interest=once(lambda: with_findings(self._spoken, before.slots)),
            # Through the shell, numbers come only to a model that asked for them.
            needs_numbers=answer.agent.needs_numbers or answer.call.name in answer.agent.shell_tools,
            tool=answer.call.name,
            read_range=partial(self._read_range, answer),
            recall_tool=self.recall_tool,
            recall_id=recall_id(slot.key) + pages.UNWRAPPED * any(layout.joints for layout in layouts),
        )
        plan = self._plan(before, answer, whole)
        form = run_chain(whole, layouts, plan, surroundings) if layouts and plan.stages else whole
        oversized = form.tokens_after > self.situation.budget // 2
        if oversized and plan.stages - LOSSLESS and self.recall_tool and _may_page(answer):
            return self._first_page(slot, answer, whole)
        tried = plan.stages - LOSSLESS - form.saved.keys()
        return form.changed(reason=plan.reason + " Too little could be folded." * bool(tried))

    def _plan(self, before: Context, answer: Answer, whole: Form) -> Plan:
        intent, kind = answer.intent, cast(Kind, whole.kind)
        way_back = bool(self.recall_tool or (kind == "file" and self._read_range(answer, "", 1, 1)))
        plan = policy.plan(self.situation, kind, whole.tokens_before, way_back)
        if not plan.stages:
            return plan
        if intent.action == "own":
            # Its text is exact, so compression only takes off the agent's own JSON.
            stages = (
                {"compress", "dedup"} if own_tool_name(answer.call.name) == "aurelio_search" else {"compress"}
            )
            return Plan(
                plan.stages & stages, "It comes from Aurelio's own tools or gateway, so nothing is hidden."
            )
        if whole.refetches:
            return Plan(plan.stages & ALWAYS_PACKED, "The model asked again, so it gets all of it.")
        if intent.action == "read" and earlier.edit_failed(before, answer):
            return Plan(plan.stages & ALWAYS_PACKED, "After a failed edit, the model needs the exact text.")
        if plan.stages - LOSSLESS and (reason := _must_see_all(before, answer)):
            return Plan(plan.stages & LOSSLESS, reason)
        return plan

    def _read_range(self, answer: Answer, path: str, first: int, last: int) -> str | None:
        offered = answer.call.name in self.tools
        return answer.agent.range_call(answer.call, path, first, last) if offered else None

    def _first_page(self, slot: Slot, answer: Answer, whole: Form) -> Form:
        limit = pages.Limit(FIRST_PAGE_CHARS, self.situation.budget // 4)
        page = pages.page(original_of(answer, whole), recall_id(slot.key), self.recall_tool, limit)
        reason = "This result alone would take over half the budget, so it is paged."
        return replaced(whole, answer, page, "disclose", self.recall_tool).changed(reason=reason)


def replaced(form: Form, answer: Answer, text: str, stage: str, way_back: str) -> Form:
    """The form with a stage's own words in place of all its text."""
    texts = (text, *[markers.SAME_GAP] * (len(answer.texts) - 1))
    tokens = sum(map(count_tokens, texts))
    return form.changed(
        texts=texts,
        tokens_after=tokens,
        saved=form.saved | {stage: form.saved.get(stage, 0) + form.tokens_after - tokens},
        hidden=((0, 0, 0, stage),),
        shape=(),
        targets=(),
        ways_back=(way_back,),
        aged={},
    )


def original_of(answer: Answer, form: Form) -> Original:
    layouts = answer.layouts() if answer.chars >= MIN_CHARS and not form.failed_open else []
    escaped, unwrapped = any(layout.joints for layout in layouts), ""
    if escaped and form.hidden:
        unwrapped = "\n".join(layout.assemble(layout.passages, unwrap=True) for layout in layouts)
    first_line = layouts[0].first_line if layouts and (unwrapped or not escaped) else 1
    return Original("\n".join(answer.texts), form.tool, form.source, first_line, unwrapped)


def untouchable(answer: Answer, profile: Profile) -> str:
    """Why this result must stay as it is, if it must."""
    name, intent = answer.call.name, answer.intent
    if intent.action == "own" and own_tool_name(name) != "aurelio_search" and not answer.agent.enveloped:
        return "It comes from Aurelio's own tools or gateway, and is not shortened twice."
    if any(fnmatch(name, pattern) for pattern in profile.exempt_tools):
        return "This tool is exempt."
    for pattern in profile.exempt_paths:
        glob = "*/" + pattern.replace("\\", "/")
        if any(fnmatch("/" + path.replace("\\", "/"), glob) for path in intent.paths):
            return "This path is exempt."
    return "Too small to be worth changing." if answer.chars < MIN_CHARS else ""


def _kind(answer: Answer) -> Kind:
    passages = answer.passages() if answer.chars >= MIN_CHARS else []
    largest = max(passages, key=lambda passage: sum(map(len, passage.lines)), default=None)
    return largest.kind if largest else "other"


def _must_see_all(before: Context, answer: Answer) -> str:
    if answer.intent.action in ("edit", "brief"):
        return "The model must see all of this tool's answer."
    if answer.intent.action != "read":
        return ""
    if answer.intent.ranged and len(answer.intent.paths) == 1:
        return "The model chose these lines."
    if any(answer.call.arguments.get(flag) for flag in answer.agent.whole_file_flags):
        return "The model insisted on the whole file."
    return "This file was requested before." if earlier.previous_request(before, answer) else ""


def _may_page(answer: Answer) -> bool:
    """What is never outlined is not paged either."""
    files = (passage for passage in answer.passages() if passage.kind == "file")
    return not any(file.ranged or is_instructions(file.source) for file in files)


def _marker_written(before: Context, answer: Answer) -> str | None:
    """A marker of ours in the call's arguments, unless some file really holds that text."""
    if answer.intent.action not in ("edit", "shell") or not answer.texts:
        return None
    for marker in filter(None, map(markers.find_marker, strings_in(answer.call.arguments))):
        shown = any(marker in text for slot in before.slots for text in slot.form.texts or ())
        if shown and not any(marker in text for _, other in answered(before.slots) for text in other.texts):
            return marker
    return None


def _warned(whole: Form, answer: Answer, marker: str) -> Form:
    warning = markers.marker_in_call(marker)
    cost = count_tokens(warning)
    return whole.changed(
        reason="Its call contains one of Aurelio's markers, and the model is told so.",
        texts=(*answer.texts[:-1], answer.texts[-1] + warning),
        tokens_after=whole.tokens_before + cost,
        saved={"compress" if marker.startswith(("[line ", "[raw")) else "outline": -cost},
        marker_written=True,
    )
