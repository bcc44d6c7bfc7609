"""Finding files by name."""

import re

from aurelio.core.words import plural
from aurelio.workspace.root import Root
from aurelio.workspace.scan import Scanner
from aurelio.workspace.search.findings import GLOB, glob_matcher, parse_scope
from aurelio.workspace.search.hits import by_relevance
from aurelio.workspace.view import within


def find_files(root: Root, query: str, scope: str) -> list[str]:
    """By a glob, or by a part of the path. Text that is all in lower case matches in any case."""
    place, _, in_scope = parse_scope(root, scope or ".")
    fold = str.lower if query == query.lower() else str
    parts = [part.strip().removeprefix("./") for part in re.split(r"\\?\|", query) if part.strip()]
    globs = [glob_matcher(part if "/" not in part else f"**/{part}") for part in parts if GLOB.search(part)]
    found = [
        name
        for name in filter(in_scope, Scanner(root).files(place))
        if any(part in fold(name) for part in parts) or any(matches(fold(name)) for matches in globs)
    ]
    return sorted(found, key=lambda name: (fold(name).rpartition("/")[2] not in parts, by_relevance(name)))


def listing(query: str, names: list[str], room: int) -> str:
    shown = within(names, room)
    left_out = len(names) - len(shown)
    more = [f"[and {left_out:,} more. Narrow the query or the scope]"] if left_out else []
    return "\n".join([f"# {query} (files): {plural(len(names), 'file')}", *shown, *more])
