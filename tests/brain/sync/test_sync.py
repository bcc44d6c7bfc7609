import asyncio
import random
import shutil
import time
from contextlib import closing, suppress

import pytest

from aurelio.brain.sync import background, client, protocol, transfer, tree
from aurelio.brain.sync.background import BackgroundSync
from aurelio.brain.sync.remote import Remote, SyncError
from aurelio.core.errors import ConfigError
from aurelio.core.home import Home
from aurelio.core.settings import Settings
from aurelio.server.tokens import Tokens
from tests.support import brains, syncing
from tests.support.brains import brain_at, put, titles
from tests.support.processes import free_port


def files_of(folder):
    return {name.removeprefix("from-server/"): text for name, text in brains.files_of(folder).items()}


class Machine:
    def __init__(self, folder, url, token):
        self.home, self.root, self.url, self.token = folder / "home", folder / "project", url, token
        self.brain = brain_at(self.home, workspace=self.root)
        self.folder = self.brain.folder

    def path(self, name):
        received = self.folder / "from-server" / name
        return received if received.exists() else self.folder / name

    def put(self, name, text):
        return put(self.path(name), "", text)

    def forget(self, name):
        for entry in self.brain.entries():
            if entry.path == str(self.path(name)):
                self.brain.forget(entry.id)

    async def sync(self):
        """The workspace's report."""
        remote = Remote(self.url, self.token)
        return (await asyncio.to_thread(syncing.sync, self.brain, remote, workspace="project"))[-1]


@pytest.fixture
def machine(aurelio, tmp_path):
    tokens = Tokens(aurelio.services.store, aurelio.services.home)
    secrets = {user: tokens.create(user) for user in ("alice", "bob")}
    return lambda name, user="alice": Machine(tmp_path / name, aurelio.url, secrets[user])


@pytest.fixture
async def pair(machine):
    """Two machines of one user, which agree on one note."""
    desk, laptop = machine("desk"), machine("laptop")
    put(desk.folder, "notes/n.md", "first")
    await sync(desk, laptop)
    return desk, laptop


async def sync(*machines):
    return [await each.sync() for each in machines]


async def test_everything_goes_both_ways_and_can_be_searched(machine, scratch_home):
    desk, laptop, stranger = machine("desk"), machine("laptop"), machine("other", "bob")
    server = brain_at(scratch_home, "alice")
    desk.brain.save("quokka", "from the desk")
    put(desk.folder, "outlines/src/app.py.json", '{"hash": "abc"}')
    put(desk.brain.personal, "library/book.md", "an original")
    server.write("notes/book.md", "quokka", "from the reader")

    await sync(desk, laptop, stranger)

    assert files_of(laptop.folder) == files_of(desk.folder)
    assert len(files_of(laptop.folder)) == 2
    assert list(files_of(laptop.brain.personal)) == ["notes/book.md"]
    for brain in (server, desk.brain, laptop.brain):
        assert sorted(titles(brain, "quokka")) == ["from the desk", "from the reader"]
    assert stranger.brain.entries() == []
    assert [(report.sent, report.received) for report in await sync(desk, laptop)] == [([], [])] * 2


async def test_edits_and_deletions_travel(pair):
    desk, laptop = pair
    laptop.put("notes/n.md", "second")
    await sync(laptop, desk)
    assert files_of(desk.folder) == {"notes/n.md": "second"}

    desk.brain.forget(desk.brain.entries()[0].id)
    await sync(desk, laptop, desk)
    assert files_of(laptop.folder) == files_of(desk.folder) == {}


async def test_both_sides_of_a_conflict_are_kept_everywhere(pair):
    desk, laptop = pair
    put(desk.folder, "notes/n.md", "desk")
    laptop.put("notes/n.md", "laptop")

    _, report, _ = await sync(desk, laptop, desk)

    expected = {"notes/n.md": "desk", report.conflicts["notes/n.md"]: "laptop"}
    assert files_of(desk.folder) == files_of(laptop.folder) == expected


