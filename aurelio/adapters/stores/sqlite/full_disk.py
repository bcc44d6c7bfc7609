"""Deleting on a full disk, where SQLite has no room for the log that a deletion is first written to."""

import os
import shutil
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

from aurelio.core.errors import StoreError

RESERVE_NAME = "purge.reserve"
RESERVE_BYTES = 1 << 20  # beside a hundredth of the database, and room to take in its log
RESERVE_STEP_PAGES = 64  # how far the data may grow before the reserve is refilled
LOCK_WAIT_SECONDS = 5


class DiskReserve:
    """A file that holds space for a deletion.

    While a server has the database open, no space comes back until the log is copied into the database
    file. That makes the file grow first, so the reserve keeps up with the data that is only in the log.
    """

    def __init__(
        self, database: Path, connected: Callable[[], AbstractContextManager[sqlite3.Connection]]
    ) -> None:
        self._database, self._connected = database, connected
        self._file = database.with_name(RESERVE_NAME)
        self._pages = 0  # of the database at the last refill, or fewer if it has shrunk since
        self._refilling = threading.Lock()
        self._thread: threading.Thread | None = None

    def note(self, pages: int) -> None:
        """Called after a commit, with the writer's lock held."""
        self._pages = min(self._pages, pages)
        if pages > self._pages + RESERVE_STEP_PAGES:
            self._pages = pages
            self._thread = threading.Thread(target=self.refill, name="reserve", daemon=True)
            self._thread.start()

    def refill(self) -> None:
        """With random bytes, since a file system may compress zeros away."""
        with self._refilling, suppress(StoreError), self._connected() as connection:
            growth = _pending_growth(connection, self._database)
            with open(os.open(self._file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
                missing = RESERVE_BYTES + self._database.stat().st_size // 100 + growth - file.tell()
                file.write(os.urandom(max(0, min(missing, shutil.disk_usage(self._file).free // 4))))

    def release(self) -> None:
        """Spend it on emptying the log. If it is too small for that, `delete_without_space` needs it."""
        with suppress(StoreError), self._connected() as connection:
            available = shutil.disk_usage(self._database).free + self._file.stat().st_size
            if _pending_growth(connection, self._database) <= available:
                self._file.unlink()
                _empty_log(connection, self._database)

    def finish(self) -> None:
        if self._thread:
            self._thread.join()


def lacks_space(error: BaseException | None) -> bool:
    """Depending on which of its files could not grow or be made, SQLite reports one of three errors."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


def delete_without_space(
    database: Path, selection: str, parameters: Sequence[object], statements: Sequence[str]
) -> int:
    with suppress(OSError):
        database.with_name(RESERVE_NAME).unlink()
    deleted = 0
    for in_place in (False, True):
        with suppress(sqlite3.Error), closing(_connect(database, in_place)) as connection:
            rows = connection.execute(selection, parameters).fetchall()
            # All at once needs least room if little remains, since pages beyond the new end are not logged.
            batch = len(rows)
            while rows and batch:
                _empty_log(connection, database)
                if _delete(connection, statements, rows[:batch]):
                    deleted, rows = deleted + len(rows[:batch]), rows[batch:]
                else:
                    batch //= 2
            if not rows:
                _empty_log(connection, database)
                return deleted
    raise StoreError(
        f"Cannot write to {database}, whose disk seems to be full. "
        "Stop the server and try again, or free a few megabytes first."
    )


def _connect(database: Path, in_place: bool) -> sqlite3.Connection:
    """In place needs no space, but no other process may have the file open, and a crash can damage it."""
    connection = sqlite3.connect(database, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
    try:
        if in_place:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = MEMORY")
        # Freed pages are cut off the file, so they need not be overwritten.
        connection.executescript("PRAGMA secure_delete = FAST; PRAGMA cache_spill = 0; PRAGMA temp_store = 2")
    except BaseException:
        connection.close()
        raise
    return connection


def _delete(
    connection: sqlite3.Connection, statements: Sequence[str], rows: Sequence[tuple[object, ...]]
) -> bool:
    try:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for statement in statements:
                connection.executemany(statement, rows)
            while connection.execute("PRAGMA freelist_count").fetchall()[0][0]:
                connection.execute("PRAGMA incremental_vacuum").fetchall()
    except sqlite3.Error as error:
        if lacks_space(error):
            return False
        raise
    return True


def _pending_growth(connection: sqlite3.Connection, database: Path) -> int:
    """By how many bytes the database file grows when it takes in the log."""
    [(size,)] = connection.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    return max(0, int(size) - database.stat().st_size)


def _empty_log(connection: sqlite3.Connection, database: Path) -> None:
    """Unless the database cannot grow enough to take it in: trying would use up what space there is."""
    if _pending_growth(connection, database) <= shutil.disk_usage(database).free:
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
