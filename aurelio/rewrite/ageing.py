"""Old results give way to stubs. Batches are rare, since each makes the provider cache the history anew."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter

from msgspec import Struct

from aurelio.core.instructions import is_instructions
from aurelio.core.records import Form
from aurelio.rewrite.history import HistoryEntry, ToolResult, with_results
from aurelio.rewrite.policy import PolicyInput, ageing_pays
from aurelio.rewrite.shortener import Shortener, untouchable
from aurelio.rewrite.stubs import stubs

# A command's output is used at once or never. Files, searches and pages are consulted for much longer.
OLD_OUTPUT_TURNS, OLD_TEXT_TURNS = 4, 30
IN_USE_TURNS, EDITED_TURNS = 10, 60  # a file that was read, or edited, this recently is still being worked on
MIN_TURNS_BETWEEN = 12  # batches, unless the cache is cold or the budget is used up
MIN_TOKENS = 150
MIN_CODE_TOKENS = 300  # code is wanted again more often, and that costs a request however small it is
STUB_TOKENS = 60
SUMMARY_SLACK = 0.04  # of the window; see `_summary_fits`


class Batch(Struct, frozen=True):
    going: list[tuple[HistoryEntry, ToolResult]]
    dependants: list[tuple[HistoryEntry, ToolResult]]


def choose(
    entries: Sequence[HistoryEntry],
    turn: int,
    policy_input: PolicyInput,
    history_tokens: int,
    cold: bool,
    first_message: int = 0,
) -> Batch | None:
    """`entries` are the old ones. `history_tokens` is what the messages take as they are sent now.

    Results before `first_message` stay, so that the cache entry that holds them is still read.
    """
    if not ageing_pays(policy_input, history_tokens, history_tokens, turn, cold):  # even if all of it went
        return None
    just_aged = any(entry.form.aged for entry in _within(entries, turn, MIN_TURNS_BETWEEN)[-200:])
    if just_aged and not cold and policy_input.fullness < 1:
        return None
    eligible = [
        (entry, entry.result)
        for entry in entries
        if entry.form.tokens_after >= MIN_TOKENS
        and entry.turn < turn - 1
        and entry.result
        and entry.message >= first_message
    ]

    def pays(chosen: Sequence[tuple[HistoryEntry, ToolResult]], restored: int = 0) -> bool:
        removed = sum([entry.form.tokens_after for entry, _ in chosen]) - STUB_TOKENS * len(chosen) - restored
        return ageing_pays(policy_input, removed, history_tokens, turn, cold)

    if not pays(eligible):
        return None
    chosen = _outlived(entries, eligible, turn, policy_input.pressure)
    if not (pays(chosen) and pays(chosen := [pair for pair in chosen if _may_age(*pair, policy_input)])):
        return None
    dependants = _dependants(entries, chosen)
    restored = sum(entry.form.saved.get("dedup", 0) * 4 // 5 for entry, _ in dependants)
    if not pays(chosen, restored) or not _summary_fits(entries, chosen, policy_input):
        return None
    return Batch(chosen, dependants)


def forms_of(batch: Batch, entries: Sequence[HistoryEntry], shortener: Shortener) -> dict[str, Form]:
    forms = stubs(entries, batch.going, shortener)
    for entry, result in batch.dependants:
        forms[entry.key] = shortener.standalone(entry, result, "What it pointed to has aged out.")
    return forms


def _within(entries: Sequence[HistoryEntry], turn: int, turns: int) -> Sequence[HistoryEntry]:
    """Those that are fewer turns old than that."""
    return entries[bisect_right(entries, turn - turns, key=attrgetter("turn")) :]


def _may_age(entry: HistoryEntry, result: ToolResult, policy_input: PolicyInput) -> bool:
    intent = result.intent
    protected = intent.action in ("own", "brief") or any(map(is_instructions, intent.paths))
    small = entry.form.kind in ("file", "search") and entry.form.tokens_after < MIN_CODE_TOKENS
    return not (
        protected or small or entry.form.refetches == "ageing" or untouchable(result, policy_input.profile)
    )


def _outlived(
    entries: Sequence[HistoryEntry],
    eligible: Sequence[tuple[HistoryEntry, ToolResult]],
    turn: int,
    pressure: float,
) -> list[tuple[HistoryEntry, ToolResult]]:
    """What a later result replaced, and what is old and not about a file that is still in use."""
    in_use: set[str] = set()
    for entry in _within(entries, turn, IN_USE_TURNS if pressure else EDITED_TURNS):
        if (result := entry.result) and (turn - entry.turn < IN_USE_TURNS or result.intent.action == "edit"):
            in_use |= result.file_names
    latest = {entry.result.subject: entry for entry in entries if entry.result}
    # As the budget runs out, a re-fetch is the lesser evil.
    old_text_turns = OLD_TEXT_TURNS - round(pressure * (OLD_TEXT_TURNS - OLD_OUTPUT_TURNS))
    chosen = []
    for entry, result in eligible:
        successor = latest[result.subject]
        superseded = successor is not entry and successor.form.tokens_before * 2 > entry.form.tokens_before
        # `exact` covers files that a shell command printed among other things.
        is_text = entry.form.kind in ("file", "search", "other") or result.intent.exact
        old_at = old_text_turns if is_text else OLD_OUTPUT_TURNS
        if superseded or (turn - entry.turn >= old_at and in_use.isdisjoint(result.file_names)):
            chosen.append((entry, result))
    return chosen


def _dependants(
    entries: Sequence[HistoryEntry], chosen: Sequence[tuple[HistoryEntry, ToolResult]]
) -> list[tuple[HistoryEntry, ToolResult]]:
    """The results that stay, and point into one that goes. They will be shown in full."""
    going = {entry.key for entry, _ in chosen}
    return [
        (entry, result)
        for entry, result in with_results(entries)
        if entry.key not in going
        and any(t.partition("@")[0] in going and "@written:" not in t for t in entry.form.targets)
    ]


def _summary_fits(
    entries: Sequence[HistoryEntry],
    chosen: Sequence[tuple[HistoryEntry, ToolResult]],
    policy_input: PolicyInput,
) -> bool:
    """An agent that flattens its history for a summary sends the start of every result, aged or not.

    It does so when the reported usage nears the window, so the flat text must not be much larger than ours.
    """
    kept_chars = chosen[0][1].agent.summary_result_chars
    if kept_chars is None:
        return True
    going = {entry.key for entry, _ in chosen}
    excess = sum(
        entry.form.tokens_before * min(1, kept_chars / max(1, result.chars))
        - (STUB_TOKENS if entry.key in going else entry.form.tokens_after)
        for entry, result in with_results(entries)
    )
    return excess <= SUMMARY_SLACK * policy_input.prices.window
