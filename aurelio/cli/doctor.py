"""`aurelio doctor`: check the set-up, and name the fix for whatever is wrong."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from aurelio import __version__
from aurelio.adapters.agents import AGENTS, PROGRAMS
from aurelio.cli.common import ConfigOption, new_app, open_services
from aurelio.cli.display import printable
from aurelio.core.errors import AurelioError, ConfigError
from aurelio.core.settings.routing import BUILT_IN_BACKENDS
from aurelio.core.words import plural

if TYPE_CHECKING:
    from aurelio.server.services import Services

app = new_app()

Level = Literal["ok", "note", "FAIL"]
Findings = Iterator[tuple[Level, str]]

MAX_PLACES = 10
COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}
LOW_DISK_BYTES = 200 << 20
RECENT_DAYS = 7


@app.command()
def doctor(
    offline: Annotated[
        bool, typer.Option("--offline", help="Contact no backend and start no MCP server.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Check settings, store, server, backends and agents. Exits with 1 if something needs fixing."""
    findings: dict[str, Level] = {}

    def report(title: str, level: Level, text: str) -> None:
        if text not in findings:  # a store that is away fails several checks in the same words
            findings[text] = level
            typer.echo(f"{typer.style(level.ljust(4), fg=COLOURS[level])}  {title}: {printable(text)}")

    try:
        with open_services(config) as services:
            for title, check in CHECKS.items():
                if not (offline and check in (_backends, _mcp_servers)):
                    for finding in _guarded(check, services):
                        report(title, *finding)
    except ConfigError as error:
        report("Settings", "FAIL", str(error))
    failures = list(findings.values()).count("FAIL")
    print(f"\n{plural(failures, 'problem')} to fix." if failures else "\nNothing to fix.")
    raise typer.Exit(1 if failures else 0)


def _guarded(check: Callable[["Services"], Findings], services: "Services") -> Findings:
    try:
        yield from check(services)
    except AurelioError as error:
        yield "FAIL", str(error)
    except OSError as error:
        yield "FAIL", f"{error.filename}: {error.strerror}. Fix that, or set AURELIO_HOME to another folder."


def _settings(services: "Services") -> Findings:
    file = services.config.file
    source = file if file.exists() else f"defaults (no {file})"
    yield "ok", f"{source}, paradigm {services.settings.paradigm}."


def _installation(services: "Services") -> Findings:
    from aurelio.core.prices import prices_for
    from aurelio.core.tokens import load_tokenizer

    load_tokenizer()
    prices_for("", "messages")
    yield "ok", f"Aurelio {__version__}, with its tokenizer and prices."


def _folder(services: "Services") -> Findings:
    folder = services.home.folder()
    if not os.access(folder, os.W_OK):
        yield "FAIL", f"{folder} cannot be written. Fix its owner, or set AURELIO_HOME to another folder."
    elif (free := shutil.disk_usage(folder).free) < LOW_DISK_BYTES:
        yield "FAIL", f"{folder} has {free >> 20} MB free. Make room, or run `aurelio purge`."
    elif os.name == "posix" and folder.stat().st_mode & 0o077:
        yield "note", f"Other users can list {folder}. Run: chmod 700 {folder}"
    else:
        yield "ok", str(folder)


def _store(services: "Services") -> Findings:
    problems = services.store.check()
    yield from (("FAIL", problem) for problem in problems)
    if not problems:
        yield "ok", f"{'Redis' if services.settings.store.redis_url else 'SQLite'} can be read and written."
    if services.ledger.is_paused():
        yield "note", "Rewriting is paused. Run `aurelio resume`."


def _memory(services: "Services") -> Findings:
    from aurelio.brain.brain import open_brain

    open_brain(services.home, services.settings).counts()
    yield "ok", "Its index can be read."


def _server(services: "Services") -> Findings:
    from aurelio.adapters.agents.shared.server import Server, local_url

    server = Server(local_url(services.settings))
    version = server.version()
    if version == __version__:
        yield "ok", f"Running at {server.url}{'' if server.admits() else ', with tokens'}."
    elif version:
        yield "note", f"Version {version} is running at {server.url}. Restart it to use {__version__}."
    elif dependants := ", ".join(pointing_at(services.settings.port)):
        yield (
            "FAIL",
            f"Not running, though set in {dependants}. Run `aurelio serve`, or remove the address there.",
        )
    else:
        yield "note", f"Not running at {server.url}. `aurelio run` and `aurelio serve` start it."


