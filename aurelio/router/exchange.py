"""One request to an LLM backend, from its arrival to the end of its reply."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from multidict import CIMultiDict

from aurelio.adapters.wire import Wire
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.records import RequestRecord, Usage
from aurelio.core.settings import Settings
from aurelio.core.settings.rewriting import Profile
from aurelio.core.tools import Caller
from aurelio.router.rewriting.outcome import Outcome

if TYPE_CHECKING:
    from aurelio.router.routing.plans import Plan


@dataclass(slots=True)
class Exchange:
    id: str
    time: float
    settings: Settings
    caller: Caller
    method: str
    path: str  # from `/v1` on, without `/agents/NAME`, with the query, still percent-encoded
    headers: CIMultiDict[str]  # the client's, without Aurelio's own; Content-Encoding describes `body`
    body: bytes  # as received, until rewriting replaces it with plain JSON
    wire: Wire  # for a path that only passes through, the provider it most likely belongs to
    profile: Profile  # routing lays the route's overrides over it
    run: str | None = None  # from `/agents/NAME/runs/ID/`
    size: int = 0  # of the decoded body, as the client sent it
    transcript: Transcript | None = None  # None if the path or the body is not a model request that we know
    has_results: bool = False
    counting: bool = False  # a token count, which changes no state
    model: str = ""  # routing replaces it with the route's model
    role: str = "main"  # or "subagent" or "background", where the agent shows it
    backend: str = ""  # set by routing
    plan: "Plan | None" = None  # set by routing
    outcome: Outcome | None = None
    status: int = 0
    usage: Usage | None = None
    reply: bytes = b""  # decoded; of a long one, only its beginning and its end
    added_ms: float = 0.0
    duration_ms: float = 0.0
    events: dict[str, float] = field(default_factory=dict)  # added to the tallies
    record: RequestRecord | None = None

    def replace_body(self, plain: bytes) -> None:
        self.body = plain
        self.headers.popall("Content-Encoding", None)
