"""Machines, Git clones and central servers in scratch folders. The servers answer without a network."""

import os
import subprocess

import msgspec

from aurelio.brain.sync import client, protocol, server
from aurelio.brain.sync.remote import Remote, SyncError
from aurelio.brain.sync.report import SyncOptions
from tests.support.brains import brain_at

ANSWERS = {
    "list": (protocol.ListRequest, server.list_files),
    "exchange": (protocol.SyncRequest, server.exchange_files),
}


def git(folder, *words, check=True):
    identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.test", "-c", "init.defaultBranch=main"]
    variables = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", *identity, *map(str, words)]
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=check)


def new_origin(path):
    """A bare repository with one commit."""
    first = path.with_name(f"{path.name}-first")
    first.mkdir(parents=True)
    git(first, "init")
    git(first, "commit", "--allow-empty", "-m", "Start")
    git(first, "clone", "--bare", ".", path)
    return path


def clone(origin, root):
    git(origin, "clone", origin, root)
    return root


def commit(root):
    git(root, "add", "-A")
    git(root, "commit", "--allow-empty", "-m", "Share memories")
    git(root, "push")


def sync(brain, remote, **options):
    return list(client.sync_each(brain, remote, SyncOptions(**options)))


class Central(Remote):
    """Set `fails` to a function that says whether the next message, or its answer, is lost."""

    def __init__(self, home, url=None):
        super().__init__(url or f"http://{home.name}.test", None)
        self.home, self.fails = home, lambda: False

    @property
    def brain(self):
        return brain_at(self.home, "alice")

    def call(self, action, message, reply):
        shape, answer = ANSWERS[action]
        if not self.fails():
            result = answer(self.brain, msgspec.msgpack.decode(msgspec.msgpack.encode(message), type=shape))
            if not self.fails():
                return msgspec.msgpack.decode(msgspec.msgpack.encode(result), type=reply)
        raise SyncError("The server is away.")

    def sync(self, *brains, **options):
        """The last report: the workspace's, if the last brain has one."""
        return [sync(brain, self, **options) for brain in brains][-1][-1]


def texts(brain):
    """What a search can find, sorted."""
    return sorted(brain.read(entry.id)[1].strip() for entry in brain.entries())


def entry_id(brain, word):
    return brain.search(word)[0].entry.id


def holding(folder, text):
    """Every file under a folder that has this text in its bytes or its name, indexes included."""
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file for file in files if text.encode() in file.read_bytes() or text in file.name]
