"""The brain's file format: Markdown, optionally under YAML front matter."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import yaml

FORMAT = 1
MAX_TITLE_CHARS = 120
MAX_FRONT_MATTER_CHARS = 8_000

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n+|\Z)", re.DOTALL)
_TOML_FRONT_MATTER = re.compile(r"\+{3}[ \t]*\n(.*?\n)\+{3}[ \t]*(?:\n+|\Z)", re.DOTALL)
_FIELD_START = re.compile(r"\n(?=[^\s-])")
_FIRST_LINE = re.compile(r"^(?=.*\w)\s*(?:[#>*-]+ )?(.*)", re.MULTILINE)
# A heading has hashes before it or, as in reStructuredText too, a line under it.
_FENCE_OR_HEADING = re.compile(
    r"^(?: {0,3}(```|~~~(?!~))|#{1,6} +(\S.*)|(?<!.\n)(?:[=*^~#-]{4,}\n)?(?=.*\w)(.+)\n([=*^~#-])\4{3,}$)",
    re.MULTILINE,
)
# The base loader leaves `title: 1984` and `tags: [no]` as the text that was typed.
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Front matter that is not a YAML or TOML table is left in the text, so that nothing is lost."""
    if match := _FRONT_MATTER.match(text[:MAX_FRONT_MATTER_CHARS]):
        with suppress(yaml.YAMLError, RecursionError):
            if isinstance(fields := yaml.load(match[1], _Loader), dict):
                return fields, text[match.end() :]
    elif match := _TOML_FRONT_MATTER.match(text[:MAX_FRONT_MATTER_CHARS]):
        with suppress(ValueError, RecursionError):
            if table := tomllib.loads(match[1]):
                # Dates and numbers become text, as they do in YAML.
                fields = json.loads(json.dumps(table, default=str), parse_int=str, parse_float=str)
                return fields, text[match.end() :]
    return {}, text


def compose(previous: str, fields: Mapping[str, Any], text: str) -> str:
    """A file with these fields and this text. The previous file's other fields stay as they were typed."""
    kept, body = split_front_matter(previous)
    typed = previous[: len(previous) - len(body)].rstrip().removeprefix("---")[:-3].strip()
    blocks = {block.partition(":")[0].strip("\"' "): block for block in _FIELD_START.split(typed)}
    if not kept.keys() <= blocks.keys():  # not one field to a line
        blocks = {name: _field(name, value) for name, value in kept.items()}
    created = {} if "created" in kept else {"created": now()}
    for name, value in {**fields, **created, "aurelio": FORMAT}.items():
        blocks[name] = _field(name, value) if value else ""
    return "\n".join(["---", *filter(None, blocks.values()), "---", "", text.strip("\n"), ""])


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _field(name: str, value: Any) -> str:
    style = None if isinstance(value, list) else False
    return yaml.safe_dump({name: value}, allow_unicode=True, default_flow_style=style, width=10**6).rstrip()


def one_line(value: object, limit: int = MAX_TITLE_CHARS) -> str:
    if not isinstance(value, str):
        return ""
    line = " ".join(value.encode(errors="replace").decode().split())
    if len(line) <= limit:
        return line
    space = line.rfind(" ", limit * 3 // 4, limit)
    return line[: space if space > 0 else limit - 1] + "…"


def title_of(fields: Mapping[str, Any], text: str) -> str:
    """The title given, or a heading near the top, or the first line."""
    head = text[:1000]
    heading = next((title for start, title in headings(head) if start < 500), None)
    line = _FIRST_LINE.search(head)
    return one_line(fields.get("title")) or one_line(heading or (line and line[1]), 80)


def headings(text: str) -> Iterator[tuple[int, str]]:
    """Each with its offset. Comments in fenced code are not headings."""
    open_fence = None
    for line in _FENCE_OR_HEADING.finditer(text):
        if line[1] and open_fence in (None, line[1]):
            open_fence = None if open_fence else line[1]
        elif not line[1] and not open_fence:
            yield line.start(), re.sub(r" #+$", "", (line[2] or line[3]).strip()[:200])


def label(title: str, place: str) -> str:
    return title if place in title else f"{one_line(title, 50)} › {one_line(place, 60)}"


def tags_of(value: object) -> tuple[str, ...]:
    """People write `tags: [a, b]` or `tags: a, b`."""
    items = value.split(",") if isinstance(value, str) else value if isinstance(value, Iterable) else ()
    return tuple(dict.fromkeys(filter(None, (one_line(item, 60).lstrip("#") for item in items))))


def time_of(value: object) -> float | None:
    try:
        return datetime.fromisoformat(one_line(value)).timestamp()
    except (ValueError, OverflowError):
        return None
