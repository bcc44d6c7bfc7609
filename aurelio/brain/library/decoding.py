"""The text of a Markdown file or a book's chapter. A few bytes that can't be read don't cost the document."""

from contextlib import suppress
from pathlib import Path

from aurelio.core.textfile import BOM, WIDE, decode_text, encoding_of

UNREADABLE = "\ufffd"
# With more, the file is in an encoding that isn't read, and would be garbled throughout.
MAX_STRAY_BYTES = 3
MAX_STRAY_SHARE = 0.1  # of the characters beyond ASCII


def is_version_1(original: Path) -> bool:
    """Such a file is read as it was when it was added, because its annotations' offsets count that text."""
    return ".v2" not in original.suffixes


def decode_incoming(data: bytes, name: str) -> str:
    text = decode_text(data, name, "replace")
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    if text.count(UNREADABLE) > max(MAX_STRAY_BYTES, MAX_STRAY_SHARE * beyond_ascii):
        return decode_text(data, name)
    return text


def decode_stored(data: bytes, name: str, original: Path) -> str:
    if is_version_1(original) and not data.startswith(BOM.encode()) and encoding_of(data) not in WIDE:
        data = version_1_text(data).encode()
    return decode_text(data, name, "replace")


def version_1_text(data: bytes) -> str:
    for encoding in ("utf-8", "cp1252"):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding)
    return data.decode("latin-1")


def describe_unreadable(texts: list[str]) -> str:
    count = sum(text.count(UNREADABLE) for text in texts)
    characters = "1 character is" if count == 1 else f"{count:,} characters are"
    return f"{characters} unreadable in the file, and shown as {UNREADABLE}." if count else ""
