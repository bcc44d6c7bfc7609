"""One conversation with a backend, in whichever protocol generation it speaks, shared by every client."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Callable
from pathlib import Path

from aurelio.adapters.backends.mcp import protocol
from aurelio.adapters.backends.mcp.protocol import (
    BackendError,
    Json,
    McpError,
    McpTransport,
    SessionLost,
    SessionRefusal,
    table,
)
from aurelio.adapters.backends.mcp.requests import Attribution, PendingRequest, Requester, clients_of

PROBE_SECONDS = 3
MAX_INPUT_ROUNDS = 20
MAX_OPEN_QUESTIONS = 100
OFFERED_CAPABILITIES: Json = {"sampling": {}, "elicitation": {"form": {}, "url": {}}}
ENVELOPE_FIELDS = ("resultType", "ttlMs", "cacheScope")


class Connection:
    """`announce` gets the notifications that belong to no request."""

    def __init__(
        self,
        link: McpTransport,
        has_request_ids: bool,
        announce: Callable[[str, Json], None],
        root: Path | None,
    ) -> None:
        self.version = ""
        self.greeting: Json = {}  # the result of `initialize` or `server/discover`
        self.ended: str | None = None
        self.lost_session = False
        self._link = link
        self._has_request_ids = has_request_ids  # the transport shows which request each message belongs to
        self._announce = announce
        self._roots: Json = {"roots": [{"uri": root.as_uri(), "name": root.name}]} if root else {}
        self._own_capabilities: Json = {"roots": {}} if root else {}
        self._ids = itertools.count(1)
        self._pending: dict[int, PendingRequest] = {}
        self._questions: dict[str, asyncio.Task[None]] = {}
        self._attribution = Attribution()
        self._log_level: str | None = None
        self._last_message = time.monotonic()

    @property
    def stateless(self) -> bool:
        return self.version == protocol.STATELESS_VERSION

    @property
    def busy(self) -> bool:
        return any(pending.requester for pending in self._pending.values())

    async def finish_requests(self) -> None:
        """Give those in flight a moment to get their own replies, which say whether they ran."""
        if replies := [pending.reply for pending in self._pending.values() if pending.requester]:
            await asyncio.wait(replies, timeout=PROBE_SECONDS)

    @property
    def silent_seconds(self) -> float:
        return time.monotonic() - self._last_message

    async def read(self) -> None:
        try:
            async for message, request_id in self._link.receive():
                self._last_message = time.monotonic()
                self._dispatch(message, request_id)
        except BackendError as error:
            self.end(str(error))

    def end(self, reason: str) -> None:
        self.ended = self.ended or reason
        for pending in self._pending.values():
            if not pending.reply.done():
                pending.reply.set_result({})
        for question in self._questions.values():
            question.cancel()

    async def handshake(self, probe: bool) -> None:
        """A server that is slow to answer the probe may be old, or merely slow to start."""
        discovery = asyncio.create_task(self._discover()) if probe else None
        try:
            if discovery:
                await asyncio.wait([discovery], timeout=PROBE_SECONDS)
            found = discovery.result() if discovery and discovery.done() else None
            if found is None:
                try:
                    return await self._initialize()
                except McpError:
                    if (found := await (discovery or self._discover())) is None:
                        raise
            self.version, self.greeting = protocol.STATELESS_VERSION, found
        finally:
            if discovery:
                discovery.cancel()

    async def request(
        self, method: str, params: Json, requester: Requester | None = None, input_schema: Json | None = None
    ) -> Json:
        if self.stateless:
            return await self._request_in_rounds(method, params, requester, input_schema)
        try:
            return await self._request_in_session(method, params, requester)
        except SessionLost as error:
            if not await self._session_is_gone():
                raise error.reply from None
            raise

    async def _session_is_gone(self) -> bool:
        """Servers also answer 400 and 404 to a request that they merely dislike, so try a harmless one."""
        try:
            has_tools = "tools" in table(self.greeting, "capabilities")
            await self._exchange("tools/list" if has_tools else "ping", {})
        except SessionLost:
            self.lost_session = True
        except McpError:
            pass
        return self.lost_session

    async def _request_in_session(self, method: str, params: Json, requester: Requester | None) -> Json:
        if requester is None:
            return await self._exchange(method, params)
        await self._lower_log_level(requester.log_level)
        if self._has_request_ids or method not in protocol.NAMED_BY:
            return await self._exchange(method, params, requester)
        async with self._attribution.turn(requester, _subject(method, params)):
            return await self._exchange(method, params, requester)

    async def _discover(self) -> Json | None:
        with contextlib.suppress(McpError):
            found = await self._exchange("server/discover", _with_envelope({}, None, self._own_capabilities))
            if protocol.STATELESS_VERSION in (found.get("supportedVersions") or ()):
                return found
        return None

    async def _initialize(self) -> None:
        offer = {
            "protocolVersion": protocol.HANDSHAKE_VERSIONS[0],
            "capabilities": OFFERED_CAPABILITIES | self._own_capabilities,
            "clientInfo": protocol.IDENTITY,
        }
        self.greeting = await self._exchange("initialize", offer)
        self.version = str(self.greeting.get("protocolVersion"))
        self._link.send(protocol.notification("notifications/initialized", {}))

    async def _lower_log_level(self, level: str | None) -> None:
        """The server logs at the lowest level that any client wants; each client's share is filtered here."""
        wanted = level and not protocol.is_logged(level, self._log_level)
        if wanted and "logging" in table(self.greeting, "capabilities"):
            self._log_level = level
            with contextlib.suppress(McpError):
                await self._exchange("logging/setLevel", {"level": level})

    async def _request_in_rounds(
        self, method: str, params: Json, requester: Requester | None, input_schema: Json | None
    ) -> Json:
        """The newer protocol asks its questions in a result, and is called again with the answers."""
        params, follow_up = _with_envelope(params, requester, self._own_capabilities), Json()
        for round_number in range(MAX_INPUT_ROUNDS):
            result = await self._exchange(method, params | follow_up, requester, input_schema)
            if result.get("resultType") != "input_required" or requester is None:
                return _without_envelope(result)
            answers: Json = {}
            for key, question in table(result, "inputRequests").items():
                asked = str(question.get("method"))
                if self._roots and asked == "roots/list":
                    answers[key] = self._roots
                else:
                    answers[key] = await requester.put_question(asked, table(question, "params"))
            follow_up = {"inputResponses": answers} if answers else {}
            if result.get("requestState") is not None:
                follow_up["requestState"] = result["requestState"]
            if not answers:
                await asyncio.sleep(0.05 * (round_number + 1))
        raise McpError(
            protocol.INTERNAL_ERROR, f"The server still wanted input after {MAX_INPUT_ROUNDS} rounds."
        )

    async def _exchange(
        self, method: str, params: Json, requester: Requester | None = None, input_schema: Json | None = None
    ) -> Json:
        if self.ended:
            raise BackendError(self.ended)
        request_id = next(self._ids)
        token = table(params, "_meta").get("progressToken")
        if token is not None:  # two clients may choose the same one
            params = params | {"_meta": params["_meta"] | {"progressToken": request_id}}
        reply = asyncio.get_running_loop().create_future()
        self._pending[request_id] = PendingRequest(reply, requester, _subject(method, params), token)
        try:
            self._link.send({"id": request_id} | protocol.notification(method, params), input_schema)
            if not (message := await reply):
                raise BackendError(self.ended or "it stopped")
            return _result_of(message)
        finally:
            del self._pending[request_id]
            if reply.cancelled() and self.version and not self.ended:
                self._link.send(protocol.notification("notifications/cancelled", {"requestId": request_id}))

    def _dispatch(self, message: Json, request_id: int | None) -> None:
        method, message_id = message.get("method"), message.get("id")
        if method is None:
            pending = self._pending.get(message_id) if isinstance(message_id, int) else None
            if pending and not pending.reply.done():
                pending.reply.set_result(message)
        elif message_id is None:
            self._pass_on(str(method), table(message, "params"), request_id)
        elif method == "ping":
            self._link.send(protocol.success(message_id, {}))
        elif method == "roots/list" and self._roots:
            self._link.send(protocol.success(message_id, self._roots))
        elif len(self._questions) < MAX_OPEN_QUESTIONS:
            key = repr(message_id)
            self._questions[key] = asyncio.create_task(self._answer(message, self._candidates(request_id)))
            self._questions[key].add_done_callback(lambda _: self._questions.pop(key, None))

    def _candidates(self, request_id: int | None) -> list[PendingRequest]:
        """The clients' requests that a message can be about."""
        return [
            pending
            for key, pending in self._pending.items()
            if pending.requester and not pending.reply.done() and request_id in (None, key)
        ]

    def _pass_on(self, method: str, params: Json, request_id: int | None) -> None:
        if method == "notifications/progress":
            token = params.get("progressToken")
            pending = self._pending.get(token) if isinstance(token, int) else None
            if pending and pending.requester and pending.progress_token is not None:
                pending.requester.notify(method, params | {"progressToken": pending.progress_token})
        elif method == "notifications/cancelled":
            if question := self._questions.get(repr(params.get("requestId"))):
                question.cancel()
        elif method not in ("notifications/message", "notifications/elicitation/complete"):
            self._announce(method, params)
        elif len(clients_of(candidates := self._candidates(request_id))) == 1:
            requester = candidates[-1].requester
            if requester and (
                "level" not in params or protocol.is_logged(params["level"], requester.log_level)
            ):
                requester.notify(method, params)
        elif not candidates:
            self._announce(method, params)

    async def _answer(self, question: Json, candidates: list[PendingRequest]) -> None:
        try:
            if str(question["method"]) not in protocol.QUESTIONS:
                raise McpError(protocol.METHOD_NOT_FOUND, "Method not found")
            pending = await self._attribution.asker(candidates)
            assert pending.requester
            method, params = question["method"], table(question, "params")
            asking = asyncio.create_task(pending.requester.put_question(method, params))
            try:
                await asyncio.wait([asking, pending.reply], return_when=asyncio.FIRST_COMPLETED)
            finally:
                asking.cancel()
            if not asking.done():
                raise McpError(protocol.INTERNAL_ERROR, "The call that asked this has ended.")
            self._link.send(protocol.success(question["id"], asking.result()))
        except McpError as error:
            self._link.send(protocol.failure(question["id"], error))


def _result_of(reply: Json) -> Json:
    try:
        return protocol.result_of(reply)
    except McpError as error:
        if isinstance(refusal := reply.get(protocol.REFUSAL), SessionRefusal):
            raise SessionLost(error, was_refused=refusal is SessionRefusal.STATED) from None
        raise


def _subject(method: str, params: Json) -> str:
    return f"{method} {params.get('name', '')}"


def _with_envelope(params: Json, requester: Requester | None, capabilities: Json) -> Json:
    envelope = {
        protocol.META_VERSION: protocol.STATELESS_VERSION,
        protocol.META_CLIENT: protocol.IDENTITY,
        protocol.META_CAPABILITIES: capabilities | (requester.input_capabilities if requester else {}),
    }
    if requester and requester.log_level:
        envelope[protocol.META_LOG_LEVEL] = requester.log_level
    return params | {"_meta": table(params, "_meta") | envelope}


def _without_envelope(result: Json) -> Json:
    meta = {key: value for key, value in table(result, "_meta").items() if key != protocol.META_SERVER}
    plain = {key: value for key, value in result.items() if key not in (*ENVELOPE_FIELDS, "_meta")}
    return plain | {"_meta": meta} if meta else plain
