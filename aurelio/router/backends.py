"""Backends as they are in force: the built-in ones, the configured ones, and a launched agent's own."""

import hashlib
import re
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from aiohttp import ClientTimeout
from yarl import URL

from aurelio.adapters.wire import WIRES
from aurelio.core.settings import Settings
from aurelio.core.settings.routing import DEFAULT_BACKEND, BackendSettings

BUILT_IN = {
    "anthropic": {"url": "https://api.anthropic.com", "wire": ["messages"]},
    "openai": {"url": "https://api.openai.com", "wire": ["responses", "chat"]},
}
# A ChatGPT login works only here. Its requests carry that header, and use the same base URL as a key's.
CHATGPT, CHATGPT_HEADER = "chatgpt", "chatgpt-account-id"
PRESETS = BUILT_IN | {CHATGPT: {"url": "https://chatgpt.com/backend-api/codex/responses"}}
USUAL_PATHS = {wire.path + query for wire in WIRES.values() for query in ("", "?beta=true")}
VERSION = re.compile(r"v\d+[a-z]*\d*")


@dataclass(frozen=True)
class Backend:
    name: str
    settings: BackendSettings
    root: URL | None  # what `/v1` stands for; None where litellm knows the address
    is_default: bool = False  # the request would come here anyway, so its credentials were meant for it

    @cached_property
    def has_key(self) -> bool:
        return bool(self.settings.key_env or self.settings.key_file)

    @cached_property
    def trusted(self) -> bool:
        """Whether the caller's own credentials go to it."""
        own_login = self.has_key or self.settings.provider
        return self.settings.caller_credentials or (self.is_default and not own_login)

    @property
    def address(self) -> str:
        """Safe to show: no login and no query."""
        return str(self.root.with_user(None).with_query(None)) if self.root else f"{self.settings.provider}"

    @cached_property
    def timeout(self) -> ClientTimeout:
        return ClientTimeout(connect=self.settings.connect_seconds, sock_read=self.settings.silence_seconds)

    def speaks(self, wire: str) -> bool:
        return not self.settings.provider and (wire in self.settings.wire or not self.settings.wire)

    def url(self, path: str) -> URL:
        """`path` is as the client sent it, from `/v1` on, with its query."""
        assert self.root
        return (_usual_url if path in USUAL_PATHS else _url)(self.root, path)


class Backends:
    """Those of one version of the settings."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._named = {
            name: Backend(name, table, api_root(table.url) if table.url else None)
            for name, table in settings.backends.items()
        }
        self._named |= {name: self._built_in(name) for name in BUILT_IN}
        conditions = repr([route.match for route in settings.routes])
        self.rules = hashlib.sha256(conditions.encode()).hexdigest()[:16]
        self._defaults = {name: replace(self._named[name], is_default=True) for name in BUILT_IN}
        self._chatgpt = replace(self._built_in(CHATGPT), is_default=True)

    def default(self, wire: str, own_root: str | None = None, headers: Container[str] = ()) -> Backend:
        """Where a request goes if no route names a backend. `own_root` is a launched agent's provider."""
        if own_root:
            return _own_provider(own_root)
        if CHATGPT_HEADER in headers:
            return self._chatgpt
        return self._defaults["anthropic" if wire == "messages" else "openai"]

    def find(self, name: str, default: Backend) -> Backend | None:
        found = default if name in (DEFAULT_BACKEND, default.name) else self._named.get(name)
        return (
            replace(found, is_default=True) if found and found.root and found.root == default.root else found
        )

    def distinct(self) -> dict[str, Backend]:
        return {backend.name: backend for backend in (*self._named.values(), *self._defaults.values())}

    def _built_in(self, name: str) -> Backend:
        own = self.settings.backends.get(name)
        # Unconfigured, it is a plain relay: the agent alone retries.
        table = own or BackendSettings(retries=0)
        if upstream := self.settings.upstream:
            table = table.model_copy(update={"url": upstream, "provider": None})
        elif not table.provider:
            table = table.model_copy(update={k: v for k, v in PRESETS[name].items() if not getattr(table, k)})
        return Backend(
            "upstream" if upstream and not own else name, table, api_root(table.url) if table.url else None
        )


def api_root(address: str) -> URL:
    """An address may end before `/v1`, with a version of its own, or in a whole endpoint."""
    url = URL(address)
    path = url.raw_path.rstrip("/")
    endpoints = (wire.path.removeprefix("/v1") for wire in WIRES.values())
    if endpoint := next((endpoint for endpoint in endpoints if path.endswith(endpoint)), None):
        path = path.removesuffix(endpoint)
    elif not any(VERSION.fullmatch(part) for part in path.split("/")[-2:]):
        path += "/v1"
    return url.with_path(path, encoded=True, keep_query=True)


def _url(root: URL, path: str) -> URL:
    path, _, query = path.partition("?")
    base = root.raw_path.rstrip("/")
    return URL.build(
        scheme=root.scheme,
        authority=root.raw_authority,
        path=base + path[3:] if path.startswith("/v1/") else base.removesuffix("/v1") + path,
        query_string="&".join(filter(None, (root.raw_query_string, query))),
        encoded=True,
    )


# A URL remembers what the client works out about it. Other paths are not kept, as they may hold a key.
_usual_url = lru_cache(maxsize=256)(_url)


@lru_cache(maxsize=256)
def _own_provider(root: str) -> Backend:
    url = URL(root)
    return Backend(str(url.origin()), BackendSettings(retries=0), url, is_default=True)
