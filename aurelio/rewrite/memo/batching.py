"""Rewriting off the event loop. Requests that arrive together share one lookup and one write per owner."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from aurelio.core.errors import StoreError
from aurelio.core.records import Form, NewForm
from aurelio.rewrite.ageing import Batch
from aurelio.rewrite.forms import FormResolver, PendingResults, RewriteJob
from aurelio.rewrite.outcome import Outcome
from aurelio.rewrite.rewriter import Rewriter

T = TypeVar("T")
Group = list[tuple[RewriteJob, asyncio.Future[Outcome | None]]]

MAX_TOGETHER = 32
GATHER_SECONDS = 0.02
IDLE_SECONDS = 0.0001  # a pass of the event loop that is over sooner found nothing to do
ALONE_SECONDS = 0.003  # for which the event loop itself waits for a lone request
# Limits on how long one request in a batch may delay the others.
LOCK_SECONDS = 0.025
TOGETHER_SECONDS = 0.05
TOGETHER_CHARS = 64_000  # of its new results
TOGETHER_BYTES = 512 << 10  # of its messages, beyond those that were parsed before


class RewriteBatcher:
    """One batch at a time, since more threads only compete for the interpreter's lock.

    Work that outlasts LOCK_SECONDS goes on beside the next batch, so that a slow request holds up nobody.
    """

    def __init__(self, rewriter: Rewriter, is_alone: Callable[[], bool] = lambda: False) -> None:
        self._rewriter, self._is_alone = rewriter, is_alone
        self._lock = asyncio.Lock()
        self._waiting: Group = []
        self._tasks: set[asyncio.Task[None]] = set()
        # Always the same thread while it is free, since each that is used holds on to memory of its own.
        self._thread = ThreadPoolExecutor(1, "rewriting")
        self._latest: Future[Any] | None = None

    async def rewrite(self, job: RewriteJob) -> Outcome:
        if job.transcript.parsed_bytes <= TOGETHER_BYTES:
            if self._is_alone() and not self._thread_is_busy:
                return await self._wait_for(job)
            if outcome := await self._join(job):
                return outcome
        async with self._lock:
            running = await self._start(partial(self._rewriter.rewrite, job))
        return await running

    async def _wait_for(self, job: RewriteJob) -> Outcome:
        """With no other request to serve, the event loop waits briefly. Waking it would take 0.2 ms more."""
        running = self._submit(partial(_rewrite_alone, self._rewriter, job))
        with suppress(TimeoutError):
            return running.result(ALONE_SECONDS)
        return await asyncio.wrap_future(running)

    def _join(self, job: RewriteJob) -> asyncio.Future[Outcome | None]:
        if not 0 < len(self._waiting) < MAX_TOGETHER:
            self._waiting = []
            task = asyncio.create_task(self._run_group(self._waiting))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._waiting.append((job, asyncio.get_running_loop().create_future()))
        return self._waiting[-1][1]

    async def _run_group(self, group: Group) -> None:
        async with self._lock:
            await _gather(group)
            if self._waiting is group:
                self._waiting = []
            running = await self._start(partial(_rewrite_together, self._rewriter, [job for job, _ in group]))
        try:
            outcomes = await running
        except Exception:  # each is then rewritten alone, and only the one at fault fails open
            outcomes = [None] * len(group)
        for (_, waiter), outcome in zip(group, outcomes, strict=True):
            if not waiter.cancelled():
                waiter.set_result(outcome)

    async def _start(self, work: Callable[[], T]) -> asyncio.Future[T]:
        if self._thread_is_busy:
            running = asyncio.get_running_loop().run_in_executor(None, work)
        else:
            running = asyncio.wrap_future(self._submit(work))
        await asyncio.wait([running], timeout=LOCK_SECONDS)
        return running

    def _submit(self, work: Callable[[], T]) -> Future[T]:
        self._latest = running = self._thread.submit(work)
        return running

    @property
    def _thread_is_busy(self) -> bool:
        return not (self._latest is None or self._latest.done())


async def _gather(group: Sized) -> None:
    """Large groups serve a flood faster, so one stays open while the event loop has other work."""
    until = time.monotonic() + GATHER_SECONDS
    while 1 < len(group) < MAX_TOGETHER and (began := time.monotonic()) < until:
        await asyncio.sleep(0)
        if time.monotonic() - began < IDLE_SECONDS:
            return


def _rewrite_alone(rewriter: Rewriter, job: RewriteJob) -> Outcome:
    with suppress(Exception):  # the plain way meets the same error, and deals with it
        if outcome := _rewrite_together(rewriter, [job])[0]:
            return outcome
    return rewriter.rewrite(job)


def _rewrite_together(rewriter: Rewriter, jobs: Sequence[RewriteJob]) -> list[Outcome | None]:
    """None for a request that is slow or loses a race. It is then rewritten alone."""
    ledger = rewriter.ledger
    paused = ledger.is_paused()
    waiting = [rewriter.pending(job, paused) for job in jobs]
    entries = [entry for each in waiting for entry in each.entries]
    # A new result seldom has a record. If it has, writing ours shows that, and it is rewritten alone.
    known, complete = ledger.forms([entry.key for entry in entries if not entry.new])
    known |= ledger.remembered([entry.key for entry in entries if entry.new])
    deadline = time.monotonic() + TOGETHER_SECONDS
    resolvers = [
        _if_quick(each, known) if complete and time.monotonic() < deadline else None for each in waiting
    ]
    by_owner: dict[str, list[NewForm]] = {}
    for job, resolver in zip(jobs, resolvers, strict=True):
        if resolver and resolver.new_forms:
            by_owner.setdefault(job.caller.owner, []).extend(resolver.new_forms)
    with suppress(StoreError):
        for owner, new_forms in by_owner.items():
            known |= ledger.record(owner, new_forms)
    return [each.finish(recorded=True) if each and each.stands(known) else None for each in resolvers]


class _ResolverWithoutAgeing(FormResolver):
    would_age = False

    def _aged_forms(self, batch: Batch) -> dict[str, Form]:
        self.would_age = True
        return {}


def _if_quick(pending: PendingResults, known: Mapping[str, list[Form]]) -> FormResolver | None:
    new_chars = sum([entry.result.chars for entry in pending.runs[-1] if entry.new and entry.result])
    if new_chars > TOGETHER_CHARS or pending.job.counting:
        return None
    resolver = _ResolverWithoutAgeing(pending).resolve_forms(known)
    return None if resolver.would_age else resolver
