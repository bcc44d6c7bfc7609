"""`aurelio brain`: the brain's files as a whole."""

from typing import TYPE_CHECKING, Annotated

import typer

from aurelio.cli.common import ConfigOption, new_app
from aurelio.cli.memory import RootOption, chosen_brain, say
from aurelio.core.errors import InputError
from aurelio.core.words import plural

if TYPE_CHECKING:
    from aurelio.brain.sync.report import SyncReport

app = new_app(help="Find the brain's files, and sync them with a central server.", no_args_is_help=True)


@app.command()
def status(root: RootOption = None, config: ConfigOption = None) -> None:
    """Bring the index up to date, and show where the files are and how many."""
    from aurelio.brain.entries import KINDS
    from aurelio.brain.sync.ownership import known_servers

    brain = chosen_brain(root, config)
    brain.refresh()
    for folder in brain.visible:
        say(f"{'Saves to' if folder == brain.folder else 'Also reads':<14}{folder}")
    counts = brain.counts()
    for kind in KINDS:
        say(f"{kind:<14}{counts.get(kind, 0)}")
    for server in known_servers(brain.personal).values():
        files = sum(map(len, server.files.values()))
        say(f"{'Synced with':<14}{server.url} ({plural(files, 'file')} so far)")


@app.command()
def sync(
    server: Annotated[str, typer.Option(metavar="URL", help="The central server.")],
    token: Annotated[str | None, typer.Option(envvar="AURELIO_TOKEN", help="Your access token.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would move, and move nothing.")
    ] = False,
    reassign: Annotated[
        bool, typer.Option("--reassign", help="Give this server the files that belong to other servers too.")
    ] = False,
    adopt: Annotated[
        bool,
        typer.Option("--adopt", help="Take the files that the server has under this project's old name."),
    ] = False,
    workspace: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="From now on, share memories with every folder given this name."),
    ] = None,
    root: RootOption = None,
    config: ConfigOption = None,
) -> None:
    """Sync the personal folder and the workspace's, both ways."""
    from aurelio.brain.sync import client
    from aurelio.brain.sync.remote import Remote
    from aurelio.brain.sync.report import SyncOptions

    options = SyncOptions(dry_run=dry_run, reassign=reassign, adopt=adopt, workspace=workspace)
    reports, skipped = 0, False
    for report in client.sync_each(chosen_brain(root, config), Remote(server, token), options):
        _print(report, dry_run)
        reports, skipped = reports + 1, skipped or bool(report.skipped)
    if not reports:
        say("That server keeps its brain in these same files, so there is nothing to sync.")
    if skipped:
        raise InputError("Some files cannot be synced." if dry_run else "Some files were not synced.")


def _print(report: "SyncReport", dry_run: bool) -> None:
    would = "would be " if dry_run else ""
    say(f"{report.folder}: {len(report.sent)} {would}sent, {len(report.received)} {would}received")
    listed = {
        "sent": report.sent if dry_run or report.first else [],
        "received": report.received if dry_run else [],
        "forgotten on the server": report.deleted_there,
        "moved to the trash": report.deleted_here,
    }
    for what, names in listed.items():
        for name in names:
            say(f"  {would}{what}: {name}")
    if report.of_other_servers:
        say(f"  Left alone: {plural(len(report.of_other_servers), 'file')} of another server.")
    for problem in report.problems():
        say(f"  {problem}")
