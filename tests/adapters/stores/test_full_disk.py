"""`aurelio purge` on a really full disk: a small tmpfs that only the test's own process can see."""

import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress

import pytest

from aurelio.adapters.stores import open_store
from aurelio.core.errors import StoreError
from aurelio.core.home import Home
from aurelio.core.records import Form, NewForm, Original, RequestRecord
from aurelio.core.settings.storage import StoreSettings

PRIVATELY = ["unshare", "--map-root-user", "--mount"]


def fill(store):
    store.values.put("tokens", "kept", b"1")
    for number in range(240):
        owner, key = ("alice", "bob")[number % 2], os.urandom(16).hex()
        form = Form("test", time.time(), texts=(f"{owner}'s secret " * 40,))
        store.results.append(owner, [NewForm(key, 0, form, Original(os.urandom(6000).hex()))])
        store.history.log([RequestRecord(key, time.time(), owner, "cline", f"{owner}'s secret", "c")])
        if number % 100 == 99:
            store.scrub()


def add_result(store, owner, size):
    key = os.urandom(16).hex()
    store.results.append(
        owner, [NewForm(key, 0, Form("test", time.time()), Original(os.urandom(size).hex()))]
    )


def fill_disk(home):
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join()  # the store's background work
    with suppress(OSError), open(home.state / "filler", "wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def run_purge(*flags):
    done = subprocess.run([sys.executable, "-m", "aurelio", "purge", *flags], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def purge(store, *flags):
    assert f"Deleted {120 if flags else 240} stored results" in run_purge(*flags)
    assert {owner for _, owner, _ in store.results.inventory()} == ({"bob"} if flags else set())
    assert (store.history.requests("alice"), store.values.get("tokens", "kept")) == ([], b"1")


def scenario(server, *flags):
    home = Home.locate()
    store = open_store(StoreSettings(), home)
    fill(store)
    if server != "running":
        store.close()
    if server == "from-before-the-reserve":
        (home.state / "purge.reserve").unlink()
    fill_disk(home)
    purge(store, *flags)
    assert store.check() == []
    assert not any(b"alice's secret" in file.read_bytes() for file in home.state.glob("aurelio.db*"))
    assert shutil.disk_usage(home.state).free > 300_000


def busy_server(state):
    """The store stays open, as a server's does, and Alice has little that a deletion could free."""
    home = Home.locate()
    store = open_store(StoreSettings(), home)
    results = 0 if state == "only-mcp-calls" else 1
    for _ in range(results):
        add_result(store, "alice", 100)
    store.values.put("mcp-calls/alice", "1", b"[]")
    store.results.sweep(0, 2**30)  # as a server does when it starts
    with suppress(StoreError):
        for _ in range(10_000 if state == "filled-by-the-store" else 40):
            add_result(store, "bob", 50_000)
            time.sleep(0.002)
    if state == "only-mcp-calls":
        store.scrub()
    kept = sorted(row for row in store.results.inventory() if row[1] == "bob")
    fill_disk(home)
    assert f"Deleted {results} stored result" in run_purge("--user", "alice")
    assert sorted(store.results.inventory()) == kept
    assert (store.values.items("mcp-calls/alice"), store.check()) == ({}, [])


def run_on_a_small_disk(function, *arguments):
    if not shutil.which("unshare") or subprocess.run([*PRIVATELY, "true"]).returncode:
        pytest.skip("This test needs Linux, with util-linux and user namespaces.")
    mounted = ["sh", "-c", 'mount -t tmpfs -o size=12m tmpfs "$AURELIO_HOME" && exec "$@"', "sh"]
    done = subprocess.run(
        [*PRIVATELY, *mounted, sys.executable, __file__, function.__name__, *arguments], capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("flags", [(), ("--user", "alice")], ids=["everyone", "one user"])
@pytest.mark.parametrize("server", ["running", "stopped", "from-before-the-reserve"])
def test_purge_works_on_a_full_disk(scratch_home, server, flags):
    run_on_a_small_disk(scenario, server, *flags)


@pytest.mark.parametrize("state", ["long-log", "filled-by-the-store", "only-mcp-calls"])
def test_a_small_user_is_purged_on_a_full_disk_while_a_server_runs(scratch_home, state):
    run_on_a_small_disk(busy_server, state)


def test_purge_works_on_a_full_redis_and_leaves_nothing_in_its_file(redis_server, monkeypatch):
    monkeypatch.setenv("AURELIO_REDIS_URL", redis_server.url)
    store = open_store(StoreSettings(redis_url=redis_server.url), Home.locate())
    fill(store)
    while redis_server.client.info()["aof_rewrite_in_progress"]:
        time.sleep(0.02)
    redis_server.client.config_set("maxmemory", redis_server.client.info()["used_memory"] - 100_000)
    purge(store)
    while redis_server.client.info()["aof_rewrite_in_progress"] or any(
        "temp" in file.name for file in redis_server.folder.rglob("*")
    ):
        time.sleep(0.02)
    assert not any(b"secret" in file.read_bytes() for file in redis_server.folder.rglob("*.*"))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
