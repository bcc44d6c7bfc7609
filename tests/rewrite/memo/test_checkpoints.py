"""Going on from the previous request gives what starting afresh would."""

import asyncio
import json
import random
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from aurelio.adapters.stores.sqlite import SqliteStore
from aurelio.adapters.wire import WIRES, transcript
from aurelio.core.memo import Memo
from aurelio.core.settings.rewriting import Profile
from aurelio.core.tools import Caller
from aurelio.rewrite.forms import PendingResults, RewriteJob
from aurelio.rewrite.ledger import Ledger
from aurelio.rewrite.memo.batching import RewriteBatcher
from aurelio.rewrite.rewriter import Rewriter
from aurelio.stats.token_breakdown import parts_of
from tests.support.conversations import (
    CLAUDE_TOOLS,
    PATHS,
    RECALL,
    Conversation,
    numbered,
    pytest_log,
    python_module,
)

MARKER = {"cache_control": {"type": "ephemeral"}}


def marked(body):
    """With a cache marker that stays on its first message, and one on its last block that moves on."""
    *earlier, last = body["messages"]
    *blocks, block = last["content"] if isinstance(last["content"], list) else [None]
    content = [*blocks, block | MARKER] if block else last["content"]
    task = {"role": "user", "content": [{"type": "text", "text": "Go on."} | MARKER]}
    return body | {"messages": [task, *earlier[1:], last | {"content": content}]}


def go_on(conversation, rng):
    path, step = f"/app/part_{rng.randrange(12)}.py", rng.random()
    conversation.tools = [*CLAUDE_TOOLS, RECALL]
    if step < 0.55:
        conversation.read(path, python_module(14, seed=rng.randrange(30)))
    elif step < 0.7:
        conversation.run("pytest -v", pytest_log(rng.choice([30, 400])))
    elif step < 0.8:
        conversation.call("Bash", {"command": "ls"}, "a.py", call_id="always_the_same")
    elif step < 0.9:
        conversation.edit(path).chat()
    elif step < 0.94 and len(conversation.items) > 9:
        del conversation.items[-4:]
    elif step < 0.97:
        conversation.tools = CLAUDE_TOOLS
    elif len(conversation.items) > 9:
        del conversation.items[1:3]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("wire", PATHS)
async def test_with_every_speed_up_off_the_same_bytes_are_sent_and_counted(tmp_path, monkeypatch, wire, seed):
    rng, conversation = random.Random(seed), Conversation(wire)
    profile, caller = Profile(budget_tokens=40_000), Caller(agent="claude-code")
    resumed = aged = 0

    async def send(rewrite, turn):
        body = marked(conversation.body()) if seed and wire == "messages" else conversation.body()
        parsed = transcript.Transcript.parse(WIRES[wire], json.dumps(body).encode())
        outcome = await rewrite(RewriteJob(parsed, profile, caller, parsed.model, 1e9 + turn))
        forms = [(entry.key, entry.form, entry.new) for entry in outcome.entries]
        return parsed, (
            outcome.items,
            (parsed.messages, parsed.markers),
            forms,
            outcome.events,
            parts_of(parsed, outcome.totals),
        )

    with closing(SqliteStore(tmp_path / "a.db")) as one, closing(SqliteStore(tmp_path / "b.db")) as other:
        fast = RewriteBatcher(Rewriter(Ledger(one)), is_alone=lambda: seed == 1).rewrite
        plain = partial(asyncio.to_thread, Rewriter(Ledger(other), find_pending=PendingResults).rewrite)
        for turn in range(70):
            go_on(conversation, rng)
            if rng.random() < 0.05:  # a request that went round Aurelio
                continue
            parsed, sent = await send(fast, turn)
            with monkeypatch.context() as patch:
                patch.setattr(transcript, "MIN_BYTES", float("inf"))
                patch.setattr(Memo, "get", lambda memo, key: None)
                assert (await send(plain, turn))[1] == sent
            resumed += bool(parsed.known.notes)
            aged += "history.aged" in sent[3]
    assert resumed > 40
    assert aged


def read_on(pipeline, conversation, turns):
    for _ in range(turns):
        number = len(conversation.items)
        sent = pipeline.send(conversation.read(f"/app/part_{number}.py", python_module(12, number)))
    return sent


def test_a_purge_reaches_what_was_resolved_long_ago(start_pipeline):
    server, conversation = start_pipeline(), Conversation()
    assert read_on(server, conversation, 10)[0].startswith("[raw text")
    start_pipeline().services.ledger.purge()
    assert server.send(conversation.chat())[0] == numbered(python_module(12, 1))


def test_another_user_with_the_same_history_gets_none_of_its_forms(pipeline):
    conversation = Conversation()
    assert read_on(pipeline, conversation, 10)[0].startswith("[raw text")
    assert pipeline.send(conversation, owner="guest")[0] == numbered(python_module(12, 1))


def test_what_was_resolved_holds_through_an_outage(pipeline, scratch_home):
    conversation = Conversation()
    before = read_on(pipeline, conversation, 10)
    with closing(sqlite3.connect(scratch_home / "aurelio.db")) as database:
        database.execute("ALTER TABLE forms RENAME TO away")
        during = read_on(pipeline, conversation, 4)
        database.execute("ALTER TABLE away RENAME TO forms")
    assert during[:10] == before
    assert all(text.startswith("1\t") for text in during[10:])
    assert read_on(pipeline, conversation, 4)[:14] == during
