"""The connection to Redis, which fails quickly and only with StoreError."""

import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from aurelio.core.breaker import CircuitBreaker
from aurelio.core.errors import ConfigError, StoreError

PREFIX = "aurelio:"
VERSION = 1
TIMEOUT_SECONDS = 1.5
SLOW_SECONDS = 0.25
REST_SECONDS = 3.0  # after a slow failure, so that not every request waits to learn the same
WRITE_SECONDS, RETRY_SECONDS = 5.0, 0.1  # enough for Redis to restart
BATCH = 500  # items for one command, since Redis serves nobody else meanwhile

# A frozen Redis runs what it was sent when it thaws, even if the sender has given up.
# This refuses such a write. One that was stored without an answer before a long outage costs a cache miss.
IN_TIME = """
local clock = redis.call('TIME')
if clock[1] + clock[2] / 1e6 > tonumber(ARGV[1]) then return redis.error_reply('ERR it was too slow') end
"""

T = TypeVar("T")


class RedisConnection:
    def __init__(self, url: str) -> None:
        try:
            self._client: Any = redis.Redis.from_url(
                url,
                socket_connect_timeout=TIMEOUT_SECONDS,
                socket_timeout=TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 0),
                protocol=2,
            )
            self._client.connection_pool.connection_class(**self._client.connection_pool.connection_kwargs)
        except (ValueError, TypeError, redis.RedisError):
            # Not chained: the library's message can quote the password.
            raise ConfigError("store.redis_url: write it as redis://[:PASSWORD@]HOST[:PORT][/DB].") from None
        options = self._client.connection_pool.connection_kwargs
        self.address = (
            options.get("path") or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}"
        )
        self._scripts: dict[str, Any] = {}
        self._version_checked = False
        self._breaker = CircuitBreaker()

    @contextmanager
    def client(self) -> Iterator[Any]:
        started = time.monotonic()
        if self._breaker.open_seconds:
            raise StoreError(f"Redis at {self.address} does not answer. Check that it is running.")
        try:
            self._check_version()
            yield self._client
        except (redis.RedisError, OSError) as error:
            self._version_checked = False
            if time.monotonic() - started > SLOW_SECONDS:
                self._breaker.failed(REST_SECONDS)
            raise StoreError(f"Cannot use Redis at {self.address}: {str(error).rstrip('.')}.") from error
        except (ValueError, zlib.error, msgspec.DecodeError) as error:
            raise StoreError(f"A record for Redis at {self.address} is damaged: {error}.") from error

    def script(self, source: str) -> Any:
        if source not in self._scripts:
            self._scripts[source] = self._client.register_script(source)
        return self._scripts[source]

    def write(self, source: str, keys: Sequence[str], arguments: Sequence[str | bytes | float]) -> Any:
        """Run a script whose failure must mean that it did not happen, and never will.

        Without an answer it may have, so it is sent again, and must be safe to repeat. Its arguments
        begin at ARGV[2].
        """
        with self.client() as client:
            seconds, microseconds = client.time()
            deadline = seconds + microseconds / 1e6 + WRITE_SECONDS
            retrying = Retrying(
                retry=retry_if_exception_type((redis.ConnectionError, redis.TimeoutError)),
                stop=stop_after_delay(WRITE_SECONDS),
                wait=wait_fixed(RETRY_SECONDS),
                reraise=True,
            )
            return retrying(self.script(IN_TIME + source), keys, [deadline, *arguments])

    def close(self) -> None:
        self._client.close()

    def _check_version(self) -> None:
        if self._version_checked:
            return
        found = self._client.get(PREFIX + "version")
        if found is None:
            self._client.set(PREFIX + "version", VERSION, nx=True)
        elif int(found) > VERSION:
            raise StoreError(f"Redis at {self.address} was written by a newer Aurelio. Upgrade this one.")
        self._version_checked = True


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))
