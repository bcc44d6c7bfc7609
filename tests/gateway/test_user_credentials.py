import asyncio
import json
import urllib.request
import webbrowser

import aiohttp
import pytest
from mcp import MCPError
from typer.testing import CliRunner

from aurelio.adapters.backends.mcp.credentials import CredentialStore
from aurelio.cli.common import open_services
from aurelio.cli.main import app
from aurelio.core.errors import AurelioError
from aurelio.gateway.importing import check_server
from aurelio.server.tokens import Tokens, digest
from tests.support.gateway import GENERATIONS, say, scripted, state_of, tool_names
from tests.support.tokens import active_token

USERS = ("alice", "bob")


class Team:
    def __init__(self, gateway):
        tokens = Tokens(gateway.services.store, gateway.services.home)
        self.gateway, self.tokens = gateway, {user: tokens.create(user) for user in (*USERS, "carol")}

    def connect(self, user, mode="legacy"):
        return self.gateway.connect(mode, headers={"X-Aurelio-Token": self.tokens[user]})

    async def run(self, user, command, typed=None):
        return await servers(
            command, "s", "--server", self.gateway.url, "--token", self.tokens[user], typed=typed
        )


async def command(*words, typed=None):
    run = await asyncio.to_thread(CliRunner().invoke, app, words, typed, catch_exceptions=False)
    return run.stdout


async def servers(*words, typed=None):
    return await command("servers", *words, typed=typed)


@pytest.mark.parametrize("mode", GENERATIONS)
@pytest.mark.parametrize("way", ["variable", "header", "oauth"])
async def test_two_users_at_once_each_act_as_themselves(
    start_gateway, sdk_server, monkeypatch, caplog, way, mode
):
    settings = {
        "variable": scripted(env={"KEY": "${user:KEY}"}),
        "header": {"url": f"{sdk_server.url}/keyed", "headers": {"Authorization": "Bearer ${user:KEY}"}},
        "oauth": {"url": f"{sdk_server.url}/private", "per_user": True},
    }[way]
    call = ("s__state", {}) if way == "variable" else ("s__locate", {"region": "north"})
    team = Team(await start_gateway({"s": settings}))
    for user in USERS:
        page = f"&as=sesame-{user}"
        monkeypatch.setattr(
            webbrowser, "open", lambda url, page=page: urllib.request.urlopen(url + page).close()
        )
        assert "Logged in" in await team.run(user, "login", f"sesame-{user}\r\n")

    async def seen_for(user):
        async with team.connect(user, mode) as client:
            return await asyncio.gather(*(say(client, call[0], **call[1]) for _ in range(10)))

    for user, answers in zip(USERS, await asyncio.gather(*map(seen_for, USERS)), strict=True):
        assert all(f"sesame-{user}" in seen and seen.count("sesame") == 1 for seen in answers)
        assert not any("aur_" in seen for seen in answers)

    await team.run("bob", "logout")
    for user in ("bob", "carol"):
        async with team.connect(user, mode) as client:
            assert await tool_names(client) == ["aurelio_recall"]
            with pytest.raises(MCPError, match="aurelio servers login s --server"):
                await client.call_tool(*call)
    assert "sesame-alice" in (await seen_for("alice"))[0]
    backed_up = str(team.gateway.services.store.values.lasting())
    assert "sesame" not in caplog.text + backed_up


async def test_a_new_key_takes_effect_on_every_host(start_gateway, redis_server):
    server = {"s": scripted(env={"KEY": "${user:KEY}"})}
    team = Team(await start_gateway(server, store={"redis_url": redis_server.url}))
    other = await start_gateway(server, store={"redis_url": redis_server.url})
    async with other.connect(headers={"X-Aurelio-Token": team.tokens["alice"]}) as client:
        for key in ("first", "${HOME} is not filled in"):
            await team.run("alice", "login", key)
            assert (await state_of(client))["environment"]["KEY"] == key


async def test_an_administrator_logs_in_for_a_user(start_gateway):
    team = Team(
        await start_gateway({"s": scripted(env={"A": "${user:A}", "B": "${user:B}"}), "all": scripted()})
    )
    await servers("login", "s", "--user", "bob", typed="one\ntwo\n")
    async with team.connect("bob") as client:
        assert {"A": "one", "B": "two"}.items() <= (await state_of(client))["environment"].items()
    for user, state in [("bob", "ready"), ("local", "idle")]:
        assert json.loads(await servers("list", "--json", "--user", user))[0]["state"] == state
    for server, user, message in [
        ("s", "Bobby", "no user Bobby"),
        ("all", "bob", "share"),
        ("s", "bob", "Give B"),
    ]:
        with pytest.raises(AurelioError, match=message):
            await servers("login", server, "--user", user, typed="one\n")


