"""How the Control Center's pages hold up with 100,000 stored requests, against 1,000. Needs Chromium.

python -m benchmarks.center
"""

import shutil
import socket
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from aurelio.center.sessions import login_link
from aurelio.core.home import Home
from aurelio.core.records import RequestRecord, ResultRecord, Tally
from aurelio.core.settings import Config
from aurelio.core.store import History
from aurelio.middleware import LABELS
from aurelio.server.services import Services
from tests.support.processes import aurelio_server

SIZES = (1_000, 100_000)
ROUNDS = 3
HOUR, MONTH = 3600, 30 * 86400
AGENTS = (("claude-code", "claude-sonnet-4-5"), ("cline", "gpt-5.2"))
COUNTS = {"requests": 1.0, "results": 1.0, "results.before": 900.0, "results.after": 700.0, "spent_usd": 0.01}
COUNTS |= {f"stage.{stage}.{name}": 1.0 for stage in LABELS for name in ("saved_tokens", "saved_usd")}
# What is opened, its address, and the element that shows it is drawn.
VIEWS = (
    ("overview, 24 hours", "/", ".chart"),
    ("overview, 30 days", "/?range=month", ".chart"),
    ("conversations", "/conversations", "tr.link"),
    ("longest conversation", "/conversations?id=long", ".result"),
    ("oldest conversation", "/conversations?id=c0", ".result"),
)
TIMING = """async (selector) => {
    while (!document.querySelector(selector)) await new Promise((resolve) => setTimeout(resolve, 2));
    const calls = performance.getEntriesByType("resource").filter(({ name }) => name.includes("/api/"));
    return [performance.now(), Math.max(...calls.map((call) => call.responseEnd - call.requestStart))];
}"""


def fill(history: History, size: int) -> None:
    """A month of traffic. A tenth of it is one conversation; the others have 50 requests at most."""
    now, records = time.time(), []
    result = ResultRecord("0" * 32, 0, "Read", "file", "/app/orders.py", "Lossless.", 900, 700)
    parts = {"system": 3000, "tools": 12_000, "results": 40_000, "other": 9000}
    for number in range(size):
        conversation = "long" if number % 10 == 9 else f"c{number // 50}"
        moment = now - MONTH * (1 - (number + 1) / size)
        described = (f"{number:012}", moment, "local", *AGENTS[number // 50 % 2], conversation)
        records.append(
            RequestRecord(*described, budget=200_000, parts=parts, results=[result], counts=COUNTS)
        )
    history.log(records)
    history.add_tallies(
        [Tally(int(r.time // HOUR * HOUR), r.owner, r.agent, r.model, r.counts) for r in records]
    )


def start(stack: ExitStack, page: Page, fill_with: Callable[[History], None]) -> str:
    home = Home.at(Path(stack.enter_context(tempfile.TemporaryDirectory())))
    upstream = stack.enter_context(socket.create_server(("127.0.0.1", 0)))  # nothing is sent to it
    with closing(Services(home, Config(home.config_file))) as services:
        fill_with(services.store.history)
        url = stack.enter_context(
            aurelio_server(home.state, f"http://127.0.0.1:{upstream.getsockname()[1]}")
        ).url
        page.goto(login_link(services.store.values, url))
    page.wait_for_url("**/ui/")
    return url


def open_and_time(page: Page, url: str, path: str, element: str) -> list[float]:
    """Milliseconds until the page is drawn, and of its slowest API call."""
    page.goto("about:blank")
    page.goto(f"{url}/ui{path}", wait_until="commit")
    return list(page.evaluate(TIMING, element))


def compare(
    fill_with: Callable[[History, int], None],
    sizes: tuple[int, int],
    columns: Sequence[str],
    cases: Iterable[tuple[str, str, str]],
    measure: Callable[[Page, str, str, str], list[float]],
    rounds: int,
) -> None:
    """Print each case's medians on a small and a large store, and their ratio.

    A case is a title and the last two arguments of `measure`, which returns one time for each column.
    """
    with sync_playwright() as playwright, ExitStack() as stack:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        servers = [start(stack, page, partial(fill_with, size=size)) for size in sizes]
        print(" " * 26 + "".join(f"{column:>24}" for column in columns))
        for title, *case in cases:
            times = [[ms for url in servers for ms in measure(page, url, *case)] for _ in range(rounds)]
            medians = list(map(statistics.median, zip(*times, strict=True)))
            pairs = zip(medians[: len(columns)], medians[len(columns) :], strict=True)
            print(f"{title:26}" + "".join(f"{few:10.0f}{many:7.0f}{many / few:7.2f}" for few, many in pairs))


def main() -> None:
    print(f"Medians in ms with {SIZES[0]:,} and with {SIZES[1]:,} requests, and their ratio")
    compare(fill, SIZES, ("until drawn", "slowest API call"), VIEWS, open_and_time, ROUNDS)


if __name__ == "__main__":
    main()
