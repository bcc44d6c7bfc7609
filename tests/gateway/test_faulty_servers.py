import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from aurelio.adapters.backends.mcp import backend, repairs
from tests.support.gateway import eventually, say, text_of, tool_names
from tests.support.session_mcp import session_server, tool

TEXT = {"type": "string"}


async def test_misshapen_tools_are_mended_or_left_out(start_gateway):
    deep = {}
    for _ in range(70):
        deep = {"items": deep}
    properties = {"a": "str", "b": TEXT | {"required": True}, "c": {"type": "array"}, "d": {"$ref": "#/gone"}}
    tools = [
        tool("php", inputSchema={"properties": [], "required": True}, annotations=[], description=None),
        tool("loose", inputSchema={"properties": properties}, annotations={"readOnlyHint": "yes"}),
        tool("quoted", inputSchema='{"properties": {"a": true}}', icons=[{}], _meta=3),
        tool("deep", inputSchema=deep),
        {"name": "bare"},
    ]
    async with session_server(tools) as server:
        gateway = await start_gateway({"s": server.settings})
        async with gateway.connect() as client:
            listed = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools[1:]}
        assert "deep is nested too deeply" in (await gateway.status("s")).problem
    repaired = {"a": TEXT, "b": TEXT, "c": {"type": "array", "items": {}}, "d": {}}
    assert listed == {
        "s__php": {"type": "object"},
        "s__loose": {"type": "object", "properties": repaired, "required": ["b"]},
        "s__quoted": {"type": "object", "properties": {"a": {}}},
        "s__bare": {"type": "object"},
    }


def test_a_sound_schema_is_left_as_it_is():
    properties = {
        "required": {"type": ["string", "null"], "default": None, "enum": ["a", None]},
        "type": {"anyOf": [{"$ref": "#/$defs/a~1b"}, {"$ref": "#"}], "const": {"type": 3}},
        "rows": {"type": "array", "items": [TEXT], "minItems": 1, "x-own": []},
    }
    schema = {
        "type": "object",
        "properties": properties,
        "$defs": {"a/b": TEXT},
        "additionalProperties": False,
    }
    assert repairs.repaired_tool(tool("t", inputSchema=schema)) == tool("t", inputSchema=schema)


KEYS = st.sampled_from(["type", "properties", "required", "anyOf", "not", "enum", "minimum", "title", "a"])
LEAVES = st.sampled_from([None, True, False, 1, 0.5, "string", "Array", "any"])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(VALUES)
def test_whatever_is_given_becomes_a_valid_schema(schema):
    Draft202012Validator.check_schema(repairs.repaired_tool(tool("t", inputSchema=schema))["inputSchema"])


async def test_a_failed_page_is_a_problem_until_it_is_read(start_gateway, monkeypatch):
    monkeypatch.setattr(backend, "LAST_RETRY_SECONDS", 0.1)
    async with session_server([tool("one")], None) as server:
        gateway = await start_gateway({"s": server.settings})

        async def is_whole():
            return not (await gateway.status("s")).problem

        async with gateway.connect() as client:
            assert (await tool_names(client))[1:] == ["s__one"]
            assert (await gateway.status("s")).problem == "page 2 of its tools failed: The index is away"
            assert "may have more tools" in await say(client, "aurelio_find_tools", query="two")
            server.pages[1] = [tool("two")]
            await eventually(is_whole)
            assert (await tool_names(client))[1:] == ["s__one", "s__two"]


@pytest.mark.parametrize("lost", [(404, ""), (400, "No valid session ID"), (400, "Server not initialized")])
async def test_calls_that_a_restarted_server_refused_go_to_a_new_session(start_gateway, lost):
    async with session_server([tool("t")], lost=lost) as server:
        async with (await start_gateway({"s": server.settings})).connect() as client:
            for _ in range(2):
                await say(client, "s__t")
                server.sessions.clear()
                assert await asyncio.gather(*(say(client, "s__t") for _ in range(3))) == ["done"] * 3
        assert (len(server.calls), len(server.sessions)) == (8, 1)


@pytest.mark.parametrize(
    "fault",
    [
        {"status": 400, "text": "There is no such session of the conference."},
        {"status": 404},
        {"status": 400, "restart": True},
        {"status": 502, "restart": True},
    ],
)
async def test_a_call_that_may_have_run_is_not_repeated(start_gateway, fault):
    async with session_server([tool("t"), tool("next")], lost=(400, "Unknown session")) as server:
        async with (await start_gateway({"s": server.settings})).connect() as client:
            result = await client.call_tool("s__t", fault)
            assert result.is_error, text_of(result)
            await say(client, "s__next")
        assert server.calls == ["t", "next"]
