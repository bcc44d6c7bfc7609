"""Where the agent would have put its cache markers in each request, and where Aurelio would."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.structs import replace

from aurelio.adapters.agents.shared.recording import Recording
from aurelio.adapters.wire.cache_control import HOUR, MINUTES, SYSTEM, WHOLE_MESSAGE, Marker
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.records import Usage
from aurelio.core.settings.rewriting import Profile
from aurelio.rewrite.cache.claude import takes_markers
from aurelio.rewrite.cache.lifetime import CachedPrefix, CacheState, CacheTurn
from aurelio.rewrite.cache.pauses import Pauses
from aurelio.rewrite.cache.placement import is_reused, place_markers
from aurelio.rewrite.outcome import Outcome
from aurelio.router.keep_warm import MIN_TOKENS, RENEW_SECONDS

if TYPE_CHECKING:
    from aurelio.replay.script import Script


@dataclass(frozen=True)
class AgentMarkers:
    seconds: int  # 0 if the agent places none
    marks_results: bool

    @classmethod
    def of(cls, recording: Recording, last: Transcript) -> "AgentMarkers":
        """A request body shows it. Logs leave markers out, but every known agent sends them over Messages."""
        if not takes_markers(last.model) or not (last.markers or last.wire.name == "messages"):
            return cls(0, False)
        if not last.markers:
            return cls(HOUR if recording.cached_for_an_hour else MINUTES, recording.marks_results)
        marker = last.markers[-1]
        unmarked = last.messages[max(0, marker.message + 1) :]
        return cls(marker.seconds, recording.marks_results and not any(m.results for m in unmarked))

    def markers(self, request: Transcript) -> tuple[Marker, ...]:
        messages = request.messages
        if self.seconds and self.marks_results:
            return Marker(SYSTEM, 0, self.seconds), Marker(len(messages) - 1, WHOLE_MESSAGE, self.seconds)
        typed = (
            at for at in reversed(range(len(messages))) if messages[at].role == "user" and messages[at].prose
        )
        at = next(typed, None)
        return (Marker(at, WHOLE_MESSAGE, self.seconds),) if self.seconds and at is not None else ()


class MarkerPlanner:
    """Drives rewrite/cache/ for one conversation, as router/caching.py does for a server."""

    def __init__(self, script: "Script", profile: Profile, pauses: Pauses) -> None:
        self._script, self._settings = script, profile.cache
        self._adds = profile.cache.markers and profile.paradigm != "standard" and takes_markers(script.model)
        self._state, self._pauses, self._asked = CacheState(), pauses, CachedPrefix()
        self._turn: CacheTurn | None = None
        self._can_renew = False

    def hour_messages(self, now: float) -> int:
        return self._state.hour_messages(now)

    def place(self, request: Transcript, outcome: Outcome, now: float) -> tuple[Marker, ...]:
        if not self._adds:
            return request.markers
        reused, hours = is_reused(request, self._script.role), []
        if reused and self._script.role == "main":
            self._turn = outcome.cache_turn(request, now)
            hours = self._state.choose_hours(
                self._turn, request, self._settings.lifetime, self._script.prices, self._pauses
            )
        self._asked = hours[0] if hours else CachedPrefix()
        markers = place_markers(request, reused, [prefix.messages for prefix in hours])
        self._can_renew = request.wire.name == "messages" and bool(markers) and markers[-1].seconds < HOUR
        return markers

    def observe(self, usage: Usage) -> None:
        if turn := self._turn:
            self._state, self._pauses = self._state.observe(
                turn, self._asked, usage, self._script.prices, self._pauses
            )

    def renewals(self, until: float) -> Iterator[float]:
        """The times at which `keep_warm_minutes` would renew the cache."""
        state, most = self._state, self._settings.keep_warm_minutes * 60 // RENEW_SECONDS
        worth_it = self._can_renew and state.tokens >= MIN_TOKENS and not state.mostly_for_an_hour(state.time)
        for done in range(most if worth_it else 0):
            moment = self._state.time + RENEW_SECONDS
            if moment >= until or not self._pauses.renewal_pays(done, most, self._script.prices):
                return
            self._state = replace(self._state, time=moment)
            yield moment
