from tests.support.conversations import RECALL, Conversation, pytest_log, results_of


def test_the_streams_of_a_shell_call_are_shortened_in_place(pipeline):
    conversation, exited = Conversation("responses", [RECALL]), {"type": "exit", "exit_code": 1}
    runs = [
        {"stdout": "", "stderr": "no such option", "outcome": exited},
        {"stdout": pytest_log(), "stderr": "", "outcome": exited},
    ]
    conversation.items += [
        {"type": "shell_call", "call_id": "c1", "action": {"commands": ["make -Z", "pytest -v"]}},
        {"type": "shell_call_output", "call_id": "c1", "max_output_length": 90_000, "output": runs},
    ]
    pipeline.send(conversation, "generic")
    sent = pipeline.sent["input"][-1]
    log = sent["output"][1]["stdout"]
    assert sent == conversation.items[-1] | {"output": [runs[0], runs[1] | {"stdout": log}]}
    assert "E       assert 11 == 12" in log
    assert len(log) < len(pytest_log()) / 10


async def test_compaction_gets_results_as_they_were_sent_even_without_tools(aurelio, provider):
    conversation = Conversation("responses", [RECALL]).call("shell", {"command": "pytest -v"}, pytest_log())
    sent = await aurelio.send(conversation)
    assert "not shown" in sent[0]
    body = conversation.chat().body()
    for request in (body, {"model": body["model"], "input": body["input"]}):
        await (await aurelio.client.post("/v1/responses/compact", json=request)).read()
        assert (provider.last.path, results_of(provider.last.json)) == ("/v1/responses/compact", sent)
    assert await aurelio.send(conversation) == sent
