"""The pages in a real browser. The `center` fixture fails a test whose console shows an error."""

import asyncio
import json
import re
import sys
import tomllib
from pathlib import Path

from playwright.async_api import expect

from aurelio.center import pages
from aurelio.core.tools import Caller
from aurelio.server.tokens import Tokens
from tests.support.conversations import (
    CLAUDE_TOOLS,
    RECALL,
    Conversation,
    numbered,
    pytest_log,
    python_module,
)
from tests.support.tokens import active_token

CLAUDE = "/agents/claude-code"
MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script><h1 id="injected">Hi</h1>'
PAGES = ["/", "/conversations", "/playground", "/memory"]
PAGES += [f"/settings#{tab}" for tab in ("rewriting", "agents", "routes", "backends", "mcp", "users")]


def saved(center):
    return tomllib.loads(center.services.config.file.read_text())


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


async def saving(page, action):
    """Do something that changes a setting, and wait for the server's answer."""
    async with page.expect_response(lambda response: response.request.method == "PATCH"):
        await action


async def submit(page, verb, fields):
    dialog = page.get_by_role("dialog")
    for label, value in fields.items():
        await dialog.get_by_label(re.compile(f"^{label}")).fill(value)
    await press(dialog, verb)


async def shown_texts(page):
    await page.get_by_role("region", name="Original and sent").wait_for()
    return ["\n".join(await page.locator(side).all_text_contents()) for side in (".original", ".sent")]


async def test_find_traffic_then_switch_the_paradigm(center):
    page = await center.open("/")
    await expect(page.get_by_text("Waiting for the first request")).to_be_visible()
    conversation = Conversation(tools=[*CLAUDE_TOOLS, RECALL]).read("/app/orders.py", python_module())
    (first,) = await center.running.send(conversation, prefix=CLAUDE)
    assert first != numbered(python_module())
    await expect(page.get_by_text("Over 1 request")).to_be_visible()

    await page.get_by_role("link", name="Conversations").click()
    await page.get_by_role("link", name="Claude Code").click()
    assert await shown_texts(page) == [numbered(python_module()), first]

    await page.get_by_role("link", name="Settings").click()
    await saving(page, page.get_by_role("radio", name="Standard").click())
    conversation.read("/app/stock.py", python_module(seed=1))
    assert await center.running.send(conversation, prefix=CLAUDE) == [first, numbered(python_module(seed=1))]

    await page.get_by_role("link", name="By agent").click()
    await expect(page.get_by_role("link", name="Claude Code")).to_contain_text("Seen")
    await saving(page, page.get_by_role("radio", name="Structural").click())
    conversation.read("/app/large.py", python_module(functions=70, seed=2))
    *earlier, outlined = await center.running.send(conversation, prefix=CLAUDE)
    assert earlier == [first, numbered(python_module(seed=1))]
    assert "outline by Aurelio" in outlined
    assert saved(center) == {"paradigm": "standard", "agents": {"claude-code": {"paradigm": "structural"}}}


async def test_unfolding_a_shortened_result_gives_both_texts_whole(center):
    conversation = Conversation(tools=[*CLAUDE_TOOLS, RECALL]).run("pytest", pytest_log(passed=1200))
    (sent,) = await center.running.send(conversation, prefix=CLAUDE)
    page = await center.open("/conversations")
    await page.get_by_role("link", name="Claude Code").click()
    await expect(page.locator(".dropped").first).to_contain_text("PASSED")
    assert await page.locator(".original").count() < 100
    while await page.locator(".fold").count():
        await page.locator(".fold").first.click()
    assert await shown_texts(page) == [pytest_log(passed=1200), sent]


async def test_walk_through_requests_by_keyboard_and_exempt_a_path(center):
    conversation = Conversation()
    for seed, path in enumerate(["/app/[id]/first.py", "/app/second.py"]):
        await center.running.send(conversation.read(path, python_module(seed=seed)), prefix=CLAUDE)
    page = await center.open("/conversations")
    await page.get_by_role("link", name="Claude Code").press("Enter")
    await page.get_by_role("button", name="second.py").press("ArrowDown")
    await expect(page.locator("summary")).to_contain_text("/app/[id]/first.py")
    await press(page, "Exempt path")
    await expect(page.get_by_role("button", name="Exempt", exact=True)).to_be_disabled()

    conversation.read("/app/[id]/first.py", python_module(seed=5))
    assert (await center.running.send(conversation, prefix=CLAUDE))[-1] == numbered(python_module(seed=5))
    await page.get_by_role("button", name="first.py").nth(1).wait_for()
    await page.get_by_role("button", name="first.py").first.click()
    await expect(page.get_by_text("This path is exempt.")).to_be_visible()

    await center.open("/settings")
    await saving(page, press(page, "Remove /app/[[]id]/first.py"))
    assert saved(center) == {"exempt": {"paths": []}}


