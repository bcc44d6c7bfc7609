"""Where one request's rewriting left off, so that the next only has to settle what it adds."""

from dataclasses import dataclass

from aurelio.adapters.agents import AGENTS
from aurelio.adapters.wire.prefixes import Prefix
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.tools import Caller
from aurelio.router.rewriting.context import Context
from aurelio.router.rewriting.slots import SlotFinder

NOTE = "progress"


@dataclass(slots=True)
class Progress:
    """The state after a prefix of the history. Only a short cut: replaying the ledger gives the same."""

    terms: tuple[object, ...]  # whatever else decides which forms are replayed
    finder: SlotFinder
    context: Context
    sent: list[bytes]  # the messages as they go upstream; empty until one differs

    def keep_with(self, prefix: Prefix) -> None:
        prefix.notes[NOTE] = self


def progress_before(transcript: Transcript, caller: Caller, ledger_epoch: object) -> Progress:
    terms = (ledger_epoch, caller.owner, caller.agent, transcript.tool_names)
    kept: Progress | None = transcript.known.notes.get(NOTE)
    if kept and kept.terms == terms:
        return kept
    return Progress(terms, SlotFinder(AGENTS[caller.agent], caller.owner), Context(transcript.tool_names), [])
