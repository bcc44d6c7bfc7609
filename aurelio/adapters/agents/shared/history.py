"""Finding history files, and handing the JSON in them to the agent's `history.py` that matches it."""

import gzip
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from aurelio.adapters.agents import AGENTS
from aurelio.adapters.agents.shared.recording import Recording
from aurelio.core.errors import InputError
from aurelio.core.textfile import BOM, WIDE, decode_text, encoding_of

MAX_FILE_BYTES = 256 << 20
SUFFIXES = (".json", ".jsonl", ".json.gz", ".jsonl.gz")
GZIP_MAGIC = b"\x1f\x8b"

Skip = Callable[[str], None]


def find_files(paths: Iterable[Path], skip: Skip) -> list[Path]:
    """The files named, and the JSON files inside the folders named. Links in a folder are not followed."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not os.path.exists(path):
            raise InputError(f"{path} does not exist.")
        for file in _walk(path, skip) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _walk(folder: Path, skip: Skip) -> list[Path]:
    listing = os.walk(folder, onerror=lambda error: skip(f"{error.filename}: {error.strerror}."))
    files = (Path(at, name) for at, _, names in listing for name in names if name.lower().endswith(SUFFIXES))
    return sorted(file for file in files if file.is_file() and not file.is_symlink())


def read_history(path: Path, skip: Skip) -> list[Recording]:
    """The conversations in a file: none if it is not a history. What is damaged is told to `skip`."""
    try:
        found = list(_recordings(path, skip))
    except InputError as error:
        skip(str(error))
        return []
    for number, recording in enumerate(found, 1):
        recording.name = f"{path} (part {number})" if len(found) > 1 else str(path)
    return found


def _recordings(path: Path, skip: Skip) -> Iterator[Recording]:
    records: dict[Any, list[Any]] = {module: [] for a in AGENTS.values() if (module := a.module("history"))}
    for place, value in _values(path, skip):
        reader: Any = next((r for r in records if r.matches(value)), None)
        try:
            if hasattr(reader, "records"):  # its conversations span many lines
                records[reader] += reader.records(value)
            elif reader:
                yield from list(reader.recordings(value))
        except (msgspec.ValidationError, RecursionError) as error:
            skip(f"{place} is damaged: {error}.")
    for reader in filter(records.get, records):
        yield from reader.recordings(records[reader])


def _values(path: Path, skip: Skip) -> Iterator[tuple[str, Any]]:
    """The file's one JSON value, or one for each line, with the place that messages should name."""
    data = _read(path)
    if not data or data.isspace():
        return
    try:
        yield str(path), _parse(data, str(path))
        return
    except InputError:
        lines = _lines(data)
        if not any(line.startswith(b"{") and line.rstrip().endswith(b"}") for line in lines):
            raise
    for number, line in enumerate(lines, 1):
        place = f"{path}, line {number}"
        try:
            if line.strip():
                yield place, _parse(line, place)
        except InputError as error:
            skip(str(error))


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file
            data = source.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MB.")
    return data


def _lines(data: bytes) -> list[bytes]:
    """Lines stay bytes, so that one damaged character does not change how the others are decoded."""
    if (encoding := encoding_of(data)) in WIDE:
        data = data.decode(encoding, "replace").encode()
    return data.removeprefix(BOM.encode()).splitlines()


def _parse(data: bytes, place: str) -> Any:
    try:
        return json.loads(decode_text(data, place))
    except ValueError as error:
        raise InputError(f"{place} is not valid JSON: {error}.") from error
    except RecursionError as error:
        raise InputError(f"{place} is nested too deeply.") from error
