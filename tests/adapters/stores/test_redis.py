"""What only Redis can do to us: be away, frozen, full, badly set up or from a newer Aurelio."""

import signal
import threading
from contextlib import closing

import pytest

from aurelio.adapters.stores.redis import RedisStore, connection
from aurelio.core.errors import ConfigError, StoreError
from aurelio.core.records import Form, NewForm, Original, RequestRecord, Tally
from aurelio.rewrite.ledger import Ledger

ENTRY = NewForm("a" * 32, 0, Form("why", 1.0, ("short",)), Original("long"))


@pytest.fixture
def store(redis_server):
    with closing(RedisStore(redis_server.url)) as store:
        yield store


def test_records_outlive_a_crash_and_the_store_reconnects(redis_server, store):
    store.results.append("alice", [ENTRY])
    redis_server.kill()
    with pytest.raises(StoreError, match=f"127.0.0.1:{redis_server.port}"):
        RedisStore(redis_server.url).values.items("tokens")
    redis_server.start()
    store.history.log([RequestRecord("r1", 1.0, "alice", "cline", "m", "c")])
    assert store.results.append("alice", [ENTRY]) == {ENTRY.key: [ENTRY.form]}
    assert store.results.original("alice", "a" * 12) == ENTRY.original


def test_only_the_first_call_waits_for_a_frozen_redis(redis_server):
    with closing(RedisStore(redis_server.url + "?socket_timeout=0.3")) as store:
        redis_server.process.send_signal(signal.SIGSTOP)
        with pytest.raises(StoreError, match="Timeout"):
            store.results.forms(["a"])
        with pytest.raises(StoreError, match="does not answer"):
            store.results.forms(["a"])


def freeze_at_the_next_script(store, redis_server, monkeypatch):
    """Both scripts are loaded first, since Redis would otherwise answer that it does not know them."""
    store.results.append("bob", [NewForm("b" * 32, 0, ENTRY.form)])
    store.history.add_tallies([Tally(0, "bob", "cline", "m", {"n": 1})])
    loaded = store.connection.script

    def script(source):
        monkeypatch.setattr(store.connection, "script", loaded)
        redis_server.process.send_signal(signal.SIGSTOP)
        return loaded(source)

    monkeypatch.setattr(store.connection, "script", script)


WRITES = {
    "result": lambda store: store.results.append("alice", [ENTRY]),
    "tally": lambda store: store.history.add_tallies([Tally(0, "alice", "cline", "m", {"n": 1})]),
}


def written(redis_server):
    with closing(RedisStore(redis_server.url)) as store:
        forms = store.results.forms([ENTRY.key]).get(ENTRY.key, [])
        return len(forms) + sum(tally.counts["n"] for tally in store.history.tallies("alice"))


@pytest.mark.parametrize("kind", WRITES)
def test_a_write_that_failed_does_not_happen_when_redis_thaws(redis_server, store, monkeypatch, kind):
    freeze_at_the_next_script(store, redis_server, monkeypatch)
    monkeypatch.setattr(connection, "WRITE_SECONDS", 0.1)
    with pytest.raises(StoreError):
        WRITES[kind](store)
    redis_server.process.send_signal(signal.SIGCONT)
    redis_server.client.ping()
    assert written(redis_server) == 0


@pytest.mark.parametrize("kind", WRITES)
def test_a_write_sits_out_a_short_freeze_and_happens_once(redis_server, store, monkeypatch, kind):
    freeze_at_the_next_script(store, redis_server, monkeypatch)
    monkeypatch.setattr(connection, "WRITE_SECONDS", 50)
    threading.Timer(
        connection.TIMEOUT_SECONDS + 0.5, redis_server.process.send_signal, [signal.SIGCONT]
    ).start()
    WRITES[kind](store)
    assert written(redis_server) == 1


def test_a_full_redis_refuses_new_records_and_still_reads_and_purges(redis_server, store):
    store.results.append("alice", [ENTRY])
    store.values.put("tokens", "t", b"1")
    redis_server.client.config_set("maxmemory", 1)
    with pytest.raises(StoreError, match="maxmemory"):
        store.results.append("alice", [NewForm("b" * 32, 0, ENTRY.form)])
    with pytest.raises(StoreError):
        store.history.add_tallies([Tally(0, "alice", "cline", "m", {"n": 1})])
    assert store.results.forms([ENTRY.key, "b" * 32]) == {ENTRY.key: [ENTRY.form]}
    assert store.values.items("tokens") == {"t": b"1"}
    assert "nearly full" in store.check()[0]
    with pytest.raises(StoreError):
        store.values.put("sessions", "s", b"1", seconds=60)
    assert Ledger(store).purge() == 1
    assert store.values.get("control", "deleted")


def test_check_names_the_settings_that_lose_records(redis_server, store):
    redis_server.client.config_set("appendonly", "no")
    redis_server.client.config_set("maxmemory-policy", "allkeys-lru")
    first, second = store.check()
    assert "appendonly yes" in first
    assert "noeviction" in second


def test_a_newer_format_is_left_alone(redis_server, store):
    redis_server.client.set("aurelio:version", 99)
    with pytest.raises(StoreError, match="newer Aurelio"):
        store.results.append("alice", [ENTRY])
    assert redis_server.client.keys() == [b"aurelio:version"]


def test_a_damaged_record_is_a_store_error(redis_server, store):
    redis_server.client.hset("aurelio:forms", ENTRY.key, "{broken\n")
    with pytest.raises(StoreError, match="damaged"):
        store.results.forms([ENTRY.key])


@pytest.mark.parametrize(
    "url", ["http://:hunter2@127.0.0.1", "redis://:hunter2@127.0.0.1:x", "redis://?x=hunter2"]
)
def test_a_bad_address_is_explained_without_its_password(url):
    with pytest.raises(ConfigError, match="redis_url") as caught:
        RedisStore(url)
    assert "hunter2" not in str(caught.value)


def test_a_wrong_password_is_not_repeated(redis_server):
    redis_server.client.config_set("requirepass", "right")
    with pytest.raises(StoreError, match="password") as caught:
        RedisStore(redis_server.url.replace("//", "//:hunter2@")).check()
    assert "hunter2" not in str(caught.value)
