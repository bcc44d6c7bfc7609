"""Renewing a large five-minute cache during a pause, for as long as that is expected to pay."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

import msgspec
from msgspec.structs import replace

from aurelio.adapters.wire.base import decode_object
from aurelio.adapters.wire.cache_control import HOUR
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.errors import AurelioError
from aurelio.router.caching import PromptCache
from aurelio.router.exchange import Exchange, request_id

ROLE = "keep-warm"
RENEW_SECONDS = 280  # from the start of the last use, which is where the provider counts from
MIN_TOKENS = 20_000
MAX_HELD_BYTES = 64 << 20

log = logging.getLogger(__name__)


class KeepWarm:
    """`send` makes one renewal, under the caps and on the record. It returns False while paused."""

    def __init__(self, send: Callable[[Exchange], Awaitable[bool]]) -> None:
        self._send = send
        self._waiting: dict[str, tuple[asyncio.Task[None], int]] = {}  # each with its body's size

    def cancel(self, name: str) -> None:
        if waiting := self._waiting.pop(name, None):
            waiting[0].cancel()

    def close(self) -> None:
        for name in list(self._waiting):
            self.cancel(name)

    def schedule(self, cache: PromptCache) -> None:
        exchange = cache.exchange
        most = exchange.profile.cache.keep_warm_minutes * 60 // RENEW_SECONDS
        if not (
            most and _is_worth_keeping(cache) and exchange.transcript and _can_renew(exchange.transcript)
        ):
            return
        self.cancel(cache.name)
        if exchange.size + sum(size for _, size in self._waiting.values()) <= MAX_HELD_BYTES:
            renewal = replace(
                exchange, headers=exchange.headers.copy(), role=ROLE, outcome=None, is_retry=True
            )
            renewal.replace_body(exchange.encode(exchange.markers))
            task = asyncio.create_task(self._renew(cache, renewal, most))
            self._waiting[cache.name] = task, exchange.size

    async def _renew(self, cache: PromptCache, exchange: Exchange, most: int) -> None:
        states, state = cache.caches.states, cache.state
        try:
            for renewals in range(most):
                await asyncio.sleep(state.time + RENEW_SECONDS - time.time())
                latest = await states.get(cache.name, fresh=cache.caches.shared)
                # After a suspended machine wakes, the entry is gone and a renewal would write it all.
                late = time.time() - state.time > RENEW_SECONDS + 15
                if (
                    late
                    or latest.time > state.time
                    or not cache.pauses.renewal_pays(renewals, most, cache.prices)
                ):
                    break
                renewal = _renewal_of(exchange)
                if not (await self._send(renewal) and _was_cached(renewal, state.tokens)):
                    break
                states.put(cache.name, state := replace(state, time=renewal.time))
        except (AurelioError, ConnectionError, msgspec.DecodeError) as error:
            log.info("A cache was not renewed, after a %s.", type(error).__name__)
        self._waiting.pop(cache.name, None)


def _is_worth_keeping(cache: PromptCache) -> bool:
    exchange, state = cache.exchange, cache.state
    answered = cache.turn is not None and state.last == cache.turn
    relayed = exchange.plan and exchange.plan.candidates[0].backend.speaks("messages")
    if not (answered and relayed and exchange.markers and exchange.markers[-1].seconds < HOUR):
        return False
    return state.tokens >= MIN_TOKENS and not state.mostly_for_an_hour(exchange.time)


def _can_renew(transcript: Transcript) -> bool:
    """The provider refuses a request for no output with these, and without them it would miss the cache."""

    def setting(field: str, key: str) -> object:
        table = transcript.field(field)
        return table.get(key) if isinstance(table, dict) else None

    formatted = transcript.field("output_format") or setting("output_config", "format")
    forced = setting("tool_choice", "type") in ("any", "tool")
    return transcript.wire.name == "messages" and not (
        formatted or forced or setting("thinking", "type") == "enabled"
    )


def _renewal_of(exchange: Exchange) -> Exchange:
    fields = decode_object(exchange.body)
    now, plan = time.time(), exchange.plan
    # The cache is at one backend only.
    plan = plan and replace(plan, candidates=plan.candidates[:1], affinity=None)
    renewal = replace(
        exchange,
        id=request_id(now),
        time=now,
        headers=exchange.headers.copy(),
        plan=plan,
        events={},
        status=0,
        reply=b"",
    )
    renewal.received, renewal.added_ms = time.perf_counter(), 0
    renewal.replace_body(msgspec.json.encode({**fields, "max_tokens": 0, "stream": False}))
    renewal.headers.update({"Accept-Encoding": "identity", "Accept": "application/json"})
    return renewal


def _was_cached(renewal: Exchange, tokens: int) -> bool:
    report = renewal.usage_report if renewal.status == 200 else None
    return report is not None and 2 * report.total.cache_read > tokens
