"""What rewriting did to one request."""

from msgspec import Struct, field

from aurelio.adapters.wire.transcript import Transcript
from aurelio.rewrite.cache.lifetime import CacheTurn
from aurelio.rewrite.history import HistoryEntry
from aurelio.rewrite.totals import Totals


class Outcome(Struct):
    items: list[bytes] = field(default_factory=list)  # its messages, or none if they go as they came
    paused: bool = False
    entries: list[HistoryEntry] = field(default_factory=list)
    totals: Totals = field(default_factory=Totals)  # of those entries
    first_sent: list[HistoryEntry] = field(default_factory=list)  # those whose form was decided now
    events: dict[str, float] = field(default_factory=dict)  # for the tallies
    aged_from: int | None = None  # the first message that ageing has just changed

    def cache_turn(self, transcript: Transcript, now: float) -> CacheTurn:
        saved, messages = sum(self.totals.saved.values()), transcript.messages
        typed = len(messages) > 2 and messages[-1].role == "user" and not messages[-1].results
        estimate, net = transcript.chars // 4 - saved, saved - sum(self.totals.lost.values())
        return CacheTurn(now, len(messages), estimate, net, self.aged_from, typed)

    def count(self, event: str, times: int = 1) -> None:
        if times:
            self.events[event] = self.events.get(event, 0) + times
