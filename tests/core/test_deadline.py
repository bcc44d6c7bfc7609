from types import SimpleNamespace

from aurelio.core import deadline


def test_only_the_threads_own_work_counts(monkeypatch):
    clocks = SimpleNamespace(wall=1000.0, worked=50.0)
    fake = SimpleNamespace(monotonic=lambda: clocks.wall, thread_time=lambda: clocks.worked)
    monkeypatch.setattr(deadline, "time", fake)
    monkeypatch.setattr(deadline, "_last_reading", SimpleNamespace())
    limit = deadline.Deadline(3)
    clocks.wall, clocks.worked = 1060, 52
    assert not limit.passed
    clocks.worked = 54
    assert limit.passed
    later = deadline.Deadline(3)
    clocks.wall, clocks.worked = 1070, 56
    assert not later.passed
