"""The logged-in user's statistics, and the agents that they come from."""

import asyncio
import csv
import io
import time
from typing import Annotated, Literal

import msgspec
from aiohttp import web
from msgspec.structs import asdict

from aurelio.adapters.agents import AGENTS
from aurelio.adapters.agents.shared.connection import TOKEN_PLACEHOLDER, Address
from aurelio.center.replies import in_thread, json_reply, read_query
from aurelio.core.records import HOUR, Tally
from aurelio.router.callers import caller_of
from aurelio.server.auth import AUTH
from aurelio.server.caps import CAPS
from aurelio.server.services import SERVICES
from aurelio.stats.bill import CATEGORIES
from aurelio.stats.misses import CAUSES, latest_misses
from aurelio.stats.sightings import last_seen
from aurelio.stats.summary import SAVING_CAUSES, summarise, summarise_by

DAY = 24 * HOUR
BARS = {"day": (24, HOUR), "week": (28, 6 * HOUR), "month": (30, DAY)}  # how many, and how long each is
CSV_FIGURES = (
    "requests",
    "errors",
    "refetches",
    "saved_tokens",
    "lost_tokens",
    "schema_tokens",
    "net_tokens",
)
CSV_MONEY = ("spent_usd", "net_usd")
LISTED_MISSES = 5
TITLES = {
    "bill": CATEGORIES,
    "savings": SAVING_CAUSES,
    "misses": {cause: {"title": title, "advice": advice} for cause, (title, advice) in CAUSES.items()},
}

routes = web.RouteTableDef()


class Period(msgspec.Struct):
    range: Literal["day", "week", "month"] = "day"
    utc_offset: Annotated[int, msgspec.Meta(ge=-14, le=14)] = 0  # hours, so that days begin at midnight

    def starts(self) -> list[int]:
        count, length = BARS[self.range]
        now = int(time.time())
        latest = now - (now + self.utc_offset * HOUR) % length
        return [latest - back * length for back in reversed(range(count))]


@routes.get("/api/overview")
async def overview(request: web.Request) -> web.Response:
    services, owner = request.app[SERVICES], caller_of(request).owner
    starts = read_query(request, Period).starts()
    length = starts[1] - starts[0]
    shared = await request.config_dict[AUTH].required(request)
    cap = await request.config_dict[CAPS].status(owner, time.time())

    def figures() -> web.Response:
        history = services.store.history
        tallies = history.tallies(owner, starts[0])
        bars = summarise_by(tallies, lambda tally: str(tally.hour - (tally.hour - starts[0]) % length))
        return json_reply(
            {
                "user": owner,
                "tokens_required": shared,
                "has_traffic": bool(tallies or history.conversations(owner, limit=1)),
                "paused": services.ledger.is_paused(),
                "cap": cap,
                "total": summarise(tallies),
                "series": [{"start": start, "summary": bars.get(str(start))} for start in starts],
                "agents": summarise_by(tallies, lambda tally: tally.agent),
                "models": summarise_by((t for t in tallies if t.model), lambda tally: tally.model),
                "titles": TITLES,
            }
        )

    return await asyncio.to_thread(figures)


@routes.get("/api/misses")
@in_thread
def misses(request: web.Request) -> object:
    history, owner = request.app[SERVICES].store.history, caller_of(request).owner
    since = read_query(request, Period).starts()[0]
    found = latest_misses(history, owner, since, LISTED_MISSES)
    conversations = history.conversations_named(owner, [miss.conversation for miss in found])
    titles = {name: conversation.label.title for name, conversation in conversations.items()}
    return [asdict(m) | {"conversation_title": titles.get(m.conversation, "")} for m in found]


@routes.get("/api/overview.csv")
async def export(request: web.Request) -> web.Response:
    history, owner = request.app[SERVICES].store.history, caller_of(request).owner
    since = read_query(request, Period).starts()[0]
    text = await asyncio.to_thread(lambda: _as_csv(history.tallies(owner, since)))
    headers = {"Content-Disposition": 'attachment; filename="aurelio.csv"'}
    return web.Response(text=text, content_type="text/csv", headers=headers)


@routes.get("/api/agents")
async def agents(request: web.Request) -> web.Response:
    history, owner = request.app[SERVICES].store.history, caller_of(request).owner
    server = request.query.get("server") or f"{request.scheme}://{request.host}"
    token = TOKEN_PLACEHOLDER if await request.config_dict[AUTH].required(request) else None
    seen = await asyncio.to_thread(last_seen, history, owner)
    return json_reply(
        [
            {
                "name": name,
                "title": agent.title,
                "last_seen": seen.get(name),
                "steps": agent.setup_steps(Address.of(server, name, token)),
            }
            for name, agent in AGENTS.items()
        ]
    )


def _as_csv(tallies: list[Tally]) -> str:
    output = io.StringIO()
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["hour", "agent", "model", *CSV_FIGURES, *CSV_MONEY])
    for tally in sorted(tallies, key=lambda tally: (tally.hour, tally.agent, tally.model)):
        summary = summarise([tally])
        hour = time.strftime("%Y-%m-%dT%H:%MZ", time.gmtime(tally.hour))
        figures = [getattr(summary, name) for name in CSV_FIGURES]
        money = [(usd := getattr(summary, name)) and round(usd, 4) for name in CSV_MONEY]
        writer.writerow([hour, tally.agent, _safe_cell(tally.model), *figures, *money])
    return output.getvalue()


def _safe_cell(text: str) -> str:
    """Any caller names its model. A spreadsheet may also start a cell at a semicolon or a line break."""
    text = "".join(char if char.isprintable() and char != ";" else " " for char in text)
    return f"'{text}" if text and not text[0].isalnum() else text
