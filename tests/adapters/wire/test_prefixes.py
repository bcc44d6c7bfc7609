"""Knowing how a history begins changes nothing but the time that it takes to read."""

import json

import pytest

from aurelio.adapters.wire import WIRES
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.errors import RequestError
from tests.support.conversations import PATHS, Conversation, python_module

STYLES = [{}, {"separators": (",", ":")}, {"indent": "\t", "ensure_ascii": False}]


def long_conversation(wire="messages", turns=8):
    conversation = Conversation(wire, task="Réparez ceci.")
    for turn in range(turns):
        conversation.read(f"/app/part_{turn}.py", python_module(12, turn))
    return conversation


def parse(body, wire="messages", **style):
    body = body if isinstance(body, bytes) else json.dumps(body, **style).encode()
    transcript = Transcript.parse(WIRES[wire], body)
    assert transcript.lasting.size >= transcript.known.size
    return transcript


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("wire", PATHS)
def test_only_the_last_turns_are_parsed_again(wire, style):
    conversation = long_conversation(wire)
    parse(conversation.body(), wire, **style)
    body = conversation.run("ls", "a.py").body()
    transcript = parse(body, wire, **style)
    assert len(transcript.known.messages) == len(conversation.items) - 5
    assert [json.loads(bytes(item)) for item in transcript.items] == conversation.items
    assert [message.size for message in transcript.messages] == list(map(len, transcript.items))
    assert transcript.chars == sum(message.chars for message in transcript.messages)
    assert json.loads(transcript.encode(transcript.items)) == body


def test_moving_cache_markers_and_going_back_a_turn_still_find_it():
    conversation = long_conversation()
    for _ in range(3):
        marked = conversation.run("ls", "a.py").fork()
        for item in marked.items[-3::2]:
            item["content"][0]["cache_control"] = {"type": "ephemeral"}
        latest = parse(marked.body())
    assert latest.known.size
    del conversation.items[-4:]
    assert 0 < parse(conversation.body()).known.size <= latest.known.size


def test_a_change_of_one_early_character_is_noticed():
    conversation = long_conversation()
    parse(conversation.body())
    conversation.items[0]["content"] = "Réparez cela."
    assert parse(conversation.body()).messages[0].prose == "Réparez cela."


def test_a_known_history_elsewhere_in_the_body_is_not_taken_for_this_one():
    known = long_conversation().body()
    parse(known)
    other = [{"role": "user", "content": "Hello."}]
    nested = {"metadata": {"messages": known["messages"]}, "messages": other}
    repeated = json.dumps(known)[:-1] + f', "messages": {json.dumps(other)}}}'
    for body in (nested, repeated.encode()):
        transcript = parse(body)
        assert [message.prose for message in transcript.messages] == ["Hello."]
    assert parse(nested).field("metadata") == nested["metadata"]


def test_a_fault_after_a_known_history_is_reported_at_its_true_place():
    body = json.dumps(long_conversation().body()).encode()
    parse(body)
    with pytest.raises(RequestError, match=rf"UTF-8 \(byte {len(body) - 3}\)"):
        parse(body[:-3] + b"\xff" + body[-2:])
    with pytest.raises(RequestError, match="not valid JSON"):
        parse(body[:-1])


def test_half_an_emoji_after_a_known_history_passes():
    conversation = long_conversation()
    parse(conversation.body())
    body = conversation.run("cat", "cut \ud83d").body()
    transcript = parse(body)
    assert json.loads(transcript.encode(transcript.items)) == body
