import asyncio
import json
import shlex
import sys

import pytest

from aurelio.adapters.backends.mcp import backend
from aurelio.gateway.pool import check_servers
from tests.support.gateway import (
    GENERATIONS,
    SCRIPTED,
    eventually,
    is_running,
    say,
    scripted,
    state_of,
    tool_names,
)


@pytest.fixture
def log(tmp_path):
    (file := tmp_path / "starts").touch()
    return file


def logged(log, name, flags="", **settings):
    """A server that notes each of its starts."""
    script = f"echo {name} >> {log}; exec {shlex.join([sys.executable, '-S', SCRIPTED])} {flags}"
    return {"command": "sh", "args": ["-c", script]} | settings


async def test_twenty_servers_are_listed_after_a_restart_and_none_is_started(start_gateway, log):
    servers = {f"s{number}": logged(log, number, "--tools one,two") for number in range(20)}

    async def everything(client):
        lists = await client.list_tools(), await client.list_prompts(), await client.list_resources()
        return client.instructions, client.server_capabilities, lists

    first = await start_gateway(servers)
    assert {status.state for status in await check_servers(first.services)} == {"ready"}
    before = {}
    for mode in GENERATIONS:
        async with first.connect(mode) as client:
            before[mode] = await everything(client)
    await first.server.close()
    log.write_text("")

    restarted = await start_gateway(servers)
    for mode in GENERATIONS:
        async with restarted.connect(mode) as client:
            assert await everything(client) == before[mode]
            assert len(await tool_names(client)) == 41
            assert "s3__two" in await say(client, "aurelio_find_tools", query="s3__two")
    assert ((await restarted.status("s3")).state, log.read_text()) == ("idle", "")
    async with restarted.connect() as client:
        assert await asyncio.gather(say(client, "s3__one"), say(client, "s3__two")) == ["one", "two"]
    assert log.read_text() == "3\n"


async def test_an_idle_server_stops_and_its_next_call_starts_it(start_gateway):
    gateway = await start_gateway({"s": scripted(idle_seconds=0.5), "kept": scripted(idle_seconds=0)})
    async with gateway.connect() as client:
        kept, names = (await state_of(client, "kept"))["pid"], await tool_names(client)
        assert await say(client, "s__sleep", seconds=1.2) == "awake"
        for _ in range(2):
            pid = (await state_of(client))["pid"]
            await eventually(lambda pid=pid: not is_running(pid))
            assert await tool_names(client) == names
        status = await gateway.status("s")
    assert (status.state, status.problem, status.restarts, is_running(kept)) == ("idle", "", 0, True)


async def test_calls_that_meet_a_stopping_server_all_succeed(start_gateway):
    async with (await start_gateway({"s": scripted(idle_seconds=0.03)})).connect() as client:
        for step in range(20):
            assert await say(client, "s__echo", message="here") == "here"
            await asyncio.sleep(step * 0.004)


@pytest.mark.parametrize("change", ["variable", "script", "damage", "format"])
async def test_what_was_remembered_is_not_used_for_another_server(
    start_gateway, scratch_home, tmp_path, monkeypatch, change
):
    (tools := tmp_path / "tools").write_text("old")
    (script := tmp_path / "run.sh").write_text(f"exec {sys.executable} -S {SCRIPTED} --tools $(cat {tools})")
    servers = {"s": {"command": "sh", "args": [str(script)], "env": {"KEY": "${KEY:-plum-key}"}}}
    async with (first := await start_gateway(servers)).connect() as client:
        await say(client, "s__old")
    await first.server.close()
    file = scratch_home / "catalogues" / "s.json"
    assert "plum-key" not in file.read_text()
    tools.write_text("new")
    {
        "variable": lambda: monkeypatch.setenv("KEY", "pear"),
        "script": lambda: script.write_text(script.read_text() + "\n"),
        "damage": lambda: file.write_text("{"),
        "format": lambda: file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2})),
    }[change]()
    async with (await start_gateway(servers)).connect() as client:
        assert (await tool_names(client))[1:] == ["s__new"]


@pytest.mark.parametrize("how", ["call", "check_servers"])
async def test_new_tools_of_an_idle_server_are_found(start_gateway, tmp_path, log, monkeypatch, how):
    monkeypatch.setattr(backend, "REREAD_SECONDS", 0.05)
    (tools := tmp_path / "tools").write_text("old")
    servers = {"s": logged(log, "s", f"--tools $(cat {tools})")}
    async with (first := await start_gateway(servers)).connect() as client:
        await say(client, "s__old")
    await first.server.close()
    tools.write_text("new")
    async with (gateway := await start_gateway(servers)).connect() as client:

        async def is_listed():
            return (await tool_names(client))[1:] == ["s__new"]

        assert not await is_listed()
        await (say(client, "s__new") if how == "call" else check_servers(gateway.services))
        await eventually(is_listed)


async def test_a_server_that_failed_until_it_was_left_alone_is_tried_again(start_gateway, tmp_path):
    gateway = await start_gateway({"s": scripted(cwd=str(tmp_path / "later"), idle_seconds=0.1)})
    async with gateway.connect() as client:
        assert await tool_names(client) == ["aurelio_recall"]
        await asyncio.sleep(2 * backend.FIRST_RETRY_SECONDS)
        (tmp_path / "later").mkdir()

        async def is_listed():
            return "s__echo" in await tool_names(client)

        await eventually(is_listed)
