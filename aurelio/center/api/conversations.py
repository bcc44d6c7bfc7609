"""The logged-in user's conversations, their requests, and each result's text."""

from typing import Annotated, Any

import msgspec
from aiohttp import web

from aurelio.center.api.overview import TITLES
from aurelio.center.comparison import side_by_side
from aurelio.center.exemptions import exemption_offers
from aurelio.center.replies import in_thread, picked, read_query
from aurelio.core.errors import RequestError
from aurelio.core.records import Conversation, Form, RequestRecord, SourceMatch, recall_id
from aurelio.core.store import History, form_of
from aurelio.rewrite.explanations import explain, hidden_lines
from aurelio.router.callers import caller_of
from aurelio.server.services import SERVICES
from aurelio.stats.misses import describe_miss
from aurelio.stats.search import ConversationFilter, ConversationIndex, Family, models_of
from aurelio.stats.summary import summarise
from aurelio.stats.timeline import cost_of, largest_results

Limit = Annotated[int, msgspec.Meta(ge=1, le=500)]

GONE = "None of your stored {}s has that id. It may have been purged, or have expired."
REQUEST_FIELDS = ("id", "time", "agent", "model", "conversation", "backend", "paradigm", "status")
REQUEST_CONTEXT = ("role", "retry", "retry_of", "idle_seconds")
REQUEST_FIGURES = ("added_ms", "duration_ms", "budget", "parts")
RESULT_FIELDS = ("tool", "kind", "source", "reason", "tokens_before", "tokens_after", "saved")
LISTED_SUBAGENTS = 5
TIMELINE_REQUESTS = 2000

routes = web.RouteTableDef()


class ConversationPage(ConversationFilter):
    nested: bool = False
    before: Annotated[float, msgspec.Meta(ge=0)] | None = None
    limit: Limit = 50


class RequestPage(msgspec.Struct):
    before: str | None = None
    limit: Limit = 100


@routes.get("/api/conversations")
@in_thread
def list_conversations(request: web.Request) -> object:
    history, owner = request.app[SERVICES].store.history, caller_of(request).owner
    page = read_query(request, ConversationPage)
    index = ConversationIndex(history, owner)
    matches = index.matching(page)
    found = index.families(matches) if page.nested else [Family(index.headings[name]) for name in matches]
    rest = [family for family in found if page.before is None or family.updated < page.before]
    shown = rest[: page.limit]
    return {
        "conversations": _families(history, owner, index, shown, matches, page.nested),
        "next": shown[-1].updated if len(rest) > page.limit else None,
        "total": len(found),
        "choices": index.choices(),
    }


@routes.get("/api/conversations/{id}")
@in_thread
def read_conversation(request: web.Request) -> object:
    history, owner = request.app[SERVICES].store.history, caller_of(request).owner
    wanted, page = request.match_info["id"], read_query(request, RequestPage)
    conversation = _find_conversation(history, owner, wanted)
    found = history.requests(owner, wanted, page.before, page.limit + 1)
    following = found[-2].id if len(found) > page.limit else None
    requests = list(map(_request, found[: page.limit]))
    return _conversation(conversation) | {"requests": requests, "next": following}


@routes.get("/api/conversations/{id}/costs")
@in_thread
def read_costs(request: web.Request) -> object:
    history, owner = request.app[SERVICES].store.history, caller_of(request).owner
    wanted = request.match_info["id"]
    _find_conversation(history, owner, wanted)
    records = history.requests(owner, wanted, limit=TIMELINE_REQUESTS + 1)
    shown, index = records[:TIMELINE_REQUESTS][::-1], ConversationIndex(history, owner)
    parent = index.parents.get(wanted)
    children = [name for name, of in reversed(index.parents.items()) if of == wanted]
    related = history.conversations_named(owner, [parent, *children] if parent else children)
    described = {name: _conversation(conversation) for name, conversation in related.items()}
    return {
        "requests": list(map(cost_of, shown)),
        "complete": len(shown) == len(records),
        "largest": largest_results(shown),
        "parent": described.get(parent or ""),
        "subagents": [described[name] for name in children if name in described],
        "titles": TITLES,
    }


