"""`aurelio_read`: a file whole, as an outline or by section, and a directory as a tree."""

import difflib
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from aurelio import syntax
from aurelio.core.errors import InputError
from aurelio.core.instructions import is_instructions
from aurelio.core.store import Values
from aurelio.core.words import plural
from aurelio.syntax.model import Definition, Span
from aurelio.workspace.anchors import Snapshots
from aurelio.workspace.document import NotTextError, SourceFile, read_bytes
from aurelio.workspace.outlines import Outline, Outlines
from aurelio.workspace.root import Root
from aurelio.workspace.scan import Scanner
from aurelio.workspace.tree import tree
from aurelio.workspace.view import View, cost, gap, tokens

MAX_PATHS = 20
WHOLE_CHARS = 24_000  # below some 6,000 tokens, the turns spent opening an outline cost more than it saves
WORTHWHILE_SHARE = 0.8
MAX_ROWS = 1500
MIN_ROOM = 3000
FOOTER_CHARS = 120
LINE_RANGE = re.compile(r"L?([0-9]{1,9})(?:\s*([-–:,+])\s*L?([0-9]{0,9}))?")
LOCK_FILE = re.compile(r"(?:\.lock|-lock\.(?:json|yaml)|shrinkwrap\.json|\bgo\.sum)$")
GENERATED = re.compile(r"^\W+(?:.*@generated|.*\bgenerated\b.*\bdo not (?:edit|modify))", re.I | re.M)
MINIFIED_SUFFIXES = (".js", ".mjs", ".cjs", ".css", ".map", ".json", ".svg", ".html")


class FileReader:
    def __init__(self, root: Root, values: Values, brain_folder: Path | None) -> None:
        self._root, self._snapshots, self._outlines = root, Snapshots(values), Outlines(brain_folder)

    def read(self, paths: Sequence[str], section: str, paradigm: str, room: int) -> str:
        """One path that fails is an error. Among several, it is a line of the reply."""
        if not 0 < len(paths) <= MAX_PATHS:
            raise InputError(f"Give from 1 to {MAX_PATHS} paths.")
        parts: list[str] = []
        failures = 0
        room -= sum(len(path) + 2 for path in paths[1:]) + FOOTER_CHARS
        for index, path in enumerate(paths):
            if parts and room < MIN_ROOM:
                parts.append(f"[This reply is full. Read these next: {', '.join(paths[index:])}]")
                break
            try:
                parts.append(self._read_path(path, section.strip(), paradigm, room))
            except NotTextError as error:
                parts.append(f"# {error}")
            except InputError as error:
                failures += 1
                parts.append(str(error))
            room -= cost(parts[-1]) + 2
        if failures == len(paths):
            raise InputError("\n".join(parts))
        return "\n\n".join(parts)

    def _read_path(self, path: str, section: str, paradigm: str, room: int) -> str:
        real = self._root.resolve(path)
        name = self._root.name_of(real)
        if real.is_dir():
            return tree(self._root.folder, name, Scanner(self._root).files(name), room)
        data = read_bytes(real, name)
        self._snapshots.record_read(real, data)
        document = SourceFile(real, name, data)
        title = f"# {name} ({plural(len(document.lines), 'line')}, {tokens(len(document.text))} tokens"
        if not section and paradigm not in ("standard", "toon") and (kind := _generated_kind(document)):
            return f'{title}) is {kind}, so it is not shown. Search it, or read a section such as "1-50".'
        view = View(document, self._snapshots)
        room -= len(title) + FOOTER_CHARS
        if numbers := LINE_RANGE.fullmatch(section):
            first, last = _line_range(document, numbers)
            if numbers[2] in (None, "+"):
                return f"{title})\n{view.widest_row(first, room, int(numbers[3] or 0))}"
            spans, paradigm = [(first, last)], "structural" if paradigm == "structural" else "standard"
        else:
            spans = _symbol_spans(document, section) if section else [(1, len(document.lines))]
        if paradigm == "auto" and is_instructions(name):
            paradigm = "standard"
        hidden = self._hidden(document, spans, paradigm, room)
        remark = (
            '; outline: read a section by range or name, or all with paradigm="standard"' if hidden else ""
        )
        return "\n".join([f"{title}{remark})", *_page(view, spans, hidden, room)])

    def _hidden(self, document: SourceFile, spans: list[Span], paradigm: str, room: int) -> list[Span]:
        def size(hidden: list[Span]) -> int:
            return sum(_size(document, span, hidden) for span in spans)

        whole = size([])
        plain = sum(len(document.stretch(*span)) for span in spans)
        if paradigm in ("standard", "toon") or (
            paradigm == "auto" and plain <= WHOLE_CHARS and whole <= room
        ):
            return []
        outline = self._outlines.of(document)
        hidden = document.with_blank_lines(outline.folds)
        if size(hidden) > room and outline.definitions:
            hidden = min(hidden, _all_but_names(outline), key=size)
        return hidden if size(hidden) < whole * WORTHWHILE_SHARE else []


