"""What the captures of a query file mean.

@definition.KIND  a definition, with its @name, an optional @owner, and a @body if that is to be folded
@body             alone: the body of something without a name
@data             a literal, folded only when it is very long
@comment          a comment; @doc is a docstring
@attribute        a line that belongs to the definition below it
@call             the name in a call
"""

import re
from typing import NamedTuple

from tree_sitter import Node

from aurelio.syntax.model import CLASS_KINDS, Definition, Span, Structure
from aurelio.syntax.parsing import Match, ParseJob

LONG_DATA_LINES = 40
DATA_LINES_SHOWN = 5
MAX_NAME_BYTES = 200
MAX_LINES_BEFORE_NAME = 40
# Nodes that add only keywords, decorators or template parameters to the one definition inside them.
WRAPPERS = frozenset(
    {"decorated_definition", "export_statement", "ambient_declaration", "template_declaration"}
    | {"lexical_declaration", "variable_declaration", "expression_statement"}
    | {"type_declaration", "const_declaration", "var_declaration"}
)
# A C declarator nests the name in pointers, parentheses and parameter lists.
DECLARATORS = frozenset(
    {"function_declarator", "pointer_declarator", "reference_declarator", "parenthesized_declarator"}
    | {"array_declarator", "init_declarator", "attributed_declarator"}
)
STATEMENTS = ("if", "for", "while")  # in C, a macro before one of these makes it look like a function
TYPE_ARGUMENTS = re.compile(r"(?<=\w)(?<!operator)(<[^<>]*>|\[[^\[\]]+\])")
SEPARATOR = re.compile(r"\s*(?:::|\.prototype\.|\.|:)\s*")
ONLY_CLOSES = re.compile(rb"\s*(?:[\])}]|end\b)")
NOTHING_AFTER = re.compile(rb"[ \t\r;,]*(?:$|\n|//|/\*|#|--)")


class Captured(NamedTuple):
    node: Node
    kind: str
    match: Match