@routes.get("/api/requests/{id}")
@in_thread
def read_request(request: web.Request) -> object:
    services = request.app[SERVICES]
    record = _find_request(request)
    described, aged = _request(record), []
    for shown, result in zip(described["results"], record.results, strict=True):
        stored = form_of(services.store, result)
        form = stored or Form("", 0)
        shown |= {
            "recalled": services.ledger.was_recalled(record.owner, recall_id(result.key)),
            "hides": bool(form.hidden),
            "hidden_lines": hidden_lines(form),
            "refetches": form.refetches or None,
            "explanation": explain(stored) if stored else result.reason,
            "exemptions": exemption_offers(form, record.agent, services.config),
        }
        aged += [_stub(older) for older in form.aged.values() if "ageing" in older.saved]
    return described | {"summary": summarise([record]), "aged": aged}


@routes.get(r"/api/requests/{id}/results/{index:\d{1,6}}")
@in_thread
def read_result(request: web.Request) -> object:
    services, index = request.app[SERVICES], int(request.match_info["index"])
    record = _find_request(request)
    if index >= len(record.results):
        raise RequestError(404, f"That request has {len(record.results)} new results, counted from 0.")
    result = record.results[index]
    form = form_of(services.store, result)
    original = services.store.results.original(record.owner, recall_id(result.key))
    if form is None or original is None:
        return {"original": None, "sent": None, "blocks": [], "markers": []}
    return side_by_side(original.text, form.texts)


def _find_conversation(history: History, owner: str, wanted: str) -> Conversation:
    if found := history.conversations_named(owner, [wanted]).get(wanted):
        return found
    raise RequestError(404, GONE.format("conversation"))


def _find_request(request: web.Request) -> RequestRecord:
    record = request.app[SERVICES].store.history.request(caller_of(request).owner, request.match_info["id"])
    if record is None:
        raise RequestError(404, GONE.format("request"))
    return record


def _conversation(conversation: Conversation) -> dict[str, Any]:
    fields = picked(conversation, "id", "agent", "started", "updated")
    models = models_of(conversation)
    fields |= {"model": conversation.model if conversation.model in models else models[0], "models": models}
    return fields | picked(conversation.label, "title", "folder") | {"summary": summarise([conversation])}


def _families(
    history: History,
    owner: str,
    index: ConversationIndex,
    families: list[Family],
    matches: dict[str, SourceMatch | None],
    nested: bool,
) -> list[dict[str, Any]]:
    from aurelio.core.redaction import redact  # its patterns would add 40 ms to start-up

    stored = history.conversations_named(owner, [member.id for f in families for member in f.members])

    def row(name: str) -> dict[str, Any]:
        match = matches.get(name)
        found = match and {"request": match.request, "source": redact(match.source)}
        return _conversation(stored[name]) | {"parent": index.parents.get(name), "match": found}

    def with_subagents(family: Family) -> dict[str, Any]:
        members = [stored[member.id] for member in family.subagents if member.id in stored]
        return row(family.head.id) | {
            "subagents": [row(member.id) for member in members if member.id in matches][:LISTED_SUBAGENTS],
            "subagent_count": len(members),
            "subagents_usd": summarise(members).spent_usd if members else 0,
        }

    # One that is missing was purged just now.
    return [with_subagents(f) if nested else row(f.head.id) for f in families if f.head.id in stored]


def _stub(form: Form) -> dict[str, Any]:
    return picked(form, *RESULT_FIELDS) | {"sent": "\n".join(form.texts or ())}


def _request(record: RequestRecord) -> dict[str, Any]:
    results = [picked(result, *RESULT_FIELDS) for result in record.results]
    fields = picked(record, *REQUEST_FIELDS, *REQUEST_CONTEXT, *REQUEST_FIGURES)
    return fields | {
        "results": results,
        "miss": describe_miss(record),
        "spent_usd": cost_of(record).spent_usd,
    }
