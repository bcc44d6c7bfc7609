"""The store's forms, with a copy in memory that also carries traffic through an outage."""

import logging
import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from aurelio.core.breaker import CircuitBreaker
from aurelio.core.errors import StoreError
from aurelio.core.memo import Memo
from aurelio.core.records import Form, NewForm, Original
from aurelio.core.store import Store

MEMO_BYTES = 16 << 20
MAX_UNWRITTEN = 10_000
SLOW_FAILURE_SECONDS = 0.5
REST_SECONDS = 3.0  # after a slow failure, so that a locked store delays one request and not all
PATIENCE_SECONDS, RETRY_SECONDS = 5.0, 0.1  # from the start of an outage; enough for Redis to restart
CONTROL, RECALLED = "control", "recalled"
RECALLED_SECONDS = 30 * 86400

log = logging.getLogger(__name__)


class Ledger:
    def __init__(self, store: Store, shared: bool = False) -> None:
        self._patience = PATIENCE_SECONDS if shared else 0.0
        self.epoch = object()  # replaced whenever a list of forms may have changed, and not just grown
        self._reads, self._writes = CircuitBreaker(), CircuitBreaker()
        self._results, self._values = store.results, store.values
        self._known: Memo[str, list[Form]] = Memo(MEMO_BYTES)
        self._unwritten: list[tuple[str, NewForm]] = []
        self._used: set[str] = set()
        self._control: dict[str, bytes] = {}
        self._lock = threading.Lock()

    def is_paused(self) -> bool:
        """Also notices that another process deleted records. In an outage, the last answer stands."""
        with suppress(StoreError):
            control = self._values.items(CONTROL)
            if control.get("deleted") != self._control.get("deleted"):
                self._known.clear()
                self.epoch = object()
            self._control = control
        return self._control.get("paused") == b"1"

    def set_paused(self, paused: bool) -> None:
        self._values.put(CONTROL, "paused", b"1" if paused else b"0")

    def remembered(self, keys: Sequence[str]) -> dict[str, list[Form]]:
        """The forms that are known without asking the store."""
        known = self._known.get
        return {key: forms for key in keys if (forms := known(key))}

    def forms(self, keys: Sequence[str], patient: Sequence[str] = ()) -> tuple[dict[str, list[Form]], bool]:
        """The forms of those keys that have any, and whether a key's absence means that it has none.

        For a `patient` key, which another server may have sent, it is worth sitting out a short outage.
        """
        found = self.remembered(keys)
        if len(found) == len(keys):
            return found, True
        from tenacity import Retrying, retry_if_exception_type, wait_fixed

        def gives_up(_: object) -> bool:
            self._reads.failed()
            return self._reads.failing_seconds >= self._patience or all(key in found for key in patient)

        retrying = Retrying(
            retry=retry_if_exception_type(StoreError),
            stop=gives_up,
            wait=wait_fixed(RETRY_SECONDS),
            reraise=True,
        )
        try:
            stored = retrying(self._results.forms, [key for key in keys if key not in found])
        except StoreError:
            return found, False
        self._reads.succeeded()
        return found | self._remember(stored), True

    def record(self, owner: str, entries: Sequence[NewForm]) -> dict[str, list[Form]]:
        """The keys' lists afterwards, in which another writer may have come first. Raises StoreError."""
        started = time.monotonic()
        if self._writes.open_seconds:
            raise StoreError("The store failed a moment ago.")
        try:
            stored = self._results.append(owner, entries)
        except StoreError as error:
            if time.monotonic() - started > SLOW_FAILURE_SECONDS:
                self._writes.failed(REST_SECONDS)
            if not self._unwritten:
                log.warning("New results go whole until the store is back. %s", error)
            raise
        self._write_what_waited()
        return self._remember(stored)

    def record_later(self, owner: str, entries: Sequence[NewForm]) -> None:
        """Keep in memory what was sent during an outage."""
        for entry in entries:
            self._remember({entry.key: [*(self._known.get(entry.key) or []), entry.form]})
        with self._lock:
            self._unwritten += [(owner, entry) for entry in entries][: MAX_UNWRITTEN - len(self._unwritten)]

    def original(self, owner: str, recall_id: str) -> Original | None:
        return self._results.original(owner, recall_id)

    def note_recall(self, owner: str, recall_id: str) -> None:
        with suppress(StoreError):
            self._values.put(RECALLED, f"{owner}/{recall_id}", b"1", RECALLED_SECONDS)

    def was_recalled(self, owner: str, recall_id: str) -> bool:
        return self._values.get(RECALLED, f"{owner}/{recall_id}") is not None

    def note_use(self, keys: Sequence[str]) -> None:
        with self._lock:
            self._used.update(keys)

    def flush(self) -> None:
        """Tell the store which keys were used, and what was sent while it was away."""
        with self._lock:
            used, self._used = list(self._used), set()
        for key in used:
            self._known.get(key)  # a known prefix asks for none of its forms, but an outage may need them
        try:
            if used:
                self._results.touch(used, time.time())
        except StoreError:
            self.note_use(used)
        self._write_what_waited()

    def sweep(self, unused_since: float, max_bytes: int) -> int:
        self.flush()
        return self._announce(self._results.sweep(unused_since, max_bytes))

    def purge(self, owner: str | None = None) -> int:
        return self._announce(self._results.purge(owner))

    def _announce(self, deleted: int) -> int:
        """Servers must drop their copies, or they would send gaps whose originals are gone."""
        if deleted:
            self._values.put(CONTROL, "deleted", secrets.token_bytes(8))
        return deleted

    def _write_what_waited(self) -> None:
        with self._lock:
            waiting, self._unwritten = self._unwritten, []
        try:
            for owner in {owner for owner, _ in waiting}:
                self._remember(self._results.append(owner, [e for who, e in waiting if who == owner]))
                self.epoch = object()  # another server may have come first
        except StoreError:
            with self._lock:
                self._unwritten[:0] = waiting

    def _remember(self, lists: dict[str, list[Form]]) -> dict[str, list[Form]]:
        for key, forms in lists.items():
            self._known.put(key, forms, sum(map(_size, forms)))
        return lists


def _size(form: Form) -> int:
    return sum(map(len, form.texts or ())) + 100 * len(form.hidden) + sum(map(_size, form.aged.values()))
