"""How each backend has been doing, as this worker has seen it."""

from collections import defaultdict

from msgspec import Struct, field

from aurelio.core.breaker import CircuitBreaker
from aurelio.core.memo import Memo
from aurelio.router.backends import Backend
from aurelio.router.credentials import describe_credential

MAX_REST_SECONDS = 900
MEMO_BYTES = 1 << 20

# Limits and overload go by model, and by user where each brings their own credentials.
Lane = tuple[str, str, str]  # backend, model, and the owner or one of several keys


class BackendCounts(Struct):
    requests: int = 0
    failures: int = 0
    breaker: CircuitBreaker = field(default_factory=CircuitBreaker)  # as its latest request left it
    last_error: str = ""
    latency_ms: float | None = None


class BackendStatus(Struct, frozen=True):
    name: str
    address: str
    speaks: str
    credential: str
    state: str  # unused, up, failing or resting
    rest_seconds_left: float
    requests: int
    failures: int
    last_error: str
    latency_ms: float | None  # of the last answer, to its headers


class Health:
    def __init__(self) -> None:
        self._failing: Memo[Lane, CircuitBreaker] = Memo(MEMO_BYTES)  # from a failure until the next success
        self._tallies: dict[str, BackendCounts] = defaultdict(BackendCounts)

    def failing(self, lane: Lane) -> bool:
        return self._failing.get(lane) is not None

    def resting(self, lane: Lane) -> bool:
        return bool((breaker := self._failing.get(lane)) and breaker.open_seconds)

    def rest(self, lane: Lane, seconds: float) -> CircuitBreaker:
        breaker = CircuitBreaker()
        breaker.failed(min(seconds, MAX_REST_SECONDS))
        self._failing.put(lane, breaker, len(lane[1]))
        return breaker

    def answered(self, lanes: list[Lane], seconds: float) -> None:
        for lane in lanes:
            self._failing.pop(lane)
        tally = self._tallies[lanes[0][0]]
        tally.requests += 1
        tally.breaker, tally.latency_ms = CircuitBreaker(), seconds * 1000

    def failed(self, lane: Lane, reason: str, rest_seconds: float, *, midway: bool = False) -> None:
        tally = self._tallies[lane[0]]
        tally.requests += not midway
        tally.failures += 1
        tally.breaker, tally.last_error = self.rest(lane, rest_seconds), reason

    def status(self, backend: Backend) -> BackendStatus:
        tally = self._tallies.get(backend.name, BackendCounts())
        left, failing = tally.breaker.open_seconds, tally.breaker.is_failing
        return BackendStatus(
            name=backend.name,
            address=backend.address,
            speaks=backend.settings.provider or ", ".join(backend.settings.wire) or "every format",
            credential=describe_credential(backend),
            state="resting" if left else "failing" if failing else "up" if tally.requests else "unused",
            rest_seconds_left=left,
            requests=tally.requests,
            failures=tally.failures,
            last_error=tally.last_error,
            latency_ms=tally.latency_ms,
        )
