"""`aurelio servers`"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aurelio.cli.common import CentralTokenOption, ConfigOption, load_config, new_app, open_services
from aurelio.cli.display import JsonOption, print_json, printable
from aurelio.core.errors import InputError
from aurelio.core.home import Home
from aurelio.core.tools import LOCAL_OWNER

if TYPE_CHECKING:
    from aurelio.cli.server_login import CentralLogin
    from aurelio.core.settings import Config
    from aurelio.core.settings.mcp import McpServer
    from aurelio.gateway.logins import ServerLogin

app = new_app(help="Manage the MCP servers behind the gateway.", no_args_is_help=True)

Name = Annotated[
    str, typer.Argument(metavar="NAME", help="The server's name, which its tools get as a prefix.")
]
User = Annotated[
    str, typer.Option(metavar="NAME", help="Act for this user of a team's server that runs here.")
]
Central = Annotated[
    str | None, typer.Option("--server", metavar="URL", help="Do it on this central Aurelio.")
]


@app.command("list")
def list_servers(
    tools: Annotated[bool, typer.Option("--tools", help="Also list each tool.")] = False,
    as_json: JsonOption = False,
    user: User = LOCAL_OWNER,
    config: ConfigOption = None,
) -> None:
    """Start each server once, and show its health, its tools and what their schemas cost."""
    import asyncio
    import logging

    from aurelio.gateway.pool import check_servers

    logging.disable(logging.WARNING)  # failures are in the table
    try:
        with open_services(config) as services:
            statuses = asyncio.run(check_servers(services, user))
    finally:
        logging.disable(logging.NOTSET)
    if as_json:
        print_json(statuses)
        return
    if not statuses:
        print("No MCP server is configured. Use `aurelio servers add` or `aurelio servers import FILE`.")
        return
    width = max(len("Server"), *(len(status.name) for status in statuses))
    print(f"{'Server':{width}}  Transport  Health    Tools  Schema tokens")
    for status in statuses:
        offered = [tool for tool in status.tools if tool.allowed]
        figures = f"{len(offered):5}  {status.tokens:13,}"
        print(f"{status.name:{width}}  {status.transport:9}  {status.state:8}  {figures}")
        if status.project:
            print(f"  Only in {status.project}.")
        if status.per_user:
            print(f"  Each user has their own.{' Check one with --user NAME.' * (status.state == 'idle')}")
        if status.problem:
            print(f"  {status.problem[0].upper()}{status.problem[1:]}.")
        for tool in status.tools if tools else ():
            note = " (denied)" if not tool.allowed else " (pinned)" if tool.pinned else ""
            print(f"  {tool.name}: {tool.tokens:,} tokens{note}")


@app.command()
def add(
    name: Name,
    target: Annotated[
        list[str],
        typer.Argument(metavar="URL | -- COMMAND [ARG]...", help="Its address, or how to start it."),
    ],
    env: Annotated[
        list[str] | None,
        typer.Option("--env", "-e", metavar="NAME=VALUE", help="A variable for the command."),
    ] = None,
    header: Annotated[
        list[str] | None,
        typer.Option("--header", "-H", metavar="'NAME: VALUE'", help="A header for the URL."),
    ] = None,
    project: Annotated[Path | None, typer.Option(metavar="DIR", help="Offer it only in this folder.")] = None,
    config: ConfigOption = None,
) -> None:
    """Add a server. Write a secret as '${VAR}' to keep it out of the file."""
    from aurelio.gateway.importing import check_server

    settings = load_config(config)
    given = {
        "url" if target[0].startswith(("http://", "https://")) else "command": target[0],
        "args": target[1:],
        "env": _pairs(env, "=", "--env NAME=VALUE"),
        "headers": _pairs(header, ":", "--header 'NAME: VALUE'"),
        "project": project and str(_folder(project)),
    }
    server = {key: value for key, value in given.items() if value}
    if problem := check_server(server):
        raise InputError(f"Cannot add {name}: {problem}.")
    _write(settings, {name: server})
    print(f"Added {name} to {settings.file}. Check it with `aurelio servers list`.")


@app.command()
def remove(name: Name, config: ConfigOption = None) -> None:
    """Remove a server."""
    from aurelio.adapters.backends.mcp.catalogue_file import forget_catalogues
    from aurelio.adapters.backends.mcp.credentials import CredentialStore
    from aurelio.adapters.stores import open_store
    from aurelio.core.settings.editing import SettingChange

    settings = load_config(config)
    is_personal = _server(settings, name).is_personal

    def delete(tree: dict[str, Any]) -> list[SettingChange]:
        if name not in tree.get("mcp", {}).get("servers", {}):
            raise InputError(f"{name} is set by an AURELIO_MCP variable, not in {settings.file}. Unset that.")
        return [SettingChange(["mcp", "servers", name])]

    settings.edit(delete)
    forget_catalogues(Home.locate(), name)
    if is_personal:
        with closing(open_store(settings.settings.store, Home.locate())) as store:
            CredentialStore(store.values).delete_server(name)
    print(f"Removed {name} from {settings.file}.")


@app.command()
def disable(name: Name, config: ConfigOption = None) -> None:
    """Stop offering a server, and keep its settings."""
    _switch(load_config(config), name, enabled=False)


@app.command()
def enable(name: Name, config: ConfigOption = None) -> None:
    """Offer a disabled server again."""
    _switch(load_config(config), name, enabled=True)


@app.command("import")
def import_servers(
    file: Annotated[
        Path, typer.Argument(help="Such as .mcp.json, ~/.claude.json, opencode.json or ~/.codex/config.toml.")
    ],
    project: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Tie servers that have no project to this one.")
    ] = None,
    everywhere: Annotated[
        bool, typer.Option("--everywhere", help="Offer a project's servers in other folders too.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Add the servers from an agent's own MCP file, with their restrictions. The file is left as it is."""
    from aurelio.gateway.importing import read_servers

    settings = load_config(config)
    new: dict[str, dict[str, Any]] = {}
    for found in read_servers(file, settings.settings.mcp.servers, project and _folder(project), everywhere):
        if found.settings is None:
            print(printable(f"Skipped {found.name}: {found.problem}."))
        else:
            new[found.name] = found.settings
    if not new:
        print("Nothing was added.")
        return
    _write(settings, new)
    print(f"Added {', '.join(new)} to {settings.file}.")
    for name, server in new.items():
        if limits := _limits_in_words(server):
            print(printable(f"  {name}: {limits}."))
    if any("project" in server or "except_projects" in server for server in new.values()):
        print("An agent gets a project's servers if it says where it works, as all do under `aurelio run`.")
    print(
        "Check them with `aurelio servers list`, then turn them off in the agent, or it sees each tool twice."
    )


