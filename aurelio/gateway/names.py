"""The names under which backends' tools, prompts and resources are offered."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from aurelio.adapters.backends.mcp.backend import McpBackend
from aurelio.adapters.backends.mcp.listing import PROMPTS, TOOLS, Listing
from aurelio.adapters.backends.mcp.protocol import Json

# Providers allow 64 characters. Claude Code puts `mcp__aurelio__` in front, and this leaves two to spare.
MAX_NAME_CHARS = 48
DIGEST_CHARS = 6
ALIAS_SCHEME = "aurelio://"


@dataclass(frozen=True)
class OfferedTool:
    name: str  # as clients see it
    backend: McpBackend
    original: str
    item: Json


def name_offers(
    backends: Iterable[McpBackend], listing: Listing, reserved: Iterable[str]
) -> dict[str, OfferedTool]:
    """A contested name goes to the one that needed no change, and then to the first configured."""
    is_named = listing in (TOOLS, PROMPTS)  # URIs stay as they are, because results and prompts link to them
    wanted = [
        (prefix_of(backend) + original if is_named else original, backend, original, item)
        for backend in backends
        for original, item in backend.offers[listing].items()
    ]
    unchanged = {name for name, *_ in wanted}
    taken = set(reserved)
    offers = {}
    for name, backend, original, item in wanted:
        if is_named:
            legal = legal_name(name)
            clashes = legal in taken or (legal != name and legal in unchanged)
            fits = 0 < len(legal) <= MAX_NAME_CHARS
            name = legal if fits and not clashes else _with_digest(legal, backend, original)
        elif name in taken:
            name = f"{ALIAS_SCHEME}{backend.name}/{original}"
        taken.add(name)
        offers[name] = OfferedTool(name, backend, original, item)
    return offers


def legal_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def prefix_of(backend: McpBackend) -> str:
    prefix = backend.name if backend.settings.prefix is None else backend.settings.prefix
    return prefix and f"{prefix}__"


def _with_digest(name: str, backend: McpBackend, original: str) -> str:
    digest = hashlib.sha256(f"{backend.name}/{original}".encode()).hexdigest()
    return f"{name[: MAX_NAME_CHARS - DIGEST_CHARS - 1]}_{digest[:DIGEST_CHARS]}"
