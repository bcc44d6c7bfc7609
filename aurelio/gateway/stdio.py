"""The stdio transport of `aurelio mcp`: one client, one message a line."""

import asyncio
import contextlib
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from aurelio.adapters.backends.mcp import protocol
from aurelio.adapters.backends.mcp.protocol import Json, McpError
from aurelio.core.tools import Caller
from aurelio.gateway.clients import Client
from aurelio.gateway.endpoint import Endpoint, agent_of, check_message, is_request
from aurelio.gateway.gateway import Gateway

FINISH_SECONDS = 15


class StandardStreams:
    """Threads do the reading and writing, because the event loop cannot watch a file or a Windows pipe."""

    def __init__(self) -> None:
        self.lines: asyncio.Queue[bytes] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()
        self._unsent: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # a stray print must not reach the client
        threading.Thread(target=self._read, args=[source], daemon=True).start()
        self._writer = threading.Thread(target=self._write, args=[sink], daemon=True)
        self._writer.start()

    def send(self, message: Json) -> None:
        self._unsent.put(protocol.encode(message) + b"\n")

    def close(self) -> None:
        self._unsent.put(b"")
        self._writer.join(FINISH_SECONDS)

    def _read(self, source: BinaryIO) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            while line := source.readline(protocol.MAX_MESSAGE_BYTES):
                self._loop.call_soon_threadsafe(self.lines.put_nowait, line)
            self._loop.call_soon_threadsafe(self.lines.put_nowait, b"")

    def _write(self, sink: BinaryIO) -> None:
        with contextlib.suppress(OSError):
            while line := self._unsent.get():
                sink.write(line)
                sink.flush()


class StdioTransport:
    """The gateway is opened at the first message, which says which agent this is."""

    def __init__(
        self, open_gateway: Callable[[str], Gateway], agent: str | None, root: Path | None = None
    ) -> None:
        self._open_gateway = open_gateway
        self._agent = agent
        self._folder = str(root or Path.cwd())
        self._streams = StandardStreams()
        self._opened: tuple[Endpoint, Client] | None = None
        self._calls: set[asyncio.Task[Json]] = set()
        self._cleanup = contextlib.AsyncExitStack()

    async def serve(self) -> None:
        if sys.platform != "win32" and (task := asyncio.current_task()):
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        self._cleanup.callback(self._streams.close)
        with contextlib.suppress(asyncio.CancelledError):
            async with self._cleanup:
                while line := await self._streams.lines.get():
                    if line.strip():
                        await self._handle_line(line)
                if self._calls:  # a script may close our input and then read its replies
                    await asyncio.wait(self._calls, timeout=FINISH_SECONDS)

    async def _handle_line(self, line: bytes) -> None:
        try:
            message = check_message(protocol.decode(line))
        except McpError as error:
            self._streams.send(protocol.failure(None, error))
            return
        endpoint, client = self._opened = self._opened or self._open(self._agent or agent_of(message))
        if is_request(message):
            call = endpoint.start(message, client, self._streams.send)
            call.add_done_callback(self._finish)
            if message["method"] != "subscriptions/listen":
                self._calls.add(call)
        elif message.get("method") == "notifications/initialized":
            listener = endpoint.listener(client, self._streams.send)
            self._cleanup.enter_context(endpoint.gateway.pool.listening(listener))
        else:
            await endpoint.accept(message, client)

    def _open(self, agent: str) -> tuple[Endpoint, Client]:
        endpoint = Endpoint(self._open_gateway(agent), shared=False)
        self._cleanup.push_async_callback(endpoint.close)
        return endpoint, Client(Caller(agent=agent), named_folders=[self._folder])

    def _finish(self, call: asyncio.Task[Json]) -> None:
        self._calls.discard(call)
        if not call.cancelled():
            self._streams.send(call.result())
