"""What a recorded reply shows that the model had to see: the names it used and the text it quoted."""

import functools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from aurelio.adapters.wire.base import Message
from aurelio.core.calls import Call

SHORTEST_QUOTED_LINE = 12
WORD = re.compile(r"[A-Za-z_]\w{7,}", re.ASCII)
COMPOUND = re.compile(r"[a-z][A-Z]|[A-Za-z0-9]_[A-Za-z]")  # unlike a plain word, it cannot be guessed
ESCAPED_SPACE = re.compile(r"\\[nrt]|\x1b\[[\d;]*m|\\u001b\[[\d;]*m")
SEARCH_BLOCK = re.compile(r"^[<-]{7} SEARCH\n(.*?)^={7}", re.MULTILINE | re.DOTALL)
SEARCH_HEADER = re.compile(r":(?:start|end)_line:|-+$")

Quote = tuple[str, ...]


@dataclass(frozen=True)
class Needs:
    names: frozenset[str]
    quotes: tuple[Quote, ...]


@functools.lru_cache(maxsize=2048)
def names_in(text: str) -> frozenset[str]:
    return frozenset(filter(COMPOUND.search, set(WORD.findall(ESCAPED_SPACE.sub(" ", text)))))


def own_text(message: Message) -> str:
    """A message without its results."""
    return "\n".join([message.prose, *(text for call in message.calls for text in _call_texts(call))])


def needs_of(reply: Sequence[Message]) -> Needs:
    arguments = (pair for message in reply for call in message.calls for pair in _strings("", call.arguments))
    quotes = (_long_lines(lines) for key, text in arguments for lines in _quoted(key, text))
    return Needs(names_in("\n".join(map(own_text, reply))), tuple(filter(None, quotes)))


def holds(text: str, quote: Quote) -> bool:
    """Line by line, so that gutters and line markers do not matter, nor JSON's escapes."""
    return all(line in text or json.dumps(line, ensure_ascii=False)[1:-1] in text for line in quote)


def _call_texts(call: Call) -> list[str]:
    return [call.name, *(f"{key} {text}" for key, text in _strings("", call.arguments))]


def _strings(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _strings(name, item)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(key, item)
    else:
        yield key, str(value)


def _quoted(key: str, text: str) -> Iterator[Iterable[str]]:
    """The lines that an edit expects to find, in each of the agents' edit formats."""
    if key.startswith("old"):
        yield text.split("\n")
    elif "*** Update File" in text:
        for hunk in re.split(r"^(?:@@|\*\*\* ).*", text, flags=re.MULTILINE):
            yield (line[1:] for line in hunk.split("\n") if line.startswith((" ", "-")))
    elif key == "diff":
        for block in SEARCH_BLOCK.findall(text):
            yield (line for line in block.split("\n") if not SEARCH_HEADER.match(line))


def _long_lines(lines: Iterable[str]) -> Quote:
    return tuple(line for line in map(str.strip, lines) if len(line) >= SHORTEST_QUOTED_LINE)
