"""One real server for the whole module, since the translator takes seconds to start."""

import asyncio
import base64
import json
import os
import signal
import socket
import struct
import subprocess
import zlib
from types import SimpleNamespace

import aiohttp
import pytest
import pytest_asyncio
from aiohttp import web
from aiohttp.test_utils import TestServer

from aurelio.adapters.backends.translation import events as streams
from aurelio.adapters.wire import WIRES
from aurelio.core.records import Usage
from tests.support.backends import CALLS, Backends
from tests.support.certificates import self_signed
from tests.support.conversations import Conversation
from tests.support.processes import aurelio_server, free_port
from tests.support.provider import ANSWER, REPLIES, Provider, sse

pytestmark = pytest.mark.asyncio(loop_scope="module")

DIRECTIONS = [(source, target) for source in WIRES for target in WIRES if source != target]
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
IMAGES = {
    "messages": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXEL}},
    "chat": {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXEL}"}},
    "responses": {"type": "input_image", "image_url": f"data:image/png;base64,{PIXEL}"},
}
KEYED = 'key_env = "BACKEND_KEY"\nretries = 0\n'
TABLES = {
    **{wire: f'{KEYED}wire = "{wire}"' for wire in WIRES},
    "small": 'wire = "chat"\nmax_output_tokens = 100\nsilence_seconds = 1\n'
    'options = { temperature = 0.5, extra_body = { reasoning_effort = "high" } }',
    "trusted": 'wire = "messages"\ncaller_credentials = true',
    "gemini": f'{KEYED}provider = "gemini"',
    "ollama": 'provider = "ollama_chat"',
    "bedrock": f'{KEYED}provider = "bedrock"\noptions = {{ aws_region_name = "us-east-1" }}',
    "typo": 'provider = "gemmini"',
}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def running(tmp_path_factory):
    provider, home = Provider(), tmp_path_factory.mktemp("translating")
    (context, certificate), mock = self_signed(home), TestServer(provider.app)
    async with mock, aiohttp.ClientSession() as client:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            secure_url = f"https://127.0.0.1:{listener.getsockname()[1]}"
            await web.SockSite(mock.runner, listener.dup(), ssl_context=context).start()
        provider.url = str(mock.make_url("")).rstrip("/")
        tables = "".join(Backends(provider).table(name, lines) for name, lines in TABLES.items())
        for name in ("gemini", "bedrock"):
            tables = tables.replace(f"{provider.url}/{name}", f"{secure_url}/{name}")
        tables += f'[backends.away]\nurl = "http://127.0.0.1:{free_port()}"\nwire = "chat"\n'
        routes = (
            f'[[routes]]\nmatch.headers.X-To = "{name}"\nbackend = "{name}"\n' for name in [*TABLES, "away"]
        )
        (home / "aurelio.toml").write_text(tables + "".join(routes))
        variables = {"BACKEND_KEY": "theirs", "OPENAI_API_KEY": "stray", "AWS_EC2_METADATA_DISABLED": "true"}
        variables["NODE_EXTRA_CA_CERTS"] = str(certificate)
        variables["OLLAMA_API_BASE"] = f"{provider.url}/ollama"
        with aurelio_server(home, provider.url, variables=variables) as server:
            yield SimpleNamespace(server=server, client=client, provider=provider)


@pytest.fixture
def backends(running):
    running.provider.received.clear()
    return Backends(running.provider)


@pytest.fixture
def send(running, backends):
    async def send(conversation, to, path=None):
        headers = {"X-To": to, "Authorization": "Bearer mine"}
        url = running.server.url + (path or conversation.path)
        return await running.client.post(url, json=conversation.body(), headers=headers)

    return send


async def events_of(response):
    lines = (await response.text()).splitlines()
    return [json.loads(line[6:]) for line in lines if line.startswith("data: {")]


async def reply_of(wire, response):
    """Its text, calls and usage, put together as a client of that format would."""
    assert response.status == 200, await response.text()
    streamed = response.content_type == "text/event-stream"
    events = await events_of(response) if streamed else [await response.json()]
    text = "".join(part for event in events for part in WIRES[wire].reply_texts(event))
    whole = events[-1].get("response", events[-1])
    if wire == "responses":
        items = whole["output"]
    else:
        items = [
            _assembled(wire, events) if streamed else whole.get("choices", [{"message": whole}])[0]["message"]
        ]
    calls = {call.id: call.arguments for item in items for call in WIRES[wire].read(item).calls}
    usage = whole.get("usage") or events[-2]["usage"]
    return text, calls, WIRES[wire].usage(usage)


