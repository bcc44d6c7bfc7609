"""Write docs/commands.md from the commands' own help: python scripts/command_reference.py"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from aurelio.cli.main import app

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
SHARED_OPTION = "--config"
COMMON_USES = 4  # an option that this many commands describe alike is explained once
INTRODUCTION = f"""\
# Commands

To see a command's options in your terminal, add `--help`, as in `aurelio run --help`.
`scripts/command_reference.py` generates this page from that help.

`aurelio --version` prints the version. An error is one message on standard error, with exit status 1, or 2
for a mistake in the command line. `aurelio run` exits as its agent did.

## Common options

Most commands take `{SHARED_OPTION} FILE`, to read settings from another file than `aurelio.toml`.
Several also take these:
"""


def reference() -> str:
    commands = list(_leaves("aurelio", typer.main.get_command(app)))
    uses = Counter(_entry(p) for _, command in commands for p in _shown(command) if not _is_argument(p))
    common = sorted(entry for entry, count in uses.items() if count >= COMMON_USES)
    sections = (text for name, command in commands for text in _section(name, command, common))
    return "\n".join([INTRODUCTION, "".join(common), *sections])


def _leaves(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "list_commands"):
        yield name, command
        return
    for child in command.list_commands(None):
        yield from _leaves(f"{name} {child}", command.get_command(None, child))


def _section(name: str, command: Any, common: list[str]) -> Iterator[str]:
    """Each option is spelt once, in the list; the heading holds only the arguments."""
    shown = _shown(command)
    arguments = [_usage(p) for p in shown if _is_argument(p)]
    yield f"## {' '.join([name, *arguments])}\n\n{command.help}\n"
    entries = [_entry(p) for p in shown if (p.help or not _is_argument(p)) and _entry(p) not in common]
    if named := [f"`{p.opts[0]}`" for p in shown if _entry(p) in common]:
        entries.append(f"- Common options: {', '.join(named)}.\n")
    if entries:
        yield "".join(entries)


def _shown(command: Any) -> list[Any]:
    return [p for p in command.params if not p.hidden and SHARED_OPTION not in p.opts]


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _entry(parameter: Any) -> str:
    return f"- `{_spelling(parameter)}` {_meaning(parameter)}".rstrip() + "\n"


def _spelling(parameter: Any) -> str:
    if _is_argument(parameter):
        return str(parameter.metavar or parameter.name.upper() + "..." * (parameter.nargs < 0))
    names = "/".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {parameter.metavar or parameter.name.upper()}"


def _usage(parameter: Any) -> str:
    spelling = _spelling(parameter)
    return spelling if parameter.required or spelling.startswith("[") else f"[{spelling}]"


def _meaning(parameter: Any) -> str:
    default = parameter.show_default if isinstance(parameter.show_default, str) else parameter.default
    notes = [" ".join((parameter.help or "").split())]
    if default and not isinstance(default, bool):
        notes.append(f"Default: `{default}`.")
    if parameter.envvar:
        notes.append(f"Also read from `{parameter.envvar}`.")
    return " ".join(notes)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
