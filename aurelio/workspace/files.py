"""Edits of whole files: renaming, deleting and overwriting. They act only on the version that was read."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from aurelio.core.errors import InputError
from aurelio.workspace.anchors import Snapshots
from aurelio.workspace.document import read_bytes
from aurelio.workspace.edits import Edit
from aurelio.workspace.root import Root
from aurelio.workspace.transaction import Write


class Removal(NamedTuple):
    """A file that is renamed to `target` or, without one, deleted."""

    number: int  # of its edit
    path: Path
    data: bytes
    target: Path | None


def check_writable(path: Path, name: str) -> None:
    if ".git" in name.lower().split("/"):
        raise InputError(f"{name} belongs to Git. Change it with git itself.")
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"{name} is read-only.")


def check_unchanged(path: Path, name: str, data: bytes, snapshots: Snapshots, must_be_read: bool) -> None:
    known = snapshots.is_as_read(path, data)
    if known is False:
        raise InputError(f"{name} has changed since it was read. Read it again first.")
    if known is None and must_be_read and data:
        raise InputError(f"{name} has not been read. Read it before you overwrite it.")


def removal(number: int, edit: Edit, root: Root, snapshots: Snapshots) -> Removal:
    for given in filter(None, (edit.path, edit.to)):
        if (root.folder / given).is_symlink():  # following it would remove another file than the one named
            raise InputError(f"{given} is a symbolic link. Name the file itself.")
    path, target = root.resolve(edit.path), root.resolve(edit.to) if edit.to else None
    name = root.name_of(path)
    if path.is_dir() or (edit.to or "").endswith(("/", os.sep)):
        raise InputError("Directories cannot be renamed or deleted. Give each file, and its whole new path.")
    check_writable(path, name)
    if target:
        check_writable(target, root.name_of(target))
    data = read_bytes(path, name)
    check_unchanged(path, name, data, snapshots, must_be_read=False)
    return Removal(number, path, data, target)


def with_removals(writes: Mapping[Path, Write], removals: Mapping[Path, Removal], root: Root) -> list[Write]:
    """A file may take the place of one that the same batch renames or deletes."""
    final = dict(writes) | {path: Write(path, each.data, None) for path, each in removals.items()}
    for number, path, data, target in removals.values():
        if target is None:
            continue
        there = final.get(target)
        if there.after is not None if there else os.path.lexists(target):
            raise InputError(f"Edit {number}: {root.name_of(target)} exists. Delete it in the same batch.")
        content = writes[path].after if path in writes else data
        final[target] = Write(target, there.before if there else None, content, source=path)
    return [write for write in final.values() if write.after != write.before]
