"""JSON handled as text, so that numbers, key order and duplicate keys stay as they were written."""

import re

import msgspec

STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
STRING_OR_SPACE = re.compile(rf"{STRING.pattern}|[ \t\r\n]+")
INVISIBLE = re.compile(r"[\x7f-\xa0\xad\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufeff]")


def is_json(text: str) -> bool:
    """Whether this is one JSON object or array. Nesting beyond about 1,000 levels counts as text."""
    if text.lstrip()[:1] not in ("{", "["):
        return False
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return False
    return True


def minify(text: str) -> str:
    """Valid JSON without its spacing and needless escapes."""
    return STRING_OR_SPACE.sub(_minify_token, text)


def as_one_value(text: str) -> str:
    """Minified JSON, with JSON Lines as an array."""
    return minify(text) if is_json(text) else "[" + ",".join(map(minify, text.split("\n"))) + "]"


def _minify_token(found: re.Match[str]) -> str:
    token = found[0]
    if token[0] != '"':
        return ""
    if "\\u" not in token and "\\/" not in token:
        return token
    plain = msgspec.json.encode(msgspec.json.decode(token)).decode()
    return token if INVISIBLE.search(plain) else plain
