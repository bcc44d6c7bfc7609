"""`aurelio mcp`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aurelio.cli.common import CentralTokenOption, ConfigOption, new_app, open_services
from aurelio.core.errors import InputError

if TYPE_CHECKING:
    from aurelio.brain.sync.background import BackgroundSync
    from aurelio.core.tools import Tool
    from aurelio.server.services import Services

app = new_app()


@app.command()
def mcp(
    root: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Offer the workspace and memory tools for this folder.")
    ] = None,
    tools: Annotated[
        str | None,
        typer.Option(metavar="SETS", help="Offer only these toolsets: workspace, memory, or none."),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="The agent, if it does not say which it is.")
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Hand all but files and memory to this central Aurelio.")
    ] = None,
    token: CentralTokenOption = None,
    config: ConfigOption = None,
) -> None:
    """Serve recall, your MCP servers and Aurelio's own tools to one agent, on stdin and stdout."""
    import asyncio
    import contextlib
    import functools
    import logging

    from aurelio.adapters.agents import AGENTS
    from aurelio.brain.maintenance import maintaining
    from aurelio.gateway.central import CentralTools, central_server
    from aurelio.gateway.gateway import Gateway
    from aurelio.gateway.pool import ServerPool
    from aurelio.gateway.stdio import StdioTransport
    from aurelio.gateway.tools import Tools
    from aurelio.gateway.toolsets import OwnTools
    from aurelio.server.retention import sweeping

    if agent is not None and agent not in AGENTS:
        raise InputError(f"There is no agent {agent!r}. Use one of {', '.join(AGENTS)}.")
    toolsets = chosen_toolsets(tools, root)
    if root or toolsets:
        root = (root or Path()).expanduser().resolve()
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Check the path given to --root.")
    logging.basicConfig(format="aurelio: %(message)s")

    with open_services(config) as services, sweeping(services), contextlib.ExitStack() as stack:
        stack.enter_context(maintaining(services.home, lambda: services.settings))
        load_memory = None
        if server:
            central_server(server, token, "generic")  # refuses a bad address before anything starts
            sync = stack.enter_context(contextlib.closing(_sync_with(services, root, server, token)))
            load_memory = functools.partial(_synced_memory_tools, services, root, sync)
            if "memory" in (services.settings.mcp.toolsets if toolsets is None else toolsets):
                sync.sync_soon()
        own_tools = OwnTools(services, toolsets, root, load_memory)

        def open_gateway(agent: str) -> Gateway:
            if server:
                return Gateway(CentralTools(services, central_server(server, token, agent), own_tools))
            return Gateway(Tools(services, ServerPool.of(services), own_tools))

        async def serve() -> None:
            await StdioTransport(open_gateway, agent, root).serve()

        asyncio.run(serve())


def _sync_with(services: "Services", root: Path | None, server: str, token: str | None) -> "BackgroundSync":
    """It sends nothing until it is started, which only the memory tools do."""
    from aurelio.brain.sync.background import BackgroundSync
    from aurelio.brain.sync.remote import Remote

    return BackgroundSync(services.home, services.settings, root, Remote(server, token))


def _synced_memory_tools(services: "Services", root: Path | None, sync: "BackgroundSync") -> "list[Tool]":
    from aurelio.brain.tools import memory_tools

    sync.sync_soon()
    return memory_tools(services.home, lambda: services.settings, root, sync)


def chosen_toolsets(tools: str | None, root: Path | None) -> list[str] | None:
    """None leaves the choice to the settings."""
    from aurelio.core.settings.mcp import TOOLSETS

    if tools is None:
        return list(TOOLSETS) if root else None
    names = [name for name in tools.replace(",", " ").split() if name != "none"]
    for name in names:
        if name not in TOOLSETS:
            raise InputError(f"There is no toolset {name!r}. Give --tools {', '.join(TOOLSETS)} or none.")
    return names
