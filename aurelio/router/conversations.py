"""Which conversation a request belongs to. It groups statistics and routing; the ledger never uses it."""

import hashlib
import re
from collections.abc import Mapping

from aurelio.adapters.agents import Agent
from aurelio.adapters.wire.transcript import Transcript

PLAIN_ID = re.compile(r"[\w.-]{1,100}", re.ASCII)
OPENING_MESSAGES = 4


def conversation_id(agent: Agent, headers: Mapping[str, str], transcript: Transcript) -> str:
    """The agent's own id or, for those that send none, a hash of the user's first message."""
    given = agent.conversation(headers) or ""
    if PLAIN_ID.fullmatch(given):
        return given
    opening = [message.prose for message in transcript.messages[:OPENING_MESSAGES] if message.role == "user"]
    basis = given or f"{transcript.field('prompt_cache_key')}\n{opening[0] if opening else ''}"
    return hashlib.sha256(f"{agent.name}\n{basis}".encode(errors="replace")).hexdigest()[:16]
