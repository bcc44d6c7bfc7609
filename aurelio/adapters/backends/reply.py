"""What a backend answers."""

from collections.abc import AsyncIterator, Callable, Mapping

from msgspec import Struct
from multidict import CIMultiDict

MAX_READ_BYTES = 16 * 1024 * 1024


class Reply(Struct):
    """A backend's answer in the caller's wire format. Content-Encoding describes the chunks.

    If the backend's stream is cut, iterating raises ConnectionError.
    """

    status: int
    headers: CIMultiDict[str]
    chunks: AsyncIterator[bytes]
    close: Callable[[], object]  # ends the backend's call, whether or not the chunks were read
    whole: bytes | None = None  # all the chunks, if the last is here already

    @classmethod
    def of(cls, status: int, headers: Mapping[str, str], body: bytes) -> "Reply":
        """A reply that is already whole."""

        async def chunks() -> AsyncIterator[bytes]:
            yield body

        sized = CIMultiDict(headers)
        sized["Content-Length"] = str(len(body))
        return cls(status, sized, chunks(), lambda: None, body)

    async def read(self) -> bytes:
        """The whole of an error or a listing. This ends the call."""
        body = bytearray()
        try:
            async for chunk in self.chunks:
                body += chunk
                if len(body) > MAX_READ_BYTES:
                    raise ConnectionError("the backend's reply is too large")
        finally:
            self.close()
        return bytes(body)

    async def buffered(self) -> "Reply":
        """The same reply, read to its end."""
        return Reply.of(self.status, self.headers, await self.read())

    async def peek(self) -> bytes:
        """Wait for the first chunk, which stays in the reply."""
        rest = self.chunks
        first = await anext(rest, b"")

        async def chunks() -> AsyncIterator[bytes]:
            yield first
            async for chunk in rest:
                yield chunk

        self.chunks = chunks()
        return first
