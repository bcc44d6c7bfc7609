"""Syncs the personal folder and the workspace's with one server."""

from collections.abc import Iterator
from dataclasses import replace

from filelock import FileLock

from aurelio.brain import identity
from aurelio.brain.brain import Brain
from aurelio.brain.folders import digest_of, disk_errors
from aurelio.brain.git import Checkout
from aurelio.brain.sync.comparison import FolderComparison
from aurelio.brain.sync.protocol import VERSION, Request
from aurelio.brain.sync.remote import Remote
from aurelio.brain.sync.report import SyncOptions, SyncReport
from aurelio.brain.sync.transfer import Transfer
from aurelio.brain.sync.tree import SyncTree
from aurelio.core.errors import InputError

LOCK_SECONDS = 300


def sync_each(brain: Brain, remote: Remote, options: SyncOptions) -> Iterator[SyncReport]:
    """A report as each folder is done, or none if the server keeps its brain in these same files."""
    has_project = brain.folder != brain.personal
    if not has_project and (options.workspace or options.adopt):
        raise InputError("--workspace and --adopt are for a project. Run this inside one, or give --root.")
    with disk_errors():
        if not (personal := _sync_folder(SyncTree(brain, brain.personal), remote, options)):
            return
        yield personal
        if not has_project:
            return
        root = brain.folder.parent.parent
        checkout = Checkout.of(root)
        if options.workspace:
            workspace = identity.named_id(options.workspace)
            if not options.dry_run:
                identity.set_workspace_id(root, checkout, workspace)
        else:
            workspace = identity.workspace_id(root, checkout)
        old_name = identity.version_1_name(root, checkout)
        if (random_id := identity.random_id(root, checkout)) not in ("", workspace):
            # It has got an origin or a name since, and no other project had that id.
            old_name, options = random_id, replace(options, adopt=True)
        if project := _sync_folder(
            SyncTree(brain, brain.folder), remote, options, checkout, workspace, old_name
        ):
            project.alone = workspace == random_id
            yield project


def _sync_folder(
    tree: SyncTree,
    remote: Remote,
    options: SyncOptions,
    checkout: Checkout | None = None,
    workspace: str = "",
    old_name: str = "",
) -> SyncReport | None:
    sender = Request(VERSION, tree.identity(), workspace, old_name)
    with FileLock(tree.state_file(f"sync-lock-{digest_of(remote.url.encode())[:16]}"), timeout=LOCK_SECONDS):
        listing = remote.list_files(sender)
        if listing.server == sender.client:
            return None
        comparison = FolderComparison(tree, checkout, remote.url, sender, listing, options)
        if not options.dry_run:
            Transfer(comparison, remote).run()
        return comparison.report
