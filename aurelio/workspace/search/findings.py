"""What a query means, and the files in its scope that match it."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from aurelio.core.errors import InputError
from aurelio.workspace.document import UNDECODED
from aurelio.workspace.root import Root
from aurelio.workspace.scan import Scanner
from aurelio.workspace.search.cache import load
from aurelio.workspace.search.hits import Hits, by_relevance, regex_pattern, text_pattern, word_pattern

MAX_QUERY_CHARS = 1000
SYMBOL = re.compile(r"[\w$~]+(?:(?:\.|::|#|->)[\w$~]+)*")
GLOB = re.compile(r"[*?\[{]")
MAX_CONTEXT = 20
QUALIFIER = re.compile(r"::|#|->")


class Query(NamedTuple):
    text: str
    kind: str | None
    scope: str
    conversation: str | None  # with its owner
    context: int = 0
    either: bool = False  # `|` separates alternatives

    def check(self) -> None:
        text = self.text
        if (
            not text.strip()
            or len(text) > MAX_QUERY_CHARS
            or re.search("[\0\n]", text)
            or UNDECODED.search(text)
        ):
            raise InputError(f"Give a query of one line and at most {MAX_QUERY_CHARS:,} characters.")
        if not 0 <= self.context <= MAX_CONTEXT:
            raise InputError(f"Give from 0 to {MAX_CONTEXT} lines of context.")


class Findings:
    """`matches` has the matching lines of each file, the most relevant file first."""

    def __init__(self, root: Root, query: Query) -> None:
        text = query.text
        bare = text.strip().removesuffix("()")
        is_symbol = SYMBOL.fullmatch(bare) is not None
        self.kind = query.kind or ("symbol" if is_symbol else "text")
        self.symbol = QUALIFIER.sub(".", bare) if is_symbol else text.strip()
        *_, self.owner, self.name = ["", *self.symbol.split(".")] if is_symbol else ["", self.symbol]
        either = [part.strip() for part in re.split(r"\\?\|", text) if part.strip()] if query.either else []
        if self.kind in ("symbol", "callers"):
            self._pattern = word_pattern(either or [self.name], called=self.kind == "callers")
        else:
            self._pattern = regex_pattern(text) if self.kind == "regex" else text_pattern(either or [text])
        self._root = root
        self._loaded: dict[str, Hits | None] = {}
        place, self._first_line, wanted = parse_scope(root, query.scope or ".")
        lines, self.complete = Scanner(root).search(self._pattern, [place])
        self.matches = {file: lines[file] for file in sorted(filter(wanted, lines), key=by_relevance)}

    def hits(self, file: str) -> Hits | None:
        if file not in self._loaded:
            self._loaded[file] = None
            with suppress(InputError):  # gone since the scan, or not text after all
                self._loaded[file] = Hits(load(self._root, file), self._pattern, self._first_line)
        return self._loaded[file]


def parse_scope(root: Root, scope: str) -> tuple[str, int, Callable[[str], bool]]:
    """Where to scan, the first line that counts, and which of the files found there do."""
    place = root.resolve(scope)
    if place.is_dir() or place.is_file():
        return root.name_of(place), 1, bool
    resumed = re.fullmatch(r"(.+):([0-9]{1,9})", scope)
    if resumed and (file := root.resolve(resumed[1])).is_file():
        return root.name_of(file), int(resumed[2]), bool
    if not GLOB.search(scope):
        raise InputError(f"The scope {scope} is not a file, a directory or a glob such as *.py.")
    return ".", 1, glob_matcher(root.name_of(place))


def glob_matcher(glob: str) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    choice = re.search(r"\{([^{}]*)\}", glob)
    globs = [glob.replace(choice[0], option, 1) for option in choice[1].split(",")] if choice else [glob]
    try:
        return GitIgnoreSpec.from_lines(globs).match_file
    except (ValueError, re.error) as error:
        raise InputError(f"{glob} is not a valid glob.") from error
