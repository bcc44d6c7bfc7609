"""Plain HTTP to a backend, with bytes passing untouched in both directions."""

import asyncio
import io
import os
import ssl
from collections.abc import AsyncIterator, Mapping

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from aurelio.adapters.backends.network import proxy_for, trusted_authorities
from aurelio.adapters.backends.reply import Reply
from aurelio.core.errors import AurelioError, ConfigError

HOP_BY_HOP = (
    "Connection",
    "Keep-Alive",
    "Proxy-Authenticate",
    "Proxy-Authorization",
    "Proxy-Connection",
    "TE",
    "Trailer",
    "Transfer-Encoding",
    "Upgrade",
)
SET_BY_THE_CLIENT = ("Host", "Content-Length", "Expect")
NEVER_INVENTED = ("Accept", "Accept-Encoding", "Content-Type", "User-Agent")
MAX_HEADER_BYTES = 64 * 1024
LARGE_BODY_BYTES = 1024 * 1024  # beyond this it is written in pieces, between which other streams move
# Longer than the pause between two turns, so that a turn seldom pays for a TLS handshake, and shorter
# than the minute after which load balancers hang up.
KEEP_ALIVE_SECONDS = 50


class NoReply(AurelioError):
    """The backend gave no status. The message says why, and quotes no credential."""


class Silence(NoReply):
    """The backend took the request and said nothing in time."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"it said nothing for {seconds:g} seconds")


class HttpClient:
    def __init__(self, *, use_proxy: bool = True) -> None:
        self._use_proxy = use_proxy
        self._session: aiohttp.ClientSession | None = None
        self._proxies: dict[tuple[str, str], URL | None] = {}
        self._authorities: ssl.SSLContext | None = None

    async def open(
        self, method: str, url: URL, headers: CIMultiDict[str], body: bytes, timeout: aiohttp.ClientTimeout
    ) -> Reply:
        """Send a request, and return as soon as the status and headers are in."""
        login = ("Authorization",) if url.raw_user else ()  # aiohttp refuses both at once
        origin = (url.scheme, url.raw_authority)
        # aiohttp's clock starts only when the body is out, which is never if the backend has stopped reading.
        limit = timeout.sock_read and timeout.sock_read + (timeout.connect or 0)
        try:
            if origin not in self._proxies:
                await asyncio.to_thread(self._prepare_for, url)
            async with asyncio.timeout(limit):
                response = await self._connected().request(
                    method,
                    url,
                    headers=end_to_end(headers, *SET_BY_THE_CLIENT, *login),
                    data=io.BytesIO(body) if len(body) > LARGE_BODY_BYTES else body or None,
                    allow_redirects=False,
                    proxy=self._proxies[origin],
                    ssl=self._authorities or True,
                    timeout=timeout,
                )
        except (aiohttp.ClientError, OSError, ConfigError) as error:
            if isinstance(error, TimeoutError) and not isinstance(error, aiohttp.ConnectionTimeoutError):
                raise Silence(timeout.sock_read or 0) from error
            raise NoReply(describe(error)) from error
        content, headers = response.content, end_to_end(response.headers)
        if method == "POST" and response.status == 200 and content.is_eof() and not content.exception():
            return Reply.of(200, headers, content.read_nowait())
        # Releasing keeps a connection whose reply has ended, and closes one that is still in use.
        return Reply(response.status, headers, chunks_of(response), response.release)

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _prepare_for(self, url: URL) -> None:
        # aiohttp's `trust_env` would do this for every request, and would also send logins from ~/.netrc.
        proxy = proxy_for(url) if self._use_proxy else None
        if self._authorities is None and "https" in (url.scheme, proxy and proxy.scheme):
            self._authorities = trusted_authorities()
        self._proxies[url.scheme, url.raw_authority] = proxy

    def _connected(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS),
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
                skip_auto_headers=NEVER_INVENTED,
                max_line_size=MAX_HEADER_BYTES,
                max_field_size=MAX_HEADER_BYTES,
            )
        return self._session


def end_to_end(headers: Mapping[str, str], *also_dropped: str) -> CIMultiDict[str]:
    """A copy without the headers that describe one connection."""
    kept = CIMultiDict(headers)
    named = map(str.strip, kept.get("Connection", "").split(","))
    for name in filter(kept.__contains__, (*HOP_BY_HOP, *also_dropped, *named)):
        del kept[name]
    return kept


async def chunks_of(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    try:
        while chunk := await response.content.readany():
            yield chunk
    except aiohttp.SocketTimeoutError as error:
        raise ConnectionError("the backend fell silent in the middle of its reply") from error
    except (aiohttp.ClientError, OSError) as error:
        raise ConnectionError("the backend hung up in the middle of its reply") from error


def describe(error: Exception) -> str:
    """aiohttp's own messages can quote a URL with a login in it."""
    match error:
        case ConfigError():
            return str(error).rstrip(".")
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", "unknown authority")
            return f"its certificate is not trusted ({reason}). Name your authority's file in SSL_CERT_FILE"
        case aiohttp.ClientHttpProxyError():
            return f"the network proxy answered {error.status}"
        case aiohttp.ClientProxyConnectionError():
            return f"the network proxy at {error.host}:{error.port} does not answer"
        case aiohttp.ClientConnectorDNSError():
            return f"the name {error.host} was not found"
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed. Check whether its address starts with http or https"
        case TimeoutError():
            return "connecting timed out"
        case OSError(errno=int(number)) if number > 0:
            return os.strerror(number).lower()
        case aiohttp.ClientResponseError():
            return "its answer is not HTTP"
    return "it closed the connection without answering"
