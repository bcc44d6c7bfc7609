"""What the commands share."""

from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aurelio.core.errors import ConfigError
from aurelio.core.home import Home

if TYPE_CHECKING:
    from aurelio.core.settings import Config
    from aurelio.server.services import Services

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Read settings from this file instead of aurelio.toml."),
]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask. Without a terminal it never does.")]
CentralTokenOption = Annotated[
    str | None, typer.Option(envvar="AURELIO_TOKEN", help="Your token for the central server.")
]


def new_app(**options: Any) -> typer.Typer:
    return typer.Typer(add_completion=False, **options)


def load_config(file: Path | None = None, flags: Mapping[str, Any] | None = None) -> "Config":
    from aurelio.core.settings import Config
    from aurelio.rewrite.setting_names import KNOWN_NAMES

    if file is not None and not file.is_file():
        raise ConfigError(f"{file} does not exist. Check the path given to --config.")
    return Config(file.absolute() if file else Home.locate().config_file, flags, **KNOWN_NAMES)


def open_services(file: Path | None = None, flags: Mapping[str, Any] | None = None) -> "closing[Services]":
    from aurelio.server.services import Services

    return closing(Services(Home.locate(), load_config(file, flags)))


def wait_while(condition: Callable[[], object], seconds: float, interval: float) -> bool:
    """Whether the condition ended in time."""
    from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed

    polling = Retrying(
        retry=retry_if_result(bool),
        stop=stop_after_delay(seconds),
        wait=wait_fixed(interval),
        retry_error_callback=lambda _: True,
    )
    return not polling(condition)
