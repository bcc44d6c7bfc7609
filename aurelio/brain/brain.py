"""The brain as one caller sees it: a folder to save in, and the folders to search."""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from aurelio.brain import events, folders, index, markdown
from aurelio.brain.entries import Entry, Hit, NotFoundError, Section
from aurelio.brain.passages import join_sections
from aurelio.brain.search import find_hits, refresh_hits
from aurelio.brain.trash import Trash
from aurelio.core.errors import InputError
from aurelio.core.home import Home
from aurelio.core.settings import Settings
from aurelio.core.tools import LOCAL_OWNER

MAX_TEXT_CHARS = 20_000_000
MAX_QUERY_CHARS = 2000
MAX_TAGS = 32
MAX_HITS = 50
DEFAULT_HITS = 8

_ENTRY_ID = re.compile(r"m([0-9]{1,13})(?:@[0-9]{1,9})?")


def open_brain(
    home: Home, settings: Settings, owner: str = LOCAL_OWNER, workspace: Path | None = None
) -> "Brain":
    """A workspace sees itself and the personal folder. Without one, the local user sees every workspace."""
    with folders.disk_errors():
        personal = folders.personal_folder(home, settings, owner)
        search_index = index.Index(home.folder("index"), personal)
        if owner != LOCAL_OWNER:
            return Brain(search_index, personal, personal)
        root = workspace or settings.memory.workspace
        folder = folders.workspace_folder(root) if root else personal
        if root:
            folders.register_workspace(home, folder)
        if not workspace:
            return Brain(search_index, folder, personal, folders.known_workspaces(home))
        brain = Brain(search_index, folder, personal)
        if (personal / folders.WORKSPACES).is_dir():  # other machines sync with this one
            from aurelio.brain.git import Checkout
            from aurelio.brain.identity import workspace_id

            brain.only_copy = workspace_id(workspace, Checkout.of(workspace))
        return brain


