"""Telling a webhook that a user is near their cap, or has reached it."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import closing, suppress

import msgspec
from aiohttp import ClientTimeout, web
from multidict import CIMultiDict
from yarl import URL

from aurelio.adapters.backends.http import HttpClient, NoReply
from aurelio.core.errors import StoreError
from aurelio.core.memo import Memo
from aurelio.core.store import Values

SPACE = "cap-notices"
ATTEMPTS, FIRST_WAIT_SECONDS = 5, 2.0
TIMEOUT = ClientTimeout(connect=10, sock_read=10)

log = logging.getLogger(__name__)


class CapStatus(msgspec.Struct, frozen=True):
    user: str
    level: str  # ok, near or reached
    spent_usd: float
    cap_usd: float
    resets: int  # in seconds since the epoch

    @property
    def text(self) -> str:
        verb = "has reached" if self.level == "reached" else "is near"
        return (
            f"{self.user} {verb} Aurelio's daily spending cap: ${self.spent_usd:.2f} of ${self.cap_usd:.2f}."
        )


class CapWebhook:
    """Sends each notice once a day, whichever workers see it. No request waits for it."""

    def __init__(self, values: Values) -> None:
        self._values = values
        self._http = HttpClient()
        self._noticed: Memo[str, bool] = Memo(4 << 20)
        self._loop: asyncio.AbstractEventLoop | None = None

    async def running(self, app: web.Application) -> AsyncIterator[None]:
        self._loop = asyncio.get_running_loop()
        yield
        self._loop = None
        await self._http.close()

    def notify(self, url: str, status: CapStatus) -> None:
        """Called from another thread than the event loop's."""
        name = f"{status.user}/{status.resets}/{status.level}/{status.cap_usd}"
        if self._noticed.get(name) or not (loop := self._loop):
            return
        self._noticed.put(name, True, 0)
        mine = secrets.token_bytes(8)
        with suppress(StoreError):  # then two workers may both send it, which is better than neither
            if self._values.claim(SPACE, name, mine, max(1, status.resets - time.time())) != mine:
                return
        asyncio.run_coroutine_threadsafe(self._deliver(URL(url), status), loop)

    async def _deliver(self, url: URL, status: CapStatus) -> None:
        from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_exponential

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(NoReply),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_exponential(FIRST_WAIT_SECONDS),
            reraise=True,
        )
        body = msgspec.json.encode({"text": status.text, **msgspec.structs.asdict(status)})
        try:
            await retrying(self._post, url, body)
        except NoReply as error:
            log.warning("%s The webhook was not told: %s.", status.text, error)

    async def _post(self, url: URL, body: bytes) -> None:
        headers = CIMultiDict({"Content-Type": "application/json"})
        with closing(await self._http.open("POST", url, headers, body, TIMEOUT)) as reply:
            if reply.status >= 300:
                raise NoReply(f"it answered {reply.status}")
