"""Requests in flight on a shared backend, and which of them an unlabelled log or question belongs to."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from aurelio.adapters.backends.mcp.protocol import (
    INTERNAL_ERROR,
    METHOD_NOT_FOUND,
    QUESTIONS,
    Json,
    McpError,
)

FIRST_CALL_WAIT_SECONDS = 3
ATTRIBUTION_SECONDS = 30


@dataclass
class Requester:
    """The client behind a request, and the ways back to it."""

    client: str
    capabilities: Json
    log_level: str | None
    notify: Callable[[str, Json], None]
    ask: Callable[[str, Json], Awaitable[Json]]

    @property
    def input_capabilities(self) -> Json:
        """Its capabilities for answering questions."""
        return {name: self.capabilities[name] for name in QUESTIONS.values() if name in self.capabilities}

    async def put_question(self, method: str, params: Json) -> Json:
        """Put a backend's question to the client, if it has said that it can answer."""
        modes = self.input_capabilities.get(QUESTIONS.get(method, ""))
        if not isinstance(modes, dict) or (params.get("mode") == "url" and "url" not in modes):
            raise McpError(METHOD_NOT_FOUND, f"The client that made this call does not support {method}.")
        return await self.ask(method, params)


@dataclass(eq=False)
class PendingRequest:
    reply: asyncio.Future[Json]
    requester: Requester | None
    subject: str
    progress_token: Any


class Attribution:
    """On stdio and SSE, the older protocol does not say which request a server's question is about.

    A question is passed on only once a single client can have caused it. To ensure that, different clients
    call one at a time the tools that are known to ask, and wait briefly for each other at unknown tools.
    """

    def __init__(self) -> None:
        self._asks: dict[str, bool] = {}
        self._turns: list[str] = []
        self._turn_ended = asyncio.Condition()

    @contextlib.asynccontextmanager
    async def turn(self, requester: Requester, subject: str) -> AsyncIterator[None]:
        asks = self._asks.get(subject)
        if asks is False or (asks is None and not requester.input_capabilities):
            yield
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(None if asks else FIRST_CALL_WAIT_SECONDS), self._turn_ended:
                await self._turn_ended.wait_for(lambda: set(self._turns) <= {requester.client})
        self._turns.append(requester.client)
        try:
            yield
            self._asks.setdefault(subject, False)
        finally:
            self._turns.remove(requester.client)
            async with self._turn_ended:
                self._turn_ended.notify_all()

    async def asker(self, candidates: list[PendingRequest]) -> PendingRequest:
        """A request cannot succeed before its question is answered, so those that do drop out."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(ATTRIBUTION_SECONDS):
                while len(clients_of(candidates)) > 1 and not any(p.reply.done() for p in candidates):
                    await asyncio.wait([p.reply for p in candidates], return_when=asyncio.FIRST_COMPLETED)
                    candidates = [pending for pending in candidates if not _succeeded(pending)]
        self._asks.update((pending.subject, True) for pending in candidates)
        if len(clients_of(candidates)) != 1:
            raise McpError(INTERNAL_ERROR, "Aurelio cannot tell which client this question is for.")
        return candidates[-1]


def clients_of(requests: list[PendingRequest]) -> set[str]:
    return {pending.requester.client for pending in requests if pending.requester}


def _succeeded(pending: PendingRequest) -> bool:
    """One that was cancelled or failed may have given up on its question, and so stays a candidate."""
    if not pending.reply.done() or pending.reply.cancelled():
        return False
    result = pending.reply.result().get("result")
    return isinstance(result, dict) and not result.get("isError")
