"""A text file as it is on disk, and changes to it that leave every other byte alone."""

import re
import stat
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import xxhash

from aurelio.core.errors import InputError
from aurelio.core.textfile import BOM, encoding_of
from aurelio.syntax.model import Span
from aurelio.workspace.moves import Hashes

MAX_FILE_BYTES = 20 * 2**20
UNDECODED = re.compile("[\ud800-\udfff]")


class NotTextError(InputError):
    """The file exists, but is binary or too large to work on."""


class Splice(NamedTuple):
    """New text, with plain newlines, for a stretch of `SourceFile.text`."""

    start: int
    end: int
    text: str


class SourceFile:
    """`text` has plain newlines, and ends with one unless it is empty."""

    def __init__(self, path: Path, name: str, data: bytes) -> None:
        self.path, self.name, self.data = path, name, data
        self._encoding = encoding_of(data)
        if self._encoding == "utf-8" and not data.startswith(BOM.encode()) and _is_unknown_code_page(data):
            self._encoding = "ascii"  # so that its bytes stay, and no edit mixes UTF-8 into it
        self._errors = "surrogateescape" if self._encoding in ("utf-8", "ascii") else "surrogatepass"
        try:
            saved = data.decode(self._encoding, self._errors)
        except UnicodeDecodeError:
            saved = "\0"
        self._mark, self._raw = BOM * saved.startswith(BOM), saved.removeprefix(BOM)
        if "\0" in self._raw:
            raise NotTextError(f"{name} is a binary file of {len(data):,} bytes.")
        text = self._raw
        self._ending = "\r?\n" if "\n" in text else "\r"
        if "\r" in text:
            text = text.replace("\r" if self._ending == "\r" else "\r\n", "\n")
        self._unfinished = bool(text) and not text.endswith("\n")
        self.text = text + "\n" if self._unfinished else text

    @classmethod
    def load(cls, path: Path, name: str) -> "SourceFile":
        return cls(path, name, read_bytes(path, name))

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]

    @cached_property
    def digest(self) -> bytes:
        return xxhash.xxh3_128_digest(self.data)

    @cached_property
    def hashes(self) -> Hashes:
        return Hashes.of(self.text)

    def offset_of(self, line: int) -> int:
        """Where a line starts in `text`. The line after the last starts at the end."""
        return sum(map(len, self.lines[: line - 1])) + line - 1

    def stretch(self, first: int, last: int) -> range:
        """The offsets of those lines."""
        return range(self.offset_of(first), self.offset_of(last + 1))

    def with_blank_lines(self, hidden: Sequence[Span]) -> list[Span]:
        """Gaps that take in the blank lines after them, each of which would cost an anchor."""
        widened: list[Span] = []
        for first, last in hidden:
            while last < len(self.lines) and not self.lines[last].strip():
                last += 1
            widened.append((widened.pop()[0] if widened and widened[-1][1] >= first - 1 else first, last))
        return widened

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def lines_at(self, offsets: Sequence[int]) -> list[int]:
        """The line of each of the sorted offsets."""
        numbers, line, previous = [], 1, 0
        for offset in offsets:
            line += self.text.count("\n", previous, offset)
            numbers.append(line)
            previous = offset
        return numbers

    def spliced(self, splices: Sequence[Splice]) -> "SourceFile":
        """The document after sorted, disjoint splices."""
        endings = re.findall(self._ending, self._raw) or ["\n"]
        endings += endings[-1:] * 2  # for a last line without one, and for what is added after it
        parts: list[str] = []
        position = line = 0
        for start, end, new in (*splices, Splice(len(self.text), len(self.text), "")):
            *kept, rest = self.text[position:start].split("\n")
            parts.extend(text + ending for text, ending in zip(kept, endings[line:], strict=False))
            line += len(kept)
            # A line that is only written again keeps its own ending; a new one takes its neighbour's.
            replaced = self.text[start:end].split("\n")[:-1]
            known = dict(zip(replaced, endings[line:], strict=False))
            *added, tail = new.split("\n")
            parts.extend((rest, *(text + known.get(text, endings[line]) for text in added), tail))
            line += len(replaced)
            position = end
        raw = "".join(parts)
        if self._unfinished and raw.endswith(("\n", endings[-1])):
            raw = raw[: -2 if raw.endswith("\r\n") and not self._raw.endswith("\r") else -1]
        try:
            return SourceFile(self.path, self.name, (self._mark + raw).encode(self._encoding, self._errors))
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self.name} is saved as {self._encoding}, which has no {error.object[error.start]!r}. "
                "Use an escape."
            ) from error


def read_bytes(path: Path, name: str) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{name} is not a regular file.")
        if status.st_size > MAX_FILE_BYTES:
            raise NotTextError(f"{name} has {status.st_size:,} bytes, over the limit of 20 MB.")
        return path.read_bytes()
    except FileNotFoundError as error:
        raise InputError(f"{name} does not exist. Read its directory to see what does.") from error
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error


def _is_unknown_code_page(data: bytes) -> bool:
    """Most of what is not ASCII is not UTF-8 either."""
    if data.isascii():
        return False
    text = data.decode(errors="ignore")
    return len(data) - len(text.encode()) > len(text) - len(text.encode("ascii", "ignore"))
