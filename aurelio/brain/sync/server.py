"""The central server's answers. It only stores: the client decides what goes where."""

from aurelio.brain.brain import Brain
from aurelio.brain.folders import digest_of, disk_errors
from aurelio.brain.sync.protocol import (
    VERSION,
    ListRequest,
    Request,
    SyncListing,
    SyncRequest,
    SyncResult,
    digest_of_all,
)
from aurelio.brain.sync.tree import SyncTree
from aurelio.core.errors import InputError
from aurelio.core.home import write_atomically


@disk_errors()
def list_files(brain: Brain, request: ListRequest) -> SyncListing:
    tree = _tree(brain, request)
    files, events = tree.snapshot()
    personal = SyncTree(brain, brain.personal)
    brain_id, receipt = digest_of(personal.seed()), _receipt(tree, request)
    listing = SyncListing(personal.identity(), brain_id, brain.personal.name, receipt, files=None, events=[])
    if digest_of_all(files, events) != request.known:
        listing.files, listing.events = files, list(events)
    if request.old_workspace:
        old = SyncTree(brain, brain.personal, request.old_workspace)
        listing.old_receipt, listing.old_files = _receipt(old, request), old.digests()
    return listing


@disk_errors()
def exchange_files(brain: Brain, request: SyncRequest) -> SyncResult:
    tree = _tree(brain, request)
    if request.old_workspace:
        tree.adopt(SyncTree(brain, brain.personal, request.old_workspace), request.adopted)
    refused = tree.apply(request.changes)
    tree.events.add(request.events)
    if request.receipt:
        write_atomically(tree.state_file(f"receipt-{request.client}"), request.receipt.encode())
    return SyncResult(refused, tree.read_batch(request.wanted))


def _receipt(tree: SyncTree, request: Request) -> str:
    file = tree.state / f"receipt-{request.client}"
    return file.read_text() if file.exists() else ""


def _tree(brain: Brain, request: Request) -> SyncTree:
    if request.version != VERSION:
        raise InputError(f"This server syncs with version {VERSION}, not {request.version}. Upgrade Aurelio.")
    return SyncTree(brain, brain.personal, request.workspace)
