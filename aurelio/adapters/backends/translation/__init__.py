"""Translation between APIs, by litellm in a process of its own.

litellm takes seconds to import, hundreds of megabytes to hold and a millisecond for each streamed event.
Out of process, none of that reaches the streams that need no translation.
"""

import asyncio
import sys

import msgspec
from aiohttp import ClientTimeout
from multidict import CIMultiDict
from yarl import URL

from aurelio.adapters.backends.http import HttpClient, NoReply, Silence
from aurelio.adapters.backends.reply import Reply
from aurelio.adapters.backends.translation.target import NO_REPLY_HEADER, TranslationTarget

START_SECONDS = 180


class Translator:
    """Starts the process on first use, and again if it has died."""

    def __init__(self) -> None:
        self._http = HttpClient(use_proxy=False)
        self._process: asyncio.subprocess.Process | None = None
        self._address: asyncio.Task[URL] | None = None

    async def open(self, target: TranslationTarget, body: bytes) -> Reply:
        """Send a request of the caller's format, and get the backend's reply in that format."""
        message = b"\n".join((msgspec.json.encode(target), body))
        reply = await self._http.open("POST", await self.ready(), CIMultiDict(), message, ClientTimeout())
        if NO_REPLY_HEADER in reply.headers:
            reply.close()
            if reply.status == 504:
                raise Silence(target.silence_seconds)
            raise NoReply(reply.headers[NO_REPLY_HEADER])
        return reply

    async def ready(self) -> URL:
        ended = self._process is None or self._process.returncode is not None
        if self._address is None or (self._address.done() and ended):
            self._address = asyncio.create_task(self._start())
        # A caller that hangs up must not stop the start that others are waiting for.
        return await asyncio.shield(self._address)

    async def close(self) -> None:
        await self._http.close()
        if self._address:
            self._address.cancel()
        await self._stop()

    async def _start(self) -> URL:
        pipe = asyncio.subprocess.PIPE
        try:
            # -P keeps the working directory off the import path. A new session keeps Ctrl-C away while
            # streams drain; the process ends when its standard input does, even if this one is killed.
            self._process = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe, start_new_session=True
            )
            assert self._process.stdout
            address = await asyncio.wait_for(self._process.stdout.readuntil(), START_SECONDS)
        except (OSError, EOFError) as error:
            await self._stop()
            raise NoReply("the translator did not start. The server's log says why") from error
        return URL(address.decode().strip())

    async def _stop(self) -> None:
        process, self._process = self._process, None
        if process and process.returncode is None:
            process.kill()
            await process.wait()
