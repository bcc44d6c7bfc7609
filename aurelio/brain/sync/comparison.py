"""Compares a folder with the server's copy, with their last agreement and with Git."""

from aurelio.brain import events
from aurelio.brain.events import EventsByName
from aurelio.brain.folders import FROM_SERVER, WORKSPACE_BRAIN, name_beside, own_name
from aurelio.brain.git import Checkout
from aurelio.brain.sync.agreement import Agreement, Agreements
from aurelio.brain.sync.ownership import Ownership
from aurelio.brain.sync.plan import FileState, SyncAction, decide
from aurelio.brain.sync.protocol import MAX_SYNCED_BYTES, Request, SyncListing
from aurelio.brain.sync.report import SyncOptions, SyncReport
from aurelio.brain.sync.tree import SyncTree, is_outline, is_synced


class FolderComparison:
    """Gives each file's action, and the report as it will be if they all succeed."""

    def __init__(
        self,
        tree: SyncTree,
        checkout: Checkout | None,
        url: str,
        sender: Request,
        listing: SyncListing,
        options: SyncOptions,
    ) -> None:
        self.tree, self.checkout, self.sender, self.options = tree, checkout, sender, options
        self.report = SyncReport(tree.root)
        self.ownership = Ownership(tree.brain.personal, sender.workspace, url, listing)
        self.theirs = {name: digest for name, digest in (listing.files or {}).items() if is_synced(name)}
        self.their_events = set(listing.events)
        self._load_agreement(url, listing)
        self.ours, self.our_events = tree.snapshot()
        self.in_git = self._reconcile_with_git() if checkout else set()
        self._notice_renames()
        self.new_here = EventsByName(self.our_events - self.their_events)
        self.new_there = EventsByName(self.their_events - self.our_events)
        self.actions = {name: decide(self._state(name)) for name in sorted(self.ours.keys() | self.theirs)}
        self._fill_report()

    def named(self, *actions: SyncAction) -> list[str]:
        return [name for name, action in self.actions.items() if action in actions]

    def _load_agreement(self, url: str, listing: SyncListing) -> None:
        self.agreements = Agreements(self.tree)
        old_receipt = listing.old_receipt if self.sender.workspace else listing.receipt
        old_key = f"{url} {self.sender.old_workspace}"
        current = self.agreements.select(self.ownership.key, self.sender.workspace, old_key, old_receipt)
        migrating = self.agreements.migrating
        self.last = current or migrating or Agreement()
        self.is_recorded = current is not None and self.last.receipt == listing.receipt and not migrating
        receipt = listing.receipt if current else old_receipt
        self.agreed = dict(self.last.files) if self.last.receipt == receipt else {}
        self._elsewhere = self.agreements.names_with_other_servers() - self.last.files.keys()
        self.report.first = current is None
        # Other projects may have had the same old name, so only what this one had synced is its own.
        own = migrating.files if migrating else {}
        old_files = {name: digest for name, digest in listing.old_files.items() if is_synced(name)}
        self.adopted = [name for name in old_files if self.options.adopt or name in own]
        self.theirs = {name: old_files[name] for name in self.adopted} | self.theirs
        if self.report.first or not self.options.unattended:
            left = old_files.keys() - self.theirs.keys()
            self.report.under_old_name = sorted(name for name in left if not is_outline(name))

    def _reconcile_with_git(self) -> set[str]:
        """The names that Git tracks or has deleted. Copies of them are put out of its way."""
        assert self.checkout
        tracked = self.checkout.tracked(WORKSPACE_BRAIN)
        tracked_names = {own_name(name) for name in tracked}
        untracked = (self.ours.keys() | self.theirs) - tracked_names
        absent = {name for name in untracked if not is_outline(name) and not self.tree.is_in_place(name)}
        in_git = tracked_names | (absent & self.checkout.ever_committed(WORKSPACE_BRAIN) if absent else set())
        if self.options.dry_run:
            return in_git
        for name, digest in self.tree.received().items():
            replaced = name in in_git or self.tree.is_in_place(name)
            if replaced and f"{FROM_SERVER}/{name}" not in tracked and not self._of_other_server(name):
                same = self.tree.is_in_place(name) and self.ours.get(name) == digest
                on_server = name in in_git and digest in (self._last(name), self.theirs.get(name))
                copy = None if same or on_server else name_beside(name, "conflict", digest)
                self.tree.move_received(name, digest, copy)
                self.report.conflicts |= {name: copy} if copy else {}
        committed = self.their_events - self.our_events
        for name in untracked if committed else ():
            if events.committed(name) in committed and self.tree.is_in_place(name) and not is_outline(name):
                self.tree.move_aside_for_git(name)
        self.ours, self.our_events = self.tree.snapshot()
        return in_git

    def _notice_renames(self) -> None:
        """A file that was renamed by hand would otherwise come back under its old name too."""
        new = {
            digest
            for name, digest in self.ours.items()
            if name not in self.theirs and name not in self.in_git and not self._of_other_server(name)
        }
        for name in self.last.files.keys() - self.ours.keys() - self.in_git:
            if (digest := self.last.files[name]) in new and not is_outline(name):
                self.our_events.add(events.forgotten(name, digest))

    def _last(self, name: str) -> str | None:
        return self.last.files.get(name) or self.last.in_git.get(name)

    def _of_other_server(self, name: str) -> bool:
        if self.options.reassign:
            return False
        if owner := self.ownership.owner(name, self.ours.get(name)):
            return not self.ownership.is_this(owner)
        return name in self._elsewhere and self.theirs.get(name) != self.ours.get(name)

    def _state(self, name: str) -> FileState:
        ours, theirs = self.ours.get(name), self.theirs.get(name)
        unchecked = name in self.in_git and theirs != self.last.in_git.get(name)
        must_choose = self.options.unattended and (self.ownership.is_shared or bool(self.agreements.old))
        return FileState(
            ours=ours,
            theirs=theirs,
            last=self._last(name),
            agreed=self.agreed.get(name),
            forgotten_here=self.new_here.forgotten_digests(name),
            forgotten_there=self.new_there.forgotten_digests(name),
            edited_apart=unchecked and events.edited(name, theirs or "") in self.their_events,
            in_git=name in self.in_git,
            of_other_server=self._of_other_server(name),
            may_send=not must_choose or name in self.last.files or bool(self.ownership.owner(name, ours)),
            is_outline=is_outline(name),
        )

    def _fill_report(self) -> None:
        report = self.report
        report.sent, report.received = self.named(SyncAction.SEND), self.named(SyncAction.RECEIVE)
        report.deleted_here = self.named(SyncAction.DELETE_HERE)
        report.deleted_there = self.named(SyncAction.DELETE_THERE)
        report.waiting = [name for name in self.named(SyncAction.WAIT_FOR_CHOICE) if not is_outline(name)]
        report.of_other_servers = [
            name
            for name in self.named(SyncAction.LEAVE_TO_OTHER_SERVER)
            if not is_outline(name) and name not in self.in_git
        ]
        for name in self.named(SyncAction.SKIP):
            report.skipped[name] = f"It is over {MAX_SYNCED_BYTES // 2**20} MB or cannot be read."
        for name in self.named(SyncAction.KEEP_BOTH):
            report.conflicts[name] = name_beside(name, "conflict", self.ours[name])
            report.sent.append(report.conflicts[name])
            report.received.append(name)
