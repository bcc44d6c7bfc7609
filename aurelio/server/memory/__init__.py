"""`POST /memory/*`, and the summaries of conversations. The brain is imported when first needed."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from aiohttp import web

from aurelio.brain.folders import personal_folder
from aurelio.brain.maintenance import maintaining
from aurelio.brain.usage import used_within
from aurelio.core.settings import Settings
from aurelio.core.tools import LOCAL_OWNER
from aurelio.router.bodies import decode_body, read_body
from aurelio.router.callers import caller_of
from aurelio.router.exchange import Exchange
from aurelio.server.services import SERVICES, Services

if TYPE_CHECKING:
    from aurelio.server.memory.summary_writer import SummaryWriter

ACTIONS = ("search", "context", "save", "sync/list", "sync/exchange")
# Threads of its own, so that a brain being indexed never holds up a model request.
WORKERS = web.AppKey("memory_workers", ThreadPoolExecutor)


def install(app: web.Application) -> None:
    app[WORKERS] = ThreadPoolExecutor(4, "memory")
    for action in ACTIONS:
        app.router.add_post(f"/memory/{action}", _handle)
    summaries = _Summaries(app[SERVICES])
    app[SERVICES].observers.append(summaries.observe)
    app.on_cleanup.append(lambda _: asyncio.to_thread(summaries.close))
    app.on_cleanup.append(lambda _: asyncio.to_thread(app[WORKERS].shutdown))
    app.cleanup_ctx.append(_maintained)


async def _maintained(app: web.Application) -> AsyncIterator[None]:
    services = app[SERVICES]
    with maintaining(services.home, lambda: services.settings):
        yield


async def _handle(request: web.Request) -> web.Response:
    body = await read_body(request)

    def work() -> web.Response:
        from aurelio.server.memory.api import answer

        plain = decode_body(body, request.headers.get("Content-Encoding", ""))
        return answer(request.app[SERVICES], caller_of(request), request.path.removeprefix("/memory/"), plain)

    return await asyncio.get_running_loop().run_in_executor(request.app[WORKERS], work)


class _Summaries:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._writer: SummaryWriter | None = None
        self._has_used: dict[str, bool] = {}  # by owner, for one batch of requests
        services.request_log.after_batch.append(self._has_used.clear)

    def observe(self, exchange: Exchange) -> None:
        answered = exchange.status == 200 and not exchange.counting
        if not (answered and exchange.role == "main" and self._wanted(exchange)):
            return
        if self._writer is None:
            from aurelio.server.memory.summary_writer import SummaryWriter

            self._writer = SummaryWriter(self._services)
        self._writer.observe(exchange)

    def _wanted(self, exchange: Exchange) -> bool:
        """Unless the settings say, only for someone who has the memory tools or has used them lately."""
        settings, owner = exchange.settings, exchange.caller.owner
        if settings.memory.summaries is not None:
            return settings.memory.summaries
        tools = exchange.transcript.tool_names if exchange.transcript else ()
        return (
            any(name.endswith("mem_search") for name in tools)
            or (owner == LOCAL_OWNER and "memory" in settings.mcp.toolsets)
            or self._has_used_memory(settings, owner)
        )

    def _has_used_memory(self, settings: Settings, owner: str) -> bool:
        if owner not in self._has_used:
            folder = personal_folder(self._services.home, settings, owner)
            self._has_used[owner] = used_within(folder, settings.store.retention_days)
        return self._has_used[owner]

    def close(self) -> None:
        self._services.request_log.flush()
        if self._writer:
            self._writer.close()