async def test_markup_stays_text_everywhere(center):
    result = json.dumps([{"id": number, "html": MARKUP} for number in range(30)], indent=2)
    conversation = Conversation(model=MARKUP).run(MARKUP, result).call(MARKUP, {}, MARKUP * 20)
    await center.running.send(conversation, prefix=CLAUDE)
    await center.api("POST", "/memory", {"text": MARKUP, "title": MARKUP})
    route = {"name": MARKUP, "instructions": MARKUP, "match": {"user": ["nobody"]}}
    await center.api("PATCH", "/settings", {"changes": [{"path": ["routes", 0], "value": route}]})
    page = center.page

    async def shows_it_as_text(where):
        await expect(page.locator(where).last).to_contain_text("<script>window.ran=1</script>")
        assert await page.locator("main script, #injected, img[src=x]").count() == 0
        assert await page.evaluate("window.ran") is None

    await page.get_by_label("Text to rewrite").fill(result)
    await shows_it_as_text(".text")
    for path in ("/", "/memory", "/settings#routes", "/conversations"):
        await center.open(path)
        await shows_it_as_text("#page")
    await page.get_by_role("link", name="Claude Code").click()
    await shows_it_as_text(".text")


async def test_every_page_fits_a_side_panel(center):
    await center.running.send(
        Conversation().read("/a/" + "long" * 40 + ".py", python_module()), prefix=CLAUDE
    )
    await center.api("POST", "/memory", {"text": "word" * 100})
    await center.running.settle()
    (conversation,) = (await center.api("GET", "/conversations"))["conversations"]
    await center.page.set_viewport_size({"width": 320, "height": 700})
    for path in [*PAGES, f"/conversations?id={conversation['id']}"]:
        await center.page.goto("about:blank")  # or the previous tab would be measured
        page = await center.open(path)
        await page.locator("#page .card:visible").first.wait_for()
        assert await page.evaluate("document.documentElement.scrollWidth") == 320, path


async def test_backends_routes_and_mcp_servers_through_their_forms(center):
    page, provider = await center.open("/settings#backends"), center.running.provider
    await press(page, "Add backend")
    await submit(page, "Save", {"Name": "team", "Address": "nowhere", "Headers": "X-Key=hush"})
    await expect(page.get_by_role("alert")).to_contain_text("give a full address")
    center.problems.clear()
    await submit(page, "Save", {"Address": f"{provider.url}/team/v1"})
    await press(page, "Edit team")
    await expect(page.get_by_label("Headers", exact=True)).to_have_value("")
    await submit(page, "Save", {"Headers": "X-Team=platform"})
    await expect(page.get_by_role("dialog")).to_have_count(0)
    await press(page, "Test team")
    await expect(page.locator(".notice.good")).to_be_visible()
    assert (provider.last.headers["X-Key"], provider.last.headers["X-Team"]) == ("hush", "platform")

    await page.get_by_role("link", name="Routes").click()
    for name in ("Rest", "Team"):
        await press(page, "Add route")
        await page.get_by_role("combobox", name="Backend").select_option("team")
        await submit(page, "Save", {"Name": name, "Extra instructions": f"Answer as {name}."})
        await expect(page.get_by_role("dialog")).to_have_count(0)
    await saving(page, press(page, "Move Team up"))
    await center.running.send(Conversation())
    assert provider.last.path == "/team/v1/messages"
    assert "Answer as Team." in provider.last.body.decode()
    await press(page, "Remove Team")
    await saving(page, press(page, "Remove"))
    assert [route["name"] for route in saved(center)["routes"]] == ["Rest"]

    await page.get_by_role("link", name="MCP servers").click()
    await press(page, "Add server")
    script = Path(__file__).parents[1] / "support" / "scripted_mcp.py"
    server = {"Name": "desk", "Command": sys.executable, "Arguments": f"{script}\n--tools\nopen,close"}
    await submit(page, "Save", server)
    await page.get_by_text(re.compile(r"2 tools, \d+ tokens")).click()
    await expect(page.get_by_role("cell", name="desk__open")).to_be_visible()


