import json
import shutil
import time
import zipfile
from contextlib import closing, contextmanager

import pytest
from typer.testing import CliRunner

from aurelio.adapters.stores import open_store
from aurelio.cli.main import app
from aurelio.core.errors import InputError, StoreError
from aurelio.core.home import Home, write_atomically
from aurelio.core.records import Form, NewForm, Original, RequestRecord, Tally
from aurelio.core.settings import Config
from aurelio.server.tokens import Tokens
from tests.support.brains import brain_at
from tests.support.syncing import Central, clone, git, new_origin, texts
from tests.support.tokens import active_token

KEY = "ab" * 16
FORMS = [Form("first", 1.0, ("short",)), Form("second", 2.0)]
NOTE = "brains/alice/notes/café.md"


def aurelio(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@contextmanager
def current_store():
    home = Home.locate()
    with closing(open_store(Config(home.config_file).settings.store, home)) as store:
        yield store, Tokens(store, home)


@pytest.fixture(autouse=True)
def outside_any_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project(scratch_home, tmp_path):
    root = clone(new_origin(tmp_path / "shop.git"), tmp_path / "shop")
    brain_at(scratch_home, workspace=root).save("Staging needs the VPN.")
    return root


@pytest.fixture
def saved(scratch_home, tmp_path):
    """A backup of a server that has something of everything, and one user's token."""
    (scratch_home / "aurelio.toml").write_text('# mine\nparadigm = "toon"\n')
    write_atomically(scratch_home / NOTE, b"a note")
    with current_store() as (store, tokens):
        secret = tokens.create("alice")
        store.values.put("sessions", "s", b"passing", seconds=600)
        store.results.append(
            "alice", [NewForm(KEY, 0, FORMS[0], Original("long")), NewForm(KEY, 1, FORMS[1])]
        )
        store.results.touch([KEY], time.time())
        records = [
            RequestRecord(f"r{n:03}", n, "alice", "cline", "m", "c", counts={"n": 1}) for n in range(450)
        ]
        store.history.log(records)
        store.history.add_tallies([Tally(0, "alice", "cline", "m", {"n": 450})])
    assert "1 results, 450 requests, 2 files" in aurelio("backup", tmp_path / "saved.zip")
    return tmp_path / "saved.zip", secret


@pytest.fixture
def new_home(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("AURELIO_HOME", str(tmp_path / "new"))
    return tmp_path / "new"


@pytest.mark.parametrize("through_redis", [False, True])
def test_everything_comes_back_once_however_often_it_is_restored(
    saved, new_home, through_redis, request, monkeypatch
):
    file, secret = saved
    if through_redis:
        with monkeypatch.context() as patch:
            patch.setenv("AURELIO_REDIS_URL", request.getfixturevalue("redis_server").url)
            aurelio("restore", file)
            aurelio("backup", "--force", file)
    aurelio("restore", file)
    aurelio("restore", file)
    with current_store() as (store, tokens):
        assert tokens.issued
        assert active_token(tokens, secret).user == "alice"
        assert store.values.items("sessions") == {}
        assert store.results.sweep(time.time() - 3600, 2**30) == 0
        assert store.results.forms([KEY]) == {KEY: FORMS}
        assert store.results.original("alice", KEY[:12]) == Original("long")
        assert store.history.conversations("alice")[0].counts == {"n": 450}
        assert store.history.tallies("alice")[0].counts == {"n": 450}
    assert (new_home / NOTE).read_text() == "a note"
    assert (new_home / "aurelio.toml").read_text().startswith("# mine")
    assert [path.stat().st_mode & 0o077 for path in (file, new_home, new_home / NOTE)] == [0, 0, 0]


def test_later_changes_stand_and_force_replaces_only_files(saved, scratch_home):
    file, secret = saved
    (scratch_home / NOTE).write_text("edited since")
    aurelio("tokens", "revoke", "alice")
    assert NOTE in aurelio("restore", file)
    assert (scratch_home / NOTE).read_text() == "edited since"
    aurelio("restore", "--force", file)
    assert (scratch_home / NOTE).read_text() == "a note"
    with current_store() as (_, tokens):
        assert active_token(tokens, secret) is None


def lose_store(home):
    for file in home.glob("aurelio.db*"):
        file.unlink()


def test_a_revoked_token_stays_revoked_when_the_store_was_lost(saved, scratch_home):
    file, revoked = saved
    with current_store() as (_, tokens):
        kept = tokens.create("bob")
    aurelio("backup", "--force", file)
    aurelio("tokens", "revoke", "alice")
    lose_store(scratch_home)

    said = aurelio("restore", file)

    assert ("bob" in said, "alice" in said) == (True, False)
    with current_store() as (_, tokens):
        assert (active_token(tokens, revoked), active_token(tokens, kept).user) == (None, "bob")


async def test_a_host_remembers_what_was_revoked_on_another(saved, scratch_home, tmp_path, start_aurelio):
    file, secret = saved
    running = await start_aurelio()
    Tokens(running.services.store, Home.at(tmp_path / "other-host")).revoke("alice")
    assert (await running.client.get("/readyz", headers={"X-Aurelio-Token": secret})).status == 401
    await running.stop()
    lose_store(scratch_home)

    aurelio("restore", file)

    with current_store() as (_, tokens):
        assert (len(tokens.by_digest()), tokens.active()) == (1, [])


@pytest.mark.parametrize("order", [1, -1])
def test_a_revocation_in_either_backup_holds(saved, tmp_path, monkeypatch, order):
    aurelio("tokens", "revoke", "alice")
    aurelio("backup", tmp_path / "later.zip")
    monkeypatch.setenv("AURELIO_HOME", str(tmp_path / "new"))
    for file in [saved[0], tmp_path / "later.zip"][::order]:
        aurelio("restore", file)
    with current_store() as (_, tokens):
        assert (tokens.issued, tokens.active()) == (True, [])


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-40], lambda data: data[:400] + bytes(40) + data[440:], lambda data: b""],
    ids=["cut", "overwritten", "empty"],
)
def test_a_damaged_backup_changes_nothing(saved, new_home, damage):
    file, _ = saved
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        aurelio("restore", file)
    assert not new_home.exists()


