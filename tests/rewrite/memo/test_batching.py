"""Requests that arrive together."""

import asyncio
import json
import threading

import pytest

from aurelio import middleware
from aurelio.adapters.wire import WIRES
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.errors import StoreError
from aurelio.core.settings.rewriting import Profile
from aurelio.core.tools import Caller
from aurelio.rewrite import chain
from aurelio.rewrite.forms import RewriteJob
from aurelio.rewrite.memo.batching import RewriteBatcher
from tests.support.conversations import Conversation, numbered, python_module, results_of


def reading(seed, functions=12):
    return Conversation().read("/app/orders.py", python_module(functions, seed))


def job(conversation, owner="local", counting=False, now=1e9, **profile):
    parsed = Transcript.parse(WIRES["messages"], json.dumps(conversation.body()).encode())
    return RewriteJob(
        parsed, Profile(**profile), Caller(owner, agent="claude-code"), parsed.model, now, counting
    )


async def at_once(pipeline, *jobs):
    outcomes = await asyncio.gather(*map(pipeline.batcher.rewrite, jobs))
    return [
        results_of(json.loads(each.transcript.encode(outcome.items))) if outcome.items else None
        for each, outcome in zip(jobs, outcomes, strict=True)
    ]


@pytest.fixture
def writes(pipeline, monkeypatch):
    """The owner and the number of entries of each."""
    results, made = pipeline.services.store.results, []
    append = results.append

    def noted(owner, entries):
        made.append((owner, len(entries)))
        return append(owner, entries)

    monkeypatch.setattr(results, "append", noted)
    monkeypatch.setattr("aurelio.rewrite.memo.batching.TOGETHER_SECONDS", 600)
    return made


async def test_they_share_a_write_for_each_owner_and_are_replayed_later(pipeline, start_pipeline, writes):
    asked = [(reading(seed), "alice" if seed < 3 else "bob") for seed in range(5)]
    sent = await at_once(pipeline, *[job(*each) for each in asked])
    assert writes == [("alice", 3), ("bob", 2)]
    restarted = start_pipeline(paradigm="standard")
    assert [restarted.send(conversation.chat(), owner=owner) for conversation, owner in asked] == sent


async def test_of_two_with_the_same_result_the_first_decides(pipeline, writes):
    conversation = reading(0)
    first, second = await at_once(pipeline, job(conversation), job(conversation, paradigm="standard"))
    assert first[0].startswith("[raw text")
    assert second == first


async def test_a_count_records_nothing_and_a_large_result_goes_on_its_own(pipeline, writes):
    jobs = [job(reading(0), counting=True), job(reading(1, 200), "alice"), job(reading(2))]
    assert all(await at_once(pipeline, *jobs))
    assert writes == [("local", 1), ("alice", 1)]


async def test_what_cannot_be_recorded_goes_whole(pipeline, monkeypatch):
    def refuse(owner, entries):
        raise StoreError("The disk is full.")

    conversations = [reading(0), reading(1)]
    with monkeypatch.context() as patch:
        patch.setattr(pipeline.services.store.results, "append", refuse)
        assert await at_once(pipeline, *map(job, conversations)) == [None, None]
    assert pipeline.send(conversations[0]) == [numbered(python_module(12, 0))]


async def test_one_that_fails_or_leaves_does_not_take_the_others_with_it(pipeline):
    broken = job(reading(0))
    broken.caller = Caller(agent="no such agent")
    jobs = (broken, job(reading(1)), job(reading(2)))
    failing, leaving, staying = (asyncio.create_task(pipeline.batcher.rewrite(each)) for each in jobs)
    await asyncio.sleep(0)
    leaving.cancel()
    assert (await staying).items
    with pytest.raises(KeyError):
        await failing


@pytest.mark.parametrize("alone", [False, True])
async def test_a_slow_one_does_not_hold_up_the_next(pipeline, monkeypatch, alone):
    pipeline.batcher = RewriteBatcher(pipeline.services.rewriter, is_alone=lambda: alone)
    stuck, released = threading.Event(), threading.Event()

    def stick(passage, surroundings):
        if not stuck.is_set():
            stuck.set()
            released.wait(60)
        return passage

    monkeypatch.setattr(chain, "CHAIN", (("dedup", stick), *middleware.CHAIN))
    slow = asyncio.create_task(at_once(pipeline, job(reading(0))))
    await asyncio.to_thread(stuck.wait, 60)
    assert all(await at_once(pipeline, job(reading(1))))
    assert not slow.done()
    released.set()
    assert all(await slow)


async def test_a_new_result_that_another_process_recorded_gets_that_form(pipeline, start_pipeline):
    conversation = reading(0)
    first = await at_once(pipeline, job(conversation))
    assert await at_once(start_pipeline(), job(conversation, paradigm="standard")) == first != [None]
