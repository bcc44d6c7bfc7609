"""A document's highlights and comments as a Markdown file in the brain.

The file is the user's to edit. The store remembers each note as it was written, so that a later extraction
can tell edits in the file from changes in the reader.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from aurelio.brain import folders
from aurelio.brain.entries import Entry
from aurelio.brain.library.model import Document
from aurelio.brain.library.note_format import format_notes, introduction
from aurelio.brain.library.note_merge import NoteConflict, NoteMerge, Side
from aurelio.core.errors import InputError
from aurelio.core.words import plural

if TYPE_CHECKING:
    from aurelio.brain.library.library import Library

OUTCOMES = ("added", "updated", "removed", "taken from the reader", "kept as in the file")


class NoNotesError(InputError):
    """There is nothing to extract."""


class Notes(Struct):
    entry: Entry
    text: str
    folders: list[str]  # where the file could be kept, the personal folder first
    conflicts: list[NoteConflict]
    report: str


def find_file(library: "Library", document: Document) -> tuple[Entry, str] | None:
    """The file may have been renamed, so failing its name it is known by its source."""
    if found := library.brain.find(file_name(document)):
        return found
    library.brain.refresh()
    entry = entry_about(library, document.id)
    return library.brain.read(entry.id) if entry else None


def entry_about(library: "Library", id: str) -> Entry | None:
    return next((entry for entry in library.brain.entries("note") if entry.source == f"library:{id}"), None)


def find_notes(library: "Library", document: Document) -> Notes | None:
    """The file as it is, with the changes that an extraction would hold back."""
    if not (found := find_file(library, document)):
        return None
    wanted = format_notes(document, library.store.layout(document), library.annotations(document))
    conflicts = NoteMerge(found[1], library.store.extracted(document), wanted, {}).conflicts
    return Notes(*found, possible_folders(library), conflicts, held_back(conflicts).strip())


def extract_notes(library: "Library", document: Document, choices: Mapping[str, Side] | None = None) -> Notes:
    """`choices` settles conflicts, by their keys."""
    store, brain = library.store, library.brain
    with store.locked(f"{document.id}/.extracting"):
        wanted = format_notes(document, store.layout(document), library.annotations(document))
        if found := find_file(library, document):
            merge = NoteMerge(found[1], store.extracted(document), wanted, choices or {})
            entry = found[0]
            if merge.text.strip() != found[1].strip():
                entry = brain.edit(entry.id, merge.text, digest=entry.digest)
        elif wanted:
            merge = NoteMerge(introduction(document), {}, wanted, {})
            title = f"Notes on {document.title}"
            entry = brain.write(file_name(document), merge.text, title, document.tags, document.source)
        else:
            raise NoNotesError(f"{document.title} has no highlights, comments or bookmarks yet.")
        store.save(document.id, "extracted", merge.written)
        done = ", ".join(f"{merge.counts[verb]} {verb}" for verb in OUTCOMES if merge.counts[verb])
        report = f"{done or 'Nothing new'}.{held_back(merge.conflicts)}"
        return Notes(*brain.read(entry.id), possible_folders(library), merge.conflicts, report)


def held_back(conflicts: list[NoteConflict]) -> str:
    return f" {plural(len(conflicts), 'change')} held back until you choose a version." if conflicts else ""


def move_notes(library: "Library", document: Document, folder: Path) -> Notes:
    """To another of the folders that this brain sees: a project's, or the personal one."""
    notes = find_notes(library, document)
    if not notes or str(folder) not in notes.folders:
        raise InputError("Extract the notes first, and choose one of the brain's own folders.")
    name = file_name(document)
    if Path(notes.entry.path) not in [folder / place for place in folders.places(name)]:
        library.brain.move(notes.entry.id, folder, name)
    return find_notes(library, document) or notes


def possible_folders(library: "Library") -> list[str]:
    existing = (folder for folder in library.brain.visible if folder.parent.parent.is_dir())
    return [str(folder) for folder in dict.fromkeys((library.brain.personal, *existing))]


def file_name(document: Document) -> str:
    return f"notes/{folders.slug(document.title)}-{document.id[:8]}.md"
