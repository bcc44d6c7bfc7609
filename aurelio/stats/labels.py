"""What a conversation is known by in lists: its task with secrets masked, its folder and its parent."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from aurelio.adapters.agents import AGENTS, Agent
from aurelio.adapters.agents.shared.opening import own_words, plain_path, stated_folder
from aurelio.adapters.wire.base import Message, texts_of
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.home import Home
from aurelio.core.memo import Memo
from aurelio.core.purges import last_purge
from aurelio.core.records import ConversationLabel
from aurelio.rewrite.history import with_results

if TYPE_CHECKING:
    from aurelio.router.exchange import Exchange

TITLE_CHARS = 140
TELLING_CHARS = 40  # a title that is shorter than this takes the next line too
MASKED_CHARS = 800  # far more than a title, so that no secret in it is parted from its label
OPENING_MESSAGES = 40
TURN_MESSAGES = 12  # enough for the latest turn's calls
MAX_FOLDER_CHARS, MAX_ID_CHARS = 300, 100
BRIEF_ARGUMENTS = ("prompt", "task", "message")
HOME_DEPTH = 4  # /Users/ann/src holds projects, and a deeper src is a part of one
PROJECT_PARTS = {
    "src",
    "lib",
    "app",
    "cmd",
    "internal",
    "pkg",
    "packages",
    "scripts",
    "docs",
    "test",
    "tests",
}
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class _Opening(Struct):
    time: float
    stated_folder: str
    folder: str = ""
    title: str = ""
    title_from: int = 0  # the first message that has not been tried for a title


class Labeller:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._openings: Memo[tuple[str, str, int], _Opening] = Memo(1 << 20)
        self._purges: dict[str, float] = {}  # by owner

    def begin_batch(self) -> None:
        """Purges are looked up once a batch: each system call hands the interpreter to another thread."""
        self._purges.clear()

    def label(self, exchange: "Exchange", model: str) -> ConversationLabel | None:
        """None for a side request, such as for a summary: it has the conversation's id, and another task."""
        transcript, agent = exchange.transcript, AGENTS[exchange.caller.agent]
        if transcript is None or exchange.role not in ("main", "subagent"):
            return None
        owner, messages = exchange.caller.owner, transcript.messages
        if (purged := self._purges.get(owner)) is None:
            purged = self._purges[owner] = last_purge(self._home, exchange.settings, owner)
        if exchange.time <= purged:
            return None
        opening = self._opening(exchange, transcript, purged)
        if not opening.title:
            titles = (
                title_of(m.prose) for m in messages[opening.title_from :] if m.role == "user" and m.prose
            )
            opening.title, opening.title_from = next(filter(None, titles), ""), len(messages)
        if (early := len(messages) <= OPENING_MESSAGES) or not opening.folder:
            first = 0 if early else len(messages) - TURN_MESSAGES
            folder = opening.stated_folder or _common_folder(_paths_from(exchange, first))
            opening.folder = UNPRINTABLE.sub(" ", folder[:MAX_FOLDER_CHARS])
        parent = UNPRINTABLE.sub("", agent.parent(exchange.headers) or "")[:MAX_ID_CHARS]
        briefs = () if agent.parent_header else _briefs(agent, messages)
        return ConversationLabel(opening.title, opening.folder, parent, (model,), briefs)

    def _opening(self, exchange: "Exchange", transcript: Transcript, purged: float) -> _Opening:
        caller, messages = exchange.caller, transcript.messages
        first = next((message.prose for message in messages if message.role == "user"), "")
        key = (caller.owner, caller.conversation or "", hash(first))
        opening = self._openings.get(key)
        if opening is None or opening.time <= purged:
            opening = _Opening(
                exchange.time, next(filter(None, map(stated_folder, _preamble(transcript))), "")
            )
            # A purged title must not come back with the history that the agent sends again.
            if exchange.time - purged < exchange.settings.store.retention_days * 86_400:
                replies = (at + 1 for at, message in enumerate(messages) if message.role == "assistant")
                opening.title_from = max(replies, default=0)
            self._openings.put(key, opening, TITLE_CHARS + MAX_FOLDER_CHARS)
        return opening


def title_of(prose: str) -> str:
    from aurelio.core.redaction import redact  # its patterns would add 40 ms to start-up

    words = own_words(prose)
    if len(words) > MASKED_CHARS:
        words = words[: max(words.rfind(" ", 0, MASKED_CHARS), TITLE_CHARS * 2)]
    words = redact(words)
    if heading := re.match(r"#{1,3} +(\S.*)", words):
        words = heading[1]
    title = ""
    for line in words.split("\n"):
        title = " ".join(f"{title} {UNPRINTABLE.sub(' ', line)}".split())
        if len(title) >= TELLING_CHARS:
            break
    if len(title) <= TITLE_CHARS:
        return title
    space = title.rfind(" ", TITLE_CHARS - 20, TITLE_CHARS)
    return title[: space if space > 0 else TITLE_CHARS - 1] + "…"


def title_digest(title: str) -> str:
    return xxh3_64_hexdigest(title.encode())


def _briefs(agent: Agent, messages: Sequence[Message]) -> tuple[str, ...]:
    """The titles that the sub-agents of the latest turn got. They find a parent where no header names it."""
    calls = [
        call
        for message in messages[-TURN_MESSAGES:]
        for call in message.calls
        if call.name in agent.brief_tools
    ]
    titles = {title_of(call.text(*BRIEF_ARGUMENTS)) for call in calls}
    return tuple(sorted(map(title_digest, titles - {""})))


def _preamble(transcript: Transcript) -> Iterator[str]:
    yield from texts_of(transcript.field(transcript.wire.system_field))
    for message in transcript.messages[:OPENING_MESSAGES]:
        if message.role == "assistant":
            return
        yield message.prose


def _paths_from(exchange: "Exchange", message: int) -> set[str]:
    """The files that the results from that message on are about."""
    entries = reversed(exchange.outcome.entries if exchange.outcome else [])
    results = with_results(takewhile(lambda entry: entry.message >= message, entries))
    return {plain_path(path) for _, result in results for path in result.intent.paths if path}


def _common_folder(paths: set[str]) -> str:
    """For an agent that does not say: the deepest folder that holds most of the files that it names."""
    folders = [path[:1000].split("/")[:-1] for path in paths if path[0] == "/" or path[1:3] == ":/"]
    below = folders
    common: list[str] = []
    while names := [folder[len(common)] for folder in below if len(folder) > len(common)]:
        name = sorted(names)[len(names) // 2]  # a name that most have is also the middle one
        below = [folder for folder in below if folder[len(common) : len(common) + 1] == [name]]
        if 4 * len(below) < 3 * len(folders) or (name in PROJECT_PARTS and _can_be_a_project(common)):
            break
        common.append(name)
    return "/".join(common) if _can_be_a_project(common) else ""


def _can_be_a_project(folder: Sequence[str]) -> bool:
    in_a_home = len(folder) > 1 and folder[1] in ("Users", "home")
    return len(folder) >= (HOME_DEPTH if in_a_home else 2)
