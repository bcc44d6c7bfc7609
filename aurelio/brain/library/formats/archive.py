"""An EPUB's ZIP container. Nothing is unpacked to disk."""

import posixpath
import re
import zipfile
import zlib
from contextlib import suppress
from html.entities import html5
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from aurelio.brain.library.decoding import decode_stored
from aurelio.core.errors import InputError

MAX_ENTRIES = 20_000
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_ENTRY_BYTES = 64_000_000
MAX_RATIO = 200
# Small files of repeated text compress better than MAX_RATIO, and can do no harm.
HARMLESS_BYTES = 10_000_000
ESCAPES = re.compile(r"^[/\\]|^[A-Za-z]:|(^|[/\\])\.\.([/\\]|$)")
DECLARED_ENCODING = re.compile(rb"<\?xml[^>]*encoding=[\"']([\w-]+)")
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


class Archive:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.zip = zipfile.ZipFile(path)
        except DAMAGE as error:
            raise InputError("the EPUB is damaged or incomplete: its ZIP directory is unreadable.") from error
        self.entries = {entry.filename: entry for entry in self.zip.infolist()}
        unpacked = sum(entry.file_size for entry in self.entries.values())
        limit = min(MAX_UNPACKED_BYTES, max(HARMLESS_BYTES, MAX_RATIO * path.stat().st_size))
        if len(self.entries) > MAX_ENTRIES or unpacked > limit:
            raise InputError(
                f"it is an archive bomb: {len(self.entries):,} files of {unpacked:,} bytes in all."
            )
        for name, entry in self.entries.items():
            if ESCAPES.search(name):
                raise InputError(f"the path {name[:100]!r} escapes the archive.")
            if entry.flag_bits & 1:
                raise InputError("the EPUB is encrypted with a password.")
            # zipfile bounds what it inflates at a time only for these two, which are all that EPUB allows.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{name[:100]} uses a compression method that EPUB does not allow.")

    def __contains__(self, name: str) -> bool:
        return name in self.entries

    def read(self, name: str) -> bytes:
        if name not in self.entries:
            raise InputError(f"the EPUB is damaged: {name[:100]} is missing.")
        size = self.entries[name].file_size
        if size > MAX_ENTRY_BYTES:
            raise InputError(f"{name} inside it is larger than {MAX_ENTRY_BYTES // 10**6} MB.")
        try:
            with self.zip.open(name) as file:
                return file.read(size)  # the directory may understate the size
        except DAMAGE as error:
            raise InputError(f"the EPUB is damaged: {name} cannot be unpacked.") from error

    def text(self, name: str) -> str:
        data = self.read(name)
        if declared := DECLARED_ENCODING.match(data):
            with suppress(LookupError, UnicodeDecodeError):
                return data.decode(declared[1].decode())
        return decode_stored(data, name, self.path)

    def xml(self, name: str) -> Element:
        # Books use HTML's named entities in files that never declare them.
        text = re.sub(r"&(\w+;)", numeric_entity, self.text(name)).lstrip()
        try:
            return ElementTree.fromstring(text)
        except DefusedXmlException as error:
            raise InputError(f"{name} declares XML entities, which are not allowed.") from error
        except ElementTree.ParseError as error:
            raise InputError(f"the EPUB is damaged: {name} is not valid XML ({error}).") from error


def numeric_entity(match: re.Match[str]) -> str:
    return "".join(f"&#{ord(each)};" for each in html5.get(match[1], "")) or match[0]


def resolve(base: str, href: str) -> tuple[str, str]:
    """The entry and the anchor that a reference in the entry `base` points at."""
    path, _, anchor = href.partition("#")
    name = posixpath.normpath(posixpath.join(posixpath.dirname(base), unquote(path))) if path else base
    return name.lstrip("/"), unquote(anchor)
