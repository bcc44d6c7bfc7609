"""What goes to which server and project."""

from pathlib import Path

import pytest

from aurelio.brain.maintenance import purge_brains
from aurelio.brain.summaries import ConversationFacts, save_summary
from aurelio.brain.sync.remote import SyncError
from aurelio.core.home import Home
from aurelio.core.settings import Settings
from tests.support.brains import brain_at
from tests.support.syncing import Central, clone, entry_id, git, holding, new_origin, texts


@pytest.fixture
def brain(scratch_home):
    return brain_at(scratch_home)


@pytest.fixture
def other(tmp_path):
    return Central(tmp_path / "other")


def test_a_file_goes_to_one_server_even_if_it_is_edited_renamed_or_restored(brain, central, other):
    entries = [brain.save(word) for word in ("edited", "renamed", "restored")]
    central.brain.save("received")
    central.sync(brain)
    brain.edit(entries[0].id, "edited again")
    Path(entries[1].path).rename(brain.folder / "moved.md")
    brain.forget(entries[2].id)
    brain.restore(entries[2].id)
    brain.save("new")

    report = other.sync(brain)
    central.sync(brain)

    assert (texts(other.brain), len(report.of_other_servers)) == (["new"], 4)
    assert texts(central.brain) == ["edited again", "received", "renamed", "restored"]


def test_a_file_whose_upload_was_not_confirmed_still_belongs_to_that_server(brain, central, other):
    brain.save("quokka")
    central.fails = lambda: bool(central.brain.entries())
    with pytest.raises(SyncError):
        central.sync(brain)
    assert other.sync(brain).sent == []


def test_with_two_servers_only_the_user_chooses_for_a_new_file(brain, central, other):
    central.sync(brain)
    brain.save("quokka")

    reports = [server.sync(brain, unattended=True) for server in (other, central)]

    assert all("1 new file went to none" in report.problems()[0] for report in reports)
    assert len(other.sync(brain).sent) == 1


def test_a_server_is_known_at_a_new_address_and_files_can_be_given_to_another(brain, central, other):
    entry = brain.save("quokka")
    central.sync(brain)
    brain.edit(entry.id, "wombat")
    assert len(Central(central.home, "http://moved.test").sync(brain).sent) == 1

    other.sync(brain, reassign=True)
    brain.edit(entry.id, "numbat")
    for server in (central, other):
        server.sync(brain)
    assert (texts(central.brain), texts(other.brain)) == (["wombat"], ["numbat"])


def test_summaries_stay_where_they_were_made_and_a_purge_stays_on_its_machine(brain, central, scratch_home):
    save_summary(brain, ConversationFacts("generic", "c", task="local"))
    save_summary(central.brain, ConversationFacts("generic", "c", task="central"))
    central.sync(brain)
    assert texts(brain) == ["Task: local"]

    purge_brains(Home.at(scratch_home), Settings())
    central.sync(brain)
    assert texts(central.brain) == ["Task: central"]


def test_a_dry_run_lists_what_a_sync_then_does_and_decides_nothing(brain, central, other):
    brain.save("quokka")
    central.brain.save("wombat")

    other.sync(brain, dry_run=True)
    listed = central.sync(brain, dry_run=True)

    assert (holding(other.home, "quokka"), texts(central.brain), texts(brain)) == ([], ["wombat"], ["quokka"])
    assert central.sync(brain) == listed
    assert (len(listed.sent), len(listed.received), listed.first) == (1, 1, True)


def test_folders_of_one_name_share_memories_only_when_told_to(central, tmp_path):
    one, two = (brain_at(tmp_path / name, workspace=tmp_path / name / "backend") for name in "ab")
    one.save("quokka")
    central.sync(one, two)
    assert texts(two) == []

    central.sync(one, two, workspace="shop")
    two.forget(entry_id(two, "quokka"))
    central.sync(two, one)
    assert texts(one) == []


def test_a_project_that_gets_an_origin_shares_with_its_clones_and_leaves_no_copy(central, tmp_path):
    first = brain_at(tmp_path / "desk", workspace=tmp_path / "shop")
    kept, forgotten = first.save("quokka"), first.save("wombat")
    central.sync(first)
    first.forget(forgotten.id)
    origin = new_origin(tmp_path / "shop.git")
    git(tmp_path / "shop", "init")
    git(tmp_path / "shop", "remote", "add", "origin", origin)
    second = brain_at(tmp_path / "laptop", workspace=clone(origin, tmp_path / "clone"))

    central.sync(first, second)
    assert texts(first) == texts(second) == texts(central.brain) == ["quokka"]

    first.forget(kept.id)
    central.sync(first, second)
    assert texts(second) == texts(central.brain) == []


def test_a_project_on_a_machine_that_serves_others_sees_only_its_own_copy(clones, central, tmp_path):
    desk, laptop = clones
    serving = brain_at(desk.personal.parent)
    stranger = brain_at(tmp_path / "third", workspace=tmp_path / "unrelated")
    laptop.save("ours")
    stranger.save("theirs")

    type("Desk", (Central,), {"brain": serving})(tmp_path / "desk").sync(laptop, stranger)

    assert texts(brain_at(desk.personal.parent, workspace=desk.folder.parent.parent)) == ["ours"]
