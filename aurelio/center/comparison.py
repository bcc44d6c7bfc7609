"""Lining a result up with the text that was sent for it."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from aurelio.core.markers import MARKER

# Line numbers and search hits' paths are packaging: a line that lost only these was still sent.
PACKAGING = re.compile(r"^\s*(?:Line |[^\s:]{1,300}?[:-])?\d+(?:\t|→|:|-| \||$)")
MAX_COMPARED_LINES = 5000

Kind = Literal["same", "changed", "uncompared"]


@dataclass(frozen=True)
class Block:
    """Ranges of line indexes that stand side by side."""

    kind: Kind
    original: tuple[int, int]
    sent: tuple[int, int]


def side_by_side(original: str, texts: Sequence[str] | None) -> dict[str, object]:
    """A result as the pages show it. `texts` is None if it was sent whole."""
    sent = None if texts is None else "\n".join(texts)
    blocks = [] if sent is None else aligned(original, sent)
    return {"original": original, "sent": sent, "blocks": blocks, "markers": marker_lines(sent or "")}


def marker_lines(sent: str) -> list[int]:
    """The indexes of the lines that are Aurelio's notes."""
    return [index for index, line in enumerate(sent.split("\n")) if MARKER.search(line)]


def aligned(original: str, sent: str) -> list[Block]:
    """Both texts, whole and in order. One so long that comparing it would hold the page up is one block."""
    before, after = _contents(original), _contents(sent)
    if len(before) > MAX_COMPARED_LINES:
        return [Block("uncompared", (0, len(before)), (0, len(after)))]
    blocks = []
    opcodes = difflib.SequenceMatcher(None, before, after).get_opcodes()
    for action, start, end, sent_start, sent_end in opcodes:
        tail: list[Block] = []
        # difflib passes over common lines, such as blank ones, that stand between two markers.
        while action == "replace" and start < end and sent_start < sent_end - 1:
            same = before[end - 1] == after[sent_end - 1]
            if not (same or MARKER.search(after[sent_end - 1])):
                break
            tail.append(Block("same" if same else "changed", (end - same, end), (sent_end - 1, sent_end)))
            end, sent_end = end - same, sent_end - 1
        kind: Kind = "same" if action == "equal" else "changed"
        blocks += [Block(kind, (start, end), (sent_start, sent_end)), *reversed(tail)]
    return blocks


def _contents(text: str) -> list[str]:
    return [PACKAGING.sub("", line).strip() for line in text.split("\n")]
