"""The prompt cache for one exchange: what is known of it, the markers to send, and what the reply shows."""

import hashlib
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.prices import Prices, prices_for
from aurelio.core.store import Values
from aurelio.rewrite.cache import claude
from aurelio.rewrite.cache.lifetime import CachedPrefix, CacheState, CacheTurn
from aurelio.rewrite.cache.pauses import Pauses
from aurelio.rewrite.cache.placement import is_reused, place_markers
from aurelio.rewrite.outcome import Outcome
from aurelio.router.exchange import Exchange
from aurelio.router.notes import StoredNotes

DAY = 86400
ANTHROPIC_HOST = "api.anthropic.com"
DENSEST_CHARS_PER_TOKEN = 2.5


class ModelNote(Struct, frozen=True):
    """What one backend's answers have shown about one model."""

    time: float = 0
    took_markers: bool = False
    refused_markers: float = 0  # when; they are tried again after a day
    refused_hour: float = 0
    binds_reasoning: bool = False


class PromptCaches:
    """`shared` says that other workers serve the same conversations."""

    def __init__(self, values: Values, shared: bool) -> None:
        self.shared = shared
        self.models = StoredNotes(values, "cache-models-v1", ModelNote(), 90 * DAY)
        self.states = StoredNotes(values, "cache-states-v1", CacheState(), 2 * DAY)
        self.pauses = StoredNotes(values, "cache-pauses-v1", Pauses(), 90 * DAY)

    async def open(self, exchange: Exchange) -> "PromptCache":
        cache, caller = PromptCache(self, exchange), exchange.caller
        if exchange.transcript:
            cache.model = await self.models.get(cache.model_name)
            cache.takes_markers = _takes_markers(exchange, exchange.transcript)
            if exchange.role == "main" and cache.takes_markers:
                cache.name = _name(caller.owner, caller.conversation or "", cache.model_name)
                cache.state = await self.states.get(cache.name, fresh=self.shared)
                cache.pauses = await self.pauses.get(cache.user_name, fresh=self.shared and cache.idle > 60)
        return cache

    def flush(self) -> None:
        for notes in (self.models, self.states, self.pauses):
            notes.flush()


@dataclass
class PromptCache:
    caches: PromptCaches
    exchange: Exchange
    takes_markers: bool = False
    name: str = ""  # of the conversation, if its cache is followed
    model: ModelNote = field(default_factory=ModelNote)
    state: CacheState = field(default_factory=CacheState)
    pauses: Pauses = field(default_factory=Pauses)
    turn: CacheTurn | None = None
    asked: CachedPrefix = field(default_factory=CachedPrefix)  # to be kept for an hour

    def __post_init__(self) -> None:
        exchange = self.exchange
        self.model_name = f"{exchange.backend} {exchange.wire.name} {exchange.model[:200]}"
        self.user_name = f"{exchange.caller.owner} {exchange.caller.agent}"

    @property
    def idle(self) -> float:
        return self.exchange.time - self.state.last.time

    @property
    def prices(self) -> Prices:
        exchange = self.exchange
        return prices_for(exchange.model, exchange.wire.name, exchange.profile.prices, self.state.tokens)

    def place_markers(self) -> None:
        exchange, transcript, outcome = self.exchange, self.exchange.transcript, self.exchange.outcome
        if not transcript:
            return
        exchange.markers = transcript.markers
        profile = exchange.profile
        if not outcome or outcome.paused or profile.paradigm == "standard" or not profile.cache.markers:
            return
        if exchange.time - self.model.refused_markers < DAY or not self.takes_markers:
            return
        reused = is_reused(transcript, exchange.role)
        hours = self._hours(transcript, outcome) if self.name and reused else []
        exchange.mark(place_markers(transcript, reused, [prefix.messages for prefix in hours]))

    def learn(self, **shown: float | bool) -> None:
        self.model = replace(self.model, time=self.exchange.time, **shown)
        self.caches.models.put(self.model_name, self.model)

    async def observe(self) -> None:
        """After the reply."""
        exchange, turn = self.exchange, self.turn
        if exchange.status != 200:
            return
        if exchange.has_our_markers and not self.model.took_markers:
            self.learn(took_markers=True)
        if not (turn and self.model_name.startswith(f"{exchange.backend} ")):
            return
        if not (report := exchange.usage_report):
            return
        usage, pauses = report.iterations[0].usage, await self.caches.pauses.get(self.user_name)
        asked = self.asked if exchange.has_our_markers else CachedPrefix()
        self.state, self.pauses = self.state.observe(turn, asked, usage, self.prices, pauses)
        self.caches.pauses.put(self.user_name, self.pauses)
        self.caches.states.put(self.name, self.state)

    def _hours(self, transcript: Transcript, outcome: Outcome) -> list[CachedPrefix]:
        exchange, lifetime = self.exchange, self.exchange.profile.cache.lifetime
        turn = self.turn = outcome.cache_turn(transcript, exchange.time)
        if exchange.time - self.model.refused_hour < DAY:
            return []
        hours = self.state.choose_hours(turn, transcript, lifetime, self.prices, self.pauses)
        self.asked = hours[0] if hours else CachedPrefix()
        return hours


def _takes_markers(exchange: Exchange, transcript: Transcript) -> bool:
    if exchange.counting or not (
        claude.takes_markers(exchange.model) and exchange.plan and transcript.messages
    ):
        return False
    if exchange.size < DENSEST_CHARS_PER_TOKEN * claude.min_cached_tokens(exchange.model):
        return False
    backend, wire = exchange.plan.candidates[0].backend, exchange.wire.name
    # Anthropic's own Chat endpoint caches nothing.
    uncached = (
        wire != "messages" and backend.speaks(wire) and backend.root and backend.root.host == ANTHROPIC_HOST
    )
    return not (uncached or transcript.history_is_elsewhere)


def _name(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:32]
