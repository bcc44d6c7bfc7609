"""What one client may see and call, from the settings, its agent and its route."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from aurelio.adapters.backends.mcp.backend import McpBackend
from aurelio.adapters.backends.mcp.protocol import INVALID_PARAMS, McpError
from aurelio.core.settings import Settings
from aurelio.core.settings.mcp import CatalogueMode, McpAgent, ToolRules
from aurelio.core.settings.rewriting import PARADIGMS, Profile
from aurelio.core.settings.routing import RouteSettings
from aurelio.core.tools import Caller
from aurelio.gateway.clients import Client
from aurelio.gateway.names import OfferedTool, legal_name
from aurelio.gateway.projects import is_offered_in
from aurelio.router.paradigms import PARADIGM_HEADER, under_header
from aurelio.router.rules import profile_under, tool_route

NO_RULES = McpAgent()


@dataclass(frozen=True)
class Scope:
    settings: Settings
    client: Client
    route: RouteSettings | None

    @classmethod
    def of(cls, settings: Settings, client: Client) -> "Scope":
        route = tool_route(settings.routes, client.caller, client.headers) if settings.routes else None
        return cls(settings, client, route)

    @property
    def caller(self) -> Caller:
        return self.client.caller

    @property
    def rules(self) -> McpAgent:
        return self.settings.mcp.agents.get(self.caller.agent, NO_RULES)

    @property
    def catalogue(self) -> CatalogueMode:
        return self.rules.catalogue or self.settings.mcp.catalogue

    @property
    def toolsets(self) -> Iterable[str]:
        chosen = self.route.toolsets if self.route else None
        return self.settings.mcp.toolsets if chosen is None else chosen

    @property
    def profile(self) -> Profile:
        routed = profile_under(self.settings.profile(self.caller.agent), self.route)
        if (profile := under_header(routed, self.client.headers)) is None:
            raise McpError(INVALID_PARAMS, f"{PARADIGM_HEADER.title()} is one of {', '.join(PARADIGMS)}.")
        return profile

    def includes(self, backend: McpBackend) -> bool:
        routed = self.route.mcp_servers if self.route else None
        return (routed is None or backend.name in routed) and self.can_reach(backend)

    def can_reach(self, backend: McpBackend) -> bool:
        """Whatever the route, so that a tool has the same name on every route."""
        return backend.account.user in (None, self.caller.owner) and is_offered_in(
            backend.settings, self.client.folders
        )

    def permits(self, tool: OfferedTool) -> bool:
        return (
            self.includes(tool.backend)
            and is_allowed(tool, tool.backend.settings)
            and is_allowed(tool, self.rules)
        )


def matches(globs: Iterable[str], *names: str) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs for name in names)


def is_allowed(tool: OfferedTool, rules: ToolRules) -> bool:
    names = _names_of(tool)
    # Agents replace odd characters too, so a rule that was imported from one has them replaced.
    denied = bool(rules.deny) and matches(rules.deny, *names, *map(legal_name, names))
    return (rules.allow is None or matches(rules.allow, *names)) and not denied


def is_pinned(tool: OfferedTool) -> bool:
    pin = tool.backend.settings.pin
    return pin if isinstance(pin, bool) else matches(pin, *_names_of(tool))


def _names_of(tool: OfferedTool) -> tuple[str, ...]:
    """With `server__tool`, so that a rule holds whatever the prefix, and for a name that was cut."""
    return tool.name, tool.original, f"{tool.backend.name}__{tool.original}"
