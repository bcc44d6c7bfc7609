"""Which lines an outline hides."""

import re
from collections.abc import Collection, Iterator
from pathlib import PureWindowsPath

from aurelio.syntax.model import CLASS_KINDS, Span, Structure
from aurelio.syntax.structure import structure_of

# A gap's marker costs some 20 tokens, and a gap that is followed costs a turn.
MIN_FOLD_LINES = 3
MIN_FOLD_CHARS = 120
SHOWN, HIDDEN = b"\0", b"\1"
WORDS = re.compile(r"[^\W\d_]{2}")
CLOSES_COMMENT = ("*/", '"""', "'''")
# A line in one of these, but in none of its members, does not open them all.
GROUPS = CLASS_KINDS | {"module"}


def folds(
    text: str, path: str, keep_names: Collection[str] = (), keep_lines: Collection[int] = ()
) -> list[Span]:
    """The sorted, disjoint ranges to hide: bodies, and comments after their first line.

    A definition stays open if `keep_names` has its name, plain or qualified, or if it is the innermost
    one around one of `keep_lines`.
    """
    structure = structure_of(text, path)
    if not structure.bodies and not structure.comments:
        return []
    lines = ["", *text.split("\n")]
    state = bytearray(len(lines))

    def mark(spans: Collection[Span], value: bytes) -> None:
        for first, last in spans:
            state[first : last + 1] = value * (last + 1 - first)

    mark(structure.bodies, HIDDEN)
    mark([_after_first_words(lines, comment) for comment in structure.comments], HIDDEN)
    mark(structure.signatures, SHOWN)
    mark(list(_kept(structure, set(keep_names), keep_lines, PureWindowsPath(path).stem)), SHOWN)
    runs = (_without_blank_end(lines, run.start(), run.end() - 1) for run in re.finditer(b"\1+", state))
    return [
        (first, last)
        for first, last in runs
        if last - first + 1 >= MIN_FOLD_LINES
        and sum(len(line.strip()) for line in lines[first : last + 1]) >= MIN_FOLD_CHARS
        and not any(first <= line <= last for line in keep_lines)
    ]


def _after_first_words(lines: list[str], comment: Span) -> Span:
    first, last = comment
    worded = (n for n in range(first, last) if WORDS.search(lines[n].replace("<summary>", "")))
    return next(worded, last) + 1, last - lines[last].rstrip().endswith(CLOSES_COMMENT)


def _without_blank_end(lines: list[str], first: int, last: int) -> Span:
    while last >= first and not lines[last].strip():
        last -= 1
    return first, last


def _kept(structure: Structure, names: set[str], lines: Collection[int], stem: str) -> Iterator[Span]:
    for found in structure.definitions if names else ():
        if found.kind in GROUPS and found.name == stem:  # whoever names the file names it too
            continue
        parts = found.qualified.split(".")
        if found.kind != "module" and not names.isdisjoint(
            (found.name, found.qualified, ".".join(parts[-2:]))
        ):
            yield found.start, found.end
    for line in lines:
        innermost = next((found for found in reversed(structure.definitions) if found.holds(line)), None)
        if innermost and innermost.kind not in GROUPS:
            yield innermost.start, innermost.end
