"""`aurelio replay`: what Aurelio would have saved on the user's own history."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aurelio.cli.common import ConfigOption, load_config, new_app
from aurelio.cli.display import JsonOption, money, print_bullet, print_json, print_table, printable
from aurelio.core.errors import InputError
from aurelio.core.words import plural

if TYPE_CHECKING:
    from aurelio.replay.report import ReplayTotals
    from aurelio.stats.summary import BillLine

app = new_app()

JSON_FORMAT = 1
LISTED_LOSSES = 5


@app.command()
def replay(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="History files, or folders of them.")
    ],
    paradigm: Annotated[
        str | None, typer.Option(metavar="P", help="Try only this one, not toon, structural and auto.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show what Aurelio would have saved on recorded conversations. Offline; changes nothing."""
    from rich.console import Console
    from rich.progress import track

    from aurelio.adapters.agents import AGENTS
    from aurelio.adapters.agents.shared.history import find_files
    from aurelio.core.settings.rewriting import PARADIGMS
    from aurelio.replay.report import LIMITS, add_up, replay_files

    settings = load_config(config, {"paradigm": paradigm}).settings
    paradigms = [settings.paradigm] if paradigm else [name for name in PARADIGMS if name != "standard"]
    skipped: list[str] = []
    files = find_files(paths, skipped.append)
    replaying = replay_files(files, {agent: settings.profile(agent) for agent in AGENTS}, paradigms)
    console, hidden = Console(stderr=True), not sys.stderr.isatty()
    done = list(track(replaying, "Replaying", len(files), console=console, transient=True, disable=hidden))
    skipped += [message for file in done for message in file.skipped]
    skipped += [
        f"{path} is not a history."
        for path, file in zip(files, done, strict=True)
        if file.other_files and path in paths
    ]
    for message in skipped:
        print(f"Skipped: {printable(message)}", file=sys.stderr)
    scores = [score for file in done for score in file.scores]
    left_out = {
        "conversations_without_results": sum(file.without_results for file in done),
        "other_files": sum(file.other_files for file in done),
        "copied_requests": sum(file.copied_requests for file in done),
    }
    if not scores:
        raise InputError(
            f"Found no conversation with tool results in {plural(len(files), 'file')}. Replay reads "
            "Claude Code transcripts, OpenCode exports, Codex rollouts, Cline and Roo Code histories, "
            "and request bodies."
        )
    totals: dict[str, ReplayTotals] = {
        name: add_up([s for s in scores if s.paradigm == name]) for name in paradigms
    }
    if as_json:
        print_json(
            {"format": JSON_FORMAT, "paradigms": totals, "skipped": skipped, **left_out, "limits": LIMITS}
        )
        return
    _print_overview(totals, *left_out.values())
    _print_money(totals, settings.paradigm if settings.paradigm in totals else paradigms[-1])
    for name, total in totals.items():
        _print_parts(name, total)
    print("\nLimits of the method")
    for limit in LIMITS:
        print_bullet(limit)


def _print_overview(
    totals: "dict[str, ReplayTotals]", without_results: int, other_files: int, copied: int
) -> None:
    first = next(iter(totals.values()))
    print(f"Replayed {plural(first.requests, 'request')} in {plural(first.conversations, 'conversation')}.")
    if without_results or other_files:
        print(f"Left out: {plural(without_results, 'conversation')} without tool results,", end=" ")
        print(f"and {plural(other_files, 'file')} of other kinds.")
    if copied:
        print(f"Counted once: {plural(copied, 'request')} that forks had copied.")
    print(f"Input cost without Aurelio: {money(first.cost_usd)}.")
    if unpriced := first.unpriced_conversations:
        print(f"Money leaves out {plural(unpriced, 'conversation')} whose model has no known price.")
    if untimed := first.untimed_conversations:
        print(f"{plural(untimed, 'conversation')} had no times, and so no pauses: their cache stays warm.")
    print_table(
        (
            "Paradigm",
            "Result tokens saved",
            "Gross",
            "Net",
            "Net saved",
            "Re-fetches",
            "Conversations that lost",
        ),
        (
            (
                name,
                *map(_percent, (t.result_tokens_saved_percent, t.gross_percent, t.net_percent)),
                money(t.net_usd),
                t.refetches,
                len(t.losses),
            )
            for name, t in totals.items()
        ),
    )
    print("\nGross and net are shares of the input cost. Net subtracts re-fetches and recall's schema.")


def _print_money(totals: "dict[str, ReplayTotals]", chosen: str) -> None:
    from aurelio.cli.money import print_misses
    from aurelio.stats.bill import CATEGORIES
    from aurelio.stats.summary import SAVING_CAUSES

    print_table(
        ("Net savings by cause", *totals),
        (
            (title, *(_percent(t.savings[cause]) for t in totals.values()))
            for cause, title in SAVING_CAUSES.items()
        ),
    )
    total = totals[chosen]
    bills, priced = (total.bill_without, total.bill_with), total.cost_usd is not None

    def cell(line: "BillLine | None") -> str | int:
        return "" if line is None else money(line.usd) if priced else line.tokens

    print_table(
        (f"Where the input {'cost' if priced else 'tokens'} went", "Without Aurelio", f"With {chosen}"),
        (
            (title, *(cell(bill.get(name)) for bill in bills))
            for name, title in CATEGORIES.items()
            if any(name in bill for bill in bills)
        ),
    )
    print_misses("Large cache misses without Aurelio", total.misses_without, priced, advise=False)
    print_misses(f"Large cache misses with {chosen}", total.misses_with, priced)


def _print_parts(paradigm: str, total: "ReplayTotals") -> None:
    for axis, parts in (("stage", total.by_stage), ("kind", total.by_kind)):
        rows = [
            (
                name,
                part.result_tokens_saved,
                _percent(part.gross_percent),
                _percent(part.net_percent),
                part.refetches,
            )
            for name, part in parts.items()
        ]
        schema = ("recall's schema", "", "", _percent(-total.schema_percent), "")
        print_table(
            (f"{paradigm}, by {axis}".ljust(20), "Tokens", "Gross", "Net", "Re-fetches"), [*rows, schema]
        )
    if total.losses:
        remark = ", the worst (--json lists all)" if len(total.losses) > LISTED_LOSSES else ""
        print(f"\nLost under {paradigm}{remark}")
        for name, percent in list(total.losses.items())[:LISTED_LOSSES]:
            print(f"{_percent(percent):>7}  {printable(name)}")


def _percent(value: float) -> str:
    return f"{value:.1f}%"
