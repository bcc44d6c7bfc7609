"""Why a request missed the prompt cache, and what its user can do about it."""

from collections.abc import Iterator
from operator import attrgetter

from msgspec import Struct

from aurelio.adapters.wire.cache_control import MINUTES
from aurelio.core.records import HOUR, CacheMiss, PromptState, RequestRecord
from aurelio.core.store import History

PAGE = 200

# Each cause's title and advice.
CAUSES = {
    "pause": (
        "A pause",
        "For pauses of under an hour, set cache.lifetime to 1h, or cache.keep_warm_minutes. "
        "Before a longer one, compact the conversation.",
    ),
    "model": (
        "Another model",
        "Each model has a cache of its own. Switch at the start of a conversation, or just after compacting.",
    ),
    "backend": (
        "Another backend",
        "Each backend has a cache of its own. `aurelio routes` and the server's log show why it changed.",
    ),
    "tools": (
        "A changed tool list",
        "Connect MCP servers before the conversation starts, or put them behind Aurelio's gateway, "
        "whose tool list stays the same.",
    ),
    "system": (
        "A changed system prompt",
        "Change modes, instruction files and agent versions between conversations, not within one.",
    ),
    "options": (
        "Changed thinking, effort or speed",
        "Choose these at the start of a conversation, or just after compacting.",
    ),
    "edited": (
        "History that the agent edited",
        "The agent pruned, rewound or reworded earlier turns. If it prunes by itself, see whether that "
        "can be switched off.",
    ),
    "ageing": (
        "Aurelio aged old results",
        "The cost is charged to ageing. If ageing keeps showing a loss, set stages.ageing = false.",
    ),
    "records": (
        "Aurelio had lost its records",
        "Results went whole again after a purge or an outage. `aurelio doctor` checks the store.",
    ),
    "unknown": ("No visible reason", ""),
}


class MissReport(Struct, frozen=True):
    request: str
    conversation: str
    time: float
    agent: str
    model: str
    cause: str
    title: str
    advice: str
    tokens: int
    usd: float | None
    idle_seconds: int


def cause_of(now: PromptState, before: PromptState, edited: bool, ours: str) -> str:
    """The first reason that was enough by itself. `ours` is Aurelio's own change to the history, if any."""
    longest = before.caches[-1][-1:] if before.caches else ()
    reasons = {
        "pause": any(now.time > entry.expires for entry in longest),
        "model": now.model != before.model,
        "backend": now.backend != before.backend,
        "tools": now.tools != before.tools,
        "system": now.system != before.system,
        "edited": edited,
        "options": now.options != before.options,
    }
    # A provider may drop an entry sooner than its marker asked.
    last_resort = "pause" if now.time - before.time > MINUTES else "unknown"
    return next((cause for cause, holds in reasons.items() if holds), ours or last_resort)


def describe_miss(record: RequestRecord) -> MissReport | None:
    if not (miss := record.miss):
        return None
    title, advice = CAUSES.get(miss.cause, CAUSES["unknown"])
    where = (record.id, record.conversation, record.time, record.agent, record.model)
    return MissReport(
        *where, miss.cause, title + _length(miss), advice, miss.tokens, miss.usd, miss.idle_seconds
    )


def latest_misses(history: History, owner: str | None, since: float, limit: int) -> list[MissReport]:
    """Newest first. Only the conversations that have counted a miss are read."""
    found: list[MissReport] = []
    before = None
    while page := history.conversations(owner, before, PAGE):
        for conversation in page:
            if conversation.updated < (found[-1].time if len(found) == limit else since):
                return found
            if wanted := min(limit, round(conversation.counts.get("misses", 0))):
                found += _misses_in(history, conversation.owner, conversation.id, since, wanted)
                found = sorted(found, key=attrgetter("time"), reverse=True)[:limit]
        before = page[-1].updated
    return found


def _misses_in(
    history: History, owner: str, conversation: str, since: float, wanted: int
) -> Iterator[MissReport]:
    before = None
    while page := history.requests(owner, conversation, before, PAGE):
        for record in page:
            if record.time < since or not wanted:
                return
            if report := describe_miss(record):
                wanted -= 1
                yield report
        before = page[-1].id


def _length(miss: CacheMiss) -> str:
    if miss.cause != "pause":
        return ""
    seconds = miss.idle_seconds
    return f" of {seconds // 60} minutes" if seconds < 2 * HOUR else f" of {seconds // HOUR} hours"
