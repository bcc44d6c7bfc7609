"""Choosing the way to fold a passage by its kind, and marking the gaps."""

from collections.abc import Mapping

from msgspec.structs import replace

from aurelio.core import markers
from aurelio.core.passage import Gap, Passage
from aurelio.core.tokens import estimate_tokens
from aurelio.middleware.context import StageContext
from aurelio.middleware.disclose import data, diffs, prose, searches
from aurelio.middleware.disclose.logs import Log
from aurelio.middleware.lines import is_notice, runs
from aurelio.middleware.mentions import mentions

MIN_FOLD_CHARS = 400  # a gap's note costs about 35 tokens
MIN_LOG_FOLD_CHARS = 220  # logs have more tokens to a character
SURELY_LOG = 0.5  # an unknown tool's text is folded as a log if this much of it is routine

Fold = tuple[int, int]


def fold(passage: Passage, context: StageContext) -> Passage:
    text, lines = passage.text, passage.lines
    if not context.recall_tool or estimate_tokens(text) < context.min_tokens:
        return passage
    if markers.find_marker(text):  # the gateway has shortened it already
        return passage
    if passage.kind == "json":
        return passage if passage.gaps else data.summarise(passage, context)
    if passage.kind == "diff":
        folds = _folds(passage, _spare_pointers(passage, diffs.foldable(lines)))
        return _with_gaps(passage, context, "generated lines", dict.fromkeys(folds, ""))
    if passage.exact or passage.kind == "file":
        return passage
    if passage.kind == "search":
        foldable = _spare_notices(passage, searches.foldable(lines))
        return _with_gaps(passage, context, "more lines for this file", _mentions(passage, foldable))
    log = Log(lines, context.references().names)
    if passage.kind == "other" and prose.is_document(passage):
        return _fold_document(passage, context, log)
    is_log = passage.kind == "log" or log.routine_share >= SURELY_LOG
    return _fold_log(passage, context, log) if is_log else passage


def _fold_log(passage: Passage, context: StageContext, log: Log) -> Passage:
    log.keep_frame()
    if not _folds(passage, log.foldable, MIN_LOG_FOLD_CHARS):
        return passage
    log.keep_failures()
    _spare_notices(passage, log.foldable)
    log.keep_headings()
    folds = _folds(passage, log.foldable, MIN_LOG_FOLD_CHARS)
    description = log.describe([at for fold in folds for at in range(*fold)])
    if not folds or description is None:
        return passage
    if len(folds) == 1:
        return _with_gaps(passage, context, "lines", {folds[0]: markers.including(description)})
    notes = (*passage.notes, markers.gaps_include(description)) if description else passage.notes
    return _with_gaps(replace(passage, notes=notes), context, "lines", dict.fromkeys(folds, ""))


def _fold_document(passage: Passage, context: StageContext, log: Log) -> Passage:
    foldable = _spare_notices(passage, prose.foldable(passage.lines, context.references()))
    for at in log.odd_lines():  # of a table or a list in it
        foldable[at] = False
    prose.keep_headings(passage.lines, foldable)
    return _with_gaps(passage, context, "lines", _mentions(passage, foldable))


def _spare_notices(passage: Passage, foldable: list[bool]) -> list[bool]:
    for at, line in enumerate(passage.lines):
        if foldable[at] and is_notice(line):
            foldable[at] = False
    return _spare_pointers(passage, foldable)


def _spare_pointers(passage: Passage, foldable: list[bool]) -> list[bool]:
    """A pointer needs the lines around it and those that it leads to. One among foldable lines gives way."""
    for gap in passage.gaps:
        if gap.same_as is None and all(foldable[max(0, gap.start - 1) : gap.end + 1]):
            continue
        for first in {gap.start, gap.start if gap.same_as is None else gap.same_as}:
            for at in range(len(foldable))[max(0, first - 1) : first + gap.end - gap.start + 1]:
                foldable[at] = False
    return foldable


def _folds(passage: Passage, foldable: list[bool], min_chars: int = MIN_FOLD_CHARS) -> list[Fold]:
    return [(a, b) for a, b in runs(foldable) if b - a > 1 and sum(map(len, passage.lines[a:b])) >= min_chars]


def _mentions(passage: Passage, foldable: list[bool]) -> dict[Fold, str]:
    folds = _folds(passage, foldable)
    return dict(zip(folds, map(markers.mentioning, mentions(passage, folds)), strict=True)) if folds else {}


def _with_gaps(passage: Passage, context: StageContext, what: str, details: Mapping[Fold, str]) -> Passage:
    if not details:
        return passage
    folded = {at for fold in details for at in range(*fold)} if passage.gaps else set()
    gaps = [gap for gap in passage.gaps if folded.isdisjoint(range(gap.start - 1, gap.end + 1))]
    for (start, end), detail in details.items():
        note = markers.folded(end - start, what, context.recall(passage, start, end), detail)
        gaps.append(Gap(start, end, note, "disclose", way_back=context.recall_tool))
    return replace(passage, gaps=tuple(sorted(gaps, key=lambda gap: gap.start)))
