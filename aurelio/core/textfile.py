"""Text files as people really save them: with a BOM, CRLF, UTF-16 or Windows-1252."""

from pathlib import Path
from typing import Literal

from aurelio.core.errors import InputError

BOM = "\ufeff"
WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# Only Windows-1252 is read. The others are named so that their text is not taken for it.
CODE_PAGES = ("cp1252", "cp1250", "cp1251", "cp1254", "cp932", "gb18030")
# A code page that scores nearly as well as Windows-1252, beyond chardet's noise, must give the same text.
CLOSE, NOISE = 0.9, 0.005


def encoding_of(data: bytes) -> str:
    """What chardet finds, where that is sure. Otherwise UTF-8, whose decoding names the byte at fault."""
    is_wide = b"\0" in data
    # One stray byte makes chardet choose a code page, with confidence, for a whole file of UTF-8.
    if not is_wide and (data.isascii() or not data.decode(errors="ignore").isascii()):
        return "utf-8"
    import chardet

    # Plain ASCII lines fit every code page, and would outvote the few that tell them apart.
    sample = data if is_wide else b"\n".join(line for line in data.splitlines() if not line.isascii())
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=WIDE + CODE_PAGES, compat_names=False
    )
    best = guesses[0]
    if best["encoding"] in ("utf-16", "utf-32"):  # an edit must write the same byte order back
        return best["encoding"] + ("-le" if data.startswith(b"\xff") else "-be")
    if best["encoding"] in WIDE:
        return best["encoding"]
    scores = {guess["encoding"]: guess["confidence"] for guess in guesses}
    western = scores.get("cp1252", 0)
    rivals = [page for page, score in scores.items() if page and score > CLOSE * western + NOISE]
    agree = all(sample.decode(page, "replace") == sample.decode("cp1252", "replace") for page in rivals)
    return "cp1252" if western and agree else "utf-8"


def decode_text(data: bytes, name: str, errors: Literal["strict", "replace"] = "strict") -> str:
    """The text with plain newlines. `name` is what an error calls the file.

    With "replace", a byte that cannot be read becomes U+FFFD. That is for files that must not be refused.
    """
    encoding = encoding_of(data)
    if b"\0" in data and encoding not in WIDE:
        raise InputError(f"{name} is a binary file, not text.")
    try:
        text = data.decode(encoding, errors)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
        raise InputError(
            f"{name} is not valid {encoding.upper()} text: "
            f"line {line} has the byte 0x{data[error.start]:02X}. Correct it, or save the file as UTF-8."
        ) from error
    if "\0" in text:
        raise InputError(f"{name} is a binary file, not text.")
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, errors: Literal["strict", "replace"] = "strict") -> str:
    try:
        return decode_text(path.read_bytes(), str(path), errors)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
