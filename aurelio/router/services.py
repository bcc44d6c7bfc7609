"""Everything that outlives a request, shared by the server's features and by the command line."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from aiohttp import web

from aurelio.adapters.stores import open_store
from aurelio.core.home import Home
from aurelio.core.settings import Config, Settings
from aurelio.core.tools import Caller
from aurelio.router.journal import Journal
from aurelio.router.rewriting.ledger import Ledger
from aurelio.router.rewriting.rewriter import Rewriter
from aurelio.router.turns import Turns

if TYPE_CHECKING:
    from aurelio.router.exchange import Exchange


class Services:
    def __init__(self, home: Home, config: Config) -> None:
        self.home = home
        self.config = config
        self.store = open_store(config.settings.store, home)
        self.ledger = Ledger(self.store, shared=config.settings.store.redis_url is not None)
        self.journal = Journal(self.store.history, self.ledger)
        self.rewriter = Rewriter(self.ledger, self.journal.count)
        self.turns = Turns(self.rewriter)
        # Awaited before a model request is forwarded. One may refuse it by raising RequestError.
        self.gates: list[Callable[[Exchange], Awaitable[None]]] = []
        # Called in the journal's thread, shortly after the reply has ended and `exchange.record` is set.
        self.observers: list[Callable[[Exchange], None]] = self.journal.observers

    @property
    def settings(self) -> Settings:
        return self.config.settings

    def close(self) -> None:
        self.journal.close()
        self.store.close()


SERVICES = web.AppKey("services", Services)
CALLER = web.RequestKey("caller", Caller)


def caller_of(request: web.Request) -> Caller:
    """Whoever authentication found, or the local user on a server that has none."""
    return request.get(CALLER) or Caller()