async def test_a_removed_server_leaves_no_keys_for_the_next_of_its_name():
    await servers("add", "shop", "--env", "KEY=${user:KEY}", "--", "shop-server")
    await servers("add", "other", "--env", "KEY=${user:KEY}", "--", "other-server")
    with open_services(None) as services:
        credentials = CredentialStore(services.store.values)
        for name in ("shop", "other"):
            credentials.put("bob", name, {"KEY": "plum"})
        await servers("remove", "shop")
        assert [credentials.get("bob", name).values for name in ("shop", "other")] == [{}, {"KEY": "plum"}]


async def test_the_login_routes_refuse_bad_input_and_give_nothing_back(start_gateway, sdk_server):
    keyed = {"url": f"{sdk_server.url}/keyed", "headers": {"Authorization": "${user:KEY}"}}
    own = {"url": f"{sdk_server.url}/private", "per_user": True}
    team = Team(await start_gateway({"s": keyed, "own": own, "all": scripted()}))
    async with aiohttp.ClientSession(
        team.gateway.url, headers={"X-Aurelio-Token": team.tokens["bob"]}
    ) as http:
        for method, path, body, status in [
            ("PUT", "s", {"values": {"KEY": "a\r\nX-Other: b"}}, 400),
            ("PUT", "s", {"values": {"KEY": "a", "PATH": "/tmp"}}, 400),
            ("PUT", "s", [], 400),
            ("DELETE", "all", None, 404),
            ("POST", "own/start", {"redirect_uri": "https://example.com/{issuer_hash}/callback"}, 400),
            ("POST", "own/finish", {"callback_url": "http://127.0.0.1:1/x?state=y", "session": ""}, 400),
            ("PUT", "s", {"values": {"KEY": "plum"}}, 200),
        ]:
            assert (await http.request(method, f"/mcp/logins/{path}", json=body)).status == status, body
        answer = await (await http.get("/mcp/logins/s")).json()
    assert answer == {"values": ["KEY"], "oauth": False, "logged_in": True}


def test_a_users_value_cannot_choose_what_runs():
    assert "only in env and headers" in check_server({"command": "x", "args": ["${user:A}"]})
    assert "letters, digits" in check_server({"command": "x", "env": {"A": "${user:api-key}"}})


@pytest.mark.parametrize("way", ["variable", "oauth"])
@pytest.mark.parametrize("ending", ["revoke", "purge", "revoked by an older version"])
async def test_credentials_survive_a_new_token_but_not_their_user(
    start_gateway, sdk_server, monkeypatch, way, ending
):
    settings = {
        "variable": scripted(env={"KEY": "${user:KEY}"}),
        "oauth": {"url": f"{sdk_server.url}/private", "per_user": True},
    }[way]
    call = ("s__state", {}) if way == "variable" else ("s__locate", {"region": "north"})
    team = Team(await start_gateway({"s": settings}))
    store, home = team.gateway.services.store, team.gateway.services.home
    tokens = Tokens(store, home)
    for user in USERS:
        page = f"&as=sesame-{user}"
        monkeypatch.setattr(
            webbrowser, "open", lambda url, page=page: urllib.request.urlopen(url + page).close()
        )
        await team.run(user, "login", f"sesame-{user}\n")

    async def seen_for(user):
        async with team.connect(user) as client:
            return await say(client, call[0], **call[1])

    old, team.tokens["bob"] = active_token(tokens, team.tokens["bob"]), tokens.create("bob")
    await command("tokens", "revoke", old.id)
    assert "sesame-bob" in await seen_for("bob")

    if ending == "revoked by an older version":
        hashed = digest(team.tokens["bob"])
        record = json.loads(store.values.get("tokens", hashed)) | {"revoked": 1.0}
        store.values.put("tokens", hashed, json.dumps(record).encode())
        tokens.create("bob")
    elif ending == "revoke":
        await command("tokens", "revoke", "bob")
    else:
        assert "Deleted 1 login to MCP servers." in await command("purge", "--user", "bob")
    stored = str([store.values.items(space) for space in ("mcp-credentials", "mcp-oauth")])
    assert ("sesame-alice" in stored, "sesame-bob" in stored) == (True, False)
    assert list((home.state / "catalogues").iterdir()) == []

    team.tokens["bob"] = tokens.create("bob")
    with pytest.raises(ExceptionGroup) as refused:
        await seen_for("bob")
    assert refused.group_contains(MCPError, match="aurelio servers login s --server")
    assert "sesame-alice" in await seen_for("alice")
