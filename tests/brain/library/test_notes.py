from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from aurelio.brain.brain import open_brain
from aurelio.brain.library.library import Library
from aurelio.brain.library.model import Annotation
from aurelio.brain.library.notes import extract_notes, find_notes, move_notes
from aurelio.core.errors import InputError
from aurelio.core.home import Home
from aurelio.core.settings import Settings
from tests.support import documents
from tests.support.syncing import Central


@pytest.fixture
def document(add):
    return add("handbook.pdf", documents.pdf())


@pytest.fixture
def mark(library, document):
    def mark(number, comment="", part=0, quote=None):
        annotation = Annotation("highlight", part, number, number + 5, quote or f"quote {number}.", comment)
        library.store.annotate(document, f"{number:08}", annotation)

    return mark


def edit(notes, old, new):
    path = Path(notes.entry.path)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_notes_are_written_in_reading_order_with_their_places(library, document, mark):
    mark(1, "Second thought\r\non two lines", part=1)
    mark(7, quote="a repli\xadcated\nlog")
    library.store.annotate(document, "bookmark1", Annotation("bookmark", 2))
    library.store.annotate(document, "sketch001", Annotation("drawing", 2, points=[(0, 0)]))
    notes = extract_notes(library, document)

    link = f"/ui/library/{document.id}"
    assert notes.text == (
        f"# Notes on Consensus Handbook\n\nFrom [handbook.pdf]({link}) by Systems Group.\n\n"
        f"## [Page 1, Leases]({link}?note=00000007) · yellow\n\n> a replicated log\n\n"
        f"## [Page 2, Elections]({link}?note=00000001) · yellow\n\n> quote 1.\n\n"
        "Second thought\non two lines\n\n"
        f"## [Page 3, Snapshots]({link}?note=bookmark1) · bookmark\n"
    )
    assert Path(notes.entry.path).read_text().endswith(notes.text)
    assert library.brain.search("second thought")[0].entry.path == notes.entry.path


def test_extracting_again_changes_nothing(library, document, mark):
    mark(1, "Once")
    path = Path(extract_notes(library, document).entry.path)
    before = path.read_bytes()
    assert extract_notes(library, document).report == "Nothing new."
    assert path.read_bytes() == before


def test_changes_in_the_reader_reach_the_file_and_changes_by_hand_stay(library, document, mark):
    for number in (10, 20, 30, 40, 50):
        mark(number, f"comment {number}")
    notes = extract_notes(library, document)
    edit(notes, "comment 10", "comment 10, reworded by hand")
    edit(notes, "comment 30\n", "comment 30\n\nA paragraph of my own.\n")
    edit(notes, notes.text[notes.text.rindex("## ") :], "")
    edit(notes, "title: Notes on", "reviewed: true\ntitle: My notes on")
    mark(10, "changed in the reader too")
    mark(20, "changed in the reader")
    mark(35, "new")
    library.store.remove_annotation(document, "00000030")

    again = extract_notes(library, document)
    assert [line for line in again.text.splitlines()[3:] if line and line[0] not in "#>"] == [
        "comment 10, reworded by hand",
        "changed in the reader",
        "comment 30",
        "A paragraph of my own.",
        "new",
        "comment 40",
    ]
    assert again.report == "1 added, 1 updated. 2 changes held back until you choose a version."
    assert again.entry.title == "My notes on Consensus Handbook"
    assert "reviewed: true" in Path(again.entry.path).read_text()


def test_a_held_back_change_shows_both_versions_until_one_is_chosen(library, document, mark):
    for number in (10, 20, 30, 40):
        mark(number, f"first thought {number}")
    notes = extract_notes(library, document)
    edit(notes, notes.text[notes.text.rindex("## ") :], "")
    edit(notes, "thought 10\n", "thought 10, by hand\n\nMy own aside.\n")
    edit(notes, "thought 20", "thought 20, by hand")
    edit(notes, "thought 30\n", "thought 30\n\nTyped under thirty.\n")
    for number in (10, 20, 40):
        mark(number, f"second {number}")
    library.store.remove_annotation(document, "00000030")

    def body(text):
        return [line for line in text.splitlines()[1:] if line]

    conflicts = extract_notes(library, document).conflicts
    assert find_notes(library, document).conflicts == conflicts
    assert [(body(each.file), body(each.reader)) for each in conflicts] == [
        (
            ["> quote 10.", "first thought 10, by hand", "My own aside."],
            ["> quote 10.", "second 10", "My own aside."],
        ),
        (["> quote 20.", "first thought 20, by hand"], ["> quote 20.", "second 20"]),
        ([], ["> quote 40.", "second 40"]),
        (["> quote 30.", "first thought 30", "Typed under thirty."], ["Typed under thirty."]),
    ]
    sides = ["reader", "file", "reader", "reader"]
    chosen = extract_notes(library, document, {c.key: side for c, side in zip(conflicts, sides, strict=True)})
    assert all(getattr(each, side) in chosen.text for each, side in zip(conflicts, sides, strict=True))
    assert extract_notes(library, document).report == "Nothing new."


