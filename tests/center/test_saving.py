"""Particular ways in which a page could save what the user did not mean."""

import asyncio
import re
import tomllib

import pytest
from playwright.async_api import expect

from aurelio.server.tokens import Tokens
from tests.center.test_forms import dialog, open_tab, perform
from tests.support.conversations import Conversation
from tests.support.tokens import active_token

SECRETS = """\
[backends.far]
url = "http://user:one@127.0.0.1:1"
key_env = ["KEY_A", "KEY_B"]
headers = { X-Key = "two", X-Old = "three" }
rest_seconds = 5  # no form has this

[[routes]]
name = "Pictures"
match.attachment = ["image", "document"]
cache = { lifetime = "1h" }
instructions = '''
  Indented.
'''

[mcp.servers.desk]
enabled = false
command = "absent"
args = ["--key", "four"]
allow = []
project = "~/shop"
env.TOKEN = "${user:TOKEN}"
"""


@pytest.fixture
def file(center):
    (file := center.services.config.file).write_text(SECRETS)
    center.services.config.reload()
    return file


async def hold_saves(page):
    held = asyncio.Queue()

    async def hold(route):
        await (held.put(route) if route.request.method != "GET" else route.continue_())

    await page.route("**/ui/api/**", hold)
    return held


async def closed(page):
    await expect(page.get_by_role("dialog")).to_have_count(0)


async def test_a_save_that_arrives_during_typing_takes_none_of_it(center, file):
    page = await open_tab(center, "/settings", ["Paths to exempt = half"])
    held = await hold_saves(page)
    await page.get_by_label("Outline threshold").fill("3,000")
    await page.keyboard.press("Tab")
    await page.keyboard.type("45")
    await (await held.get()).continue_()
    await expect(page.get_by_label("Outline threshold")).to_have_value("3000")
    await page.keyboard.type("00\n")
    await (await held.get()).continue_()
    await perform(page, ["link Backends", "heading Backends", "link All agents"])
    await expect(page.get_by_label("Paths to exempt")).to_have_value("half")
    assert tomllib.loads(file.read_text())["thresholds"] == {"outline_tokens": 3000, "disclose_tokens": 4500}


async def test_a_switch_ends_as_it_is_saved(center, file):
    page = await open_tab(center, "/settings", [])
    held, switch = await hold_saves(page), page.get_by_role("switch", name="Ageing")
    await switch.dblclick()
    for _ in range(2):
        async with page.expect_response("**/api/settings"):
            await (await held.get()).continue_()
    await expect(switch).to_be_checked()
    assert tomllib.loads(file.read_text())["stages"] == {"ageing": True}

    await center.running.stop()
    await page.unroute_all()
    await switch.click()
    await expect(page.get_by_role("alert")).to_contain_text("does not answer")
    await expect(switch).to_be_checked()


async def test_the_switch_of_a_server_that_was_removed_does_not_bring_it_back(center, file):
    page = await open_tab(center, "/settings#mcp", [])
    file.write_text("")
    await perform(page, ["switch Enable desk"])
    await expect(page.get_by_text("desk was removed elsewhere")).to_be_visible()
    assert file.read_text() == ""


async def test_every_refused_value_is_explained(center, file):
    page = await open_tab(center, "/settings", [])
    for text in ("0", "-5", "4.500", "1e3", "many", "9" * 30):
        await perform(page, [f"Context budget = {text}", "heading Thresholds"])
        await expect(page.get_by_role("alert")).to_contain_text(f"“{text}” is not a whole number")
    await perform(page, ["button Discard", "Tools to exempt =  ", "button Add"])
    await expect(page.get_by_role("alert")).to_contain_text("Type a name")
    for tab, steps, words in [
        ("backends", dialog("Add backend", "Name =  ", "Address = http://127.0.0.1:1"), "Give it a name"),
        ("backends", dialog("Edit far", "Retries = 9"), "from 0 to 5"),
        ("backends", dialog("Edit far", "APIs that it speaks = chatt"), "APIs that it speaks: Input should"),
        ("backends", dialog("Edit far", "Headers = X-Key=**********x"), "stands for a secret"),
        ("backends", dialog("Edit far", "Headers = X-Key="), "give X-Key its new value"),
        ("routes", dialog("Add route", "Name =  "), "Give it a name"),
        ("routes", dialog("Add route", "Name = Pictures"), "already one named"),
        ("mcp", dialog("Add server", "Name = a b", "Command = x"), "letters, digits"),
        ("users", dialog("New token", "User =  ", verb="Create"), "Give the user a name"),
    ]:
        page = await open_tab(center, f"/settings#{tab}", steps)
        await expect(page.get_by_role("alert")).to_contain_text(words)
        await page.close()
    assert file.read_text() == SECRETS


async def test_a_secret_is_kept_replaced_or_removed(center, file):
    page = await open_tab(center, "/settings#backends", ["button Edit far"])
    assert not [
        v
        for v in await page.locator("input, textarea").evaluate_all("all => all.map(e => e.value)")
        if "*" in v
    ]
    await perform(page, ["checkbox Remove X-Old", "Headers = X-New: five", "button Save"])
    await closed(page)
    assert file.read_text() == SECRETS.replace('X-Old = "three"', 'X-New = "five"')

    await perform(page, ["button Edit far", "Headers = x-key=mine"])
    file.write_text(newer := file.read_text().replace('"two"', '"theirs"'))
    await perform(page, ["button Save"])
    await expect(page.get_by_text("changed elsewhere: Headers")).to_be_visible()
    assert file.read_text() == newer
    await perform(page, ["button Save"])
    await closed(page)
    assert file.read_text() == newer.replace('"theirs"', '"mine"')


