"""What the model can see, as a walk through a request's slots settles each one's form.

A *sight* names text that a pointer may lead to. A result shown in full gives its key; one with gaps gives
`key@position`; a call that wrote a file gives `key@written:` and a hash of that text.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from aurelio.core.records import Form
from aurelio.router.rewriting.slots import Slot
from aurelio.router.rewriting.totals import Totals


class Context:
    """Copies share their slots, so a slot never changes once it has been added."""

    def __init__(self, tools: frozenset[str] = frozenset()) -> None:
        self.tools = tools
        self.slots: list[Slot] = []
        self.totals = Totals()
        self.touched: set[int] = set()  # the messages in which this copy has settled or aged a slot
        self._places: dict[str, int] = {}  # by key
        self._file_places: dict[str, tuple[int, ...]] = {}  # by the file's name

    def copy(self) -> "Context":
        other = Context(self.tools)
        other.slots, other.totals = self.slots.copy(), self.totals.copy()
        other._places, other._file_places = self._places.copy(), self._file_places.copy()
        return other

    def naming(self, file_names: Iterable[str]) -> list[Slot]:
        """The reads and edits of files with those names, the latest first."""
        places: set[int] = set()
        for name in file_names:
            places.update(self._file_places.get(name, ()))
        return [self.slots[place] for place in sorted(places, reverse=True)]

    def replay(self, slot: Slot, forms: Sequence[Form]) -> bool:
        """Take the earliest form whose dependencies are here. Lists only grow, so the choice is stable."""
        for position, form in enumerate(forms):
            if not (form.targets or form.ways_back or form.aged) or self._allows(slot, form):
                self.add(slot, form, position)
                return True
        return False

    def add(self, slot: Slot, form: Form, position: int) -> None:
        if form.aged:
            self.age(form.aged)
        slot.form, slot.position, slot.aged = form, position, False
        place = self._places[slot.key] = len(self.slots)
        for name in slot.answer.file_names if slot.answer else ():
            self._file_places[name] = (*self._file_places.get(name, ()), place)
        self.slots.append(slot)
        self.totals.add(slot)
        self.touched.add(slot.message)

    def age(self, forms: Mapping[str, Form]) -> None:
        for key, form in forms.items():
            if earlier := self._slot(key):
                aged = self.slots[self._places[key]] = replace(earlier, form=form, aged=True)
                self.totals.remove(earlier)
                self.totals.add(aged)
                self.touched.add(aged.message)

    def _slot(self, key: str) -> Slot | None:
        return self.slots[self._places[key]] if key in self._places else None

    def _allows(self, slot: Slot, form: Form) -> bool:
        if form.aged and slot.after_reasoning and not form.aged_past_reasoning:
            return False
        return self.tools.issuperset(form.ways_back) and all(
            self._sees(target, slot, form.aged) for target in form.targets
        )

    def _sees(self, target: str, slot: Slot, about_to_age: Mapping[str, Form]) -> bool:
        key, _, detail = target.partition("@")
        source = slot if key == slot.key else self._slot(key)
        if not source or not source.answer:
            return False
        if detail.startswith("written:"):
            return target == written_sight(source)
        if source is slot:
            return False
        form = about_to_age.get(key, source.form)
        return not form.hidden or (form is source.form and target == sight(source))


def sight(slot: Slot) -> str:
    """Empty for a result that has aged out."""
    if not slot.form.hidden:
        return slot.key
    return "" if slot.aged else f"{slot.key}@{slot.position}"


def written_sight(slot: Slot) -> str:
    return f"{slot.key}@written:{slot.answer.written_digest}" if slot.answer else ""