class Brain:
    def __init__(
        self, search_index: index.Index, folder: Path, personal: Path, others: Sequence[Path] = ()
    ) -> None:
        self.folder = folder
        self.personal = personal
        self.visible = list(dict.fromkeys((folder, personal, *others)))
        self.only_copy = ""  # if set, the only one of the synced workspaces that is searched
        self.trash = Trash(personal)
        self._index = search_index

    def personally(self) -> "Brain":
        """The personal folder alone."""
        return Brain(self._index, self.personal, self.personal)

    def search(self, query: str, limit: int = DEFAULT_HITS, kind: str | None = None) -> list[Hit]:
        query, scope = query[:MAX_QUERY_CHARS], self._scope(kind)
        with self._current() as db:
            for _ in range(3):
                with db:
                    db.execute("BEGIN")
                    hits = list(islice(find_hits(db, query, scope), min(max(limit, 1), MAX_HITS)))
                if not refresh_hits(db, hits):
                    break
        return hits

    def entries(self, kind: str | None = None, limit: int | None = None, offset: int = 0) -> list[Entry]:
        """Newest first, by the dates in the files."""
        condition, parameters = self._scope(kind)
        field = "coalesce(json_extract(CAST(entry AS TEXT), '$.{}'), 0)".format
        order = f"max({field('created')}, {field('revised')}) DESC, updated DESC, id"
        query = f"SELECT entry FROM files WHERE {condition} ORDER BY {order} LIMIT ? OFFSET ?"
        with self._current() as db:
            rows = db.execute(query, (*parameters, -1 if limit is None else limit, offset))
            return [index.decode_entry(entry) for (entry,) in rows]

    def counts(self) -> dict[str, int]:
        condition, parameters = self._scope()
        with self._current() as db:
            return dict(
                db.execute(f"SELECT kind, count(*) FROM files WHERE {condition} GROUP BY 1", parameters)
            )

    def read(self, entry_id: str) -> tuple[Entry, str]:
        return self._read(*self._locate(entry_id))

    def entry(self, entry_id: str) -> Entry:
        """Also of a file that cannot be read as text."""
        return self._entry(*self._locate(entry_id))

    def find(self, name: str) -> tuple[Entry, str] | None:
        place = self._place_of(name)
        return self._read(*place) if place else None

    def save(self, text: str, title: str | None = None, tags: Iterable[str] = ()) -> Entry:
        """Saving the same thing twice makes one memory."""
        text = _checked(text)
        if not text.strip():
            raise InputError("There is no text to save.")
        title = markdown.one_line(title) or markdown.title_of(*markdown.split_front_matter(text))
        name = f"memories/{folders.slug(title)}-{folders.digest_of((title + text).encode())[:8]}.md"
        if (earlier := self.find(name)) and earlier[1].strip() != text.strip():
            name = f"{name[:-3]}-{earlier[0].digest[:4]}.md"  # it was edited since, and the edit stays
        # It may already be here as a copy from the server.
        name = next((place for place in folders.places(name) if (self.folder / place).exists()), name)
        return self._write(self.folder, name, text, {"title": title, "tags": list(tags) or None})

    def write(self, name: str, text: str, title: str, tags: Iterable[str] = (), source: str = "") -> Entry:
        """Create or replace a file, such as `notes/x.md`, wherever it already is."""
        fields = {"title": title, "tags": list(tags) or None, "source": source}
        return self._write(*self._place_of(name) or (self.folder, name), text, fields)

    def edit(
        self,
        entry_id: str,
        text: str,
        title: str | None = None,
        tags: Iterable[str] | None = None,
        digest: str | None = None,
    ) -> Entry:
        """With the `digest` of the entry as it was read, a change made since is not overwritten."""
        fields = {"title": title, "tags": tags, "updated": markdown.now()}
        entry = self._write(*self._locate(entry_id), text, fields, digest)
        self.erase_traces()
        return entry

    def correct(self, entry_id: str, text: str, title: str | None, tags: Iterable[str] | None) -> Entry:
        """Replace a memory's text. The earlier text goes to the trash."""
        entry, earlier = self.read(entry_id)
        if not text.strip():
            raise InputError("There is no text to save. To delete a memory, forget it.")
        if not title and entry.title == markdown.title_of({}, earlier):  # it would go on stating the old fact
            title = markdown.title_of({}, _checked(text))
        with folders.disk_errors():
            self.trash.keep(*self._locate(entry_id), "replaced")
        return self.edit(entry_id, text, title, tags, entry.digest)

    def forget(self, entry_id: str) -> Entry:
        return self.forget_all([entry_id])[0]

    def forget_all(self, entry_ids: Iterable[str]) -> list[Entry]:
        """Delete them here and, with the next sync, everywhere. If one id is unknown, none is deleted."""
        places = dict.fromkeys(map(self._locate, entry_ids))
        entries = [self._entry(*place) for place in places]
        for place in places:
            self._delete(*place)
        self.erase_traces()
        return entries

    def restore(self, entry_id: str) -> Entry:
        with folders.disk_errors():
            return self._entry(*self.trash.restore(self.visible, entry_id))

    def move(self, entry_id: str, target: Path, name: str) -> Entry:
        """To another of the visible folders. Sync then deletes the old place's copies."""
        source = self._locate(entry_id)
        with folders.locked(target):
            if taken := [place for place in folders.places(name) if folders.file_in(target, place).exists()]:
                raise InputError(f"{target / taken[0]} already exists. Merge the two files by hand.")
            self.trash.write(target, name, (source[0] / source[1]).read_bytes())
        self._delete(*source)
        return self._entry(target, name)

    def index_document(
        self, key: str, title: str, sections: Iterable[Section], tags: Iterable[str] = (), source: str = ""
    ) -> Entry:
        """A book's text goes to the personal folder, so that it is not committed with a project."""
        return self.personally().write(f"documents/{key}.md", join_sections(sections), title, tags, source)

    def remove_document(self, key: str) -> None:
        self._delete(self.personal, f"documents/{key}.md")
        self.erase_traces()

    def reindex(self, folder: Path, names: Sequence[str]) -> None:
        """Take in at once files that were changed by other means."""
        with self._index.connect() as db:
            index.update(db, folder, [name for name in names if index.is_indexed(name)])

    def refresh(self) -> None:
        """Compare every file with the index now, however many there are."""
        with self._index.connect() as db:
            for folder in self.visible:
                index.sweep(db, folder)

    def erase_traces(self) -> None:
        """Remove the words of deleted texts from the index's file. It takes seconds for a large brain."""
        self._index.erase_traces()

    def discard_index(self) -> None:
        self._index.discard()

    def _scope(self, kind: str | None = None) -> tuple[str, list[str]]:
        condition, parameters = index.scope(self.visible, kind)
        if self.only_copy:
            condition += " AND (files.folder != ? OR files.name NOT GLOB ? OR files.name GLOB ?)"
            copies = folders.WORKSPACES
            parameters += [str(self.personal), f"{copies}/*", f"{copies}/{self.only_copy}/*"]
        return condition, parameters

    @contextmanager
    def _current(self) -> Iterator[sqlite3.Connection]:
        with self._index.connect() as db:
            for folder in self.visible:
                self._index.follow(db, folder)
            yield db

    def _place_of(self, name: str) -> tuple[Path, str] | None:
        places = ((folder, place) for folder in self.visible for place in folders.places(name))
        with folders.disk_errors():
            return next((place for place in places if folders.file_in(*place).is_file()), None)

    def _locate(self, entry_id: str) -> tuple[Path, str]:
        if number := _ENTRY_ID.fullmatch(entry_id.strip()):
            condition, parameters = self._scope()
            query = f"SELECT folder, name FROM files WHERE id = ? AND {condition}"
            for connect in (self._index.connect, self._current):
                with connect() as db:
                    row = db.execute(query, (int(number[1]), *parameters)).fetchone()
                    if row and folders.file_in(Path(row[0]), row[1]).is_file():
                        return Path(row[0]), row[1]
        raise NotFoundError(entry_id)

    def _entry(self, folder: Path, name: str) -> Entry:
        with self._index.connect() as db:
            index.update(db, folder, [name])
            query = "SELECT entry FROM files WHERE folder = ? AND name = ?"
            if row := db.execute(query, (str(folder), name)).fetchone():
                return index.decode_entry(row[0])
        raise NotFoundError(name)

    def _read(self, folder: Path, name: str) -> tuple[Entry, str]:
        with folders.disk_errors():
            return self._entry(folder, name), markdown.split_front_matter(index.load(folder / name))[1]

    def _write(
        self, folder: Path, name: str, text: str, given: Mapping[str, Any], digest: str | None = None
    ) -> Entry:
        if not index.is_indexed(name):
            raise InputError(f"{name} would not be searched: the brain indexes only Markdown files.")
        text, fields = _checked(text), _tidied(given)
        with folders.locked(folder):
            path = folders.file_in(folder, name)
            previous = index.load(path) if path.exists() else ""
            if digest is not None and digest != folders.digest_of(previous.encode()):
                raise InputError(f"{path} has changed since it was read. Read it again before saving.")
            content = markdown.compose(previous, fields, text)
            if content != previous:
                self.trash.write(folder, name, content.encode())
        return self._entry(folder, name)

    def _delete(self, folder: Path, name: str) -> None:
        with folders.locked(folder):
            path = folders.file_in(folder, name)
            if folders.area_of(name) == folders.SUMMARIES:
                path.unlink(missing_ok=True)
            elif path.exists():
                events.note_forgotten(self.personal, folder, name)
                self.trash.discard(folder, name)
        self.reindex(folder, [name])


def _checked(text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise InputError(f"The text has {len(text):,} characters; the limit is {MAX_TEXT_CHARS:,}.")
    plain = text.encode(errors="replace").decode().replace("\0", "\ufffd").removeprefix("\ufeff")
    return plain.replace("\r\n", "\n").replace("\r", "\n")


def _tidied(given: Mapping[str, Any]) -> dict[str, Any]:
    """A field given as None is left as it is in the file."""
    fields: dict[str, Any] = {}
    for name, value in given.items():
        if value is not None:
            fields[name] = list(markdown.tags_of(value)) if name == "tags" else markdown.one_line(value, 1000)
    if len(fields.get("tags", ())) > MAX_TAGS:
        raise InputError(f"Give at most {MAX_TAGS} tags.")
    return fields
