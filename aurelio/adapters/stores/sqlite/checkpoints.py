"""Emptying the write-ahead log. That waits for the disk, so no request's commit should have to do it."""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from aurelio.core.errors import StoreError

ROWS_BETWEEN = 3000
ERASE_SECONDS = 5
BACKSTOP_PAGES = 16_000  # from here on a commit does it after all, as when a few rows are very large


class WalCheckpointer:
    def __init__(
        self,
        connected: Callable[[], AbstractContextManager[sqlite3.Connection]],
        writer: threading.Lock,
        afterwards: Callable[[], None],
    ) -> None:
        self._connected, self._writer, self._afterwards = connected, writer, afterwards
        self._rows = 0
        self._thread: threading.Thread | None = None

    def note(self, rows: int) -> None:
        """Called after a commit, with the writer's lock held."""
        self._rows += rows
        if self._rows >= ROWS_BETWEEN and not (self._thread and self._thread.is_alive()):
            self._rows = 0
            self._thread = threading.Thread(target=self._run, name="checkpoint", daemon=True)
            self._thread.start()

    def erase_log(self) -> None:
        """For what was deleted, which the log still holds. SQLite does not wait for another checkpoint."""
        from tenacity import RetryError, Retrying, retry_if_result, stop_after_delay, wait_fixed

        retrying = Retrying(
            retry=retry_if_result(bool), stop=stop_after_delay(ERASE_SECONDS), wait=wait_fixed(0.02)
        )
        with self._connected() as connection, suppress(RetryError):
            retrying(lambda: connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0])

    def finish(self) -> None:
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        with suppress(StoreError), self._connected() as connection:  # the log keeps all until the next try
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            # The log only starts over once all of it is copied, so writers wait while the rest is.
            with self._writer:
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            self._afterwards()
