"""The size that a result may not exceed, whatever its stages made of it: the agent's usual limit where
`aurelio run` has raised that, and the room in the context."""

from collections.abc import Callable
from functools import partial

from aurelio.core import markers
from aurelio.core.records import Form, Original, recall_id
from aurelio.core.settings.rewriting import Profile
from aurelio.core.tokens import count_tokens
from aurelio.rewrite import pages
from aurelio.rewrite.history import MAX_RESULT_CHARS, ToolResult

MIN_CHARS = 120  # a smaller result is never taken apart
FIRST_PAGE_CHARS = 16_000
CHARS_PER_TOKEN = 2  # at the least, in most logs


def within_output_limit(form: Form, key: str, result: ToolResult, profile: Profile, recall_tool: str) -> Form:
    """No more than the agent would have sent by itself. Only what is less than that counts as saved."""
    if not profile.raised_output_limit or result.intent.action == "own":
        return form
    limit = result.agent.usual_chars(result.call, "".join(result.texts))
    if result.chars <= limit:
        return form
    if sum(map(len, form.texts or result.texts)) > limit:
        room = limit - len(markers.SAME_GAP) * len(result.texts)
        reason = f"It is cut around its failures, to the {limit:,} characters that the agent would send."
        form = _excerpt(form, key, result, room, recall_tool).changed(reason=reason)
    usual = form.tokens_before * limit // min(result.chars, MAX_RESULT_CHARS)
    stage = max(form.saved, key=form.saved.__getitem__)
    return form.changed(
        tokens_before=usual or form.tokens_after, saved={stage: usual and usual - form.tokens_after}
    )


def first_page(form: Form, key: str, result: ToolResult, budget: int, recall_tool: str) -> Form:
    """The start of a file, or what matters most of any other output."""
    if form.kind == "file":
        limit = pages.Limit(FIRST_PAGE_CHARS, budget // 4)
        page = pages.page(original_of(result, form), recall_id(key), recall_tool, limit)
        form = replaced(form, result, page, "disclose", recall_tool)
    else:
        form = _excerpt(form, key, result, min(FIRST_PAGE_CHARS, CHARS_PER_TOKEN * budget // 4), recall_tool)
    return form.changed(reason="This result is too large for the context, so it is paged.")


def _excerpt(form: Form, key: str, result: ToolResult, max_chars: int, recall_tool: str) -> Form:
    from aurelio.rewrite.excerpts import excerpt  # not at start-up

    original = original_of(result, form.changed(hidden=((0, 0, 0, "disclose"),)))
    recall: Callable[[str], str] | None = None
    if recall_tool:
        recall = partial(
            markers.recall_call, recall_tool, recall_id(key) + pages.UNWRAPPED * bool(original.unwrapped)
        )
    text = excerpt(original.unwrapped or original.text, max_chars, original.first_line, recall)
    return replaced(form, result, text, "disclose", recall_tool)


def replaced(form: Form, result: ToolResult, text: str, stage: str, way_back: str) -> Form:
    """The form with a stage's own words in place of all its text."""
    texts = (text, *[markers.SAME_GAP] * (len(result.texts) - 1))
    tokens = sum(map(count_tokens, texts))
    return form.changed(
        texts=texts,
        tokens_after=tokens,
        saved=form.saved | {stage: form.saved.get(stage, 0) + form.tokens_after - tokens},
        hidden=((0, 0, 0, stage),),
        shape=(),
        targets=(),
        ways_back=(way_back,) if way_back else (),
        aged={},
    )


def original_of(result: ToolResult, form: Form) -> Original:
    layouts = result.layouts() if result.chars >= MIN_CHARS and not form.failed_open else []
    escaped, unwrapped = any(layout.joints for layout in layouts), ""
    if escaped and form.hidden:
        unwrapped = "\n".join(layout.assemble(layout.passages, unwrap=True) for layout in layouts)
    first_line = layouts[0].first_line if layouts and (unwrapped or not escaped) else 1
    return Original("\n".join(result.texts), form.tool, form.source, first_line, unwrapped)
