"""Reading and changing aurelio.toml. Secrets go in and never come out."""

import asyncio
import glob
import hmac
import secrets
from typing import Annotated, Any, Literal

import msgspec
from aiohttp import web
from pydantic import SecretStr

from aurelio.center.masking import mask_secrets
from aurelio.center.replies import in_thread, json_reply, read_json, require_admin
from aurelio.center.saving import EDITABLE, REWRITING, SET_BY_UPSTREAM, save_changes, upstream_origin
from aurelio.core.errors import ConfigError, RequestError
from aurelio.core.settings import Settings
from aurelio.core.settings.config import Tree
from aurelio.core.settings.editing import SettingChange, value_at
from aurelio.core.settings.rewriting import CacheSettings
from aurelio.middleware import THRESHOLDS
from aurelio.router.callers import caller_of
from aurelio.server.services import SERVICES, Services

MAX_CHANGE_BYTES = 2**20
DEFAULTS = {"paradigm": "auto", "thresholds": THRESHOLDS}

routes = web.RouteTableDef()


class SettingsEdit(msgspec.Struct, forbid_unknown_fields=True):
    changes: Annotated[list[SettingChange], msgspec.Meta(min_length=1, max_length=200)]
    revision: str | None = None


class Exemption(msgspec.Struct):
    kind: Literal["tools", "paths"]
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=4096)]


@routes.get("/api/settings")
@in_thread
def read_settings(request: web.Request) -> object:
    return _describe(request.app[SERVICES], caller_of(request).admin)


@routes.patch("/api/settings")
async def change_settings(request: web.Request) -> web.StreamResponse:
    require_admin(request)
    edit = await read_json(request, SettingsEdit, MAX_CHANGE_BYTES)
    services = request.app[SERVICES]

    def unless_stale(_: Tree) -> list[SettingChange]:
        if edit.revision is not None:
            values = _values(services.config.read(), EDITABLE)
            if edit.revision != _fingerprint(_key(services), values):
                raise RequestError(409, "The settings have changed since they were read. Read them again.")
        return edit.changes

    await asyncio.to_thread(save_changes, services.config, unless_stale)
    return await read_settings(request)


@routes.post("/api/exemptions")
async def exempt(request: web.Request) -> web.Response:
    require_admin(request)
    exemption = await read_json(request, Exemption)
    pattern = glob.escape(exemption.name)

    def append(tree: Tree) -> list[SettingChange]:
        patterns = value_at(tree, ["exempt", exemption.kind]) or []
        return (
            [] if pattern in patterns else [SettingChange(["exempt", exemption.kind, len(patterns)], pattern)]
        )

    await asyncio.to_thread(save_changes, request.app[SERVICES].config, append)
    return json_reply({"pattern": pattern})


def _describe(services: Services, admin: bool) -> dict[str, Any]:
    """From the file, since this worker may not have noticed what another has just written."""
    config, shown, key = services.config, EDITABLE if admin else REWRITING, _key(services)
    try:
        settings, problem = config.read(), None
    except ConfigError as error:
        settings, problem = config.settings, str(error)
    plain, values = _values(settings, shown), _values(settings, shown)
    fixed, upstream = dict(config.fixed), upstream_origin(config) if admin else None
    if upstream:
        fixed |= {".".join(path): upstream for path in SET_BY_UPSTREAM if path[1] in settings.backends}
    hidden = [
        {"path": path, "fingerprint": _fingerprint(key, [path[-1], value_at(plain, path)])}
        for path in mask_secrets(values)
    ]
    return {
        "values": values,
        "hidden": hidden,
        "defaults": DEFAULTS | {"cache": CacheSettings().model_dump()},
        "fixed": {name: origin for name, origin in fixed.items() if name.split(".")[0] in shown},
        "upstream_fixed_by": upstream,
        "revision": _fingerprint(key, plain),
        "file": str(config.file) if admin else None,
        "problem": problem if admin else None,
    }


def _values(settings: Settings, keys: set[str]) -> Any:
    """What is set, secrets included."""

    def plain(value: object) -> str:
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)

    return msgspec.to_builtins(settings.model_dump(include=keys, exclude_unset=True), enc_hook=plain)


def _key(services: Services) -> bytes:
    """Shared by all workers. Without a key, a fingerprint would let its reader test guesses at a secret."""
    return services.store.values.claim("ui-keys", "settings-1", secrets.token_hex(32).encode())


def _fingerprint(key: bytes, value: object) -> str:
    return hmac.new(key, msgspec.json.encode(value, order="sorted"), "sha256").hexdigest()[:16]
