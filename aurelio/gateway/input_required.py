"""A backend's questions, put to a client of the stateless protocol.

Such a client cannot be sent a request. Its call returns `input_required` and it calls again with the answer,
perhaps on another worker. Meanwhile the backend's call stays open here, and is never made twice.
"""

import asyncio
import itertools
import secrets
from collections.abc import Awaitable, Callable

from aurelio.adapters.backends.mcp import protocol
from aurelio.adapters.backends.mcp.protocol import Json, McpError, table
from aurelio.gateway.mailbox import LAST_POLL_SECONDS, Mailbox

QUESTION = "question"
STATE_SECONDS = 3600
HEARTBEAT_SECONDS = 10

Send = Callable[[Json], None]


class InputRequiredFlow:
    def __init__(self, mailbox: Mailbox, owner: str, send: Send) -> None:
        self._mailbox = mailbox
        self._owner = owner
        self._send = send
        self._first_reply: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._later: asyncio.Queue[Json] = asyncio.Queue()
        self._one_at_a_time = asyncio.Lock()

    async def run(
        self, work: Awaitable[Json], spawn: Callable[[Awaitable[None]], asyncio.Task[None]]
    ) -> Json:
        """The reply to the first request: that of `work`, or its first question."""
        task = spawn(self._run_to_completion(work))
        try:
            return await self._first_reply
        except asyncio.CancelledError:
            task.cancel()
            raise

    def notify(self, method: str, params: Json) -> None:
        send = self._later.put_nowait if self._first_reply.done() else self._send
        send(protocol.notification(method, params))

    async def ask(self, method: str, params: Json) -> Json:
        async with self._one_at_a_time:
            state = secrets.token_urlsafe(24)
            address = f"{self._owner}/{state}"
            await self._mailbox.send(f"{address}/open", {}, STATE_SECONDS)
            question = {QUESTION: {"method": method, "params": params}}
            self._reply(
                {"result": {"resultType": "input_required", "inputRequests": question, "requestState": state}}
            )
            try:
                return await self._mailbox.receive(f"{address}/answer")
            except asyncio.CancelledError:
                await self._mailbox.collect(f"{address}/open")
                raise

    def _reply(self, reply: Json) -> None:
        if self._first_reply.done():
            self._later.put_nowait(reply)
        else:
            self._first_reply.set_result(reply)

    async def _run_to_completion(self, work: Awaitable[Json]) -> None:
        async def reply_at_last() -> None:
            self._reply(await work)

        working = asyncio.create_task(reply_at_last())
        try:
            reply = await asyncio.shield(self._first_reply)
            while state := table(reply, "result").get("requestState"):
                reply = await self._forward_messages(f"{self._owner}/{state}")
        finally:
            working.cancel()

    async def _forward_messages(self, address: str) -> Json:
        """Post what happens next for the follow-up request, up to its reply or its cancellation."""

        async def end_if_cancelled() -> None:
            await self._mailbox.receive(f"{address}/cancel", LAST_POLL_SECONDS)
            self._later.put_nowait({"error": {}})

        cancelled = asyncio.create_task(end_if_cancelled())
        try:
            for number in itertools.count():
                try:
                    message = await asyncio.wait_for(self._later.get(), HEARTBEAT_SECONDS)
                except TimeoutError:
                    message = {"method": None}
                await self._mailbox.send(f"{address}/{number}", message, STATE_SECONDS)
                if "method" not in message:
                    break
            return message
        finally:
            cancelled.cancel()


async def resume(mailbox: Mailbox, owner: str, params: Json, send: Send) -> Json:
    """Deliver a follow-up request's answer to the call that asked, and return the reply."""
    address = f"{owner}/{str(params['requestState'])[:100]}"
    answer = table(params, "inputResponses").get(QUESTION)
    if not isinstance(answer, dict):
        raise McpError(protocol.INVALID_PARAMS, f"inputResponses has no answer under {QUESTION!r}.")
    if await mailbox.collect(f"{address}/open") is None:
        raise McpError(
            protocol.INVALID_PARAMS, "That call is no longer waiting for an answer. Make it again."
        )
    await mailbox.send(f"{address}/answer", answer)
    progress_token = table(params, "_meta").get("progressToken")
    try:
        for number in itertools.count():
            message = await asyncio.wait_for(mailbox.receive(f"{address}/{number}"), 3 * HEARTBEAT_SECONDS)
            if "method" not in message:
                break
            if message["method"] == "notifications/progress":
                message["params"]["progressToken"] = progress_token
            if message["method"]:
                send(message)
        return message
    except TimeoutError:
        raise McpError(protocol.INTERNAL_ERROR, "The worker that held this call has stopped.") from None
    except asyncio.CancelledError:
        await mailbox.send(f"{address}/cancel", {})
        raise
