"""Stands between litellm and a backend that speaks one of our wire formats.

litellm rewords errors, turns 529 into 500 and cannot tell a cut stream from a refusal. Calling the backend
ourselves keeps those facts, and keeps the key and the network settings as they are on every other route.
"""

import asyncio
import json

from aiohttp import ClientTimeout, web
from multidict import CIMultiDict
from yarl import URL

from aurelio.adapters.backends.http import HttpClient, NoReply
from aurelio.adapters.backends.reply import Reply
from aurelio.adapters.backends.translation.call import Call
from aurelio.adapters.backends.translation.failures import refusal, useful_headers
from aurelio.adapters.backends.translation.parallel import calls_in_turn
from aurelio.adapters.backends.translation.repairs import REPAIRS

LITELLM_HEADERS = ("Content-Type", "User-Agent", "anthropic-version", "anthropic-beta")


class Relay:
    """One request's way to its backend."""

    def __init__(self, http: HttpClient, call: Call) -> None:
        self._http = http
        self._call = call
        self._forwarding: asyncio.Task[object] | None = None
        self.called = False  # litellm got as far as sending a request, through us or by itself
        self.failure: Exception | None = None
        self.headers: dict[str, str] = {}

    async def forward(self, request: web.Request) -> web.StreamResponse:
        if self._forwarding is None:  # litellm is not to retry
            self._forwarding, self.called = asyncio.current_task(), True
            try:
                return await self._stream(request)
            except (NoReply, ConnectionError) as error:
                self.failure = error
        if request.transport:
            request.transport.close()
        return web.Response(status=502)

    def note_call(self, details: object) -> None:
        """litellm's `logger_fn`, which it calls before each request."""
        self.called = True

    def close(self) -> None:
        """End the backend's call, even if litellm still holds its connection open."""
        if self._forwarding:
            self._forwarding.cancel()

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        call = self._call
        assert call.wire
        assert call.url
        body = json.loads(await request.read()) | {"model": call.model}
        REPAIRS[call.wire](body, call)
        headers = CIMultiDict(
            (name, request.headers[name]) for name in LITELLM_HEADERS if name in request.headers
        )
        headers.update(call.headers)
        timeout = ClientTimeout(connect=call.connect_seconds, sock_read=call.silence_seconds)
        reply = await self._http.open(
            "POST", URL(call.url, encoded=True), headers, json.dumps(body).encode(), timeout
        )
        self.headers = useful_headers(reply.headers)
        if reply.status >= 300:
            self.failure = refusal(reply.status, (await reply.read()).decode(errors="replace"), reply.headers)
            return web.Response(status=400)
        try:
            if body.get("stream") and not await _is_stream(reply):
                # litellm would find no events in it, and report an empty answer.
                said = (await reply.read()).decode(errors="replace")
                self.failure = refusal(502, f"The backend was asked for a stream, and sent: {said}", {})
                return web.Response(status=400)
            if body.get("stream") and call.wire == "chat":
                reply.chunks = calls_in_turn(reply.chunks)
                reply.headers.popall("Content-Length", None)
            response = web.StreamResponse(headers=reply.headers)
            response.force_close()  # `close` may drop this connection, so litellm must not reuse it
            await response.prepare(request)
            async for chunk in reply.chunks:
                await response.write(chunk)
            return response
        finally:
            reply.close()


async def _is_stream(reply: Reply) -> bool:
    if "event-stream" in reply.headers.get("Content-Type", ""):
        return True
    return not (await reply.peek()).lstrip().startswith((b"<", b"{"))