@app.command()
def login(
    name: Name,
    server: Central = None,
    token: CentralTokenOption = None,
    user: User = LOCAL_OWNER,
    config: ConfigOption = None,
) -> None:
    """Log in to a server: by OAuth in your browser, or by typing or piping in its ${user:NAME} values."""
    import asyncio

    from aurelio.cli.server_login import log_in

    with _open_login(name, server, token, user, config) as opened:
        asyncio.run(log_in(opened, name))
    print(f"Logged in to {name}.")


@app.command()
def logout(
    name: Name,
    server: Central = None,
    token: CentralTokenOption = None,
    user: User = LOCAL_OWNER,
    config: ConfigOption = None,
) -> None:
    """Delete what a login stored."""
    import asyncio

    with _open_login(name, server, token, user, config) as opened:
        asyncio.run(opened.forget())
    print(f"Logged out of {name}.")


@contextmanager
def _open_login(
    name: str, url: str | None, token: str | None, user: str, config: Path | None
) -> "Iterator[ServerLogin | CentralLogin]":
    from aurelio.adapters.agents.shared.server import Server, checked_url
    from aurelio.cli.server_login import CentralLogin
    from aurelio.gateway.logins import ServerLogin
    from aurelio.server.tokens import Tokens

    if url:
        if user != LOCAL_OWNER:
            raise InputError("With --server, your token says who you are. Leave out --user.")
        (central := Server(checked_url(url), token.strip() if token else None)).check()
        yield CentralLogin(central, name)
        return
    with open_services(config) as services:
        if not _server(services.config, name).is_personal and user != LOCAL_OWNER:
            raise InputError(f"All users share {name}. Set per_user = true in [mcp.servers.{name}] first.")
        users = {known.user for known in Tokens(services.store, services.home).active()}
        if user not in (LOCAL_OWNER, *users):
            raise InputError(f"There is no user {printable(user)}. `aurelio tokens list` has their names.")
        yield ServerLogin(services, name, user)


def _server(config: "Config", name: str) -> "McpServer":
    servers = config.settings.mcp.servers
    if name not in servers:
        raise InputError(f"There is no server {name}. Configured: {', '.join(servers) or 'none'}.")
    return servers[name]


def _folder(path: Path) -> Path:
    if not (folder := path.expanduser().resolve()).is_dir():
        raise InputError(f"{folder} is not a folder. Check the path given to --project.")
    return folder


def _limits_in_words(server: dict[str, Any]) -> str:
    words = ["disabled"] * (server.get("enabled") is False)
    words += [f"only in {server['project']}"] if "project" in server else []
    lists = {"except_projects": "not in", "allow": "offers", "deny": "never offers"}
    words += [f"{verb} {', '.join(server[key]) or 'no tool'}" for key, verb in lists.items() if key in server]
    return "; ".join(words)


def _switch(config: "Config", name: str, enabled: bool) -> None:
    from aurelio.core.settings.editing import SettingChange

    _server(config, name)

    def change(tree: dict[str, Any]) -> list[SettingChange]:
        if (
            name not in tree.get("mcp", {}).get("servers", {})
            or f"mcp.servers.{name}.enabled" in config.fixed
        ):
            raise InputError(f"{name} is set by an AURELIO_MCP variable, not in {config.file}. Change that.")
        return [SettingChange(["mcp", "servers", name, "enabled"], None if enabled else False)]

    config.edit(change)
    print(f"{'Enabled' if enabled else 'Disabled'} {name}.")


def _pairs(options: list[str] | None, separator: str, usage: str) -> dict[str, str]:
    pairs = [option.partition(separator) for option in options or ()]
    if not all(key.strip() and found for key, found, _ in pairs):
        raise InputError(f"Write it as {usage}.")
    return {key.strip(): value.strip() for key, _, value in pairs}


def _write(config: "Config", servers: dict[str, dict[str, Any]]) -> None:
    from aurelio.core.settings.editing import SettingChange

    def insert(tree: dict[str, Any]) -> list[SettingChange]:
        tables = tree.get("mcp", {}).get("servers", {})
        if taken := sorted(servers.keys() & {*tables, *config.settings.mcp.servers}):
            raise InputError(
                f"There is already a server {taken[0]}. Remove it first, or choose another name."
            )
        return [SettingChange(["mcp", "servers", name], server) for name, server in servers.items()]

    config.edit(insert)
