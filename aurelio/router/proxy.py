"""The way of a request to a model: read, route, rewrite, forward, relay."""

import asyncio
import logging
import random
import re
import time
from contextlib import closing
from operator import attrgetter

from aiohttp import web
from msgspec.structs import replace
from multidict import CIMultiDict

from aurelio.adapters.agents import AGENTS, detect_agent
from aurelio.adapters.backends.reply import Reply
from aurelio.adapters.wire import wire_for
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.errors import RequestError
from aurelio.core.settings.rewriting import PARADIGMS, Profile
from aurelio.router.bodies import ReplyTap, decode_body, read_body
from aurelio.router.conversations import conversation_id
from aurelio.router.exchange import Exchange
from aurelio.router.guard import PREFIX
from aurelio.router.paradigms import PARADIGM_HEADER, under_header
from aurelio.router.rewriting.settlement import Job
from aurelio.router.routing import ROUTER
from aurelio.router.services import SERVICES, Services, caller_of

REQUEST_ID_HEADER = "x-aurelio-request-id"
INLINE_BYTES = 512 << 10  # a body this small is parsed in about the time that it takes to wake a thread
CLIENT_LEFT = 499
UNROUTED = Profile()
API_ROOTS = "{root:v1|v1beta|api}/{rest:.*}"
# The same endpoints, for a base URL that was given without `/v1`.
BARE_ENDPOINTS = "{root:messages|chat/completions|responses|models}{rest:(?:/.*)?}"
ESCAPES_ROOT = re.compile(r"(?:^|[/\\])\.\.?(?:[/\\]|$)")

log = logging.getLogger(__name__)


def install(app: web.Application) -> None:
    for prefix in ("", "/agents/{agent}", "/agents/{agent}/runs/{run}"):
        for paths in (API_ROOTS, BARE_ENDPOINTS):
            app.router.add_route("*", f"{prefix}/{paths}", handle)


async def handle(request: web.Request) -> web.StreamResponse:
    services, router = request.app[SERVICES], request.app[ROUTER]
    exchange = await _receive(request)
    started = time.perf_counter()
    try:
        await _understand(exchange, request.match_info.get("agent"))
        await router.route(exchange)
        _apply_paradigm_header(exchange)
        if exchange.transcript:
            for gate in services.gates if not exchange.counting else ():
                await gate(exchange)
            await _rewrite(services, exchange, exchange.transcript)
        exchange.added_ms = 1000 * (time.perf_counter() - started)
        with closing(await router.send(exchange)) as reply:
            return await _relay(request, exchange, reply)
    except RequestError as error:
        exchange.status = error.status
        raise
    finally:
        exchange.status = exchange.status or CLIENT_LEFT
        exchange.duration_ms = 1000 * (time.perf_counter() - started)
        if exchange.transcript and not exchange.counting:
            services.journal.add(exchange)


async def _receive(request: web.Request) -> Exchange:
    if request.headers.get("Upgrade", "").lower() == "websocket":
        raise RequestError(426, "Aurelio does not relay WebSockets. Use the HTTP transport.")
    if ESCAPES_ROOT.search(request.path):
        raise RequestError(400, "The path may not contain . or .. segments.")
    path = request.rel_url.raw_path_qs
    path = path[prefix.end() :] if (prefix := PREFIX.match(path)) else path
    path = path if path.startswith(("/v1", "/api/")) else f"/v1{path}"
    settings, now, body = request.app[SERVICES].settings, time.time(), await read_body(request)
    return Exchange(
        id=f"{int(now * 1e6):013x}{random.getrandbits(16):04x}",
        time=now,
        settings=settings,
        caller=caller_of(request),
        method=request.method,
        path=path,
        headers=CIMultiDict(request.headers),
        body=body,
        wire=wire_for(path, request.headers),
        profile=UNROUTED,
        run=request.match_info.get("run"),
        size=len(body),
    )


async def _understand(exchange: Exchange, agent_name: str | None) -> None:
    if agent_name is not None and agent_name not in AGENTS:
        raise RequestError(
            404, f"Aurelio knows no such agent. After /agents/, use one of {', '.join(AGENTS)}."
        )
    wire, headers, endpoint = exchange.wire, exchange.headers, exchange.path.partition("?")[0]
    exchange.counting = endpoint == wire.counting_path
    if exchange.method == "POST" and (exchange.counting or endpoint == wire.path):
        if exchange.size > INLINE_BYTES or "Content-Encoding" in headers:
            await asyncio.to_thread(_parse, exchange)
        else:
            _parse(exchange)
    transcript = exchange.transcript
    tools = transcript.tool_names if transcript else frozenset()
    agent = AGENTS[agent_name] if agent_name else detect_agent(headers, tools)
    conversation = conversation_id(agent, headers, transcript) if transcript else None
    exchange.caller = replace(exchange.caller, agent=agent.name, conversation=conversation)
    exchange.profile = exchange.settings.profile(agent.name)
    exchange.role = agent.role(headers, has_tools=bool(tools))


def _parse(exchange: Exchange) -> None:
    plain = decode_body(exchange.body, exchange.headers.get("Content-Encoding", ""))
    exchange.size = len(plain)
    if transcript := Transcript.parse(exchange.wire, plain):
        exchange.transcript, exchange.model = transcript, transcript.model
        exchange.has_results = any(map(attrgetter("results"), transcript.messages))


def _apply_paradigm_header(exchange: Exchange) -> None:
    """It outranks the route. Aurelio's own headers go no further."""
    profile = under_header(exchange.profile, exchange.headers)
    for name in [name for name in exchange.headers if name.lower().startswith("x-aurelio-")]:
        exchange.headers.popall(name, None)
    if profile is None:
        raise RequestError(400, f"The {PARADIGM_HEADER} header must be one of {', '.join(PARADIGMS)}.")
    exchange.profile = profile


async def _rewrite(services: Services, exchange: Exchange, transcript: Transcript) -> None:
    job = Job(transcript, exchange.profile, exchange.caller, exchange.model, exchange.time, exchange.counting)
    try:
        if exchange.has_results:
            exchange.outcome = await services.turns.rewrite(job)
    except Exception as error:
        log.error("Request %s goes as it came, after a %s.", exchange.id, type(error).__name__)
        exchange.events["fail_opens"] = 1
    if exchange.outcome and exchange.outcome.body:
        exchange.replace_body(exchange.outcome.body)


async def _relay(request: web.Request, exchange: Exchange, reply: Reply) -> web.StreamResponse:
    exchange.status = reply.status
    reply.headers[REQUEST_ID_HEADER] = exchange.id
    tap = ReplyTap(reply.headers.get("Content-Encoding", ""))
    if reply.whole is None:
        response = web.StreamResponse(status=reply.status, headers=reply.headers)
    else:  # which takes one write, where a stream takes three
        response = web.Response(status=reply.status, headers=reply.headers, body=reply.whole)
        tap.feed(reply.whole)
    try:
        await response.prepare(request)
        if reply.whole is None:
            async for chunk in reply.chunks:
                tap.feed(chunk)
                await response.write(chunk)
    except ConnectionError:
        # A clean end would pass a cut reply off as complete.
        if request.transport:
            request.transport.close()
    finally:
        exchange.reply = tap.kept
    return response
