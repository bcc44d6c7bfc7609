"""A server's reply to the handshake and its lists, from the server itself or from the cache."""

import asyncio
import logging
from collections.abc import Callable, Iterable

from aurelio.adapters.backends.mcp.catalogue_file import FORMAT, CachedCatalogue, CatalogueFile
from aurelio.adapters.backends.mcp.connection import Connection
from aurelio.adapters.backends.mcp.listing import LISTINGS, Listing, fetch
from aurelio.adapters.backends.mcp.protocol import Json

MAX_GAP_CHARS = 400

log = logging.getLogger(__name__)


class Inventory:
    """It outlasts the connection, so that an agent's tool list, and its prompt cache, stay as they are.

    `announce` gets the notice for each list that changes.
    """

    def __init__(
        self, name: str, transport: str, file: CatalogueFile | None, announce: Callable[[str], None]
    ) -> None:
        self.transport = transport
        self.version = ""
        self.greeting: Json = {}
        self.offers: dict[Listing, dict[str, Json]] = {listing: {} for listing in LISTINGS}
        self.gaps: dict[Listing, str] = {}  # why a list is not whole
        self.file = file
        self.fingerprint = ""  # of the way in which the server is started now
        self._name, self._announce = name, announce

    def load_cached(self, quietly: bool = False) -> bool:
        if not (self.file and (found := self.file.load(self.fingerprint))):
            return False
        self.transport, self.version, self.greeting = found.transport, found.version, found.greeting
        self.gaps.clear()
        lists = {listing: found.offers.get(listing.field, {}) for listing in LISTINGS}
        if quietly:
            self.offers = lists
        self._update_offers(lists)
        return True

    async def refresh(
        self, connection: Connection, listings: Iterable[Listing], redact: Callable[[str], str]
    ) -> None:
        lists = {}
        for listing in listings:
            items, gap, was_cut_off = await fetch(connection, listing)
            lists[listing] = self.offers[listing] | items if was_cut_off else items
            self._note_gap(listing, redact(gap)[:MAX_GAP_CHARS])
        self._update_offers(lists)
        # A list with a gap is not kept, or it would pass for the whole one after a restart.
        if lists and self.file and not self.gaps:
            offers = {listing.field: items for listing, items in self.offers.items()}
            known = CachedCatalogue(
                FORMAT, self.fingerprint, self.transport, self.version, self.greeting, offers
            )
            await asyncio.to_thread(self.file.save, known)

    def _update_offers(self, lists: dict[Listing, dict[str, Json]]) -> None:
        changed = {listing: items for listing, items in lists.items() if items != self.offers[listing]}
        self.offers |= changed
        for notice in {listing.notice for listing in changed}:
            self._announce(notice)

    def _note_gap(self, listing: Listing, gap: str) -> None:
        if not gap:
            self.gaps.pop(listing, None)
        elif gap != self.gaps.get(listing):
            self.gaps[listing] = gap
            log.warning("The MCP server %s is not listed whole: %s.", self._name, gap)
