"""Keeps each conversation's summary current.

A request only adds its new messages to a draft. A thread of its own writes the drafts out at intervals.
"""

import copy
import json
import logging
import os
import re
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aurelio.adapters.agents import AGENTS
from aurelio.adapters.wire.base import Message, Wire
from aurelio.adapters.wire.replies import reply_text
from aurelio.brain.brain import open_brain
from aurelio.brain.folders import personal_folder
from aurelio.brain.summaries import KEPT_CHARS, ConversationFacts, save_summary
from aurelio.core.errors import AurelioError
from aurelio.core.purges import last_purge
from aurelio.router.exchange import Exchange
from aurelio.server.services import Services

FIRST_WRITE_SECONDS = 2.0
REWRITE_SECONDS = 15.0
PAUSE_FACTOR = 150  # after each write, so that a flood of conversations takes little from the proxy
MAX_DRAFTS = 1000  # beyond this, the one that has been idle longest is dropped
MAX_HELD_REPLIES = 100
CLOSING_SECONDS = 3.0
# Tools through which a model gives its final answer.
ANSWER_TOOLS = ("attempt_completion", "submit_and_exit", "task_complete")

_STRING = r'\s*:\s*("(?:[^"\\]|\\.)*")'
_ARGUMENT_PIECE = re.compile(f'"(?:partial_json|arguments)"{_STRING}')
_ANSWER = re.compile(f'"(?:result|summary)"{_STRING}')

log = logging.getLogger(__name__)


@dataclass(eq=False)
class PendingSummary:
    owner: str
    wire: Wire
    facts: ConversationFacts
    since: float  # when the first request came whose words it holds
    messages_seen: int = 0
    reply: bytes = b""  # the latest, which no request holds yet; read only when the draft is written
    delay: float = FIRST_WRITE_SECONDS
    file: Path | None = None  # once it has been written
    skips_history: bool = False

    def reset(self, since: float) -> None:
        """Drop all that was said so far, the latest reply included, though later requests repeat it."""
        self.facts = ConversationFacts(self.facts.agent, self.facts.conversation)
        self.since, self.reply, self.file, self.skips_history = since, b"", None, True

    def add_messages(self, messages: Sequence[Message]) -> None:
        facts, agent = self.facts, AGENTS[self.facts.agent]
        if self.skips_history:
            self.messages_seen, self.skips_history = max(self.messages_seen, _history_length(messages)), False
        for message in messages[self.messages_seen :]:
            if message.role == "user" and message.prose:
                facts.add_request(message.prose)
            elif message.role == "assistant":
                facts.outcome = message.prose[:KEPT_CHARS].strip() or facts.outcome
            for call in message.calls:
                if call.name in ANSWER_TOOLS:
                    facts.outcome = call.text("result", "summary")[:KEPT_CHARS] or facts.outcome
                intent = agent.intent(call)
                for path in intent.paths:
                    facts.add_file(path, edited=intent.action == "edit")
        self.messages_seen = len(messages)


class SummaryWriter:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._drafts: dict[tuple[str, str, int], PendingSummary] = {}
        self._due: dict[PendingSummary, float] = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._run, name="summaries", daemon=True)
        self._writer.start()

    def observe(self, exchange: Exchange) -> None:
        if exchange.transcript is None or exchange.record is None:
            return
        owner, conversation = exchange.caller.owner, exchange.record.conversation
        messages = exchange.transcript.messages
        opening = next((message.prose for message in messages if message.role == "user"), "")
        key = (owner, conversation, hash(opening))
        purged = last_purge(self._services.home, exchange.settings, owner)
        with self._lock:
            draft = self._drafts.pop(key, None)
            if draft and len(messages) < draft.messages_seen:  # the user went back
                self._due.pop(draft, None)
                draft = None
            if draft is None:
                draft = self._new_draft(
                    exchange, ConversationFacts(exchange.caller.agent, conversation), messages, purged
                )
            elif draft.since <= purged:
                draft.reset(exchange.time)
            self._drafts[key] = draft
            draft.add_messages(messages)
            draft.reply = exchange.reply if len(self._due) < MAX_HELD_REPLIES else b""
            self._due.setdefault(draft, time.monotonic() + draft.delay)
            if len(self._drafts) > MAX_DRAFTS:
                self._due.pop(self._drafts.pop(next(iter(self._drafts))), None)

    def _new_draft(
        self, exchange: Exchange, facts: ConversationFacts, messages: Sequence[Message], purged: float
    ) -> PendingSummary:
        """A conversation that is under way and has no summary may have lost it to a purge."""
        draft = PendingSummary(exchange.caller.owner, exchange.wire, facts, exchange.time)
        history = _history_length(messages)
        if history and exchange.time - purged < exchange.settings.store.retention_days * 86400:
            draft.add_messages(messages[:history])
            personal = personal_folder(self._services.home, exchange.settings, draft.owner)
            if not os.path.exists(personal / facts.name):
                draft.reset(exchange.time)
        return draft

    def close(self) -> None:
        self._closing.set()
        self._writer.join()
        deadline = time.monotonic() + CLOSING_SECONDS
        while time.monotonic() < deadline and self._write_one(due_by=float("inf")):
            pass

    def _run(self) -> None:
        pause = 0.0
        while not self._closing.wait(pause):
            began = time.thread_time()
            wrote = self._write_one(due_by=time.monotonic())
            pause = min((time.thread_time() - began) * PAUSE_FACTOR, 1.0) if wrote else 0.5

    def _write_one(self, due_by: float) -> bool:
        with self._lock:
            draft = next((draft for draft, due in self._due.items() if due <= due_by), None)
            if draft is None:
                return False
            del self._due[draft]
            if draft.file and not os.path.exists(draft.file):  # it was forgotten
                draft.reset(time.time())
            facts, reply, since = copy.deepcopy(draft.facts), draft.reply, draft.since
            draft.reply, draft.delay = b"", REWRITE_SECONDS
        if facts.task and self._services.settings.memory.summaries is not False:
            facts.outcome = _answer_given(reply) or reply_text(draft.wire, reply).strip() or facts.outcome
            try:
                self._save(draft, facts, since)
            except AurelioError as error:
                log.warning("A conversation's summary was not saved: %s", error)
        return True

    def _save(self, draft: PendingSummary, facts: ConversationFacts, since: float) -> None:
        home, settings = self._services.home, self._services.settings
        if since <= last_purge(home, settings, draft.owner):
            return
        brain = open_brain(home, settings, draft.owner).personally()
        save_summary(brain, facts)
        if since <= last_purge(home, settings, draft.owner):  # it ran during the write
            (brain.personal / facts.name).unlink(missing_ok=True)
            brain.refresh()
        with self._lock:
            if draft.since == since:
                draft.file = brain.personal / facts.name


def _history_length(messages: Sequence[Message]) -> int:
    """How many messages there are up to the model's last one."""
    return next((at for at in range(len(messages), 0, -1) if messages[at - 1].role == "assistant"), 0)


def _answer_given(reply: bytes) -> str:
    """What a reply passes to one of the answer tools. Their arguments stream as pieces of a JSON text."""
    text = reply.decode(errors="replace")
    if any(f'"{name}"' in text for name in ANSWER_TOOLS):
        with suppress(ValueError):
            arguments = "".join(map(json.loads, _ARGUMENT_PIECE.findall(text)))
            if result := _ANSWER.search(arguments or text):
                return str(json.loads(result[1]))
    return ""
