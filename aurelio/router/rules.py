"""Which route a request takes: the first whose conditions all hold."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from msgspec import Struct, field
from multidict import CIMultiDict

from aurelio.core.settings.rewriting import Profile
from aurelio.core.settings.routing import RouteMatch, RouteSettings
from aurelio.core.tools import Caller


class RequestFacts(Struct, frozen=True):
    """What a route may ask about a request. A condition on a fact that is None does not hold."""

    agent: str
    user: str
    headers: CIMultiDict[str] = field(default_factory=CIMultiDict)
    model: str | None = None
    role: str | None = None
    size: int | None = None
    attachments: Collection[str] = ()  # their kinds


class Check(Struct, frozen=True):
    """One condition of a route, beside the fact that it was tested on."""

    condition: str
    wanted: Sequence[str]
    found: str | int | None
    holds: bool


def checks(match: RouteMatch, facts: RequestFacts) -> Iterator[Check]:
    patterns: list[tuple[str, Sequence[str], str | None]] = [
        ("agent", match.agent, facts.agent),
        ("user", match.user, facts.user),
        ("model", match.model, facts.model),
        ("role", match.role, facts.role),
        *((f"header {name}", [glob], facts.headers.get(name)) for name, glob in match.headers.items()),
    ]
    for condition, globs, found in patterns:
        if globs:
            holds = found is not None and any(fnmatchcase(found, glob) for glob in globs)
            yield Check(condition, globs, found, holds)
    if match.attachment:
        found = next((kind for kind in match.attachment if kind in facts.attachments), None)
        yield Check("attachment", match.attachment, found, found is not None)
    size = facts.size
    if match.min_bytes is not None:
        yield Check(
            "size", [f"at least {match.min_bytes}"], size, size is not None and size >= match.min_bytes
        )
    if match.max_bytes is not None:
        yield Check(
            "size", [f"at most {match.max_bytes}"], size, size is not None and size <= match.max_bytes
        )


def first_match(routes: Sequence[RouteSettings], facts: RequestFacts) -> RouteSettings | None:
    return next((route for route in routes if all(check.holds for check in checks(route.match, facts))), None)


def tool_route(
    routes: Sequence[RouteSettings], caller: Caller, headers: Mapping[str, str] | None = None
) -> RouteSettings | None:
    """The route of an MCP request, which shows no model, role or size to match on."""
    return first_match(routes, RequestFacts(caller.agent, caller.owner, CIMultiDict(headers or {})))


def profile_under(profile: Profile, route: RouteSettings | None) -> Profile:
    return replace(profile.under(route), age_past_reasoning=route.age_past_reasoning) if route else profile
