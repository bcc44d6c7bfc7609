"""Counting and logging, in batches on a thread of its own, so that no request waits for it."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from aurelio.core.errors import StoreError
from aurelio.core.home import Home
from aurelio.core.records import HOUR, RequestRecord, Tally, add_counts
from aurelio.core.store import History
from aurelio.core.tools import Caller
from aurelio.rewrite.history import HistoryEntry
from aurelio.rewrite.ledger import Ledger
from aurelio.stats.accounting import account
from aurelio.stats.labels import Labeller
from aurelio.stats.prompts import RecentPrompts

if TYPE_CHECKING:
    from aurelio.router.exchange import Exchange

BATCH_SECONDS = 0.25
HURRY_BYTES = 16 << 20  # with more bodies than this waiting, they are counted at once and without their parts
MAX_UNWRITTEN = 20_000  # records kept through an outage

log = logging.getLogger(__name__)


class RequestLog:
    def __init__(self, history: History, ledger: Ledger, home: Home) -> None:
        self.observers: list[Callable[[Exchange], None]] = []
        self.after_batch: list[Callable[[], None]] = []  # they must not raise
        self._history, self._ledger = history, ledger
        self._prompts, self._labeller = RecentPrompts(history), Labeller(home)
        self._exchanges: deque[Exchange] = deque()
        self._counted: deque[tuple[float, Caller, str, Mapping[str, float]]] = deque()
        self._records: deque[RequestRecord] = deque(maxlen=MAX_UNWRITTEN)
        self._tallies: dict[tuple[int, str, str, str], dict[str, float]] = {}
        self._bytes_added = self._bytes_done = 0
        self._flushing = threading.Lock()
        self._has_work, self._hurry = threading.Event(), threading.Event()
        self._closed = False
        threading.Thread(target=self._run, name="request-log", daemon=True).start()

    def add(self, exchange: "Exchange") -> None:
        exchange.body = b""
        self._exchanges.append(exchange)
        self._bytes_added += exchange.size
        self._wake()
        if self._behind:
            self._hurry.set()

    def count(self, caller: Caller, counts: Mapping[str, float]) -> None:
        self._counted.append((time.time(), caller, "", counts))
        self._wake()

    def flush(self) -> None:
        """Write everything so far. If the store is away, it waits in memory for the next time."""
        with self._flushing:
            self._labeller.begin_batch()
            for _ in range(len(self._exchanges)):
                self._settle(self._exchanges.popleft())
            for step in self.after_batch:
                step()
            for _ in range(len(self._counted)):
                moment, caller, model, counts = self._counted.popleft()
                group = (int(moment // HOUR * HOUR), caller.owner, caller.agent, model)
                add_counts(self._tallies.setdefault(group, {}), counts)
            try:
                self._write()
            except StoreError as error:
                log.debug("Statistics wait for the store. %s", error)

    def close(self) -> None:
        self._closed = True
        self._has_work.set()
        self.flush()
        self._ledger.flush()

    @property
    def _behind(self) -> bool:
        return self._bytes_added - self._bytes_done > HURRY_BYTES

    def _wake(self) -> None:
        if not self._has_work.is_set():
            self._has_work.set()

    def _run(self) -> None:
        while True:
            self._has_work.wait(timeout=2 if self._tallies else None)
            self._hurry.wait(BATCH_SECONDS)
            self._has_work.clear()
            self._hurry.clear()
            if self._closed:
                return
            self.flush()

    def _settle(self, exchange: "Exchange") -> None:
        for step in (self._account, *self.observers):
            try:
                step(exchange)
            except Exception as error:
                log.error("Request %s was not fully recorded, after a %s.", exchange.id, type(error).__name__)
        self._bytes_done += exchange.size

    def _account(self, exchange: "Exchange") -> None:
        record = exchange.record = account(exchange, self._prompts, with_parts=not self._behind)
        self._records.append(record)
        self._counted.append((exchange.time, exchange.caller, record.model, record.counts))
        record.label = self._labeller.label(exchange, record.model)
        if exchange.outcome and _first_this_minute(exchange.outcome.entries, exchange.time):
            self._ledger.note_use([entry.key for entry in exchange.outcome.entries])

    def _write(self) -> None:
        if self._records:
            self._history.log(list(self._records))
            self._records.clear()
        if self._tallies:
            self._history.add_tallies([Tally(*group, counts) for group, counts in self._tallies.items()])
            self._tallies.clear()


def _first_this_minute(entries: Sequence[HistoryEntry], now: float) -> bool:
    """A history's use is noted once a minute. Its latest forms show when it was last sent."""
    for entry in reversed(entries):
        if entry.form.created != now:
            return entry.form.created // 60 != now // 60
    return False
