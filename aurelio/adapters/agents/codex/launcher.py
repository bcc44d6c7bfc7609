"""Codex's command line, whose `-c KEY=VALUE` outranks its files."""

import tomllib
from pathlib import Path
from typing import Any

from aurelio.adapters.agents.shared import toml
from aurelio.adapters.agents.shared.launch import (
    MCP_NAME,
    AgentRun,
    FileValues,
    Json,
    Keys,
    merged,
    option,
    read_object,
    table,
)
from aurelio.adapters.agents.shared.server import TOKEN_VARIABLE

SYSTEM_FILE = Path("/etc/codex/config.toml")
BYPASSING_FLAGS = ("--oss", "--remote", "--cloud")
ALWAYS_LOADED = {"omit_tools_from": ["deferred"]}  # or the model would have to search for recall


def prepare(launch: AgentRun) -> None:
    given, end = _overrides(launch.arguments)
    profile = option(launch.arguments, "-p") or option(launch.arguments, "--profile")
    settings = merged(
        _saved(launch), read_object(_folder(launch) / f"{profile}.config.toml") if profile else {}
    )
    server: Json = {"url": launch.address.mcp["url"]}
    if launch.tool_command:
        command, *arguments = launch.tool_command
        server = {"command": command, "args": arguments, "env_vars": list(launch.tool_environment)}
    elif launch.address.token:  # by name, since every user can see a command line
        server["env_http_headers"] = {"X-Aurelio-Token": TOKEN_VARIABLE}
    values: dict[Keys, Any] = {}
    if launch.tool_command and "url" in table(settings, "mcp_servers", MCP_NAME):
        # Codex merges tables, and refuses a server that has both an address and a command.
        values["mcp_servers", MCP_NAME, "enabled"] = False
        values["mcp_servers", f"{MCP_NAME}_run"] = server | ALWAYS_LOADED
    else:
        values["mcp_servers", MCP_NAME] = server | ALWAYS_LOADED
    if flag := next((a for a in launch.arguments if a.partition("=")[0] in BYPASSING_FLAGS), None):
        launch.bypasses.append(f"With {flag.partition('=')[0]}, Codex chooses its own address.")
    else:
        values |= _address(launch, merged(settings, given), {"env_key": TOKEN_VARIABLE})
    launch.arguments[end:end] = [
        f"--config={'.'.join(keys)}={toml.inline(value)}" for keys, value in values.items()
    ]


def connect(launch: AgentRun) -> FileValues:
    mcp = launch.address.mcp
    server = {
        "url": mcp["url"],
        **ALWAYS_LOADED,
        **({"http_headers": mcp["headers"]} if "headers" in mcp else {}),
    }
    values = _address(launch, _saved(launch), {"experimental_bearer_token": launch.address.token})
    return {_folder(launch) / "config.toml": values | {("mcp_servers", MCP_NAME): server}}


def _address(launch: AgentRun, settings: Json, credential: Json) -> dict[Keys, Any]:
    if launch.address.token:
        provider = {"name": "Aurelio", "base_url": f"{launch.through(None)}/v1", **credential}
        return {("model_provider",): MCP_NAME, ("model_providers", MCP_NAME): provider}
    name = str(settings.get("model_provider") or "openai")
    keys: Keys = ("openai_base_url",) if name == "openai" else ("model_providers", name, "base_url")
    own = table(settings, *keys[:-1]).get(keys[-1])
    if name != "openai" and (not own or "." in name or "aws" in table(settings, *keys[:-1])):
        launch.bypasses.append(f"Aurelio does not know the address or the API of provider {name}.")
        return {}
    return {keys: f"{launch.through(own and str(own))}/v1"}


def _folder(launch: AgentRun) -> Path:
    return Path(launch.environment.get("CODEX_HOME") or launch.home / ".codex")


def _saved(launch: AgentRun) -> Json:
    ignored = "--ignore-user-config" in launch.arguments
    return merged(read_object(SYSTEM_FILE), {} if ignored else read_object(_folder(launch) / "config.toml"))


def _overrides(arguments: list[str]) -> tuple[Json, int]:
    """What the user set with `-c`, and the place after the last of those, where ours must go to win."""
    given: Json = {}
    end = 0
    for at, argument in enumerate(arguments[: arguments.index("--") if "--" in arguments else None]):
        if at and arguments[at - 1] in ("-c", "--config"):
            setting = argument
        elif argument.startswith(("--config=", "-c")) and "=" in argument:
            setting = argument.removeprefix("--config=") if argument[1] == "-" else argument[2:].lstrip("=")
        else:
            continue
        key, _, text = setting.partition("=")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text.strip(" \"'")
        for name in reversed(key.strip().split(".")):
            value = {name: value}
        given, end = merged(given, value), at + 1
    return given, end
