"""Text that a tool returned escaped inside JSON, where every line break and quote costs extra."""

import re
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from aurelio.core.jsontext import STRING, is_json

MIN_TEXT_CHARS = 160
MAX_TEXTS = 32
TAG = re.compile(r"</?text_\d")
MIN_SHARE = 0.6  # below this, the JSON is data that happens to hold some text


class Envelope(Struct, frozen=True):
    joints: list[str]
    texts: list[tuple[str, str]]  # each with the value of the latest "query" field before it


def lift(result: str, certain: bool) -> Envelope | None:
    """The long texts in a JSON result, if they are what it mainly carries or it is known to be a wrapper."""
    if "\\n" not in result and '\\"' not in result:
        return None
    if not (is_json(result) or (certain and all(map(is_json, result.split("\n"))))):
        return None
    envelope, end, query, previous = Envelope([], []), 0, "", ""
    for literal in STRING.finditer(result):
        if previous == '"query"':
            query = msgspec.json.decode(literal[0])
        elif len(literal[0]) >= MIN_TEXT_CHARS and _is_document(text := msgspec.json.decode(literal[0])):
            envelope.joints.append(result[end : literal.start()])
            envelope.texts.append((query, text))
            end = literal.end()
        previous = literal[0]
    envelope.joints.append(result[end:])
    mainly_text = sum(map(len, envelope.joints)) <= (1 - MIN_SHARE) * len(result)
    fits = 0 < len(envelope.texts) <= MAX_TEXTS and not any(
        TAG.search(text) for text in (result, *(text for _, text in envelope.texts))
    )
    return envelope if fits and (certain or mainly_text) else None


def wrapped(joints: Sequence[str], texts: Sequence[str]) -> str:
    literals = (msgspec.json.encode(text).decode() for text in texts)
    return "".join(map(str.__add__, joints, literals)) + joints[-1]


def unwrapped(joints: Sequence[str], texts: Sequence[str]) -> str:
    """The JSON with a tag in place of each text, and then the texts between those tags."""
    names = [f"text_{number}" for number in range(1, len(texts) + 1)]
    below = (f"\n<{name}>\n{text}\n</{name}>" for name, text in zip(names, texts, strict=True))
    return wrapped(joints, [f"<{name}>" for name in names]) + "".join(below)


def _is_document(text: str) -> bool:
    return text.count("\n") >= 3 or is_json(text)
