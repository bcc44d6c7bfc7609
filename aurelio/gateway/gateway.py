"""What each MCP method means when one endpoint stands for many servers."""

import asyncio

from aurelio.adapters.backends.mcp import protocol
from aurelio.adapters.backends.mcp.listing import LISTINGS, PROMPTS, TOOLS, Listing
from aurelio.adapters.backends.mcp.protocol import BackendError, Json, McpError, forwarded, table, tables
from aurelio.adapters.backends.mcp.requests import Requester
from aurelio.gateway import compression
from aurelio.gateway.clients import Client
from aurelio.gateway.names import OfferedTool
from aurelio.gateway.scope import Scope
from aurelio.gateway.tools import Tools

LISTING_METHODS = {listing.method: listing for listing in LISTINGS}
RELAYED_CAPABILITIES: dict[str, Json] = {
    "resources": {"subscribe": True, "listChanged": True},
    "prompts": {"listChanged": True},
    "completions": {},
    "logging": {},
}


class Gateway:
    def __init__(self, tools: Tools) -> None:
        self.services = tools.services
        self.pool = tools.pool
        self._tools = tools

    def scope(self, client: Client) -> Scope:
        return Scope.of(self.services.settings, client)

    async def describe(self, client: Client) -> Json:
        """Only what some backend has is declared, since agents add tools of their own for each capability."""
        await self.pool.load_user(client.caller.owner)
        scope = self.scope(client)
        await self.pool.wait_for_tools(scope)
        backends = self.pool.within(scope)
        possible = []
        if client.session.has_roots and not client.folders:  # its roots are asked for after the handshake
            every = self.pool.backends_of(client.caller.owner).values()
            possible = [backend for backend in every if backend.settings.depends_on_project]
        capabilities = {"tools": {"listChanged": True}} | {
            name: features
            for name, features in RELAYED_CAPABILITIES.items()
            if any(name in backend.capabilities or not backend.greeting for backend in backends + possible)
        }
        description: Json = {"capabilities": capabilities, "serverInfo": protocol.IDENTITY}
        if not scope.settings.compression.disable_compression:
            capabilities["experimental"] = {"compression": compression.probe()}
            description["serverInfo"] = protocol.IDENTITY | {"compression_test": compression.probe()}
        advice = {b.name: b.greeting["instructions"] for b in backends if b.greeting.get("instructions")}
        if advice:
            description["instructions"] = "\n\n".join(f"# {name}\n{text}" for name, text in advice.items())
        return description

    async def handle(self, method: str, params: Json, client: Client, requester: Requester) -> Json:
        await self.pool.load_user(client.caller.owner)
        scope = self.scope(client)
        if method == "tools/call":
            return await self._call(params, scope, requester)
        await self.pool.wait_for_tools(scope)
        if listing := LISTING_METHODS.get(method):
            items = await self._tools.listed(scope) if listing is TOOLS else self._list(listing, scope)
            return {listing.field: items}
        if method == "prompts/get":
            prompt = self._prompt(params, scope)
            return await prompt.backend.request(method, forwarded(params, name=prompt.original), requester)
        if method == "resources/read":
            return await self._read(params, scope, requester)
        if method == "completion/complete":
            return await self._complete(params, scope, requester)
        raise McpError(protocol.METHOD_NOT_FOUND, f"Method not found: {method[:100]}")

    async def close(self) -> None:
        await asyncio.gather(self.pool.close(), asyncio.to_thread(self._tools.call_log.flush))

    async def _call(self, params: Json, scope: Scope, requester: Requester) -> Json:
        if not isinstance(params.get("arguments") or {}, dict):
            raise McpError(protocol.INVALID_PARAMS, "arguments must be an object.")
        self.services.count(scope.caller, {"mcp_calls": 1})
        return await self._tools.call(_string(params, "name"), params, scope, requester)

    def _list(self, listing: Listing, scope: Scope) -> list[Json]:
        offers = self.pool.offers(listing, scope).values()
        return [offer.item | {listing.key: offer.name} for offer in offers if scope.includes(offer.backend)]

    def _prompt(self, reference: Json, scope: Scope) -> OfferedTool:
        name = _string(reference, "name")
        prompt = self.pool.offers(PROMPTS, scope).get(name)
        if prompt is None or not scope.includes(prompt.backend):
            raise McpError(protocol.INVALID_PARAMS, f"There is no prompt {name[:100]!r}.")
        return prompt

    async def _read(self, params: Json, scope: Scope, requester: Requester) -> Json:
        uri = _string(params, "uri")
        failure = McpError(
            protocol.RESOURCE_NOT_FOUND, f"No server has the resource {uri[:200]}.", {"uri": uri}
        )
        providers = self.pool.providers_of(uri, scope)
        for backend, original in providers:
            try:
                result = await backend.request("resources/read", forwarded(params, uri=original), requester)
            except McpError as error:
                failure = error if len(providers) == 1 or isinstance(error, BackendError) else failure
            else:
                parts = tables(result, "contents")
                return result | {
                    "contents": [p | {"uri": uri} if p.get("uri") == original else p for p in parts]
                }
        raise failure

    async def _complete(self, params: Json, scope: Scope, requester: Requester) -> Json:
        reference = table(params, "ref")
        if reference.get("type") == "ref/prompt":
            prompt = self._prompt(reference, scope)
            key, providers = "name", [(prompt.backend, prompt.original)]
        else:
            uri = _string(reference, "uri")
            key, providers = "uri", self.pool.providers_of(uri, scope)
        for backend, original in providers:
            if "completions" in backend.capabilities:
                relayed = forwarded(params, ref=reference | {key: original})
                return await backend.request("completion/complete", relayed, requester)
        return {"completion": {"values": []}}


def _string(params: Json, key: str) -> str:
    if not isinstance(value := params.get(key), str):
        raise McpError(protocol.INVALID_PARAMS, f"{key} must be a string.")
    return value
