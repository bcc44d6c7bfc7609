"""The connection test. It sends real requests of a few tokens, in the way that an agent's would go.

A list of models proves too little: many backends give it to anybody, and to an account without credit.
"""

import asyncio
import json
import re
import time
from typing import Any, get_args

from msgspec import Struct
from msgspec.structs import replace
from multidict import CIMultiDict

from aurelio.adapters.backends.http import NoReply
from aurelio.adapters.backends.reply import Reply
from aurelio.adapters.wire import WIRES
from aurelio.core.errors import AurelioError
from aurelio.core.settings import Settings
from aurelio.core.tools import Caller
from aurelio.router.backends import Backend
from aurelio.router.bodies import error_text
from aurelio.router.candidates import Candidate
from aurelio.router.credentials import own_headers
from aurelio.router.dispatch import MODELS_PATH, Dispatcher
from aurelio.router.exchange import Exchange, request_id
from aurelio.router.incoming import UNROUTED, find_results
from aurelio.router.probe_outcomes import ProbeOutcome, judge, parsed

LIST_SECONDS = 10
REPLY_SECONDS = 30  # a local model may have to be loaded
OUTPUT_TOKENS = 16  # the least that the Responses API takes
ANTHROPIC_VERSION = {"anthropic-version": "2023-06-01"}
SMALL_MODEL = re.compile(r"haiku|\bmini\b|nano|flash|small|lite", re.I)
NOT_FOR_CHAT = re.compile(
    r"embed|rerank|whisper|tts|audio|realtime|image|dall|moderation|transcri|search", re.I
)
NO_KNOWN_MODEL = "connection-test"


class Probe(Struct, frozen=True):
    ok: bool
    outcome: ProbeOutcome
    detail: str
    milliseconds: float
    depends_on_model: bool = False  # a test with another model may end otherwise


class Trial(Struct, frozen=True):
    """One request of the test, and in the end what came of it."""

    wire: str
    key_source: str
    model: str
    outcome: ProbeOutcome = "works"
    detail: str = ""


async def probe(dispatcher: Dispatcher, settings: Settings, backend: Backend, model: str | None) -> Probe:
    """Without `model`, it asks for those that routes name, or else for a small one of the backend's."""
    started, test = time.monotonic(), ConnectionTest(dispatcher, settings, backend)
    try:
        outcome, detail = await test.run([model] if model else _models_of_routes(settings, backend))
    except (NoReply, TimeoutError) as error:
        reason = str(error) or "it timed out"
        outcome = "wrong_address" if re.search("TLS handshake|not HTTP", reason) else "unreachable"
        detail = f"No answer from {backend.address}: {reason}."
    except AurelioError as error:
        outcome, detail = "failing", str(error)
    by_model = outcome in ("unconfirmed", "failing") and test.guessed_model and "model" in detail
    return Probe(outcome == "works", outcome, detail, (time.monotonic() - started) * 1000, by_model)


