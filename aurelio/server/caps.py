"""Daily spending caps. A day is UTC's, and money is the providers' own usage at list prices."""

import asyncio
import math
import time
from contextlib import suppress

from aiohttp import web
from msgspec import Struct

from aurelio.core.errors import RequestError, StoreError
from aurelio.router.exchange import Exchange
from aurelio.server.cap_estimates import UNPRICED_INPUT_USD, CostEstimator
from aurelio.server.cap_webhook import CapStatus, CapWebhook
from aurelio.server.services import Services

DAY = 86_400
FRESH_SECONDS = 2.0  # how long other workers' spending can go unnoticed
SPENT, ESTIMATED = "spent_usd", "cap_estimated_usd"  # apart, so that statistics hold no guess


class DailySpending(Struct):
    day: int
    spent: float = 0.0
    read_at: float = -math.inf


class SpendingCaps:
    def __init__(self, services: Services) -> None:
        self.webhook = CapWebhook(services.store.values)
        self._services = services
        self._estimator = CostEstimator()
        self._spending: dict[str, DailySpending] = {}

    async def status(self, user: str, now: float) -> CapStatus | None:
        """None for a user without a cap."""
        if self._services.settings.server.cap_of(user) is None:
            return None
        spending = self._today(user, now)
        if time.monotonic() - spending.read_at > FRESH_SECONDS:
            await asyncio.to_thread(self._read, user, spending)
        return self._status(user, spending)

    async def check(self, exchange: Exchange) -> None:
        status = await self.status(exchange.caller.owner, exchange.time)
        if status and status.level == "reached":
            exchange.events["over_cap"] = 1
            hours, minutes = divmod(math.ceil((DAY - exchange.time % DAY) / 60), 60)
            # 402, because agents retry a 429 for minutes before they show its message.
            raise RequestError(
                402,
                f"{status.text} It resets at 00:00 UTC, in {hours} h {minutes} min. "
                "An administrator can raise it.",
                {"X-Should-Retry": "false"},
            )
        if status and exchange.transcript is None:  # it will not be logged, so its size counts now
            self._add_estimate(exchange, exchange.size / 4 * UNPRICED_INPUT_USD)

    def observe(self, exchange: Exchange) -> None:
        """This worker's own spending counts at once, and also while the store is away."""
        if (record := exchange.record) is None:
            return
        server, spending = self._services.settings.server, self._today(record.owner, record.time)
        spending.spent += record.counts.get(SPENT, 0)
        if server.cap_of(record.owner) is None:
            return
        if estimate := self._estimator.unreported_usd(exchange, record):
            self._add_estimate(exchange, estimate)
        if server.cap_webhook and (status := self._status(record.owner, spending)) and status.level != "ok":
            self.webhook.notify(server.cap_webhook.get_secret_value(), status)

    def _add_estimate(self, exchange: Exchange, usd: float) -> None:
        self._today(exchange.caller.owner, exchange.time).spent += usd
        self._services.count(exchange.caller, {ESTIMATED: usd})

    def _status(self, user: str, spending: DailySpending) -> CapStatus | None:
        server = self._services.settings.server
        if (cap := server.cap_of(user)) is None:
            return None
        near = spending.spent >= cap * server.cap_warning_percent / 100
        level = "reached" if spending.spent >= cap else "near" if near else "ok"
        return CapStatus(user, level, spending.spent, cap, resets=(spending.day + 1) * DAY)

    def _today(self, user: str, now: float) -> DailySpending:
        day = int(now // DAY)
        spending = self._spending.get(user)
        if spending is None or spending.day < day:
            spending = self._spending[user] = DailySpending(day)
        return spending if spending.day == day else DailySpending(day)

    def _read(self, user: str, spending: DailySpending) -> None:
        with suppress(StoreError):
            tallies = self._services.store.history.tallies(user, spending.day * DAY)
            stored = sum(tally.counts.get(name, 0) for tally in tallies for name in (SPENT, ESTIMATED))
            spending.spent = max(spending.spent, stored)
        spending.read_at = time.monotonic()


CAPS = web.AppKey("caps", SpendingCaps)
