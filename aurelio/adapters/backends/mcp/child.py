"""The stdio transport: a server as a child process."""

import asyncio
import contextlib
import os
import sys
from collections.abc import AsyncIterator
from pathlib import Path

from aurelio.adapters.backends.mcp.launch import ResolvedServer
from aurelio.adapters.backends.mcp.protocol import (
    MAX_MESSAGE_BYTES,
    BackendError,
    Json,
    McpError,
    decode,
    encode,
)

REAPER = Path(__file__).with_name("reaper.py")
EXIT_SECONDS = 1.0
KEPT_STDERR_BYTES = 8192
QUOTED_STDERR_CHARS = 400
# A server that floods its output is read at this pace, so that it alone is slowed.
CHUNK_BYTES = 2**16
FLOOD_LINES = 50
PAUSE_SECONDS = 0.005


class ChildTransport:
    def __init__(self, process: asyncio.subprocess.Process, launch: ResolvedServer) -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        assert process.stderr is not None
        self._process = process
        self._launch = launch
        self._input, self._output = process.stdin, process.stdout
        self._output_tail = b""
        self._draining = asyncio.create_task(self._drain(process.stderr))

    def send(self, message: Json, input_schema: Json | None = None) -> None:
        if not self._input.is_closing():
            self._input.write(encode(message) + b"\n")

    async def receive(self) -> AsyncIterator[tuple[Json, None]]:
        unfinished = bytearray()
        while chunk := await self._output.read(CHUNK_BYTES):
            *lines, rest = chunk.split(b"\n")
            if lines:
                lines[0], unfinished = bytes(unfinished) + lines[0], bytearray()
            unfinished += rest
            if len(unfinished) > MAX_MESSAGE_BYTES:
                raise BackendError(f"it sent a message of more than {MAX_MESSAGE_BYTES >> 20} MB")
            for line in lines:
                if (message := _message_in(line)) is not None:
                    yield message, None
            if len(lines) > FLOOD_LINES:
                await asyncio.sleep(PAUSE_SECONDS)
        raise BackendError(await self._cause_of_exit())

    async def stop(self) -> None:
        self._input.close()
        try:
            await self._wait_for_exit()
        finally:
            with contextlib.suppress(ProcessLookupError):
                self._process.terminate()
        # Unread output would keep the pipe, and so the wait, from ending.
        await asyncio.gather(self._drain(self._output), self._draining, self._process.wait())

    async def _drain(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(CHUNK_BYTES):
            self._output_tail = (self._output_tail + chunk)[-KEPT_STDERR_BYTES:]
            await asyncio.sleep(PAUSE_SECONDS)

    async def _wait_for_exit(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), EXIT_SECONDS)

    async def _cause_of_exit(self) -> str:
        await self._wait_for_exit()
        status = self._process.returncode
        cause = "it closed its output" if status is None else f"it exited with status {status}"
        words = " ".join(self._launch.redact(self._output_tail.decode(errors="replace")).split())
        return f"{cause}: {words[-QUOTED_STDERR_CHARS:].rstrip('.')}" if words else cause


def _message_in(line: bytes) -> Json | None:
    """Servers also print banners and stray logs."""
    with contextlib.suppress(McpError):
        if b"jsonrpc" in line and isinstance(message := decode(line), dict):
            return message
    return None


@contextlib.asynccontextmanager
async def open_child(launch: ResolvedServer) -> AsyncIterator[ChildTransport]:
    reaper = [sys.executable, "-I", "-S", str(REAPER), str(os.getpid())] if os.name == "posix" else []
    pipe = asyncio.subprocess.PIPE
    if launch.cwd and not os.path.isdir(launch.cwd):
        raise BackendError(f"its folder {launch.cwd} does not exist")
    process = await asyncio.create_subprocess_exec(
        *reaper,
        *launch.command,
        env=launch.environment,
        cwd=launch.cwd,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,
    )
    child = ChildTransport(process, launch)
    try:
        yield child
    finally:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(child.stop(), 5 * EXIT_SECONDS)
