"""A space is a hash, with its deadlines in a sorted set, since fields expire only from Redis 7.4 on."""

from collections.abc import Mapping
from typing import Any

from aurelio.adapters.stores.redis.connection import BATCH, PREFIX, RedisConnection

# Redis's own clock decides, so hosts need not agree on the time.
# A full Redis lets a script finish that began by deleting. So the few values that never expire, such as a
# revocation or the notice of a purge, are still written.
EXPIRE = """
local values, deadlines = KEYS[1], KEYS[2]
local name, value, seconds = ARGV[1], ARGV[2], ARGV[3]
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local function drop(name)
    redis.call('HDEL', values, name)
    redis.call('ZREM', deadlines, name)
end
local function put()
    if seconds then redis.call('ZADD', deadlines, now + seconds * 1000, name)
    else redis.call('ZREM', deadlines, name) end
    redis.call('HSET', values, name, value)
    return value
end
for _, expired in ipairs(redis.call('ZRANGEBYSCORE', deadlines, '-inf', now)) do drop(expired) end
"""
GET = EXPIRE + "return redis.call('HGET', values, name)"
PUT = EXPIRE + "put()"
CLAIM = EXPIRE + "return redis.call('HGET', values, name) or put()"
TAKE = EXPIRE + "local old = redis.call('HGET', values, name) if old then drop(name) end return old"
ITEMS = EXPIRE + "return redis.call('HGETALL', values)"


class RedisValues:
    def __init__(self, connection: RedisConnection) -> None:
        self._connection = connection

    def get(self, space: str, name: str) -> bytes | None:
        value: bytes | None = self._run(GET, space, name)
        return value

    def put(self, space: str, name: str, value: bytes, seconds: float | None = None) -> None:
        self._run(PUT, space, name, value, seconds)

    def put_all(self, space: str, values: Mapping[str, bytes], seconds: float) -> None:
        with self._connection.client() as client, client.pipeline(transaction=False) as pipeline:
            for name, value in values.items():
                self._connection.script(PUT)(_keys(space), [name, value, seconds], pipeline)
            pipeline.execute()

    def claim(self, space: str, name: str, value: bytes, seconds: float | None = None) -> bytes:
        return bytes(self._run(CLAIM, space, name, value, seconds))

    def take(self, space: str, name: str) -> bytes | None:
        value: bytes | None = self._run(TAKE, space, name)
        return value

    def items(self, space: str) -> dict[str, bytes]:
        flat = self._run(ITEMS, space)
        return {name.decode(): value for name, value in zip(flat[::2], flat[1::2], strict=True)}

    def lasting(self) -> list[tuple[str, str, bytes]]:
        found = []
        with self._connection.client() as client:
            for key in set(client.scan_iter(f"{PREFIX}values:*", count=BATCH)):
                space = key.decode().removeprefix(f"{PREFIX}values:")
                with client.pipeline() as pipeline:
                    values, expiring = pipeline.hgetall(key).zrange(_keys(space)[1], 0, -1).execute()
                found += [(space, name.decode(), values[name]) for name in values.keys() - set(expiring)]
        return found

    def _run(self, script: str, space: str, *arguments: str | bytes | float | None) -> Any:
        given = [argument for argument in arguments if argument is not None]
        with self._connection.client():
            return self._connection.script(script)(_keys(space), given)


def _keys(space: str) -> tuple[str, str]:
    return f"{PREFIX}values:{space}", f"{PREFIX}deadlines:{space}"
