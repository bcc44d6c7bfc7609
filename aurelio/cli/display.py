"""Figures, tables and untrusted text, as a terminal should show them."""

import json
import re
import textwrap
import time
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def printable(text: str) -> str:
    """Tool results and names come from anywhere, so they get no control over the terminal."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def money(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"{'-' if usd < 0 else ''}${abs(usd):,.{4 if 0 < abs(usd) < 0.1 else 2}f}"


def local_time(moment: float, seconds: bool = False) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S" if seconds else "%Y-%m-%d %H:%M", time.localtime(moment))


def print_bullet(text: str) -> None:
    print(textwrap.fill(text, 100, initial_indent="- ", subsequent_indent="  "))


def print_json(value: Any) -> None:
    import msgspec

    print(json.dumps(msgspec.to_builtins(value), indent=2))


def print_table(head: Sequence[str], rows: Iterable[Sequence[str | int]], ends_in_text: bool = False) -> None:
    """Names on the left, figures on the right. Nothing is wrapped or cut, so it can be piped."""
    cells = [
        [f"{cell:,}" if isinstance(cell, int) else printable(cell) for cell in row] for row in (head, *rows)
    ]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    print()
    for at, (name, *figures) in enumerate(cells):
        aligned = list(map(str.rjust, figures, widths))
        line = "  ".join([name.ljust(first), *(aligned[:-1] + figures[-1:] if ends_in_text else aligned)])
        typer.secho(line.rstrip(), bold=at == 0 or None)
