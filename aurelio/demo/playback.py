"""Both ends of the sample conversation: an agent that sends it, and a provider that answers it."""

import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web

from aurelio.adapters.wire import WIRES
from aurelio.adapters.wire.base import Json
from aurelio.core.errors import AurelioError
from aurelio.demo.conversation import ANSWER, TASK, Step
from aurelio.replay.script import RECALL_SCHEMA, message_tokens

MODEL = "claude-sonnet-4-5"
TOOLS = ("Read", "Edit", "Bash", "Grep")
# A conversation this short would otherwise end before hiding or ageing could pay.
SETTINGS = {"paradigm": "structural", "budget_tokens": 40_000}


@asynccontextmanager
async def serving(app: web.Application) -> AsyncIterator[str]:
    """The address of the application, on a free loopback port."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5, handler_cancellation=True)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def scripted_provider(steps: Sequence[Step]) -> web.Application:
    """It counts what arrives, and reports it as a provider with a prompt cache would."""
    cached: list[Json] = []

    async def answer(request: web.Request) -> web.Response:
        messages = (await request.json())["messages"]
        turn = len(messages) // 2
        content = _reply(turn, steps[turn]) if turn < len(steps) else [{"type": "text", "text": ANSWER}]
        read = _tokens(cached) if messages[: len(cached)] == cached else 0
        cached[:] = messages
        reply = {"type": "message", "role": "assistant", "model": MODEL, "content": content}
        usage = {
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": _tokens(messages) - read,
            "output_tokens": _tokens([reply]),
        }
        return web.json_response(reply | {"usage": usage})

    app = web.Application()
    app.router.add_post(WIRES["messages"].path, answer)
    return app


async def play(server_url: str, steps: Sequence[Step]) -> None:
    """Send the conversation turn by turn to an Aurelio whose upstream is the scripted provider."""
    tools = [*({"name": name, "input_schema": {"type": "object"}} for name in TOOLS), RECALL_SCHEMA]
    messages: list[Json] = [{"role": "user", "content": TASK}]
    request = {"model": MODEL, "max_tokens": 1024, "tools": tools, "messages": messages}
    request["cache_control"] = {"type": "ephemeral"}  # Claude Code marks its newest turn by itself
    async with aiohttp.ClientSession() as http:
        for step in [*steps, None]:
            async with http.post(f"{server_url}/agents/claude-code/v1/messages", json=request) as response:
                text = await response.text()
            if response.status != 200:
                raise AurelioError(f"The demo's request failed with HTTP {response.status}: {text}")
            if step:
                content = json.loads(text)["content"]
                result = {"type": "tool_result", "tool_use_id": content[-1]["id"], "content": step.result}
                messages += [{"role": "assistant", "content": content}, {"role": "user", "content": [result]}]


def _reply(turn: int, step: Step) -> list[Json]:
    call = {"type": "tool_use", "id": f"toolu_{turn:02}", "name": step.tool, "input": step.arguments}
    return [{"type": "text", "text": step.says}, call]


def _tokens(items: Sequence[Json]) -> int:
    return sum(message_tokens(WIRES["messages"].read(item)) for item in items)