class ConnectionTest:
    def __init__(self, dispatcher: Dispatcher, settings: Settings, backend: Backend) -> None:
        self._dispatcher, self._settings, self._backend = dispatcher, settings, backend
        self._keys: dict[str, str | None] = {}  # by source
        self.guessed_model = False

    async def run(self, models: list[str]) -> tuple[ProbeOutcome, str]:
        backend, table = self._backend, self._backend.settings
        for source in table.key_sources or [""]:
            self._keys[source] = await self._dispatcher.keys.key_for(backend, CIMultiDict(), source)
        listed, self.guessed_model = await self._listed_models(), not models
        if table.provider and not models:
            return "unconfirmed", f"Not tested: no route names a model to ask {table.provider} for."
        first, *others = models or [_cheapest(listed)]
        wires: list[str] = ["chat"] if table.provider else [*(table.wire or WIRES)]
        [source, *other_sources] = self._keys
        trials = await self._try_all([Trial(wire, source, first) for wire in wires])
        spoken = [trial.wire for trial in trials if trial.outcome != "wrong_address"]
        if working := next((trial for trial in trials if trial.outcome == "works"), None):
            more = [replace(working, key_source=other) for other in other_sources]
            trials += await self._try_all(more + [replace(working, model=other) for other in others])
        if faults := [t for t in trials if t.outcome != "works" and (t.wire in spoken or not spoken)]:
            worst = min(faults, key=lambda trial: get_args(ProbeOutcome).index(trial.outcome))
            named = [worst.key_source] * bool(other_sources) + [worst.model] * bool(others)
            named += [f"the {worst.wire} API"] * bool(working and working.wire != worst.wire)
            return worst.outcome, worst.detail + f" That was with {' and '.join(named)}." * bool(named)
        if missing := [wire for wire in wires if wire not in spoken]:
            return self._partly(spoken, missing)
        keys = f"its {len(self._keys)} keys" if other_sources else "its key"
        accepted = f", accepts {keys}," if self._keys[source] else ""
        return "works", f"It answers at {backend.address}{accepted} and replies to a real request."

    def _partly(self, spoken: list[str], missing: list[str]) -> tuple[ProbeOutcome, str]:
        found = (
            f"It answers {' and '.join(spoken)} requests at {self._backend.address}, "
            f"but agents that speak {' or '.join(missing)} would fail."
        )
        if self._backend.name == "upstream":
            return "unconfirmed", found
        fix = f"Set wire = {json.dumps(spoken)}, and their requests are translated."
        return "failing" if self._backend.settings.wire else "unconfirmed", f"{found} {fix}"

    async def _listed_models(self) -> list[str]:
        """This also finds out, soon and at no cost, whether anything answers."""
        backend = self._backend
        if backend.root is None:
            return []
        wire = backend.settings.wire[0] if backend.settings.wire else None
        headers = CIMultiDict(ANTHROPIC_VERSION if wire == "messages" else {})
        headers.update(own_headers(backend, wire, next(iter(self._keys.values()))))
        url = backend.url(MODELS_PATH)
        async with asyncio.timeout(LIST_SECONDS):
            reply = await _whole(await self._dispatcher.http.open("GET", url, headers, b"", backend.timeout))
        entries = found if isinstance(found := parsed(reply).get("data"), list) else []
        return [
            entry["id"] for entry in entries if isinstance(entry, dict) and isinstance(entry.get("id"), str)
        ]

    async def _try_all(self, trials: list[Trial]) -> list[Trial]:
        return await asyncio.gather(*map(self._try, trials))

    async def _try(self, trial: Trial) -> Trial:
        try:
            reply = await self._send(
                trial, "max_output_tokens" if trial.wire == "responses" else "max_tokens"
            )
            if reply.status == 400 and trial.wire == "chat" and "max_completion_tokens" in error_text(reply):
                reply = await self._send(trial, "max_completion_tokens")
        except TimeoutError:
            return replace(
                trial, outcome="failing", detail=f"No model's reply came in {REPLY_SECONDS} seconds."
            )
        outcome, detail = judge(
            reply, self._backend, trial.wire, self._keys[trial.key_source], self.guessed_model
        )
        return replace(trial, outcome=outcome, detail=detail)

    async def _send(self, trial: Trial, limit_field: str) -> Reply:
        wire, now = WIRES[trial.wire], time.time()
        history = "input" if trial.wire == "responses" else "messages"
        fields: dict[str, Any] = {"model": trial.model, history: [{"role": "user", "content": "Say OK."}]}
        body = json.dumps(fields | {limit_field: OUTPUT_TOKENS}).encode()
        headers = CIMultiDict({"Content-Type": "application/json", "Accept-Encoding": "identity"})
        headers.update(ANTHROPIC_VERSION if trial.wire == "messages" else {})
        exchange = Exchange(
            request_id(now), now, self._settings, Caller(), "POST", wire.path, headers, body, wire, UNROUTED
        )
        await find_results(exchange)
        candidate = Candidate(self._backend, trial.model, trial.key_source)
        await self._dispatcher.prepare(exchange, candidate)
        async with asyncio.timeout(REPLY_SECONDS):
            return await _whole(await self._dispatcher.open(exchange, candidate, ""))


async def _whole(reply: Reply) -> Reply:
    try:
        return await reply.buffered()
    except ConnectionError as error:
        raise NoReply(str(error)) from error


def _models_of_routes(settings: Settings, backend: Backend) -> list[str]:
    targets = [(route.backend, route.model) for route in settings.routes]
    targets += [
        (one.backend, one.model or route.model) for route in settings.routes for one in route.fallbacks
    ]
    return list(dict.fromkeys(model for name, model in targets if model and name == backend.name))


def _cheapest(models: list[str]) -> str:
    """By its name, since a list of models has no prices."""
    usable = [model for model in models if not NOT_FOR_CHAT.search(model)]
    return next(filter(SMALL_MODEL.search, usable), usable[0] if usable else NO_KNOWN_MODEL)
