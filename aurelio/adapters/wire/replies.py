"""What can be read from a relayed reply, streamed or not, even when only its two ends were kept."""

import json
import re
from contextlib import suppress
from operator import itemgetter

from aurelio.adapters.wire.base import Json, Wire
from aurelio.core.records import Usage

USAGE = re.compile(r'"usage"\s*:\s*(?=\{)')
EVENT_DATA = re.compile(r"^data:(.*)", re.MULTILINE)
SIGNATURE_REJECTION = re.compile(
    rb"signature|thinking.{0,80}(?:modified|another conversation)|encrypted.content", re.IGNORECASE
)

_value_at = json.JSONDecoder().raw_decode


def reported_usage(wire: Wire, reply: bytes) -> Usage | None:
    """Later figures replace earlier ones, because a stream's are cumulative."""
    text = reply.decode(errors="replace")
    reported: Json = {}
    for found in USAGE.finditer(text):
        try:
            figures = _value_at(text, found.end())[0]
        except (ValueError, RecursionError):
            continue
        reported.update(filter(itemgetter(1), figures.items()))
    return wire.usage(reported) if reported else None


def reply_text(wire: Wire, reply: bytes) -> str:
    """What the model said, without its calls and reasoning."""
    text = reply.decode(errors="replace")
    said: list[str] = []
    for event in [text] if text.lstrip().startswith("{") else EVENT_DATA.findall(text):
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            said += wire.reply_texts(json.loads(event))
    return "".join(said).encode(errors="replace").decode()


def rejects_signature(status: int, reply: bytes) -> bool:
    return status == 400 and bool(SIGNATURE_REJECTION.search(reply))
