"""Small named values."""

import time
from collections.abc import Mapping

from aurelio.adapters.stores.sqlite.database import Database, execute_for

LIVE = "FROM named_values WHERE (expires IS NULL OR expires > ?) AND space = ?"
SELECT_ONE = f"SELECT value {LIVE} AND name = ?"
DELETE_EXPIRED = "DELETE FROM named_values WHERE expires <= ?"


class SqliteValues:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, space: str, name: str) -> bytes | None:
        with self._database.reading() as connection:
            row = connection.execute(SELECT_ONE, (time.time(), space, name)).fetchone()
        return row[0] if row else None

    def put(self, space: str, name: str, value: bytes, seconds: float | None = None) -> None:
        self._insert("REPLACE", space, name, value, seconds)

    def put_all(self, space: str, values: Mapping[str, bytes], seconds: float) -> None:
        now = time.time()
        rows = [(space, name, value, now + seconds) for name, value in values.items()]
        with self._database.writing() as connection:
            connection.execute(DELETE_EXPIRED, (now,))
            execute_for(connection, "INSERT OR REPLACE INTO named_values {values}", rows)

    def claim(self, space: str, name: str, value: bytes, seconds: float | None = None) -> bytes:
        return self._insert("IGNORE", space, name, value, seconds)

    def take(self, space: str, name: str) -> bytes | None:
        with self._database.writing() as connection:
            row = connection.execute(SELECT_ONE, (time.time(), space, name)).fetchone()
            connection.execute("DELETE FROM named_values WHERE space = ? AND name = ?", (space, name))
        return row[0] if row else None

    def items(self, space: str) -> dict[str, bytes]:
        with self._database.reading() as connection:
            return dict(connection.execute(f"SELECT name, value {LIVE}", (time.time(), space)))

    def lasting(self) -> list[tuple[str, str, bytes]]:
        with self._database.reading() as connection:
            return connection.execute(
                "SELECT space, name, value FROM named_values WHERE expires IS NULL"
            ).fetchall()

    def _insert(self, on_conflict: str, space: str, name: str, value: bytes, seconds: float | None) -> bytes:
        now = time.time()
        with self._database.writing() as connection:
            connection.execute(DELETE_EXPIRED, (now,))
            connection.execute(
                f"INSERT OR {on_conflict} INTO named_values VALUES (?, ?, ?, ?)",
                (space, name, value, None if seconds is None else now + seconds),
            )
            row = connection.execute(SELECT_ONE, (now, space, name)).fetchone()
        return row[0] if row else value
