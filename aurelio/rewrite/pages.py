"""An original, a page at a time. Each page is exact, and one that stops early names the next call."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate

import msgspec
from msgspec import Struct

from aurelio.core import markers
from aurelio.core.errors import InputError
from aurelio.core.records import Original
from aurelio.core.tokens import count_tokens

UNWRAPPED = "u"  # after an id: the text inside the result's JSON, with its line breaks
MAX_LINES = 1800  # OpenCode cuts a result at 2,000
FOOTER_CHARS, FOOTER_TOKENS = 400, 100
CONTEXT_LINES = 3
LONG_LINE, WINDOW = 1000, 300  # characters; of a long line, a query shows a window around each match
RANGE = re.compile(r"\s*(-?\d{1,9})(?::(\d{1,9}))?\s*(?:(-|,|\.\.)\s*(\d{1,9})?)?\s*")


class Limit(Struct, frozen=True):
    chars: int
    tokens: int

    def holds(self, text: str) -> bool:
        # Some agents measure in bytes, and after escaping the text as JSON.
        small = len(text) <= self.chars and len(msgspec.json.encode(text)) <= self.chars
        return small and text.count("\n") < MAX_LINES and count_tokens(text) <= self.tokens

    def cut(self, text: str) -> str:
        """As much as fits beside a footer, in whole lines if at least half a page of them fits."""
        room = Limit(max(self.chars - FOOTER_CHARS, self.chars // 2), max(self.tokens - FOOTER_TOKENS, 1))
        text = text[: room.chars]
        while len(text) > 1 and not room.holds(text):
            text = text[: len(text) * 7 // 8]
        whole_lines = text[: text.rfind("\n") + 1]
        return whole_lines if 2 * len(whole_lines) >= len(text) else text


def page(
    original: Original, recall_id: str, tool: str, limit: Limit, lines: str = "", query: str = ""
) -> str:
    text = original.unwrapped if recall_id.endswith(UNWRAPPED) and original.unwrapped else original.text
    first_line = original.first_line if text is original.unwrapped or not original.unwrapped else 1
    rows = text.split("\n")
    start, column, end = _bounds(lines, first_line, len(rows))
    last = first_line + end - 1

    def next_call(row: int, column: int) -> str:
        place = f"{first_line + row}:{column}" if column else str(first_line + row)
        return markers.recall_call(tool, recall_id, f"{place}-{last}")

    if query:
        return _matches(list(_hits(rows, start, column, end, query)), rows, first_line, limit, next_call)
    wanted = "\n".join(rows[start:end])[column:]
    if limit.holds(wanted):
        return wanted or markers.NOTHING_THERE
    shown = limit.cut(wanted)
    breaks = shown.count("\n")
    column = len(shown) - shown.rfind("\n") - 1 if breaks else column + len(shown)
    return f"{shown}\n{markers.page_ends(len(wanted) - len(shown), next_call(start + breaks, column))}"


def _bounds(lines: str, first_line: int, count: int) -> tuple[int, int, int]:
    if not lines.strip():
        return 0, 0, count
    if not (found := RANGE.fullmatch(lines)):
        raise InputError('Give lines as a range, such as "40-90", or leave it out to start at the top.')
    start = int(found[1]) - first_line
    end = int(found[4]) - first_line + 1 if found[4] else count if found[3] else start + 1
    if start >= count or end <= max(start, 0):
        raise InputError(
            f"This result has lines {max(first_line, 1)}-{first_line + count - 1}. Ask within those."
        )
    return max(start, 0), int(found[2] or 0), min(end, count)


def _hits(rows: list[str], start: int, column: int, end: int, query: str) -> Iterator[tuple[int, int]]:
    pattern = re.compile(
        "|".join(re.escape(part) for part in (query, *query.split("|")) if part), re.IGNORECASE
    )
    for row in range(start, end):
        at = column if row == start else 0
        while found := pattern.search(rows[row], at):
            yield row, found.start()
            if len(rows[row]) <= LONG_LINE:
                break
            at = found.end() + WINDOW // 2


def _matches(
    hits: list[tuple[int, int]],
    rows: list[str],
    first_line: int,
    limit: Limit,
    next_call: Callable[[int, int], str],
) -> str:
    """In the format of grep: `12:` before a matching line and `13-` before its context."""
    if not hits:
        return markers.NO_MATCH
    matching, size, next_row = {row for row, _ in hits}, 0, 0
    excerpts: list[str] = []
    for row, column in hits:
        if len(rows[row]) > LONG_LINE:
            excerpt = f"{first_line + row}:…{rows[row][max(0, column - WINDOW) : column + WINDOW]}…\n"
        else:
            near = range(max(next_row, row - CONTEXT_LINES), min(len(rows), row + CONTEXT_LINES + 1))
            excerpt = "--\n" * bool(excerpts and near.start > next_row) + "".join(
                f"{first_line + at}{':' if at in matching else '-'}{rows[at]}\n"
                for at in near
                if len(rows[at]) <= LONG_LINE
            )
            next_row = max(next_row, near.stop)
        excerpts.append(excerpt)
        if (size := size + len(excerpt)) > limit.chars:
            break
    found = "".join(excerpts)
    if len(excerpts) == len(hits) and limit.holds(found):
        return found
    shown = limit.cut(found)
    taken = max(1, sum(end <= len(shown) for end in accumulate(map(len, excerpts))))
    if taken == len(hits):
        return shown
    how = f"{next_call(*hits[taken])} and the same query"
    return "".join(excerpts[:taken])[: len(shown)] + markers.folded(len(hits) - taken, "more matches", how)
