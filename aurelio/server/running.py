"""How the server runs: its sockets, its event loop, and stopping without cutting a reply."""

import asyncio
import ctypes
import errno
import gc
import logging
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from aiohttp import web

from aurelio import __version__
from aurelio.adapters.stores import open_store
from aurelio.core.errors import ConfigError, StoreError
from aurelio.core.home import Home
from aurelio.core.settings import Settings
from aurelio.core.settings.team import is_loopback
from aurelio.server.logs import start_logging
from aurelio.server.tokens import Tokens
from aurelio.server.traffic import TRAFFIC, Traffic

BACKLOG = 2048
OPEN_FILES = 65_536  # a stream takes two, and the usual allowance is 256 or 1,024
SWITCH_SECONDS = 0.001  # how long a thread that is rewriting can keep the event loop waiting
YOUNG_OBJECTS = 10_000  # between collections; one long request makes more than the usual 700
M_ARENA_MAX = -8  # from <malloc.h>

log = logging.getLogger(__name__)


def run_server(build_app: Callable[[], web.Application], settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT. `build_app` is called once in each worker."""
    start_logging(settings.server.log)
    if not is_loopback(settings.host):
        _require_tokens(settings)
    sockets = _listen(settings.host, settings.port)
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    line = f"Aurelio {__version__} is listening on http://{host}:{sockets[0].getsockname()[1]}"
    announce = partial(print, line, flush=True)
    work = partial(_work, build_app, sockets, settings.server.drain_seconds)
    if settings.server.workers == 1:
        work(announce)
    else:
        from aurelio.server.workers import supervise

        supervise(work, settings.server.workers, sockets, announce)


def _require_tokens(settings: Settings) -> None:
    home = Home.locate()
    try:
        with closing(open_store(settings.store, home)) as store:
            tokens = Tokens(store, home).by_digest()
    except StoreError as error:
        log.warning("Requests are refused until the tokens can be read. %s", error)
        return
    if not tokens:
        raise ConfigError(
            f"Other machines can reach {settings.host}, so serving there needs access tokens. "
            "Make one with `aurelio tokens create NAME --admin`, or serve on 127.0.0.1."
        )


def _listen(host: str, port: int) -> list[socket.socket]:
    """One socket for each of the host's addresses that this machine has."""
    sockets: list[socket.socket] = []
    try:
        found = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        addresses = {address[0]: family for family, _, _, _, address in found}
        for address, family in addresses.items():
            try:
                both = address == "::" and len(addresses) == 1
                sockets.append(
                    socket.create_server((address, port), family=family, backlog=BACKLOG, dualstack_ipv6=both)
                )
                port = sockets[0].getsockname()[1]
            except OSError as error:
                # `localhost` names ::1 even where IPv6 is off.
                if error.errno not in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
                    raise
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            fix = "Aurelio may be running already; if not, choose another with --port"
            raise ConfigError(f"Port {port} on {host} is in use. {fix}.") from error
        raise ConfigError(f"Cannot listen on {host}:{port}: {error}. Check --host and --port.") from error
    if not sockets:
        raise ConfigError(f"{host} is not an address of this machine. Check --host.")
    return sockets


def _work(
    build_app: Callable[[], web.Application],
    sockets: list[socket.socket],
    drain_seconds: float,
    ready: Callable[[], None],
) -> None:
    sys.setswitchinterval(SWITCH_SECONDS)
    _tune_allocator()
    run: Callable[..., object] = asyncio.run
    if sys.platform != "win32":
        import resource

        import uvloop

        run = uvloop.run
        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            wanted = OPEN_FILES if most == resource.RLIM_INFINITY else min(most, OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, wanted), most))
    with suppress(KeyboardInterrupt):
        run(_serve(build_app, sockets, drain_seconds, ready))


def _tune_allocator() -> None:
    """glibc gives each thread a heap of its own, which only holds on to memory while they share one lock."""
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


async def _serve(
    build_app: Callable[[], web.Application],
    sockets: list[socket.socket],
    drain_seconds: float,
    ready: Callable[[], None],
) -> None:
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGTERM, signal.SIGINT):
        with suppress(NotImplementedError):  # Windows, where Ctrl-C cancels this task
            asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    app = build_app()
    runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        sites = [web.SockSite(runner, sock, backlog=BACKLOG) for sock in sockets]
        for site in sites:
            await site.start()
        gc.freeze()  # a full collection would otherwise walk every imported module while streams wait
        gc.set_threshold(YOUNG_OBJECTS)
        ready()
        await signals.get()
        for site in sites:
            await site.stop()
        await _drain(app[TRAFFIC], drain_seconds, signals)
    finally:
        await runner.cleanup()


async def _drain(traffic: Traffic, seconds: float, signals: asyncio.Queue[int]) -> None:
    """aiohttp's own shutdown stops reading uploads and waits for subscriptions, so it comes after this."""
    traffic.draining = True
    deadline = time.monotonic() + seconds
    await asyncio.sleep(0.05)  # a connection that was just accepted has not been counted yet
    if traffic.in_flight:
        log.warning("Stopping once the open requests (%d) finish. Ctrl-C stops now.", traffic.in_flight)
    while traffic.in_flight and time.monotonic() < deadline:
        # Only Ctrl-C cuts it short: systemd and the supervisor may both send a worker SIGTERM.
        if not signals.empty() and signals.get_nowait() == signal.SIGINT:
            break
        await asyncio.sleep(0.05)
