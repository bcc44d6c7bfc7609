"""`aurelio run`: one run of an agent through Aurelio, with none of the agent's files changed."""

import os
import shutil
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from aurelio.adapters.agents import PROGRAMS
from aurelio.adapters.agents.shared.connection import Address
from aurelio.adapters.agents.shared.launch import AgentRun
from aurelio.adapters.agents.shared.process import run_agent, scratch_folder
from aurelio.adapters.agents.shared.server import (
    AURELIO,
    Server,
    Watchdog,
    checked_url,
    local_url,
    start_if_absent,
)
from aurelio.cli.common import ConfigOption, load_config, new_app
from aurelio.cli.display import printable
from aurelio.core.errors import AurelioError, InputError
from aurelio.core.home import Home
from aurelio.core.settings import Config
from aurelio.core.words import either

app = new_app()

NOT_FOUND_STATUS = 127
LOG_SECONDS = 0.4  # for the server to write down the last request


@app.command(context_settings={"ignore_unknown_options": True})
def run(
    program: Annotated[str, typer.Argument(metavar="AGENT", help=f"{either(PROGRAMS)}.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- ARGS]", help="Passed to the agent.", show_default=False)
    ] = None,
    tools: Annotated[
        str | None, typer.Option(metavar="SETS", help="Also attach these toolsets: workspace, memory.")
    ] = None,
    server: Annotated[str | None, typer.Option(metavar="URL", help="Use this central server.")] = None,
    token: Annotated[
        str | None, typer.Option(envvar="AURELIO_TOKEN", help="Your token, for a server that needs one.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Start an agent through Aurelio, with recall attached, and print what the run saved."""
    from aurelio.router.runs import forget_ended_runs

    program = next((name for name, known in PROGRAMS.items() if known.name == program), program)
    if program not in PROGRAMS:
        raise InputError(
            f"Cannot run {program}. Choose from {', '.join(PROGRAMS)}, or see `aurelio connect`."
        )
    agent = PROGRAMS[program]
    if not (executable := shutil.which(program)):
        _say(f"{program} is not on your PATH. Install it with `npm install -g {agent.npm_package}`.")
        raise typer.Exit(NOT_FOUND_STATUS)
    home, loaded = Home.locate(), load_config(config)
    tool_command = _tool_command(agent.name, tools, server, config) if tools else None
    target = _central(server, token) if server else _local(home, loaded, token)
    with ExitStack() as cleanup:
        cleanup.callback(forget_ended_runs, home)
        tied = not server and loaded.settings.mcp.depends_on_project
        address = Address.of(target.url, agent.name, target.token, str(Path.cwd()) if tied else None)
        scratch = cleanup.enter_context(scratch_folder(home))
        runs = Runs(home, scratch, target, address.base, central=bool(server))
        env = _environment(target)
        launch = AgentRun(executable, arguments or [], env, scratch, address, runs.through, tool_command)
        launch.server_limits_output = target.limits_output()
        agent.module("launcher").prepare(launch)
        if not server:
            launch.upkeep.append(Watchdog(target, home, loaded.file).check)
        for bypass in launch.bypasses:
            _say(f"Not through Aurelio: {bypass}")
        status = run_agent(launch)
    # Neither a store that is away nor a terminal that has closed may change the exit status.
    with suppress(AurelioError, OSError):
        for line in [f"What this run saved is at {target.url}/ui."] if server else runs.outcome(loaded):
            _say(line)
    raise typer.Exit(status)


class Runs:
    """The ids under which the server knows this run: one for each of the agent's providers."""

    def __init__(self, home: Home, scratch: Path, server: Server, base: str, central: bool) -> None:
        self._home, self._scratch, self._server = home, scratch, server
        self._base, self._central = base, central
        self._ids: list[str] = []
        self._started = time.time()

    def through(self, api_root: str | None) -> str:
        from aurelio.router.runs import provider_behind, register_run

        if self._central:
            return self._base
        if self._server.token:
            api_root = None  # a server with tokens chooses the provider
        elif api_root and self._server.owns(api_root):
            # The agent is connected already, or was started from inside another run.
            api_root = provider_behind(self._home, api_root)
        self._ids.append(register_run(self._home, api_root, self._scratch))
        return f"{self._base}/runs/{self._ids[-1]}"

    def outcome(self, config: Config) -> list[str]:
        from aurelio.adapters.stores import open_store
        from aurelio.cli.money import run_lines
        from aurelio.cli.show import requests_since
        from aurelio.stats.summary import summarise

        time.sleep(LOG_SECONDS)
        with closing(open_store(config.settings.store, self._home)) as store:
            records = [r for r in requests_since(store.history, self._started) if r.run in self._ids]
        if not records:
            return ["No model request passed through Aurelio."]
        return list(run_lines(summarise(records)))


def _say(message: str) -> None:
    print(f"aurelio: {printable(message)}", file=sys.stderr, flush=True)


def _local(home: Home, config: Config, token: str | None) -> Server:
    server = Server(local_url(config.settings))
    if start_if_absent(server, home, config.file):
        _say(f"Started the server at {server.url}. It keeps running; `aurelio stop` ends it.")
    return server if server.admits() else _central(server.url, token)


def _central(url: str, token: str | None) -> Server:
    server = Server(checked_url(url), token.strip() if token else None)
    server.check()
    return server


def _tool_command(agent: str, tools: str, server: str | None, config: Path | None) -> list[str]:
    from aurelio.cli.mcp import chosen_toolsets

    chosen_toolsets(tools, None)
    command = [*AURELIO, "mcp", "--agent", agent, "--root", str(Path.cwd()), "--tools", tools]
    command += ["--server", checked_url(server)] if server else []
    return command + (["--config", str(config.absolute())] if config else [])


def _environment(server: Server) -> dict[str, str]:
    variables = dict(os.environ)
    if server.token:
        variables["AURELIO_TOKEN"] = server.token
    if home := variables.get("AURELIO_HOME"):
        variables["AURELIO_HOME"] = str(Path(home).expanduser().absolute())
    # A company's proxy cannot reach this machine's loopback.
    if server.is_local and any(
        name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in variables
    ):
        exempt = variables.get("no_proxy") or variables.get("NO_PROXY")
        variables["no_proxy"] = variables["NO_PROXY"] = (
            exempt if exempt == "*" else ",".join(filter(None, (exempt, server.host)))
        )
    return variables
