"""What a server offered when it last ran, so that it can be listed without being started."""

import contextlib
import hashlib
import logging
import os

import msgspec

from aurelio.adapters.backends.mcp.launch import ResolvedServer
from aurelio.adapters.backends.mcp.protocol import Json
from aurelio.core.home import Home, write_atomically

FORMAT = 1
FOLDER = "catalogues"
SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".jar", ".rb", ".php", ".sh", ".dll")

log = logging.getLogger(__name__)


class CachedCatalogue(msgspec.Struct):
    format: int
    fingerprint: str
    transport: str
    version: str
    greeting: Json
    offers: dict[str, dict[str, Json]]  # by the listing's field


class CatalogueFile:
    """A cache: one that is missing, damaged or of another format only costs a start."""

    def __init__(self, home: Home, server: str, user: str | None = None) -> None:
        self._path = home.state / FOLDER / f"{server}{_suffix(user)}"
        self._seen: tuple[int, int] | None = None

    def has_changed(self) -> bool:
        """Since it was last read or written here."""
        return self._stamp() != self._seen

    def load(self, fingerprint: str) -> CachedCatalogue | None:
        self._seen = self._stamp()
        try:
            found = msgspec.json.decode(self._path.read_bytes(), type=CachedCatalogue)
        except (OSError, ValueError):
            return None
        return found if (found.format, found.fingerprint) == (FORMAT, fingerprint) else None

    def save(self, catalogue: CachedCatalogue) -> None:
        if self.load(catalogue.fingerprint) != catalogue:
            try:
                write_atomically(self._path, msgspec.json.encode(catalogue))
            except OSError as error:
                log.warning("Cannot write %s: %s.", self._path, error.strerror)
            self._seen = self._stamp()

    def delete(self) -> None:
        self._path.unlink(missing_ok=True)

    def _stamp(self) -> tuple[int, int] | None:
        with contextlib.suppress(OSError):
            status = self._path.stat()
            return status.st_ino, status.st_mtime_ns
        return None


def _suffix(user: str | None) -> str:
    return f".{hashlib.sha256(user.encode(errors='replace')).hexdigest()[:16]}.json" if user else ".json"


def forget_catalogues(home: Home, server: str = "*", user: str | None = None) -> None:
    """Without a user, everybody's."""
    for path in (home.state / FOLDER).glob(server + (_suffix(user) if user else ".*")):
        path.unlink(missing_ok=True)


def fingerprint_of(launch: ResolvedServer, revision: str) -> str:
    """It changes with the way to start the server, the user's login, and a program that is named by path."""
    files: list[object] = []
    for place, word in enumerate(launch.command):
        if os.path.exists(path := os.path.abspath(os.path.join(launch.cwd or "", word))):
            is_program = place == 0 or word.endswith(SCRIPT_SUFFIXES)
            files.append((path, is_program and os.path.getmtime(path)))
    facts = (launch.command, launch.variables, launch.cwd, launch.url, launch.headers, files, revision)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()
