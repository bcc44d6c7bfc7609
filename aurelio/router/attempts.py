"""Retries, other keys and fallbacks. All end before the first byte goes to the caller."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator
from contextlib import nullcontext
from typing import TYPE_CHECKING

from aurelio.adapters.backends.http import NoReply, Silence
from aurelio.adapters.backends.reply import Reply
from aurelio.core.errors import ConfigError, RequestError
from aurelio.router.candidates import Candidate, RoutePlan
from aurelio.router.dispatch import Dispatcher
from aurelio.router.exchange import Exchange
from aurelio.router.failures import Failure, checked
from aurelio.router.health import Health

if TYPE_CHECKING:
    from tenacity import RetryCallState

BACKOFF_SECONDS = 0.25

log = logging.getLogger(__name__)


class Attempts:
    """One request's way through its plan."""

    def __init__(self, dispatcher: Dispatcher, health: Health, exchange: Exchange, plan: RoutePlan) -> None:
        self._dispatcher = dispatcher
        self._health = health
        self._exchange = exchange
        self._plan = plan
        self._owner = exchange.caller.owner
        self._failures: list[tuple[Candidate, Failure]] = []

    async def run(self) -> tuple[Reply, Candidate]:
        """The reply to relay, and whose it is."""
        candidates = self._plan.candidates
        for place, candidate in enumerate(candidates):
            if place:
                self._count("fallbacks")
                self._exchange.drop_our_markers()  # they were chosen for the first backend
            if answer := await self._with_each_key(candidate, last=place + 1 == len(candidates)):
                candidates[place] = answer[1]  # a renewal of the cache must use the same key
                return answer
        return self._best_error()

    async def _with_each_key(self, candidate: Candidate, last: bool) -> tuple[Reply, Candidate] | None:
        caller, rests = self._exchange.caller, list[float]()
        choices = self._plan.keyed(candidate, caller.conversation, self._health)
        for choice in choices:
            try:
                reply = await self._with_retries(choice, last, final=last and choice is choices[-1])
            except Failure as failure:
                self._failures.append((choice, failure))
                rests.append(self._rest(choice, failure))
                if not failure.of_key:
                    return None
                continue
            if not (rests and self._is_foreign_history(reply)):
                return reply, choice
            reply.close()
        self._health.rest(candidate.lane(self._owner), min(rests))
        return None

    def _is_foreign_history(self, reply: Reply) -> bool:
        """Another account refuses this one's reasoning or stored replies, so the agent must wait."""
        return reply.status in (400, 404) and bool(self._plan.affinity and self._plan.affinity.bound)

    def _best_error(self) -> tuple[Reply, Candidate]:
        """The first backend's own words, which the agent knows how to act on. An account without credit
        comes last, since the agent would give up while another may answer its next try."""
        failures = self._failures
        ranked = sorted(failures, key=lambda pair: pair[1].lasting and pair[1].of_key)
        if answers := [(failed.reply, candidate) for candidate, failed in ranked if failed.reply]:
            for unread, _ in answers[1:]:
                unread.close()
            return answers[0]
        reasons = dict.fromkeys(
            f"{c.backend.name} at {c.backend.address}: {failed}" for c, failed in failures
        )
        headers = {"x-should-retry": "false"} if all(failed.lasting for _, failed in failures) else {}
        raise RequestError(
            failures[0][1].status, f"Aurelio got no answer from {'; nor from '.join(reasons)}.", headers
        )

    async def _with_retries(self, candidate: Candidate, last: bool, final: bool) -> Reply:
        # Only the first request to meet a fault is retried here, so the agent's retries add to ours
        # instead of multiplying them.
        retries = candidate.backend.settings.retries
        repeated = self._exchange.is_retry or any(map(self._health.failing, candidate.lanes(self._owner)))
        if repeated or not (retries and self._exchange.transcript):
            return await self._once(candidate, last, final)
        from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt  # not at start-up

        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda error: isinstance(error, Failure) and error.worth_retrying),
            stop=stop_after_attempt(1 + retries),
            wait=_pause,
            before_sleep=lambda state: self._count("retries"),
            reraise=True,
        )
        return await retrying(self._once, candidate, last, final=False)

    async def _once(self, candidate: Candidate, last: bool, final: bool) -> Reply:
        """A final attempt is relayed as it comes. Any other is first seen to have begun well."""
        transcript, started = self._exchange.transcript, time.monotonic()
        streamed = not final and transcript is not None and transcript.field("stream") is True
        patience = candidate.backend.settings.first_byte_seconds if streamed and not last else None
        try:
            await self._dispatcher.prepare(self._exchange, candidate)
            async with asyncio.timeout(patience) if patience else nullcontext():
                reply = await self._dispatcher.open(self._exchange, candidate, self._plan.instructions)
                reply = await checked(reply, final=final, streamed=streamed, several_keys=bool(candidate.key))
        except TimeoutError as error:
            raise Failure(str(Silence(patience or 0)), status=504) from error
        except (NoReply, ConnectionError) as error:
            raise Failure(str(error), status=504 if isinstance(error, Silence) else 502) from error
        except ConfigError as error:
            reason = str(error).rstrip(".")
            if candidate.backend.settings.key_file:  # whose path is not for the caller to see
                log.warning("%s", error)
                reason = "its key file is missing or holds no key. The server's log names it"
            raise Failure(reason, lasting=True, of_key=True) from error
        self._health.answered(candidate.lanes(self._owner), time.monotonic() - started)
        reply.chunks = self._watched(candidate, reply.chunks)
        return reply

    async def _watched(self, candidate: Candidate, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        try:
            async for chunk in chunks:
                yield chunk
        except ConnectionError as error:
            self._rest(candidate, Failure(str(error)), midway=True)
            raise

    def _rest(self, candidate: Candidate, failure: Failure, *, midway: bool = False) -> float:
        """Returns for how many seconds."""
        reason = f"{failure} (key {candidate.key})" if candidate.key and failure.of_key else str(failure)
        log.warning("Backend %s failed request %s: %s", candidate.backend.name, self._exchange.id, reason)
        seconds = failure.wait or candidate.backend.settings.rest_seconds
        lane = candidate.lanes(self._owner)[-1 if failure.of_key else 0]
        self._health.failed(lane, reason, seconds, midway=midway)
        return seconds

    def _count(self, event: str) -> None:
        self._exchange.events[event] = self._exchange.events.get(event, 0) + 1


def _pause(state: "RetryCallState") -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "wait", None) or 0.0
    return max(asked, BACKOFF_SECONDS * 2.0 ** (state.attempt_number - 1) * random.uniform(0.75, 1.25))
