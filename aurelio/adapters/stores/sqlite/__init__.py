"""The store in one SQLite file, which users can open with any SQLite tool."""

from pathlib import Path

from aurelio.adapters.stores.sqlite.database import Database
from aurelio.adapters.stores.sqlite.history import SqliteHistory
from aurelio.adapters.stores.sqlite.results import SqliteResults
from aurelio.adapters.stores.sqlite.values import SqliteValues


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._database = Database(path)
        self.values = SqliteValues(self._database)
        self.results = SqliteResults(self._database)
        self.history = SqliteHistory(self._database)

    def check(self) -> list[str]:
        problems = []
        with self._database.writing() as connection:
            connection.execute("DELETE FROM named_values WHERE expires < strftime('%s')")
        with self._database.reading() as connection:
            if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                problems.append(f"{self.path} is damaged. Restore a backup, or move it aside to start anew.")
        if self.path.stat().st_mode & 0o077:
            problems.append(f"Other users can read {self.path}. Run: chmod 600 {self.path}")
        return problems

    def scrub(self) -> None:
        self._database.checkpoints.erase_log()
        self._database.reserve.refill()

    def close(self) -> None:
        self._database.close()
