"""A number on every line is a fifth of a file read. Most agents need only a few."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from aurelio.core import markers
from aurelio.core.passage import Passage
from aurelio.middleware.lines import begins_block, begins_definition, indent

MIN_SPACING = 50  # lines between marks
MAX_SPACING = 120
FRAME = re.compile(r"<(?<![^\n]<)/?(?:system-reminder|content)>")  # at a line's start; `^` is slower to find


def renumber(passage: Passage, needs_numbers: bool) -> Passage:
    lines, first = passage.lines, passage.first
    # Without its gutter, a file's line could pass for one of our marks, or for the agent's own words.
    if needs_numbers or first is None or markers.find_marker(text := passage.text) or FRAME.search(text):
        padded = any(gutter[0] == " " for gutter in passage.gutters[:2])
        return replace(passage, packing=_unpadded) if padded else passage
    if not any(start < end for start, end, _ in passage.stretches()):
        return passage
    marks = frozenset(_marks(lines))
    note = markers.raw_text(first, marked=bool(passage.gaps or marks))
    return replace(passage, notes=(note,), packing=partial(_raw, marks))


def _unpadded(passage: Passage, start: int, end: int) -> list[str]:
    return [passage.gutters[at].lstrip(" ") + passage.lines[at] for at in range(start, end)]


def _raw(marks: frozenset[int], passage: Passage, start: int, end: int) -> list[str]:
    packed = list(passage.lines[start:end])
    if start == 0 and passage.tagged:
        packed[0] = passage.gutters[0] + packed[0]
    # After a gap, the first line with text gets a mark.
    resumed = (
        [at for at in range(start, min(end, start + 4)) if passage.lines[at].strip()][:1] if start else []
    )
    for at in sorted({*resumed, *(at for at in marks if start + MIN_SPACING // 2 <= at < end)}, reverse=True):
        packed.insert(at - start, markers.line_mark((passage.first or 1) + at))
    return packed


def _marks(lines: Sequence[str]) -> Iterator[int]:
    """Between definitions, where an edit's quotation is least likely to cross one."""
    at = 0
    while (at := at + MIN_SPACING) < len(lines) - MIN_SPACING // 3:
        window = range(at, min(len(lines), at + MAX_SPACING - MIN_SPACING))
        blocks = [candidate for candidate in window if begins_block(lines, candidate)]
        if blocks or len(window) == MAX_SPACING - MIN_SPACING:
            at = min(
                blocks or window, key=lambda near: (not begins_definition(lines, near), indent(lines[near]))
            )
            yield at
