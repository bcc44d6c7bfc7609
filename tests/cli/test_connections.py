import asyncio
import json
import re

import pytest

from aurelio.adapters.agents.shared.launch import read_object
from aurelio.server.tokens import Tokens
from tests.support.agent_files import save
from tests.support.conversations import Conversation

CLAUDE = ".claude/settings.json"
FILES = {
    "codex": (
        ".codex/config.toml",
        '# café\nmodel = "m"   # mine\n\n[mcp_servers.a]\nurl = "u"\n\n[tui]\nx = 1\n',
    ),
    "claude-code": (CLAUDE, '{\n    // café\n    "env": {"A": "1"},\n    "model": "opus",\n}\n'),
    "opencode": (
        ".config/opencode/opencode.jsonc",
        '// café\n{\n\t"provider": { "anthropic": {} } /* x */\n}',
    ),
    "cline": (
        ".cline/data/settings/providers.json",
        '{\n  "lastUsedProvider": "anthropic", // café\n  "providers": {"anthropic": {"settings": {}}}\n}',
    ),
}
SAVED = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "cp1252": lambda text: text.encode("cp1252"),
    "empty": lambda text: b"",
    "absent": None,
}


def snapshot(home):
    return {path: (path.is_file() and path.read_bytes(), path.stat().st_mode) for path in home.rglob("*")}


def create(home, name, data):
    (file := home / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    return file


def connected(cli):
    return [agent["name"] for agent in json.loads(cli("status", "--json"))["agents"] if agent["connected"]]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("agent", FILES)
def test_undo_gives_back_every_byte(cli, user_home, agent, saved):
    name, text = FILES[agent]
    file = SAVED[saved] and create(user_home, name, SAVED[saved](text))
    before = snapshot(user_home)
    assert f"/agents/{agent}" in cli("connect", agent, "--apply", "--dry-run")
    assert snapshot(user_home) == before
    cli("connect", agent, "--apply")
    assert connected(cli) == [agent]
    if file:
        assert f"/agents/{agent}" in str(read_object(file))
        assert (b"caf" in file.read_bytes()) == (saved != "empty")
        assert saved != "crlf" or not re.search(rb"(?<!\r)\n", file.read_bytes())
    assert "connected already" in cli("connect", agent, "--apply")
    cli("connect", agent, "--undo")
    assert snapshot(user_home) == before
    assert "nothing to undo" in cli("connect", agent, "--undo")


@pytest.mark.parametrize("agent", FILES)
def test_undo_keeps_what_the_user_changed_since(cli, user_home, agent):
    name, text = FILES[agent]
    file = create(user_home, name, text.encode())
    cli("connect", agent, "--apply")
    file.write_text(file.read_text().replace("café", "tea"))
    cli("connect", agent, "--undo")
    assert file.read_text() == text.replace("café", "tea")


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers.a.url = "u"\nmodel = "m"\n',
        'mcp_servers.a.url = "u"\nmodel = "m"\nmcp_servers.b.url = "u"\n[tui]\nx = 1\n',
        'mcp_servers = { a = { url = "u" } }\n',
        '[mcp_servers]\na.url = "u"\n',
        '[mcp_servers.a]\nurl = "u"\n[tui]\nx = 1\n[mcp_servers.b]\nurl = "u"',
    ],
)
def test_every_way_to_write_a_toml_table_keeps_its_values_and_its_lines(cli, user_home, text):
    file = create(user_home, FILES["codex"][0], text.encode())
    before = read_object(file)
    cli("connect", "codex", "--apply")
    after = read_object(file)
    assert "/agents/codex" in after.pop("openai_base_url")
    assert "/agents/codex" in after["mcp_servers"].pop("aurelio")["url"]
    assert after == before
    file.write_text(f"# later\n{file.read_text()}")
    cli("connect", "codex", "--undo")
    assert file.read_text() == f"# later\n{text}"


def test_claude_is_connected_although_it_ignores_a_file_with_comments(cli, user_home):
    create(user_home, CLAUDE, FILES["claude-code"][1].encode())
    cli("connect", "claude", "--apply")
    assert read_object(user_home / ".claude.json")["env"]["ANTHROPIC_BASE_URL"].endswith("/claude-code")


def test_comments_that_cline_cannot_read_are_pointed_out(cli, user_home):
    create(user_home, FILES["cline"][0], FILES["cline"][1].encode())
    assert "if it has comments" in cli("connect", "cline", "--apply")


def resave_as_cline(file, **settings):
    saved = read_object(file) | {"modes": {}}
    saved["providers"]["anthropic"]["updatedAt"] = "now"
    saved["providers"]["anthropic"]["settings"] |= settings
    file.write_text(json.dumps(saved, indent=2))


def test_undo_gives_back_every_byte_after_the_agent_saved_the_file_again(cli, user_home, scratch_home):
    entry = '{"updatedAt": "then",\r\n "settings": {"apiKey": "sk-secret"}}'
    cline = create(user_home, FILES["cline"][0], f'{{"providers": {{"anthropic": {entry}}}}}\r\n'.encode())
    opencode = create(user_home, FILES["opencode"][0], b'{"share": "manual" // sk-secret\r\n}')
    before = snapshot(user_home)
    for agent in ("cline", "opencode"):
        cli("connect", agent, "--apply")
        assert "sk-secret" not in (scratch_home / f"connections/{agent}.json").read_text()
    resave_as_cline(cline)
    opencode.write_bytes(opencode.read_bytes().replace(b"{", b'{\n  "$schema": "s",', 1))
    cli("uninstall")
    assert snapshot(user_home) == before