class Captures:
    def __init__(self, job: ParseJob, source: bytes) -> None:
        self._job = job
        self._source = source
        self._last_line = source.count(b"\n") + (not source.endswith(b"\n"))
        self._preamble: dict[int, int] = {}  # the first line of each comment and attribute, by its last
        self._signatures: list[Span] = []
        self._bodies: list[Span] = []
        self._comments: list[Span] = []

    def read(self, matches: list[Match]) -> Structure:
        found: dict[int, Captured] = {}
        docs: dict[int, Span] = {}
        for match in matches:
            self._job.check()
            if "name" in match:
                label = next(label for label in match if label.startswith("definition."))
                entry = Captured(match[label][0], label.removeprefix("definition."), match)
                # Of two patterns for one name, the one that knows its body says more.
                if "body" in match or match["name"][0].id not in found:
                    found[match["name"][0].id] = entry
            elif "doc" in match:
                docs[match["doc"][0].start_byte] = self._span(match["doc"][0])
            else:
                self._read_nameless(match)
        self._comments.extend(docs.values())
        ordered = sorted(found.values(), key=lambda entry: (entry.node.start_byte, -entry.node.end_byte))
        return Structure(self._nest(ordered, docs), self._signatures, self._bodies, self._comments)

    def _read_nameless(self, match: Match) -> None:
        label, (node, *_) = next(iter(match.items()))
        first, last = self._span(node)
        if label == "body":
            self._bodies.append(self._inside(node))
        elif label == "data":
            if last - first > LONG_DATA_LINES:
                self._bodies.append((first + DATA_LINES_SHOWN + 1, last - 1))
        elif self._starts_line(node) and self._ends_line(node):
            self._preamble[last] = first
            if label == "comment":
                continues = self._comments and first == last and self._comments[-1][1] == first - 1
                self._comments.append((self._comments.pop()[0] if continues else first, last))

    def _nest(self, ordered: list[Captured], docs: dict[int, Span]) -> list[Definition]:
        definitions = []
        enclosing: list[tuple[int, Definition]] = []
        for node, kind, match in ordered:
            self._job.check()
            while enclosing and enclosing[-1][0] <= node.start_byte:
                enclosing.pop()
            parent = enclosing[-1][1] if enclosing else None
            name_node = _declared_name(match["name"][0])
            *owners, name = [*self._names(match.get("owner", [])), *self._names([name_node])]
            local = parent is not None and parent.kind in ("function", "method", "callback")
            misread = node.type == "function_definition" and name in STATEMENTS
            if not name or misread or (local and kind in ("constant", "variable", "declaration", "type")):
                continue
            if kind == "function" and (owners or (parent and parent.kind in CLASS_KINDS)):
                kind = "method"
            whole = _with_wrappers(node)
            start, end = self._span(whole)
            line = min(name_node.end_point.row + 1, end)
            if node.has_error and line - start > MAX_LINES_BEFORE_NAME:
                continue  # the parser recovered by taking all that came before for a return type
            self._read_signature(start, line, match, docs)
            alone = self._starts_line(whole) and self._ends_line(whole)
            while alone and start - 1 in self._preamble:
                start = self._preamble[start - 1]
            qualified = ".".join([parent.qualified, *owners, name] if parent else [*owners, name])
            exact = alone and not node.has_error
            definitions.append(Definition(name, qualified, kind, start, end, len(enclosing), line, exact))
            enclosing.append((node.end_byte, definitions[-1]))
        return definitions

    def _read_signature(self, start: int, line: int, match: Match, docs: dict[int, Span]) -> None:
        if "body" in match:
            body = match["body"][0]
            first, last = self._inside(body)
            if doc := docs.get(body.start_byte):
                first = doc[0] + 1 + (not self._line_at(body.start_byte).strip(b"rRuU\"' \t\r"))
            self._bodies.append((first, last))
            line = max(line, first - 1)
        self._signatures.append((start, line))

    def _inside(self, body: Node) -> Span:
        """A body's lines without those that hold its signature, or only close it."""
        first, last = self._span(body)
        opens = not self._starts_line(body) or self._source.startswith(b"{", body.start_byte)
        if not opens and (before := body.prev_sibling) is not None and before.is_extra:
            while (earlier := before.prev_sibling) is not None and earlier.is_extra:
                before = earlier
            first = before.start_point.row + 1 + (not self._starts_line(before))
        braced = self._source.endswith((b"}", b")"), 0, body.end_byte) and opens
        closes = braced and ONLY_CLOSES.match(self._source, body.end_byte - body.end_point.column)
        return first + opens, last - bool(closes or not self._ends_line(body))

    def _names(self, nodes: list[Node]) -> list[str]:
        """`Stack<T>::push` as its parts, and a test's title as it is."""
        names = []
        for node in nodes:
            end = min(node.end_byte, node.start_byte + MAX_NAME_BYTES)
            text = " ".join(self._source[node.start_byte : end].decode(errors="replace").split())
            if text.isidentifier() or text.startswith(("'", '"', "`", "[")):
                names.append(text.strip("'\"`"))
                continue
            while (bare := TYPE_ARGUMENTS.sub("", text)) != text:
                text = bare
            names.extend(SEPARATOR.split(text.lstrip("*&:").partition("() ")[0]))
        return names

    def _span(self, node: Node) -> Span:
        first, (row, column) = node.start_point.row + 1, node.end_point
        return min(first, self._last_line), min(max(first, row + (column > 0)), self._last_line)

    def _line_at(self, at: int) -> bytes:
        return self._source[at : at + MAX_NAME_BYTES].partition(b"\n")[0]

    def _starts_line(self, node: Node) -> bool:
        at, column = node.start_byte, node.start_point.column
        return column < MAX_NAME_BYTES and not self._source[at - column : at].strip()

    def _ends_line(self, node: Node) -> bool:
        return node.end_point.column == 0 or NOTHING_AFTER.match(self._source, node.end_byte) is not None


def _declared_name(node: Node) -> Node:
    while node.type in DECLARATORS and node.named_child_count:
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    return node


def _with_wrappers(node: Node) -> Node:
    while (parent := node.parent) is not None and parent.type in WRAPPERS:
        grouped = parent.child_count > 50 or any(
            child.type == "(" or (child.type == node.type and child != node) for child in parent.children
        )
        if grouped:
            break
        node = parent
    return node
