import json
import re
import subprocess
import sys

import pytest

from aurelio.brain.brain import open_brain
from aurelio.brain.summaries import ConversationFacts, save_summary
from aurelio.server.tokens import Tokens
from tests.support.brains import put
from tests.support.gateway import (
    GENERATIONS,
    answering,
    collect,
    eventually,
    is_running,
    over_stdio,
    say,
    scripted,
    start_gateway,  # noqa: F401
    state_of,
    text_of,
    tool_names,
    write_settings,
)

WORKSPACE = ["aurelio_read", "aurelio_search", "aurelio_edit"]


def run(*flags, lines=()):
    command = [sys.executable, "-m", "aurelio", "mcp", *map(str, flags)]
    return subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, timeout=120)


def listed(*flags):
    reply = run(*flags, lines=['{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}']).stdout
    return {tool["name"] for tool in json.loads(reply)["result"]["tools"]}


@pytest.mark.parametrize("mode", GENERATIONS)
async def test_the_gateway_on_stdio(scratch_home, mode):
    write_settings(scratch_home, {"s": scripted()})
    steps = []
    async with over_stdio(scratch_home, "--agent", "cline", mode=mode, **answering("me")) as client:
        result = await client.call_tool(
            "s__interview", {"questions": ["a"]}, progress_callback=collect(steps)
        )
        assert (text_of(result), steps) == ("me:a", [1])
        short = await say(client, "s__table", count=3000)
        assert len(short) < 8000
        assert "Row number 0" in await say(client, "aurelio_recall", id=re.search(r'id="(\w+)"', short)[1])
        backend = (await state_of(client))["pid"]
    await eventually(lambda: not is_running(backend))


def test_which_tools_are_offered(tmp_path):
    assert listed() == {"aurelio_recall"}
    assert listed("--root", tmp_path, "--tools", "workspace") == {"aurelio_recall", *WORKSPACE}
    assert listed("--root", tmp_path) == {
        "aurelio_recall",
        *WORKSPACE,
        "mem_save",
        "mem_search",
        "memory_context",
        "mem_forget",
    }


async def test_a_linked_brain_folder_is_not_written_to_and_does_not_stop_reading(scratch_home, tmp_path):
    root, elsewhere = tmp_path / "project", tmp_path / "elsewhere"
    root.mkdir()
    elsewhere.mkdir()
    (root / ".aurelio").symlink_to(elsewhere)
    (root / "a.py").write_text("def f():\n    return 1\n")
    async with over_stdio(scratch_home, "--root", root) as client:
        assert "def f" in await say(client, "aurelio_read", path="a.py", paradigm="structural")
    assert not list(elsewhere.iterdir())


async def test_null_stands_for_a_field_that_is_left_out(scratch_home, tmp_path):
    async with over_stdio(scratch_home, "--root", tmp_path) as client:
        edit = {"path": "a.txt", "start": None, "end": None, "content": "one"}
        await say(client, "aurelio_edit", edits=[edit], dry_run=None)
    assert (tmp_path / "a.txt").read_text() == "one"


def test_a_bad_line_gets_an_error_and_the_next_is_served():
    done = run(lines=["not json", "", "[1]", '\ufeff{"jsonrpc": "2.0", "id": "a", "method": "ping"}\r'])
    replies = list(map(json.loads, done.stdout.splitlines()))
    assert [reply.get("error", {}).get("code") for reply in replies] == [-32700, -32600, None]
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tools", "brain"], "There is no toolset 'brain'"),
        (["--root", "/no/such/folder"], "is not a folder"),
        (["--agent", "nobody"], "Use one of claude-code"),
        (["--server", "example.com"], "a full address"),
    ],
)
def test_a_bad_flag_is_explained(flags, message):
    done = run(*flags)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


async def test_with_a_central_server_only_the_files_are_handled_here(start_gateway, tmp_path):  # noqa: F811
    central = await start_gateway({"s": scripted()}, mcp={"catalogue": "search", "toolsets": ["memory"]})
    services, project = central.services, tmp_path / "project"
    variables = {"AURELIO_TOKEN": Tokens(services.store, services.home).create("alice")}
    (project / ".aurelio/brain/memories").mkdir(parents=True)
    (project / ".aurelio/brain/memories/local.md").write_text("The walrus was written offline.\n")
    (project / "long.txt").write_text("".join(f"line {n}\n" for n in range(200)) + "the end\n")
    write_settings(tmp_path, mcp={"max_result_tokens": 500})
    flags = ["--root", project, "--server", central.url, "--agent", "cline"]
    async with over_stdio(tmp_path, *flags, variables=variables, **answering("me")) as client:

        async def offers_both():
            return {"aurelio_call", "mem_save", *WORKSPACE} < set(await tool_names(client))

        await eventually(offers_both, seconds=90)
        assert (
            await say(client, "aurelio_call", name="s__interview", arguments={"questions": ["a"]}) == "me:a"
        )
        assert (await client.get_prompt("s__test_simple_prompt")).messages[0].content.text == "A prompt."

        short = await say(client, "aurelio_call", name="s__table", arguments={"count": 3000})
        stored = re.search(r'id="(\w+)"', short)[1]
        assert services.ledger.original("alice", stored)
        assert "Row number 2999" in await say(client, "aurelio_recall", id=stored, query="number 2999")

        page = await say(client, "aurelio_read", path="long.txt")
        stored = re.search(r'id="(\w+)"', page)[1]
        assert "the end" not in page
        assert "the end" in await say(client, "aurelio_recall", id=stored, query="end")

        brain = open_brain(services.home, services.settings, "alice")
        save_summary(brain, ConversationFacts("cline", "c", task="Feed the narwhal."))
        brain.write("workspaces/other_1/memories/m.md", "The narwhal of another project.", "Elsewhere")
        assert str(project) in await say(client, "mem_save", text="The narwhal sleeps here.")
        found = await say(client, "mem_search", query="narwhal")
        ids = re.findall(r"m\d{6,}", found)
        assert len(ids) == 2
        assert re.search(r"(?s)sleeps here.*Task: Feed", await say(client, "memory_context", ids=ids))
        await eventually(lambda: brain.search("walrus") and brain.search("sleeps"))


@pytest.mark.parametrize("tools", ["none", "workspace"])
async def test_without_the_memory_tools_nothing_is_synced(start_gateway, tmp_path, tools):  # noqa: F811
    central = await start_gateway()
    put(tmp_path, "laptop/brain/notes/private.md", "My resignation letter.")
    flags = ["--root", tmp_path, "--server", central.url, "--tools", tools]
    async with over_stdio(tmp_path / "laptop", *flags) as client:
        assert "mem_save" not in await tool_names(client)
    assert open_brain(central.services.home, central.services.settings).entries() == []


async def test_a_refused_token_is_explained_and_local_tools_still_work(start_gateway, tmp_path):  # noqa: F811
    central = await start_gateway()
    Tokens(central.services.store, central.services.home).create("alice")
    flags = ["--root", tmp_path, "--server", central.url, "--token", "aur_wrong"]
    async with over_stdio(tmp_path / "laptop", *flags) as client:
        await say(client, "mem_save", text="Saved while the server refuses us.")
        assert "refuses" in await say(client, "mem_search", query="server")
        assert "HTTP 401. Check its key or token" in text_of(
            await client.call_tool("aurelio_recall", {"id": "a" * 12})
        )
