"""The way of a request to a model. Start reading at `Proxy.handle`."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

from aiohttp import web

from aurelio.adapters.backends.reply import Reply
from aurelio.core.errors import RequestError, frames_of
from aurelio.core.settings import Config
from aurelio.rewrite.forms import RewriteJob
from aurelio.rewrite.outcome import Outcome
from aurelio.router.caching import PromptCache, PromptCaches
from aurelio.router.exchange import Exchange
from aurelio.router.incoming import apply_own_headers, find_results, identify, receive
from aurelio.router.keep_warm import KeepWarm
from aurelio.router.refusals import examine
from aurelio.router.relay import relay
from aurelio.router.router import Router

CLIENT_LEFT = 499

log = logging.getLogger(__name__)


@dataclass
class Proxy:
    config: Config
    router: Router
    caches: PromptCaches
    rewrite: Callable[[RewriteJob], Awaitable[Outcome]]
    is_paused: Callable[[], bool]
    gates: Sequence[Callable[[Exchange], Awaitable[None]]]
    log_request: Callable[[Exchange], None]

    def __post_init__(self) -> None:
        self.keep_warm = KeepWarm(self._renew)

    async def handle(self, request: web.Request) -> web.StreamResponse:
        exchange = await receive(request, self.config.settings)
        with self._logged(exchange):
            await find_results(exchange)
            identify(exchange, request.match_info.get("agent"))
            await self.router.route(exchange)
            apply_own_headers(exchange)
            await self._pass_gates(exchange)
            cache = await self.caches.open(exchange)
            self.keep_warm.cancel(cache.name)
            # In a thread: look up the ledger; read, plan, run the chain, render and record each new result.
            await self._rewrite_results(exchange, cache, cache.model.binds_reasoning)
            self._place_markers(exchange, cache)
            exchange.added_ms = exchange.elapsed_ms()
            with closing(await self._send(exchange, cache)) as reply:
                exchange.body = b""  # a reply can take minutes
                response = await relay(request, exchange, reply)
            await cache.observe()
            self.keep_warm.schedule(cache)
            return response

    async def _pass_gates(self, exchange: Exchange) -> None:
        # Also in a shape that we cannot read, since the provider may still answer it.
        wire = exchange.wire
        if exchange.method == "POST" and exchange.endpoint in (wire.path, wire.compaction_path):
            for gate in self.gates:
                await gate(exchange)

    async def _rewrite_results(self, exchange: Exchange, cache: PromptCache, unaged: bool) -> None:
        # One that may get markers goes there even without results, to learn whether Aurelio is paused.
        if not (exchange.transcript and (exchange.has_results or cache.takes_markers)):
            return
        job = RewriteJob(
            exchange.transcript,
            exchange.profile,
            exchange.caller,
            exchange.model,
            exchange.time,
            exchange.counting,
            unaged=unaged,
            hour_messages=cache.state.hour_messages(exchange.time),
        )
        with _failing_open(exchange, "goes as it came"):
            exchange.outcome = await self.rewrite(job)

    def _place_markers(self, exchange: Exchange, cache: PromptCache) -> None:
        with _failing_open(exchange, "gets no cache markers"):
            cache.place_markers()
        # Placing markers writes the whole body, with the results' forms.
        if exchange.outcome and exchange.outcome.items and not exchange.has_our_markers:
            with _failing_open(exchange, "goes as it came"):
                exchange.replace_body(exchange.encode())

    async def _send(self, exchange: Exchange, cache: PromptCache) -> Reply:
        """A request that is refused for our ageing or our markers is sent once more without them."""
        reply, suspect = await examine(await self.router.send(exchange), cache)
        if suspect is None:
            return reply
        exchange.drop_our_markers()
        if suspect == "binds_reasoning":
            await self._undo_ageing(exchange, cache)
        exchange.events[suspect] = 1
        reply = await self.router.send(exchange)
        if reply.status == 200:
            cache.learn(**{suspect: True if suspect == "binds_reasoning" else exchange.time})
        return reply

    async def _undo_ageing(self, exchange: Exchange, cache: PromptCache) -> None:
        aged = exchange.outcome
        assert aged
        exchange.outcome = None
        exchange.replace_body(exchange.encode())
        await self._rewrite_results(exchange, cache, unaged=True)
        if exchange.outcome:
            exchange.outcome.first_sent = aged.first_sent
        self._place_markers(exchange, cache)

    async def _renew(self, exchange: Exchange) -> bool:
        if await asyncio.to_thread(self.is_paused):
            return False
        await self._pass_gates(exchange)
        with self._logged(exchange):
            reply = await self.router.send(exchange)
            exchange.status, exchange.reply = reply.status, await reply.read()
        return True

    @contextmanager
    def _logged(self, exchange: Exchange) -> Iterator[None]:
        try:
            yield
        except RequestError as error:
            exchange.status = error.status
            raise
        except Exception:
            exchange.status = 500
            raise
        finally:
            exchange.status = exchange.status or CLIENT_LEFT  # the handler was cancelled
            exchange.duration_ms = exchange.elapsed_ms()
            if exchange.is_billed:
                self.log_request(exchange)


@contextmanager
def _failing_open(exchange: Exchange, consequence: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = type(error).__name__
        log.error("Request %s %s, after a %s, at %s", exchange.id, consequence, cause, frames_of(error))
        exchange.events["fail_opens"] = 1
