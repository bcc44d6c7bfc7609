"""The Streamable HTTP and SSE transports, and OAuth, from the MCP SDK. Slow to import."""

import asyncio
import contextlib
import logging
import re
from collections.abc import AsyncIterator
from contextvars import ContextVar
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import Any

import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    FileOAuthStore,
    OAuthApp,
    UserAuth,
)
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.inbound import encode_header_value, mcp_param_headers, x_mcp_header_map
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from mcp.types import jsonrpc_message_adapter
from yarl import URL

from aurelio.adapters.backends.mcp.credentials import ServerAccount
from aurelio.adapters.backends.mcp.launch import ResolvedServer
from aurelio.adapters.backends.mcp.protocol import (
    INVALID_PARAMS,
    MAX_MESSAGE_BYTES,
    META_VERSION,
    NAMED_BY,
    REFUSAL,
    BackendError,
    Json,
    McpError,
    SessionRefusal,
    table,
)
from aurelio.adapters.backends.network import proxy_for, trusted_authorities

CONNECT_SECONDS = 10
CLOSE_SECONDS = 2
SESSION_TROUBLE = re.compile(rb"session|not initiali[sz]ed|no transport", re.IGNORECASE)

# The SDK hands each message over with the context of the request whose response stream carried it.
_request_id: ContextVar[int | None] = ContextVar("request_id", default=None)
_authorities = cache(trusted_authorities)

# They log addresses and session ids, which may be secrets. Failures reach us as errors.
for _library in ("mcp.client", "httpx2"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)


class RemoteTransport:
    def __init__(self, login_hint: str) -> None:
        self._login_hint = login_hint
        self._outbox: asyncio.Queue[tuple[int | None, SessionMessage]] = asyncio.Queue()
        self._version = ""
        self._refusal = ""
        self._session_refusals: dict[int, SessionRefusal] = {}
        self.incoming: Any = None

    def send(self, message: Json, input_schema: Json | None = None) -> None:
        metadata = ClientMessageMetadata(headers=self._headers(message, input_schema))
        try:
            parsed = jsonrpc_message_adapter.validate_python(message)
            parsed.model_dump(mode="json")  # failing later, in the SDK's task, would end everybody's calls
        except ValueError:
            raise McpError(INVALID_PARAMS, "The message is malformed or nested too deeply.") from None
        self._outbox.put_nowait(
            (message.get("id") if "method" in message else None, SessionMessage(parsed, metadata))
        )

    async def receive(self) -> AsyncIterator[tuple[Json, int | None]]:
        async for item in self.incoming:
            if isinstance(item, httpx2.HTTPError):
                raise BackendError(self.explain(item))
            if isinstance(item, SessionMessage):
                self._check(item)
                message = item.message.model_dump(by_alias=True, exclude_unset=True)
                self._version = self._version or table(message, "result").get("protocolVersion", "")
                if (
                    self._refusal
                    and table(message, "error").get("message") == "Server returned an error response"
                ):
                    message["error"]["message"] = self._refusal
                if "error" in message and (refusal := self._session_refusals.pop(message["id"], None)):
                    message[REFUSAL] = refusal
                yield message, self.incoming.last_context.get(_request_id)
        raise BackendError("it closed the connection")

    async def pump(self, outgoing: Any) -> None:
        while True:
            request_id, message = await self._outbox.get()
            _request_id.set(request_id)
            await outgoing.send(message)

    async def note_status(self, response: httpx2.Response) -> None:
        if response.is_error and response.request.method == "POST":
            self._refusal = _status_in_words(response.status_code)
            in_session = "mcp-session-id" in response.request.headers
            if in_session and response.status_code in (400, 404) and (request_id := _request_id.get()):
                stated = response.status_code == 404 or SESSION_TROUBLE.search(await response.aread())
                self._session_refusals[request_id] = (
                    SessionRefusal.STATED if stated else SessionRefusal.POSSIBLE
                )

    def explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, AuthorizationRequiredError):
            return f"it needs a login. {self._login_hint}"
        if isinstance(error, httpx2.HTTPStatusError):
            return _status_in_words(error.response.status_code)
        if isinstance(error, httpx2.HTTPError):
            return f"it cannot be reached: {str(error).rstrip('.') or type(error).__name__}"
        return str(error) or type(error).__name__

    def _check(self, item: SessionMessage) -> None:
        if cause := getattr(item.metadata, "cause", None):
            raise BackendError(self.explain(cause))

    def _headers(self, message: Json, input_schema: Json | None) -> dict[str, str]:
        params = table(message, "params")
        stateless = table(params, "_meta").get(META_VERSION)
        if not stateless:
            return {"mcp-protocol-version": self._version} if self._version else {}
        headers = {"mcp-protocol-version": stateless, "mcp-method": message["method"]}
        if key := NAMED_BY.get(message["method"]):
            headers["mcp-name"] = encode_header_value(params[key])
        return headers | mcp_param_headers(x_mcp_header_map(input_schema), table(params, "arguments"))


@contextlib.asynccontextmanager
async def open_remote(
    name: str, launch: ResolvedServer, account: ServerAccount, sse: bool
) -> AsyncIterator[RemoteTransport]:
    remote = RemoteTransport(account.login_hint(name))
    await asyncio.to_thread(_authorities)
    has_key = any(header.lower() == "authorization" for header in launch.headers)
    try:
        client = _http_client(
            launch.url,
            headers=launch.headers,
            auth=None if has_key else oauth_for(launch.url, account),
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None),
            event_hooks={"response": [remote.note_status]},
        )
        async with contextlib.AsyncExitStack() as stack:
            if sse:
                transport = sse_client(
                    launch.url,
                    httpx_client_factory=lambda *_, **__: client,
                    max_sse_event_size=MAX_MESSAGE_BYTES,
                )
            else:
                await stack.enter_async_context(client)
                transport = streamable_http_client(
                    launch.url, http_client=client, max_sse_event_size=MAX_MESSAGE_BYTES
                )
            remote.incoming, outgoing = await stack.enter_async_context(transport)
            stack.callback(asyncio.create_task(remote.pump(outgoing)).cancel)
            try:
                yield remote
            finally:
                # A hung server must not hold up the request that ends its session.
                client.timeout = httpx2.Timeout(CLOSE_SECONDS)
    except Exception as error:
        raise BackendError(remote.explain(error)) from None


def oauth_for(url: str, account: ServerAccount) -> UserAuth:
    tokens = account.tokens
    store = FileOAuthStore(tokens, encryption_key=None) if isinstance(tokens, Path) else tokens
    app = OAuthApp("Aurelio", store=store, http_client_factory=lambda: _http_client(url))
    return app.auth(url, user_id=account.user or "aurelio")


def _http_client(url: str, **options: Any) -> httpx2.AsyncClient:
    proxy = proxy_for(URL(url))
    return httpx2.AsyncClient(
        proxy=str(proxy) if proxy else None, verify=_authorities(), trust_env=False, **options
    )


def _status_in_words(status: int) -> str:
    hint = ". Check its key or token" if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) else ""
    return f"it answered HTTP {status}{hint}"
