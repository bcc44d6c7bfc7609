import random
import time

import pytest

from aurelio.core.memo import ENTRY_OVERHEAD, HALF_LIFE_SECONDS, GrowingMemo, Memo, once

ROOM = 10


@pytest.mark.parametrize("in_use", [0, 5])
def test_what_fits_is_kept_and_what_is_in_use_outlasts_the_rest(in_use):
    memo = Memo(ROOM * ENTRY_OVERHEAD)
    for key in [*range(ROOM)] * 3:
        memo.put(key, "kept", 0)
    assert all(map(memo.get, range(ROOM)))
    for key in range(ROOM, 10 * ROOM):
        memo.get(in_use)
        memo.put(key, "passing", 0)
    assert (memo.get(in_use), memo.get(6)) == ("kept", None)


def test_it_never_holds_more_than_its_limit():
    rng, memo = random.Random(1), Memo(ROOM * ENTRY_OVERHEAD)
    for _ in range(500):
        size = rng.randrange(1, 2000)
        memo.put(rng.randrange(30), size, size)
        held = filter(None, map(memo.get, rng.sample(range(30), 30)))
        assert 0 < sum(size + ENTRY_OVERHEAD for size in held) <= ROOM * ENTRY_OVERHEAD


def hits(memo, keys):
    """Asks for each, and puts in those that are missing."""
    return sum(bool(memo.get(key) or memo.put(key, "kept", 0)) for key in keys)


def test_a_growing_one_makes_room_for_what_comes_back_up_to_its_ceiling():
    memo = GrowingMemo(ROOM * ENTRY_OVERHEAD, 5 * ROOM * ENTRY_OVERHEAD)
    assert [hits(memo, range(3 * ROOM)) for _ in range(4)][-1] == 3 * ROOM
    for _ in range(4):
        hits(memo, range(9 * ROOM))
    assert sum(bool(memo.get(key)) for key in range(9 * ROOM)) == 5 * ROOM


def test_what_only_passes_through_does_not_make_it_grow_and_it_shrinks_again(monkeypatch):
    memo = GrowingMemo(ROOM * ENTRY_OVERHEAD, 5 * ROOM * ENTRY_OVERHEAD)
    for _ in range(4):
        hits(memo, range(3 * ROOM))
    later = time.monotonic() + 20 * HALF_LIFE_SECONDS
    monkeypatch.setattr(time, "monotonic", lambda: later)
    hits(memo, range(100, 200))
    assert sum(bool(memo.get(key)) for key in range(200)) == ROOM


def test_once_computes_when_first_asked_and_not_again():
    calls = []
    result = once(lambda: calls.append("called"))
    assert not calls
    assert (result(), result(), calls) == (None, None, ["called"])