async def test_a_form_keeps_what_it_was_not_asked_to_change(center, file):
    expected = SECRETS
    for tab, steps, old, new in [
        ("backends", dialog("Edit far", "Variables that hold its keys = KEY_A, KEY_C"), "KEY_B", "KEY_C"),
        ("routes", dialog("Edit Pictures", "For requests that hold = image"), ', "document"', ""),
        ("routes", dialog("Edit Pictures", "Keep warm (minutes) = 0"), '"1h"', '"1h", keep_warm_minutes = 0'),
        ("mcp", dialog("Edit desk", "Command = other"), '"absent"', '"other"'),
        ("mcp", dialog("Edit desk", "Only in the project = ~/mill"), "shop", "mill"),
    ]:
        await closed(await open_tab(center, f"/settings#{tab}", steps))
        assert file.read_text() == (expected := expected.replace(old, new))


async def test_a_save_whose_answer_was_lost_makes_no_second_entry(center, file):
    page = await open_tab(center, "/settings#routes", ["button Add route", "Name = Once"])

    async def lose(route):
        await route.fetch()
        await route.abort()

    await page.route("**/api/settings", lose, times=1)
    await perform(page, ["button Save"])
    await expect(page.get_by_role("alert")).to_contain_text("may not have been saved")
    await perform(page, ["button Save"])
    await expect(page.get_by_role("alert")).to_contain_text("already one named Once")
    assert file.read_text().count("Once") == 1


async def test_escape_asks_before_it_discards_a_form(center):
    page = await open_tab(center, "/settings#routes", ["button Add route", "Name = Half"])
    await page.keyboard.press("Escape")
    await (
        page.get_by_role("dialog", name="Discard your changes?").get_by_role("button", name="Cancel").click()
    )
    await expect(page.get_by_label("Name", exact=True)).to_have_value("Half")


async def test_an_address_that_upstream_replaces_is_locked(center, file):
    file.write_text('[backends.anthropic]\nurl = "http://127.0.0.1:1"\n')
    center.services.config.reload()
    page = await open_tab(center, "/settings#backends", [])
    await expect(page.get_by_text("Fixed by --upstream")).to_have_count(2)
    await perform(page, ["button Edit anthropic"])
    await expect(page.get_by_label("Address", exact=True)).to_be_disabled()
    await expect(page.get_by_label("Retries")).to_be_enabled()


async def test_the_first_token_is_warned_of_and_comes_with_settings_that_work(center):
    await center.running.send(Conversation(), prefix="/agents/cline")
    await center.running.settle()
    page = await open_tab(center, "/settings#users", ["button New token"])
    await expect(page.get_by_role("dialog")).to_contain_text(
        re.compile("stops every agent.*That includes Cline")
    )
    await perform(page, ["User = ann", "button Create"])
    command = await page.get_by_text("cline auth").text_content()
    key, base = re.search(r"-k (\S+).* -b (\S+)", command).groups()
    path, body = f"{base.removeprefix(center.url)}/messages", Conversation().body()
    answers = [
        await center.running.client.post(path, json=body, headers={"x-api-key": k}) for k in ("old", key)
    ]
    assert [answer.status for answer in answers] == [401, 200]
    await perform(page, ["button Done", "button New token"])
    await expect(page.get_by_role("dialog")).not_to_contain_text("stops every agent")


async def test_the_last_admin_is_warned_even_if_another_went_meanwhile(center):
    tokens = Tokens(center.services.store, center.services.home)
    secret, _ = tokens.create("ann", admin=True), tokens.create("bob", admin=True)
    page = await open_tab(center, "/settings#users", ["button Revoke"])
    await expect(page.get_by_text("aurelio tokens create ann --admin")).to_be_hidden()
    await center.api("DELETE", "/tokens/bob")
    await perform(page, ["button Revoke"])
    await expect(page.get_by_text("aurelio tokens create ann --admin")).to_be_visible()
    assert active_token(tokens, secret)
    await perform(page, ["button Revoke"])
    await expect(page.get_by_text("No tokens")).to_be_visible()


async def test_logging_in_is_sent_once_and_says_why_it_failed(center):
    secret = (await center.api("POST", "/tokens", {"user": "ann"}))["secret"]
    page = await center.new_page(logged_in=False)
    await page.goto(f"{center.url}/ui/settings")
    held = await hold_saves(page)
    await page.get_by_label("Your access token").fill(secret)
    await page.get_by_role("button", name="Log in").dblclick()
    await (await held.get()).abort()
    await expect(page.get_by_role("alert")).to_contain_text("does not answer")
    assert held.empty()
    center.problems.clear()
    await page.unroute_all()
    await perform(page, ["button Log in"])
    await page.wait_for_url("**/ui/settings")


async def test_long_names_fit_a_side_panel(center, file):
    name = "long" * 15
    file.write_text(
        f'exempt.tools = ["{name}"]\n[backends.{name}]\nurl = "http://127.0.0.1:1"\nheaders.{name} = "x"\n'
        f'[[routes]]\nname = "{name}"\nmatch.model = "{name}"\nbackend = "{name}"\n'
        f'[mcp.servers.{name}]\nenabled = false\ncommand = "x"\nproject = "/{name}"\n'
    )
    center.services.config.reload()
    overflow = "[...document.querySelectorAll('html, dialog')].map(e => e.scrollWidth - e.clientWidth)"
    for tab in ("rewriting", "routes", "backends", "mcp"):
        page = await open_tab(center, f"/settings#{tab}", [f"button Edit {name}"] * (tab != "rewriting"))
        await page.set_viewport_size({"width": 320, "height": 700})
        assert not any(await page.evaluate(overflow)), tab
