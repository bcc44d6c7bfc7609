"""One document: the reader's page, its content, and what the user adds to it."""

from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any

from aiohttp import web
from msgspec import Meta, Struct

from aurelio.brain.library import notes
from aurelio.brain.library.changes import AnnotationChange
from aurelio.brain.library.model import Annotation, Document, Place
from aurelio.brain.library.note_merge import Side
from aurelio.brain.library.search import Matches, find_phrase
from aurelio.brain.library.store import check_part
from aurelio.center.knowledge.workers import (
    LIBRARY_WORKERS,
    until_indexed,
    with_document,
    with_library,
    with_renderer,
)
from aurelio.center.pages import render
from aurelio.center.replies import json_reply, read_json, read_query
from aurelio.core.errors import RequestError

if TYPE_CHECKING:
    from aurelio.brain.library.library import Library

API = "/api/library/{document}"
MAX_CHANGES = 500
PICTURE_TYPES = {"jpg": "jpeg", "jpeg": "jpeg", "png": "png", "gif": "gif", "webp": "webp", "svg": "svg+xml"}
PICTURE_HEADERS = {
    # A document's id is its hash, so its pictures never change.
    "Cache-Control": "private, max-age=604800, immutable",
    # An SVG opened in a tab of its own is a page, and could otherwise run scripts and load things.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox",
}

routes = web.RouteTableDef()


class PageSize(Struct):
    width: Annotated[int, Meta(ge=50, le=5000)] = 1200


class Extraction(Struct):
    choices: dict[str, Side] = {}


class Destination(Struct):
    folder: str


@routes.get("/library/{document}")
async def reader_page(request: web.Request) -> web.Response:
    id = request.match_info["document"]
    if document := await with_library(request, lambda library: library.store.find(id)):
        return await render(request, "knowledge/reader.html", document=document)
    entry = await with_library(request, lambda library: notes.entry_about(library, id))
    return await render(request, "knowledge/removed.html", 404, notes=entry)


@routes.get(API)
async def open_document(request: web.Request) -> web.Response:
    def work(library: "Library", document: Document) -> dict[str, Any]:
        request.app[LIBRARY_WORKERS].index_soon(library, document)
        layout = library.store.layout(document)
        return {"document": document, "layout": layout, "annotations": library.annotations(document)}

    return json_reply(await with_document(request, work))


@routes.get(API + r"/parts/{part:\d{1,9}}")
async def part(request: web.Request) -> web.Response:
    number = int(request.match_info["part"])
    await with_document(request, lambda library, document: check_part(document, number))
    content = await with_renderer(
        request, lambda renderer, document, file: renderer.part(document.format, file, number)
    )
    return json_reply(content)


@routes.get(API + "/images/{name:.+}")
async def image(request: web.Request) -> web.Response:
    """A PDF's page by its number, or an EPUB's picture by its path."""
    name, width = request.match_info["name"], read_query(request, PageSize).width
    kind = "jpeg" if name.isdecimal() else PICTURE_TYPES.get(PurePosixPath(name).suffix[1:].lower())
    if not kind:
        raise RequestError(404, "That is not a picture.")
    body = await with_renderer(
        request, lambda renderer, document, file: renderer.image(document.format, file, name, width)
    )
    return web.Response(body=body, content_type=f"image/{kind}", headers=PICTURE_HEADERS)


@routes.get(API + "/cover")
async def cover(request: web.Request) -> web.Response:
    def work(library: "Library", document: Document) -> bytes:
        if not document.has_cover:
            raise RequestError(404, "This document has no cover.")
        return library.store.cover(document.id).read_bytes()

    return web.Response(
        body=await with_document(request, work), content_type="image/jpeg", headers=PICTURE_HEADERS
    )


@routes.get(API + "/search")
async def search(request: web.Request) -> web.Response:
    def work(library: "Library", document: Document) -> Matches:
        if document.state != "searchable":
            raise RequestError(409, document.problem)
        store = library.store
        return find_phrase(store.texts(document), store.layout(document), request.query.get("q", ""))

    return json_reply(await with_document(request, work))


@routes.put(API + "/place")
async def save_place(request: web.Request) -> web.Response:
    place = await read_json(request, Place)
    await with_document(request, lambda library, document: library.store.set_place(document, place))
    return json_reply({})


@routes.put(API + "/annotations/{id}")
async def save_annotation(request: web.Request) -> web.Response:
    id, given = request.match_info["id"], await read_json(request, Annotation)
    saved = await with_document(
        request, lambda library, document: library.store.annotate(document, id, given)
    )
    return json_reply(saved)


@routes.delete(API + "/annotations/{id}")
async def remove_annotation(request: web.Request) -> web.Response:
    id = request.match_info["id"]
    await with_document(request, lambda library, document: library.store.remove_annotation(document, id))
    return json_reply({})


@routes.post(API + "/changes")
async def apply_changes(request: web.Request) -> web.Response:
    changes = await read_json(request, list[AnnotationChange])
    if len(changes) > MAX_CHANGES:
        raise RequestError(413, f"Send at most {MAX_CHANGES} changes at a time.")

    def work(library: "Library", document: Document) -> list[Annotation | None]:
        return [library.store.apply(document, change) for change in changes]

    return json_reply(await with_document(request, work))


@routes.get(API + "/notes")
async def read_notes(request: web.Request) -> web.Response:
    return json_reply(await with_document(request, notes.find_notes))


@routes.post(API + "/notes")
async def extract_notes(request: web.Request) -> web.Response:
    choices = (await read_json(request, Extraction)).choices if request.body_exists else {}
    # The annotations inside a PDF, and the places of its headings, are known once it is indexed.
    await until_indexed(request)
    return json_reply(await with_document(request, partial(notes.extract_notes, choices=choices)))


@routes.patch(API + "/notes")
async def move_notes(request: web.Request) -> web.Response:
    folder = Path((await read_json(request, Destination)).folder)
    return json_reply(await with_document(request, partial(notes.move_notes, folder=folder)))
