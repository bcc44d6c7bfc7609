"""The backends that may answer a request, in the order in which they are tried."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec import Struct

from aurelio.core.settings.routing import RouteSettings
from aurelio.router.routing.backends import BUILT_IN, Backend, Backends
from aurelio.router.routing.health import Lane
from aurelio.router.routing.pins import Holder, Thread


class Stop(Struct, frozen=True):
    backend: Backend
    model: str

    def lane(self, owner: str) -> Lane:
        return self.backend.name, self.model, owner if self.backend.trusted else ""

    def takes_reasoning_of(self, other: "Stop") -> bool:
        return self.backend.name == other.backend.name or self.backend.settings.accepts_reasoning


@dataclass
class Plan:
    stops: list[Stop]
    rules: str
    route: int | None  # the winner's place among the routes
    thread: Thread | None = None

    @property
    def instructions(self) -> str:
        return self.thread.pin.instructions if self.thread else ""

    def follow(self, thread: Thread, held: Stop | None, resting: Callable[[Stop], bool]) -> None:
        """Put the stop that holds the conversation's cache first, and resting ones last."""
        self.thread, holder = thread, thread.holder
        home = held or (self.stops[0] if thread.bound else None)
        others = sorted(self.stops, key=resting)
        if home and thread.bound:
            others = [stop for stop in others if stop.takes_reasoning_of(home)]
        rerouted = holder and holder.rules == self.rules and holder.route != self.route
        if home is None or (rerouted and others):
            self.stops = others
        else:
            self.stops = [home, *(stop for stop in others if stop.lane("") != home.lane(""))]


def held_at(holder: Holder | None, backends: Backends, default: Backend) -> Stop | None:
    backend = backends.find(holder.backend, default) if holder else None
    if holder is None or backend is None:
        return None
    # An agent that has since changed its provider no longer has credentials for the built-in one.
    usable = backend.name not in BUILT_IN or backend.is_default or backend.trusted or backend.has_key
    return Stop(backend, holder.model) if usable else None


def stops_of(
    route: RouteSettings | None, backends: Backends, default: Backend, asked_model: str
) -> list[Stop]:
    if route is None:
        return [Stop(default, asked_model)]
    targets = [(route.backend, route.model), *((f.backend, f.model or route.model) for f in route.fallbacks)]
    found = ((backends.find(name, default), model) for name, model in targets)
    return [Stop(backend, model or asked_model) for backend, model in found if backend]
