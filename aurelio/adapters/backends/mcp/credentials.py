"""Whose credentials a server is reached with, and where each user's own are kept."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from aurelio.core.store import Values
from aurelio.core.tools import LOCAL_OWNER

SPACE, OAUTH_SPACE, LOCK_SPACE = "mcp-credentials", "mcp-oauth", "mcp-oauth-locks"
# Values that expire are left out of backups, which must not gather everybody's keys.
KEPT_SECONDS = 366 * 86_400
LOCK_SECONDS = 10
LOCK_POLL_SECONDS = 0.02


class UserCredentials(msgspec.Struct, frozen=True):
    """What one user gave for one server. After an OAuth login it has a revision and no values."""

    values: dict[str, str] = {}
    revision: str = ""
    format: int = 1

    def __repr__(self) -> str:
        return "UserCredentials(…)"


class CredentialStore:
    """Methods block."""

    def __init__(self, values: Values) -> None:
        self._values = values

    def get(self, user: str, server: str) -> UserCredentials:
        return msgspec.json.decode(self._values.get(SPACE, f"{user}/{server}") or b"{}", type=UserCredentials)

    def put(self, user: str, server: str, values: dict[str, str]) -> None:
        record = msgspec.json.encode(UserCredentials(values, secrets.token_hex(8)))
        self._values.put(SPACE, f"{user}/{server}", record, KEPT_SECONDS)

    def delete(self, user: str, server: str) -> None:
        self._values.take(SPACE, f"{user}/{server}")

    def delete_server(self, server: str) -> None:
        """Every user's, so that a later server of that name gets none."""
        for name in self._values.items(SPACE):
            if name.partition("/")[2] == server:
                self._values.take(SPACE, name)

    def delete_users(self, users: Collection[str]) -> int:
        """Their values and OAuth tokens, also for removed servers. Returns how many logins."""
        logins = [name for name in self._values.items(SPACE) if name.partition("/")[0] in users]
        if oauth_names := self._values.items(OAUTH_SPACE):
            from mcp.client.oauth import StoreKey  # slow to import

            prefixes = tuple(map(StoreKey.user_prefix, users))
            for name in oauth_names:
                if name.startswith(prefixes):
                    self._values.take(OAUTH_SPACE, name)
        for name in logins:
            self._values.take(SPACE, name)
        return len(logins)


class SharedOAuthStore:
    """The SDK's `OAuthStore` on Aurelio's store, so that every worker and host has a user's tokens."""

    def __init__(self, values: Values) -> None:
        self._values = values

    async def get(self, key: object, /) -> str | None:
        stored = await asyncio.to_thread(self._values.get, OAUTH_SPACE, str(key))
        return None if stored is None else stored.decode()

    async def compare_and_set(
        self, key: object, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        async with self._locked(name := str(key)):
            if await self.get(key) != expected:
                return False
            if value is None:
                await asyncio.to_thread(self._values.take, OAUTH_SPACE, name)
            else:
                await asyncio.to_thread(
                    self._values.put, OAUTH_SPACE, name, value.encode(), ttl or KEPT_SECONDS
                )
            return True

    @asynccontextmanager
    async def _locked(self, name: str) -> AsyncIterator[None]:
        mine = secrets.token_bytes(8)
        while await asyncio.to_thread(self._values.claim, LOCK_SPACE, name, mine, LOCK_SECONDS) != mine:
            await asyncio.sleep(LOCK_POLL_SECONDS)
        try:
            yield
        finally:
            await asyncio.to_thread(self._values.take, LOCK_SPACE, name)


@dataclass(frozen=True)
class ServerAccount:
    """As whom a server is reached. With no `user`, it is the one account that everybody shares."""

    tokens: Path | SharedOAuthStore  # where OAuth's are kept
    user: str | None = None
    credentials: UserCredentials = field(default_factory=UserCredentials)

    def login_hint(self, server: str) -> str:
        remote = " --server URL" if self.user not in (None, LOCAL_OWNER) else ""
        return f"Run `aurelio servers login {server}{remote}`"
