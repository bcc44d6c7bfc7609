"""What every store must do, run on SQLite and on a real Redis."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec import structs

from aurelio.adapters.stores import open_store
from aurelio.core.home import Home
from aurelio.core.records import (
    Conversation,
    ConversationLabel,
    Form,
    NewForm,
    Original,
    RequestRecord,
    ResultRecord,
    SourceMatch,
    Tally,
    Usage,
    recall_id,
)
from aurelio.core.settings.storage import StoreSettings

ODD = 'a:b "c" *[%]\\ 名\n'


@pytest.fixture(params=["sqlite", "redis"])
def connect(request, tmp_path):
    url = request.getfixturevalue("redis_server").url if request.param == "redis" else None
    opened = []

    def connect():
        opened.append(open_store(StoreSettings(redis_url=url), Home.at(tmp_path)))
        return opened[-1]

    yield connect
    for store in opened:
        store.close()


@pytest.fixture
def store(connect):
    return connect()


def key(number):
    return f"{number:012x}" + "f" * 20


def entry(number, position=0, created=100.0, reason="first", text="original"):
    return NewForm(key(number), position, Form(reason, created), Original(text))


def record(number, owner="alice", conversation="c1", model="m"):
    when = 1_700_000_000.123456 + number
    return RequestRecord(f"r{number:05}", when, owner, "cline", model, conversation, counts={"requests": 1})


def ids(records):
    return [int(record.id[1:]) for record in records]


def race(connect, action):
    """Eight threads, over two connections to the same store."""
    stores = [connect(), connect()]
    assert [store.check() for store in stores] == [[], []]
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda n: action(stores[n % 2], n), range(8)))


class TestValues:
    def test_are_exact_and_kept_by_space(self, store):
        store.values.put(ODD, ODD, b"\0\xff\n")
        store.values.put("other", ODD, b"")
        assert store.values.get(ODD, ODD) == b"\0\xff\n"
        assert store.values.get(ODD, "missing") is None
        assert store.values.items("other") == {ODD: b""}
        assert store.values.items("empty") == {}

    def test_expire_unless_put_again_without_a_deadline(self, store):
        store.values.put("s", "brief", b"1", seconds=0.02)
        store.values.put("s", "long", b"2", seconds=600)
        store.values.put("s", "renewed", b"3", seconds=0.02)
        store.values.put("s", "renewed", b"4")
        time.sleep(0.05)
        assert store.values.items("s") == {"long": b"2", "renewed": b"4"}
        assert store.values.lasting() == [("s", "renewed", b"4")]
        assert store.values.take("s", "brief") is None
        assert store.values.claim("s", "brief", b"5") == b"5"

    def test_one_claim_wins(self, connect):
        assert len(set(race(connect, lambda store, n: store.values.claim("s", "n", b"%d" % n, 600)))) == 1

    def test_several_are_put_at_once_and_expire(self, store):
        store.values.put("s", "a", b"old")
        store.values.put_all("s", {"a": b"1", ODD: b""}, seconds=600)
        store.values.put_all("s", {"brief": b"2"}, seconds=-1)
        assert store.values.items("s") == {"a": b"1", ODD: b""}

    def test_one_taker_gets_the_value(self, connect):
        connect().values.put("s", "n", b"once")
        assert list(filter(None, race(connect, lambda store, n: store.values.take("s", "n")))) == [b"once"]


class TestResults:
    def test_come_back_exactly_on_another_connection(self, connect):
        aged = {key(2): Form("aged", 1.5, texts=("stub",))}
        form = Form("why", 1700000000.123456, (ODD, "\r\0\u2028"), targets=(key(3),), aged=aged)
        original = Original(ODD * 50_000, "Read", "a.py")
        assert connect().results.append(ODD, [NewForm(key(1), 0, form, original)]) == {key(1): [form]}
        assert connect().results.forms([key(1), key(9)]) == {key(1): [form]}
        assert connect().results.original(ODD, recall_id(key(1))) == original

    def test_only_the_next_position_is_free(self, store):
        store.results.append("alice", [entry(1)])
        late, gap, second = entry(1, 0, reason="late"), entry(1, 5), entry(1, 1, reason="second")
        lists = store.results.append("alice", [late, gap, second, entry(2, 1)])
        assert {name: [form.reason for form in forms] for name, forms in lists.items()} == {
            key(1): ["first", "second"]
        }

    def test_the_first_writer_wins_and_the_others_learn_its_form(self, connect):
        lists = race(connect, lambda store, n: store.results.append("alice", [entry(1, reason=str(n))]))
        assert len(lists[0][key(1)]) == 1
        assert all(found == lists[0] for found in lists)

    def test_an_original_is_its_owners_alone(self, store):
        store.results.append("alice", [entry(1)])
        assert store.results.original("bob", recall_id(key(1))) is None
        for guess in ("", "0", "*", "%", recall_id(key(2))):
            assert store.results.original("alice", guess) is None

    def test_nothing_and_thousands_are_both_fine(self, store):
        assert store.results.forms([]) == store.results.append("alice", []) == {}
        store.results.touch([], 1)
        store.results.append("alice", [entry(n) for n in range(2100)])
        assert len(store.results.forms([key(n) for n in range(3000)])) == 2100
        assert store.results.sweep(101, 2**30) == 2100

    def test_retention_counts_from_the_last_use(self, store):
        store.results.append("alice", [entry(1), entry(2), entry(3, created=200)])
        store.results.touch([key(1), key(9)], 300)
        store.results.touch([key(1)], 50)
        assert store.results.sweep(200, 2**30) == 1
        assert sorted(store.results.inventory()) == [(key(1), "alice", 300), (key(3), "alice", 200)]
        assert store.results.original("alice", recall_id(key(2))) is None

    def test_the_size_cap_drops_the_least_recently_used(self, store):
        store.results.append("alice", [entry(n, created=n, text=os.urandom(9000).hex()) for n in range(5)])
        store.results.touch([key(0)], 10)
        assert store.results.sweep(0, 25_000) == 3
        assert store.results.sweep(0, 25_000) == 0
        assert set(store.results.forms([key(n) for n in range(5)])) == {key(0), key(4)}

    def test_one_users_flood_does_not_push_out_anothers_results(self, store):
        for owner, numbers in (("alice", [0]), ("bob", range(1, 9)), ("carol", range(9, 12))):
            store.results.append(owner, [entry(n, created=n, text=os.urandom(9000).hex()) for n in numbers])
        assert store.results.sweep(0, 56_000) == 7
        assert set(store.results.forms([key(n) for n in range(12)])) == set(map(key, (0, 7, 8, 10, 11)))

    def test_purge_takes_one_owner_or_everyone(self, store):
        store.results.append("alice", [entry(1), entry(2)])
        store.results.append("bob", [entry(3)])
        assert store.results.purge("alice") == 2
        assert store.results.original("alice", recall_id(key(1))) is None
        assert store.results.original("bob", recall_id(key(3))) == Original("original")
        assert store.results.purge() == 1
        assert store.results.inventory() == []


class TestHistory:
    def test_a_request_is_its_owners_alone(self, store):
        logged = record(1)
        logged.usage = Usage(1, 2, 3, 4)
        store.history.log([logged])
        assert store.history.request("alice", logged.id) == store.history.request(None, logged.id) == logged
        assert store.history.request("bob", logged.id) is None
        assert store.history.request(None, "missing") is None

    def test_requests_are_filtered_and_paged_newest_first(self, store):
        store.history.log([record(3), record(1), record(2, "bob"), record(4, conversation=ODD)])
        assert ids(store.history.requests(None)) == [4, 3, 2, 1]
        assert ids(store.history.requests("alice", limit=2)) == [4, 3]
        assert ids(store.history.requests("alice", before="r00003")) == [1]
        assert ids(store.history.requests("alice", "c1")) == [3, 1]
        assert ids(store.history.requests(None, "c1")) == [3, 2, 1]
        assert store.history.requests("bob", ODD) == store.history.requests("*") == []

    def test_a_conversation_sums_its_requests_in_any_order(self, store):
        store.history.log([record(5, model="latest"), record(3, "bob")])
        store.history.log([record(1)])
        alice = Conversation(
            "c1", "alice", "cline", "latest", record(1).time, record(5).time, counts={"requests": 2}
        )
        assert store.history.conversations("alice") == store.history.conversations(None, limit=1) == [alice]
        assert [found.owner for found in store.history.conversations(None, before=alice.updated)] == ["bob"]

    @pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0)])  # a restore logs the newest first
    def test_a_conversation_keeps_its_first_title_and_its_latest_folder(self, store, order):
        labels = [
            None,
            ConversationLabel(ODD, "/old", "parent", ("b",)),
            ConversationLabel("Summary", ODD, models=("a/1",), briefs=("x",)),
            ConversationLabel(models=("b",)),
        ]
        for number in order:
            store.history.log([structs.replace(record(number, conversation=ODD), label=labels[number])])
        [heading], found = (
            store.history.headings("alice"),
            store.history.conversations_named("alice", [ODD, "c"]),
        )
        assert (
            heading.label == found[ODD].label == ConversationLabel(ODD, ODD, "parent", ("a/1", "b"), ("x",))
        )
        assert (list(found), found[ODD].counts) == ([ODD], {"requests": 4})
        assert not store.history.headings("bob")
        assert not store.history.conversations_named("bob", [ODD])

    def test_sources_are_found_for_as_long_as_their_conversation_lasts(self, store):
        def using(source, *arguments, **options):
            results = [ResultRecord("key", 0, "Bash", "log", source, "", 1, 1)]
            return structs.replace(record(*arguments, **options), results=results)

        history = store.history
        history.log(
            [using(f"É{ODD}", 1, conversation=ODD), using("make", 2), using("make", 3, "bob"), record(4)]
        )
        assert history.sources_with("alice", f"é{ODD}") == {ODD: SourceMatch("r00001", f"É{ODD}")}
        assert history.sources_with("alice", "m.ke") == history.sources_with("carol", "make") == {}
        history.forget(None, record(4).time)
        assert history.sources_with("alice", "a") == {"c1": SourceMatch("r00002", "make")}
        history.log([record(5, "bob"), record(6, conversation=ODD)])
        assert history.sources_with("bob", "make") == history.sources_with("alice", "é") == {}

    def test_a_request_logged_twice_counts_once(self, store):
        store.history.log([record(1)])
        store.history.log([record(1)])
        assert store.history.conversations(None)[0].counts == {"requests": 1}

    def test_no_addition_is_lost_in_a_race(self, connect):
        def add(store, n):
            store.history.log([record(n)])
            store.history.add_tallies([Tally(3600, "alice", "cline", ODD, {"usd": 0.25, "label": -1})])

        race(connect, add)
        history = connect().history
        assert history.tallies("alice") == [Tally(3600, "alice", "cline", ODD, {"usd": 2, "label": -8})]
        assert history.conversations("alice")[0].counts == {"requests": 8}

    def test_tallies_are_those_of_the_hours_that_end_after_a_time(self, store):
        rows = [(0, "alice"), (3600, "alice"), (3600, "bob")]
        store.history.add_tallies([Tally(hour, owner, "cline", "m", {"n": 1}) for hour, owner in rows])
        assert sorted((t.hour, t.owner) for t in store.history.tallies(None, 3599)) == rows
        assert [(t.hour, t.owner) for t in store.history.tallies("alice", 3600)] == [(3600, "alice")]

    def test_forgetting_spares_tallies_newer_records_and_other_owners(self, store):
        store.history.log([record(n, "bob" if n < 600 else "alice", f"c{n // 100}") for n in range(1200)])
        store.history.add_tallies([Tally(0, "alice", "cline", "m", {"n": 1})])
        store.history.forget("alice", record(1198).time)
        assert ids(store.history.requests("alice")) == [1199, 1198]
        assert ids(store.history.requests(None, limit=3)) == [1199, 1198, 599]
        assert [found.id for found in store.history.conversations(None, limit=2)] == ["c11", "c5"]
        store.history.forget(None, float("inf"))
        assert store.history.requests(None) == store.history.conversations("bob") == []
        assert len(store.history.tallies(None)) == 1
