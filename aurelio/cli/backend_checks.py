"""Tests the backends for `aurelio doctor`.

The running server does the testing if there is one: its flags, keys and proxy may differ from this shell's.
"""

import asyncio
from contextlib import aclosing, suppress
from urllib.parse import quote

import aiohttp
import msgspec

from aurelio.adapters.agents.shared.server import local_url
from aurelio.center.sessions import login_link
from aurelio.core.errors import StoreError
from aurelio.router.probe import REPLY_SECONDS, Probe
from aurelio.router.router import Router
from aurelio.server.services import Services


async def check_backends(services: Services) -> tuple[dict[str, Probe], bool]:
    """The result for each backend, and whether the running server gave them."""
    with suppress(aiohttp.ClientError, TimeoutError, StoreError, msgspec.ValidationError):
        return await _through_server(services), True
    async with aclosing(Router(services.config, services.home, services.store)) as router:
        names = [status.name for status in router.statuses()]
        return dict(zip(names, await asyncio.gather(*map(router.probe, names)), strict=True)), False


async def _through_server(services: Services) -> dict[str, Probe]:
    """Logs in to the Control Center's API as `aurelio ui` does, which takes access to the store."""
    url = local_url(services.settings)
    async with aiohttp.ClientSession(
        f"{url}/ui/api/",
        cookie_jar=aiohttp.CookieJar(unsafe=True),  # or it keeps no cookie for a numeric address
        raise_for_status=True,
        timeout=aiohttp.ClientTimeout(total=5 * REPLY_SECONDS),
    ) as client:
        code = login_link(services.store.values, url).partition("#code=")[2]
        session = await (await client.post("session", json={"code": code})).json()
        client.headers["X-CSRF-Token"] = session["csrf"]

        async def probe(name: str) -> Probe:
            response = await client.post(f"backends/{quote(name, safe='')}/test")
            return msgspec.json.decode(await response.read(), type=Probe)

        try:
            names = [status["name"] for status in await (await client.get("backends")).json()]
            return dict(zip(names, await asyncio.gather(*map(probe, names)), strict=True))
        finally:
            (await client.delete("session")).release()
