"""One configured MCP server: started when it is needed, restarted with back-off, and stopped when idle."""

import asyncio
import contextlib
import importlib
import logging
import time
from collections.abc import AsyncIterator, Callable
from typing import Literal

from aurelio.adapters.backends.mcp.catalogue_file import CatalogueFile, fingerprint_of
from aurelio.adapters.backends.mcp.child import open_child
from aurelio.adapters.backends.mcp.connection import Connection
from aurelio.adapters.backends.mcp.credentials import ServerAccount
from aurelio.adapters.backends.mcp.inventory import Inventory
from aurelio.adapters.backends.mcp.launch import MissingUserValue, ResolvedServer
from aurelio.adapters.backends.mcp.listing import LISTINGS, TOOLS, Listing
from aurelio.adapters.backends.mcp.protocol import (
    LIST_CHANGES,
    BackendError,
    Json,
    McpTransport,
    SessionLost,
    table,
)
from aurelio.adapters.backends.mcp.requests import Requester
from aurelio.adapters.backends.mcp.watcher import Watcher
from aurelio.core.errors import AurelioError
from aurelio.core.settings.mcp import McpServer

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 0.5
LAST_RETRY_SECONDS = 30
STEADY_SECONDS = 30  # after this long without a failure, back-off starts afresh
CHECK_SECONDS = 300
HUNG_SECONDS = 20
STOP_SECONDS = 3
CHANGE_PAUSE_SECONDS = 0.1
REREAD_SECONDS = 5

State = Literal["idle", "starting", "ready", "failed"]
Transport = Literal["stdio", "http", "sse"]


class ServerAbsent(BackendError):
    """The request was not sent."""


