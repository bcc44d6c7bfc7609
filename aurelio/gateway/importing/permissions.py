"""What an agent's settings allow of a server. A rule that cannot be kept exactly is kept more strictly."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from aurelio.adapters.backends.mcp.protocol import Json, table, tables
from aurelio.core.errors import InputError
from aurelio.gateway.importing.entries import strings
from aurelio.gateway.importing.files import OPENCODE_FILES, ServerEntry, config_folder, read_document
from aurelio.gateway.names import legal_name

ALLOW_KEYS = ("tools", "enabled_tools", "includeTools")
DENY_KEYS = ("disabledTools", "disabled_tools", "excludeTools")


@dataclass
class ServerLimits:
    enabled: bool = True
    allow: list[str] | None = None
    deny: list[str] = field(default_factory=list)
    pin: list[str] = field(default_factory=list)  # tools that the agent asked about at each call
    except_projects: list[str] = field(default_factory=list)

    def as_settings(self, name: str) -> Json:
        def qualified(globs: Iterable[str]) -> list[str]:
            # A bare `git*` would also match the prefix in `github__delete`.
            return [f"{name}__{g}" if g != "*" and glob.has_magic(g) else g for g in dict.fromkeys(globs)]

        lists = {"deny": qualified(self.deny), "pin": qualified(self.pin)}
        lists["except_projects"] = self.except_projects
        settings: Json = {} if self.allow is None else {"allow": qualified(self.allow)}
        settings |= {key: values for key, values in lists.items() if values}
        return settings if self.enabled else settings | {"enabled": False}


class PermissionFiles:
    """Claude Code and OpenCode keep rules in other files than the one that names the server."""

    def __init__(self) -> None:
        self._documents: dict[Path, Json] = {}

    def limits_of(self, entry: ServerEntry) -> ServerLimits:
        fields, limits = entry.fields, ServerLimits()
        if entry.dialect == "opencode":
            limits = _opencode_limits(entry, self._opencode_files(entry))
        if fields.get("disabled") not in (None, False) or fields.get("enabled") not in (None, True):
            limits.enabled = False
        for key in ALLOW_KEYS:
            if isinstance(fields.get(key), list | str) and "*" not in (names := strings(fields[key])):
                limits.allow = names
        limits.deny += [name for key in DENY_KEYS for name in strings(fields.get(key))]
        for name in (tools := table(fields, "tools")):  # Codex's table for each tool
            limits.deny += [name] * (table(tools, name).get("enabled") is False)
            limits.pin += [name] * (table(tools, name).get("approval_mode") == "prompt")
        if entry.dialect == "claude-code":
            self._add_claude_limits(entry, limits)
        elif _is_switched_off(entry, [entry.document]):
            limits.enabled = False
        return limits

    def _add_claude_limits(self, entry: ServerEntry, limits: ServerLimits) -> None:
        chosen = os.environ.get("CLAUDE_CONFIG_DIR")
        state = entry.document
        if "projects" not in state:
            state = self._read(Path(chosen or Path.home()) / ".claude.json")
        general = [entry.document, self._read(Path(chosen or Path.home() / ".claude") / "settings.json")]
        projects = table(state, "projects")
        if _is_switched_off(entry, general):
            limits.enabled = False
        _add_claude_rules(entry, general, limits)
        for folder in [str(entry.project)] if entry.project else projects:
            files = (Path(folder, ".claude", name) for name in ("settings.json", "settings.local.json"))
            own = [table(projects, folder), *map(self._read, files)]
            if not ("*" in _claude_tools(entry, own, "deny") or _is_switched_off(entry, own)):
                _add_claude_rules(entry, own, limits)
            elif entry.project:
                limits.enabled = False
            else:
                limits.except_projects.append(folder)

    def _opencode_files(self, entry: ServerEntry) -> list[Json]:
        """Each outranks those before it."""
        folders = [config_folder() / "opencode"]
        folders += [entry.project, entry.project / ".opencode"] if entry.project else []
        files = [folder / name for folder in folders for name in OPENCODE_FILES]
        documents = list(map(self._read, files))
        return documents if entry.file in files else [*documents, entry.document]

    def _read(self, file: Path) -> Json:
        if file not in self._documents:
            try:
                self._documents[file] = read_document(file) if os.path.isfile(file) else {}
            except InputError as error:
                raise InputError(f"{error} It may restrict these servers, so none was imported.") from error
        return self._documents[file]


def _is_switched_off(entry: ServerEntry, documents: list[Json]) -> bool:
    keys = ["disabledMcpServers", *["disabledMcpjsonServers"] * (entry.file.name == ".mcp.json")]
    if any(entry.name in strings(document.get(key)) for document in documents for key in keys):
        return True
    if any(
        _rule_matches(rule, entry) for document in documents for rule in tables(document, "deniedMcpServers")
    ):
        return True
    lists = [tables(d, "allowedMcpServers") for d in documents if d.get("allowedMcpServers") is not None]
    return bool(lists) and not any(_rule_matches(rule, entry) for rules in lists for rule in rules)


def _rule_matches(rule: Json, entry: ServerEntry) -> bool:
    command = [*strings(entry.fields.get("command")), *strings(entry.fields.get("args"))]
    return (
        rule.get("serverName") == entry.name
        or rule.get("serverCommand") == command
        or any(fnmatchcase(str(entry.fields.get("url", "")), url) for url in strings(rule.get("serverUrl")))
    )


def _add_claude_rules(entry: ServerEntry, documents: list[Json], limits: ServerLimits) -> None:
    limits.deny += _claude_tools(entry, documents, "deny")
    limits.pin += _claude_tools(entry, documents, "ask")


def _claude_tools(entry: ServerEntry, documents: list[Json], action: str) -> list[str]:
    server = f"mcp__{legal_name(entry.name)}"
    rules = (rule for document in documents for rule in strings(table(document, "permissions").get(action)))
    return [
        tool for rule in rules for tool in (["*"] if rule == server else _globs_after(f"{server}__", rule))
    ]


def _opencode_limits(entry: ServerEntry, documents: list[Json]) -> ServerLimits:
    """The last rule that matches a tool decides. Of the rules for its agents, the default agent's count."""
    limits = ServerLimits()
    default = next((str(d["default_agent"]) for d in reversed(documents) if "default_agent" in d), "build")
    agents = [table(table(document, "agent"), default) for document in documents]
    rules = [
        rule
        for level in (documents, agents)
        for rule in (*_opencode_switches(level), *_opencode_rules(level))
    ]
    for pattern, action in rules:
        for tool in _globs_after(f"{legal_name(entry.name)}_", pattern):
            if tool == "*":
                limits.allow, limits.deny, limits.pin = [] if action == "deny" else None, [], []
            elif action == "deny":
                limits.deny.append(tool)
            else:
                limits.deny = [denied for denied in limits.deny if denied != tool]
                limits.allow = None if limits.allow is None else [*limits.allow, tool]
                limits.pin += [tool] * (action == "ask")
    for document in documents:  # a project may switch off one of the user's servers
        if "enabled" in (own := table(table(document, "mcp"), entry.name)):
            limits.enabled = own["enabled"] is True
    return limits


def _opencode_rules(documents: list[Json]) -> Iterator[tuple[str, Any]]:
    for document in documents:
        given = document.get("permission")
        for name, rule in ({"*": given} if isinstance(given, str) else table(document, "permission")).items():
            if action := rule.get("*") if isinstance(rule, dict) else rule:
                yield name, action


def _opencode_switches(documents: list[Json]) -> Iterator[tuple[str, Any]]:
    for document in documents:
        for name, on in table(document, "tools").items():
            yield name, "allow" if on is True else "deny"


def _globs_after(prefix: str, pattern: str) -> list[str]:
    """The globs that the rest of a name must match, for a name with that prefix to match the pattern."""
    pattern = re.sub(r"\*+", "*", pattern)
    places = {0}
    for character in prefix:
        places |= {place + 1 for place in places if pattern[place : place + 1] == "*"}
        stars = {place for place in places if pattern[place : place + 1] == "*"}
        places = stars | {place + 1 for place in places if pattern[place : place + 1] in (character, "?")}
    rests = [pattern[place:] for place in sorted(places) if pattern[place:]]
    return ["*"] if "*" in rests else rests
