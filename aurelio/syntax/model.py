"""What is known of a file's structure. Ranges are 1-based and inclusive."""

from collections.abc import Sequence
from typing import NamedTuple

Span = tuple[int, int]

CLASS_KINDS = frozenset({"class", "struct", "interface", "trait", "impl", "enum"})


class Definition(NamedTuple):
    """`start` includes decorators and leading comments; `line` is where the name stands."""

    name: str
    qualified: str
    kind: str
    start: int
    end: int
    depth: int
    line: int
    exact: bool = True  # it parsed without error, and its lines hold nothing else

    def holds(self, line: int) -> bool:
        return self.start <= line <= self.end

    def is_called(self, name: str) -> bool:
        """Whether `name` is its name, with any number of the enclosing names before it."""
        return name in (self.name, self.qualified) or self.qualified.endswith("." + name)


class CallSite(NamedTuple):
    name: str
    line: int


class Structure(NamedTuple):
    definitions: Sequence[Definition] = ()
    signatures: Sequence[Span] = ()  # always shown
    bodies: Sequence[Span] = ()  # hidden, but for the signatures inside them
    comments: Sequence[Span] = ()  # shown as far as their first line of words
