"""`aurelio library`: the document library, from a shell."""

import sys
import textwrap
from collections.abc import Iterator
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from aurelio.cli.common import ConfigOption, load_config, new_app
from aurelio.cli.memory import say
from aurelio.core.errors import InputError
from aurelio.core.home import Home
from aurelio.core.words import plural

if TYPE_CHECKING:
    from rich.progress import Progress

    from aurelio.brain.library.library import Library
    from aurelio.brain.library.model import Document
    from aurelio.brain.library.note_merge import NoteConflict, Side
    from aurelio.brain.library.renderer import Renderer

CHUNK_BYTES = 2**20
DOCUMENT_HELP = "A document's id, file name, or words from its title."

app = new_app(no_args_is_help=True, help="Add documents for you to read and your agents to search.")


def open_library(config: Path | None) -> "Library":
    from aurelio.brain.brain import open_brain
    from aurelio.brain.folders import find_workspace
    from aurelio.brain.library.library import Library

    home, settings = Home.locate(), load_config(config).settings
    brain = open_brain(home, settings)
    if workspace := find_workspace(Path.cwd()):
        # New notes go to this project. Those already kept in another are still found, and not made twice.
        local = open_brain(home, settings, workspace=workspace)
        local.visible += [folder for folder in brain.visible if folder not in local.visible]
        return Library(local)
    return Library(brain)


@app.command()
def add(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, or folders to look through.")
    ],
    config: ConfigOption = None,
) -> None:
    """Add PDF, EPUB and Markdown files, and index their text."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    from aurelio.brain.library.renderer import Renderer

    library, console = open_library(config), Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    failed = False
    with closing(Renderer()) as renderer:
        for path in list(files_under(paths)):
            try:
                with Progress(
                    *columns, console=console, transient=True, disable=not console.is_terminal
                ) as bar:
                    report = add_file(library, renderer, path, bar)
                say(report)
            except InputError as error:
                typer.echo(f"aurelio: {error}", err=True)
                failed = True
    if failed:
        raise typer.Exit(1)


def files_under(paths: list[Path]) -> Iterator[Path]:
    from aurelio.brain.library.incoming import FORMATS

    for path in paths:
        found = [
            each
            for each in sorted(path.rglob("*"))
            if each.suffix.lower() in FORMATS
            and each.is_file()
            and not any(part[0] == "." or part == "node_modules" for part in each.relative_to(path).parts)
        ]
        yield from found or [path]


def add_file(library: "Library", renderer: "Renderer", path: Path, bar: "Progress") -> str:
    if path.is_dir():
        raise InputError(f"{path} holds no PDF, EPUB or Markdown files.")
    try:
        size = path.stat().st_size
        with closing(library.receive(path.name, size)) as incoming, path.open("rb") as file:
            task = bar.add_task(f"Copying {path.name}", total=size)
            while chunk := file.read(CHUNK_BYTES):
                incoming.write(chunk)
                bar.advance(task, len(chunk))
            document, new = library.add(incoming, renderer)
    except OSError as error:
        raise InputError(f"Cannot add {path}: {error.strerror}.") from error
    bar.reset(task, description=f"Indexing {path.name}", total=document.parts)
    document = library.index(document.id, renderer, lambda done: bar.update(task, completed=done))
    if document.state == "failed":
        raise InputError(f"{document.title} was added. {document.problem}")
    remark = f". {document.problem}" if document.problem else ""
    return f"{'Added' if new else 'Already added'} {document.id}  {describe(document)}{remark}"


def describe(document: "Document") -> str:
    pages = f", {plural(document.parts, 'page')}" if document.format == "pdf" else ""
    author = f", by {document.author}" if document.author else ""
    return f"{document.title}{author} ({document.format}{pages})"


@app.command("list")
def list_documents(config: ConfigOption = None) -> None:
    """List the documents, with how much of each has been read."""
    documents = open_library(config).store.documents()
    for document in documents:
        # Rounded down, as in the reader. The small addition makes 0.29 give 29.
        percent = int(100 * (document.place.progress if document.place else 0) + 1e-6)
        say(f"{document.id}  {percent:3}%  {describe(document)}")
    if not documents:
        typer.echo("The library is empty. Add a file with `aurelio library add PATH`.")


@app.command()
def notes(
    name: Annotated[
        str | None, typer.Argument(metavar="[DOCUMENT]", help=f"{DOCUMENT_HELP} Default: all.")
    ] = None,
    keep: Annotated[
        Literal["file", "reader"] | None,
        typer.Option(help="The version to keep of every note that changed in both places. Default: ask."),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Write highlights and comments as Markdown in the brain, and print each file's path."""
    from aurelio.brain.library.notes import NoNotesError, extract_notes
    from aurelio.brain.library.renderer import Renderer

    library = open_library(config)
    extracted = 0
    with closing(Renderer()) as renderer:
        for document in [choose(library, name)] if name else library.store.documents():
            try:
                result = extract_notes(library, library.index(document.id, renderer))
            except NoNotesError:
                if name:
                    raise
                continue
            extracted += 1
            typer.echo(result.entry.path)
            typer.echo(f"  {result.report}", err=True)
            if choices := ask_about(result.conflicts, keep):
                typer.echo(f"  {extract_notes(library, document, choices).report}", err=True)
    if not extracted:
        typer.echo(
            "No document has highlights or comments yet. Open the library with `aurelio ui`.", err=True
        )


def ask_about(conflicts: list["NoteConflict"], keep: "Side | None") -> dict[str, "Side"]:
    """Shows both versions of each on standard error, since standard output holds only paths."""
    choices: dict[str, Side] = {}
    for each in conflicts:
        with redirect_stdout(sys.stderr):
            say(f"\n  {each.label}: {each.reason}")
            for title, text in (("In the file", each.file), ("From the reader", each.reader)):
                say(f"  {title}:\n{textwrap.indent(text or '(nothing)', '    ')}")
        answer: str | None = keep
        while sys.stdin.isatty() and answer not in ("file", "reader", "later"):
            answer = typer.prompt("  Keep which version? (file, reader, later)", "later", err=True)
        if answer in ("file", "reader"):
            choices[each.key] = "file" if answer == "file" else "reader"
    if len(choices) < len(conflicts):
        typer.echo("\n  Choose with --keep file or --keep reader, or in the reader.", err=True)
    return choices


@app.command()
def remove(
    name: Annotated[str, typer.Argument(metavar="DOCUMENT", help=DOCUMENT_HELP)],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before deleting annotations.")] = False,
    config: ConfigOption = None,
) -> None:
    """Remove a document and its annotations. Extracted notes stay, and work again if it is added again."""
    library = open_library(config)
    document = choose(library, name)
    if document.annotations and not yes:
        typer.confirm(f"Delete {document.title} and its annotations ({document.annotations})?", abort=True)
    library.remove(document)
    typer.echo(f"Removed {describe(document)}")


def choose(library: "Library", name: str) -> "Document":
    documents = library.store.documents()
    exact = [each for each in documents if name == each.id or Path(name).name == each.filename]
    found = exact or [each for each in documents if name.strip() and name.casefold() in each.title.casefold()]
    if not found:
        raise InputError(f"No document matches {name!r}. See `aurelio library list`.")
    if len(found) > 1:
        listed = "".join(f"\n  {each.id}  {describe(each)}" for each in found)
        raise InputError(f"{name!r} matches several documents. Give an id:{listed}")
    return found[0]
