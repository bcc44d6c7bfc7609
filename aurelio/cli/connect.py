"""`aurelio connect`: the settings that point an agent at Aurelio for good."""

import os
import textwrap
from typing import Annotated

import typer

from aurelio.adapters.agents import AGENTS, Agent
from aurelio.adapters.agents.shared.connection import TOKEN_PLACEHOLDER, Address
from aurelio.adapters.agents.shared.server import TOKEN_VARIABLE, Server, checked_url, local_url
from aurelio.cli.common import ConfigOption, YesOption, load_config, new_app
from aurelio.core.errors import InputError
from aurelio.core.home import Home
from aurelio.core.words import either

app = new_app()

NAMES = [name for name in AGENTS if name != "generic"]
NEEDS_SERVER = (
    "The agent then needs the server: start it with `aurelio serve`, or at every login with "
    "`aurelio service install`."
)


@app.command()
def connect(
    agent: Annotated[str, typer.Argument(help=f"{either(NAMES)}.")],
    apply: Annotated[bool, typer.Option("--apply", help="Write them to the agent's own files.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back what --apply wrote.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the change.")] = False,
    yes: YesOption = False,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Connect to this central server, with a token.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Print the settings that connect an agent or its editor extension, or write them."""
    from aurelio.cli import connections

    name = next((name for name in NAMES if agent.lower() in (name, name.removesuffix("-code"))), None)
    if name is None:
        raise InputError(f"There is no agent called {agent}. Choose from {', '.join(NAMES)}.")
    if apply and undo:
        raise InputError("Choose --apply or --undo, not both.")
    if undo:
        if not connections.undo(Home.locate(), AGENTS[name], dry_run):
            print(f"There is nothing to undo: --apply has not connected {AGENTS[name].title}.")
        return
    url = checked_url(server) if server else local_url(load_config(config).settings)
    if not apply:
        _print_steps(AGENTS[name], url, central=bool(server))
        return
    target = Server(url, os.environ.get(TOKEN_VARIABLE, "").strip() if server else None)
    if server:
        target.check()
    written = connections.apply(Home.locate(), AGENTS[name], target, dry_run, yes)
    if written and not server:
        print(_wrap(NEEDS_SERVER))


def _print_steps(agent: Agent, url: str, central: bool) -> None:
    for step in agent.setup_steps(Address.of(url, agent.name, TOKEN_PLACEHOLDER if central else None)):
        typer.secho(step.title, bold=True)
        print(_wrap(step.text), textwrap.indent(step.code, "    "), sep="\n\n", end="\n\n")
    if central:
        print(f"Replace {TOKEN_PLACEHOLDER} with a token from the server's `aurelio tokens create`.")
    else:
        advice = (
            "It forwards to Anthropic and OpenAI, so set `upstream` in aurelio.toml first if you use "
            "another provider. To undo, remove these settings."
        )
        print(_wrap(f"{NEEDS_SERVER} {advice}"))
    if agent.can_apply:
        print("With --apply, Aurelio writes the settings for you and keeps your provider.")


def _wrap(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False)
