"""Matching lines, by file and by the definition around them."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby

from aurelio.syntax.model import Definition
from aurelio.workspace.anchors import Snapshots
from aurelio.workspace.search.findings import Findings
from aurelio.workspace.search.hits import Hits
from aurelio.workspace.view import MATCH_CHARS, View, cost, within

MAX_FILES = 20
MAX_LINES = 120
MIN_LINES_A_FILE = 4
CHARS_BEFORE_MATCH = 60
SCOPES = {"function", "method", "callback", "class", "struct", "interface", "trait", "impl", "heading"}


class Usages:
    """After `rows`, `counts` has each file's matching lines and `left_out` what there was no room for."""

    def __init__(
        self, findings: Findings, snapshots: Snapshots, covered: dict[str, set[int]], context: int
    ) -> None:
        self._context = context
        self._findings, self._snapshots, self._covered = findings, snapshots, covered
        self.counts = {file: lines.count("\n") for file, lines in findings.matches.items()}
        self.left_out: list[str] = []

    def rows(self, room: int) -> Iterator[str]:
        rows = 1 + self._context  # neighbouring matches share their context
        allowed = _fair_share([count * rows for count in list(self.counts.values())[:MAX_FILES]])
        allowed = max(1, allowed // rows)
        for index, file in enumerate(self._findings.matches):
            if index >= MAX_FILES or room < 2 * MATCH_CHARS:
                self.left_out.append(f"{file} ({self.counts[file]})")
            elif shown := self._file_rows(file, allowed, room - len(file) - 4):
                text = "\n".join([f"## {file}", *shown])
                room -= cost(text)
                yield text

    def _file_rows(self, file: str, allowed: int, room: int) -> list[str]:
        hits = self._findings.hits(file)
        lines = [line for line in hits.offsets if line not in self._covered[file]] if hits else []
        structure = hits.structure(lines[:allowed]) if hits else []
        defining = set()
        if self._findings.kind == "callers":
            defining = {each.line for each in structure if each.name == self._findings.name} & set(lines)
        self.counts[file] = len(hits.offsets) - len(defining) if hits else 0
        if not self.counts[file]:
            del self.counts[file]
        wanted = [line for line in lines[:allowed] if line not in defining]
        shown = within(self._grouped(hits, wanted, structure), room) if hits and wanted else []
        if rest := wanted[len(shown) :] + lines[allowed:]:
            self.left_out.append(f"{file}:{rest[0]} ({len(rest)})")
        return shown

    def _grouped(self, hits: Hits, lines: list[int], structure: list[Definition]) -> Iterator[str]:
        """One item for each line. The first in a definition carries its name."""
        view, reached = View(hits.document, self._snapshots), 0
        for index, (around, group) in enumerate(groupby(lines, lambda line: _enclosing(structure, line))):
            label = "at the top level\n" if index else ""
            if around:
                label = f"in {around.qualified} {around.start}-{around.end}\n"
            for line in group:
                offset = hits.offsets[line]
                column = offset - hits.document.text.rfind("\n", 0, offset) - 1
                skipped = column - CHARS_BEFORE_MATCH if column > MATCH_CHARS - CHARS_BEFORE_MATCH else 0
                at = bisect_right(lines, line)
                following = lines[at] if at < len(lines) else len(hits.document.lines) + 1
                first, stop = max(reached + 1, line - self._context), min(following, line + self._context + 1)
                nearby = range(first, stop)
                yield label + "\n".join(view.row(n, MATCH_CHARS, skipped * (n == line)) for n in nearby)
                reached = nearby[-1]
                label = ""


def _enclosing(structure: list[Definition], line: int) -> Definition | None:
    return next((found for found in reversed(structure) if found.holds(line) and found.kind in SCOPES), None)


def _fair_share(counts: list[int]) -> int:
    """The most lines that one file may show, so that a file with many does not crowd out the others."""
    share = MAX_LINES
    while share > MIN_LINES_A_FILE and sum(min(count, share) for count in counts) > MAX_LINES:
        share -= 1
    return share
