"""Users' access tokens, for admins."""

import asyncio

import msgspec
from aiohttp import web

from aurelio.adapters.agents import AGENTS
from aurelio.adapters.agents.shared.connection import Address
from aurelio.center.replies import in_thread, json_reply, read_json, require_admin
from aurelio.server.auth import AUTH
from aurelio.server.services import SERVICES
from aurelio.server.tokens import Tokens

routes = web.RouteTableDef()


class NewToken(msgspec.Struct):
    user: str
    admin: bool = False
    server: str | None = None  # the address to put in the agents' settings


def _tokens(request: web.Request) -> Tokens:
    require_admin(request)
    services = request.app[SERVICES]
    return Tokens(services.store, services.home)


@routes.get("/api/tokens")
async def list_tokens(request: web.Request) -> web.Response:
    tokens = await asyncio.to_thread(_tokens(request).active)
    required = await request.config_dict[AUTH].required(request)
    next_locks = not required and request.app[SERVICES].settings.server.require_tokens is None
    return json_reply({"tokens": tokens, "required": required, "next_locks": next_locks})


@routes.post("/api/tokens")
async def create_token(request: web.Request) -> web.Response:
    tokens = _tokens(request)
    wanted = await read_json(request, NewToken)
    server = wanted.server or f"{request.scheme}://{request.host}"
    secret = await asyncio.to_thread(tokens.create, wanted.user, wanted.admin)
    agents = [
        {"name": name, "steps": agent.setup_steps(Address.of(server, name, secret))}
        for name, agent in AGENTS.items()
    ]
    return json_reply({"secret": secret, "agents": agents}, 201)


@routes.delete("/api/tokens/{id}")
@in_thread
def revoke_token(request: web.Request) -> object:
    return _tokens(request).revoke(request.match_info["id"])
