import dataclasses

import pytest
from msgspec.structs import replace

from aurelio.core.prices import prices_for
from aurelio.core.settings.rewriting import Profile
from aurelio.middleware import LOSSLESS
from aurelio.rewrite.policy import PolicyInput, ageing_pays, plan
from tests.support.conversations import RECALL, WORDS, Conversation, numbered, python_module

ROOMY = PolicyInput(Profile(budget_tokens=200_000), prices_for("claude-sonnet-4-5", "messages"), 50_000)


def under(situation=ROOMY, **settings):
    return replace(situation, profile=dataclasses.replace(situation.profile, **settings))


@pytest.mark.parametrize(
    ("situation", "kind", "tokens", "way_back", "stages", "reason"),
    [
        (under(paradigm="standard"), "file", 20_000, True, set(), "only measures"),
        (under(paradigm="toon"), "log", 20_000, True, LOSSLESS, "hides nothing"),
        (under(paradigm="structural"), "file", 7000, True, LOSSLESS | {"outline"}, "threshold"),
        (under(paradigm="structural"), "file", 5000, True, LOSSLESS, "Under the 6,000"),
        (under(stages_off={"disclose", "toon"}), "log", 20_000, True, {"dedup", "compress"}, "switched off"),
        (ROOMY, "log", 20_000, True, LOSSLESS | {"disclose"}, "pays"),
        (ROOMY, "log", 20_000, False, LOSSLESS, "no way back"),
        (replace(ROOMY, refetches={"outline": 4}), "file", 7000, True, LOSSLESS, "would cost more"),
        (under(budget_tokens=40_000), "file", 600, True, LOSSLESS | {"outline"}, "over its budget"),
        (under(budget_tokens=40_000, paradigm="toon"), "file", 9000, True, LOSSLESS, "hides nothing"),
    ],
)
def test_each_decision_has_its_reason(situation, kind, tokens, way_back, stages, reason):
    decided = plan(situation, kind, tokens, way_back)
    assert decided.stages == stages
    assert reason in decided.reason


def test_hiding_must_save_less_as_the_context_fills():
    needed = [
        plan(replace(ROOMY, context_tokens=n), "file", 10_000, True) for n in (120_000, 160_000, 195_000)
    ]
    assert needed[0].min_saving > needed[1].min_saving > needed[2].min_saving
    assert needed[0].min_tokens["outline"] > needed[1].min_tokens["outline"] > needed[2].min_tokens["outline"]


def test_ageing_follows_the_cache_prices():
    cheap_reads = replace(ROOMY, prices=replace(ROOMY.prices, cache_read=0.01))
    assert ageing_pays(ROOMY, 40_000, 70_000, turn=40, cold=False)
    assert not ageing_pays(ROOMY, 40_000, 70_000, turn=4, cold=False)
    assert not ageing_pays(cheap_reads, 40_000, 70_000, turn=40, cold=False)
    assert ageing_pays(cheap_reads, 40_000, 70_000, turn=40, cold=True)


def test_an_unknown_model_gets_its_providers_ratios_and_no_price():
    prices = prices_for("claude-not-yet-released", "messages")
    assert (prices.input_usd, prices.cache_read, prices.cache_write) == (None, 0.1, 1.25)


@pytest.mark.parametrize(
    "exemption",
    [{"exempt.tools": ["Re*"]}, {"exempt.paths": ["legal/*.py"]}, {"exempt.paths": ["/app/legal/a.py"]}],
)
def test_exempt_results_go_whole(start_pipeline, exemption):
    pipeline, source = start_pipeline(**exemption), python_module(12)
    assert pipeline.send(Conversation().read("/app/legal/a.py", source)) == [numbered(source)]
    assert "exempt" in pipeline.last_form.reason


@pytest.mark.parametrize(("path", "paged"), [("/app/rules.txt", True), ("/app/AGENTS.md", False)])
def test_a_file_over_half_the_budget_is_paged_unless_it_is_instructions(start_pipeline, path, paged):
    pipeline = start_pipeline(budget_tokens=4000)
    text = "\n".join(f"Rule {number} says how the {WORDS[number % 11]} is handled." for number in range(600))
    (sent,) = pipeline.send(Conversation(tools=["Read", RECALL]).read(path, text))
    assert ("Rule 599 " not in sent) == paged


def test_an_exempt_path_matches_on_windows(start_pipeline):
    pipeline, source = start_pipeline(**{"exempt.paths": ["legal/*"]}), python_module(12)
    assert pipeline.send(Conversation().read("C:\\app\\legal\\a.py", source)) == [numbered(source)]


def test_a_command_that_is_described_anew_is_still_asked_again(pipeline):
    hits = "\n".join(f"src/{word}.py:{n}:    total = compute({n})" for word in WORDS for n in range(1, 61))
    conversation, hidden = Conversation(tools=["Bash", RECALL]), []
    for said in ("Find totals", "Find totals, in full"):
        pipeline.send(conversation.call("Bash", {"command": "grep -rn total src", "description": said}, hits))
        hidden.append(bool(pipeline.last_form.hidden))
    assert hidden == [True, False]


def test_a_history_beyond_the_listed_window_shows_that_the_window_is_larger(start_pipeline):
    for settings, squeezed in (({}, False), ({"budget_tokens": 128_000}, True)):
        pipeline = start_pipeline(**settings)
        pipeline.send(Conversation(task="word " * 120_000, model="gpt-4o").read("a.py", python_module(12)))
        assert ("outline" in pipeline.last_form.saved) == squeezed
