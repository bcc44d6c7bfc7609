"""Logging in to and out of an MCP server, as one user or as the account that all share."""

import asyncio
import importlib
import secrets
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from aurelio.adapters.backends.mcp.catalogue_file import CatalogueFile, forget_catalogues
from aurelio.adapters.backends.mcp.credentials import CredentialStore, ServerAccount, SharedOAuthStore
from aurelio.adapters.backends.mcp.launch import ResolvedServer
from aurelio.core.errors import InputError
from aurelio.core.home import Home
from aurelio.core.settings.mcp import McpServer
from aurelio.core.store import Values
from aurelio.gateway.instances import logins_folder
from aurelio.gateway.services import GatewayServices

MAX_VALUE_CHARS = 16_000


@dataclass(frozen=True)
class LoginNeeds:
    values: list[str]  # the names of what the user must give
    oauth: bool
    logged_in: bool


@dataclass(frozen=True)
class StartedLogin:
    url: str  # for the user's browser
    state: str
    session: str


def forget_logins(values: Values, home: Home, users: Collection[str]) -> int:
    """Log these users out of every server. Blocks. Returns how many logins there were."""
    for user in users:
        forget_catalogues(home, user=user)
    return CredentialStore(values).delete_users(users)


class ServerLogin:
    """`user` counts only for a server that has a copy for each user."""

    def __init__(self, services: GatewayServices, name: str, user: str) -> None:
        self._server: McpServer = services.settings.mcp.servers[name]
        self._services, self._name = services, name
        self._credentials = CredentialStore(services.store.values)
        self._account = ServerAccount(logins_folder(services.home))
        if self._server.is_personal:
            self._account = ServerAccount(SharedOAuthStore(services.store.values), user)

    async def needs(self) -> LoginNeeds:
        server, user = self._server, self._account.user
        has_key = any(header.lower() == "authorization" for header in server.headers)
        oauth = bool(server.url) and not has_key and not server.user_values
        stored = await asyncio.to_thread(self._credentials.get, user, self._name) if user else None
        return LoginNeeds(server.user_values, oauth, bool(stored and stored.revision))

    async def save(self, values: dict[str, str]) -> None:
        names, values = self._server.user_values, {name: value.strip() for name, value in values.items()}
        if set(values) != set(names):
            raise InputError(f"{self._name} takes exactly these values: {', '.join(names) or 'none'}.")
        for name, value in values.items():
            if not 0 < len(value) <= MAX_VALUE_CHARS:
                raise InputError(f"{name} must have 1 to {MAX_VALUE_CHARS:,} characters.")
            if not value.isprintable() or (self._server.url and not value.isascii()):
                raise InputError(f"{name} holds a line break or another character that cannot be sent.")
        await self._note_change(values)

    async def start(self, redirect_uri: str) -> StartedLogin:
        session = secrets.token_urlsafe(24)
        async with self._oauth() as auth:
            request = await auth.start_authorization(session_id=session, redirect_uri=redirect_uri)
        return StartedLogin(request.url, request.state, session)

    async def finish(self, callback_url: str, session: str) -> None:
        if not session:
            raise InputError("Give the session that the start of the login returned.")
        async with self._oauth() as auth:
            await auth.finish_authorization(callback_url, session_id=session)
        await self._note_change({})

    async def forget(self) -> None:
        if (await self.needs()).oauth:
            async with self._oauth() as auth:
                await auth.delete_tokens()
        await self._note_change(None)
        await asyncio.to_thread(self._services.store.scrub)

    async def _note_change(self, values: dict[str, str] | None) -> None:
        """Another account may have other tools."""
        user = self._account.user
        CatalogueFile(self._services.home, self._name, user).delete()
        if user and values is None:
            await asyncio.to_thread(self._credentials.delete, user, self._name)
        elif user and values is not None:
            await asyncio.to_thread(self._credentials.put, user, self._name, values)

    @asynccontextmanager
    async def _oauth(self) -> AsyncIterator[Any]:
        if not (await self.needs()).oauth:
            raise InputError(f"{self._name} does not use OAuth.")
        remote = await asyncio.to_thread(importlib.import_module, "aurelio.adapters.backends.mcp.remote")
        launch = ResolvedServer.of(self._server)
        from mcp.client.oauth import OAuthError  # loaded with `remote`

        try:
            yield remote.oauth_for(launch.url, self._account)
        except OAuthError as error:
            raise InputError(f"The login failed: {launch.redact(str(error)).rstrip('.')}.") from None
