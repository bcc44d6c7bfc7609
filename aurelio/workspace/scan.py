"""Which files there are and which lines of them match: by ripgrep if it is installed, else by ourselves."""

import os
import shutil
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from aurelio.core.errors import InputError
from aurelio.core.textfile import read_text
from aurelio.workspace.document import MAX_FILE_BYTES, SourceFile
from aurelio.workspace.root import UNUSABLE, Root

if TYPE_CHECKING:
    import regex
    from pathspec import GitIgnoreSpec

MAX_SECONDS = 20
MAX_OUTPUT_BYTES = 64 * 2**20
MAX_COLUMNS = 400
NEVER_SEARCHED = (".git", ".hg", ".svn", ".aurelio")
IGNORE_FILES = (".ignore", ".gitignore", ".git/info/exclude")
RIPGREP = (
    *("--no-config", "--no-messages", "--no-require-git", "--no-ignore-global", "--hidden", "--null"),
    *(f"--glob=!{name}" for name in NEVER_SEARCHED),
)
RIPGREP_LINES = (
    *("--heading", "--with-filename", "--no-line-number", "--crlf", f"--max-filesize={MAX_FILE_BYTES}"),
    *(f"--max-columns={MAX_COLUMNS}", "--max-columns-preview"),
)

Rules = list[tuple[str, "GitIgnoreSpec"]]  # each with the folder it holds for, innermost first


class Pattern(NamedTuple):
    """One pattern, compiled and as ripgrep's arguments. Without arguments, ripgrep is not used."""

    compiled: "regex.Pattern[str]"
    ripgrep: Sequence[str]

    def offsets(self, text: str) -> list[int]:
        """The first match on each line that has one."""
        found, position, deadline = [], 0, time.monotonic() + MAX_SECONDS
        while position < len(text):
            match = self.compiled.search(text, position, timeout=max(deadline - time.monotonic(), 0))
            if match is None or match.start() == len(text):
                break
            position = text.index("\n", match.start()) + 1
            # As in ripgrep, `\s` does not run on into the next line.
            if match.end() >= position and r"\n" not in self.compiled.pattern:
                match = self.compiled.search(text, match.start(), position - 1, timeout=MAX_SECONDS)
            if match:
                found.append(match.start())
        return found


class ScanMatches(NamedTuple):
    lines: dict[str, str]  # the matching lines of each file that has any, each after a newline
    complete: bool


class Scanner:
    def __init__(self, root: Root) -> None:
        self._root = root

    def files(self, folder: str) -> list[str]:
        """The files under a folder that are not ignored. Links are not followed."""
        listed = self._ripgrep(["--files", "--", folder])
        names = _name(listed[0]).replace("\0./", "\0").split("\0")[:-1] if listed else []
        if listed is None or self._has_odd_rules(names):
            names = list(self._walk(folder))
        return sorted(name for name in names if not UNUSABLE.search(name))

    def search(self, pattern: Pattern, places: Sequence[str]) -> ScanMatches:
        found = self._ripgrep([*RIPGREP_LINES, *pattern.ripgrep, "--", *places]) if pattern.ripgrep else None
        if found is None:
            return self._search_files(pattern, places)
        # The output is `name NUL lines`, with an empty line between files.
        lines: dict[str, str] = {}
        name, *blocks = found[0].split(b"\0")
        for block in blocks:
            text, _, following = block.rpartition(b"\n")
            if not UNUSABLE.search(file := _name(name)):
                text = text.removesuffix(b"\r").removesuffix(b"\n") if following else text
                lines[file] = "\n" + text.decode(errors="replace")
            name = following
        if self._has_odd_rules(lines):
            return self._search_files(pattern, places)
        return ScanMatches(lines, found[1])

    def _has_odd_rules(self, names: Iterable[str]) -> bool:
        """ripgrep silently drops ignore rules after a byte-order mark, or a byte that is not UTF-8."""
        folders = {name.rpartition("/")[0] for name in names}
        for folder in {parent for each in folders for parent in (self._root.folder / each / "_").parents}:
            for name in IGNORE_FILES:
                with suppress(OSError):
                    rules = (folder / name).read_bytes() if os.path.isfile(f"{folder}/{name}") else b""
                    if rules.decode("utf-8-sig", "ignore").encode() != rules:
                        return True
        return False

    def _ripgrep(self, arguments: list[str]) -> tuple[bytes, bool] | None:
        """Its output and whether that is all, or None if it is missing or does not take the pattern."""
        if not (program := shutil.which("rg")):
            return None
        with subprocess.Popen(
            [program, *RIPGREP, *arguments],
            cwd=self._root.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            assert process.stdout is not None
            timer = threading.Timer(MAX_SECONDS, process.kill)
            timer.start()
            output = process.stdout.read(MAX_OUTPUT_BYTES)
            timer.cancel()
            if len(output) == MAX_OUTPUT_BYTES:
                process.kill()
        return None if process.returncode == 2 and not output else (output, process.returncode in (0, 1, 2))

    def _search_files(self, pattern: Pattern, places: Sequence[str]) -> ScanMatches:
        lines: dict[str, str] = {}
        folder, deadline = self._root.folder, time.monotonic() + MAX_SECONDS
        for name in (n for p in places for n in (self.files(p) if (folder / p).is_dir() else [p])):
            if time.monotonic() > deadline:
                return ScanMatches(lines, False)
            with suppress(InputError):
                text = SourceFile.load(folder / name, name).text
                if offsets := pattern.offsets(text):
                    found = (text[text.rfind("\n", 0, at) + 1 : text.index("\n", at)] for at in offsets)
                    lines[name] = "".join(f"\n{line[:MAX_COLUMNS]}" for line in found)
        return ScanMatches(lines, True)

    def _walk(self, folder: str) -> Iterator[str]:
        top = self._root.folder / folder
        inherited: Rules = []
        for parent in top.parents if not (top / ".git").exists() else ():
            inherited += _rules_in(parent)
            if (parent / ".git").exists():
                break
        pending = [(top, inherited)]
        while pending:
            current, rules = pending.pop()
            rules = _rules_in(current) + rules
            with suppress(OSError), os.scandir(current) as entries:
                for entry in entries:
                    is_folder = entry.is_dir(follow_symlinks=False)
                    if entry.name in NEVER_SEARCHED or _ignored(entry.path + "/" * is_folder, rules):
                        continue
                    if is_folder:
                        pending.append((Path(entry.path), rules))
                    elif entry.is_file(follow_symlinks=False):
                        yield self._root.name_of(Path(entry.path))


def _name(printed: bytes) -> str:
    return os.fsdecode(printed).replace(os.sep, "/").removeprefix("./")


def _rules_in(folder: Path) -> Rules:
    from pathspec import GitIgnoreSpec

    rules: Rules = []
    for name in IGNORE_FILES:
        if os.path.isfile(folder / name):
            spec = GitIgnoreSpec.from_lines([], backend="simple")
            with suppress(InputError):
                for line in read_text(folder / name, "replace").split("\n"):
                    with suppress(ValueError):  # git passes over a pattern that it cannot read, too
                        spec += GitIgnoreSpec.from_lines([line], backend="simple")
            rules.append((os.path.join(folder, ""), spec))
    return rules


def _ignored(path: str, rules: Rules) -> bool:
    verdicts = (spec.check_file(path.removeprefix(folder)).include for folder, spec in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)
