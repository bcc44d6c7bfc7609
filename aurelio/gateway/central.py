"""`aurelio mcp --server`: files and memory are handled here, and everything else by a central Aurelio."""

import asyncio

from pydantic import SecretStr

from aurelio.adapters.backends.mcp.listing import TOOLS
from aurelio.adapters.backends.mcp.protocol import BackendError, Json, forwarded, table
from aurelio.adapters.backends.mcp.requests import Requester
from aurelio.core.errors import InputError
from aurelio.core.settings.mcp import McpServer
from aurelio.core.settings.routing import web_address
from aurelio.core.tools import Tool
from aurelio.gateway import toolsets
from aurelio.gateway.pool import ServerPool
from aurelio.gateway.results import ResultFormatter, text_result
from aurelio.gateway.scope import Scope
from aurelio.gateway.services import GatewayServices
from aurelio.gateway.tools import Tools
from aurelio.gateway.toolsets import OwnTools

NAME = "central"
CALL_SECONDS = 3600  # the central server applies each backend's own limit


def central_server(url: str, token: str | None, agent: str) -> McpServer:
    try:
        base = web_address(url).rstrip("/").removesuffix("/mcp")
    except ValueError:
        raise InputError("Give --server a full address, such as https://aurelio.example.com.") from None
    # Without a token the header is still sent, so that a refusal is not taken for a request to log in.
    headers = {"Authorization": SecretStr(f"Bearer {token or 'none'}")}
    return McpServer(url=f"{base}/agents/{agent}/mcp", headers=headers, prefix="", call_seconds=CALL_SECONDS)


class CentralTools(Tools):
    """The central server has already named, filtered and shortened whatever it sends."""

    def __init__(self, services: GatewayServices, server: McpServer, own: OwnTools) -> None:
        servers = {NAME: server}
        super().__init__(services, ServerPool(lambda: servers, services.home, reserved=()), own)

    async def listed(self, scope: Scope) -> list[Json]:
        local = {name: toolsets.as_listed(tool) for name, tool in (await self.own.offered(scope)).items()}
        central = self.pool.backends_of(scope.caller.owner)[NAME].offers[TOOLS]
        return [*local.values(), *(tool for name, tool in central.items() if name not in local)]

    async def call(self, name: str, params: Json, scope: Scope, requester: Requester) -> Json:
        arguments = table(params, "arguments")
        local = (await self.own.offered(scope)).get(name)
        if local and await self._runs_here(local, arguments, scope):
            return await self.run_own(local, ResultFormatter(self.services, scope, name, arguments))
        central = self.pool.backends_of(scope.caller.owner)[NAME]
        agreed = scope.client.session.compression
        try:
            relayed = forwarded(params) | ({"compression": agreed} if agreed else {})
            return await central.request("tools/call", relayed, requester)
        except BackendError as error:
            return text_result(str(error), is_error=True)

    async def _runs_here(self, tool: Tool, arguments: Json, scope: Scope) -> bool:
        if tool is self.own.recall:  # a large result of a local tool is paged from the local store
            find = self.services.store.results.original
            return await asyncio.to_thread(find, scope.caller.owner, str(arguments.get("id"))) is not None
        return True  # memory too: only here is it known which project this is, and what Git has committed
