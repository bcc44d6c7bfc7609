"""The backends that may answer a request, in the order in which they are tried."""

import hashlib
from collections.abc import Callable

from msgspec import Struct

from aurelio.core.settings.routing import RouteSettings
from aurelio.router.affinity import Affinity, PinnedBackend
from aurelio.router.backends import BUILT_IN, Backend, Backends
from aurelio.router.health import Health, Lane


class Candidate(Struct, frozen=True):
    backend: Backend
    model: str
    key: str = ""  # the variable or file, once one of several keys is chosen

    def lane(self, owner: str) -> Lane:
        return self.backend.name, self.model, owner if self.backend.trusted else ""

    def lanes(self, owner: str) -> list[Lane]:
        """The backend's, and then the key's if it is one of several."""
        return [self.lane(owner), (self.backend.name, self.model, self.key)][: 1 + bool(self.key)]

    def takes_reasoning_of(self, other: "Candidate") -> bool:
        return self.backend.name == other.backend.name or self.backend.settings.accepts_reasoning


class RoutePlan(Struct):
    candidates: list[Candidate]
    rules: str
    route: int | None  # the winner's place among the routes
    for_attachments: bool = False  # the winner asks for an image or a document
    affinity: Affinity | None = None

    @property
    def key_used(self) -> str:
        """Only the candidate that answered has one."""
        return next((candidate.key for candidate in self.candidates if candidate.key), "")

    @property
    def instructions(self) -> str:
        return self.affinity.pin.instructions if self.affinity else ""

    def follow(
        self, affinity: Affinity, held: Candidate | None, resting: Callable[[Candidate], bool]
    ) -> None:
        """Put the candidate that holds the conversation's cache first, and resting ones last."""
        self.affinity, pinned = affinity, affinity.pinned
        home = held or (self.candidates[0] if affinity.bound else None)
        if self.for_attachments and home not in self.candidates:
            home = None  # it cannot read them, whatever else would keep the conversation there
        others = sorted(self.candidates, key=resting)
        if home and affinity.bound:
            others = [candidate for candidate in others if candidate.takes_reasoning_of(home)]
        rerouted = pinned and pinned.rules == self.rules and pinned.route != self.route
        if home is None or (rerouted and others):
            self.candidates = others
        else:
            self.candidates = [
                home,
                *(candidate for candidate in others if candidate.lane("") != home.lane("")),
            ]

    def keyed(self, candidate: Candidate, conversation: str | None, health: Health) -> list[Candidate]:
        """The candidate with each of its keys: the conversation's own first, and resting ones last."""
        backend, sources = candidate.backend, candidate.backend.settings.key_sources
        if candidate.key or len(sources) < 2 or conversation is None:  # files and batches use the first
            return [candidate]
        pinned = self.affinity.pinned if self.affinity else None
        # A pin without a key is from when the backend had only one.
        own = (pinned.key or sources[0]) if pinned and pinned.backend == backend.name else None

        def rank(choice: Candidate) -> tuple[bool, bool, bytes]:
            spread = hashlib.sha256(f"{conversation} {choice.key}".encode()).digest()
            return choice.key != own, health.resting(choice.lanes("")[-1]), spread

        return sorted((Candidate(backend, candidate.model, source) for source in sources), key=rank)


def held_at(pinned: PinnedBackend | None, backends: Backends, default: Backend) -> Candidate | None:
    backend = backends.find(pinned.backend, default) if pinned else None
    if pinned is None or backend is None:
        return None
    # An agent that has since changed its provider no longer has credentials for the built-in one.
    usable = backend.name not in BUILT_IN or backend.is_default or backend.trusted or backend.has_key
    return Candidate(backend, pinned.model) if usable else None


def candidates_of(
    route: RouteSettings | None, backends: Backends, default: Backend, asked_model: str
) -> list[Candidate]:
    if route is None:
        return [Candidate(default, asked_model)]
    targets = [(route.backend, route.model), *((f.backend, f.model or route.model) for f in route.fallbacks)]
    found = ((backends.find(name, default), model) for name, model in targets)
    return [Candidate(backend, model or asked_model) for backend, model in found if backend]
