"""The model endpoints: the proxy, its router, and reloading of the settings that they follow."""

import asyncio
from collections.abc import AsyncIterator

from aiohttp import web

from aurelio.adapters.agents.shared.connection import WHOLE_OUTPUT
from aurelio.rewrite.memo.batching import RewriteBatcher
from aurelio.router.caching import PromptCaches
from aurelio.router.proxy import Proxy
from aurelio.router.router import Router
from aurelio.server.reloading import Reloader
from aurelio.server.services import SERVICES
from aurelio.server.traffic import TRAFFIC

ROUTER = web.AppKey("router", Router)
RELOADER = web.AppKey("reloader", Reloader)
API_ROOTS = "{root:v1|v1beta|api}/{rest:.*}"
# The same endpoints, for a base URL that was given without `/v1`.
BARE_ENDPOINTS = "{root:messages|chat/completions|responses|models}{rest:(?:/.*)?}"


def install(app: web.Application) -> None:
    services = app[SERVICES]
    router = app[ROUTER] = Router(services.config, services.home, services.store)
    reloader = app[RELOADER] = Reloader(services.config)
    settings, traffic = services.settings, app[TRAFFIC]
    caches = PromptCaches(
        services.store.values, bool(settings.store.redis_url) or settings.server.workers > 1
    )
    services.request_log.after_batch.append(caches.flush)
    proxy = Proxy(
        services.config,
        router,
        caches,
        RewriteBatcher(services.rewriter, is_alone=lambda: traffic.in_flight == 1).rewrite,
        services.ledger.is_paused,
        services.gates,
        services.request_log.add,
    )
    named = ("/agents/{agent}", "/agents/{agent}/runs/{run}")
    for prefix in ("", *named, *(prefix + WHOLE_OUTPUT for prefix in named)):
        for paths in (API_ROOTS, BARE_ENDPOINTS):
            app.router.add_route("*", f"{prefix}/{paths}", proxy.handle)

    async def running(app: web.Application) -> AsyncIterator[None]:
        watching = asyncio.create_task(reloader.watch())
        yield
        watching.cancel()
        proxy.keep_warm.close()
        await router.aclose()

    app.cleanup_ctx.append(running)