def test_a_choice_about_versions_that_have_changed_since_has_no_effect(library, document, mark):
    mark(1, "one")
    notes = extract_notes(library, document)
    edit(notes, "\none", "\nuno")
    mark(1, "eins")
    [conflict] = extract_notes(library, document).conflicts
    edit(notes, "uno", "uno y medio")
    assert "uno y medio" in extract_notes(library, document, {conflict.key: "reader"}).text


def test_a_removed_document_that_is_added_again_has_the_annotations_of_its_notes(
    library, document, mark, add
):
    mark(1, "Extracted")
    text = extract_notes(library, document).text
    mark(2, "Never extracted")
    library.remove(document)
    assert library.store.documents() == []

    again = add("renamed.pdf", documents.pdf())
    assert [(each.id, each.comment) for each in library.annotations(again)] == [("00000001", "Extracted")]
    mark(1, "Changed")
    assert extract_notes(library, again).text == text.replace("Extracted", "Changed")


def test_a_renamed_file_is_followed_and_a_deleted_one_is_written_again(library, document, mark):
    mark(1)
    path = Path(extract_notes(library, document).entry.path)
    renamed = path.rename(path.with_name("mine.md"))
    mark(2)
    assert extract_notes(library, document).entry.path == str(renamed)
    renamed.unlink()
    assert extract_notes(library, document).report == "2 added."


def test_annotations_inside_a_pdf_are_included(library, add):
    text = extract_notes(library, add("marked.pdf", documents.annotated_pdf())).text
    assert f"from the PDF\n\n> {documents.SENTENCE}\n\nMarked in another reader\n" in text
    assert text.index("[Page 2]") < text.index("Ask about witness nodes")
    assert "unmarked" not in text


@pytest.mark.parametrize(
    "words",
    [
        "# <b>a</b> ![b](c) &amp;",
        "__init__(*a, *b)",
        "```",
        "---",
        "[a]: b",
        r"a\*b",
        "1. x",
        "<!-- x",
        "~~a~~",
    ],
)
def test_text_that_looks_like_markup_is_exact_in_the_file_and_when_rendered(words, library, document, mark):
    mark(1, words, quote=words)
    note = extract_notes(library, document).text.partition("· yellow")[2]
    assert f"\n> {words}\n" in note
    assert f"\n{words}\n" in note
    tokens = MarkdownIt().parse(note)
    assert [(token.type, token.content) for token in tokens if token.content] == [("fence", f"{words}\n")] * 2


def test_harmless_punctuation_needs_no_fence(library, document, mark):
    words = r"C:\Users, a[0] * 2 < snake_case & co"
    mark(1, words, quote=words)
    assert extract_notes(library, document).text.endswith(f"\n\n> {words}\n\n{words}\n")


def test_there_must_be_something_to_extract(library, document):
    with pytest.raises(InputError, match="no highlights"):
        extract_notes(library, document)


def test_notes_move_only_to_a_project_that_the_brain_knows(library, document, mark, tmp_path):
    mark(1, "Portable")
    personal = Path(extract_notes(library, document).entry.path)
    folder = open_brain(Home.locate(), Settings(), workspace=tmp_path).folder
    library = Library(open_brain(Home.locate(), Settings()))
    with pytest.raises(InputError, match="own folders"):
        move_notes(library, document, tmp_path / "elsewhere")

    moved = move_notes(library, document, folder).entry.path
    assert (moved, personal.exists()) == (str(tmp_path / ".aurelio/brain/notes" / personal.name), False)
    assert extract_notes(library, document).entry.path == moved


def test_moved_notes_do_not_come_back_from_the_server(library, document, mark, tmp_path):
    mark(1, "Portable")
    extract_notes(library, document)
    (root := tmp_path / "project").mkdir()
    central, project = Central(tmp_path / "central"), open_brain(Home.locate(), Settings(), workspace=root)
    central.sync(project)

    moved = move_notes(Library(project), document, project.folder).entry.path
    central.sync(project)
    assert [entry.path for entry in project.entries("note")] == [moved]
    assert len(central.brain.entries("note")) == 1
