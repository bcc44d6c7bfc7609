"""Both generations of the MCP protocol, as spoken to clients over any transport."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable
from functools import partial
from typing import Any, TypeVar

from aurelio.adapters.agents import agent_named
from aurelio.adapters.backends.mcp import protocol
from aurelio.adapters.backends.mcp.protocol import Json, McpError, table
from aurelio.adapters.backends.mcp.requests import Requester
from aurelio.core.errors import AurelioError
from aurelio.gateway import compression
from aurelio.gateway.clients import Client
from aurelio.gateway.gateway import Gateway
from aurelio.gateway.input_required import InputRequiredFlow, Send, resume
from aurelio.gateway.mailbox import LAST_POLL_SECONDS, Mailbox
from aurelio.gateway.pool import Listener
from aurelio.gateway.projects import folders_in_roots

log = logging.getLogger(__name__)
T = TypeVar("T")

MAX_SUBSCRIPTIONS = 1000
ROOTS_SECONDS = 5
ROOTS_CHANGED = "notifications/roots/list_changed"
HANDSHAKE_ONLY = ("initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe")
CACHEABLE = ("/list", "resources/read", "server/discover")


def is_request(message: Json) -> bool:
    return "method" in message and "id" in message


def stateless_version(message: Json) -> object:
    return table(table(message, "params"), "_meta").get(protocol.META_VERSION)


def check_message(message: object) -> Json:
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        raise McpError(protocol.INVALID_REQUEST, 'A message is a JSON object with "jsonrpc": "2.0".')
    if "method" in message:
        well_formed = isinstance(message["method"], str) and isinstance(message.get("params") or {}, dict)
        if not well_formed or type(message.get("id", 0)) not in (int, str):
            raise McpError(
                protocol.INVALID_REQUEST,
                "A request's method is a string, its params an object, and its id a string or an integer.",
            )
    elif "result" not in message and "error" not in message:
        raise McpError(protocol.INVALID_REQUEST, "A message has a method, a result or an error.")
    return message


def agent_of(message: Json) -> str:
    params = table(message, "params")
    identity = table(params, "clientInfo") or table(table(params, "_meta"), protocol.META_CLIENT)
    return agent_named(identity.get("name"))


class Endpoint:
    """`shared` says that other workers serve the same clients."""

    def __init__(self, gateway: Gateway, shared: bool) -> None:
        self.gateway = gateway
        self._shared = shared
        self._mailbox = Mailbox(gateway.services.store.values)
        self._requests: dict[str, asyncio.Task[Json]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, request: Json, client: Client, send: Send) -> asyncio.Task[Json]:
        """A task that ends with the reply. Notifications and questions on the way go to `send`."""
        task = self.spawn(self._reply(request, client, send))
        address = _cancel_address(client, request["id"])
        self._requests[address] = task
        task.add_done_callback(lambda _: self._requests.pop(address, None))
        if self._shared and not stateless_version(request):
            cancelled = self.spawn(self._mailbox.receive(address, LAST_POLL_SECONDS))
            cancelled.add_done_callback(lambda _: task.cancel())
            task.add_done_callback(lambda _: cancelled.cancel())
        return task

    async def accept(self, message: Json, client: Client) -> None:
        """Take a notification, or the answer to a question."""
        if "method" not in message:
            address = f"{client.caller.owner}/{str(message.get('id'))[:100]}"
            if self._shared or self._mailbox.is_awaited(address):
                await self._mailbox.send(address, message)
        elif message["method"] == ROOTS_CHANGED and client.session.roots is not None:
            client.session.roots = None
            self.gateway.pool.announce_lists(client.session)
        elif message["method"] == "notifications/cancelled":
            address = _cancel_address(client, table(message, "params").get("requestId"))
            if task := self._requests.get(address):
                task.cancel()
            elif self._shared:
                await self._mailbox.send(address, {})

    def listener(self, client: Client, send: Send) -> Listener:
        """For the notices that a session of the older protocol gets outside its requests."""
        session = client.session

        def deliver(method: str, params: Json) -> None:
            is_log = method == "notifications/message"
            if not is_log or protocol.is_logged(params.get("level"), session.log_level):
                _notify(send, method, params)

        return Listener(partial(self.gateway.scope, client), lambda: session.subscriptions, deliver)

    def spawn(self, work: Awaitable[T]) -> asyncio.Task[T]:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.gateway.close()

    async def _reply(self, request: Json, client: Client, send: Send) -> Json:
        client.session.compression = compression.acknowledged(
            table(request, "params"), client.session.compression
        )
        if stateless_version(request) is None:
            return await _as_reply(request, self._serve_in_session(request, client, send))
        return await _as_reply(request, self._serve_stateless(request, client, send))

    async def _serve_in_session(self, request: Json, client: Client, send: Send) -> Json:
        method, params, session = request["method"], table(request, "params"), client.session
        match method:
            case "initialize":
                session.capabilities = _input_capabilities(table(params, "capabilities"))
                session.has_roots = "roots" in table(params, "capabilities")
                known = [v for v in protocol.HANDSHAKE_VERSIONS if v == params.get("protocolVersion")]
                version = (known or protocol.HANDSHAKE_VERSIONS)[0]
                return {"protocolVersion": version} | await self.gateway.describe(client)
            case "logging/setLevel":
                session.log_level = _log_level(params.get("level"))
            case "resources/subscribe" | "resources/unsubscribe":
                uris = [uri for uri in session.subscriptions if uri != params.get("uri")]
                session.subscriptions = _uris([*uris, params.get("uri")]) if "/sub" in method else uris
                self.gateway.pool.watch()
            case "ping":
                pass
            case _:
                ask = partial(self._ask, client.caller.owner, send)
                await self._learn_roots(client, send)
                notify = partial(_notify, send)
                requester = Requester(session.id, session.capabilities, session.log_level, notify, ask)
                return await self.gateway.handle(method, params, client, requester)
        return {}

    async def _learn_roots(self, client: Client, send: Send) -> None:
        session = client.session
        unknown = session.has_roots and session.roots is None and not client.folders
        if unknown and self.gateway.services.settings.mcp.depends_on_project:
            try:
                async with asyncio.timeout(ROOTS_SECONDS):
                    answer = await self._ask(client.caller.owner, send, "roots/list", {})
            except (McpError, TimeoutError):
                answer = {}
            session.roots = folders_in_roots(answer)

    async def _ask(self, owner: str, send: Send, method: str, params: Json) -> Json:
        question_id = secrets.token_urlsafe(24)
        send({"id": question_id} | protocol.notification(method, params))
        try:
            return protocol.result_of(await self._mailbox.receive(f"{owner}/{question_id}"))
        except asyncio.CancelledError:
            _notify(send, "notifications/cancelled", {"requestId": question_id})
            raise

    async def _serve_stateless(self, request: Json, client: Client, send: Send) -> Json:
        method, params = request["method"], table(request, "params")
        meta = _check_envelope(params)
        if method in HANDSHAKE_ONLY:
            raise McpError(protocol.METHOD_NOT_FOUND, f"{protocol.STATELESS_VERSION} has no method {method}.")
        if method == "subscriptions/listen":
            await self._listen(request, client, send)
        if method == "server/discover" and self._needs_handshake_for_roots(meta, client):
            raise McpError(
                protocol.METHOD_NOT_FOUND, "Send initialize, so that Aurelio can ask for your roots."
            )
        if method == "server/discover":
            result = await self.gateway.describe(client)
            result["supportedVersions"] = [protocol.STATELESS_VERSION]
            result["_meta"] = {protocol.META_SERVER: result.pop("serverInfo")}
        elif params.get("requestState") is not None:
            result = protocol.result_of(await resume(self._mailbox, client.caller.owner, params, send))
        else:
            flow = InputRequiredFlow(self._mailbox, client.caller.owner, send)
            level = _log_level(meta[protocol.META_LOG_LEVEL]) if meta.get(protocol.META_LOG_LEVEL) else None
            capabilities = table(meta, protocol.META_CAPABILITIES)
            requester = Requester(client.session.id, capabilities, level, flow.notify, flow.ask)
            work = _as_reply(request, self.gateway.handle(method, params, client, requester))
            result = protocol.result_of(await flow.run(work, self.spawn))
        hints = {"ttlMs": 0, "cacheScope": "private"} if method.endswith(CACHEABLE) else {}
        return {"resultType": "complete"} | hints | result

    def _needs_handshake_for_roots(self, meta: Json, client: Client) -> bool:
        """The stateless protocol cannot ask for them before a listing. The known agents speak both."""
        has_roots = "roots" in table(meta, protocol.META_CAPABILITIES)
        can_fall_back = has_roots and client.caller.agent != "generic"
        return can_fall_back and not client.folders and self.gateway.services.settings.mcp.depends_on_project

    async def _listen(self, request: Json, client: Client, send: Send) -> None:
        asked = table(table(request, "params"), "notifications")
        uris = _uris(asked.get("resourceSubscriptions") or [])
        agreed: Json = {switch: True for switch in protocol.LIST_CHANGES.values() if asked.get(switch)}
        label = {"_meta": {protocol.META_SUBSCRIPTION: request["id"]}}

        def deliver(method: str, params: Json) -> None:
            if method == "notifications/resources/updated" or protocol.LIST_CHANGES.get(method) in agreed:
                _notify(send, method, params | label)

        with self.gateway.pool.listening(
            Listener(partial(self.gateway.scope, client), lambda: uris, deliver)
        ):
            notices = agreed | ({"resourceSubscriptions": uris} if uris else {})
            _notify(send, "notifications/subscriptions/acknowledged", {"notifications": notices} | label)
            await asyncio.Future()


def _notify(send: Send, method: str, params: Json) -> None:
    send(protocol.notification(method, params))


async def _as_reply(request: Json, work: Awaitable[Json]) -> Json:
    try:
        return protocol.success(request["id"], await work)
    except McpError as error:
        if error.code == protocol.RESOURCE_NOT_FOUND and stateless_version(request):
            error.code = protocol.INVALID_PARAMS
        return protocol.failure(request["id"], error)
    except AurelioError as error:
        return protocol.failure(request["id"], McpError(protocol.INTERNAL_ERROR, str(error)))
    except Exception:
        log.exception("An MCP request failed.")
        failure = McpError(protocol.INTERNAL_ERROR, "Aurelio failed; see its log.")
        return protocol.failure(request["id"], failure)


def _check_envelope(params: Json) -> Json:
    meta = table(params, "_meta")
    if not isinstance(meta.get(protocol.META_CAPABILITIES), dict):
        raise McpError(protocol.INVALID_PARAMS, f"params._meta needs {protocol.META_CAPABILITIES}.")
    if (version := meta[protocol.META_VERSION]) != protocol.STATELESS_VERSION:
        details = {"supported": [protocol.STATELESS_VERSION], "requested": str(version)}
        raise McpError(protocol.UNSUPPORTED_VERSION, "Unsupported protocol version", details)
    return meta


def _input_capabilities(capabilities: Json) -> Json:
    """Only what a session must remember, so that its record stays small."""
    return {
        name: {mode: {} for mode in ("form", "url") if mode in table(capabilities, name)}
        for name in protocol.QUESTIONS.values()
        if name in capabilities
    }


def _log_level(level: object) -> str:
    if level not in protocol.LOG_LEVELS:
        raise McpError(protocol.INVALID_PARAMS, f"The log level is one of {', '.join(protocol.LOG_LEVELS)}.")
    return str(level)


def _uris(uris: object) -> list[str]:
    if (
        not isinstance(uris, list)
        or len(uris) > MAX_SUBSCRIPTIONS
        or not all(isinstance(u, str) for u in uris)
    ):
        raise McpError(
            protocol.INVALID_PARAMS, f"Subscribe to at most {MAX_SUBSCRIPTIONS} URIs, each a string."
        )
    return uris


def _cancel_address(client: Client, request_id: object) -> str:
    return f"{client.caller.owner}/{client.session.id}/{repr(request_id)[:100]}"
