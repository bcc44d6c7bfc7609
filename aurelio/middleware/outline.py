"""A large file as its imports, types and signatures, with the bodies that the conversation points at."""

import posixpath
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from aurelio.core import markers
from aurelio.core.instructions import is_instructions
from aurelio.core.passage import Gap, Passage
from aurelio.core.tokens import estimate_tokens
from aurelio.middleware.changelogs import newest_entries
from aurelio.middleware.context import StageContext
from aurelio.middleware.lines import reports_error, runs
from aurelio.middleware.mentions import mentions
from aurelio.middleware.stage import Label, Stage

MIN_FOLD_CHARS = 300  # a gap's note and the mark after it cost about 25 tokens
DOCUMENTS = (".md", ".mdx", ".markdown")


def outline(passage: Passage, context: StageContext) -> Passage:
    path, first, text = passage.source, passage.first, passage.text
    if passage.kind != "file" or passage.ranged or first is None or passage.gaps or is_instructions(path):
        return passage
    if estimate_tokens(text) < context.min_tokens or "\0" in text or markers.find_marker(text):
        return passage
    from aurelio import syntax  # not at start-up

    references, name = context.references(), posixpath.basename(path.replace("\\", "/"))
    pointed_at = [line - first + 1 for file, line in references.places if file == name]
    bodies = syntax.folds(text, path, references.names, pointed_at)
    folds = list(_worth_folding(passage, bodies))
    gaps = [
        gap
        for fold, names in zip(folds, mentions(passage, folds), strict=True)
        if (gap := _gap(passage, context, first, *fold, names))
    ]
    if not gaps:
        return passage
    notes = [markers.outline(context.recall())]
    if passage.notes:
        notes.append(markers.raw_text(first, marked=True))
    return replace(passage, gaps=tuple(gaps), notes=tuple(notes))


def _worth_folding(passage: Passage, bodies: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Each error message stays once, since a model that saw it in a log comes looking for its source."""
    lines, messages = passage.lines, set[str]()
    newest = newest_entries(lines) if passage.source.lower().endswith(DOCUMENTS) else []
    for top, bottom in bodies:
        flags = []
        for at in range(top - 1, bottom):
            line = lines[at].strip()
            stays = (at == 0 and passage.tagged) or (reports_error(line) and line not in messages)
            stays = stays or any(at in entry for entry in newest)
            messages.update([line] * stays)
            flags.append(not stays)
        yield from (
            run for run in runs(flags, top - 1) if sum(map(len, lines[slice(*run)])) >= MIN_FOLD_CHARS
        )


def _gap(
    passage: Passage, context: StageContext, first: int, start: int, end: int, names: list[str]
) -> Gap | None:
    numbers = (first + start, first + end - 1)
    by_reading = context.read_range(passage.source, *numbers)
    if how := by_reading or context.recall(passage, start, end):
        tool = context.tool if by_reading else context.recall_tool
        return Gap(start, end, markers.folded_body(*numbers, how, names), "outline", way_back=tool)
    return None


STAGE = Stage(
    Label("Outline", "Keeps a large file's definitions and hides their bodies."),
    outline,
    hides={"file"},
    threshold=6000,
)
