"""Synced brains and a backup that an earlier release made open whole. record_brains.py makes the archives."""

import json
import zipfile
from pathlib import Path

import pytest

from aurelio.brain.maintenance import maintain
from aurelio.brain.sync.tree import SyncTree
from aurelio.core.home import Home
from aurelio.core.settings import Settings
from aurelio.server.backup import restore_backup
from tests.support.brains import brain_at
from tests.support.conversations import results_of
from tests.support.syncing import Central, entry_id, git, holding, texts
from tests.upgrade.record_brains import ORIGIN, make_projects

SHOP = ["Staging needs the VPN.", "Tests use port 5433."]
PERSONAL = ["I prefer tabs."]


@pytest.fixture(params=sorted(Path(__file__).parent.glob("brains/*.zip")), ids=lambda path: path.stem)
def root(request, tmp_path):
    root = tmp_path / "release"
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(root)
    make_projects(root)
    return root


@pytest.fixture
def central(root):
    """A client is known by its host and folder, so the server's receipts are filed under the present ones."""
    central = Central(root / "central", json.loads((root / "sync.json").read_text())["url"])
    receipts = {file.read_text(): file for file in central.home.rglob("receipt-*")}
    for machine in ("desk", "laptop"):
        brains = [opened(root, machine, project) for project in ("shop", "scratch")]
        for tree in (SyncTree(brain, folder) for brain in brains for folder in brain.visible):
            for record in tree.state.glob("agreed-*"):
                if file := receipts.pop(json.loads(record.read_text())["receipt"], None):
                    file.rename(file.with_name(f"receipt-{tree.identity()}"))
    assert not receipts
    return central


def opened(root, machine, project="shop"):
    return brain_at(root / machine / "home", workspace=root / machine / project)


def memories(brain):
    return sorted(brain.read(entry.id)[1].strip() for entry in brain.entries("memory"))


def new_project(folder, origin):
    folder.mkdir()
    git(folder, "init")
    git(folder, "remote", "add", "origin", origin)
    return brain_at(folder.with_name(f"{folder.name}-home"), workspace=folder)


@pytest.mark.parametrize("address", [None, "http://moved.test"])
def test_sync_goes_on_where_it_left_off(root, central, address):
    central.url = address or central.url
    desk, laptop = opened(root, "desk"), opened(root, "laptop")
    assert memories(desk) == memories(laptop) == PERSONAL + SHOP
    laptop.edit(entry_id(laptop, "port"), "Tests use port 5434.")
    desk.forget(entry_id(desk, "VPN"))

    reports = [central.sync(brain) for brain in (desk, laptop, desk)]

    assert [report.problems() for report in reports] == [[], [], []]
    assert memories(desk) == memories(laptop) == [*PERSONAL, "Tests use port 5434."]
    assert memories(central.brain) == [*PERSONAL, "Tests use port 5434.", "The sample has ten rows."]


def test_what_was_synced_goes_to_no_other_server(root, central, tmp_path):
    other = Central(tmp_path / "other")
    other.sync(opened(root, "desk"))
    central.sync(opened(root, "desk"))
    other.sync(opened(root, "desk"))
    assert texts(other.brain) == []


def test_a_new_clone_gets_the_memories_and_a_project_of_the_same_old_name_does_not(root, central, tmp_path):
    stranger = new_project(tmp_path / "stranger", ORIGIN.replace("acme/web-app", "acme-web/app"))
    fresh = new_project(tmp_path / "fresh", ORIGIN)
    assert len(central.sync(stranger).under_old_name) == 2

    central.sync(opened(root, "desk"), stranger, fresh)

    assert (memories(stranger), memories(fresh)) == (PERSONAL, PERSONAL + SHOP)


def test_memories_that_only_the_server_still_has_can_be_adopted(central, tmp_path):
    fresh = new_project(tmp_path / "fresh", ORIGIN)
    assert "--adopt" in central.sync(fresh).problems()[0]
    central.sync(fresh, adopt=True)
    assert memories(fresh) == PERSONAL + SHOP


def test_folders_without_an_origin_keep_their_memories_and_are_told_how_to_go_on_sharing(root, central):
    desk, laptop = opened(root, "desk", "scratch"), opened(root, "laptop", "scratch")
    assert all("--workspace" in central.sync(brain).problems()[0] for brain in (desk, laptop))
    assert memories(desk) == memories(laptop) == [*PERSONAL, "The sample has ten rows."]

    desk.save("Use the second sheet.")
    central.sync(desk, laptop, workspace="scratch")

    assert memories(laptop) == [*PERSONAL, "The sample has ten rows.", "Use the second sheet."]


@pytest.mark.parametrize("home", ["desk/home", "laptop/home", "central"])
def test_every_copy_of_an_old_summary_is_masked(root, home):
    brain = brain_at(root / home, "alice" if home == "central" else "local")
    assert "Tr0ub4dor" in brain.search("password")[0].snippet

    maintain(Home.at(root / home), Settings())

    assert holding(root / home, "Tr0ub4dor") == holding(root / home, "tr0ub4dor") == []
    assert len(brain.search("staging db", kind="conversation")) == 1


@pytest.mark.parametrize("store", ["sqlite", "redis"])
async def test_a_backup_comes_back_whole(root, scratch_home, start_aurelio, store, request, monkeypatch):
    if store == "redis":
        monkeypatch.setenv("AURELIO_REDIS_URL", request.getfixturevalue("redis_server").url)
    recorded, home = json.loads((root / "backed-up.json").read_text()), Home.at(scratch_home)

    restore_backup(home, home.config_file, root / "backup.zip", force=False)

    brain = brain_at(scratch_home, "alice")
    assert (memories(brain), brain.counts()["conversation"]) == (["Staging deploys need the VPN."], 4)
    assert holding(scratch_home, "Tr0ub4dor") == []
    running = await start_aurelio()
    assert len(running.services.store.history.requests("alice")) == recorded["total"]["requests"]
    for sent in recorded["requests"]:
        headers = {"X-Aurelio-Token": recorded["token"]}
        await running.client.post("/agents/claude-code" + sent["path"], json=sent["body"], headers=headers)
        assert results_of(running.provider.last.json) == sent["sent"] != results_of(sent["body"])
