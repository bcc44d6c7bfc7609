"""Anchors such as `42:a3f`, and the snapshots that they name.

A hash of the line could not tell it from an equal line that slid into its place. So each version of a file
that is shown takes one of 4,096 slots in the store, and a tag is that slot mixed with the line's number. Two
versions never share a tag for one line, and an anchor leads back to exactly the text that was read.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import xxhash

from aurelio.core.errors import InputError, StoreError
from aurelio.core.store import Values
from aurelio.workspace.document import SourceFile
from aurelio.workspace.moves import WIDTH, Hashes, ReplacedLines, through_changes, through_unknown_changes

SNAPSHOTS = "workspace-snapshots-1"  # by file and slot: the digest, then the hashes of its lines
LAST_SHOWN = "workspace-last-shown-1"  # by file: a slot
LAST_READ = "workspace-last-read-1"  # by file: the digest of the version that was read or written whole
EDITS = "workspace-edits-1"  # by file and digest: what our own edit made of that version
KEPT_SECONDS = 3 * 24 * 3600
SLOTS = 4096
MAX_LINES = 200_000
DIGEST_BYTES = 16
MAX_EDITS_FOLLOWED = 200
ANCHOR = re.compile(r"\s*([1-9][0-9]{0,8}):([0-9a-f]{3})\s*(?:\||$)")


class Anchor(NamedTuple):
    line: int
    slot: int

    @classmethod
    def parse(cls, text: str) -> "Anchor":
        if not (match := ANCHOR.match(text)):
            raise InputError(
                f"{text[:40]!r} is not an anchor. Copy one such as 42:a3f from a read or search."
            )
        return cls(int(match[1]), int(match[2], 16) ^ _mask(int(match[1])))

    def __str__(self) -> str:
        return f"{self.line}:{self.slot ^ _mask(self.line):03x}"


def _mask(line: int) -> int:
    return xxhash.xxh3_64_intdigest(b"%d" % line) % SLOTS


class Snapshots:
    def __init__(self, values: Values) -> None:
        self._values = values

    def record(self, document: SourceFile) -> int | None:
        """The slot of a version that is about to be shown. Without a store there is none, and no anchors."""
        if len(document.lines) > MAX_LINES:
            return None
        file, preferred = _file_key(document.path), int.from_bytes(document.digest[:2])
        with suppress(StoreError):
            for step in range(SLOTS):
                slot = (preferred + step) % SLOTS
                if not (held := self._values.get(SNAPSHOTS, f"{file}:{slot}")):
                    snapshot = b"".join((document.digest, *Hashes.of(document.text)))
                    held = self._values.claim(SNAPSHOTS, f"{file}:{slot}", snapshot, KEPT_SECONDS)
                if held.startswith(document.digest):
                    if self._values.get(LAST_SHOWN, file) != b"%d" % slot:
                        self._values.put(LAST_SHOWN, file, b"%d" % slot, KEPT_SECONDS)
                    return slot
        return None

    def record_edit(self, before: SourceFile, after: SourceFile, changes: Sequence[ReplacedLines]) -> None:
        with suppress(StoreError):  # without it, anchors are followed as after anybody's change
            record = msgspec.msgpack.encode((after.digest, changes))
            self._values.put(EDITS, f"{_file_key(before.path)}:{before.digest.hex()}", record, KEPT_SECONDS)

    def record_read(self, path: Path, data: bytes) -> None:
        with suppress(StoreError):
            self._values.put(LAST_READ, _file_key(path), xxhash.xxh3_128_digest(data), KEPT_SECONDS)

    def is_as_read(self, path: Path, data: bytes) -> bool | None:
        """Whether only our own edits have changed the file since it was read. None if it never was.

        A search shows too little of a file to stand for a newer read.
        """
        if (digest := self._values.get(LAST_READ, _file_key(path))) is None:
            shown = self._last_shown(path)
            return False if shown and not shown.startswith(xxhash.xxh3_128_digest(data)) else None
        return self._own_edits(path, digest, xxhash.xxh3_128_digest(data)) is not None

    def locate(self, document: SourceFile, start: Anchor, end: Anchor) -> int | None:
        """The line at which the range now starts, if all of it is as it was read and its place is certain."""
        held = self._values.get(SNAPSHOTS, f"{_file_key(document.path)}:{start.slot}")
        if held is None or start.slot != end.slot:
            return None
        digest, then = held[:DIGEST_BYTES], Hashes.unpack(held[DIGEST_BYTES:])
        first, count = start.line - 1, end.line - start.line + 1
        if end.line * WIDTH > len(then.exact):
            return None
        now = document.hashes
        place: int | None = first
        if (history := self._own_edits(document.path, digest, document.digest)) is not None:
            for changes in history:
                place = None if place is None else through_changes(place, count, changes)
        elif then != now:
            place = through_unknown_changes(first, count, then, now)
        if place is None or now.run(place, count) != then.run(first, count):
            return None
        return place + 1

    def changed_unseen(self, document: SourceFile, first: int, last: int) -> bool:
        """Whether these lines differ from anything in the version that was last shown."""
        held = self._last_shown(document.path)
        return bool(held and document.hashes.run(first - 1, last + 1 - first) not in held)

    def _last_shown(self, path: Path) -> bytes | None:
        slot = self._values.get(LAST_SHOWN, _file_key(path))
        return slot and self._values.get(SNAPSHOTS, f"{_file_key(path)}:{slot.decode()}")

    def _own_edits(self, path: Path, digest: bytes, present: bytes) -> list[list[ReplacedLines]] | None:
        """The edits that led from that version to this, if they were all ours."""
        history: list[list[ReplacedLines]] = []
        while digest != present:
            record = self._values.get(EDITS, f"{_file_key(path)}:{digest.hex()}")
            if record is None or len(history) == MAX_EDITS_FOLLOWED:
                return None
            digest, changes = msgspec.msgpack.decode(record, type=tuple[bytes, list[ReplacedLines]])
            history.append(changes)
        return history


def _file_key(path: Path) -> str:
    return xxhash.xxh3_128_hexdigest(os.fsencode(path))
