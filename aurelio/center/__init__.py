"""The Control Center: pages under /ui/, drawn in the browser from the JSON API under /ui/api/."""

from aiohttp import web

from aurelio.center import knowledge, login, pages, safety
from aurelio.center.api import (
    backends,
    conversations,
    editor,
    gateway_calls,
    memory,
    overview,
    playground,
    settings,
    tokens,
)
from aurelio.server.services import SERVICES

ROUTE_MODULES = (
    login,
    pages,
    overview,
    conversations,
    gateway_calls,
    playground,
    settings,
    backends,
    tokens,
    memory,
    editor,
)


def install(app: web.Application) -> None:
    ui = web.Application(middlewares=[safety.explain_errors, login.require_login])
    ui[SERVICES] = app[SERVICES]
    ui.on_response_prepare.append(safety.add_headers)
    for module in ROUTE_MODULES:
        ui.add_routes(module.routes)
    knowledge.install(ui)
    app.add_subapp("/ui", ui)
