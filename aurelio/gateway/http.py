"""The Streamable HTTP transport of `/mcp`."""

import asyncio

from aiohttp import web
from msgspec.structs import replace

from aurelio.adapters.agents import AGENTS, detect_agent
from aurelio.adapters.backends.mcp import protocol
from aurelio.adapters.backends.mcp.protocol import Json, McpError, table
from aurelio.gateway.clients import Client, McpSession, Sessions
from aurelio.gateway.endpoint import (
    ROOTS_CHANGED,
    Endpoint,
    agent_of,
    check_message,
    is_request,
    stateless_version,
)
from aurelio.gateway.framing import (
    EVENT_STREAM,
    Refusal,
    ResponseQueue,
    check_version,
    first_message,
    is_reply,
    json_response,
    mismatched_header,
    read_json,
    stream_response,
)
from aurelio.gateway.gateway import Gateway
from aurelio.gateway.pool import ServerPool
from aurelio.gateway.projects import folders_in_query
from aurelio.gateway.services import GatewayServices
from aurelio.gateway.tools import Tools
from aurelio.gateway.toolsets import OwnTools
from aurelio.router.callers import caller_of

SESSION_HEADER = "Mcp-Session-Id"
CONVERSATION_HEADER = "X-Aurelio-Conversation"
MAX_BATCH = 100
STATELESS_STATUSES = {protocol.METHOD_NOT_FOUND: 404, protocol.UNSUPPORTED_VERSION: 400}


