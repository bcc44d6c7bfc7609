"""`aurelio stop`."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from aurelio.adapters.agents.shared.process import remove_abandoned
from aurelio.adapters.agents.shared.server import STOPPED_NAME, Server, local_url
from aurelio.cli.common import ConfigOption, load_config, new_app, wait_while
from aurelio.core.errors import AurelioError
from aurelio.core.home import Home
from aurelio.core.settings import Settings
from aurelio.core.words import plural

if TYPE_CHECKING:
    import psutil

app = new_app()

PortOption = Annotated[int | None, typer.Option(help="The server's port, if `aurelio serve` was given one.")]
EXIT_SECONDS = 15  # after the last reply


@app.command()
def stop(port: PortOption = None, config: ConfigOption = None) -> None:
    """End the local server, once the replies in flight have finished."""
    settings = load_config(config, {"port": port}).settings
    if not stop_server(Home.locate(), settings):
        print(f"No server is running at {local_url(settings)}.")


def stop_server(home: Home, settings: Settings) -> bool:
    """Whether one was running."""
    from aurelio.router.runs import forget_ended_runs

    server, runs = Server(local_url(settings)), remove_abandoned(home)
    forget_ended_runs(home)
    if not server.version():
        return False
    if (process := server_process(settings)) is None:
        raise AurelioError(
            f"The server at {server.url} is another user's, or in a container. Stop it where it was started."
        )
    (home.folder() / STOPPED_NAME).touch()
    process.terminate()
    if not wait_while(lambda: _is_running(process), settings.server.drain_seconds + EXIT_SECONDS, 0.05):
        raise AurelioError(f"The server (process {process.pid}) was told to stop, and has not ended yet.")
    print(f"Stopped the server at {server.url}.")
    if runs:
        print(f"{plural(runs, 'open run')} cannot go on until `aurelio serve` starts it again.")
    return True


def server_process(settings: Settings) -> "psutil.Process | None":
    """This user's `aurelio serve` that listens there; of several workers, their supervisor."""
    import socket

    import psutil

    hosts = {address[4][0] for address in socket.getaddrinfo(Server(local_url(settings)).host, None)}
    found, user = [], psutil.Process().username()
    for process in psutil.process_iter(["cmdline", "username"]):
        with suppress(psutil.Error):
            if "serve" in (process.info["cmdline"] or ()) and process.info["username"] == user:
                own = [c.laddr for c in process.net_connections() if c.status == psutil.CONN_LISTEN]
                if any(a.port == settings.port and a.ip in {*hosts, "0.0.0.0", "::"} for a in own):
                    found.append((process, process.ppid()))
    ids = {process.pid for process, _ in found}
    return next((process for process, parent in found if parent not in ids), None)


def _is_running(process: "psutil.Process") -> bool:
    import psutil

    try:
        # It shows as a zombie as soon as its first thread has ended.
        ended = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
        return bool(process.is_running() and not ended)
    except psutil.Error:
        return False
