"""A document's lines as the model sees them."""

import json
from collections.abc import Iterable, Iterator

from aurelio.core import markers
from aurelio.syntax.model import Span
from aurelio.workspace.anchors import Anchor, Snapshots
from aurelio.workspace.document import SourceFile

MAX_LINE_CHARS = 2000
MATCH_CHARS = 200


class View:
    def __init__(self, document: SourceFile, snapshots: Snapshots | None) -> None:
        self.document = document
        self._slot = snapshots.record(document) if snapshots else None

    def row(self, number: int, width: int = MAX_LINE_CHARS, column: int = 0) -> str:
        text = self.document.lines[number - 1]
        label = number if self._slot is None else Anchor(number, self._slot)
        row = f"{label}|{'…' if column else ''}{text[column : column + width]}"
        if (rest := len(text) - column - width) > 0:
            row += markers.folded(rest, "more characters", f'section="{number}+{column + width}"')
        return row

    def widest_row(self, number: int, room: int, column: int) -> str:
        width = room
        while cost(row := self.row(number, width, column)) > room and width > MATCH_CHARS:
            width = width * 9 // 10
        return row

    def rows(self, first: int, last: int, hidden: Iterable[Span]) -> Iterator[tuple[int, str]]:
        """Each row with the line it starts at: a line of the range, or the gap for a hidden stretch."""
        last = min(last, len(self.document.lines))
        number = max(first, 1)
        for start, end in hidden:
            if end >= number and start <= last:
                yield from ((line, self.row(line)) for line in range(number, start))
                start, end = max(start, number), min(end, last)
                yield start, gap(start, end)
                number = end + 1
        yield from ((line, self.row(line)) for line in range(number, last + 1))

    def ends(self, first: int, last: int, kept: int) -> str:
        """A range, or if it is long, that many lines of each end."""
        hidden = [(first + kept, last - kept)] if last - first > 2 * kept + 2 else []
        return "\n".join(row for _, row in self.rows(first, last, hidden))


def gap(first: int, last: int, how: str = "read as section") -> str:
    return markers.folded_body(first, last, how, ())


def tokens(characters: int) -> str:
    """An estimate, short enough to repeat for every file in a tree."""
    count = (characters + 3) // 4
    return str(count) if count < 1000 else f"{count / 1000:.{1 if count < 9950 else 0}f}k"


def cost(row: str) -> int:
    """The room that a row takes. Agents measure a reply in bytes of JSON."""
    return len(json.dumps(row, ensure_ascii=False).encode(errors="replace"))


def within(rows: Iterable[str], room: int) -> list[str]:
    """The first rows, as many as fit."""
    taken = []
    for row in rows:
        if (room := room - cost(row)) < 0:
            break
        taken.append(row)
    return taken
