"""A home and a Redis that an earlier release made open whole. record_release.py makes the archives."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from aurelio.server.tokens import Tokens
from aurelio.stats.summary import summarise
from tests.support.conversations import results_of
from tests.support.tokens import active_token


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.zip")), ids=lambda path: path.stem)
def release(request, tmp_path):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    return tmp_path


@pytest.fixture(params=["sqlite", "redis"])
def recorded(request, release, scratch_home, monkeypatch):
    shutil.copytree(release / request.param, scratch_home, dirs_exist_ok=True)
    if request.param == "redis":
        redis = request.getfixturevalue("redis_server")
        redis.kill()
        redis.folder = release / "redis-data"
        redis.start()
        monkeypatch.setenv("AURELIO_REDIS_URL", redis.url)
    return json.loads((release / f"{request.param}.json").read_text())


@pytest.mark.parametrize("paradigm", ["standard", "auto"])
async def test_results_keep_their_bytes_and_can_be_recalled(recorded, start_aurelio, paradigm):
    running, alice = await start_aurelio(paradigm=paradigm), {"X-Aurelio-Token": recorded["token"]}
    for request in recorded["requests"]:
        await running.client.post(
            "/agents/claude-code" + request["path"], json=request["body"], headers=alice
        )
        assert results_of(running.provider.last.json) == request["sent"]
        changed = [
            sent != given for sent, given in zip(request["sent"], results_of(request["body"]), strict=True)
        ]
        assert changed[1:5] == [True] * 4  # a pointer, an outline, a log and TOON
        call = {
            "name": "aurelio_recall",
            "arguments": {"id": re.search(r'id="(\w+)"', request["sent"][3])[1]},
        }
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        assert (
            "test_case_100 " in await (await running.client.post("/mcp", json=message, headers=alice)).text()
        )


async def test_tokens_history_statistics_and_memories_are_all_there(recorded, start_aurelio):
    running = await start_aurelio()
    store, total = running.services.store, recorded["total"]
    assert active_token(Tokens(store, running.services.home), recorded["token"]).user == "alice"
    assert (await running.client.get("/readyz")).status == 401
    assert len(store.history.requests("alice")) == total["requests"] == 18
    assert len(store.history.conversations("alice")) == 3
    assert [heading.label.title for heading in store.history.headings("alice")] == [""] * 3
    if not running.services.settings.store.redis_url:
        assert len(store.history.sources_with("alice", "pytest")) == 3
    summary = summarise(store.history.tallies("alice"))
    for name in ("requests", "results", "saved_tokens", "net_tokens", "spent_usd", "net_usd"):
        assert getattr(summary, name) == pytest.approx(total[name]), name
    headers = {"X-Aurelio-Token": recorded["token"]}
    found = await running.client.post("/memory/search", json={"query": "staging"}, headers=headers)
    assert "need the VPN" in await found.text()
