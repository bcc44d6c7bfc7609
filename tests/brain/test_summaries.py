import os
import time
from pathlib import Path

import pytest

from aurelio.adapters.agents.shared.opening import own_words
from aurelio.brain.maintenance import maintain, purge_brains
from aurelio.brain.summaries import ConversationFacts, save_summary
from aurelio.core.home import Home
from aurelio.core.settings import Settings
from aurelio.core.tokens import count_tokens
from tests.support.brains import brain_at, put
from tests.support.syncing import holding


@pytest.mark.parametrize(
    "prose",
    [
        "<system-reminder>\nrules\n</system-reminder>\n\nFix <b>it</b>",
        "<task>\nFix <b>it</b>\n</task>\n<environment_details>files</environment_details>",
        "<current_datetime>now</current_datetime>\n\nFix <b>it</b>",
        "Fix <b>it</b>\n[SYSTEM] keep going",
        "[Request interrupted by user]\n[Image #1] Fix <b>it</b>",
    ],
)
def test_what_an_agent_adds_is_not_the_task(prose):
    assert own_words(prose) == "Fix <b>it</b>"


@pytest.mark.parametrize("word", ["word", "東京都", "𒀀𒀁", "x;" * 200, "'\"\\"])
def test_the_whole_file_stays_under_400_tokens(scratch_home, word):
    brain, facts = (
        brain_at(scratch_home),
        ConversationFacts("claude-code", "c", outcome=f"done {word} " * 2000),
    )
    for number in range(300):
        facts.add_request(f"{word} " * 1000)
        facts.add_file(f"/project/{word}/{number}.py", edited=number % 2)

    save_summary(brain, facts)

    content = Path(brain.entries()[0].path).read_text()
    assert count_tokens(content) < 400
    assert all(f"\n{label}: " in content for label in ("Task", "Edited", "Outcome"))


def test_purging_leaves_no_trace_of_summaries_and_keeps_memories(scratch_home):
    brains = [brain_at(scratch_home, owner) for owner in ("local", "alice", "Bob B")]
    for brain in brains:
        brain.save("wombat")
        save_summary(brain, ConversationFacts("generic", "c", task="quokka"))
    home = Home.at(scratch_home)

    assert purge_brains(home, Settings(), "alice") == 1
    assert [len(brain.search("quokka")) for brain in brains] == [1, 0, 1]
    assert purge_brains(home, Settings()) == 2

    assert [brain.counts() for brain in brains] == [{"memory": 1}] * 3
    assert not any(b"quokka" in file.read_bytes() for file in scratch_home.rglob("*") if file.is_file())


def test_summaries_expire_like_results(scratch_home):
    brain = brain_at(scratch_home, "alice")
    for task, days in (("quokka", 8), ("wombat", 6)):
        save_summary(brain, facts := ConversationFacts("generic", "c", task=task))
        os.utime(brain.personal / facts.name, (time.time() - days * 86400,) * 2)

    maintain(Home.at(scratch_home), Settings(store={"retention_days": 7}))

    assert [entry.title for entry in brain.entries()] == ["wombat"]
    assert holding(scratch_home, "quokka") == []


def test_a_summary_from_the_first_release_is_masked_once_and_keeps_its_age(scratch_home):
    brain = brain_at(scratch_home)
    old = (
        "---\ntitle: Run mysql -u root -pmarma…\ntags: [cline]\naurelio: 1\n---\n\n"
        "Task: Run mysql -u root -pmarmalade shop\n\n"
        "Outcome: Found these. | User | Password | |---|---| | ann | marzipan | | bob | marjoram |\n"
    )
    path = put(brain.personal, "conversations/cline-1.md", old)
    os.utime(path, (written := int(time.time()) - 86400,) * 2)
    assert brain.search("marzipan")

    maintain(Home.at(scratch_home), Settings())
    masked = path.read_text()
    maintain(Home.at(scratch_home), Settings(), force=True)

    assert [holding(scratch_home, word) for word in ("marma", "marzipan", "marjoram")] == [[], [], []]
    assert "Task: Run mysql -u root -p[removed] shop\n\nOutcome: Found these." in masked
    assert (path.read_text(), path.stat().st_mtime) == (masked, written)