def _assembled(wire, events):
    parts = {}
    for event in events:
        if event.get("type") == "content_block_start":
            parts[event["index"]] = event["content_block"] | {"input": ""}
        elif event.get("type") == "content_block_delta":
            parts[event["index"]]["input"] += event["delta"].get("partial_json", "")
        for call in (
            call for choice in event.get("choices", ()) for call in choice["delta"].get("tool_calls", ())
        ):
            if parts.setdefault(call["index"], call) is not call:
                parts[call["index"]]["function"]["arguments"] += call["function"]["arguments"]
    return {"role": "assistant", "content" if wire == "messages" else "tool_calls": list(parts.values())}


def with_parallel_calls(wire, **fields):
    conversation = (
        Conversation(wire, **fields)
        .call("Read", {"n": 1}, "one", "id_1")
        .call("Read", {"n": 2}, "two", "id_2")
    )
    task, call, result, second_call, second_result = conversation.items
    task["content"] = [
        {"type": "input_text" if wire == "responses" else "text", "text": "Look."},
        IMAGES[wire],
    ]
    if wire == "responses":
        conversation.items = [task, call, second_call, result, second_result]
    elif wire == "chat":
        call["tool_calls"] += second_call["tool_calls"]
        conversation.items.remove(second_call)
    else:
        call["content"] += second_call["content"]
        result["content"] += second_result["content"]
        del conversation.items[3:]
    return conversation


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
async def test_calls_ids_images_and_usage_survive(send, backends, source, target, stream):
    response = await send(with_parallel_calls(source, model="unheard-of", stream=stream), target)
    text, calls, usage = await reply_of(source, response)
    assert (text, calls) == (ANSWER, CALLS)
    assert (usage.context, usage.cache_read, usage.output) == (1000, 900, 5)

    [received], wire = backends.provider.received, WIRES[target]
    messages = [wire.read(item) for item in received.json[wire.history_field]]
    assert (received.path, received.json["model"]) == (f"/{target}{wire.path}", "unheard-of")
    assert received.json.get("stream", False) is stream
    assert [(c.id, c.arguments) for m in messages for c in m.calls] == [
        ("id_1", {"n": 1}),
        ("id_2", {"n": 2}),
    ]
    assert [(r.call_id, r.texts) for m in messages for r in m.results] == [
        ("id_1", ("one",)),
        ("id_2", ("two",)),
    ]
    assert PIXEL in received.body.decode()
    assert [value for value in received.headers.values() if "theirs" in value or "mine" in value] == [
        "theirs" if target == "messages" else "Bearer theirs"
    ]


@pytest.mark.parametrize("target", ["chat", "responses"])
async def test_a_failed_result_with_an_image_keeps_both(send, backends, target):
    result = [{"type": "text", "text": "It broke."}, IMAGES["messages"]]
    await send(
        Conversation(signed=True, stop_sequences=["x"]).call("Read", {}, result, is_error=True), target
    )
    sent = backends.provider.last.body.decode()
    assert "[tool error]\\nIt broke." in sent
    assert PIXEL in sent
    assert "signature" not in sent


async def test_signed_thinking_and_free_text_tools_make_the_round_trip(send, backends):
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk"}
    use = {"type": "tool_use", "id": "id_1", "name": "apply_patch", "input": {"content": "*** Begin Patch"}}

    async def claude(request):
        whole, _ = REPLIES["messages"]()
        return web.json_response(whole | {"content": [thinking, use], "stop_reason": "tool_use"})

    backends.faults["messages"] = [claude]
    conversation = Conversation("responses", model="claude-sonnet-4-6", reasoning={"effort": "low"})
    conversation.fields["tools"] = [{"type": "custom", "name": "apply_patch"}]
    output = (await (await send(conversation, "messages")).json())["output"]
    assert (output[-1]["type"], output[-1]["input"]) == ("custom_tool_call", "*** Begin Patch")
    conversation.items += [*output, {"type": "custom_tool_call_output", "call_id": "id_1", "output": "ok"}]
    await send(conversation, "messages")
    assert backends.provider.last.json["messages"][1]["content"] == [thinking, use]


