"""`aurelio purge`."""

import sys
import time
from typing import Annotated

import typer

from aurelio.cli.common import ConfigOption, YesOption, new_app, open_services
from aurelio.core.errors import InputError
from aurelio.core.words import plural

app = new_app()

WARNING = (
    "A conversation that is still open will send its results whole again. That costs it one cache write "
    "and, on models that sign their reasoning, the reasoning so far."
)


@app.command()
def purge(
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this user's, on a shared server.")
    ] = None,
    yes: YesOption = False,
    config: ConfigOption = None,
) -> None:
    """Delete stored results, the request log, summaries and forgotten memories. Other memories stay."""
    from aurelio.adapters.agents.shared.process import remove_abandoned
    from aurelio.brain.maintenance import purge_brains
    from aurelio.gateway.call_log import forget_calls
    from aurelio.gateway.logins import forget_logins

    if user == "":  # as an unset shell variable leaves it
        raise InputError("--user needs a name. Leave it out to delete everyone's results.")
    if not yes and sys.stdin.isatty():
        whose = f"of {user}, and their logins to MCP servers" if user else "of everyone"
        typer.confirm(f"{WARNING}\nDelete the results, summaries and forgotten memories {whose}?", abort=True)
    with open_services(config) as services:
        results = services.ledger.purge(user)  # first, since on a full disk it makes room for the rest
        services.store.history.forget(user, time.time())
        forget_calls(services.store.values, user)
        logins = forget_logins(services.store.values, services.home, [user]) if user else 0
        services.store.scrub()
        summaries = purge_brains(services.home, services.settings, user)
        remove_abandoned(services.home)
    print(f"Deleted {plural(results, 'stored result')}, the request log and the summaries of", end=" ")
    print(f"{plural(summaries, 'conversation')}.")
    if logins:
        print(f"Deleted {plural(logins, 'login')} to MCP servers.")
