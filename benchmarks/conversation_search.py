"""Searching among 1,000 conversations, against among 10. Needs Chromium.

python -m benchmarks.conversation_search
"""

import random
import time

from playwright.sync_api import Page

from aurelio.core.records import ConversationLabel, RequestRecord, ResultRecord
from aurelio.core.store import History
from aurelio.router.exchange import request_id
from aurelio.stats.bill import CATEGORIES
from benchmarks.center import AGENTS, COUNTS, MONTH, compare, open_and_time
from tests.support.conversations import WORDS

SIZES = (10, 1000)
REQUESTS, ROUNDS = 50, 9
BILL = {f"bill.{name}.{unit}": 1.0 for name in CATEGORIES for unit in ("tokens", "usd")}
# What is searched for, and the element that shows that the answer is drawn.
SEARCHES = (
    ("in every title", "fix", "tr.link"),
    ("in one path", "part_7_20", "mark"),
    ("two words, in many paths", "refund .py", "mark"),
    ("in nothing", "zebra", ".empty"),
)
TYPING = """async ([words, selector]) => {
    const search = document.querySelector("[type=search]"), before = document.querySelector("#page .card");
    const started = performance.now();
    search.value = words;
    search.dispatchEvent(new Event("input"));
    const drawn = () => !before.isConnected && document.querySelector(selector);
    while (!drawn()) await new Promise((done) => setTimeout(done, 2));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - started;
}"""


def fill(history: History, size: int) -> None:
    """Every request reads a file of its own."""
    rng, now = random.Random(0), time.time()
    for number in range(size):
        agent, model = AGENTS[number % 2]
        folder, records = f"/srv/work/{rng.choice(WORDS)}-service", []
        label = ConversationLabel(f"Fix the {' '.join(rng.choices(WORDS, k=15))}", folder, models=(model,))
        for turn in range(REQUESTS):
            moment = now - MONTH * 0.9 * (1 - number / size) + turn
            path = f"{folder}/src/{rng.choice(WORDS)}/part_{number}_{turn}.py"
            results = [ResultRecord("0" * 32, 0, "Read", "file", path, "Lossless.", 900, 700)]
            described = (request_id(moment), moment, "local", agent, model, f"c{number}")
            records.append(RequestRecord(*described, results=results, counts=COUNTS | BILL, label=label))
        history.log(records)


def measure(page: Page, url: str, words: str, element: str) -> list[float]:
    """Milliseconds until drawn: from opening the search's address, and from typing. Then the API's share."""
    opened, call = open_and_time(page, url, f"/conversations?q={words}", element)
    open_and_time(page, url, "/conversations", "tr.link")
    return [opened, page.evaluate(TYPING, [words, element]), call]


def main() -> None:
    print(f"Medians in ms among {SIZES[0]:,} and among {SIZES[1]:,} conversations, and their ratio")
    compare(fill, SIZES, ("opened by address", "typed", "the API call"), SEARCHES, measure, ROUNDS)


if __name__ == "__main__":
    main()
