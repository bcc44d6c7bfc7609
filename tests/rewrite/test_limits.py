"""Output that is too large for the context, or for the agent's usual limit, still shows its failure."""

import re
from dataclasses import replace

import pytest

from aurelio.core.errors import StoreError
from aurelio.core.tools import Caller
from aurelio.rewrite import chain, forms, policy
from aurelio.rewrite.excerpts import excerpt
from aurelio.rewrite.recall import recall_tool
from tests.support.conversations import CLAUDE_TOOLS, RECALL, Conversation, pytest_log, results_of

LIMIT = 2_200  # what Claude Code sends of an output over 30,000 characters
REPORT = "  ✕ refunds in full\n    Expected: 12\n    Received: 11"


def jest_log(count):
    lines = [f"  ✓ reports an error for case number {n} as documented" for n in range(count)]
    return "\n".join([*lines[: count // 2], REPORT, *lines[count // 2 :], "Tests: done"])


def send_limited(pipeline, conversation):
    profile = replace(pipeline.services.settings.profile("claude-code"), raised_output_limit=True)
    sent = pipeline.rewrite("messages", conversation.body(), profile, Caller(agent="claude-code"))
    return results_of(sent)[-1]


def fail(*_):
    raise StoreError("away")


@pytest.mark.parametrize("tools", [CLAUDE_TOOLS, [*CLAUDE_TOOLS, RECALL]], ids=["no recall", "recall"])
@pytest.mark.parametrize(
    "trouble",
    ["auto", "toon", "standard", "exempt", "stage fails", "paging fails", "store fails", "all fails"],
)
def test_a_raised_limit_never_sends_more_than_the_agent_would_have(
    start_pipeline, monkeypatch, trouble, tools
):
    settings = (
        {"exempt.tools": ["Bash"]} if trouble == "exempt" else {} if " " in trouble else {"paradigm": trouble}
    )
    pipeline = start_pipeline(**settings)
    if trouble == "stage fails":
        monkeypatch.setattr(chain, "checked", fail)
    if trouble == "paging fails":
        monkeypatch.setattr(policy, "lossy_stages", fail)
    if trouble == "store fails":
        monkeypatch.setattr(pipeline.services.ledger, "record", fail)
    if trouble == "all fails":
        monkeypatch.setattr(forms, "prices_for", fail)
    conversation = Conversation(tools=tools).run("npm test", jest_log(3000))
    sent = send_limited(pipeline, conversation)
    assert len(sent) <= LIMIT
    assert REPORT in sent
    assert sent.endswith("Tests: done")
    assert (RECALL in sent) == (RECALL in tools and trouble not in ("store fails", "all fails"))
    assert pipeline.last_form.tokens_before < LIMIT / 2  # what the agent would have cut is no saving
    assert send_limited(pipeline, conversation.chat()) == sent


def test_output_within_the_limit_and_reads_are_not_cut(start_pipeline):
    pipeline, long = start_pipeline(paradigm="standard"), jest_log(1000)
    assert send_limited(pipeline, Conversation().run("npm test", jest_log(500))) == jest_log(500)
    assert send_limited(pipeline, Conversation().call("Read", {"file_path": "a.log"}, long)) == long


def test_each_gap_of_an_excerpt_leads_to_its_own_lines(start_pipeline):
    pipeline, log = start_pipeline(paradigm="toon"), jest_log(1200)
    sent = send_limited(pipeline, Conversation(tools=[RECALL]).run("npm test", log))

    def recall(gap):
        return recall_tool(pipeline.services).run(Caller(), {"id": gap[1], "lines": gap[2]})

    assert re.sub(r'\[\d+ unchecked lines not shown.* id="(\w+)" lines="(.*)"\]', recall, sent) == log


def test_an_excerpt_keeps_an_odd_line_that_is_no_known_failure():
    lines = [f"pod shop-{n} is {'Evicted' if n == 1700 else 'Running'}" for n in range(3000)]
    assert lines[1700] in excerpt("\n".join(lines), 4000, 1, None)


@pytest.mark.parametrize("limit", [3000, 8000, 30_000])
def test_an_excerpt_finds_a_failure_inside_one_long_line(limit):
    sent = excerpt("fine " * 20_000 + "fatal: disk full " + "fine " * 20_000, limit + 1000, 1, None)
    assert "fatal: disk full" in sent
    assert len(sent) <= limit + 1000


def test_asking_again_gives_the_whole_output_only_as_far_as_it_fits(pipeline):
    for log, whole in ((pytest_log(), True), (jest_log(15_000), False)):
        conversation = Conversation(tools=[RECALL]).run("make test", log)
        pipeline.send(conversation)
        sent = pipeline.send(conversation.run("make test", log))[-1]
        assert pipeline.last_form.refetches == "disclose"
        assert sent == log if whole else REPORT in sent and len(sent) <= 16_000


def test_output_that_overflows_the_window_is_paged_when_a_stage_fails(pipeline, monkeypatch):
    monkeypatch.setattr(chain, "checked", fail)
    (sent,) = pipeline.send(Conversation(tools=[RECALL]).run("make test", jest_log(15_000)))
    assert REPORT in sent
    assert len(sent) <= 16_000