class HttpTransport:
    def __init__(self, services: GatewayServices) -> None:
        shared = services.settings.store.redis_url is not None or services.settings.server.workers > 1
        self.pool = ServerPool.of(services)
        self._endpoint = Endpoint(Gateway(Tools(services, self.pool, OwnTools(services))), shared)
        self._sessions = Sessions(services.store.values, shared)
        self._open_streams: dict[ResponseQueue, str] = {}

    async def handle(self, request: web.Request) -> web.StreamResponse:
        try:
            if request.method == "POST":
                return await self._post(request)
            if SESSION_HEADER not in request.headers or request.method not in ("GET", "DELETE"):
                raise Refusal(405, "This is an MCP endpoint. POST a JSON-RPC message to it.")
            client = await self._identify(request, {})
            return await (self._get(request, client) if request.method == "GET" else self._delete(client))
        except McpError as error:
            status = error.status if isinstance(error, Refusal) else 400
            return json_response(
                protocol.failure(None, error), status, {"Allow": "POST"} if status == 405 else {}
            )

    def end_streams(self, session_id: str | None = None) -> None:
        for queue, session in self._open_streams.items():
            if session_id in (None, session):
                queue.put_nowait(None)

    async def close(self) -> None:
        await self._endpoint.close()

    async def _post(self, request: web.Request) -> web.StreamResponse:
        body = await read_json(request)
        if isinstance(body, list):
            return await self._post_batch(request, body)
        message = check_message(body)
        if is_request(message) and stateless_version(message) is not None:
            return await self._post_stateless(request, message)
        check_version(request, message)
        client = await self._identify(request, message)
        if not is_request(message):
            await self._endpoint.accept(message, client)
            if message.get("method") == ROOTS_CHANGED and client.session.renewed:
                await self._sessions.save(client.caller.owner, client.session)
            return web.Response(status=202)
        # In this generation a disconnection is not a cancellation, so the task is left to run.
        queue = ResponseQueue()
        self._endpoint.spawn(self._serve_in_session(message, client, queue))
        first = await first_message(request, queue)
        greeted = message["method"] == "initialize" and client.session.renewed
        headers = {SESSION_HEADER: client.session.id} if greeted else {}
        if is_reply(first):
            return json_response(first, 200, headers)
        return await stream_response(request, queue, first)

    async def _serve_in_session(self, message: Json, client: Client, queue: ResponseQueue) -> None:
        session = client.session
        before = replace(session)
        try:
            reply = await self._endpoint.start(message, client, queue.send)
            changed = session.renewed and before != replace(session, renewed=before.renewed)
            if changed or message["method"] == "initialize":
                await self._sessions.save(client.caller.owner, session)
            queue.send(reply)
        finally:
            queue.put_nowait(None)

    async def _post_stateless(self, request: web.Request, message: Json) -> web.StreamResponse:
        if mismatch := mismatched_header(request, message):
            error = McpError(protocol.HEADER_MISMATCH, f"The {mismatch} header does not match the body.")
            return json_response(protocol.failure(message["id"], error), 400)
        client, queue = await self._identify(request, message), ResponseQueue()
        task = self._endpoint.start(message, client, queue.send)
        task.add_done_callback(queue.finish)
        if message["method"] == "subscriptions/listen":
            self._open_streams[queue] = client.session.id
        try:
            if is_reply(first := await first_message(request, queue)):
                return json_response(first, STATELESS_STATUSES.get(table(first, "error").get("code", 0), 200))
            return await stream_response(request, queue, first)
        finally:
            self._open_streams.pop(queue, None)
            task.cancel()

    async def _post_batch(self, request: web.Request, batch: list[object]) -> web.Response:
        """Only revision 2025-03-26 has batches."""
        if not 0 < len(batch) <= MAX_BATCH:
            raise Refusal(400, f"A batch has 1 to {MAX_BATCH} messages.")
        messages = [check_message(message) for message in batch]
        client, queue = await self._identify(request, {}), ResponseQueue()
        for message in messages:
            if not is_request(message):
                await self._endpoint.accept(message, client)
        requests = (
            self._serve_in_session(message, client, queue) for message in messages if is_request(message)
        )
        await asyncio.gather(*requests, return_exceptions=True)
        replies = [sent for _ in range(queue.qsize()) if is_reply(sent := queue.get_nowait())]
        return json_response(replies) if replies else web.Response(status=202)

    async def _get(self, request: web.Request, client: Client) -> web.StreamResponse:
        async def is_live() -> bool:
            session = await self._sessions.find(client.caller.owner, client.session.id)
            self.pool.watch()  # another worker may have taken a subscription
            return session is not None

        if EVENT_STREAM not in request.headers.get("Accept", ""):
            raise Refusal(406, f"A GET opens an event stream. Send Accept: {EVENT_STREAM}.")
        queue = ResponseQueue()
        self.end_streams(client.session.id)  # each notice goes on one stream only
        self._open_streams[queue] = client.session.id
        try:
            with self.pool.listening(self._endpoint.listener(client, queue.send)):
                return await stream_response(request, queue, {}, is_live)
        finally:
            del self._open_streams[queue]

    async def _delete(self, client: Client) -> web.Response:
        await self._sessions.end(client.caller.owner, client.session)
        self.end_streams(client.session.id)
        return web.Response()

    async def _identify(self, request: web.Request, message: Json) -> Client:
        caller, headers = caller_of(request), request.headers
        named = request.match_info.get("agent")
        if named is not None and named not in AGENTS:
            raise Refusal(404, f"There is no agent {named!r}. Use one of {', '.join(AGENTS)}.")
        session: McpSession | None
        if (
            SESSION_HEADER in headers
            and message.get("method") != "initialize"
            and not stateless_version(message)
        ):
            session = await self._sessions.find(caller.owner, headers[SESSION_HEADER][:100])
        else:
            agent = agent_of(message)
            session = McpSession(agent=detect_agent(headers).name if agent == "generic" else agent)
        if session is None:
            raise Refusal(404, "That session has ended. Send initialize to begin another.")
        conversation = headers.get(CONVERSATION_HEADER, "")[:200] or None
        caller = replace(caller, agent=named or session.agent, conversation=conversation)
        return Client(caller, session, headers, folders_in_query(request.rel_url.raw_query_string))
