"""What a conversation takes over from the earlier ones: a fork's copied turns, and the user's pauses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from aurelio.replay.script import Script
from aurelio.rewrite.cache.claude import takes_markers
from aurelio.rewrite.cache.pauses import Pauses


@dataclass(frozen=True)
class RequestTimeline:
    """A conversation's requests, each as its digest, time and tokens."""

    agent: str
    shows_pauses: bool
    requests: list[tuple[int, float, int]]

    @classmethod
    def of(cls, script: Script) -> "RequestTimeline":
        requests = [(turn.digest, turn.time, script.tokens_before(turn.end)) for turn in script.turns]
        shows_pauses = script.is_timed and script.role == "main" and takes_markers(script.model)
        return cls(script.agent, shows_pauses, requests)

    @property
    def order(self) -> tuple[float, int]:
        """A fork keeps its original's times, and the shorter of the two is taken for the original."""
        return self.requests[0][1], len(self.requests)


@dataclass(frozen=True)
class Carryover:
    copied: int = 0  # its first requests, which another conversation has too
    pauses: Pauses = field(default_factory=Pauses)  # what a server would have learnt when it began


def carryovers(files: Sequence[Sequence[RequestTimeline]]) -> list[list[Carryover]]:
    """One for each timeline, in the same places."""
    found = [[Carryover()] * len(timelines) for timelines in files]
    places = [(file, at) for file, timelines in enumerate(files) for at in range(len(timelines))]
    seen: set[int] = set()
    learnt: dict[str, Pauses] = {}
    for file, at in sorted(places, key=lambda place: files[place[0]][place[1]].order):
        timeline = files[file][at]
        digests = [digest for digest, _, _ in timeline.requests]
        copied = len(list(takewhile(seen.__contains__, digests)))
        seen.update(digests)
        found[file][at] = Carryover(copied, learnt.get(timeline.agent, Pauses()))
        if timeline.shows_pauses:
            learnt[timeline.agent] = _after(found[file][at].pauses, timeline, copied)
    return found


def _after(pauses: Pauses, timeline: RequestTimeline, copied: int) -> Pauses:
    _, then, held = timeline.requests[copied - 1] if copied else (0, 0.0, 0)
    for _, now, tokens in timeline.requests[copied:]:
        pauses = pauses.after(now, now - then, held, tokens - held)
        then, held = now, tokens
    return pauses
