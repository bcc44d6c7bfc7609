"""A recording as the series of requests that its agent sent, each with the reply that it got."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import msgspec

from aurelio.adapters.agents import AGENTS, detect_agent
from aurelio.adapters.agents.shared.recording import Recording
from aurelio.adapters.wire import WIRES
from aurelio.adapters.wire.base import Message
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.errors import InputError
from aurelio.core.prices import prices_for
from aurelio.core.settings.prices import PriceSettings
from aurelio.core.tokens import count_tokens
from aurelio.core.tools import RECALL_TOOL
from aurelio.replay.markers import AgentMarkers
from aurelio.replay.needs import Needs, needs_of, own_text
from aurelio.rewrite import recall
from aurelio.stats.prompts import message_digest

RECALL_SCHEMA = {"name": RECALL_TOOL, "description": recall.DESCRIPTION, "input_schema": recall.SCHEMA}


@dataclass(frozen=True)
class Turn:
    end: int  # the request holds the messages before this one
    time: float
    digest: int  # the same in a fork that copied this request
    said: str  # what they add to the request before, apart from results
    needs: Needs  # of the reply


class Script:
    def __init__(
        self, recording: Recording, custom_prices: Mapping[str, PriceSettings] | None = None
    ) -> None:
        self.name, self.wire = recording.name, WIRES[recording.wire]
        recorded = self._parse(recording.request)
        self.model, self.prices = recorded.model, prices_for(recorded.model, self.wire.name, custom_prices)
        self.role = "subagent" if recording.is_subagent else "main"
        self.is_timed = bool(recording.times)
        self.turns = list(_turns(recorded.messages, recording.times))
        self._agent_markers = AgentMarkers.of(recording, recorded)
        self._before = [0, *accumulate(map(message_tokens, recorded.messages))]
        self.results = sum(len(message.results) for message in recorded.messages)
        called = {call.name for message in recorded.messages for call in message.calls}
        known = recording.agent if recording.agent in AGENTS else None
        self.agent = known or detect_agent({}, recorded.tool_names | called).name
        system = recorded.field(self.wire.system_field)
        logged = recorded.tool_list.tokens + (count_tokens(json.dumps(system)) if system else 0)
        unlogged = 0 if system or self.wire.name != "messages" else AGENTS[self.agent].preamble_tokens
        if recording.first_input_tokens and self.turns:
            unlogged = max(0, recording.first_input_tokens - self._before[self.turns[0].end] - logged)
        self.preamble = logged + unlogged
        added: dict[str, Any] = {self.wire.system_field: "text" * unlogged} if unlogged and not system else {}
        if not recorded.tool_list.recall:
            declared = recorded.field("tools")
            added["tools"] = [*(declared if isinstance(declared, list) else []), RECALL_SCHEMA]
        # As `aurelio run` would have it: with recall, and as full as the real context was.
        self._whole = self._parse(recording.request | added)
        self.schema_tokens = self._whole.tool_list.own_tokens - recorded.tool_list.own_tokens

    def request(self, turn: Turn) -> Transcript:
        """It reports the markers that the agent had placed by then, whatever its bytes hold."""
        history = {self.wire.history_field: self._whole.items[: turn.end]}
        transcript = Transcript.parse(self.wire, msgspec.json.encode(self._whole.fields | history))
        assert transcript
        transcript.markers = self._agent_markers.markers(transcript)
        return transcript

    def tokens_before(self, message: int) -> int:
        """Without Aurelio, and with the system prompt and tools."""
        return self.preamble + self._before[max(0, message)]

    def _parse(self, body: dict[str, Any]) -> Transcript:
        try:
            transcript = Transcript.parse(self.wire, json.dumps(body, allow_nan=False).encode())
        except (ValueError, RecursionError):
            transcript = None
        if transcript is None:
            raise InputError(f"{self.name} is damaged: no provider would have accepted it.")
        return transcript


def message_tokens(message: Message) -> int:
    texts = [own_text(message), *(text for result in message.results for text in result.texts)]
    return sum(map(count_tokens, texts))


def _turns(messages: Sequence[Message], times: Mapping[int, float]) -> Iterator[Turn]:
    """A request with no recorded time follows the one before it at once."""
    replied = [message.role == "assistant" for message in messages] + [True]
    start, now = 0, next(iter(times.values()), time.time())
    digests = list(accumulate(map(message_digest, messages), lambda so_far, one: hash((so_far, one))))
    first_call = next((at for at, message in enumerate(messages) if message.calls), len(messages) - 1)
    for end in range(1, len(messages) + 1):
        if replied[end] and not replied[end - 1]:
            now = max(now, times.get(end, now))
            last = next((at for at in range(end, len(messages)) if not replied[at]), len(messages))
            # Two conversations can begin with the same words, but not with the same call id.
            digest = hash((end, digests[max(end - 1, first_call)]))
            said = "\n".join(map(own_text, messages[start:end]))
            yield Turn(end, now, digest, said, needs_of(messages[end:last]))
            start = end
