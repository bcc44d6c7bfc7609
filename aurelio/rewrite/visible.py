"""What the model can see, as each entry of a request gets its form.

A *pointer target* names text that a pointer may lead to: `key` for a result shown in full, `key@position`
for one with gaps, and `key@written:` with a hash of the text for a call that wrote a file.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from aurelio.core.records import Form
from aurelio.rewrite.history import HistoryEntry, ToolResult
from aurelio.rewrite.totals import Totals

ANY_TOOL = "*"  # among a request's tools: every way back counts as offered


class VisibleHistory:
    """Copies share their entries, so an entry never changes once it has been added."""

    def __init__(self, tools: frozenset[str] = frozenset(), unaged: bool = False) -> None:
        self.tools = tools
        self.unaged = unaged  # the model has refused a history that was aged past its reasoning
        self.entries: list[HistoryEntry] = []
        self.totals = Totals()
        self.touched: set[int] = set()  # the messages in which this copy has resolved or aged an entry
        self._places: dict[str, int] = {}  # by key
        self._file_places: dict[str, tuple[int, ...]] = {}  # by the file's name
        self._call_places: dict[int | None, int] = {}  # the latest, by the call's digest

    def copy(self) -> "VisibleHistory":
        other = VisibleHistory(self.tools, self.unaged)
        other.entries, other.totals = self.entries.copy(), self.totals.copy()
        other._places, other._file_places = self._places.copy(), self._file_places.copy()
        other._call_places = self._call_places.copy()
        return other

    def latest_call(self, result: ToolResult, within: int) -> HistoryEntry | None:
        """The latest entry for the same call, among that many."""
        place = self._call_places.get(result.call_digest) if result.call_digest else None
        return None if place is None or len(self.entries) - place > within else self.entries[place]

    def naming(self, file_names: Iterable[str]) -> list[HistoryEntry]:
        """The reads and edits of files with those names, the latest first."""
        places: set[int] = set()
        for name in file_names:
            places.update(self._file_places.get(name, ()))
        return [self.entries[place] for place in sorted(places, reverse=True)]

    def replay(self, entry: HistoryEntry, forms: Sequence[Form]) -> bool:
        """Take the earliest form whose dependencies are here. Lists only grow, so the choice is stable."""
        for position, form in enumerate(forms):
            if self.unaged and form.aged_past_reasoning:
                form = form.changed(aged={})
            if not (form.targets or form.ways_back or form.aged) or self._allows(entry, form):
                self.add(entry, form, position)
                return True
        return False

    def add(self, entry: HistoryEntry, form: Form, position: int) -> None:
        if form.aged:
            self.age(form.aged)
        entry.form, entry.position, entry.aged = form, position, False
        place = self._places[entry.key] = len(self.entries)
        if entry.result:
            self._call_places[entry.result.call_digest] = place
            for name in entry.result.file_names:
                self._file_places[name] = (*self._file_places.get(name, ()), place)
        self.entries.append(entry)
        self.totals.add(entry)
        self.touched.add(entry.message)

    def age(self, forms: Mapping[str, Form]) -> None:
        for key, form in forms.items():
            if earlier := self._entry(key):
                aged = self.entries[self._places[key]] = replace(earlier, form=form, aged=True)
                self.totals.remove(earlier)
                self.totals.add(aged)
                self.touched.add(aged.message)

    def _entry(self, key: str) -> HistoryEntry | None:
        return self.entries[self._places[key]] if key in self._places else None

    def _allows(self, entry: HistoryEntry, form: Form) -> bool:
        if form.aged and entry.after_reasoning and not form.aged_past_reasoning:
            return False
        return (ANY_TOOL in self.tools or self.tools.issuperset(form.ways_back)) and all(
            self._sees(target, entry, form.aged) for target in form.targets
        )

    def _sees(self, target: str, entry: HistoryEntry, about_to_age: Mapping[str, Form]) -> bool:
        key, _, detail = target.partition("@")
        source = entry if key == entry.key else self._entry(key)
        if not source or not source.result:
            return False
        if detail.startswith("written:"):
            return target == written_target(source)
        if source is entry:
            return False
        form = about_to_age.get(key, source.form)
        return not form.hidden or (form is source.form and target == pointer_target(source))


def pointer_target(entry: HistoryEntry) -> str:
    """Empty for a result that has aged out."""
    if not entry.form.hidden:
        return entry.key
    return "" if entry.aged else f"{entry.key}@{entry.position}"


def written_target(entry: HistoryEntry) -> str:
    return f"{entry.key}@written:{entry.result.written_digest}" if entry.result else ""
