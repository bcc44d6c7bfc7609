"""`aurelio read`: what an agent gets from `aurelio_read`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from aurelio.cli.common import ConfigOption, load_config, new_app
from aurelio.core.home import Home
from aurelio.core.tools import Caller

app = new_app()

RootOption = Annotated[
    Path, typer.Option(metavar="DIR", help="The workspace. Paths start from it and cannot leave it.")
]


@app.command()
def read(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or directories.")],
    section: Annotated[
        str, typer.Option(help="Lines (120-180), a symbol (Class.method) or a Markdown heading.")
    ] = "",
    paradigm: Annotated[
        Literal["auto", "standard", "toon", "structural"],
        typer.Option(help="standard gives the whole file, a page at a time; structural gives an outline."),
    ] = "auto",
    root: RootOption = Path(),
    config: ConfigOption = None,
) -> None:
    """Show a file with anchors, a large one as an outline, or a directory with token sizes."""
    print_tool_reply("aurelio_read", {"path": paths, "section": section, "paradigm": paradigm}, root, config)


def print_tool_reply(name: str, arguments: dict[str, Any], root: Path, config: Path | None) -> None:
    """The anchors are recorded in the usual store, so an agent's edit can use them."""
    from aurelio.adapters.stores import open_store
    from aurelio.workspace import workspace_tools

    with closing(open_store(load_config(config).settings.store, Home.locate())) as store:
        tool = next(tool for tool in workspace_tools(root, store.values, None) if tool.name == name)
        typer.echo(tool.run(Caller(), arguments))