async def test_a_loaded_tool_is_named_in_its_result(send, backends):
    await send(
        Conversation().call("ToolSearch", {}, [{"type": "tool_reference", "tool_name": "Grep"}]), "chat"
    )
    assert backends.provider.last.json["messages"][-1]["content"] == "Loaded Grep."


@pytest.mark.parametrize("source", ["chat", "responses"])
async def test_anthropic_is_asked_to_cache(send, backends, source):
    await send(Conversation(source, model="claude-sonnet-4-6").run("a", "1").run("b", "2"), "messages")
    sent = backends.provider.last.json
    marked = ["cache_control" in message["content"][-1] for message in sent["messages"]]
    assert marked == [False, False, True, False, True]
    assert "cache_control" in sent["tools"][-1]


@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
async def test_errors_keep_their_status_words_and_wait(send, backends, source, target):
    for status in (400, 401, 429, 529):
        backends.faults[target] = [(status, {"retry-after": "7"}, "In its own words")]
        response = await send(Conversation(source, stream=True), target)
        assert (response.status, response.headers["retry-after"]) == (status, "7")
        assert await response.json() == json.loads(WIRES[source].error_body(status, "In its own words"))
    assert len(backends.take_calls()) == 4


@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
async def test_a_broken_stream_never_passes_for_a_whole_one(send, backends, source, target):
    backends.faults[target] = ["error_event", "cut", "unfinished"]
    early = await send(Conversation(source, stream=True), target)
    assert (early.status >= 500, (await early.json())["error"]["message"]) == (True, "Overloaded")
    with pytest.raises(aiohttp.ClientPayloadError):
        await (await send(Conversation(source, stream=True), target)).read()
    assert "error" in (await events_of(await send(Conversation(source, stream=True), target)))[-1]


@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
async def test_text_streams_at_once_and_hanging_up_ends_the_call(send, backends, source, target):
    backends.faults[target] = ["stall"]
    response = await send(Conversation(source, model="unheard-of", stream=True), target)
    await asyncio.wait_for(response.content.readuntil(ANSWER.encode()), 30)
    response.close()
    assert await asyncio.wait_for(backends.hung_up.wait(), 30)


def opening(call_id, arguments):
    return {"id": call_id, "type": "function", "function": {"name": "Read", "arguments": arguments}}


def more(arguments):
    return {"function": {"arguments": arguments}}


