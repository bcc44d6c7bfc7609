"""Results outside any conversation: those of the MCP gateway, and texts pasted into the playground."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs

from aurelio.adapters.agents import AGENTS
from aurelio.adapters.agents.gutters import FIRST_GUTTER
from aurelio.adapters.wire.base import Message, Result
from aurelio.core.calls import Call
from aurelio.core.errors import StoreError
from aurelio.core.prices import prices_for
from aurelio.core.records import Entry, Form, recall_id
from aurelio.core.settings.rewriting import Profile
from aurelio.core.tools import LOCAL_OWNER, RECALL_TOOL
from aurelio.router.rewriting import pages
from aurelio.router.rewriting.context import Context
from aurelio.router.rewriting.ledger import Ledger
from aurelio.router.rewriting.policy import Situation
from aurelio.router.rewriting.shortener import Shortener, original_of, replaced
from aurelio.router.rewriting.slots import Answer, Slot

TYPICAL_CONTEXT = 50_000  # tokens, since the real one cannot be seen from here


def shorten(
    ledger: Ledger,
    owner: str,
    profile: Profile,
    tool: str,
    arguments: Mapping[str, Any],
    text: str,
    limit: pages.Limit,
) -> tuple[str, int]:
    """Also gives the tokens saved. An oversized result counts for nothing: the agent would have cut it."""
    answer = Answer(owner, AGENTS["generic"], Call("mcp", tool, dict(arguments)), Result("mcp", (text,)))
    fits = limit.holds(text)
    if profile.paradigm == "auto" and not fits:
        profile = replace(profile, paradigm="structural")
    form = _form(answer, profile, {RECALL_TOOL})
    original = structs.replace(original_of(answer, form), text=text, saved_at_gateway=fits)
    sent = answer.blocks(form.texts)[0] if form.texts else text
    if not (fits if sent is text else limit.holds(sent)):
        sent = pages.page(original, recall_id(answer.key), RECALL_TOOL, limit)
        form = replaced(form, answer, sent, "disclose", RECALL_TOOL)
    if form.hidden:
        try:
            ledger.record(owner, [Entry(answer.key, 0, form, original)])
            ledger.note_use([answer.key])
        except StoreError:
            return text, 0  # with no way back, nothing may be hidden
    return sent, sum(form.saved.values()) if fits else 0


def preview(text: str, profile: Profile, name: str) -> Form:
    call = (
        Call("preview", "Read", {"file_path": name}) if name else Call("preview", "Bash", {"command": "run"})
    )
    if not name and FIRST_GUTTER.match(text):
        call = Call("preview", "Read", {"file_path": "file"})
    answer = Answer(LOCAL_OWNER, AGENTS["claude-code"], call, Result("preview", (text,)))
    return _form(answer, profile, {RECALL_TOOL, call.name})


def _form(answer: Answer, profile: Profile, tools: set[str]) -> Form:
    prices = prices_for("", "messages")
    context = min(TYPICAL_CONTEXT, (profile.budget_tokens or prices.window) // 2)
    messages = [Message("assistant", calls=(answer.call,))]
    shortener = Shortener(
        Situation(profile, prices, context), time.time(), messages, frozenset(tools), RECALL_TOOL
    )
    return shortener.first_form(Context(), Slot(answer.key, answer, 1, 1, after_reasoning=False), answer)
