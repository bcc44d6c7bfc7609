"""Where the things that a definition calls are defined.

There are no types to go by, only names and imports. A call that could mean several things is left out.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from posixpath import dirname
from typing import NamedTuple

from aurelio import syntax
from aurelio.core.errors import InputError
from aurelio.syntax.model import Definition
from aurelio.workspace.document import SourceFile
from aurelio.workspace.root import Root
from aurelio.workspace.scan import Scanner
from aurelio.workspace.search.cache import cached, load
from aurelio.workspace.search.hits import Hits, definition_score, word_pattern

MAX_CALLED_NAMES = 30
MAX_RELATED_FILES = 200
MAX_FILES_PARSED = 3
IMPORT = re.compile(
    r"\n[ \t]*+(?:(?:from \S+ )?import\b ?(?:type )?(?:\([^)]*\)|\{[^}]*\})?.*"
    r"|(?:pub )?use [^;]{1,999};|# ?include.*|(?:const|var|let) [^=]{1,999}= require\(.*)"
)
RECEIVER = r"(?:(\w+|\W)\s*(?:\??\.|::|->)\s*)?\b%s\b\s*[(!<:]"
OWN = frozenset({"self", "this", "cls", "Self"})
# In these, a name from another file must be imported by name; elsewhere a package or header brings it.
IMPORTS_BY_NAME = frozenset({"python", "javascript", "typescript", "tsx", "rust"})
FOLDER_MODULES = frozenset({"__init__", "index", "mod", "lib"})
# A long name of several words is unlikely to be some library's too, whatever it is called on.
DISTINCTIVE = re.compile(r"^(?=.{10}).*[a-z](?:_[a-z]|[A-Z])")


class Callee(NamedTuple):
    path: str
    definition: Definition


class CalleeResolver:
    def __init__(self, root: Root) -> None:
        self._root = root
        self._scanner = Scanner(root)

    @cached_property
    def _files(self) -> list[str]:
        return self._scanner.files(".")

    def resolve(self, document: SourceFile, caller: Definition) -> list[Callee]:
        receivers = cached(document, caller, lambda: _receivers(document, caller))
        if not receivers:
            return []
        imported = cached(document, "imports", lambda: _imported_words(document))
        by_name = syntax.language_of(document.name) in IMPORTS_BY_NAME
        found: dict[str, list[Callee]] = {}
        for name, receiver in receivers.items():
            local = _defined_in(document, name)
            found[name] = [each for each in local if _fits(each, receiver, caller, by_name, True)]
        foreign = [
            name
            for name, receiver in receivers.items()
            if all(each.definition.kind == "declaration" for each in found[name])
            and (
                receiver in imported or DISTINCTIVE.search(name)
                if receiver
                else name in imported or not by_name
            )
        ]
        for each in self._elsewhere(document, foreign, imported, by_name) if foreign else ():
            if _fits(each, receivers[each.definition.name], caller, by_name, False):
                found[each.definition.name].append(each)
        return [callee for candidates in found.values() if (callee := _only(candidates, caller))]

    def _elsewhere(
        self, document: SourceFile, names: list[str], imported: set[str], by_name: bool
    ) -> Iterator[Callee]:
        related = _related(document.name, self._files, imported, by_name)
        matches = self._scanner.search(word_pattern(names), related).lines if related else {}
        for name in names:
            scores = {p: definition_score(name, p, matches[p]) for p in related if p in matches}
            likely = sorted(filter(scores.__getitem__, scores), key=lambda path: -scores[path])
            for path in likely[:MAX_FILES_PARSED]:
                with suppress(InputError):
                    yield from _defined_in(load(self._root, path), name)


def _related(path: str, files: list[str], imported: set[str], by_name: bool) -> list[str]:
    """The files that this one imports, then those in folders that it imports or shares."""
    home = dirname(path)
    named, near = [], []
    for other in files:
        folder, _, file = other.rpartition("/")
        stem = file.partition(".")[0]
        if stem in imported:
            named.append(other)
        elif folder.rpartition("/")[2] in imported or (
            folder == home and (not by_name or stem in FOLDER_MODULES)
        ):
            near.append(other)
    family = _language_family(path)
    related = (other for other in named + near if other != path and _language_family(other) == family)
    return list(islice(related, MAX_RELATED_FILES))


def _receivers(document: SourceFile, caller: Definition) -> dict[str, str]:
    """Each name that is called, with the word before its dot: empty if there is no dot."""
    text = syntax.excerpt(document.text, document.name, document.stretch(caller.start, caller.end))
    receivers: dict[str, str] = {}
    for name, line in syntax.calls(text, document.name):
        if caller.holds(line) and len(receivers) < MAX_CALLED_NAMES:
            match = re.search(RECEIVER % re.escape(name), " " + document.lines[line - 1][:400])
            receivers.setdefault(name, (match and match[1]) or "")
    return receivers


def _imported_words(document: SourceFile) -> set[str]:
    return set(re.findall(r"\w+", " ".join(IMPORT.findall("\n" + document.text))))


def _defined_in(document: SourceFile, name: str) -> list[Callee]:
    found = Hits(document, word_pattern([name])).defining(name, 0)
    return [Callee(document.name, each) for each in found if each.kind not in ("impl", "module")]


def _fits(callee: Callee, receiver: str, caller: Definition, by_name: bool, same_file: bool) -> bool:
    found = callee.definition
    owner = found.qualified.rpartition(".")[0]
    encloses = f"{caller.qualified}.".startswith(f"{owner}.")
    if not receiver:
        return (
            not owner or (encloses and not (by_name and found.kind == "method")) or not (by_name or same_file)
        )
    if receiver in OWN:
        return bool(owner)
    if owner:
        return owner.rpartition(".")[2].lower() == receiver.lower() or bool(DISTINCTIVE.search(found.name))
    return not same_file and receiver in re.split(r"[/.]", callee.path)


def _only(candidates: list[Callee], caller: Definition) -> Callee | None:
    """The caller's own class wins, and a body wins over a declaration. Overloads count as one."""
    owner = caller.qualified.rpartition(".")[0]
    own = [c for c in candidates if c.definition.qualified == f"{owner}.{c.definition.name}"]
    candidates = own or candidates
    candidates = [c for c in candidates if c.definition.kind != "declaration"] or candidates
    # A class and its constructors share a name.
    places = {(each.path, *dict.fromkeys(each.definition.qualified.split("."))) for each in candidates}
    return candidates[0] if len(places) == 1 and candidates[0].definition != caller else None


def _language_family(path: str) -> str | None:
    language = syntax.language_of(path)
    return {"cpp": "c", "typescript": "javascript", "tsx": "javascript"}.get(language or "", language)
