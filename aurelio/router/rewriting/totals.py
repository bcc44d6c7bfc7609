"""Sums over a request's settled slots, kept as they settle, so that a turn does not add up its history."""

from msgspec import Struct, structs

from aurelio.router.rewriting.policy import CALL_TOKENS
from aurelio.router.rewriting.slots import Slot


class Totals(Struct):
    measured_chars: int = 0  # of the results that have a token count, as they came
    measured_tokens: int = 0  # of the same results, as they are sent
    unmeasured: dict[str, tuple[str, ...]] = {}  # the texts of the others, by key
    rewritten: int = 0  # results that are not sent whole
    refetches: int = 0  # of what outlines and disclosure hid
    saved: dict[str, int] = {}  # tokens, by stage
    lost: dict[str, int] = {}  # to fetching again what a stage hid

    def add(self, slot: Slot, times: int = 1) -> None:
        form, answer = slot.form, slot.answer
        if answer and form.tokens_before:
            self.measured_chars += times * answer.chars
            self.measured_tokens += times * form.tokens_after
        elif answer and times > 0:
            self.unmeasured[slot.key] = answer.texts
        elif answer:
            del self.unmeasured[slot.key]
        if answer and form.texts is not None:
            self.rewritten += times
        for stage, saved in form.saved.items():
            self.saved[stage] = self.saved.get(stage, 0) + times * saved
        if stage := form.refetches:
            self.refetches += times * (stage in ("outline", "disclose"))
            self.lost[stage] = self.lost.get(stage, 0) + times * (form.tokens_before + CALL_TOKENS)

    def remove(self, slot: Slot) -> None:
        self.add(slot, -1)

    def copy(self) -> "Totals":
        return structs.replace(
            self, unmeasured=self.unmeasured.copy(), saved=self.saved.copy(), lost=self.lost.copy()
        )
