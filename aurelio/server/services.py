"""Everything that outlives a request, shared by the server's features and by the command line."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from aiohttp import web

from aurelio.adapters.stores import open_store
from aurelio.core.errors import ConfigError
from aurelio.core.home import Home
from aurelio.core.settings import Config, Settings
from aurelio.core.settings.mcp import TOOLSETS
from aurelio.core.tools import Caller, Tool
from aurelio.rewrite.ledger import Ledger
from aurelio.rewrite.rewriter import Rewriter
from aurelio.router.exchange import Exchange
from aurelio.stats.request_log import RequestLog


class Services:
    def __init__(self, home: Home, config: Config) -> None:
        self.home = home
        self.config = config
        self.store = open_store(config.settings.store, home)
        self.ledger = Ledger(self.store, shared=config.settings.store.redis_url is not None)
        self.request_log = RequestLog(self.store.history, self.ledger, self.home)
        self.rewriter = Rewriter(self.ledger, self.count)
        # Awaited before a model request is forwarded. One may refuse it by raising RequestError.
        self.gates: list[Callable[[Exchange], Awaitable[None]]] = []
        # Called in the request log's thread, shortly after the reply has ended and `exchange.record` is set.
        self.observers: list[Callable[[Exchange], None]] = self.request_log.observers

    @property
    def settings(self) -> Settings:
        return self.config.settings

    def count(self, caller: Caller, counts: Mapping[str, float]) -> None:
        self.request_log.count(caller, counts)

    def load_toolset(self, name: str, root: Path | None, project: Path | None) -> list[Tool]:
        """`project` is the folder that `aurelio mcp` runs for. The imports are slow, so they wait."""
        if name == "memory":
            from aurelio.brain.tools import memory_tools

            return memory_tools(self.home, lambda: self.settings, workspace=project)
        if name != "workspace":
            raise ConfigError(f"There is no toolset {name!r}. Use {' or '.join(TOOLSETS)}.")
        if root is None or not root.expanduser().is_dir():
            raise ConfigError(
                "The workspace toolset needs a folder that exists. Set root in the [mcp] table."
            )
        from aurelio.brain.folders import WORKSPACE_BRAIN
        from aurelio.workspace import workspace_tools

        root = root.expanduser().resolve()
        return workspace_tools(root, self.store.values, root / WORKSPACE_BRAIN)

    def close(self) -> None:
        self.request_log.close()
        self.store.close()


SERVICES = web.AppKey("services", Services)
