"""Adding, indexing and removing documents: each changes both the document store and the brain."""

import re
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import PurePath

from aurelio.brain.brain import Brain
from aurelio.brain.entries import Section
from aurelio.brain.folders import LIBRARY
from aurelio.brain.library.decoding import describe_unreadable
from aurelio.brain.library.incoming import IncomingFile
from aurelio.brain.library.model import (
    Annotation,
    Contents,
    Document,
    Format,
    Layout,
    has_words,
    plain,
    reader_path,
)
from aurelio.brain.library.note_format import link_to
from aurelio.brain.library.notes import find_file
from aurelio.brain.library.renderer import Renderer
from aurelio.brain.library.store import DocumentStore, MissingError, Removed
from aurelio.brain.library.terms import key_terms
from aurelio.core.errors import InputError
from aurelio.core.home import write_atomically

PAGES_AT_A_TIME = 25
MAX_TITLE_CHARS = 300
MAX_TAGS = 12
DOCUMENT_TERMS = 30
STILL_INDEXING = "Its text is still being indexed."
NO_TEXT = "It has no text, only pictures, so it can be read and drawn on but not searched."
CONTROL_CODES = re.compile("[\x00-\x1f\x7f-\x9f]")
# What authoring programs put in the title when the author gave none.
PLACEHOLDER_TITLE = re.compile(
    r"|untitled( document)?|unknown|microsoft word - .*|\S+\.(docx?|dvi|tex|pdf)", re.I
)


class Library:
    def __init__(self, brain: Brain) -> None:
        self.brain = brain
        self.store = DocumentStore(brain.personal / LIBRARY)

    def receive(self, filename: str, expected_size: int = 0) -> IncomingFile:
        return IncomingFile(self.store.folder, filename, expected_size)

    def add(self, incoming: IncomingFile, renderer: Renderer) -> tuple[Document, bool]:
        """The document, and whether it is new. It can be read at once, and searched after `index`."""
        id, format = incoming.finish()
        with self.store.locked(".adding"):
            if known := self.store.find(id):
                forgotten = known.state == "searchable" and not self.brain.find(f"documents/{id}.md")
                if forgotten or known.state == "failed":
                    known.state, known.problem = "indexing", STILL_INDEXING
                    self.store.save(id, "document", known)
                return known, False
            original = self.store.new_original(id, format)
            original.parent.mkdir(mode=0o700, exist_ok=True)
            incoming.path.replace(original)
            try:
                contents = renderer.contents(format, original)
            except InputError as error:
                self.store.discard(id)
                raise incoming.refusal(str(error)) from error
            return self._create(id, format, incoming, contents), True

    def index(
        self, id: str, renderer: Renderer, report: Callable[[int], None] = lambda parts: None
    ) -> Document:
        """Read the text and hand it to the brain. `report` is told how many parts are done."""
        self.store.get(id)
        with self.store.locked(f"{id}/.indexing"):
            document = self.store.get(id)
            if document.state != "indexing":
                return document  # another process got there first
            try:
                self._index(document, renderer, report)
            except InputError as error:
                document.state, document.problem = "failed", f"Its text cannot be searched: {error}"
            try:
                self.store.save(id, "document", document)
            except MissingError:
                self.brain.remove_document(id)
                raise
            return document

    def remove(self, document: Document) -> None:
        """Extracted notes stay. So do the annotations they link to, in case the file is added again."""
        if found := find_file(self, document):
            linked = [
                each for each in self.store.annotations(document) if link_to(document, each) in found[1]
            ]
            kept = {link: block for link, block in self.store.extracted(document).items() if link in found[1]}
            original = self.store.original(document.id, document.format).name
            self.store.keep_removed(document.id, Removed(linked, kept, original))
        self.store.discard(document.id)
        self.brain.remove_document(document.id)

    def annotations(self, document: Document) -> list[Annotation]:
        """The user's and those that came inside the file, in reading order."""
        embedded = self.store.load(document.id, "embedded", list[Annotation]) or []
        return sorted(embedded + self.store.annotations(document), key=lambda each: (each.part, each.start))

    def _create(self, id: str, format: Format, incoming: IncomingFile, contents: Contents) -> Document:
        titles = map(tidy, (contents.title, contents.first_heading))
        title = next((each for each in titles if not PLACEHOLDER_TITLE.fullmatch(each)), "")
        tags = dict.fromkeys(tidy(each).lower() for each in contents.tags)
        document = Document(
            id=id,
            format=format,
            filename=incoming.filename,
            size=incoming.size,
            title=title or tidy(PurePath(incoming.filename).stem),
            author=tidy(contents.author),
            tags=[tag[:40] for tag in tags if tag][:MAX_TAGS],
            language=tidy(contents.language)[:20],
            parts=len(contents.weights),
            has_cover=bool(contents.cover),
            added=time.time(),
            state="indexing",
            problem=STILL_INDEXING,
        )
        for heading in contents.outline:
            heading.title = tidy(heading.title)
        if contents.cover:
            write_atomically(self.store.cover(id), contents.cover)
        outline = [heading for heading in contents.outline if heading.title]
        self.store.save(id, "layout", Layout(outline, contents.weights, contents.pages))
        self.store.restore_removed(id)
        self.store.save(id, "document", document)
        self.store.forget_removed(id)
        return self.store.get(id)

    def _index(self, document: Document, renderer: Renderer, report: Callable[[int], None]) -> None:
        layout = self.store.layout(document)
        anchors = defaultdict(list)
        for heading in layout.outline:
            anchors[heading.part].append(heading.anchor)
        original = self.store.original(document.id, document.format)
        step = PAGES_AT_A_TIME if layout.pages else 1
        parts = []
        for first in range(0, document.parts, step):
            batch = {number: anchors[number] for number in range(document.parts)[first : first + step]}
            parts += renderer.texts(document.format, original, batch)
            report(len(parts))
        for heading in layout.outline:
            if heading.anchor:
                heading.offset = parts[heading.part].offsets.get(heading.anchor, 0)
        texts = [part.text for part in parts]
        embedded = [each for part in parts for each in part.annotations]
        for annotation in embedded:
            annotation.created = document.added
        self.store.save(document.id, "layout", layout)
        self.store.save(document.id, "text", texts)
        self.store.save(document.id, "embedded", embedded)
        found = list(sections(document, layout, texts))
        if found:
            self.brain.index_document(document.id, document.title, found, document.tags, document.source)
        document.terms = key_terms(texts, DOCUMENT_TERMS)
        remark = "" if layout.pages else describe_unreadable(texts)
        document.state, document.problem = ("searchable", remark) if found else ("scanned", NO_TEXT)
        without_text = [
            number for number, part in enumerate(parts) if part.scanned or not has_words(part.text)
        ]
        document.note_unsearchable(without_text if layout.pages else [])


def tidy(text: str) -> str:
    return plain(CONTROL_CODES.sub(" ", unicodedata.normalize("NFC", text)))[:MAX_TITLE_CHARS]


def sections(document: Document, layout: Layout, texts: list[str]) -> Iterator[Section]:
    """The text, cut wherever a page or a heading begins."""
    cuts = defaultdict(set)
    for heading in layout.outline:
        cuts[heading.part].add(heading.offset)
    for part, text in enumerate(texts):
        for start, end in pairwise(sorted(cuts[part] | {0, len(text)})):
            if passage := text[start:end].replace("\xad", "").strip():
                yield Section(
                    passage, layout.label(part, start), reader_path(document.id, part=part, at=start)
                )
