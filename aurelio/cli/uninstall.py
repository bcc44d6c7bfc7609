"""`aurelio uninstall`: leave every agent as it was before Aurelio."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from aurelio.adapters.agents import AGENTS
from aurelio.cli import service
from aurelio.cli.common import ConfigOption, load_config, new_app
from aurelio.cli.doctor import pointing_at
from aurelio.cli.stop import stop_server
from aurelio.core.errors import AurelioError
from aurelio.core.home import Home

app = new_app()

# AURELIO_HOME can be any folder, so only these are deleted from it.
# Backups stay, and so does `tokens-revoked`, which keeps a restore from reviving revoked tokens.
OWN_FILES = (
    *("aurelio.db", "aurelio.db-*", "aurelio.db.*", "purge.reserve", ".purged", ".purged-*"),
    *("authorities.pem", "server.log", "stopped", "tokens-issued"),
    *("brain", "brains", "index", "restored-projects", "workspaces"),
    *("catalogues", "connections", "launches", "logins", "runs"),
)


@app.command()
def uninstall(
    delete_data: Annotated[
        bool | None,
        typer.Option("--delete-data/--keep-data", help="Do not ask. Without a terminal, data is kept."),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Undo every connection, remove the service and stop the server. Asks before deleting data."""
    from aurelio.cli.connections import undo

    home, failures = Home.locate(), []
    for agent in AGENTS.values():
        try:
            undo(home, agent)
        except (AurelioError, OSError) as error:
            failures.append(f"{agent.title} is still connected: {error}")
    if failures:
        raise AurelioError("\n".join([*failures, "The server, the service and your data were left alone."]))
    settings = load_config(config).settings
    if service.is_installed():
        service.uninstall()
    stop_server(home, settings)
    for place in pointing_at(settings.port):
        print(f"{place} still names Aurelio's address, which --apply did not write. Remove it there.")
    places = " and ".join(dict.fromkeys(map(str, (home.state, home.config_file.parent))))
    if delete_data is None and sys.stdin.isatty():
        delete_data = typer.confirm(
            f"Delete the settings, results, statistics, memories and books in {places}?"
        )
    if delete_data:
        _delete(home)
        print(
            "Deleted Aurelio's settings and data. What is in Redis or in a memory folder of your own stays."
        )
    else:
        print(f"Your settings and data stay in {places}.")
    print("If you typed Aurelio's address into an editor's settings, remove it there.")
    print("To remove the program itself, uninstall the package aurelio-router.")


def _delete(home: Home) -> None:
    paths: list[Path] = [path for pattern in OWN_FILES for path in home.state.glob(pattern)]
    for path in (*paths, home.config_file):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    for folder in (home.state, home.config_file.parent):
        with suppress(OSError):
            folder.rmdir()
    if home.state.is_dir():
        print(f"Left in {home.state}: {', '.join(sorted(path.name for path in home.state.iterdir()))}")