async def test_a_user_logs_in_with_a_token_and_cannot_change_settings(center):
    admin = await center.open("/settings#users")
    await press(admin, "New token")
    await submit(admin, "Create", {"User": "ann"})
    secret = await admin.get_by_text(re.compile("^aur_")).text_content()
    await press(admin, "Done")

    page = await center.new_page(logged_in=False)
    await page.goto(f"{center.url}/ui/settings")
    await page.get_by_label("Your access token").fill(secret)
    await press(page, "Log in")
    await expect(page.get_by_role("radio", name="TOON")).to_be_disabled()
    await press(page, "Log out")
    await expect(page.get_by_label("Your access token")).to_be_visible()

    await press(admin, "Revoke")
    await submit(admin, "Revoke", {})
    await expect(admin.get_by_text("No tokens")).to_be_visible()
    assert active_token(Tokens(center.services.store, center.services.home), secret) is None


async def test_save_search_edit_and_forget_a_memory(center):
    await center.api("POST", "/memory", {"text": "Orders are partitioned by month.", "title": "Orders"})
    page = await center.open("/memory")
    await press(page, "New memory")
    await page.get_by_label("Title").fill("Releases")
    await page.get_by_label("Text").fill("Deploy on Mondays.")
    await press(page, "Save")
    await expect(page.locator(".pick")).to_have_count(2)

    await page.get_by_label("Search memory").fill("partitioned")
    await expect(page.locator(".pick")).to_have_count(1)
    await page.locator(".pick").click()
    await expect(page.get_by_role("heading", name="Orders")).to_be_visible()
    file = Path(await page.locator(".detail code").text_content())
    await press(page, "Edit")
    await page.get_by_label("Text").fill("Orders are partitioned by week.")
    await press(page, "Save")
    await expect(page.locator(".prose")).to_contain_text("by week")
    assert "by week" in file.read_text()

    await press(page, "Forget")
    await submit(page, "Forget", {})
    await expect(page.get_by_text("Nothing matches.")).to_be_visible()
    assert not file.exists()


async def test_an_entry_that_arrives_late_leaves_the_form_alone(center):
    entry = await center.api("POST", "/memory", {"text": "Orders are partitioned by month."})
    page, held = center.page, asyncio.Queue()
    await page.route(f"**/api/memory/{entry['id']}", lambda route: held.put_nowait(route))
    await center.open("/memory")
    route = await held.get()
    await press(page, "New memory")
    await page.get_by_label("Text").fill("Deploy on Mondays.")
    async with page.expect_request_finished(lambda request: request == route.request):
        await route.continue_()
    await page.get_by_label("Search memory").fill("nowhere")
    await expect(page.get_by_text("Nothing matches.")).to_be_visible()
    await expect(page.get_by_label("Text")).to_have_value("Deploy on Mondays.")


async def test_the_gateways_savings_show_as_tokens_since_they_have_no_price(center):
    await center.running.send(Conversation().read("/app/orders.py", python_module()), prefix=CLAUDE)
    center.services.count(Caller(), {"stage.gateway.saved_tokens": 12_000})
    await center.running.settle()
    page = await center.open("/")
    await expect(page.locator(".ranking").last).to_have_text(re.compile(r"Compress\$.*MCP gateway12k tokens"))
    await expect(page.get_by_text("It leaves out the MCP gateway's savings.")).to_be_visible()


async def test_the_playground_reads_a_file_and_compares(center):
    page, source = center.page, python_module(functions=70)
    file = {"name": "orders.py", "mimeType": "text/plain", "buffer": source.encode("utf-16")}
    await page.locator("input[type=file]").set_input_files(file)
    await expect(page.get_by_label("Text to rewrite")).to_have_value(source)
    await page.get_by_role("radio", name="Structural, early").click()
    await expect(page.locator(".marker").first).to_contain_text("outline by Aurelio")


async def test_without_logos_there_are_lettered_badges(center, monkeypatch, tmp_path):
    monkeypatch.setattr(pages, "LOGOS", tmp_path)
    page = await center.open("/settings#agents")
    await expect(page.get_by_role("link", name="Claude Code").locator(".logo")).to_have_text("CC")
