"""Which results the model would have had to fetch again, judged by what it went on to use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aurelio.core.records import Form
from aurelio.replay.needs import Needs, holds, names_in
from aurelio.rewrite.history import HistoryEntry, with_results


@dataclass
class SentResult:
    original: str
    form: Form

    @property
    def text(self) -> str:
        return self.original if self.form.texts is None else "\n".join(self.form.texts)


class ShownText:
    """What the model can see, as a conversation grows."""

    def __init__(self) -> None:
        self._results: dict[str, SentResult] = {}
        self._other: list[str] = []  # prose, calls, and results that were fetched again
        self._visible: set[str] = set()
        self._sources: dict[str, SentResult] = {}  # the latest result that each name is in

    def advance(self, said: str, entries: Sequence[HistoryEntry]) -> None:
        self._see(said)
        edited = False
        for entry, result in with_results(entries):
            if sent := self._results.get(entry.key):
                edited = edited or sent.form.texts != entry.form.texts
                sent.form = entry.form
                continue
            sent = self._results[entry.key] = SentResult("\n".join(result.texts), entry.form)
            self._sources |= dict.fromkeys(names_in(sent.original), sent)
            self._visible |= names_in(sent.text)
        if edited:
            self._visible = {name for text in self._texts() for name in names_in(text)}

    def fetch(self, needs: Needs) -> Iterator[Form]:
        """The forms that hid something needed. Their originals are visible from here on."""
        for sent in self._missing(needs):
            self._see(sent.original)
            yield sent.form

    def _missing(self, needs: Needs) -> Iterator[SentResult]:
        for name in sorted(needs.names):
            if name not in self._visible and name in self._sources:
                yield self._sources[name]
        # An edit needs its quotation in one place: pieces in two results do not count.
        for quote in needs.quotes:
            if not any(holds(text, quote) for text in self._texts()):
                latest_first = reversed(self._results.values())
                if source := next((sent for sent in latest_first if holds(sent.original, quote)), None):
                    yield source

    def _texts(self) -> Iterator[str]:
        yield from (sent.text for sent in reversed(self._results.values()))
        yield from self._other

    def _see(self, text: str) -> None:
        self._other.append(text)
        self._visible |= names_in(text)
