"""What can be read from a relayed reply, streamed or not, even when only its two ends were kept."""

import json
import re
from contextlib import suppress
from operator import itemgetter

from msgspec import Struct, field
from msgspec.structs import astuple

from aurelio.adapters.wire.base import Json, Wire, whole_number
from aurelio.core.records import Usage

USAGE = re.compile(r'"usage"\s*:\s*(?=\{)')
SERVICE_TIER = re.compile(r'"service_tier"\s*:\s*"(\w+)"')
TERMS = ("speed", "service_tier", "inference_geo")
EVENT_DATA = re.compile(r"^data:(.*)", re.MULTILINE)
SIGNATURE_REJECTION = re.compile(
    rb"signature|thinking.{0,80}(?:modified|another conversation)|encrypted.content", re.IGNORECASE
)

_value_at = json.JSONDecoder().raw_decode


class Iteration(Struct, frozen=True):
    """One run of a model. Server-side tools and compaction make several in one request."""

    usage: Usage
    model: str = ""  # if it is not the one that was asked for
    kind: str = "message"


class UsageReport(Struct, frozen=True):
    """What a reply says that the request is billed for."""

    iterations: list[Iteration]
    terms: dict[str, str] = field(default_factory=dict)  # speed, service tier and region, which set the price
    web_searches: int = 0
    names_lifetimes: bool = False  # it says for how long the cache was written

    @property
    def total(self) -> Usage:
        return Usage(*map(sum, zip(*(astuple(part.usage) for part in self.iterations), strict=True)))


def usage_report(wire: Wire, reply: bytes) -> UsageReport | None:
    """Later figures replace earlier ones, because a stream's are cumulative."""
    text = reply.decode(errors="replace")
    reported: Json = {}
    for found in USAGE.finditer(text):
        try:
            figures = _value_at(text, found.end())[0]
        except (ValueError, RecursionError):
            continue
        reported.update(filter(itemgetter(1), figures.items()))
    if not reported:
        return None
    terms = {name: reported[name] for name in TERMS if isinstance(reported.get(name), str)}
    if wire.name != "messages" and (tiers := SERVICE_TIER.findall(text)):
        terms["service_tier"] = tiers[-1]  # a stream begins with the tier that was asked for
    listed = reported.get("iterations")
    iterations = [
        Iteration(wire.usage(part), str(part.get("model") or ""), str(part.get("type") or "message"))
        for part in (listed if isinstance(listed, list) else ())
        if isinstance(part, dict)
    ]
    searches = whole_number(reported.get("server_tool_use"), "web_search_requests")
    return UsageReport(
        iterations or [Iteration(wire.usage(reported))], terms, searches, "ephemeral_1h_input_tokens" in text
    )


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