class McpBackend:
    """`announce` gets list changes, resource updates and logs that belong to no request.

    Without a catalogue file, nothing is known of the server unless it runs, so it always does.
    """

    def __init__(
        self,
        name: str,
        settings: McpServer,
        account: ServerAccount,
        catalogue: CatalogueFile | None,
        announce: Callable[["McpBackend", str, Json], None],
    ) -> None:
        self.name = name
        self.settings = settings
        self.account = account
        self.state: State = "idle"
        self.problem = ""
        self.restarts = 0
        transport = "stdio" if settings.command else "http"
        self.inventory = Inventory(name, transport, catalogue, lambda notice: announce(self, notice, {}))
        self.started = time.monotonic()
        self._attempt = asyncio.Event()
        self._was_tried = False
        self._wanted = asyncio.Event()
        self._requests = 0
        self._last_used = time.monotonic()
        self._announce = announce
        self._redact: Callable[[str], str] = str
        self._ended_without_fault = False
        self._connection: Connection | None = None
        self._retry_seconds = FIRST_RETRY_SECONDS
        self._stale: set[Listing] = set()
        self._watched: frozenset[str] = frozenset()
        self._wake = asyncio.Event()
        self._load_cached(quietly=True)
        self.task = asyncio.create_task(self._supervise())
        self.task.add_done_callback(lambda _: self._finish_attempt("failed", "it was stopped"))

    @property
    def greeting(self) -> Json:
        return self.inventory.greeting

    @property
    def offers(self) -> dict[Listing, dict[str, Json]]:
        return self.inventory.offers

    @property
    def capabilities(self) -> Json:
        return table(self.greeting, "capabilities")

    @property
    def is_first_start(self) -> bool:
        """It is starting for the first time, and its tools are not known."""
        return self.state == "starting" and not self._was_tried

    @property
    def always_runs(self) -> bool:
        return self.inventory.file is None or not self.settings.idle_seconds

    @property
    def not_running_message(self) -> str:
        return f"The MCP server {self.name} is not running: {self.problem or 'it is still starting'}."

    def start(self) -> None:
        self._last_used = time.monotonic()
        if self.state == "idle":
            self.state, self.started = "starting", time.monotonic()
            self._wanted.set()

    async def connect(self) -> None:
        """Start it if it is idle, and wait to see how that ends."""
        self.start()
        if self.state == "starting":
            await self._attempt.wait()

    async def request(self, method: str, params: Json, requester: Requester) -> Json:
        self._requests += 1
        try:
            try:
                return await self._send(method, params, requester)
            except SessionLost as error:
                self._wake.set()
                if not error.was_refused:
                    raise
                return await self._send(method, params, requester)
        except TimeoutError:
            self._mark_stale(TOOLS)  # listing them shows whether the server has hung
            cause = f"it gave no answer in {self.settings.call_seconds:g} seconds"
        except ServerAbsent:
            raise
        except BackendError as error:
            cause = self._redact(str(error))
        finally:
            self._requests, self._last_used = self._requests - 1, time.monotonic()
        raise BackendError(
            f"The MCP server {self.name} failed during this call: {cause}. "
            "The call was not repeated, and may or may not have taken effect."
        )

    def watch(self, uris: frozenset[str]) -> None:
        """Have the server report changes to exactly these resources, also after a restart."""
        if uris != self._watched:
            self._watched = uris
            self.start()
            self._wake.set()

    def stop(self) -> None:
        """Repeated until the task ends: the SDK swallows a cancellation that coincides with its own."""
        if self.task.cancel():
            asyncio.get_running_loop().call_later(STOP_SECONDS, self.stop)

    async def _send(self, method: str, params: Json, requester: Requester) -> Json:
        self.start()
        if self.state == "ready" and (self._connection is None or self._connection.lost_session):
            self._wake.set()
            await self._attempt.wait()  # it was lost a moment ago
        restart_is_near = self._retry_seconds <= FIRST_RETRY_SECONDS and not self.task.done()
        if self.state == "starting" or (self.state == "failed" and restart_is_near):
            await self._attempt.wait()
        if (connection := self._connection) is None:
            raise ServerAbsent(self.not_running_message)
        tool = self.offers[TOOLS].get(params["name"]) if method == "tools/call" else None
        async with asyncio.timeout(self.settings.call_seconds):
            return await connection.request(method, params, requester, table(tool, "inputSchema"))

    async def _supervise(self) -> None:
        while True:
            await self._wait_until_wanted()
            began = time.monotonic()
            problem = await self._run()
            if self._ended_without_fault:
                self._ended_without_fault = False
                continue
            if problem != self.problem:
                log.warning("The MCP server %s failed: %s.", self.name, problem)
            if self.state == "ready" and time.monotonic() - began > STEADY_SECONDS:
                self._retry_seconds = FIRST_RETRY_SECONDS
            self._finish_attempt("failed", problem)
            await asyncio.sleep(self._retry_seconds)
            self._retry_seconds = min(2 * self._retry_seconds, LAST_RETRY_SECONDS)
            if self._seconds_until_idle <= 0:
                self._become_idle()
            else:
                self.state, self.restarts = "starting", self.restarts + 1

    async def _wait_until_wanted(self) -> None:
        """Meanwhile another worker, or `aurelio servers list`, may learn what it offers now."""
        while not await _is_set_within(self._wanted, REREAD_SECONDS):
            if self.inventory.file and self.inventory.file.has_changed():
                self._load_cached()

    @property
    def _seconds_until_idle(self) -> float:
        if self.always_runs:
            return CHECK_SECONDS
        in_use = self._requests or self._watched
        return self.settings.idle_seconds - (0 if in_use else time.monotonic() - self._last_used)

    def _become_idle(self) -> None:
        self.state, self._connection, self._retry_seconds = "idle", None, FIRST_RETRY_SECONDS
        self._wanted.clear()

    def _load_cached(self, quietly: bool = False) -> None:
        with contextlib.suppress(BackendError):  # starting it will report that
            self._resolve()
            self._was_tried |= self.inventory.load_cached(quietly)

    def _resolve(self) -> ResolvedServer:
        try:
            launch = ResolvedServer.of(self.settings, self.account.credentials.values)
        except MissingUserValue as error:
            raise BackendError(f"{error}. {self.account.login_hint(self.name)}") from None
        self.inventory.fingerprint = fingerprint_of(launch, self.account.credentials.revision)
        return launch

    def _finish_attempt(self, state: State, problem: str = "") -> None:
        self.state, self.problem, self._was_tried = state, problem, True
        self._attempt.set()
        self._attempt = asyncio.Event()

    async def _run(self) -> str:
        """Connect, and serve until the connection is lost. Returns the reason."""
        try:
            launch = self._resolve()
        except BackendError as error:
            return str(error)
        problems, self._redact = [], launch.redact
        for transport, probe in _ways_to_connect(launch):
            try:
                async with asyncio.timeout(self.settings.start_seconds) as starting:
                    await self._serve(launch, transport, probe, starting)
            except TimeoutError:
                return f"it did not start in {self.settings.start_seconds:g} seconds"
            except Exception as error:
                cause = str(error) if isinstance(error, AurelioError) else f"{type(error).__name__}: {error}"
                problems.append(launch.redact(cause).rstrip("."))
            if starting.when() is None:
                return problems[-1] if problems else ""
        return problems[0]

    async def _serve(
        self, launch: ResolvedServer, transport: Transport, probe: bool, starting: asyncio.Timeout
    ) -> None:
        async with self._open(launch, transport) as link:
            connection = Connection(link, transport == "http", self._on_notification, launch.project)
            reading = asyncio.create_task(connection.read())
            reading.add_done_callback(lambda _: self._wake.set())
            try:
                await connection.handshake(probe)
                self.inventory.transport = transport
                self.inventory.version = connection.version
                self.inventory.greeting = connection.greeting
                self._stale = set(LISTINGS)
                await self._refresh(connection)
                starting.reschedule(None)
                self._connection = connection
                self._last_used = time.monotonic()
                self._finish_attempt("ready")
                await self._maintain(connection, reading)
            finally:
                self._connection = None
                reading.cancel()
                connection.end("the connection was lost")

    @contextlib.asynccontextmanager
    async def _open(self, launch: ResolvedServer, transport: Transport) -> AsyncIterator[McpTransport]:
        if transport == "stdio":
            async with open_child(launch) as child:
                yield child
        else:
            remote = await asyncio.to_thread(importlib.import_module, f"{__package__}.remote")
            async with remote.open_remote(self.name, launch, self.account, transport == "sse") as link:
                yield link

    async def _maintain(self, connection: Connection, reading: asyncio.Task[None]) -> None:
        """Keep lists and subscriptions current. Returns if the server is unused or wants a new session."""
        watcher, checked = Watcher(connection), time.monotonic()
        try:
            while not (reading.done() or connection.lost_session or self._seconds_until_idle <= 0):
                await self._check(connection, watcher)
                due = checked + (LAST_RETRY_SECONDS if self.inventory.gaps else CHECK_SECONDS)
                await _is_set_within(self._wake, min(due - time.monotonic(), self._seconds_until_idle))
                self._wake.clear()
                if time.monotonic() >= due:
                    self._stale, checked = set(LISTINGS), time.monotonic()
        except SessionLost:
            pass
        finally:
            watcher.stop()
        if connection.lost_session:  # the server is there, so a new session needs no pause
            self.state, self.restarts = "starting", self.restarts + 1
            await connection.finish_requests()
        elif reading.done():
            reading.result()
            raise BackendError(connection.ended or "it stopped")
        else:
            self._become_idle()
        self._ended_without_fault = True

    async def _check(self, connection: Connection, watcher: Watcher) -> None:
        """A server that has no call to work on, and cannot list its tools, has hung."""
        try:
            async with asyncio.timeout(min(HUNG_SECONDS, self.settings.start_seconds)):
                await watcher.follow(self._watched)
                await self._refresh(connection)
        except TimeoutError:
            # One that does a thing at a time may be at work on a call, but not for longer than that.
            if not connection.busy or connection.silent_seconds > self.settings.call_seconds:
                raise BackendError("it stopped answering") from None
            self._mark_stale(TOOLS)

    async def _refresh(self, connection: Connection) -> None:
        stale, self._stale = self._stale, set()
        await self.inventory.refresh(connection, stale, self._redact)

    def _on_notification(self, method: str, params: Json) -> None:
        if method in LIST_CHANGES:
            self._mark_stale(*(listing for listing in LISTINGS if listing.notice == method))
        else:
            self._announce(self, method, params)

    def _mark_stale(self, *listings: Listing) -> None:
        if not self._stale:  # the pause gathers a burst of notices into one listing
            asyncio.get_running_loop().call_later(CHANGE_PAUSE_SECONDS, self._wake.set)
        self._stale.update(listings)


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


def _ways_to_connect(launch: ResolvedServer) -> list[tuple[Transport, bool]]:
    """Each transport to try, and whether to probe for the newer protocol, which crashes some old servers."""
    if launch.command:
        return [("stdio", True), ("stdio", False)]
    ways: list[tuple[Transport, bool]] = [("http", True), ("sse", False)]
    return ways[::-1] if launch.url.partition("?")[0].rstrip("/").endswith("/sse") else ways
