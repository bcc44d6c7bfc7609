"""The lines of a file that match a search, and the definitions around them."""

import re
from collections.abc import Collection
from functools import lru_cache

import regex

from aurelio import syntax
from aurelio.core.errors import InputError
from aurelio.syntax.model import Definition
from aurelio.workspace.document import SourceFile
from aurelio.workspace.scan import MAX_COLUMNS, Pattern
from aurelio.workspace.search.cache import cached

KEYWORDS = "def|class|fn|func|fun|function|struct|union|enum|trait|interface|type|define|namespace|mod|module"
# Guesses from the text around a name, which only choose the files to parse. `%s` is the name.
DEFINITION_KEYWORD = rf"\b(?:{KEYWORDS}|record|object|macro_rules!)[ *]+(?:\([^()]*\) |[A-Z_0-9]+ )?%s\b"
LIKELY_DEFINITION = (
    r"\s*(?:(?:export|pub|const|static|let|var|val|#+) +)*%s\s*(?:=|,?$)"  # a constant or a heading
    r"|\s*%s *[(<].*(?:[^;\s]|\): .*;)\s*$"  # under its type, or with none
    r"|\s*(?:[\w<>\[\],.?:*&]++ ++)+[*&]*(?:[\w<>]+::)*%s *[(=:;<{\[]"  # after a type or a modifier
    r"|[^(]*\b%s *(?:[(<](?:.*\{)?\s*$|[=:] *(?:async|function|\(.*=>))"  # a method
    r"|.*\} *%s;"  # a typedef
)
PYTHON_DEFINITIONS = ("def %s", "class %s")
PYTHON_ASSIGNMENT = r"\n(?: {4}|type )?%s *[:=\[]"
MAX_SCREENED_LINES = 200
MAX_CANDIDATES = 40
MAX_REPARSED_CHARS = 200_000
NOT_A_TYPE = re.compile(
    r"\s*(?:return|await|yield|else|if|elif|for|while|with|assert|raise|throw|new|\*|//)\s"
)
TEST_PATH = re.compile(
    r"(?:^|[/_.-])(?:tests?|specs?|testdata|examples?|vendor|third_party|dist)(?:[/_.-]|$)"
)


def word_pattern(names: Collection[str], called: bool = False) -> Pattern:
    words = "|".join(map(re.escape, names))
    if called:
        return regex_pattern(rf"\b(?:{words})(?:!|(?:::)?<[\w:<>, &*]*>)? ?\(")
    compiled = regex.compile(rf"(?:{words})(?!\w)(?<=(?<!\w)(?:{words}))")  # a literal start is far quicker
    options = ["--word-regexp", "--fixed-strings", "--no-unicode"]  # Unicode classes take 6 ms to compile
    return _pattern(compiled, [*options, *(f"--regexp={name}" for name in names)])


def text_pattern(texts: Collection[str]) -> Pattern:
    """Literal text that is all in lower case matches in any case."""
    any_case = all(text == text.lower() for text in texts)
    compiled = regex.compile("|".join(map(re.escape, texts)), regex.I * any_case)
    options = ["--fixed-strings", *["--ignore-case"] * any_case]
    return _pattern(compiled, [*options, *(f"--regexp={text}" for text in texts)])


def regex_pattern(query: str) -> Pattern:
    try:
        return _pattern(regex.compile(query, regex.M), [f"--regexp={query}"])
    except (regex.error, RecursionError, OverflowError) as error:
        raise InputError(
            f'The regular expression is not valid: {error}. For literal text use kind="text".'
        ) from error


def _pattern(compiled: "regex.Pattern[str]", arguments: list[str]) -> Pattern:
    # ripgrep would miss an accent in a file that is not UTF-8.
    return Pattern(compiled, arguments if "".join(arguments).isascii() else ())


def definition_score(name: str, path: str, lines: str, screened: int = MAX_SCREENED_LINES) -> int:
    """2 if one of the lines, each after a newline, surely defines the name; 1 if one may; else 0."""
    if syntax.language_of(path) == "python":
        if any(t % name in lines and _compiled(t + r"\b", name).search(lines) for t in PYTHON_DEFINITIONS):
            return 2
        return int(_compiled(PYTHON_ASSIGNMENT, name).search(lines) is not None)
    if _compiled(DEFINITION_KEYWORD, name).search(lines):
        return 2
    likely = _compiled(LIKELY_DEFINITION, name)
    return int(
        any(
            likely.match(line) and not NOT_A_TYPE.match(line)
            for line in lines.split("\n", screened)[:screened]
        )
    )


@lru_cache(maxsize=256)
def _compiled(template: str, name: str) -> re.Pattern[str]:
    return re.compile(template.replace("%s", re.escape(name)))


def by_relevance(name: str) -> tuple[bool, bool, int, str]:
    """Sort key: code before prose and data, sources before tests, shallow paths before deep ones."""
    return syntax.language_of(name) in (None, "markdown"), bool(TEST_PATH.search(name)), name.count("/"), name


class Hits:
    """Matches are found again in the text that will be shown, so that the two cannot disagree."""

    def __init__(self, document: SourceFile, pattern: Pattern, first_line: int = 1) -> None:
        self.document = document
        self._cache_key = (pattern.compiled, first_line)

        def find() -> dict[int, int]:
            offsets = pattern.offsets(document.text)
            numbered = zip(document.lines_at(offsets), offsets, strict=True)
            return {line: offset for line, offset in numbered if line >= first_line}

        self.offsets = cached(document, self._cache_key, find)

    def structure(self, lines: Collection[int]) -> list[Definition]:
        """The definitions around those of the matching lines, and some others."""
        text, name = self.document.text, self.document.name
        if not lines or syntax.language_of(name) is None:
            return []
        offsets = tuple(sorted(self.offsets[line] for line in lines))
        return cached(
            self.document, offsets, lambda: syntax.definitions(syntax.excerpt(text, name, offsets), name)
        )

    def defining(self, name: str, limit: int) -> list[Definition]:
        """Of more than `limit` matches, only those that look like a definition are parsed."""
        return cached(self.document, (self._cache_key, name, limit), lambda: self._defining(name, limit))

    def _defining(self, name: str, limit: int) -> list[Definition]:
        text, path = self.document.text, self.document.name

        def score(line: int) -> int:
            return definition_score(name, path, "\n" + self.document.lines[line - 1][:MAX_COLUMNS])

        lines = list(self.offsets)
        if len(lines) > limit:
            lines = sorted(filter(score, lines), key=score, reverse=True)[:MAX_CANDIDATES]
        found = [each for each in self.structure(lines) if each.name == name and each.line in lines]
        # Around macros the parser recovers differently in an excerpt, so the whole file is parsed again.
        doubtful = not all(each.exact for each in found) if found else any(map(score, lines))
        if doubtful and syntax.language_of(path) in ("c", "cpp") and len(text) < MAX_REPARSED_CHARS:
            every = cached(self.document, "definitions", lambda: syntax.definitions(text, path))
            return [each for each in every if each.name == name and each.line in self.offsets]
        return found
