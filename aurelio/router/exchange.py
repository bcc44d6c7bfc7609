"""One request to an LLM backend, from its arrival to the end of its reply."""

import random
from time import perf_counter

from msgspec import Struct, field
from multidict import CIMultiDict

from aurelio.adapters.wire import Wire
from aurelio.adapters.wire.cache_control import Marker
from aurelio.adapters.wire.replies import UsageReport, usage_report
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.memo import lazy
from aurelio.core.records import RequestRecord, Usage
from aurelio.core.settings import Settings
from aurelio.core.settings.rewriting import Profile
from aurelio.core.tools import Caller
from aurelio.rewrite.outcome import Outcome
from aurelio.router.candidates import RoutePlan


def request_id(now: float) -> str:
    """Ids sort by time."""
    return f"{int(now * 1e6):013x}{random.getrandbits(16):04x}"


class Exchange(Struct, dict=True):
    id: str
    time: float
    settings: Settings
    caller: Caller
    method: str
    path: str  # from `/v1` on, without `/agents/NAME`, with the query, still percent-encoded
    headers: CIMultiDict[str]  # the client's, without Aurelio's own
    body: bytes  # as received, until rewriting replaces it with plain JSON; empty once it is sent
    wire: Wire  # for a path that only passes through, the provider it most likely belongs to
    profile: Profile  # routing lays the route's overrides over it
    run: str | None = None  # from `/agents/NAME/runs/ID/`
    raised_output_limit: bool = False  # from `/whole-output/`
    size: int = 0  # of the decoded body, as the client sent it
    encoding: str = ""  # the Content-Encoding of `body`
    is_retry: bool = False  # the agent says that it has sent this request before
    transcript: Transcript | None = None  # None if the path or the body is not a model request that we know
    has_results: bool = False
    counting: bool = False  # a token count, which changes no state
    model: str = ""  # routing replaces it with the route's model
    role: str = "main"  # or "subagent" or "background", where the agent shows it, or our "keep-warm"
    backend: str = ""  # set by routing
    plan: RoutePlan | None = None  # set by routing
    outcome: Outcome | None = None
    markers: tuple[Marker, ...] = ()  # the cache markers in `body`, ours and the agent's
    status: int = 0
    usage: Usage | None = None
    reply: bytes = b""  # decoded; of a long one, only its beginning and its end
    received: float = field(default_factory=perf_counter)
    added_ms: float = 0.0
    duration_ms: float = 0.0
    events: dict[str, float] = field(default_factory=dict)  # added to the tallies
    record: RequestRecord | None = None

    @property
    def endpoint(self) -> str:
        return self.path.partition("?")[0]

    @property
    def is_billed(self) -> bool:
        return self.transcript is not None and not self.counting

    @lazy
    def usage_report(self) -> UsageReport | None:
        """Only once the reply has ended."""
        return usage_report(self.wire, self.reply)

    @property
    def has_our_markers(self) -> bool:
        return self.transcript is not None and bool(self.markers) and self.markers != self.transcript.markers

    def encode(self, markers: tuple[Marker, ...] = ()) -> bytes:
        """The request with its results' forms, the agent's own cache markers and those."""
        assert self.transcript
        return self.transcript.encode((self.outcome and self.outcome.items) or self.transcript.items, markers)

    def mark(self, markers: tuple[Marker, ...]) -> None:
        if markers != self.markers:
            self.replace_body(self.encode(markers))
            self.markers = markers

    def drop_our_markers(self) -> None:
        if self.transcript and self.has_our_markers:
            self.mark(self.transcript.markers)

    def elapsed_ms(self) -> float:
        return 1000 * (perf_counter() - self.received)

    def replace_body(self, plain: bytes) -> None:
        self.body, self.encoding = plain, ""
        self.headers.popall("Content-Encoding", None)
