"""Reading requests and writing replies of the JSON API."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from aurelio.core.errors import InputError, RequestError
from aurelio.router.callers import caller_of

MAX_JSON_BYTES = 8 * 2**20

T = TypeVar("T")


def json_reply(value: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type="application/json")


def in_thread(handler: Callable[[web.Request], object]) -> Handler:
    """For a handler that blocks. What it returns is sent as JSON."""

    async def handle(request: web.Request) -> web.Response:
        return await asyncio.to_thread(lambda: json_reply(handler(request)))

    return handle


def picked(record: object, *names: str) -> dict[str, Any]:
    """Stored records leave their defaults out and may gain fields; the API's replies do neither."""
    return {name: getattr(record, name) for name in names}


async def read_body(request: web.Request, limit: int) -> bytes:
    body = bytearray()
    async for chunk in request.content.iter_any():
        body += chunk
        if len(body) > limit:
            raise RequestError(413, f"That is larger than the limit of {limit / 2**20:g} MB.")
    return bytes(body)


async def read_json(request: web.Request, shape: type[T], limit: int = MAX_JSON_BYTES) -> T:
    try:
        return msgspec.json.decode(await read_body(request, limit), type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"The request's body cannot be used: {error}.") from error


def read_query(request: web.Request, shape: type[T]) -> T:
    try:
        return msgspec.convert(dict(request.query), shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"The query cannot be used: {error}.") from error


def require_admin(request: web.Request) -> None:
    if not caller_of(request).admin:
        raise RequestError(403, "Only an admin can do that on this server.")
