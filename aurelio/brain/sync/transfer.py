"""Carries out the actions of a comparison. It can be cut off at any point and run again."""

import secrets
from collections.abc import Iterator, Sequence

from aurelio.brain import events
from aurelio.brain.events import EventsByName
from aurelio.brain.folders import digest_of, name_beside, original_name
from aurelio.brain.sync.agreement import Agreement
from aurelio.brain.sync.comparison import FolderComparison
from aurelio.brain.sync.plan import SyncAction
from aurelio.brain.sync.protocol import BATCH_FILES, FileChange
from aurelio.brain.sync.remote import Remote, SyncError

UNCLAIMED = (SyncAction.LEAVE_TO_OTHER_SERVER, SyncAction.WAIT_FOR_CHOICE, SyncAction.SKIP)


class Transfer:
    def __init__(self, comparison: FolderComparison, remote: Remote) -> None:
        self.plan, self.remote = comparison, remote
        self.tree, self.report = comparison.tree, comparison.report
        self.agreed = {
            name: digest for name, digest in comparison.agreed.items() if name in comparison.actions
        }

    def run(self) -> None:
        plan, report = self.plan, self.report
        self._claim()
        self.tree.events.add(plan.our_events - self.tree.events.read())
        if plan.adopted:
            self.remote.exchange(plan.sender, adopted=plan.adopted)
        for name in plan.named(SyncAction.AGREE):
            self.agreed[name] = plan.ours[name]
        outgoing, incoming = plan.named(SyncAction.SEND), plan.named(SyncAction.RECEIVE)
        for name in plan.named(SyncAction.KEEP_BOTH):
            del report.conflicts[name]
            content = self.tree.read(name)
            if content is None or digest_of(content) != plan.ours[name]:
                continue
            if copy := self._keep_beside(name, content):
                outgoing.append(copy)
                incoming.append(name)
        for files in self._fetch(plan.named(SyncAction.KEEP_BESIDE_GIT)):
            for name, content in files.items():
                copy = name_beside(name, "conflict", digest_of(content))
                dealt_with = copy in plan.theirs or EventsByName(plan.their_events).forgotten_digests(copy)
                if plan.checkout and not dealt_with and not plan.checkout.has_content(content):
                    outgoing += filter(None, [self._keep_beside(name, content)])
        report.sent = self._send(list(dict.fromkeys(outgoing)))
        report.received = self._receive(incoming)
        self._delete()
        self._finish()

    def _claim(self) -> None:
        plan = self.plan
        files = {
            name: plan.theirs[name]
            if action is SyncAction.RECEIVE
            else plan.ours.get(name) or plan.theirs[name]
            for name, action in plan.actions.items()
            if action not in UNCLAIMED and (name in plan.theirs or name not in plan.in_git)
        }
        for name in plan.ownership.claim(files, from_others=plan.options.reassign):
            if plan.actions[name] not in (SyncAction.RECEIVE, SyncAction.DELETE_THERE):
                plan.actions[name] = SyncAction.LEAVE_TO_OTHER_SERVER
                self.report.conflicts.pop(name, None)

    def _keep_beside(self, name: str, content: bytes) -> str | None:
        copy = name_beside(name, "conflict", digest_of(content))
        refused = (
            {} if self.tree.read(copy) == content else self.tree.apply([FileChange(copy, None, content)])
        )
        if refused:
            self.report.skipped[name] = refused[copy]
            return None
        self.report.conflicts[name] = copy
        return copy

    def _send(self, names: Sequence[str]) -> list[str]:
        sent = []
        for batch in _batches(names):
            while batch:
                files = self.tree.read_batch(batch)
                batch = batch[len(files) :]
                changes = [
                    FileChange(name, self.plan.theirs.get(name), content, self._events_for(name, content))
                    for name, content in files.items()
                    if content is not None
                ]
                sent += self._record(changes, self.remote.exchange(self.plan.sender, changes=changes).refused)
        return sent

    def _events_for(self, name: str, content: bytes) -> list[str]:
        apart = self.tree.is_project and not self.tree.is_in_place(name) and name == original_name(name)
        return [events.edited(name, digest_of(content))] if apart else []

    def _fetch(self, names: Sequence[str]) -> Iterator[dict[str, bytes]]:
        for batch in _batches(names):
            while batch:
                files = self.remote.exchange(self.plan.sender, wanted=batch).files
                if not files or list(files) != batch[: len(files)]:
                    raise SyncError(f"{self.remote.url} did not send the files that were asked for.")
                batch = batch[len(files) :]
                yield {name: content for name, content in files.items() if content is not None}

    def _receive(self, names: Sequence[str]) -> list[str]:
        received = []
        for files in self._fetch(names):
            changes = [FileChange(name, self.plan.ours.get(name), content) for name, content in files.items()]
            received += self._record(changes, self.tree.apply(changes))
        return received

    def _delete(self) -> None:
        plan, report = self.plan, self.report
        here = plan.named(SyncAction.DELETE_HERE)
        changes = [FileChange(name, plan.ours[name], None, plan.new_there.of(name)) for name in here]
        report.deleted_here = self._record(changes, self.tree.apply(changes)) if changes else []
        report.deleted_there = []
        for batch in _batches(plan.named(SyncAction.DELETE_THERE)):
            changes = [FileChange(name, plan.theirs[name], None, plan.new_here.of(name)) for name in batch]
            refused = self.remote.exchange(plan.sender, changes=changes).refused
            report.deleted_there += self._record(changes, refused)

    def _record(self, changes: Sequence[FileChange], refused: dict[str, str]) -> list[str]:
        self.report.skipped |= refused
        done = [change for change in changes if change.name not in refused]
        for change in done:
            if change.content is None:
                self.agreed.pop(change.name, None)
            else:
                self.agreed[change.name] = digest_of(change.content)
        return [change.name for change in done]

    def _finish(self) -> None:
        """Exchange the events that needed no deletion, and record the agreement."""
        plan, unfinished = self.plan, self.report.skipped
        settled = [
            name
            for name, action in plan.actions.items()
            if action not in UNCLAIMED and name not in unfinished
        ]
        in_git = {
            name: plan.theirs[name]
            for name in plan.named(SyncAction.LEAVE_TO_GIT, SyncAction.KEEP_BESIDE_GIT)
            if name in plan.theirs and name not in unfinished
        }
        committed = {events.committed(name) for name in in_git if name in plan.ours} - plan.their_events
        held = {event for name in unfinished for event in plan.new_there.of(name)}
        self.tree.events.add((plan.their_events | committed) - plan.our_events - held)
        ours = [*committed, *(event for name in settled for event in plan.new_here.of(name))]
        ours += plan.new_here.of_same_names(plan.their_events, except_for=plan.actions)
        files = {name: digest for name, digest in self.agreed.items() if name not in plan.in_git}
        if (
            ours
            or not plan.is_recorded
            or (files, in_git) != (plan.last.files, plan.last.in_git)
            or plan.options.reassign
        ):
            receipt = secrets.token_hex(16)
            self.remote.exchange(plan.sender, events=ours, receipt=receipt)
            agreement = Agreement(receipt=receipt, files=files, in_git=in_git)
            plan.agreements.save(agreement, drop_others=plan.options.reassign)


def _batches(names: Sequence[str]) -> Iterator[list[str]]:
    return (list(names[at : at + BATCH_FILES]) for at in range(0, len(names), BATCH_FILES))
