"""Keeping the secrets in the settings out of replies, and their mask out of the file."""

from collections.abc import Iterator
from typing import Any

from aurelio.core.errors import InputError
from aurelio.core.settings.editing import value_at
from aurelio.core.settings.layout import KeyPath

HIDDEN = "**********"  # as pydantic writes a SecretStr
MASK_REMNANT = "***"  # two can be a glob
ANY = None
# Secrets, and the places where people put one.
SECRET_PLACES = (
    ("backends", ANY, "url"),
    ("backends", ANY, "headers", ANY),
    ("backends", ANY, "options", ANY),
    ("routes", ANY, "match", "headers", ANY),
    ("mcp", "servers", ANY, "url"),
    ("mcp", "servers", ANY, "args"),
    ("mcp", "servers", ANY, "env", ANY),
    ("mcp", "servers", ANY, "headers", ANY),
)


def mask_secrets(values: dict[str, Any]) -> list[KeyPath]:
    """Masks them in place, and returns where."""
    masked = []
    for path, value in _secret_places(values):
        plain_address = path[0] == "backends" and path[2:] == ("url",) and not set("@?") & set(value or "")
        if value not in (None, []) and not plain_address:
            value_at(values, path[:-1])[path[-1]] = HIDDEN
            masked.append(path)
    return masked


def refuse_masks(before: dict[str, Any], after: dict[str, Any]) -> None:
    """Refuse a new value that holds part of the mask, as it does after an edit of a masked field."""
    kept = {text for _, value in _secret_places(before) for text in _texts(value)}
    for path, value in _secret_places(after):
        for text in set(_texts(value)) - kept:
            if MASK_REMNANT in text or (set(text) == {"*"} and path[0] != "routes" and path[-1] != "args"):
                raise InputError(
                    f"{'.'.join(map(str, path))}: {HIDDEN} only stands for a secret, and no part of it "
                    "can be saved. Give the whole value. If that really holds ***, write it in the file."
                )


def _secret_places(tree: Any) -> list[tuple[KeyPath, Any]]:
    return [found for place in SECRET_PLACES for found in _matches(tree, place, ())]


def _matches(tree: Any, place: tuple[str | None, ...], path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if not place:
        yield path, tree
    elif isinstance(tree, dict | list):
        for key, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
            if place[0] in (ANY, key):
                yield from _matches(child, place[1:], (*path, key))


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [
            text for child in (value.values() if isinstance(value, dict) else value) for text in _texts(child)
        ]
    return [value] if isinstance(value, str) else []