def test_a_key_saved_into_the_file_that_apply_made_stays_usable_without_aurelio(cli, user_home):
    cli("connect", "cline", "--apply")
    resave_as_cline(file := user_home / FILES["cline"][0], apiKey="k")
    cli("connect", "cline", "--undo")
    settings = {"provider": "anthropic", "apiKey": "k"}
    entry = {"settings": settings, "tokenSource": "manual", "updatedAt": "now"}
    assert read_object(file) == {"version": 1, "modes": {}, "providers": {"anthropic": entry}}


def test_undo_removes_our_server_with_what_the_agent_added_to_it(cli, user_home):
    file = create(user_home, FILES["codex"][0], b'model = "m"\n')
    cli("connect", "codex", "--apply")
    file.write_text(
        file.read_text() + '\n[mcp_servers.aurelio.tools.aurelio_recall]\napproval_mode = "auto"\n'
    )
    cli("connect", "codex", "--undo")
    assert read_object(file) == {"model": "m"}


def test_a_value_that_the_user_replaced_stays_and_is_named(cli, user_home):
    cli("connect", "claude", "--apply")
    settings = read_object(user_home / CLAUDE)
    settings["env"]["ANTHROPIC_BASE_URL"] = "http://mine"
    save(user_home / CLAUDE, settings)
    assert "env.ANTHROPIC_BASE_URL stays" in cli("connect", "claude", "--undo")
    assert read_object(user_home / CLAUDE) == {"env": {"ANTHROPIC_BASE_URL": "http://mine"}}


async def test_the_users_own_provider_keeps_getting_its_key(cli, user_home, aurelio, provider, monkeypatch):
    monkeypatch.setenv("AURELIO_PORT", str(aurelio.client.port))
    own = {"env": {"ANTHROPIC_BASE_URL": f"{provider.url}/own", "ANTHROPIC_API_KEY": "sk-secret"}}
    save(user_home / CLAUDE, own)
    assert "sk-secret" not in cli("connect", "claude", "--apply")
    assert "connected already" in cli("connect", "claude", "--apply")
    base = read_object(user_home / CLAUDE)["env"]["ANTHROPIC_BASE_URL"].removeprefix(aurelio.url)
    await aurelio.client.post(f"{base}/v1/messages", json=Conversation().body())
    assert provider.last.path == "/own/v1/messages"
    state = aurelio.services.home.state
    assert "sk-secret" not in (state / "connections/claude-code.json").read_text()
    cli("connect", "claude", "--undo")
    assert read_object(user_home / CLAUDE) == own
    assert not list(state.glob("runs/*"))


async def test_a_token_is_checked_kept_private_and_never_printed(cli, user_home, aurelio, monkeypatch):
    file = save(user_home / CLAUDE, {"env": {"ANTHROPIC_API_KEY": "own"}})
    before = snapshot(user_home)
    token = Tokens(aurelio.services.store, aurelio.services.home).create("alice")
    apply = ("connect", "claude", "--apply", "--server", aurelio.url)
    await asyncio.to_thread(cli, *apply, status=1)
    assert "needs a token" in cli.errors
    monkeypatch.setenv("AURELIO_TOKEN", token)
    assert token not in await asyncio.to_thread(cli, *apply)
    assert (read_object(file)["env"]["ANTHROPIC_AUTH_TOKEN"], file.stat().st_mode & 0o777) == (token, 0o600)
    cli("connect", "claude", "--apply", status=1)
    assert "--undo first" in cli.errors
    cli("connect", "claude", "--undo")
    assert snapshot(user_home) == before


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"env": ', "not valid JSON"),
        (b"[]", "JSON object"),
        ("{}".encode("utf-16"), "UTF-16"),
        (b'{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}', "BEDROCK"),
    ],
)
def test_what_cannot_be_connected_is_left_alone(cli, user_home, data, cause):
    create(user_home, CLAUDE, data)
    before = snapshot(user_home)
    cli("connect", "claude", "--apply", status=1)
    assert cause in cli.errors
    assert (snapshot(user_home), connected(cli)) == (before, [])


def test_an_agent_without_a_file_is_told_the_other_way(cli, user_home):
    cli("connect", "copilot", "--apply", status=1)
    assert "`aurelio connect copilot` prints" in cli.errors


def test_uninstall_restores_every_agent_and_deletes_only_our_data(cli, user_home, scratch_home):
    for name, text in FILES.values():
        create(user_home, name, text.encode())
    before = snapshot(user_home)
    for agent in FILES:
        cli("connect", agent, "--apply")
    cli("pause")
    cli("purge")
    for name in ("catalogues/github.json", "restored-projects/shop/.aurelio/brain/memories/vpn.md"):
        (scratch_home / name).parent.mkdir(parents=True)
        (scratch_home / name).touch()
    (scratch_home / "thesis.txt").touch()
    assert "data stay" in cli("uninstall")
    assert snapshot(user_home) == before
    assert (scratch_home / "aurelio.db").exists()
    cli("uninstall", "--delete-data")
    assert [path.name for path in scratch_home.iterdir()] == ["thesis.txt"]


def test_uninstall_deletes_nothing_while_an_agent_is_still_connected(cli, user_home, scratch_home):
    cli("connect", "claude", "--apply")
    (user_home / CLAUDE).write_text((user_home / CLAUDE).read_text()[:-4])
    cli("uninstall", "--delete-data", status=1)
    assert "Claude Code is still connected" in cli.errors
    assert (scratch_home / "connections/claude-code.json").exists()
