"""Where a brain's files live, and which of them count."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

from aurelio.core.errors import InputError, StoreError
from aurelio.core.home import OUTLINES, Home, create_untracked, write_atomically
from aurelio.core.tools import LOCAL_OWNER

if TYPE_CHECKING:
    from aurelio.core.settings import Settings

WORKSPACE_BRAIN = ".aurelio/brain"
# On a central server, the copies of a user's workspaces lie in this part of their personal folder.
WORKSPACES = "workspaces"
LIBRARY = "library"
SUMMARIES = "conversations"
# In a project, what sync brings lies in this part, which Git ignores.
FROM_SERVER = "from-server"
STATE = ".state"
ID_RANGE = 10**12  # decimal ids cost a model half the tokens of hexadecimal ones
MAX_FILE_BYTES = 64 * 2**20

_UNUSABLE_PART = re.compile(r"^\.|^$|[\x00-\x1f\\\ud800-\udfff]")
_PLAIN_OWNER = re.compile(r"[a-z0-9][a-z0-9_.@-]{0,63}")


def digest_of(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def slug(text: str, limit: int = 48) -> str:
    """A file name that is valid everywhere."""
    return "-".join(re.findall(r"[^\W_]+", text.lower()))[:limit].strip("-") or "untitled"


def brain_folders(home: Home, settings: "Settings") -> list[Path]:
    """The local user's personal folder, and the parent of every other user's."""
    base = (settings.memory.folder or home.state).resolve()
    return [base / "brain", base / "brains"]


def personal_folder(home: Home, settings: "Settings", owner: str = LOCAL_OWNER) -> Path:
    local, users = brain_folders(home, settings)
    if owner == LOCAL_OWNER:
        return local
    # The digest keeps apart names that a slug, or a file system that ignores case, would merge.
    plain = _PLAIN_OWNER.fullmatch(owner)
    return users / (owner if plain else f"{slug(owner)}+{digest_of(owner.encode())}")


def personal_folders(home: Home, settings: "Settings") -> list[Path]:
    """Everyone's, as far as they exist."""
    local, users = brain_folders(home, settings)
    return [folder for folder in (local, *sorted(users.glob("*/"))) if os.path.isdir(folder)]


def workspace_folder(root: Path) -> Path:
    return inside(root.resolve(), WORKSPACE_BRAIN)


def find_workspace(start: Path) -> Path | None:
    """The project that this folder is part of, if any."""
    for folder in (start, *start.parents):
        if (folder / WORKSPACE_BRAIN).is_dir() or (folder / ".git").exists():
            return folder
    return None


def register_workspace(home: Home, folder: Path) -> None:
    """Note a workspace's brain, so that the local server shows it too."""
    record = home.folder("workspaces") / digest_of(os.fsencode(folder))
    if not record.exists():
        write_atomically(record, os.fsencode(folder))


def register_current_workspace(home: Home) -> None:
    if root := find_workspace(Path.cwd()):
        register_workspace(home, root.resolve() / WORKSPACE_BRAIN)


def registered_workspaces(home: Home) -> list[Path]:
    return sorted(
        Path(os.fsdecode(record.read_bytes())) for record in home.folder("workspaces").glob("[!.]*")
    )


def known_workspaces(home: Home) -> list[Path]:
    return list(filter(_is_usable, registered_workspaces(home)))


def _is_usable(folder: Path) -> bool:
    """One project that is out of reach must not spoil the search of all. One that is gone is just empty."""
    try:
        os.scandir(folder).close()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return folder.resolve() == folder


def inside(folder: Path, name: str) -> Path:
    """A cloned project may hold links to anywhere, so none is followed."""
    path = folder / name
    if path.resolve() != folder.resolve() / name:
        raise InputError(f"{path} is, or lies behind, a symbolic link. The brain holds plain files only.")
    return path


def file_in(folder: Path, name: str) -> Path:
    if any(_UNUSABLE_PART.search(part) for part in name.split("/")):
        raise InputError(f"{name!r} is not a usable name for a file in the brain.")
    return inside(folder, name)


def area_of(name: str) -> str:
    """The top folder of a file's name, as seen from its own workspace."""
    parts = own_name(name).split("/")
    return parts[2] if parts[0] == WORKSPACES and len(parts) > 2 else parts[0]


def own_name(name: str) -> str:
    return name.removeprefix(f"{FROM_SERVER}/")


def places(name: str) -> tuple[str, str]:
    """Where a file may lie. If it is in both places, the first counts."""
    return own_name(name), f"{FROM_SERVER}/{own_name(name)}"


def name_beside(name: str, why: str, digest: str) -> str:
    """The name of a second version of a file. `why` is "conflict" or "restored"."""
    return f"{name[:-3]}.{why}-{digest[:8]}{name[-3:]}"


def original_name(name: str) -> str:
    return re.sub(r"\.(?:conflict|restored)-[0-9a-f]{8}", "", name)


def entry_number(folder: Path, name: str) -> int:
    return xxhash.xxh3_64_intdigest(os.fsencode(folder / own_name(name))) % ID_RANGE


def stamp_of(status: os.stat_result) -> int:
    """Changes whenever the file does."""
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size))


def scan(folder: Path, skipped_areas: tuple[str, ...], prefix: str = "") -> dict[str, int]:
    """The stamps of a folder's files, by relative name."""
    found: dict[str, int] = {}
    with suppress(FileNotFoundError), os.scandir(folder) as children:
        for child in children:
            if _UNUSABLE_PART.search(child.name):
                continue
            name = prefix + child.name
            if child.is_file(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    found[name] = stamp_of(child.stat())
            elif child.is_dir(follow_symlinks=False) and area_of(name) not in skipped_areas:
                found |= scan(Path(child.path), skipped_areas, f"{name}/")
    return found


def read_file(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MB.")
    return path.read_bytes()


def write_file(folder: Path, name: str, content: bytes) -> None:
    path, top = file_in(folder, name), name.partition("/")[0]
    if top in (FROM_SERVER, OUTLINES):
        create_untracked(folder / top)
    write_atomically(path, content)


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot use {error.filename or 'the brain'}: {error.strerror or error}.") from error


def private_folder(folder: Path) -> Path:
    """Where a brain keeps its lock and what it knows of other copies. Git ignores it."""
    private = inside(folder, STATE)
    create_untracked(private)
    return private


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Held, across processes and hosts, from checking a file until replacing it."""
    from filelock import FileLock

    with disk_errors(), FileLock(inside(private_folder(folder), "lock"), timeout=30):
        yield