IN_TURN = [opening("a", '{"n":'), more("1}"), opening("b", '{"n":'), more("2}")]
FRAGMENTS = {
    "without an index": IN_TURN,
    "with one index": [fragment | {"index": 0} for fragment in IN_TURN],
    "interleaved": [IN_TURN[place] | {"index": place // 2} for place in (0, 2, 1, 3)],
}


@pytest.mark.parametrize("source", ["messages", "responses"])
@pytest.mark.parametrize("way", FRAGMENTS)
async def test_parallel_calls_stay_apart_however_a_chat_server_streams_them(send, backends, source, way):
    first, *ending = REPLIES["completions"]()[1]
    choices = [{"index": 0, "delta": {"tool_calls": [fragment]}} for fragment in FRAGMENTS[way]]
    choices[-1]["finish_reason"] = "tool_calls"
    text = "".join(map(sse, [*(first | {"choices": [choice]} for choice in choices), *ending]))

    async def answer(request):
        return web.Response(text=text, content_type="text/event-stream")

    backends.faults["chat"] = [answer]
    _, calls, usage = await reply_of(source, await send(Conversation(source, stream=True), "chat"))
    assert (calls, usage.output) == ({"a": {"n": 1}, "b": {"n": 2}}, 5)


@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
async def test_a_page_in_place_of_a_stream_is_an_error(send, backends, source, target):
    async def page(request):
        return web.Response(text="<h1>Sign in</h1>", content_type="text/html")

    backends.faults[target] = [page]
    response = await send(Conversation(source, stream=True), target)
    assert (response.status, "Sign in" in await response.text()) == (502, True)


@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
async def test_half_an_emoji_does_not_end_a_conversation(send, backends, source, target):
    response = await send(Conversation(source).run("head", "whole 😀, half \ud83d"), target)
    assert response.status == 200
    assert "whole 😀, half \ufffd" in json.dumps(backends.provider.last.json, ensure_ascii=False)


async def test_a_model_that_thinks_in_silence_is_covered_by_pings(monkeypatch):
    monkeypatch.setattr(streams, "PING_SECONDS", 0.01)
    pinged = asyncio.Event()

    async def thinking():
        await pinged.wait()
        yield b"at last"

    frames = []
    async for frame in streams.with_pings("messages", thinking()):
        frames.append(frame)
        pinged.set()
    assert (frames[0], frames[-1]) == (b'event: ping\ndata: {"type": "ping"}\n\n', b"at last")


async def test_an_overflow_is_put_in_words_that_make_the_agent_compact(send, backends):
    backends.faults["chat"] = [(400, {}, "This model's maximum context length is 32768 tokens.")]
    backends.faults["messages"] = [(400, {}, "prompt is too long: 250000 tokens > 200000 maximum")]
    assert (await (await send(Conversation(), "chat")).json())["error"]["message"].startswith(
        "prompt is too long"
    )
    assert (await (await send(Conversation("chat"), "messages")).json())["error"][
        "code"
    ] == "context_length_exceeded"


async def test_no_answer_is_a_502_or_504_that_names_the_backend(send, backends):
    backends.faults["small"] = ["silence"]
    for name, status in (("away", 502), ("small", 504)):
        response = await send(Conversation(stream=True), name)
        assert response.status == status
        assert f"{name} at http://127.0.0.1" in await response.text()


async def test_a_backends_limits_apply_and_a_request_cannot_steer_litellm(send, backends):
    steering = {"api_base": f"{backends.provider.url}/elsewhere", "mock_response": "Invented"}
    await send(Conversation(temperature=1, **steering), "small")
    received = backends.provider.last
    assert (received.json["max_tokens"], received.json["temperature"]) == (100, 0.5)
    assert received.json["reasoning_effort"] == "high"
    assert "Authorization" not in received.headers
    assert backends.take_calls() == ["small"]


async def test_a_trusted_backend_gets_the_callers_key_in_its_own_header(send, backends):
    await send(Conversation("chat"), "trusted")
    assert backends.provider.last.headers["x-api-key"] == "mine"


async def test_tokens_are_counted_here(send, backends):
    response = await send(
        with_parallel_calls("messages", system="word " * 500), "chat", "/v1/messages/count_tokens"
    )
    assert 500 < (await response.json())["input_tokens"] < 650
    assert backends.take_calls() == []


@pytest.mark.parametrize(
    ("conversation", "to", "words"),
    [
        (Conversation("responses", previous_response_id="r"), "chat", "keeps no history"),
        (Conversation(messages=[]), "chat", "no `messages`"),
        (Conversation(messages=[7]), "chat", ""),
        (Conversation(max_tokens="many"), "small", "can be translated"),
        (Conversation(), "typo", "no provider 'gemmini'"),
    ],
)
async def test_what_cannot_be_translated_is_a_400(send, backends, conversation, to, words):
    response = await send(conversation, to)
    assert response.status == 400, await response.text()
    assert words in (await response.json())["error"]["message"]
    assert backends.take_calls() == []


@pytest.mark.parametrize(("source", "target"), [*DIRECTIONS, *((source, "gemini") for source in WIRES)])
async def test_a_misshapen_field_is_not_blamed_on_the_backend(running, backends, source, target):
    conversation = Conversation(source, model="gemini-3-pro-preview" if target == "gemini" else "any")
    url, body = running.server.url + conversation.path, conversation.body() | {"tools": 5}
    response = await running.client.post(url, json=body, headers={"X-To": target})
    assert (response.status, "can be translated: " in await response.text()) == (400, True)
    assert backends.take_calls() == []


@pytest.mark.parametrize("source", WIRES)
async def test_a_providers_garbled_answer_is_not_blamed_on_the_request(send, backends, source):
    async def garbled(request):
        return web.json_response({"candidates": 5, "usageMetadata": 5, "output": 5})

    for name, model in (("gemini", "gemini-3-pro-preview"), ("bedrock", "anthropic.claude-sonnet-4-5")):
        backends.faults[name] = [garbled]
        assert "can be translated" not in await (await send(Conversation(source, model=model), name)).text()
        assert backends.take_calls() == [name]


@pytest.mark.parametrize("source", WIRES)
async def test_gemini_gets_its_thought_signature_back(send, backends, source):
    async def gemini(request):
        part = {"functionCall": {"name": "Read", "args": {"path": "a.py"}}, "thoughtSignature": "c2lnbmVk"}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 7, "candidatesTokenCount": 2, "totalTokenCount": 9}
        return web.Response(
            text=sse({"candidates": [candidate], "usageMetadata": usage}), content_type="text/event-stream"
        )

    backends.faults["gemini"] = [gemini, gemini, (429, {}, "Quota")]
    conversation = Conversation(source, model="gemini-3-pro-preview", stream=True)
    response = await send(conversation, "gemini")
    _, calls, usage = await reply_of(source, response)
    [(call_id, arguments)] = calls.items()
    assert (arguments, usage) == ({"path": "a.py"}, Usage(7, 0, 0, 2))
    conversation.call("Read", arguments, "text", call_id)
    if source == "messages":  # the other formats carry it in the call's id
        conversation.items[1]["content"] = [(await events_of(response))[1]["content_block"]]
    await (await send(conversation, "gemini")).read()
    assert backends.provider.last.json["contents"][1]["parts"][0]["thoughtSignature"] == "c2lnbmVk"
    refused = await send(conversation, "gemini")
    assert (refused.status, (await refused.json())["error"]["message"]) == (429, "Quota")


async def test_geminis_chat_endpoint_is_told_that_a_call_is_unsigned(send, backends):
    await send(with_parallel_calls("messages", model="gemini-3-pro"), "chat")
    assert ["extra_content" in call for call in backends.provider.last.json["messages"][1]["tool_calls"]] == [
        True,
        False,
    ]


async def test_ollama_is_spoken_to_in_its_own_api(send, backends):
    async def ollama(request):
        said = {"model": "qwen3", "message": {"role": "assistant", "content": ANSWER}}
        return web.json_response(said | {"done": True, "prompt_eval_count": 7, "eval_count": 2})

    backends.faults["ollama"] = [ollama]
    response = await send(Conversation(model="qwen3", stream=True, thinking={"type": "adaptive"}), "ollama")
    assert await reply_of("messages", response) == (ANSWER, {}, Usage(7, 0, 0, 2))
    [received] = backends.provider.received
    assert (received.path, "think" in received.json) == ("/ollama/api/chat", False)


async def test_claude_on_bedrock_is_asked_to_cache(send, backends):
    async def bedrock(request):
        usage = {"inputTokens": 7, "outputTokens": 2, "totalTokens": 9}
        message = {"role": "assistant", "content": [{"text": ANSWER}]}
        return web.json_response({"output": {"message": message}, "stopReason": "end_turn", "usage": usage})

    backends.faults["bedrock"] = [bedrock]
    response = await send(
        Conversation("chat", model="us.anthropic.claude-sonnet-4-6").run("a", "1"), "bedrock"
    )
    assert await reply_of("chat", response) == (ANSWER, {}, Usage(7, 0, 0, 2))
    assert "cachePoint" in backends.provider.last.json["messages"][-1]["content"][-1]


def aws_event(event):
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
        for name, value in ((b":message-type", b"event"), (b":event-type", b"chunk"))
    )
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    sizes = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = sizes + struct.pack(">I", zlib.crc32(sizes)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


@pytest.mark.parametrize("stream", [False, True])
async def test_a_messages_request_reaches_claude_on_bedrock(send, backends, stream):
    async def bedrock(request):
        whole, events = REPLIES["messages"]()
        return web.Response(body=b"".join(map(aws_event, events))) if stream else web.json_response(whole)

    backends.faults["bedrock"] = [bedrock, (429, {"Retry-After": "7"}, "Slow down")]
    conversation = Conversation(model="us.anthropic.claude-sonnet-4-6", stream=stream).run("a", "1")
    assert (await reply_of("messages", await send(conversation, "bedrock")))[0] == ANSWER
    refused = await send(conversation, "bedrock")
    assert (refused.status, refused.headers["Retry-After"]) == (429, "7")


async def test_the_translator_is_replaced_if_it_dies_and_ends_with_its_server(send, running):
    async def translator():
        assert (await send(Conversation(), "chat")).status == 200
        return int(
            subprocess.check_output(["pgrep", "-P", str(running.server.process.pid), "-f", "translation"])
        )

    async def ended(pid, states=b""):
        command = ["ps", "-o", "stat=", "-p", str(pid)]
        while subprocess.run(command, capture_output=True).stdout[:1] not in states:
            await asyncio.sleep(0.05)

    os.kill(first := await translator(), signal.SIGKILL)
    await asyncio.wait_for(ended(first), 30)
    second = await translator()
    assert second != first
    running.server.kill()
    await asyncio.wait_for(ended(second, b"Z"), 30)  # nobody may be left to reap it
    running.server.start()
