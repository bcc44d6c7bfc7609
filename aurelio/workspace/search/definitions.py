"""The definitions of a symbol, each as its whole block with what it calls."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import xxhash

from aurelio import syntax
from aurelio.core.errors import StoreError
from aurelio.core.store import Values
from aurelio.syntax.model import Definition
from aurelio.workspace.anchors import Snapshots
from aurelio.workspace.document import SourceFile
from aurelio.workspace.root import Root
from aurelio.workspace.search.callees import CalleeResolver
from aurelio.workspace.search.findings import Findings
from aurelio.workspace.search.hits import by_relevance, definition_score
from aurelio.workspace.view import MATCH_CHARS, View, cost, within

SHOWN = "workspace-shown-1"
SHOWN_SECONDS = 24 * 3600
MAX_DEFINING_FILES = 10
MAX_UNSCREENED_LINES = 4
MAX_SCREENED_LINES = 10_000
MAX_BLOCKS = 3
FOOTER_CHARS = 500
MINOR_KINDS = ("declaration", "impl", "variable", "heading", "callback")


class FoundDefinition(NamedTuple):
    document: SourceFile
    definition: Definition

    @property
    def rank(self) -> tuple[object, ...]:
        minor, nested = self.definition.kind in MINOR_KINDS, self.definition.depth > 0
        return *by_relevance(self.document.name)[:2], minor, nested


def find_definitions(findings: Findings) -> tuple[list[FoundDefinition], int]:
    """The definitions, best first, and how many files that may hold others were not parsed."""
    files = [file for file in findings.matches if syntax.language_of(file)]
    if len(files) > MAX_DEFINING_FILES:
        screened = 5 + MAX_SCREENED_LINES // len(files)
        scores = {
            file: definition_score(findings.name, file, findings.matches[file], screened) for file in files
        }
        files = sorted(filter(scores.__getitem__, files), key=lambda file: -scores[file])
    found: list[FoundDefinition] = []
    parsed = unparsed = 0
    for index, file in enumerate(files):
        if parsed == MAX_DEFINING_FILES:
            unparsed = len(files) - index
            break
        hits = findings.hits(file)
        in_module = findings.owner in re.split(r"[/.]", file)
        if hits and (in_module or findings.owner in hits.document.text):
            parsed += 1
            found += [
                FoundDefinition(hits.document, each)
                for each in hits.defining(findings.name, MAX_UNSCREENED_LINES)
                if each.is_called(findings.symbol) or (in_module and not each.depth)
            ]
    return sorted(found, key=lambda each: each.rank), unparsed


class DefinitionBlocks:
    """`covered` collects the lines that were shown, so that they are not listed again as usages."""

    def __init__(self, root: Root, values: Values, conversation: str | None) -> None:
        self._values, self._conversation = values, conversation
        self._resolver = CalleeResolver(root)
        self.covered: dict[str, set[int]] = defaultdict(set)

    def rows(self, found: list[FoundDefinition], room: int) -> Iterator[str]:
        for index, (document, each) in enumerate(found):
            if each.line in self.covered[document.name]:
                continue
            view = View(document, Snapshots(self._values))
            head = f"## {document.name}:{each.start}-{each.end} {each.kind} {each.qualified}"
            block = _block(view, each, room - len(head) - FOOTER_CHARS) if index < MAX_BLOCKS else {}
            if not block:
                block = {each.line: view.row(each.line, MATCH_CHARS)}
                text = f"{head}\n{block[each.line]}"
            elif self._was_shown(document, each):
                text = f"{head} [shown earlier] Ask again for its text."
            else:
                text = "\n".join([head, *block.values(), *self._footer(document, each)])
            if (room := room - cost(text)) < 0:
                return
            self.covered[document.name] |= {line for line, row in block.items() if not row.startswith("[")}
            yield text

    def _was_shown(self, document: SourceFile, found: Definition) -> bool:
        """True every other time, so that asking again gives the text."""
        if not self._conversation:
            return False
        identity = (
            self._conversation,
            document.path,
            found.qualified,
            document.lines[found.start - 1 : found.end],
        )
        key = xxhash.xxh3_128_hexdigest(ascii(identity).encode())
        with suppress(StoreError):
            if self._values.take(SHOWN, key):
                return True
            self._values.put(SHOWN, key, b"1", SHOWN_SECONDS)
        return False

    def _footer(self, document: SourceFile, found: Definition) -> list[str]:
        if found.kind not in ("function", "method", "callback"):
            return []
        callees = self._resolver.resolve(document, found)
        rows = within(
            (f"{each.qualified} {path}:{each.start}-{each.end}" for path, each in callees), FOOTER_CHARS - 40
        )
        if len(rows) < len(callees):
            rows.append(f"and {len(callees) - len(rows)} more")
        return ["── calls ──", *rows] if rows else []


def _block(view: View, found: Definition, room: int) -> dict[int, str]:
    """The rows of the whole definition, else of its outline, else none."""
    document = view.document
    stretch = document.stretch(found.start, found.end)
    hidden = []
    if len(stretch) + (found.end + 1 - found.start) * (len(str(found.end)) + 5) > room:
        folds = syntax.folds(syntax.excerpt(document.text, document.name, stretch), document.name)
        hidden = document.with_blank_lines(folds)
    rows = dict(islice(view.rows(found.start, found.end, hidden), max(room, 0) // 5 + 1))
    return rows if sum(map(cost, rows.values())) <= room else {}
