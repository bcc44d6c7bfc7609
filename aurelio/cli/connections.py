"""Writing a connection into an agent's own files, and taking it back."""

import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path

import typer

from aurelio.adapters.agents import Agent
from aurelio.adapters.agents.shared.applied import AppliedConnection
from aurelio.adapters.agents.shared.connection import Address
from aurelio.adapters.agents.shared.launch import AgentRun, FileValues
from aurelio.adapters.agents.shared.server import Server
from aurelio.adapters.agents.shared.settings_file import AppliedChange, SettingsFile
from aurelio.cli.display import printable
from aurelio.core.errors import InputError
from aurelio.core.home import Home
from aurelio.router.runs import forget_run, provider_behind, register_run


def apply(home: Home, agent: Agent, server: Server, dry_run: bool, yes: bool) -> bool:
    """Whether anything was written."""
    if not agent.can_apply:
        raise InputError(
            f"{agent.title} keeps its address in no file that Aurelio can write. "
            f"`aurelio connect {agent.name}` prints what to enter."
        )
    applied = AppliedConnection.load(home, agent.name) or AppliedConnection(agent.name, server.url)
    if applied.server != server.url:
        raise InputError(f"{agent.title} is connected to {applied.server}. Run this with --undo first.")
    with ExitStack() as unless_written:
        texts = []
        for path, values in _wanted(home, agent, server, applied, unless_written).items():
            file = next((file for file in applied.files if file.path == str(path)), None)
            if file is None:
                bookkeeping = getattr(agent.module("launcher"), "BOOKKEEPING", ())
                applied.files.append(file := SettingsFile.at(path, bookkeeping))
            known, text = len(file.changes), file.changed(values)
            if changes := file.changes[known:]:
                _show(file, changes, server.token)
                texts.append((file, file.read(), text))
        if not texts:
            print(f"{agent.title} is connected already.")
        if dry_run or not texts:
            return False
        if not yes and sys.stdin.isatty():
            typer.confirm("Write this?", default=True, abort=True)
        if any(file.read() != before for file, before, _ in texts):
            raise InputError(f"{agent.title} changed its settings meanwhile. Nothing was written; try again.")
        applied.save(home)  # first, so that a write that fails half-way can be undone
        unless_written.pop_all()
    for file, _, text in texts:
        file.write(text, None if server.token else file.mode)  # a token is for its owner's eyes only
    print(f"Connected {agent.title}. Restart it. `aurelio connect {agent.name} --undo` takes this back.")
    return True


def undo(home: Home, agent: Agent, dry_run: bool = False) -> bool:
    """Whether there was a connection."""
    if (applied := AppliedConnection.load(home, agent.name)) is None:
        return False
    for file in (file for file in applied.files if file.changes):
        if dry_run:
            names = ", ".join(".".join(change.keys) for change in file.changes)
            print(printable(f"Would restore in {file.path}: {names}"))
            continue
        kept = file.undo()
        print(printable(f"Restored {file.path}."))
        for keys in kept:
            print(printable(f"  {'.'.join(keys)} stays, because it has been changed since."))
    if not dry_run:
        for run in applied.runs.values():
            forget_run(home, run)
        applied.forget(home)
        print(f"Disconnected {agent.title}. Restart it.")
    return True


def _wanted(
    home: Home, agent: Agent, server: Server, applied: AppliedConnection, unless_written: ExitStack
) -> FileValues:
    address, addressed = Address.of(server.url, agent.name, server.token), []

    def through(api_root: str | None) -> str:
        """A provider of the user's own gets a lasting id, so that its key goes nowhere else."""
        addressed.append(api_root)
        if api_root and server.owns(api_root):
            api_root = provider_behind(home, api_root)
        if server.token or not api_root:
            return address.base
        if api_root not in applied.runs:
            applied.runs[api_root] = register_run(home, api_root)
            unless_written.callback(forget_run, home, applied.runs[api_root])
        return f"{address.base}/runs/{applied.runs[api_root]}"

    launch = AgentRun(agent.program, [], dict(os.environ), Path(), address, through)
    values: FileValues = agent.module("launcher").connect(launch)
    if not addressed:
        raise InputError(f"{agent.title} cannot be connected. {' '.join(launch.bypasses)}")
    for bypass in launch.bypasses:
        print(printable(f"Not through Aurelio: {bypass}"))
    return {path.absolute(): wanted for path, wanted in values.items()}


def _show(file: SettingsFile, changes: list[AppliedChange], token: str | None) -> None:
    """The old values are not printed, since they can hold keys."""
    typer.secho(printable(file.path), bold=True)
    for change in changes:
        line = f"  {'add' if change.theirs is None else 'replace'} {'.'.join(change.keys)} = "
        line += json.dumps(change.ours)
        print(printable(line.replace(token, "<your token>") if token else line))
