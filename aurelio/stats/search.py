"""Finding conversations by words, agent, project, model and day, with sub-agents under their parents."""

import datetime
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated

import msgspec
from msgspec import Struct, field

from aurelio.core.records import ConversationHeading, SourceMatch
from aurelio.core.store import History
from aurelio.router.exchange import request_id
from aurelio.stats.labels import title_digest

DAY = 86_400
MAX_WORDS = 8
BRIEF_SECONDS = 60  # clocks and queues can put a sub-agent's start just outside its parent's requests


class ConversationFilter(msgspec.Struct):
    q: Annotated[str, msgspec.Meta(max_length=500)] = ""
    agent: str = ""
    project: str = ""
    model: str = ""
    day: datetime.date | None = None
    utc_offset: Annotated[float, msgspec.Meta(ge=-14, le=14)] = 0  # hours, so that a day begins at midnight


class Family(Struct):
    """A conversation with all its sub-agents, and theirs, oldest first."""

    head: ConversationHeading
    subagents: list[ConversationHeading] = field(default_factory=list)

    @property
    def members(self) -> list[ConversationHeading]:
        return [self.head, *self.subagents]

    @property
    def updated(self) -> float:
        return max(member.updated for member in self.members)


class ConversationIndex:
    """One user's conversations as they are now, without their figures."""

    def __init__(self, history: History, owner: str) -> None:
        self._history, self._owner = history, owner
        self.headings = {heading.id: heading for heading in history.headings(owner)}
        self.parents = _parents(self.headings)

    def matching(self, wanted: ConversationFilter) -> dict[str, SourceMatch | None]:
        """By id, newest first, each with the path or command that a word was found in, if any was."""
        words = list(dict.fromkeys(wanted.q.lower().split()))
        found: dict[str, SourceMatch | None] = {
            name: None for name, heading in self.headings.items() if self._passes(heading, wanted)
        }
        for word in words[:MAX_WORDS]:
            named = {name for name in found if _names(self.headings[name], word)}
            sources = self._history.sources_with(self._owner, word) if len(named) < len(found) else {}
            found = {
                name: match if name in named else match or sources[name]
                for name, match in found.items()
                if name in named or name in sources
            }
        return found

    def families(self, names: Iterable[str]) -> list[Family]:
        """Those that any of these conversations belongs to, the latest first."""
        found = {root: Family(self.headings[root]) for root in map(self.root_of, names)}
        for name in sorted(self.parents, key=lambda name: self.headings[name].started):
            if family := found.get(self.root_of(name)):
                family.subagents.append(self.headings[name])
        return sorted(found.values(), key=lambda family: family.updated, reverse=True)

    def root_of(self, name: str) -> str:
        while name in self.parents:
            name = self.parents[name]
        return name

    def choices(self) -> dict[str, list[str]]:
        """What each filter can be set to, the commonest first."""
        headings = self.headings.values()
        values = {
            "agent": [heading.agent for heading in headings],
            "project": [heading.label.folder for heading in headings],
            "model": [model for heading in headings for model in models_of(heading)],
        }
        return {name: [v for v, _ in Counter(seen).most_common() if v] for name, seen in values.items()}

    def _passes(self, heading: ConversationHeading, wanted: ConversationFilter) -> bool:
        if wanted.agent not in ("", heading.agent):
            return False
        if wanted.project and not f"{heading.label.folder}/".startswith(f"{wanted.project.rstrip('/')}/"):
            return False
        if wanted.model and wanted.model not in models_of(heading):
            return False
        if wanted.day is None:
            return True
        start = (wanted.day - datetime.date(1970, 1, 1)).days * DAY - wanted.utc_offset * 3600
        if heading.updated < start or heading.started >= start + DAY:
            return False
        if heading.started >= start or heading.updated < start + DAY:
            return True
        latest = self._history.requests(self._owner, heading.id, request_id(start + DAY), limit=1)
        return any(record.time >= start for record in latest)


def models_of(heading: ConversationHeading) -> Sequence[str]:
    """Without those of side requests, unless it has no others."""
    return heading.label.models or (heading.model,)


def _names(heading: ConversationHeading, word: str) -> bool:
    label = heading.label
    return word in f"{label.title}\n{label.folder}".lower() or word == heading.id.lower()


def _parents(headings: dict[str, ConversationHeading]) -> dict[str, str]:
    """By the sub-agent's id. A parent that has expired is left out, and so is a link that closes a circle."""
    briefed: dict[str, list[ConversationHeading]] = {}
    for heading in headings.values():
        for digest in heading.label.briefs:
            briefed.setdefault(digest, []).append(heading)
    parents: dict[str, str] = {}
    for name, heading in headings.items():
        parent = heading.label.parent
        if briefed and not parent:
            candidates = briefed.get(title_digest(heading.label.title), ())
            parent = next((other.id for other in candidates if _ran_during(heading, other)), "")
        root = parent
        while root in parents:
            root = parents[root]
        if parent in headings and root != name:
            parents[name] = parent
    return parents


def _ran_during(child: ConversationHeading, parent: ConversationHeading) -> bool:
    return child.agent == parent.agent and parent.started < child.started <= parent.updated + BRIEF_SECONDS
