"""The JSON of `POST /memory/search`, `/memory/context` and `/memory/save`."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from aurelio.brain.brain import DEFAULT_HITS, Brain
from aurelio.brain.entries import Entry
from aurelio.brain.paging import MAX_CHARS, page_in

JsonReply = dict[str, Any]


class Search(Struct):
    query: str
    limit: Annotated[int, Meta(ge=1)] = DEFAULT_HITS
    include_content: bool = False
    kind: str | None = None


class Context(Struct):
    ids: list[str]
    max_chars: int | None = None


class Save(Struct):
    text: str
    title: str | None = None
    tags: list[str] | None = None


def answer_search(brain: Brain, asked: Search) -> JsonReply:
    results: list[JsonReply] = [
        _describe(hit.entry) | {"id": hit.id, "score": hit.score, "place": hit.place, "snippet": hit.snippet}
        for hit in brain.search(asked.query, asked.limit, asked.kind)
    ]
    if asked.include_content and results:
        pages = page_in(brain, [result["id"] for result in results], MAX_CHARS)
        for result, page in zip(results, pages, strict=True):
            result |= {"content": page.text, "next": page.next}
    return {"results": results}


def answer_context(brain: Brain, asked: Context) -> JsonReply:
    return {"documents": msgspec.to_builtins(page_in(brain, asked.ids, asked.max_chars))}


def answer_save(brain: Brain, asked: Save) -> JsonReply:
    return _describe(brain.save(asked.text, asked.title, asked.tags or ()))


def _describe(entry: Entry) -> JsonReply:
    return {name: getattr(entry, name) for name in ("id", "title", "kind", "date", "tags", "size", "path")}
