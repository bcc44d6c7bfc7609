"""`aurelio service`: have the system start Aurelio at login, and again if it stops."""

import os
import plistlib
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from aurelio.cli.common import ConfigOption, load_config, new_app, wait_while
from aurelio.core.errors import AurelioError
from aurelio.core.home import Home, write_atomically

# A service starts without the shell's environment. These decide where it looks and connects.
COPIED_VARIABLES = (
    *("PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
)
LABEL = "aurelio"
POLL_SECONDS = 0.2
MAX_STOP_SECONDS = 900  # launchd kills the service long before, unless `drain_seconds` is very high

UNIT = """\
[Unit]
Description=Aurelio, a proxy for coding agents

[Service]
Type=exec
ExecStart={command}
{environment}
Restart=on-failure
RestartSec=2
KillMode=mixed
TimeoutStopSec={stop_seconds}

[Install]
WantedBy=default.target
"""

app = new_app(help="Start Aurelio at login, with systemd or launchd.", no_args_is_help=True)


@dataclass(frozen=True)
class ServiceDefinition:
    command: list[str]
    environment: dict[str, str]
    stop_seconds: int


class Systemd:
    def __init__(self) -> None:
        base = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.file = base / "systemd" / "user" / f"{LABEL}.service"
        self.log = f"journalctl --user -u {LABEL}"

    def describe(self, definition: ServiceDefinition) -> bytes:
        command = " ".join(self._quote(word).replace("$", "$$") for word in definition.command)
        lines = (
            f"Environment={self._quote(f'{name}={value}')}" for name, value in definition.environment.items()
        )
        return os.fsencode(
            UNIT.format(command=command, environment="\n".join(lines), stop_seconds=definition.stop_seconds)
        )

    def start(self) -> None:
        _call("systemctl", "--user", "daemon-reload")
        _call("systemctl", "--user", "enable", LABEL)
        _call("systemctl", "--user", "restart", LABEL)

    def stop(self) -> None:
        _call("systemctl", "--user", "disable", "--now", LABEL)

    @staticmethod
    def _quote(word: str) -> str:
        return '"' + word.translate(str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "%": "%%"})) + '"'


class Launchd:
    def __init__(self) -> None:
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"
        self.log = str(Path.home() / "Library" / "Logs" / f"{LABEL}.log")

    def describe(self, definition: ServiceDefinition) -> bytes:
        return plistlib.dumps(
            {
                "Label": LABEL,
                "ProgramArguments": definition.command,
                "EnvironmentVariables": definition.environment,
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ProcessType": "Interactive",  # launchd throttles the other kinds
                "ExitTimeOut": definition.stop_seconds,
                "StandardOutPath": self.log,
                "StandardErrorPath": self.log,
            }
        )

    def start(self) -> None:
        self.stop()
        _call("launchctl", "bootstrap", f"gui/{os.getuid()}", str(self.file))

    def stop(self) -> None:
        """`bootout` returns while the service still drains, and `bootstrap` fails until it is gone."""
        service = f"gui/{os.getuid()}/{LABEL}"
        _call("launchctl", "bootout", service, check=False)  # fails if not loaded
        is_loaded = partial(_call, "launchctl", "print", service, check=False)
        if not wait_while(is_loaded, MAX_STOP_SECONDS, POLL_SECONDS):
            raise AurelioError("The running service is still finishing its replies. Try again later.")


@app.command()
def install(
    config: ConfigOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the service's file only.")] = False,
) -> None:
    """Start Aurelio now and at every login. Run it again after moving Aurelio."""
    from aurelio.adapters.agents.shared.server import AURELIO

    manager, settings = _manager(), load_config(config).settings
    command = [*AURELIO, "serve"]
    command += ["--config", str(config.absolute())] if config else []
    definition = ServiceDefinition(command, _environment(), int(settings.server.drain_seconds) + 10)
    if dry_run:
        sys.stdout.buffer.write(manager.describe(definition))
        return
    existed = manager.file.exists()
    try:
        write_atomically(manager.file, manager.describe(definition))
    except OSError as error:
        raise AurelioError(f"Cannot write {manager.file}: {error.strerror}.") from error
    try:
        manager.start()
    except AurelioError:
        if not existed:
            manager.file.unlink()
        raise
    print(f"Installed {manager.file}. Aurelio starts on port {settings.port}, now and at every login.")
    print(f"Its log: {manager.log}")
    print(f"It has only these variables of this shell: {', '.join(definition.environment)}.")


@app.command()
def uninstall() -> None:
    """Stop the service and remove it. Settings and data stay."""
    manager = _manager()
    if not manager.file.exists():
        print("The service is not installed.")
        return
    manager.stop()
    manager.file.unlink()
    print(f"Removed {manager.file}. Point any editor that used Aurelio back at its provider.")


def is_installed() -> bool:
    return sys.platform in ("linux", "darwin") and _manager().file.exists()


def _manager() -> Systemd | Launchd:
    managers: dict[str, type[Systemd] | type[Launchd]] = {"linux": Systemd, "darwin": Launchd}
    if sys.platform not in managers:
        raise AurelioError("This needs systemd or launchd. Have your system run `aurelio serve` at login.")
    return managers[sys.platform]()


def _environment() -> dict[str, str]:
    found = {
        name: value
        for name, value in os.environ.items()
        if name.upper() in COPIED_VARIABLES or (name.startswith("AURELIO_") and name != "AURELIO_TOKEN")
    }
    if found.get("AURELIO_HOME"):
        found["AURELIO_HOME"] = str(Home.locate().state)
    return found


def _call(*command: str, check: bool = True) -> str:
    """What it printed, or nothing if it failed."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise AurelioError(f"Cannot run {command[0]}: {error.strerror}. Use `aurelio serve`.") from error
    if check and done.returncode:
        raise AurelioError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
    return "" if done.returncode else done.stdout
