"""`aurelio tokens`: who may use a shared server."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aurelio.cli.common import ConfigOption, YesOption, load_config, new_app, open_services

if TYPE_CHECKING:
    from aurelio.server.tokens import Tokens

FIRST_TOKEN = (
    "The first token stops every agent that was set up without one. To open the server again, "
    "set require_tokens = false under [server]."
)
LAST_ADMIN = "This revokes the last admin's token. To get back in, run `aurelio tokens create NAME --admin`."

app = new_app(help="Create, list and revoke access tokens.", no_args_is_help=True)


@contextmanager
def open_tokens(config: Path | None) -> Iterator["Tokens"]:
    from aurelio.server.tokens import Tokens

    with open_services(config) as services:
        yield Tokens(services.store, services.home)


def _warn(warning: str, yes: bool) -> None:
    print(warning, file=sys.stderr)
    if not yes and sys.stdin.isatty():
        typer.confirm("Go on?", abort=True, err=True)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="The user. One user may have several tokens.")],
    admin: Annotated[bool, typer.Option("--admin", help="May change settings and read /metrics.")] = False,
    yes: YesOption = False,
    config: ConfigOption = None,
) -> None:
    """Make a token and print it, this once."""
    from aurelio.adapters.agents.shared.server import local_url
    from aurelio.core.settings.team import is_loopback

    settings = load_config(config).settings
    is_open = is_loopback(settings.host) and not settings.server.public_hosts
    with open_tokens(config) as tokens:
        first = is_open and settings.server.require_tokens is None and not tokens.by_digest()
        if first:
            _warn(FIRST_TOKEN, yes)
        secret = tokens.create(name, admin)
    print(f"A token for {name}. Keep it now, because it cannot be shown again.", file=sys.stderr)
    print(secret, flush=True)
    if first:
        print(
            f"Get each agent's new settings with `aurelio connect AGENT --server {local_url(settings)}`.",
            file=sys.stderr,
        )


@app.command("list")
def list_tokens(config: ConfigOption = None) -> None:
    """Show the tokens in force, without their secrets."""
    with open_tokens(config) as tokens:
        active = tokens.active()
    if not active:
        print("There are no tokens. Make one with `aurelio tokens create NAME`.")
        return
    print(f"{'ID':10}{'ROLE':7}{'CREATED':12}USER")
    for token in active:
        created = datetime.fromtimestamp(token.created, UTC)
        print(f"{token.id:10}{'admin' if token.admin else 'user':7}{created:%Y-%m-%d}  {token.user}")


@app.command()
def revoke(
    name: Annotated[str, typer.Argument(help="A token's id, or a user, for all of that user's tokens.")],
    yes: YesOption = False,
    config: ConfigOption = None,
) -> None:
    """Stop accepting a token. The user's data stays, but their last token takes their MCP logins with it."""
    with open_tokens(config) as tokens:
        admins = [token for token in tokens.active() if token.admin]
        if admins and all(name in (token.user, token.id) for token in admins):
            _warn(LAST_ADMIN, yes)
        for token in tokens.revoke(name):
            print(f"Revoked {token.id}, of {token.user}.")
