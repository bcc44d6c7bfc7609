"""Connections and transactions. Whatever goes wrong inside one becomes a `StoreError`."""

import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from aurelio.adapters.stores.sqlite.checkpoints import BACKSTOP_PAGES, WalCheckpointer
from aurelio.adapters.stores.sqlite.full_disk import DiskReserve, delete_without_space, lacks_space
from aurelio.adapters.stores.sqlite.schema import MIGRATIONS
from aurelio.core.errors import StoreError

LOCK_WAIT_SECONDS = 1.0  # the longest that another process's lock delays a request
DELETE_BATCH = 200  # rows per transaction, so that requests never wait long behind a sweep
ROWS_AT_ONCE = 128
FAILURES = (sqlite3.Error, OSError, zlib.error, msgspec.DecodeError, UnicodeError)


def execute_for(
    connection: sqlite3.Connection, statement: str, rows: Sequence[tuple[object, ...]]
) -> list[Any]:
    """`{values}` in the statement stands for the rows. `executemany` would hand the interpreter's lock to
    another thread after each, and wait to get it back."""
    found = []
    for at in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[at : at + ROWS_AT_ONCE]
        found += connection.execute(_for_rows(statement, len(some), len(some[0])), [*chain(*some)]).fetchall()
    return found


@lru_cache(maxsize=64)
def _for_rows(statement: str, rows: int, columns: int) -> str:
    return statement.format(values="VALUES " + ", ".join([f"({', '.join('?' * columns)})"] * rows))


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._readers: list[sqlite3.Connection] = []
        # One connection does all the writing, so that its pages and statements stay cached.
        self._writers: list[sqlite3.Connection] = []
        # SQLite waits for a lock by sleeping, so our own threads queue here instead.
        self._writing, self._opening = threading.Lock(), threading.Lock()
        self.reserve = DiskReserve(path, self.reading)
        self.checkpoints = WalCheckpointer(self.reading, self._writing, self.reserve.refill)

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return self._borrowed(self._readers)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        if not self._writing.acquire(timeout=LOCK_WAIT_SECONDS):
            raise StoreError(f"Cannot use {self._path}: database is locked.")
        try:
            with self._borrowed(self._writers) as connection:
                changes = connection.total_changes
                connection.execute("BEGIN IMMEDIATE")
                with connection:
                    yield connection
                    [(pages,)] = connection.execute("PRAGMA page_count")
                self.checkpoints.note(connection.total_changes - changes)
                self.reserve.note(pages)
        finally:
            self._writing.release()

    def delete(self, selection: str, parameters: Sequence[object], statements: Sequence[str]) -> int:
        """Run the statements for each selected row, give the space back to the disk, and count the rows."""
        deleted = 0
        try:
            with self.reading() as connection:
                rows = connection.execute(selection, parameters).fetchall()
            while batch := rows[deleted : deleted + DELETE_BATCH]:
                with self.writing() as connection:
                    for statement in statements:
                        connection.executemany(statement, batch)
                deleted += len(batch)
                with self.reading() as connection:
                    connection.executescript("PRAGMA incremental_vacuum")
        except StoreError as error:
            if not lacks_space(error.__cause__):
                raise
            self.close()
            deleted += delete_without_space(self._path, selection, parameters, statements)
        return deleted

    def close(self) -> None:
        self.checkpoints.finish()
        self.reserve.finish()
        for idle in (self._readers, self._writers):
            with suppress(IndexError):  # another thread may take the last one
                while idle:
                    idle.pop().close()

    @contextmanager
    def _borrowed(self, idle: list[sqlite3.Connection]) -> Iterator[sqlite3.Connection]:
        try:
            try:
                connection = idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                yield connection
            except BaseException:
                connection.close()  # which rolls back
                raise
            idle.append(connection)
        except FAILURES as error:
            raise StoreError(f"Cannot use {self._path}: {error}.") from error

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._opening:
            # SQLite gives its side files this file's mode. Closing a second descriptor would drop its locks.
            if not self._path.exists():
                os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
            connection = sqlite3.connect(
                self._path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._migrate(connection)
                # In WAL mode, a commit at this level survives a killed process without waiting for the disk.
                connection.execute("PRAGMA synchronous = NORMAL")
                connection.execute(f"PRAGMA wal_autocheckpoint = {BACKSTOP_PAGES}")
                connection.execute("PRAGMA secure_delete = ON")
                connection.execute("PRAGMA cache_size = -1024")
            except BaseException:
                connection.close()
                raise
        return connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        if self._version(connection) == len(MIGRATIONS):
            connection.execute("PRAGMA journal_mode = WAL")  # a deletion on a full disk may have left it
            return
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            for migration in MIGRATIONS[self._version(connection) :]:
                for statement in migration.split(";"):
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise StoreError(f"{self._path} was written by a newer Aurelio. Upgrade Aurelio to use it.")
        return version
