"""`aurelio status`: the server, the agents and today's savings, at a glance."""

import shutil
from datetime import date, datetime
from pathlib import Path
from typing import Any

from aurelio import __version__
from aurelio.adapters.agents import AGENTS, Agent
from aurelio.adapters.agents.shared.launch import option
from aurelio.adapters.agents.shared.server import Server, local_url
from aurelio.cli.common import ConfigOption, load_config, new_app, open_services
from aurelio.cli.display import JsonOption, local_time, print_json, printable
from aurelio.cli.stop import PortOption, server_process
from aurelio.core.errors import AurelioError, InputError, StoreError
from aurelio.core.home import Home
from aurelio.core.settings import Settings

app = new_app()

JSON_FORMAT = 1


@app.command()
def status(port: PortOption = None, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show whether the server runs, which agents used it lately, and what it saved today."""
    from aurelio.stats.sightings import last_seen
    from aurelio.stats.summary import summarise

    settings = load_config(config, {"port": port}).settings
    server, problems = Server(local_url(settings)), []
    version = paused = today = None
    seen: dict[str, float] = {}
    try:
        version = server.version()
    except AurelioError as error:
        problems.append(str(error))
    with open_services(config or (_file_in_use(settings) if version else None)) as services:
        try:
            midnight = datetime.combine(date.today(), datetime.min.time()).timestamp()
            today = summarise(services.store.history.tallies(None, midnight))
            paused, seen = services.ledger.is_paused(), last_seen(services.store.history, None)
        except StoreError as error:
            problems.append(str(error))
    report = {
        "format": JSON_FORMAT,
        "running": bool(version),
        "url": server.url,
        "version": version,
        "config": str(services.config.file),
        "paused": paused,
        "agents": [_describe(agent, services.home, seen.get(name)) for name, agent in AGENTS.items()],
        "today": today,
        "problems": problems,
    }
    (print_json if as_json else _print)(report)


def _file_in_use(settings: Settings) -> Path | None:
    """The one that the server was given with --config."""
    process = server_process(settings)
    given = option(process.info["cmdline"], "--config") if process else None
    return file if process and given and (file := Path(process.cwd(), given)).is_file() else None


def _describe(agent: Agent, home: Home, last_seen: float | None) -> dict[str, Any]:
    from aurelio.adapters.agents.shared.applied import AppliedConnection

    try:
        applied = AppliedConnection.load(home, agent.name)
        connected = bool(applied and applied.is_in_force())
    except (InputError, OSError):
        connected = True  # --undo will name the file that cannot be read
    return {
        "name": agent.name,
        "title": agent.title,
        "installed": bool(agent.program and shutil.which(agent.program)),
        "can_apply": agent.can_apply,
        "connected": connected,
        "last_seen": last_seen,
    }


def _print(report: dict[str, Any]) -> None:
    from aurelio.cli.money import saved_line

    if version := report["version"]:
        restart = f" Restart it to use {__version__}." * (version != __version__)
        lines = [("Server", f"Aurelio {version} is running at {report['url']}.{restart}")]
    else:
        lines = [("Server", f"Not running at {report['url']}. `aurelio run` and `aurelio serve` start it.")]
    lines += [("Problem", problem) for problem in report["problems"]]
    lines.append(("Settings", report["config"] + " (not created)" * (not Path(report["config"]).exists())))
    if report["paused"] is not None:
        lines.append(
            ("Rewriting", "Paused. `aurelio resume` starts it again." if report["paused"] else "On.")
        )
    for agent in report["agents"]:
        moment = agent["last_seen"] and local_time(agent["last_seen"])
        if facts := ["connected"] * agent["connected"] + [f"last seen {moment}"] * bool(moment):
            lines.append(("Agent", f"{agent['title']}: {', '.join(facts)}."))
    if today := report["today"]:
        lines.append(("Today", saved_line(today) if today.requests else "No requests."))
    for label, text in lines:
        print(f"{label:<10} {printable(text)}")
