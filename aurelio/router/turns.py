"""Rewriting off the event loop. Requests that arrive while others are at it share the next turn."""

import asyncio
import time
from collections.abc import Callable, Sized
from functools import partial
from typing import TypeVar

from aurelio.router.rewriting.outcome import Outcome
from aurelio.router.rewriting.rewriter import Rewriter
from aurelio.router.rewriting.settlement import Job

T = TypeVar("T")
TURN_SECONDS = 0.025
MAX_TOGETHER = 32
LULL_SECONDS, GATHER_SECONDS = 0.002, 0.02
TOGETHER_BYTES = 512 << 10  # of one request's messages, beyond those that were parsed before


class Turns:
    """One at a time, since more threads only fight for the interpreter's lock, and finish less.

    Work that outlasts its turn goes on beside the next, so that a slow request holds up nobody.
    """

    def __init__(self, rewriter: Rewriter) -> None:
        self._rewriter = rewriter
        self._turn = asyncio.Lock()
        self._waiting: list[tuple[Job, asyncio.Future[Outcome | None]]] = []
        self._tasks: set[asyncio.Task[None]] = set()

    async def rewrite(self, job: Job) -> Outcome:
        small = job.transcript.parsed_bytes <= TOGETHER_BYTES
        if small and (outcome := await self._join(job)):
            return outcome
        async with self._turn:
            running = await _given_a_turn(partial(self._rewriter.rewrite, job))
        return await running

    def _join(self, job: Job) -> asyncio.Future[Outcome | None]:
        if not 0 < len(self._waiting) < MAX_TOGETHER:
            self._waiting = []
            task = asyncio.create_task(self._take_turn(self._waiting))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._waiting.append((job, asyncio.get_running_loop().create_future()))
        return self._waiting[-1][1]

    async def _take_turn(self, group: list[tuple[Job, asyncio.Future[Outcome | None]]]) -> None:
        async with self._turn:
            await _while_growing(group)
            if self._waiting is group:
                self._waiting = []
            running = await _given_a_turn(partial(self._together, [job for job, _ in group]))
        for (_, waiter), outcome in zip(group, await running, strict=True):
            if not waiter.cancelled():
                waiter.set_result(outcome)

    def _together(self, jobs: list[Job]) -> list[Outcome | None]:
        try:
            return self._rewriter.rewrite_together(jobs)
        except Exception:  # on its own, the request at fault fails open and the others succeed
            return [None] * len(jobs)


async def _while_growing(group: Sized) -> None:
    """A flood is served faster in large groups. A request that has no company never waits here."""
    size, until = 1, time.monotonic() + GATHER_SECONDS
    while size < len(group) < MAX_TOGETHER and time.monotonic() < until:
        size = len(group)
        await asyncio.sleep(LULL_SECONDS)


async def _given_a_turn(work: Callable[[], T]) -> asyncio.Future[T]:
    running = asyncio.get_running_loop().run_in_executor(None, work)
    await asyncio.wait([running], timeout=TURN_SECONDS)
    return running