def pointing_at(port: int) -> Iterator[str]:
    """The agents' settings that name the local server."""
    places = [place for agent in AGENTS.values() for place in agent.address_settings]
    texts = {name: os.environ.get(name, "") for name in places}
    for file in (Path(name).expanduser() for name in places if name.startswith("~")):
        if file.is_file() and os.access(file, os.R_OK):
            texts[str(file)] = file.read_text("latin-1")
    addresses = (f"//127.0.0.1:{port}", f"//localhost:{port}")
    return (place for place, text in texts.items() if any(address in text for address in addresses))


def _backends(services: "Services") -> Findings:
    import asyncio

    from aurelio.cli.backend_checks import check_backends

    probes, by_server = asyncio.run(check_backends(services))
    for name, probe in probes.items():
        # Nobody chose the built-in ones, and the user may never need them.
        chosen = (
            name not in BUILT_IN_BACKENDS or name in services.settings.backends or services.settings.upstream
        )
        level: Level = "ok" if probe.ok else "FAIL" if chosen and probe.outcome != "unconfirmed" else "note"
        fix = " Check its address, and HTTPS_PROXY and SSL_CERT_FILE." * (probe.outcome == "unreachable")
        yield level, f"{name}. {probe.detail}{fix}{' Tested by the running server.' * by_server}"


def _mcp_servers(services: "Services") -> Findings:
    import asyncio

    from aurelio.gateway.pool import check_servers

    for server in asyncio.run(check_servers(services)):
        if server.state in ("ready", "idle", "disabled") and not server.problem:
            yield "ok", f"{server.name} is {server.state}, with {plural(len(server.tools), 'tool')}."
        else:
            yield "FAIL", f"{server.name}: {server.problem} Check [mcp.servers.{server.name}]."


def _agents(services: "Services") -> Findings:
    if found := [name for name in PROGRAMS if shutil.which(name)]:
        yield "ok", f"`aurelio run` can start {', '.join(found)}."
    else:
        yield "note", f"None of {', '.join(PROGRAMS)} is on your PATH. For an editor, see `aurelio connect`."


def _traffic(services: "Services") -> Findings:
    from aurelio.stats.summary import summarise

    recent = summarise(services.store.history.tallies(None, time.time() - RECENT_DAYS * 86400))
    yield "ok", f"{plural(recent.requests, 'request')} in the last {RECENT_DAYS} days."
    signs = (
        (recent.fail_opens, "fail-open", "Those results went whole. The server's log has the cause."),
        (recent.signature_rejections, "signature rejection", "Keep a conversation with or without Aurelio."),
    )
    yield from (("note", f"{plural(count, noun)}. {fix}") for count, noun, fix in signs if count)
    if recent.markers_written:
        places = "; ".join(islice(_marker_places(services), MAX_PLACES)) or "search your files"
        yield "note", f"The model wrote {plural(recent.markers_written, 'marker')} into a file: {places}."
    if recent.net_tokens < 0:
        yield "note", 'Aurelio added more than it saved. See `aurelio stats`, and try paradigm = "toon".'


def _marker_places(services: "Services") -> Iterator[str]:
    from aurelio.cli.show import requests_since

    for record in requests_since(services.store.history, time.time() - RECENT_DAYS * 86400):
        keys = [result.key for result in record.results] if record.counts.get("markers_written") else []
        for forms in services.store.results.forms(keys).values() if keys else ():
            yield from {form.marker_place for form in forms} - {""}


CHECKS: dict[str, Callable[["Services"], Findings]] = {
    "Settings": _settings,
    "Installation": _installation,
    "State folder": _folder,
    "Store": _store,
    "Memory": _memory,
    "Server": _server,
    "Backend": _backends,
    "MCP server": _mcp_servers,
    "Agents": _agents,
    "Traffic": _traffic,
}
