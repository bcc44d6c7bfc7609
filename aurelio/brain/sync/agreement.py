"""The record of how both sides had each file after the last sync."""

from pathlib import Path

import msgspec

from aurelio.brain.folders import digest_of
from aurelio.brain.sync.protocol import VERSION, Digests
from aurelio.brain.sync.tree import SyncTree, is_synced
from aurelio.core.home import write_atomically


class Agreement(msgspec.Struct):
    """It holds only while the server shows the same receipt.

    A server that was rolled back would otherwise seem to have edited its files back.
    """

    version: int = VERSION
    receipt: str = ""
    files: Digests = {}
    in_git: Digests = {}  # the server's digests of the files that Git owns here


class Agreements:
    """A folder's records: this server's, and those of version 1 that have not been migrated yet."""

    def __init__(self, tree: SyncTree) -> None:
        self._tree = tree
        self.old = {path: found for path in tree.state.glob("agreed-*") if (found := _read(path))}
        self.migrating: Agreement | None = None
        self._migrated: list[Path] = []

    def select(self, server: str, workspace: str, old_key: str, old_receipt: str) -> Agreement | None:
        """Version 1 knew a server by its address. If that has changed, the receipt still tells."""
        self._file = self._tree.state_file(f"synced-{digest_of(f'{server} {workspace}'.encode())}")
        for path, record in list(self.old.items()):
            if record.receipt == old_receipt or path.name == f"agreed-{digest_of(old_key.encode())}":
                self._migrated.append(path)
                del self.old[path]
                if self.migrating is None or record.receipt == old_receipt:
                    self.migrating = record
        return _read(self._file)

    def names_with_other_servers(self) -> set[str]:
        return {name for record in self.old.values() for name in record.files}

    def save(self, agreement: Agreement, drop_others: bool) -> None:
        write_atomically(self._file, msgspec.json.encode(agreement))
        for path in (*self._migrated, *(self.old if drop_others else ())):
            path.unlink(missing_ok=True)


def _read(path: Path) -> Agreement | None:
    try:
        record = msgspec.json.decode(path.read_bytes(), type=Agreement)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    record.files = {name: digest for name, digest in record.files.items() if is_synced(name)}
    return record
