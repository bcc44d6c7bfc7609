"""A backend for each configured server, or for each user of it, kept in step with the settings."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path

from aurelio.adapters.backends.mcp.backend import McpBackend
from aurelio.adapters.backends.mcp.catalogue_file import CatalogueFile
from aurelio.adapters.backends.mcp.credentials import CredentialStore, ServerAccount, SharedOAuthStore
from aurelio.adapters.backends.mcp.protocol import Json
from aurelio.core.errors import StoreError
from aurelio.core.home import Home
from aurelio.core.settings.mcp import McpServer
from aurelio.core.store import Values

LAUNCH_SETTINGS = ("command", "args", "env", "env_file", "cwd", "url", "headers", "project", "per_user")


class BackendInstances:
    """Without a store, servers run all the time and are the same for everybody, as a relay needs."""

    def __init__(
        self, home: Home, values: Values | None, announce: Callable[[McpBackend, str, Json], None]
    ) -> None:
        self._shared: dict[str, McpBackend] = {}
        self._personal: dict[tuple[str, str], McpBackend] = {}  # by user and server
        self._enabled: dict[str, McpServer] = {}
        self._home, self._values, self._announce = home, values, announce
        self._tasks: set[asyncio.Task[None]] = set()

    def all(self) -> list[McpBackend]:
        return [*self._shared.values(), *self._personal.values()]

    def of(self, user: str) -> dict[str, McpBackend]:
        """In the order of the settings. Another user's backend is never among them."""
        found = ((name, self._shared.get(name) or self._personal.get((user, name))) for name in self._enabled)
        return {name: backend for name, backend in found if backend}

    def apply(self, servers: Mapping[str, McpServer]) -> None:
        """A server is restarted only if the way to start it has changed."""
        self._enabled = {name: server for name, server in servers.items() if server.enabled}
        self._shared = {name: backend for name, backend in self._shared.items() if self._update(backend)}
        self._personal = {key: backend for key, backend in self._personal.items() if self._update(backend)}
        for name, server in self._enabled.items():
            if name not in self._shared and not (self._values and server.is_personal):
                self._shared[name] = self._create(name, ServerAccount(logins_folder(self._home)))
        for backend in self._shared.values():
            # One that is tied to a project is first asked for its tools when somebody works there.
            if backend.always_runs or not (backend.greeting or backend.settings.project):
                backend.start()

    async def load_user(self, user: str) -> list[McpBackend]:
        """Give the user's backends the credentials that they have now. Returns those that were replaced."""
        if not (names := [name for name in self._enabled if name not in self._shared]) or not self._values:
            return []
        store, replaced = CredentialStore(self._values), []
        with contextlib.suppress(StoreError):  # those that are running go on
            stored = await asyncio.to_thread(lambda: {name: store.get(user, name) for name in names})
            for name, credentials in stored.items():
                old = self._personal.get((user, name))
                is_current = old and old.account.credentials == credentials
                if not is_current and name in self._enabled and name not in self._shared:
                    account = ServerAccount(SharedOAuthStore(self._values), user, credentials)
                    self._personal[user, name] = self._create(name, account)
                    if old:
                        old.stop()
                        replaced.append(self._personal[user, name])
        return replaced

    async def close(self) -> None:
        for backend in self.all():
            backend.stop()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _update(self, backend: McpBackend) -> bool:
        """Whether it can stay."""
        server = self._enabled.get(backend.name)
        if server and all(getattr(backend.settings, key) == getattr(server, key) for key in LAUNCH_SETTINGS):
            backend.settings = server
            return True
        backend.stop()
        return False

    def _create(self, name: str, account: ServerAccount) -> McpBackend:
        catalogue = CatalogueFile(self._home, name, account.user) if self._values else None
        backend = McpBackend(name, self._enabled[name], account, catalogue, self._announce)
        self._tasks.add(backend.task)
        backend.task.add_done_callback(self._tasks.discard)
        return backend


def logins_folder(home: Home) -> Path:
    return home.state / "logins"
