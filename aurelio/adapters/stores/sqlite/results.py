"""The ledger's records. Last use has a table of its own, so that noting it rewrites no large row."""

import json
import sqlite3
import zlib
from collections.abc import Sequence

import msgspec

from aurelio.adapters.stores.sqlite.database import Database, execute_for
from aurelio.core.records import RECALL_ID_LENGTH, Form, NewForm, Original

AMONG = "key IN (SELECT value FROM json_each(?))"
DELETE_KEY = ("DELETE FROM forms WHERE key = ?", "DELETE FROM keys WHERE key = ?")
# A key's depth is the size of it and of all that its owner used since. The deepest keys go first.
BEYOND_SIZE = """
SELECT key FROM (
    SELECT key, sum(bytes) OVER (ORDER BY depth, key) AS kept FROM (
        SELECT key, bytes, sum(bytes) OVER (PARTITION BY owner ORDER BY used DESC, key) AS depth FROM keys
        WHERE (SELECT sum(bytes) FROM keys) > ?1
    )
) WHERE kept > ?1
"""

_decode_form = msgspec.json.Decoder(Form).decode


class SqliteResults:
    def __init__(self, database: Database) -> None:
        self._database = database

    def forms(self, keys: Sequence[str]) -> dict[str, list[Form]]:
        with self._database.reading() as connection:
            return _forms(connection, keys)

    def append(self, owner: str, entries: Sequence[NewForm]) -> dict[str, list[Form]]:
        rows = [(entry, msgspec.json.encode(entry.form), _pack(entry.original)) for entry in entries]
        with self._database.writing() as connection:
            lists = _forms(connection, [entry.key for entry in entries])
            forms, keys = list[tuple[object, ...]](), list[tuple[object, ...]]()
            for entry, form, original in rows:
                if entry.position == len(lists.get(entry.key, ())):
                    lists.setdefault(entry.key, []).append(entry.form)
                    forms.append((entry.key, entry.position, form, original))
                    keys.append((entry.key, owner, entry.form.created, len(form) + len(original or b"")))
            execute_for(connection, "INSERT INTO forms {values}", forms)
            execute_for(
                connection,
                "INSERT INTO keys {values} ON CONFLICT (key)"
                " DO UPDATE SET used = max(used, excluded.used), bytes = bytes + excluded.bytes",
                keys,
            )
            return lists

    def original(self, owner: str, recall_id: str) -> Original | None:
        if len(recall_id) != RECALL_ID_LENGTH:
            return None
        with self._database.reading() as connection:
            row = connection.execute(
                "SELECT original FROM keys JOIN forms USING (key)"
                " WHERE keys.key >= ?1 AND keys.key < ?1 || char(127) AND owner = ?2 AND original NOT NULL",
                (recall_id, owner),
            ).fetchone()
            return msgspec.json.decode(zlib.decompress(row[0]), type=Original) if row else None

    def inventory(self) -> list[tuple[str, str, float]]:
        with self._database.reading() as connection:
            return connection.execute("SELECT key, owner, used FROM keys").fetchall()

    def touch(self, keys: Sequence[str], now: float) -> None:
        with self._database.writing() as connection:
            connection.execute(f"UPDATE keys SET used = max(used, ?) WHERE {AMONG}", (now, json.dumps(keys)))

    def sweep(self, unused_since: float, max_bytes: int) -> int:
        deleted = self._database.delete("SELECT key FROM keys WHERE used < ?", (unused_since,), DELETE_KEY)
        deleted += self._database.delete(BEYOND_SIZE, (max_bytes,), DELETE_KEY)
        self._database.reserve.refill()
        return deleted

    def purge(self, owner: str | None = None) -> int:
        self._database.reserve.release()  # the rest of a purge needs room too; `scrub` refills it
        deleted = self._database.delete(
            "SELECT key FROM keys WHERE ?1 IS NULL OR owner = ?1", (owner,), DELETE_KEY
        )
        self._database.checkpoints.erase_log()
        return deleted


def _forms(connection: sqlite3.Connection, keys: Sequence[str]) -> dict[str, list[Form]]:
    found: dict[str, list[Form]] = {}
    # For one key, the usual case, `json_each` takes several times as long.
    match, wanted = ("key = ?", keys[0]) if len(keys) == 1 else (AMONG, json.dumps(keys))
    query = f"SELECT key, form FROM forms WHERE {match} ORDER BY key, position"
    for key, form in connection.execute(query, (wanted,)).fetchall():
        found.setdefault(key, []).append(_decode_form(form))
    return found


def _pack(original: Original | None) -> bytes | None:
    return zlib.compress(msgspec.json.encode(original), 1) if original else None
