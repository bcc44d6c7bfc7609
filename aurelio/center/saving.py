"""The one way in which the Control Center changes aurelio.toml."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

from aurelio.center.masking import refuse_masks
from aurelio.core.errors import InputError, RequestError
from aurelio.core.settings import Config
from aurelio.core.settings.config import Tree
from aurelio.core.settings.editing import SettingChange, apply_change, value_at
from aurelio.router.backends import BUILT_IN

REWRITING = {"paradigm", "stages", "thresholds", "budget_tokens", "cache", "exempt", "agents"}
EDITABLE = REWRITING | {"routes", "backends", "mcp"}
SET_BY_UPSTREAM = [("backends", name, key) for name in BUILT_IN for key in ("url", "provider")]


def save_changes(config: Config, changes_for: Callable[[Tree], Sequence[SettingChange]]) -> None:
    """`changes_for` gets the file as it stands under the lock. All of its changes are written, or none."""

    def checked(before: Tree) -> Sequence[SettingChange]:
        changes, after = changes_for(before), copy.deepcopy(before)
        for change in changes:
            _check_path(change, config)
            apply_change(after, change)
        refuse_masks(before, after)
        _refuse_blank_names(before, after)
        if origin := upstream_origin(config):
            for path in SET_BY_UPSTREAM:
                if value_at(after, path) not in (None, value_at(before, path)):
                    raise _fixed(".".join(path), origin)
        return changes

    config.edit(checked)


def upstream_origin(config: Config) -> str | None:
    """What sends the built-in backends' requests to another address, if anything does."""
    return config.settings.upstream and config.fixed.get("upstream", f"upstream in {config.file.name}")


def _check_path(change: SettingChange, config: Config) -> None:
    key = ".".join(map(str, change.path))
    if not change.path or change.path[0] not in EDITABLE:
        raise InputError(f"{key or 'That'} cannot be changed here. Edit {config.file}.")
    for fixed, origin in config.fixed.items():
        if f"{key}.".startswith(f"{fixed}.") or fixed.startswith(f"{key}."):
            raise _fixed(fixed, origin)


def _fixed(key: str, origin: str) -> RequestError:
    return RequestError(409, f"{key} is fixed by {origin}, so a change here would have no effect.")


def _refuse_blank_names(before: Tree, after: Tree) -> None:
    """Only new ones, so that a file which already has one can still be changed."""
    for what, name in _names(after) - _names(before):
        if not any(character.isprintable() and not character.isspace() for character in name):
            raise InputError(f"{what} cannot be blank.")
        if what == "A backend's name" and (
            name != name.strip() or not name.isprintable() or not name.strip(".")
        ):
            raise InputError(f"{what} cannot be {name!r}. Use one such as openrouter.")


def _names(tree: Tree) -> set[tuple[str, str]]:
    def entries(*path: str) -> list[Any]:
        return [*found] if isinstance(found := value_at(tree, path), dict | list) else []

    named = {
        "A backend's name": entries("backends"),
        "A route's name": [value_at(route, ["name"]) for route in entries("routes")],
        "An exemption": entries("exempt", "tools") + entries("exempt", "paths"),
    }
    return {(what, name) for what, names in named.items() for name in names if isinstance(name, str)}
