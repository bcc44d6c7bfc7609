"""Listing and calling tools: Aurelio's own, the backends', and the search over those."""

import asyncio
import difflib
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from aurelio.adapters.backends.mcp import protocol
from aurelio.adapters.backends.mcp.listing import TOOLS
from aurelio.adapters.backends.mcp.protocol import Json, McpError, table
from aurelio.adapters.backends.mcp.requests import Requester
from aurelio.core.tools import Caller, Tool
from aurelio.gateway import catalogue, compression, finder, toolsets
from aurelio.gateway.approval import CALL, CHANGE, entry_points, needs_approval
from aurelio.gateway.arguments import problem_with
from aurelio.gateway.call_writer import CallWriter, FinishedCall
from aurelio.gateway.catalogue import FIND
from aurelio.gateway.embeddings import load_embeddings
from aurelio.gateway.names import OfferedTool
from aurelio.gateway.pool import ServerPool
from aurelio.gateway.results import ResultFormatter, text_result
from aurelio.gateway.scope import Scope, is_pinned
from aurelio.gateway.services import GatewayServices
from aurelio.gateway.toolsets import OwnTools


class Tools:
    def __init__(self, services: GatewayServices, pool: ServerPool, own: OwnTools) -> None:
        self.services = services
        self.pool = pool
        self.own = own
        self.call_log = CallWriter(services.store, lambda: services.settings)

    async def listed(self, scope: Scope) -> list[Json]:
        own = await self.own.offered(scope)
        late = [backend.name for backend in self.pool.within(scope) if backend.is_first_start]
        scope.client.session.late_servers = late
        backends = catalogue.list_tools(self._permitted(scope), late, scope)
        return [*map(toolsets.as_listed, own.values()), *backends]

    async def call(self, name: str, params: Json, scope: Scope, requester: Requester) -> Json:
        if name in (CALL, CHANGE):
            return await self._call_indirectly(name, params, scope, requester)
        formatter = ResultFormatter(self.services, scope, name, table(params, "arguments"))
        if own := await self._own_tool(name, scope):
            return await self.run_own(own, formatter)
        if tool := await self._backend_tool(name, scope):
            if (inner := _unwrapped(formatter.arguments, tool, scope)) is not None:
                return await self._check_and_forward(
                    tool, params, replace(formatter, arguments=inner), requester
                )
            return await self._forward(tool, params, formatter, requester)
        raise McpError(protocol.INVALID_PARAMS, self._no_such_tool(name, scope))

    async def run_own(self, tool: Tool, formatter: ResultFormatter) -> Json:
        def run() -> Json:
            result = toolsets.run_tool(tool, formatter.scope.caller, formatter.arguments)
            return result if tool is self.own.recall else replace(formatter, chain=False).shape(result)

        return await asyncio.to_thread(run)

    async def _call_indirectly(self, through: str, params: Json, scope: Scope, requester: Requester) -> Json:
        outer = table(params, "arguments")
        name, arguments = outer.get("name"), _as_object(outer.get("arguments") or {})
        if not isinstance(name, str) or not isinstance(arguments, dict):
            return text_result("Give name as a string and arguments as an object.", is_error=True)
        await self.pool.wait_for_tools(scope, name)
        name = self._with_prefix(name, scope)
        formatter = ResultFormatter(
            self.services, scope, name, arguments, compression.form_named(outer.get("compress"))
        )
        tool = await self._backend_tool(name, scope)
        # Or approving this one tool would get round the approval of those that are listed by themselves.
        if is_pinned(tool) if tool else await self._own_tool(name, scope):
            return text_result(f"{name} is a tool of its own. Call it directly.", is_error=True)
        if tool is None:
            return text_result(f"{self._no_such_tool(name, scope)} Search with {FIND}.", is_error=True)
        if (point := self._entry_points(scope).get(name, CALL)) not in (CALL, through):
            return text_result(finder.how_to_call(tool, point), is_error=True)
        return await self._check_and_forward(tool, params, formatter, requester)

    def _entry_points(self, scope: Scope) -> dict[str, str]:
        """An agent that lists tools only once never learns the names of a slow server's tools."""
        tools = self._permitted(scope)
        points = entry_points(tools, scope)
        for tool in tools:
            if points[tool.name] == tool.name and tool.backend.name in scope.client.session.late_servers:
                points[tool.name] = CHANGE
        return points

    async def _check_and_forward(
        self, tool: OfferedTool, params: Json, formatter: ResultFormatter, requester: Requester
    ) -> Json:
        if problem := await asyncio.to_thread(
            problem_with, formatter.arguments, table(tool.item, "inputSchema")
        ):
            refusal = f"Wrong arguments: {problem}. The tool was not called.\n\n{finder.describe(tool)}"
            return await replace(formatter, chain=False, once=None).deliver(
                text_result(refusal, is_error=True)
            )
        return await self._forward(tool, params, formatter, requester)

    async def _forward(
        self, tool: OfferedTool, params: Json, formatter: ResultFormatter, requester: Requester
    ) -> Json:
        relayed = protocol.forwarded(params, name=tool.original, arguments=formatter.arguments)
        began = time.time()
        try:
            result = await tool.backend.request("tools/call", relayed, requester)
        except McpError as error:
            if error.code == protocol.URL_ELICITATION_REQUIRED:
                raise
            result = text_result(str(error), is_error=True)  # so that the model gets to read it
        sent = await formatter.deliver(result)
        caller, duration_ms = formatter.scope.caller, (time.time() - began) * 1000
        self.call_log.add(
            FinishedCall(caller, began, duration_ms, tool.name, formatter.arguments, result, sent)
        )
        return sent

    async def _own_tool(self, name: str, scope: Scope) -> Tool | None:
        if name != FIND:
            return (await self.own.offered(scope)).get(name)
        await self.pool.wait_for_tools(scope)
        tools = [tool for tool in self._permitted(scope) if not is_pinned(tool)]
        points = self._entry_points(scope)
        absent = [backend.not_running_message for backend in self.pool.within(scope) if not backend.greeting]
        absent += [
            f"The MCP server {backend.name} may have more tools: {backend.inventory.gaps[TOOLS]}."
            for backend in self.pool.within(scope)
            if TOOLS in backend.inventory.gaps
        ]

        def find(caller: Caller, arguments: Mapping[str, Any]) -> str:
            embeddings = load_embeddings(self.services.settings.mcp.search_model)
            return "\n\n".join([finder.find_tools(tools, arguments["query"], points, embeddings), *absent])

        return Tool(FIND, "", catalogue.FIND_SCHEMA, find)

    async def _backend_tool(self, name: str, scope: Scope) -> OfferedTool | None:
        await self.pool.wait_for_tools(scope, name)
        tool = self.pool.offers(TOOLS, scope).get(name)
        return tool if tool and scope.permits(tool) else None

    def _permitted(self, scope: Scope) -> list[OfferedTool]:
        tools = self.pool.offers(TOOLS, scope).values()
        return [tool for tool in tools if scope.permits(tool) and catalogue.is_callable(tool)]

    def _same_original_name(self, name: str, scope: Scope) -> list[str]:
        return [tool.name for tool in self._permitted(scope) if tool.original == name]

    def _with_prefix(self, name: str, scope: Scope) -> str:
        """The index gives names without their prefix, so such a name will do if only one server has it."""
        matching = [] if name in self.pool.offers(TOOLS, scope) else self._same_original_name(name, scope)
        return matching[0] if len(matching) == 1 else name

    def _no_such_tool(self, name: str, scope: Scope) -> str:
        backend = self.pool.backends_of(scope.caller.owner).get(name.partition("__")[0])
        if backend and scope.includes(backend) and (backend.problem or backend.is_first_start):
            return backend.not_running_message
        names = [tool.name for tool in self._permitted(scope)]
        close = self._same_original_name(name, scope) or difflib.get_close_matches(name[:100], names)
        return f"There is no tool {name[:100]!r}." + (f" Did you mean {' or '.join(close)}?" if close else "")


def _unwrapped(arguments: Json, tool: OfferedTool, scope: Scope) -> Json | None:
    """The real arguments, if the tool was called as it is listed by name alone."""
    if (
        arguments.keys() == {"arguments"}
        and needs_approval(tool, scope)
        and catalogue.takes_wrapped_arguments(tool)
    ):
        inner = _as_object(arguments["arguments"] or {})
        return inner if isinstance(inner, dict) else None
    return None


def _as_object(arguments: object) -> object:
    """Some models write a nested object as a string of JSON."""
    try:
        return protocol.decode(arguments) if isinstance(arguments, str) else arguments
    except McpError:
        return arguments
