"""Replaying files, and adding their scores up."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from aurelio.adapters.agents.shared.history import read_history
from aurelio.core.errors import InputError
from aurelio.core.records import add_counts
from aurelio.core.settings.rewriting import Paradigm, Profile
from aurelio.replay.carryover import Carryover, RequestTimeline, carryovers
from aurelio.replay.scoring import Score, Share, score
from aurelio.replay.script import Script
from aurelio.stats.summary import SAVING_CAUSES, BillLine, MissSummary, bill_by_category, misses_by_cause

MAX_PROCESSES = 8
FILES_PER_PROCESS = 4  # fewer do not pay for loading a tokenizer
LIMITS = (
    "The recorded turns are fixed: a model that saw the shorter results might have acted differently.",
    "A re-fetch is charged when a later turn uses a name, or quotes text, that was hidden. Text that the "
    "model only needed to understand leaves no trace, so outline, disclose and ageing look better than they "
    "are.",
    "Only input is billed, with o200k token counts, list prices and the provider's published cache rules. "
    "The agent's cache markers are taken to be where it usually puts them.",
    "A system prompt that was not recorded is sized from the provider's first count, or else assumed.",
    "Aurelio's recall tool is assumed to be attached, and its schema is charged on every request.",
)


@dataclass
class ReplayedFile:
    scores: list[Score] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    without_results: int = 0  # conversations in which there is nothing to rewrite
    other_files: int = 0
    copied_requests: int = 0  # which a fork shares with its original, and which count there


@dataclass(frozen=True)
class Part:
    """Percentages are of the whole input bill, so the parts of a paradigm add up."""

    result_tokens_saved: int
    gross_percent: float
    net_percent: float
    refetches: int


@dataclass(frozen=True)
class ReplayTotals:
    conversations: int
    requests: int
    result_tokens_saved_percent: float
    gross_percent: float
    net_percent: float
    schema_percent: float
    cost_usd: float | None
    net_usd: float | None
    unpriced_conversations: int
    refetches: int
    history_edits: int
    untimed_conversations: int  # they have no recorded pauses, so their cache stays warm
    keep_warm_requests: int
    savings: dict[str, float]  # net percentages by cause
    bill_without: dict[str, BillLine]  # the input, by category
    bill_with: dict[str, BillLine]  # before re-fetches
    misses_without: dict[str, MissSummary]
    misses_with: dict[str, MissSummary]
    by_stage: dict[str, Part]
    by_kind: dict[str, Part]
    losses: dict[str, float]  # the net percentage of each conversation that cost more, worst first


def replay_files(
    files: Sequence[Path], profiles: dict[str, Profile], paradigms: Sequence[Paradigm]
) -> Iterator[ReplayedFile]:
    """One for each file, in order. `profiles` are by agent."""
    read_timelines = partial(_timelines_of, profiles=profiles)
    replay = partial(_replay_file, profiles=profiles, paradigms=paradigms)
    processes = min(MAX_PROCESSES, os.cpu_count() or 1, len(files) // FILES_PER_PROCESS)
    if processes < 2:
        yield from map(replay, files, carryovers(list(map(read_timelines, files))))
        return
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        yield from pool.map(replay, files, carryovers(list(pool.map(read_timelines, files))))


def _timelines_of(path: Path, profiles: dict[str, Profile]) -> list[RequestTimeline]:
    return list(map(RequestTimeline.of, _scripts(path, profiles, ReplayedFile())))


def _replay_file(
    path: Path, carried: Sequence[Carryover], profiles: dict[str, Profile], paradigms: Sequence[Paradigm]
) -> ReplayedFile:
    replayed = ReplayedFile()
    # An agent that is running may have added a conversation since the first pass.
    for at, script in enumerate(_scripts(path, profiles, replayed)):
        carryover = carried[at] if at < len(carried) else Carryover()
        replayed.copied_requests += carryover.copied
        for paradigm in paradigms if carryover.copied < len(script.turns) else ():
            profile = replace(profiles[script.agent], paradigm=paradigm)
            replayed.scores.append(score(script, profile, carryover))
    return replayed


def _scripts(path: Path, profiles: dict[str, Profile], replayed: ReplayedFile) -> Iterator[Script]:
    """Those with results. The rest are noted in `replayed`."""
    recordings = read_history(path, replayed.skipped.append)
    replayed.other_files = int(not recordings and not replayed.skipped)
    for recording in recordings:
        try:
            script = Script(recording, profiles["generic"].prices)
        except InputError as error:
            replayed.skipped.append(str(error))
            continue
        if script.results and script.turns:
            yield script
        else:
            replayed.without_results += 1


def add_up(scores: Sequence[Score]) -> ReplayTotals:
    cost = sum(s.cost for s in scores)
    priced = [(s, s.input_usd) for s in scores if s.input_usd is not None]
    shares = [(cause, share) for s in scores for cause, share in s.shares.items()]
    removed = sum(share.tokens for _, share in shares) - sum(s.refetched_tokens for s in scores)

    def parts(axis: int) -> dict[str, Part]:
        names = sorted({cause[axis] for cause, _ in shares})
        return {
            name: _part([share for cause, share in shares if cause[axis] == name], cost) for name in names
        }

    savings = dict.fromkeys(SAVING_CAUSES, 0.0) | {"schemas": -sum(s.schema_cost for s in scores)}
    for (stage, _), share in shares:
        savings[stage if stage in savings else "results"] += share.saved - share.lost
    without: dict[str, float] = {}
    with_aurelio: dict[str, float] = {}
    for one in scores:
        add_counts(without, one.counts_without)
        add_counts(with_aurelio, one.counts_with)
    losers = sorted((s for s in scores if s.net < 0), key=lambda s: s.net / s.cost)
    return ReplayTotals(
        conversations=len(scores),
        requests=sum(s.requests for s in scores),
        result_tokens_saved_percent=_percent(removed, sum(s.result_tokens for s in scores)),
        gross_percent=_percent(sum(s.gross for s in scores), cost),
        net_percent=_percent(sum(s.net for s in scores), cost),
        schema_percent=_percent(sum(s.schema_cost for s in scores), cost),
        cost_usd=round(sum(s.cost * usd for s, usd in priced), 4) if priced else None,
        net_usd=round(sum(s.net * usd for s, usd in priced), 4) if priced else None,
        unpriced_conversations=len(scores) - len(priced),
        refetches=sum(share.refetches for _, share in shares),
        history_edits=sum(s.history_edits for s in scores),
        untimed_conversations=sum(not s.is_timed for s in scores),
        keep_warm_requests=sum(s.keep_warm_requests for s in scores),
        savings={cause: _percent(net, cost) for cause, net in savings.items()},
        bill_without=bill_by_category(without),
        bill_with=bill_by_category(with_aurelio),
        misses_without=misses_by_cause(without),
        misses_with=misses_by_cause(with_aurelio),
        by_stage=parts(0),
        by_kind=parts(1),
        losses={s.name: _percent(s.net, s.cost) for s in losers},
    )


def _part(shares: Sequence[Share], cost: float) -> Part:
    saved, lost = sum(share.saved for share in shares), sum(share.lost for share in shares)
    tokens, refetches = sum(share.tokens for share in shares), sum(share.refetches for share in shares)
    return Part(tokens, _percent(saved, cost), _percent(saved - lost, cost), refetches)


def _percent(part: float, whole: float) -> float:
    return round(100 * part / whole, 2) if whole else 0.0
