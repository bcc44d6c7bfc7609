"""A backup is a zip file: a manifest, the settings, the store's records and the brains' files."""

import os
import shutil
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import msgspec

from aurelio import __version__
from aurelio.adapters.agents import AGENTS
from aurelio.adapters.stores import open_store
from aurelio.brain import folders
from aurelio.brain.git import Checkout
from aurelio.brain.maintenance import maintain
from aurelio.core.errors import InputError
from aurelio.core.home import Home, create_untracked
from aurelio.core.settings import Config
from aurelio.server import backup_brains
from aurelio.server.backup_brains import PROJECTS, SavedProject
from aurelio.server.backup_records import Line, RequestLine, ResultLine, ValueLine, export_lines, merge_lines
from aurelio.server.tokens import SPACE as TOKENS
from aurelio.server.tokens import Token, Tokens

FORMAT = 2
MANIFEST, SETTINGS, RECORDS = "manifest.json", "aurelio.toml", "records.jsonl"
MAX_MANIFEST_BYTES = 16 * 2**20
MAX_LINE_BYTES = 512 * 2**20


class Manifest(msgspec.Struct):
    format: int
    aurelio: str
    created: float
    projects: list[SavedProject] = []


@dataclass
class BackupContents:
    lines: Counter[type] = field(default_factory=Counter)
    files: int = 0
    kept: list[Path] = field(default_factory=list)  # files that a restore did not replace
    tokens: list[Token] = field(default_factory=list)  # that a restore put in force
    projects: list[Path] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # projects that a backup could not read, and why
    displaced: dict[Path, Path] = field(default_factory=dict)  # where a restore put those that are not here

    def count(self, lines: Iterator[Line]) -> Iterator[Line]:
        for line in lines:
            self.lines[type(line)] += 1
            yield line

    def __str__(self) -> str:
        return (
            f"{self.lines[ResultLine]:,} results, {self.lines[RequestLine]:,} requests, {self.files:,} files"
        )


def create_backup(home: Home, config: Config, target: Path) -> BackupContents:
    projects, files, left_out = backup_brains.project_files(home)
    contents = BackupContents(projects=[project.path for project in projects], left_out=left_out)
    with folders.disk_errors():
        files |= {SETTINGS: config.file} | backup_brains.personal_files(home, config.settings)
        place = Path(os.path.realpath(target))
        if os.path.isdir(place.parent) and (checkout := Checkout.of(place.parent)):
            checkout.exclude(place.name)
    with (
        closing(open_store(config.settings.store, home)) as store,
        _replacing(target) as draft,
        ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive,
    ):
        archive.writestr(MANIFEST, msgspec.json.encode(Manifest(FORMAT, __version__, time.time(), projects)))
        with archive.open(RECORDS, "w", force_zip64=True) as records:
            for line in contents.count(export_lines(store, config.settings.store.retention_days)):
                records.write(msgspec.json.encode(line) + b"\n")
        for name, path in files.items():
            try:
                archive.write(path, name)
                contents.files += 1
            except FileNotFoundError:
                continue  # no settings file, or a memory that was just forgotten
            except PermissionError as error:
                raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return contents


def restore_backup(home: Home, config_file: Path, source: Path, force: bool) -> BackupContents:
    contents = BackupContents()

    def restore_file(member: ZipInfo, path: Path, replace: bool) -> None:
        if path.is_file() and _checksum(path) == member.CRC:
            return
        if path.exists() and not replace:
            contents.kept.append(path)
            return
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with archive.open(member) as saved, _replacing(path) as draft:
            shutil.copyfileobj(saved, draft)
        written = time.mktime((*member.date_time, 0, 0, -1))  # summaries expire by it
        os.utime(path, (written, written))
        contents.files += 1

    with _opened(source) as (archive, manifest):
        members = {member.filename: member for member in archive.infolist() if not member.is_dir()}
        home.folder()
        if SETTINGS in members:
            restore_file(members[SETTINGS], config_file, force)
        settings = Config(config_file, agents=AGENTS).settings
        with closing(open_store(settings.store, home)) as store:
            tokens = Tokens(store, home)
            merge_lines(store, _taking_tokens(contents.count(_lines(archive)), tokens, contents))
            tokens.forget_former_users()
        projects = {
            str(number): _project_folder(home, project, contents)
            for number, project in enumerate(manifest.projects)
        }
        for name, member in members.items():
            top, number, rest = [*name.split("/", 2), "", ""][:3]
            if top == PROJECTS and number in projects:
                path = folders.file_in(projects[number], rest)
                if rest != folders.own_name(rest):
                    create_untracked(projects[number] / folders.FROM_SERVER)
                restore_file(member, path, force)
            elif place := backup_brains.personal_path(folders.brain_folders(home, settings), name):
                path, is_sync_record = place
                if not (is_sync_record and path.exists()):
                    restore_file(member, path, force)
    maintain(home, settings, force=True)
    return contents


def _taking_tokens(lines: Iterator[Line], tokens: Tokens, contents: BackupContents) -> Iterator[Line]:
    """Restores the tokens, and passes on the other lines."""
    for line in lines:
        if not (isinstance(line, ValueLine) and line.space == TOKENS):
            yield line
        elif token := tokens.restore(line.name, line.value):
            contents.tokens.append(token)


def _project_folder(home: Home, project: SavedProject, contents: BackupContents) -> Path:
    if root := backup_brains.project_root(home, project):
        contents.projects.append(root)
    else:
        root = contents.displaced[project.path] = backup_brains.stand_in_root(home, project)
    folder = folders.workspace_folder(root)
    folders.register_workspace(home, folder)
    return folder


@contextmanager
def _opened(source: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Checks the whole file first, so that a damaged one changes nothing."""
    try:
        with ZipFile(source) as archive:
            if MANIFEST not in archive.namelist():
                raise BadZipFile("it has no manifest")
            with archive.open(MANIFEST) as file:
                manifest = msgspec.json.decode(file.read(MAX_MANIFEST_BYTES), type=Manifest)
            if manifest.format > FORMAT:
                raise InputError(f"{source} was made by Aurelio {manifest.aurelio}. Upgrade this one first.")
            if RECORDS not in archive.namelist():
                raise BadZipFile("it has no records")
            if damaged := archive.testzip():
                raise BadZipFile(f"{damaged} fails its checksum")
            yield archive, manifest
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, msgspec.DecodeError) as error:
        raise InputError(f"{source} is damaged, or is not an Aurelio backup: {error}.") from error
    except OSError as error:
        raise InputError(f"Cannot use {error.filename or source}: {error.strerror}.") from error


def _lines(archive: ZipFile) -> Iterator[Line]:
    decoder = msgspec.json.Decoder(Line)
    with archive.open(RECORDS) as records:
        while line := records.readline(MAX_LINE_BYTES):
            yield decoder.decode(line)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A private file that takes the path's place only once it is complete."""
    try:
        target = path.resolve()
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file.")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".aurelio-") as folder:
            Path(folder, ".gitignore").write_text("*\n")  # in case a kill leaves the folder behind
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