def test_a_newer_format_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "future.zip", "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": 3, "aurelio": "9.0", "created": 0}))
    with pytest.raises(InputError, match=r"Aurelio 9\.0"):
        aurelio("restore", tmp_path / "future.zip")


def test_no_name_in_a_backup_leads_out_of_the_brain(saved, new_home):
    file, _ = saved
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("brain/../../escaped", "x")
    with pytest.raises(InputError, match="not a usable name"):
        aurelio("restore", file)
    assert not (new_home.parent / "escaped").exists()


def test_an_earlier_backup_survives_a_failed_one(saved, scratch_home):
    file, _ = saved
    before = file.read_bytes()
    with pytest.raises(InputError, match="--force"):
        aurelio("backup", file)
    (scratch_home / "aurelio.db").write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError):
        aurelio("backup", "--force", file)
    assert file.read_bytes() == before
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("folder", ["missing", "x" * 300], ids=["missing", "unusable"])
def test_a_place_that_cannot_be_written_is_named(tmp_path, folder):
    with pytest.raises(InputError, match=r"Cannot write .*saved\.zip"):
        aurelio("backup", tmp_path / folder / "saved.zip")


@pytest.mark.parametrize("given", [[], ["."], ["my [1] backup.zip"]])
def test_a_backup_is_never_left_for_git_to_commit(project, scratch_home, monkeypatch, given):
    monkeypatch.chdir(project)
    before = git(project, "status", "--short").stdout

    aurelio("backup", *given)

    assert len(list((project if given else scratch_home / "backups").glob("*.zip"))) == 1
    assert git(project, "status", "--short").stdout == before


def test_outside_a_project_a_backup_lands_in_the_current_folder(tmp_path):
    aurelio("backup")
    assert len(list(tmp_path.glob("aurelio-*.zip"))) == 1


def test_a_projects_memories_go_back_to_that_project_and_no_other(project, tmp_path, monkeypatch):
    file, home = tmp_path / "saved.zip", tmp_path / "new"
    assert f"With the memories of {project}" in aurelio("backup", file)
    monkeypatch.setenv("AURELIO_HOME", str(home))
    shutil.rmtree(project)
    clone(new_origin(tmp_path / "other.git"), project)

    assert f"{project} is not here" in aurelio("restore", file)
    assert not (project / ".aurelio").exists()
    assert texts(brain_at(home)) == ["Staging needs the VPN."]

    monkeypatch.chdir(moved := clone(tmp_path / "shop.git", tmp_path / "moved"))
    aurelio("restore", file)
    assert texts(brain_at(home, workspace=moved)) == ["Staging needs the VPN."]


def test_a_project_that_cannot_be_reached_is_named(project, tmp_path):
    shutil.rmtree(project)
    assert f"Without the memories of {project}" in aurelio("backup")


def test_a_restored_machine_still_knows_which_server_a_file_belongs_to(scratch_home, tmp_path, monkeypatch):
    brain_at(scratch_home).save("For one team only.")
    Central(tmp_path / "one").sync(brain_at(scratch_home))
    aurelio("backup", tmp_path / "saved.zip")
    monkeypatch.setenv("AURELIO_HOME", str(tmp_path / "new"))
    aurelio("restore", tmp_path / "saved.zip")

    report = Central(tmp_path / "other").sync(brain_at(tmp_path / "new"))

    assert (report.sent, len(report.of_other_servers)) == ([], 1)
