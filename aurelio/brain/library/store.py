"""One person's documents on disk, a folder each. Every change replaces one small file, atomically.

ID/original.*, cover.jpg     as added
ID/document.json             written last: the document exists once this does
ID/layout.json, text.json    the outline and page sizes; each part's text
ID/embedded.json             the annotations that came inside a PDF
ID/place.json                where the reader is
ID/annotations/NAME.json
ID/changes.json              the keys of the latest changes to annotations
ID/extracted.json            the notes as they were last written, to tell them from edits by hand
removed/ID.json              what the notes of a removed document need if it is added again
"""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from aurelio.brain.folders import disk_errors
from aurelio.brain.library.changes import AnnotationChange
from aurelio.brain.library.model import (
    MAX_COMMENT_CHARS,
    Annotation,
    Document,
    Layout,
    Place,
    has_words,
)
from aurelio.core.errors import InputError, StoreError
from aurelio.core.home import write_atomically

T = TypeVar("T")
# Version 2 only added optional fields, so JSON files of version 1 are read as they are.
VERSION = 2
REMEMBERED_CHANGES = 1_000
MAX_ANNOTATIONS = 10_000
DOCUMENT_ID = re.compile(r"[0-9a-f]{16}")
ANNOTATION_ID = re.compile(r"[0-9a-z]{8,32}")
ORIGINALS = {"pdf": "original.pdf", "epub": "original.v2.epub", "markdown": "original.v2.md"}


class MissingError(InputError):
    """There is no such document."""


class Stored(msgspec.Struct, Generic[T]):
    version: int
    data: T


class Removed(msgspec.Struct):
    annotations: list[Annotation]
    extracted: dict[str, str]
    original: str  # the stored file's name


class DocumentStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def documents(self) -> list[Document]:
        """Most recently read or added first."""
        found = [self.find(path.parent.name) for path in self.folder.glob("*/document.json")]
        return sorted(filter(None, found), key=lambda each: -(each.place.time if each.place else each.added))

    def find(self, id: str) -> Document | None:
        if not DOCUMENT_ID.fullmatch(id) or not (document := self.load(id, "document", Document)):
            return None
        if document.unsearchable is None and document.state in ("searchable", "scanned"):  # version 1
            texts = self.texts(document) if document.format == "pdf" else []
            document.note_unsearchable([part for part, text in enumerate(texts) if not has_words(text)])
            with suppress(StoreError):
                self.save(id, "document", document)
        document.place = self.load(id, "place", Place)
        document.annotations = len(self._annotation_files(id))
        return document

    def get(self, id: str) -> Document:
        if document := self.find(id):
            return document
        raise MissingError("This document is not in the library.")

    def original(self, id: str, format: str) -> Path:
        old = self.folder / id / ORIGINALS[format].replace(".v2", "")
        return old if old.exists() else self.folder / id / ORIGINALS[format]

    def new_original(self, id: str, format: str) -> Path:
        """A document that comes back takes its former name, which decides how its text is read."""
        removed = self.load("removed", id, Removed)
        return self.folder / id / removed.original if removed else self.original(id, format)

    def cover(self, id: str) -> Path:
        return self.folder / id / "cover.jpg"

    def layout(self, document: Document) -> Layout:
        if layout := self.load(document.id, "layout", Layout):
            return layout
        raise StoreError(f"{self.folder / document.id} is incomplete. Remove the document and add it again.")

    def texts(self, document: Document) -> list[str]:
        return self.load(document.id, "text", list[str]) or []

    def extracted(self, document: Document) -> dict[str, str]:
        return self.load(document.id, "extracted", dict[str, str]) or {}

    def set_place(self, document: Document, place: Place) -> None:
        check_part(document, max(place.part, place.page or 0))
        self.save(document.id, "place", msgspec.structs.replace(place, time=time.time()))

    def annotations(self, document: Document) -> list[Annotation]:
        """In reading order."""
        names = (f"annotations/{path.stem}" for path in self._annotation_files(document.id))
        found = filter(None, (self.load(document.id, name, Annotation) for name in names))
        return sorted(found, key=lambda each: (each.part, each.start, each.created, each.id))

    def annotate(self, document: Document, id: str, annotation: Annotation) -> Annotation:
        """Create or replace. The client names the annotation, so a retry cannot add a second one."""
        with self.locked(f"{document.id}/.annotating"):
            earlier = self.load(document.id, annotation_name(id), Annotation)
            return self._write(document, id, msgspec.structs.replace(annotation, created=0.0), earlier)

    def apply(self, document: Document, change: AnnotationChange) -> Annotation | None:
        """The annotation as it is afterwards, or None if there is none."""
        with self.locked(f"{document.id}/.annotating"):
            stored = self.load(document.id, annotation_name(change.id), Annotation)
            applied = self.load(document.id, "changes", list[str]) or []
            if change.key in applied:
                return stored
            if result := change.applied_to(stored):
                result = self._write(document, change.id, result, stored)
            else:
                self.remove_annotation(document, change.id)
            self.save(document.id, "changes", [*applied, change.key][-REMEMBERED_CHANGES:])
            return result

    def _write(self, document: Document, id: str, new: Annotation, earlier: Annotation | None) -> Annotation:
        check_annotation(document, new)
        if not earlier and document.annotations >= MAX_ANNOTATIONS:
            raise InputError(f"A document holds at most {MAX_ANNOTATIONS:,} annotations.")
        document.annotations += not earlier
        # An annotation that is brought back keeps its time.
        created = (
            earlier.created if earlier else new.created if 0 < new.created < time.time() else time.time()
        )
        new = msgspec.structs.replace(new, id=id, created=created, embedded=False)
        self.save(document.id, annotation_name(id), new)
        return new

    def remove_annotation(self, document: Document, id: str) -> None:
        (self.folder / document.id / f"{annotation_name(id)}.json").unlink(missing_ok=True)

    def keep_removed(self, id: str, removed: Removed) -> None:
        with disk_errors():
            (self.folder / "removed").mkdir(mode=0o700, exist_ok=True)
        self.save("removed", id, removed)

    def restore_removed(self, id: str) -> None:
        if removed := self.load("removed", id, Removed):
            for annotation in removed.annotations:
                self.save(id, annotation_name(annotation.id), annotation)
            self.save(id, "extracted", removed.extracted)

    def forget_removed(self, id: str) -> None:
        (self.folder / "removed" / f"{id}.json").unlink(missing_ok=True)

    def discard(self, id: str) -> None:
        (self.folder / id / "document.json").unlink(missing_ok=True)
        shutil.rmtree(self.folder / id, ignore_errors=True)

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        """For work of several steps, which the server and the command line may start at once."""
        from filelock import FileLock

        with disk_errors(), FileLock(self.folder / name):
            yield

    def load(self, id: str, name: str, shape: type[T]) -> T | None:
        path = self.folder / id / f"{name}.json"
        try:
            stored = msgspec.json.decode(path.read_bytes(), type=Stored[msgspec.Raw])
            if stored.version > VERSION:
                raise StoreError(f"{path} was written by a newer Aurelio. Upgrade this one.")
            return msgspec.json.decode(stored.data, type=shape)
        except FileNotFoundError:
            return None
        except (OSError, msgspec.DecodeError) as error:
            raise StoreError(f"Cannot read {path}: {error}.") from error

    def save(self, id: str, name: str, value: Any) -> None:
        path = self.folder / id / f"{name}.json"
        if not (self.folder / id).is_dir():
            raise MissingError("This document has been removed from the library.")
        try:
            write_atomically(path, msgspec.json.encode(Stored(VERSION, value)))
        except OSError as error:
            raise StoreError(f"Cannot write {path}: {error.strerror}.") from error

    def _annotation_files(self, id: str) -> list[Path]:
        return list((self.folder / id / "annotations").glob("*.json"))


def annotation_name(id: str) -> str:
    if not ANNOTATION_ID.fullmatch(id):
        raise InputError("An annotation's id is 8 to 32 lower-case letters and digits.")
    return f"annotations/{id}"


def check_annotation(document: Document, annotation: Annotation) -> None:
    check_part(document, annotation.part)
    if annotation.end_part is not None:
        check_part(document, annotation.end_part)
        if annotation.end_part <= annotation.part:
            raise InputError("An annotation's end_part must come after its part.")
    elif annotation.kind == "highlight" and annotation.end <= annotation.start:
        raise InputError("A highlight's end must come after its start.")
    if annotation.kind == "drawing" and not annotation.points:
        raise InputError("A drawing needs at least one point.")
    if len(annotation.comment) > MAX_COMMENT_CHARS:
        raise InputError(f"A comment holds at most {MAX_COMMENT_CHARS:,} characters.")


def check_part(document: Document, part: int) -> None:
    if not 0 <= part < document.parts:
        raise InputError(f"The document has no part {part}: they run from 0 to {document.parts - 1}.")
