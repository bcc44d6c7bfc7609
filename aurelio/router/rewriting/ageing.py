"""Old results give way to stubs. Batches are rare, since each makes the provider cache the history anew."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from aurelio.core.instructions import is_instructions
from aurelio.core.records import Form
from aurelio.router.rewriting.policy import Situation, ageing_pays
from aurelio.router.rewriting.shortener import Shortener, untouchable
from aurelio.router.rewriting.slots import Answer, Slot, answered
from aurelio.router.rewriting.stubs import stubs

# A command's output is used at once or never. Files and pages are consulted for much longer.
OLD_OUTPUT_TURNS, OLD_TEXT_TURNS = 4, 30
IN_USE_TURNS = 10  # a file that was read or edited this recently is still being worked on
MIN_TURNS_BETWEEN = 12  # batches, unless the cache is cold or the budget is used up
MIN_TOKENS = 150
MIN_CODE_TOKENS = 300  # code is wanted again more often, and that costs a request however small it is
STUB_TOKENS = 60
SUMMARY_SLACK = 0.04  # of the window; see `_summary_fits`


@dataclass(frozen=True)
class Batch:
    going: list[tuple[Slot, Answer]]
    dependants: list[tuple[Slot, Answer]]


def choose(
    slots: Sequence[Slot], turn: int, situation: Situation, history_tokens: int, cold: bool
) -> Batch | None:
    """`slots` are the old ones, settled. `history_tokens` is what the messages take as they are sent now."""
    if not ageing_pays(situation, history_tokens, history_tokens, turn, cold):  # even if all of it went
        return None
    recent = takewhile(lambda slot: turn - slot.turn < MIN_TURNS_BETWEEN, reversed(slots[-200:]))
    just_aged = any(slot.form.aged for slot in recent)
    if just_aged and not cold and situation.fullness < 1:
        return None
    eligible = [
        (slot, slot.answer)
        for slot in slots
        if slot.form.tokens_after >= MIN_TOKENS and slot.turn < turn - 1 and slot.answer
    ]

    def pays(chosen: Sequence[tuple[Slot, Answer]], restored: int = 0) -> bool:
        removed = sum([slot.form.tokens_after for slot, _ in chosen]) - STUB_TOKENS * len(chosen) - restored
        return ageing_pays(situation, removed, history_tokens, turn, cold)

    if not pays(eligible):
        return None
    chosen = _outlived(slots, eligible, turn, situation.pressure)
    if not (pays(chosen) and pays(chosen := [pair for pair in chosen if _may_age(*pair, situation)])):
        return None
    dependants = _dependants(slots, chosen)
    restored = sum(slot.form.saved.get("dedup", 0) * 4 // 5 for slot, _ in dependants)
    if not pays(chosen, restored) or not _summary_fits(slots, chosen, situation):
        return None
    return Batch(chosen, dependants)


def forms_of(batch: Batch, slots: Sequence[Slot], shortener: Shortener) -> dict[str, Form]:
    forms = stubs(slots, batch.going, shortener)
    for slot, answer in batch.dependants:
        forms[slot.key] = shortener.standalone(slot, answer, "What it pointed to has aged out.")
    return forms


def _may_age(slot: Slot, answer: Answer, situation: Situation) -> bool:
    intent = answer.intent
    protected = intent.action in ("own", "brief") or any(map(is_instructions, intent.paths))
    small = slot.form.kind in ("file", "search") and slot.form.tokens_after < MIN_CODE_TOKENS
    return not (
        protected or small or slot.form.refetches == "ageing" or untouchable(answer, situation.profile)
    )


def _outlived(
    slots: Sequence[Slot], eligible: Sequence[tuple[Slot, Answer]], turn: int, pressure: float
) -> list[tuple[Slot, Answer]]:
    """What a later result replaced, and what is old and not about a file that is still in use."""
    recent = takewhile(lambda slot: slot.turn > turn - IN_USE_TURNS, reversed(slots))
    in_use = {name for _, answer in answered(recent) for name in answer.file_names}
    latest = {slot.answer.subject: slot for slot in slots if slot.answer}
    # As the budget runs out, a re-fetch is the lesser evil.
    old_text_turns = OLD_TEXT_TURNS - round(pressure * (OLD_TEXT_TURNS - OLD_OUTPUT_TURNS))
    chosen = []
    for slot, answer in eligible:
        successor = latest[answer.subject]
        superseded = successor is not slot and successor.form.tokens_before * 2 > slot.form.tokens_before
        old_at = old_text_turns if slot.form.kind in ("file", "other") else OLD_OUTPUT_TURNS
        if superseded or (turn - slot.turn >= old_at and in_use.isdisjoint(answer.file_names)):
            chosen.append((slot, answer))
    return chosen


def _dependants(slots: Sequence[Slot], chosen: Sequence[tuple[Slot, Answer]]) -> list[tuple[Slot, Answer]]:
    """The results that stay, and point into one that goes. They will be shown in full."""
    going = {slot.key for slot, _ in chosen}
    return [
        (slot, answer)
        for slot, answer in answered(slots)
        if slot.key not in going
        and any(t.partition("@")[0] in going and "@written:" not in t for t in slot.form.targets)
    ]


def _summary_fits(slots: Sequence[Slot], chosen: Sequence[tuple[Slot, Answer]], situation: Situation) -> bool:
    """An agent that flattens its history for a summary sends the start of every result, aged or not.

    It does so when the reported usage nears the window, so the flat text must not be much larger than ours.
    """
    kept_chars = chosen[0][1].agent.summary_result_chars
    if kept_chars is None:
        return True
    going = {slot.key for slot, _ in chosen}
    excess = sum(
        slot.form.tokens_before * min(1, kept_chars / max(1, answer.chars))
        - (STUB_TOKENS if slot.key in going else slot.form.tokens_after)
        for slot, answer in answered(slots)
    )
    return excess <= SUMMARY_SLACK * situation.prices.window
