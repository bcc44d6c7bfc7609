"""Starting from where an earlier request's rewriting ended, so that a turn costs only what it adds."""

from msgspec import Struct

from aurelio.adapters.agents import AGENTS
from aurelio.rewrite.forms import FormResolver, PendingResults, RewriteJob
from aurelio.rewrite.history import EntryFinder
from aurelio.rewrite.splicing import splice
from aurelio.rewrite.visible import VisibleHistory

NOTE = "checkpoint"


class Checkpoint(Struct):
    """The state after a prefix of the history. Replaying the ledger gives the same."""

    terms: tuple[object, ...]  # whatever else decides which forms are replayed
    finder: EntryFinder
    visible: VisibleHistory
    sent: list[bytes]  # the messages as they go upstream; empty until one differs


class ResumedResults(PendingResults):
    """Leaves out what the last checkpoint covers, and ends a run at the place for the next one."""

    def __init__(self, job: RewriteJob, ledger_epoch: object) -> None:
        transcript, caller = job.transcript, job.caller
        terms = (ledger_epoch, caller.owner, caller.agent, transcript.tool_names, job.unaged)
        start: Checkpoint | None = transcript.known.notes.get(NOTE)
        if not start or start.terms != terms:
            finder = EntryFinder(AGENTS[caller.agent], caller.owner)
            start = Checkpoint(terms, finder, VisibleHistory(transcript.tool_names, job.unaged), [])
        self.job, self.visible, self.runs = job, start.visible, []
        self._start, self._finder = start, start.finder
        if (lasting := len(transcript.lasting.messages)) > start.finder.messages_read:
            self._finder = start.finder.copy()
            self.runs.append(self._finder.read(transcript.messages, lasting))
        self.runs.append(self._finder.copy().read(transcript.messages, len(transcript.messages)))

    def outgoing(self, resolver: FormResolver, recorded: bool) -> list[bytes]:
        transcript, sent = self.job.transcript, self._start.sent
        if len(self.runs) > 1:
            visible, decided = resolver.after_runs[0]
            sent = splice(transcript, sent, visible, len(transcript.lasting.messages))
            if recorded or not decided:
                transcript.lasting.notes[NOTE] = Checkpoint(self._start.terms, self._finder, visible, sent)
        return splice(transcript, sent, resolver.visible, len(transcript.messages))