async def test_outlines_make_no_conflicts_and_stay_out_of_git(machine):
    desk, laptop, third = machine("desk"), machine("laptop"), machine("third")
    put(desk.folder, "outlines/app.py.json", "desk")
    put(laptop.folder, "outlines/app.py.json", "laptop")

    reports = await sync(desk, laptop, desk, third)

    assert not any(report.problems() for report in reports)
    assert files_of(desk.folder) == files_of(third.folder) == {"outlines/app.py.json": "laptop"}
    assert (third.folder / "outlines/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize("order", [1, -1])
async def test_an_edit_outranks_a_deletion(pair, order):
    desk, laptop = pair
    desk.forget("notes/n.md")
    laptop.put("notes/n.md", "edited")

    await sync(*pair[::order], *pair)

    assert files_of(desk.folder) == files_of(laptop.folder) == {"notes/n.md": "edited"}


async def test_a_server_that_was_rolled_back_or_wiped_deletes_nothing(pair, scratch_home, tmp_path):
    desk, stored = pair[0], scratch_home / "brains"
    shutil.copytree(stored, tmp_path / "backup")
    put(desk.folder, "notes/new.md", "newer than the backup")
    await desk.sync()

    shutil.rmtree(stored)
    shutil.copytree(tmp_path / "backup", stored)
    assert (await desk.sync()).sent == ["notes/new.md"]
    shutil.rmtree(stored)
    assert (await desk.sync()).sent == ["notes/n.md", "notes/new.md"]


async def test_a_folder_that_was_deleted_whole_comes_back(pair):
    desk = pair[0]
    shutil.rmtree(desk.root)
    await desk.sync()
    assert files_of(desk.folder) == {"notes/n.md": "first"}


async def test_an_edit_made_during_a_sync_is_not_overwritten(pair, monkeypatch):
    desk, laptop = pair
    put(desk.folder, "notes/n.md", "desk")
    await desk.sync()
    call = Remote.call

    def call_while_editing(remote, action, message, reply):
        if getattr(message, "wanted", None):
            laptop.put("notes/n.md", "typed meanwhile")
        return call(remote, action, message, reply)

    with monkeypatch.context() as patch:
        patch.setattr(Remote, "call", call_while_editing)
        assert "changed during the sync" in (await laptop.sync()).skipped["notes/n.md"]
    await laptop.sync()

    assert sorted(files_of(laptop.folder).values()) == ["desk", "typed meanwhile"]


async def test_machines_that_edit_at_random_and_lose_their_connection_converge(machine, monkeypatch):
    chance, machines, call = random.Random(5), [machine(name) for name in "abc"], Remote.call
    written, replaced = set(), set()

    def unreliable(*arguments):
        reply = call(*arguments)
        if chance.random() < 0.1:
            raise SyncError("The answer was lost.")
        return reply

    with monkeypatch.context() as patch:
        patch.setattr(Remote, "call", unreliable)
        for step in range(90):
            one, name = chance.choice(machines), f"{chance.randrange(4)}.md"
            replaced.add(files_of(one.folder).get(name))
            if chance.random() < 0.25:
                one.forget(name)
            else:
                written.add(one.put(name, f"text {step}").read_text())
            if chance.random() < 0.4:
                with suppress(SyncError):
                    await one.sync()
    await sync(*machines, *machines)

    first, second, third = (files_of(each.folder) for each in machines)
    assert first == second == third
    assert len(written - replaced) > 4
    assert written - replaced <= set(first.values())


async def test_files_go_in_batches_and_one_too_large_is_left_alone(pair, monkeypatch):
    desk, laptop = pair
    monkeypatch.setattr(transfer, "BATCH_FILES", 4)
    monkeypatch.setattr(tree, "BATCH_BYTES", 50)
    monkeypatch.setattr(tree, "MAX_SYNCED_BYTES", 100)
    many = {f"{number}.md": f"{number:20}" for number in range(11)}
    for name, text in (many | {"notes/n.md": "x" * 101}).items():
        put(desk.folder, name, text)

    report, _ = await sync(desk, laptop)

    assert list(report.skipped) == ["notes/n.md"]
    assert files_of(laptop.folder) == many | {"notes/n.md": "first"}


@pytest.mark.parametrize(
    "name", ["../../../bob/x.md", ".state/x.md", "library/x.md", "conversations/x.md", "run.sh", "a//b.md"]
)
async def test_the_server_takes_only_names_inside_the_brain(machine, scratch_home, name):
    desk = machine("desk")
    message = protocol.SyncRequest(
        2, "0" * 32, "project", changes=[protocol.FileChange(name, None, b"x")], wanted=[name]
    )

    result = await asyncio.to_thread(
        Remote(desk.url, desk.token).call, "exchange", message, protocol.SyncResult
    )

    assert (list(result.refused), result.files) == ([name], {name: None})
    assert files_of(scratch_home / "brains") == {}


async def test_failures_name_their_cause(machine, monkeypatch):
    desk = machine("desk")
    with monkeypatch.context() as patch:
        patch.setattr(client, "VERSION", 1)
        with pytest.raises(SyncError, match="version 2, not 1"):
            await desk.sync()
    desk.token = None
    with pytest.raises(SyncError, match="AURELIO_TOKEN"):
        await desk.sync()
    desk.token = "aur_wrong"
    with pytest.raises(SyncError, match=r"401.*wrong or was revoked"):
        await desk.sync()
    desk.url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(SyncError, match="Cannot reach"):
        await desk.sync()
    with pytest.raises(ConfigError, match="in full"):
        Remote("localhost:8787", None)


async def test_a_server_on_the_same_files_is_not_synced_with(aurelio, scratch_home, tmp_path):
    brain = brain_at(scratch_home, workspace=tmp_path)
    brain.save("quokka")

    assert await asyncio.to_thread(syncing.sync, brain, Remote(aurelio.url, None)) == []
    assert files_of(brain.personal) == {}


async def test_background_sync_catches_up_when_the_server_is_back(pair, monkeypatch, caplog):
    desk, laptop = pair
    monkeypatch.setattr(background, "MAX_INTERVAL_SECONDS", 0.05)
    monkeypatch.setattr(background, "EXIT_SECONDS", 60)
    call, outage = Remote.call, [SyncError("It is away.")] * 3

    def away_at_first(*arguments):
        if outage:
            raise outage.pop()
        return call(*arguments)

    def work():
        remote = Remote(desk.url, desk.token)
        with closing(BackgroundSync(Home.at(desk.home), Settings(), desk.root, remote)) as syncing:
            syncing.sync_soon()
            while not desk.path("laptop.md").exists():
                time.sleep(0.01)
            put(desk.folder, "last.md", "just before leaving")

    put(laptop.folder, "laptop.md", "text")
    await laptop.sync()
    monkeypatch.setattr(Remote, "call", away_at_first)
    await asyncio.to_thread(work)

    assert (await laptop.sync()).received == ["last.md"]
    assert caplog.text.count("It is away.") == 1
