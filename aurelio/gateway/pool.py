"""What the backends offer to each client, and the clients that listen for their notices."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from cachetools import LRUCache

from aurelio.adapters.backends.mcp.backend import McpBackend
from aurelio.adapters.backends.mcp.listing import RESOURCES, TEMPLATES, TOOLS, Listing
from aurelio.adapters.backends.mcp.protocol import LIST_CHANGES, Json
from aurelio.core.home import Home
from aurelio.core.settings.mcp import McpServer
from aurelio.core.store import Values
from aurelio.core.tools import LOCAL_OWNER
from aurelio.gateway.clients import McpSession
from aurelio.gateway.instances import BackendInstances
from aurelio.gateway.names import ALIAS_SCHEME, OfferedTool, name_offers, prefix_of
from aurelio.gateway.scope import Scope
from aurelio.gateway.services import GatewayServices
from aurelio.gateway.status import ServerStatus, status_of

# Agents give a server 30 seconds to start. A backend that is slower than this is announced when it is ready.
START_WAIT_SECONDS = 10
START_POLL_SECONDS = 0.02
NAMED_LISTS = 512
OWN_TOOL_NAMES = (
    *("aurelio_recall", "aurelio_find_tools", "aurelio_call", "aurelio_change"),
    *("aurelio_read", "aurelio_search", "aurelio_edit"),
)


@dataclass(eq=False)
class Listener:
    scope: Callable[[], Scope]
    uris: Callable[[], Collection[str]]
    deliver: Callable[[str, Json], None]


class ServerPool:
    def __init__(
        self,
        servers: Callable[[], Mapping[str, McpServer]],
        home: Home,
        reserved: Collection[str] = OWN_TOOL_NAMES,
        values: Values | None = None,
    ) -> None:
        self._instances = BackendInstances(home, values, self._announce)
        self._servers = servers
        self._applied: Mapping[str, McpServer] | None = None
        self._reserved = reserved
        self._offers: LRUCache[tuple[object, ...], dict[str, OfferedTool]] = LRUCache(NAMED_LISTS)
        self._listeners: set[Listener] = set()

    @classmethod
    def of(cls, services: GatewayServices) -> "ServerPool":
        return cls(lambda: services.settings.mcp.servers, services.home, values=services.store.values)

    def backends_of(self, user: str) -> dict[str, McpBackend]:
        return self._instances.of(user)

    def offers(self, listing: Listing, scope: Scope) -> dict[str, OfferedTool]:
        return self._named(
            listing, list(filter(scope.can_reach, self.backends_of(scope.caller.owner).values()))
        )

    def within(self, scope: Scope) -> list[McpBackend]:
        return list(filter(scope.includes, self.backends_of(scope.caller.owner).values()))

    def providers_of(self, uri: str, scope: Scope) -> list[tuple[McpBackend, str]]:
        """The backends to try for a resource, each with its own name for it.

        Tool results link to resources that are in no list, so at worst that is every backend with resources.
        """
        listed = self.offers(RESOURCES, scope).get(uri) or self.offers(TEMPLATES, scope).get(uri)
        if listed and scope.includes(listed.backend):
            return [(listed.backend, listed.original)]
        able = [backend for backend in self.within(scope) if "resources" in backend.capabilities]
        for backend in able:
            if uri.startswith(alias := f"{ALIAS_SCHEME}{backend.name}/"):
                return [(backend, uri.removeprefix(alias))]
        likely = [b for b in able if any(uri.startswith(t.partition("{")[0]) for t in b.offers[TEMPLATES])]
        return [(backend, uri) for backend in likely or able]

    def apply_settings(self) -> None:
        if (servers := self._servers()) is self._applied:
            return
        before, self._applied = self._applied, servers
        self._instances.apply(servers)
        self._offers.clear()
        for listener in self._listeners:
            for notice in LIST_CHANGES if before or servers else [TOOLS.notice]:
                listener.deliver(notice, {})

    async def load_user(self, user: str) -> None:
        """Once for each request, since a user may have logged in or out through another worker."""
        self.apply_settings()
        for backend in await self._instances.load_user(user):
            for notice in LIST_CHANGES:
                self._announce(backend, notice, {})

    def announce_lists(self, session: McpSession) -> None:
        for listener in self._listeners:
            for notice in LIST_CHANGES if listener.scope().client.session is session else ():
                listener.deliver(notice, {})

    async def wait_for_tools(self, scope: Scope, tool: str | None = None) -> None:
        """Wait for backends whose tools are not known yet, or until one of them offers that tool."""
        self.apply_settings()
        backends = self.within(scope)
        for backend in backends:
            if backend.problem or not backend.greeting:
                backend.start()
        for backend in backends:
            if tool and tool in self.offers(TOOLS, scope):
                return
            if tool and (prefix := prefix_of(backend)) and tool.startswith(prefix):
                if backend.is_first_start or backend.state == "idle":  # it may have that tool by now
                    await backend.connect()
                continue
            while backend.is_first_start and time.monotonic() < backend.started + START_WAIT_SECONDS:
                if tool in self.offers(TOOLS, scope):
                    return
                await asyncio.sleep(START_POLL_SECONDS)

    async def statuses(self, user: str = LOCAL_OWNER) -> list[ServerStatus]:
        """A server with a copy for each user is shown as it is for this one."""
        await self.load_user(user)
        backends = self.backends_of(user)
        tools = [tool for backend in backends.values() for tool in self._tools_of(backend, backends.values())]
        servers = self._servers().items()
        return await asyncio.to_thread(
            lambda: [status_of(name, server, backends.get(name), tools) for name, server in servers]
        )

    @contextlib.contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        self._listeners.add(listener)
        self.watch()
        try:
            yield
        finally:
            self._listeners.remove(listener)
            self.watch()

    def watch(self) -> None:
        """Subscribe each backend to the resources that some listener wants of it."""
        wanted = {
            (backend, uri)
            for listener in self._listeners
            for _, backend, uri in self._subscriptions(listener)
        }
        for backend in self._instances.all():
            backend.watch(frozenset(uri for provider, uri in wanted if provider is backend))

    async def close(self) -> None:
        await self._instances.close()

    def _named(self, listing: Listing, backends: list[McpBackend]) -> dict[str, OfferedTool]:
        if (key := (listing, *backends)) not in self._offers:
            # A project's own server comes first, so it has the plain names if another shares its prefix.
            backends = sorted(backends, key=lambda backend: backend.settings.project is None)
            self._offers[key] = name_offers(backends, listing, self._reserved if listing is TOOLS else ())
        return self._offers[key]

    def _tools_of(self, backend: McpBackend, among: Iterable[McpBackend]) -> list[OfferedTool]:
        """As they are named in its own project."""
        beside = [b for b in among if b.settings.project in (None, backend.settings.project)]
        return [tool for tool in self._named(TOOLS, beside).values() if tool.backend is backend]

    def _subscriptions(self, listener: Listener) -> Iterator[tuple[str, McpBackend, str]]:
        """Each URI as the client knows it, a backend that may have it, and that backend's name for it."""
        for uri in listener.uris():
            for backend, original in self.providers_of(uri, listener.scope()):
                yield uri, backend, original

    def _announce(self, backend: McpBackend, method: str, params: Json) -> None:
        if method in LIST_CHANGES:
            self._offers.clear()
            self.watch()
        for listener in self._listeners:
            scope = listener.scope()
            if method == "notifications/resources/updated":
                for uri, provider, original in self._subscriptions(listener):
                    if provider is backend and _is_within(str(params.get("uri")), original):
                        listener.deliver(method, {"uri": uri + params["uri"].removeprefix(original)})
            elif scope.includes(backend) and method in LIST_CHANGES:
                listener.deliver(method, {})
            # On a server with several users, a log that belongs to no call might be about anybody's.
            elif (
                scope.includes(backend)
                and method == "notifications/message"
                and scope.caller.owner in (LOCAL_OWNER, backend.account.user)
            ):
                listener.deliver(method, params)


def _is_within(uri: str, parent: str) -> bool:
    return uri == parent or uri.startswith(parent.rstrip("/") + "/")


async def check_servers(services: GatewayServices, user: str = LOCAL_OWNER) -> list[ServerStatus]:
    """Start every configured server, see how it fares, and stop it. That renews the remembered tools."""
    pool = ServerPool.of(services)
    try:
        await pool.load_user(user)
        backends = pool.backends_of(user).values()
        # On a team's server, the local account usually has no credentials of its own, and that is no fault.
        able = [b for b in backends if b.account.credentials.revision or not b.settings.is_personal]
        await asyncio.gather(*(backend.connect() for backend in able))
        return await pool.statuses(user)
    finally:
        await pool.close()