def _generated_kind(document: SourceFile) -> str | None:
    text = document.text
    if len(text) < 4000:
        return None
    if LOCK_FILE.search(document.name) or GENERATED.search(text[:500]):
        return "generated"
    if document.name.endswith(MINIFIED_SUFFIXES) and len(text) > 500 * text.count("\n"):
        return "minified"
    return None


def find_symbol(document: SourceFile, symbol: str) -> list[Definition]:
    """The definitions or headings of that name. Where there are none, the error offers the nearest."""
    found = syntax.definitions(document.text, document.name)
    dotted, title = symbol.replace("::", ".").removesuffix("()"), symbol.lstrip("# ").casefold()
    matching = (
        [each for each in found if each.qualified in (symbol, dotted)]
        or [each for each in found if each.is_called(symbol) or each.is_called(dotted)]
        or [each for each in found if each.kind == "heading" and each.name.casefold() == title]
    )
    if matching:
        return matching
    names = {each.qualified if "." in dotted else each.name: each.qualified for each in found}
    close = [names[name] for name in difflib.get_close_matches(dotted[:100], names, 5)]
    hint = f"Did you mean {', '.join(close)}?" if close else "Search for it, or go by lines."
    raise InputError(f"{document.name} has no symbol or heading {symbol[:100]!r}. {hint}")


def _symbol_spans(document: SourceFile, symbol: str) -> list[Span]:
    spans: list[Span] = []
    for found in find_symbol(document, symbol):
        if not spans or found.start > spans[-1][1]:
            spans.append((found.start, found.end))
    return spans


def _line_range(document: SourceFile, numbers: re.Match[str]) -> Span:
    first, total = max(int(numbers[1]), 1), len(document.lines)
    last = first if numbers[2] in (None, "+") else int(numbers[3] or total)
    if first > total:
        raise InputError(f"{document.name} has only {plural(total, 'line')}.")
    if last < first:
        raise InputError(f"The section {numbers[0]} ends before it starts. Give first-last, such as 120-180.")
    return first, min(last, total)


def _size(document: SourceFile, span: Span, hidden: list[Span]) -> int:
    """About how many characters the span takes with its anchors and gaps."""

    def rows(first: int, last: int) -> int:
        return sum(map(len, document.lines[first - 1 : last])) + (last + 1 - first) * (len(str(last)) + 6)

    inside = [(max(first, span[0]), min(last, span[1])) for first, last in hidden]
    return rows(*span) - sum(rows(*fold) - len(gap(*fold)) - 1 for fold in inside if fold[0] <= fold[1])


def _all_but_names(outline: Outline) -> list[Span]:
    """For a file whose usual outline is over a page: only the line that names each definition."""
    shown = sorted({0, outline.lines + 1, *(found.line for found in outline.definitions)})
    return [(above + 1, below - 1) for above, below in pairwise(shown) if below - above > 3]


def _page(view: View, spans: list[Span], hidden: list[Span], room: int) -> list[str]:
    rows: list[str] = []
    for index, (first, last) in enumerate(spans):
        rows += [gap(spans[index - 1][1] + 1, first - 1)] if index and first > spans[index - 1][1] + 1 else []
        for number, row in view.rows(first, last, hidden):
            if ((room := room - cost(row)) < 0 and rows) or len(rows) >= MAX_ROWS:
                end = spans[-1][1]
                how = f'continue with section="{number}-{end}"' + (' paradigm="structural"' if hidden else "")
                return [*rows, gap(number, end, how)]
            rows.append(row)
    return rows
