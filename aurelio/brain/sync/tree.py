"""One side of a sync: the files of a folder, changed only if they are still as the other side saw them."""

import os
import secrets
import socket
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from aurelio.brain import folders
from aurelio.brain.brain import Brain
from aurelio.brain.events import EventLog
from aurelio.brain.folders import FROM_SERVER
from aurelio.brain.sync.protocol import BATCH_BYTES, MAX_SYNCED_BYTES, UNAVAILABLE, Digests, FileChange
from aurelio.core.errors import InputError
from aurelio.core.home import OUTLINES, write_atomically

NOT_SYNCED = (folders.LIBRARY, folders.WORKSPACES, folders.SUMMARIES)


def is_outline(name: str) -> bool:
    return name.startswith(f"{OUTLINES}/")


def is_synced(name: str) -> bool:
    area = name.partition("/")[0]
    return is_outline(name) or (name.lower().endswith(".md") and area not in (*NOT_SYNCED, FROM_SERVER))


class SyncTree:
    """Names are the same on every side. In a project, the file `NAME` may lie at `from-server/NAME`."""

    def __init__(self, brain: Brain, folder: Path, workspace: str = "") -> None:
        """With `workspace`, the tree is the server's copy of that workspace, inside `folder`."""
        self.brain = brain
        self.folder = folder
        self.prefix = f"{folders.WORKSPACES}/{workspace}/" if workspace else ""
        self.root = folders.inside(folder, self.prefix)
        self.state = folders.inside(self.root, folders.STATE)
        self.events = EventLog(brain.personal, folder, workspace)
        self.is_project = folder != brain.personal

    def seed(self) -> bytes:
        seed = self.state_file("seed")
        if not seed.exists():
            with folders.locked(self.folder):
                if not seed.exists():
                    write_atomically(seed, secrets.token_hex(16).encode())
        return seed.read_bytes()

    def identity(self) -> str:
        """Differs between any two folders, even if one was copied from the other."""
        return folders.digest_of(self.seed() + os.fsencode(f"{socket.gethostname()}{self.folder}"))

    def state_file(self, name: str) -> Path:
        """It lies in the tree, so whoever deletes the tree also deletes the record of what was in it."""
        return folders.inside(folders.private_folder(self.root), name)

    def snapshot(self) -> tuple[Digests, set[str]]:
        """The files and the events, with no forget between the two."""
        while True:
            before, files = self._logged(), self.digests()
            if self._logged() == before:
                return files, before

    def digests(self) -> Digests:
        return self.received() | self._digests(self.root)

    def received(self) -> Digests:
        """The files in `from-server/`."""
        return self._digests(folders.inside(self.root, FROM_SERVER)) if self.is_project else {}

    def is_in_place(self, name: str) -> bool:
        return (self.root / name).exists()

    def read(self, name: str) -> bytes | None:
        with suppress(OSError, InputError):
            return _read(folders.file_in(self.root, self._place(name)))
        return None

    def read_batch(self, names: Iterable[str]) -> dict[str, bytes | None]:
        """The first of these files, and as many more as fit in one message."""
        files: dict[str, bytes | None] = {}
        size = 0
        for name in names:
            content = self.read(name)
            size += len(content or b"")
            if files and size > BATCH_BYTES:
                break
            files[name] = content
        return files

    def apply(self, changes: Sequence[FileChange]) -> dict[str, str]:
        """Returns the reason for each change that was not made."""
        refused, changed = {}, []
        for change in changes:
            try:
                changed.append(self._apply(change))
            except InputError as error:
                refused[change.name] = str(error)
            except OSError as error:
                refused[change.name] = f"It could not be written: {error.strerror}."
        self.brain.reindex(self.folder, changed)
        if any(change.expected and not is_outline(change.name) for change in changes):
            self.brain.erase_traces()
        return refused

    def move_received(self, name: str, digest: str, target: str | None) -> None:
        """Rename a file of `from-server/` or, without a target, delete it, if it still has this digest."""
        with folders.locked(self.folder):
            path = folders.file_in(self.root, f"{FROM_SERVER}/{name}")
            if path.exists() and folders.digest_of(content := path.read_bytes()) == digest:
                if target:
                    self.brain.trash.write(self.folder, f"{FROM_SERVER}/{target}", content)
                self.brain.trash.retire_spare(self.folder, name)
                path.unlink()

    def move_aside_for_git(self, name: str) -> None:
        """Git refuses to pull over an untracked file, even an equal one."""
        with folders.locked(self.folder):
            path = folders.file_in(self.root, name)
            folders.write_file(self.root, f"{FROM_SERVER}/{name}", path.read_bytes())
            path.unlink()

    def adopt(self, old: "SyncTree", names: Sequence[str]) -> None:
        """Move files here from another of the server's workspaces. One that differs here stays there."""
        moved = []
        with folders.locked(self.folder):
            for name in names:
                content = old.read(name)
                if content is not None and (not self.is_in_place(name) or self.read(name) == content):
                    folders.write_file(self.folder, self.prefix + name, content)
                    (old.root / name).unlink()
                    moved.append(name)
        self.brain.reindex(self.folder, [tree.prefix + name for name in moved for tree in (old, self)])

    def _logged(self) -> set[str]:
        with folders.locked(self.folder):
            return self.events.read()

    def _digests(self, root: Path) -> Digests:
        stamps, known = folders.scan(root, NOT_SYNCED), _digest_cache(root)
        digests = {}
        for name in filter(is_synced, stamps):
            stamp, digest = known.get(name, (None, ""))
            if stamp != stamps[name]:
                content = _read(root / name)
                digest = UNAVAILABLE if content is None else folders.digest_of(content)
                known[name] = (stamps[name], digest)
            digests[name] = digest
        return digests

    def _apply(self, change: FileChange) -> str:
        if len(change.content or b"") > MAX_SYNCED_BYTES:
            raise InputError(f"It is over {MAX_SYNCED_BYTES // 2**20} MB.")
        with folders.locked(self.folder):
            name = self.prefix + self._place(change.name)
            path = folders.file_in(self.folder, name)
            current = folders.digest_of(path.read_bytes()) if path.exists() else None
            if current != change.expected:
                raise InputError("It changed during the sync, and is left for the next one.")
            if change.content is not None:
                self.brain.trash.write(self.folder, name, change.content)
            elif current:
                self.brain.trash.discard(self.folder, name)
            self.events.add(change.events)
        return name

    def _place(self, name: str) -> str:
        """What is new to a project goes where Git ignores it, so that it is never in the way of a pull."""
        if not is_synced(name):
            raise InputError("Only Markdown files and outlines are synced, and no summaries.")
        if self.is_project and not is_outline(name) and not self.is_in_place(name):
            return f"{FROM_SERVER}/{name}"
        return name


def _read(path: Path) -> bytes | None:
    with suppress(OSError):
        if path.stat().st_size <= MAX_SYNCED_BYTES:
            return path.read_bytes()
    return None


@lru_cache(maxsize=256)
def _digest_cache(root: Path) -> dict[str, tuple[int, str]]:
    """Each file's stamp and digest, so that an unchanged file is read only once."""
    return {}
