"""Write docs/settings.md from the settings' field descriptions: python scripts/settings_reference.py"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from aurelio.core.settings import Settings
from aurelio.core.settings.rewriting import StageName, ThresholdName
from aurelio.middleware import LABELS, THRESHOLDS

PAGE = Path(__file__).parent.parent / "docs" / "settings.md"
INTRODUCTION = """\
# Settings

To change a setting, write its key under its table in `aurelio.toml`: `lifetime = "1h"` under `[cache]`, for
example. [Configuration](configuration.md) says where the file is.
`scripts/settings_reference.py` generates this page from the code.
"""
LIMITS = {"ge": "At least", "le": "At most", "max_length": "Length at most"}


def reference() -> str:
    return "\n".join([INTRODUCTION, *_section("", "Top level", Settings, set())])


def _section(path: str, title: str, table: type[BaseModel], seen: set[Any]) -> Iterator[str]:
    """A key that an earlier table explained is only named."""
    rows, inner, repeated = [], [], []
    for name, field in table.model_fields.items():
        if model := _model_in(field.annotation):
            inner.append((name, get_origin(field.annotation), model))
        elif not field.description:
            raise ValueError(f"{table.__name__}.{name} needs Field(description=...)")
        elif (name, field.description) in seen:
            repeated.append(name)
        else:
            seen.add((name, field.description))
            rows.append(f"| `{name}` | {_default(field)} | {_meaning(field)} |")
    yield f"## {title}\n"
    if repeated:
        yield f"Takes {', '.join(f'`{name}`' for name in repeated)} as above.\n"
    if rows:
        yield from ("| Key | Default | Meaning |", "|---|---|---|", *rows, "")
    for name, origin, model in inner:
        key = path + name + ".NAME" * (origin is dict)
        yield from _section(f"{key}.", f"`[[{key}]]`" if origin is list else f"`[{key}]`", model, seen)


def _model_in(kind: Any) -> type[BaseModel] | None:
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return kind
    return next(filter(None, map(_model_in, get_args(kind))), None)


def _choices(kind: Any) -> list[str]:
    if kind == StageName:
        return [f"`{name}`" for name in LABELS]
    if kind == ThresholdName:
        return [f"`{name}` ({tokens:,})" for name, tokens in THRESHOLDS.items()]
    if get_origin(kind) is Literal:
        return [f"`{choice}`" for choice in get_args(kind)]
    return [choice for inner in get_args(kind) for choice in _choices(inner)]


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value in (None, "", [], {}) else f"`{json.dumps(value, default=str)}`"


def _meaning(field: FieldInfo) -> str:
    notes = [str(field.description)]
    if choices := _choices(field.annotation):
        notes.append(f"{'Keys' if get_origin(field.annotation) is dict else 'Values'}: {', '.join(choices)}.")
    for limit, words in LIMITS.items():
        notes += [f"{words} {n:,}." for rule in field.metadata if (n := getattr(rule, limit, 0)) > 1]
    return " ".join(notes).replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
