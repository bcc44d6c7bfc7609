import asyncio

from typer.testing import CliRunner

from aurelio.cli.main import app
from aurelio.gateway import call_writer
from aurelio.gateway.call_log import recent_calls
from tests.support.gateway import eventually, over_stdio, say, scripted, write_settings


async def cli(*words):
    return (await asyncio.to_thread(CliRunner().invoke, app, words, catch_exceptions=False)).stdout


async def test_show_has_the_calls_of_a_gateway_that_has_ended_until_they_are_purged(scratch_home):
    write_settings(scratch_home, {"s": scripted()})
    async with over_stdio(scratch_home, "--agent", "cline") as client:
        sent = await say(client, "s__table", count=60)
        await say(client, "s__echo", message="quokka\x1b[0m")
        await client.call_tool("s__test_error_handling", {})
    failed, echo, table = (
        line.split() for line in (await cli("show", "--gateway", "--list")).strip().splitlines()[1:]
    )
    assert (failed[3:6], echo[4:6]) == (["cline", "s__test_error_handling", "error"], ["s__echo", "ok"])
    assert int(table[-1].replace(",", "")) < int(table[-2].replace(",", ""))

    before, after = (await cli("show", table[0])).split("--- before\n")[1].split("\n--- after\n")
    assert (before.count("Row number 59"), after) == (1, f"{sent}\n")
    assert "--- before and after\nquokka\\x1b" in await cli("show", echo[0])
    assert "Failed on purpose." in await cli("show")

    await cli("purge", "--yes")
    assert "s__" not in await cli("show", "--gateway", "--list")
    assert not any(b"quokka" in file.read_bytes() for file in scratch_home.rglob("*") if file.is_file())


async def test_only_the_latest_calls_are_kept(start_gateway, monkeypatch):
    monkeypatch.setattr(call_writer, "KEPT_CALLS", 2)
    monkeypatch.setattr(call_writer, "WRITE_SECONDS", 0)
    gateway = await start_gateway({"s": scripted()})

    def logged():
        return [form.source[-3] for _, form in recent_calls(gateway.services.store, "local", 10)]

    async with gateway.connect() as client:
        for letter in "abcd":
            await say(client, "s__echo", message=letter)
            await eventually(lambda letter=letter: letter in logged())
    await eventually(lambda: logged() == ["d", "c"])
