"""What a backend offers: its tools, prompts, resources and templates, gathered from all their pages."""

from typing import NamedTuple

from aurelio.adapters.backends.mcp.connection import Connection
from aurelio.adapters.backends.mcp.protocol import (
    METHOD_NOT_FOUND,
    BackendError,
    Json,
    McpError,
    table,
    tables,
)
from aurelio.adapters.backends.mcp.repairs import NestedTooDeeply, repaired_item, repaired_tool

MAX_PAGES = 200
MAX_ITEMS = 10_000


class Listing(NamedTuple):
    method: str
    field: str  # of the result
    key: str  # of an item
    topic: str  # the capability, and the subject of its change notice

    @property
    def notice(self) -> str:
        return f"notifications/{self.topic}/list_changed"


TOOLS = Listing("tools/list", "tools", "name", "tools")
PROMPTS = Listing("prompts/list", "prompts", "name", "prompts")
RESOURCES = Listing("resources/list", "resources", "uri", "resources")
TEMPLATES = Listing("resources/templates/list", "resourceTemplates", "uriTemplate", "resources")
LISTINGS = (TOOLS, PROMPTS, RESOURCES, TEMPLATES)


class FetchedItems(NamedTuple):
    items: dict[str, Json]
    problem: str = ""  # why some are missing
    was_cut_off: bool = False  # so asking again may bring more


async def fetch(connection: Connection, listing: Listing) -> FetchedItems:
    """Every item once, by its key. An empty cursor is a cursor, and one that comes round again is the end."""
    items: dict[str, Json] = {}
    promised = listing.topic in table(connection.greeting, "capabilities")
    if listing is not TOOLS and not promised:  # many servers offer tools without saying so
        return FetchedItems(items)
    cursors: list[str] = []
    problem = ""
    while len(cursors) < MAX_PAGES and len(items) < MAX_ITEMS:
        try:
            page = await connection.request(listing.method, {"cursor": cursors[-1]} if cursors else {})
        except McpError as error:
            if isinstance(error, BackendError) or (listing is TOOLS and promised and not cursors):
                raise
            if not cursors and (not promised or listing is TEMPLATES or error.code == METHOD_NOT_FOUND):
                return FetchedItems(items)
            if cursors == [""]:  # some servers write the end of the list so
                return FetchedItems(items, problem)
            cause = str(error).rstrip(".")
            return FetchedItems(
                items, f"page {len(cursors) + 1} of its {listing.field} failed: {cause}", True
            )
        problem = _add_items(items, page, listing) or problem
        cursor = page.get("nextCursor")
        if not isinstance(cursor, str) or cursor in cursors:
            return FetchedItems(items, problem)
        cursors.append(cursor)
    return FetchedItems(items, f"its {listing.field} go on past {MAX_PAGES} pages or {MAX_ITEMS:,} entries")


def _add_items(items: dict[str, Json], page: Json, listing: Listing) -> str:
    """Returns why one was left out."""
    problem = ""
    for item in tables(page, listing.field):
        if not isinstance(key := item.get(listing.key), str):
            problem = f"one of its {listing.field} has no {listing.key}, and is left out"
            continue
        try:
            repaired = repaired_tool(item) if listing is TOOLS else repaired_item(item)
        except NestedTooDeeply:
            problem = f"the schema of its tool {key[:100]} is nested too deeply, so it is left out"
        else:
            items.setdefault(key, repaired | {"name": repaired.get("name", key)})
    return problem
