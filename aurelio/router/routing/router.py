"""Chooses a request's route, and gets its reply."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aurelio.adapters.backends.reply import Reply
from aurelio.core.errors import InputError
from aurelio.core.memo import Memo
from aurelio.core.settings import Settings
from aurelio.router.exchange import Exchange
from aurelio.router.routing.attempts import Attempts
from aurelio.router.routing.backends import Backends
from aurelio.router.routing.credentials import Keys
from aurelio.router.routing.dispatch import MODELS_PATH, Dispatcher
from aurelio.router.routing.health import Health, Status
from aurelio.router.routing.models import listing, route_models
from aurelio.router.routing.pins import Holder, Pins
from aurelio.router.routing.plans import Plan, held_at, stops_of
from aurelio.router.routing.probe import Probe, probe
from aurelio.router.routing.reloading import Reloader
from aurelio.router.routing.rules import Facts, first_match, profile_under
from aurelio.router.routing.runs import api_root_of
from aurelio.router.services import Services

RUN_MEMO_BYTES = 1 << 20


class Router:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._backends = Backends(services.settings)
        self._dispatcher = Dispatcher(Keys(services.config.file.parent))
        self._health = Health()
        self._pins = Pins(services.store, shared=services.settings.store.redis_url is not None)
        self._reloader = Reloader(services.config)
        self._runs: Memo[str, str] = Memo(RUN_MEMO_BYTES)

    async def route(self, exchange: Exchange) -> None:
        """Before rewriting: choose the route, and set the exchange's profile, model and backend."""
        backends = self._backends_of(exchange.settings)
        default = backends.default(exchange.wire.name, exchange.run and await self._own_root(exchange.run))
        routes = exchange.settings.routes
        route = first_match(routes, _facts(exchange)) if routes else None
        stops = stops_of(route, backends, default, exchange.model)
        plan = Plan(stops, backends.rules, routes.index(route) if route else None)
        instructions, owner = route.instructions if route else "", exchange.caller.owner
        if exchange.transcript is None:
            del plan.stops[1:]  # a file or a batch exists at one backend only
        elif thread := await self._pins.thread(exchange, exchange.transcript, instructions):
            held = held_at(thread.holder, backends, default)
            plan.follow(thread, held, lambda stop: self._health.resting(stop.lane(owner)))
        exchange.plan, exchange.profile = plan, profile_under(exchange.profile, route)
        exchange.backend, exchange.model = plan.stops[0].backend.name, plan.stops[0].model

    async def send(self, exchange: Exchange) -> Reply:
        """After rewriting: forward `exchange.body`. Closing the reply ends the backend's call."""
        if names := self._extra_models(exchange):
            exchange.headers["Accept-Encoding"] = "identity"
            return await listing(names, self._reply(exchange))
        reply, plan = await self._reply(exchange), exchange.plan
        if plan and plan.thread and reply.status == 200 and not exchange.counting:
            holder = Holder(exchange.backend, exchange.model, time.time(), plan.rules, plan.route)
            try:
                await self._pins.hold(plan.thread, holder, exchange.settings.store.retention_days)
            except BaseException:
                reply.close()
                raise
        return reply

    def statuses(self) -> list[Status]:
        return [
            self._health.status(b) for b in self._backends_of(self._services.settings).distinct().values()
        ]

    async def probe(self, name: str) -> Probe:
        backends = self._backends_of(self._services.settings).distinct()
        if name not in backends:
            raise InputError(f"There is no backend {name!r}. Use one of {', '.join(backends)}.")
        return await probe(self._dispatcher, backends[name])

    @property
    def reload_error(self) -> str | None:
        return self._reloader.error

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        watching = asyncio.create_task(self._reloader.watch())
        try:
            yield
        finally:
            watching.cancel()
            await self._dispatcher.close()

    async def _reply(self, exchange: Exchange) -> Reply:
        assert exchange.plan, "route() comes first"
        reply, stop = await Attempts(self._dispatcher, self._health, exchange, exchange.plan).run()
        exchange.backend, exchange.model = stop.backend.name, stop.model
        return reply

    def _extra_models(self, exchange: Exchange) -> list[str]:
        path, _, query = exchange.path.partition("?")
        first_page = exchange.method == "GET" and path == MODELS_PATH and "_id=" not in query
        return route_models(exchange.settings.routes, _facts(exchange)) if first_page else []

    def _backends_of(self, settings: Settings) -> Backends:
        if self._backends.settings is not settings:
            self._backends = Backends(settings)
        return self._backends

    async def _own_root(self, run: str) -> str:
        if (root := self._runs.get(run)) is None:
            root = await asyncio.to_thread(api_root_of, self._services.home, run) or ""
            self._runs.put(run, root, len(root))
        return root


def _facts(exchange: Exchange) -> Facts:
    caller = exchange.caller
    if exchange.transcript is None:
        return Facts(caller.agent, caller.owner, exchange.headers)
    model = exchange.transcript.model
    return Facts(caller.agent, caller.owner, exchange.headers, model, exchange.role, exchange.size)
