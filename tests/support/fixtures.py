"""A mock provider, and Aurelio in front of it."""

import asyncio
import json
import time
from dataclasses import dataclass

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from aurelio.adapters.wire import WIRES
from aurelio.adapters.wire.transcript import Transcript
from aurelio.core.home import Home
from aurelio.core.settings import Config
from aurelio.core.tools import Caller
from aurelio.rewrite.forms import RewriteJob
from aurelio.rewrite.memo.batching import RewriteBatcher
from aurelio.rewrite.outcome import Outcome
from aurelio.rewrite.setting_names import KNOWN_NAMES
from aurelio.server.app import create_app
from aurelio.server.services import SERVICES, Services
from aurelio.stats.summary import summarise
from tests.support.backends import Backends
from tests.support.conversations import results_of
from tests.support.provider import Provider


@dataclass
class Running:
    client: TestClient
    app: web.Application
    services: Services
    provider: Provider

    @property
    def url(self):
        return str(self.client.make_url("")).rstrip("/")

    async def send(self, conversation, headers=None, prefix=""):
        """Send a conversation's next request, and return its tool results as the provider got them."""
        response = await self.client.post(
            prefix + conversation.path, json=conversation.body(), headers=headers
        )
        assert response.status == 200, await response.text()
        await response.read()
        return results_of(self.provider.last.json)

    async def settle(self):
        """Wait until the requests so far are in the history and the statistics."""
        await asyncio.to_thread(self.services.request_log.flush)

    async def summary(self):
        await self.settle()
        return summarise(self.services.store.history.tallies(None))

    async def stop(self):
        await self.client.close()


@pytest.fixture
async def provider():
    provider = Provider()
    server = TestServer(provider.app)
    await server.start_server(auto_decompress=False)
    provider.url = str(server.make_url("")).rstrip("/")
    yield provider
    await server.close()


def without_center(config):
    services = Services(Home.locate(), config)
    app = create_app(services)
    app.on_cleanup.append(lambda _: asyncio.to_thread(services.close))
    return app


@pytest.fixture
async def start_aurelio(provider):
    """`await start_aurelio(toml, paradigm="toon")`. Those started in one test share its home."""
    started = []

    async def start(toml=None, build=without_center, **flags):
        home = Home.locate()
        if toml is not None:
            home.config_file.write_text(toml)
        app = build(Config(home.config_file, {"upstream": provider.url} | flags, **KNOWN_NAMES))
        client = TestClient(TestServer(app))
        await client.start_server()
        started.append(Running(client, app, app[SERVICES], provider))
        return started[-1]

    yield start
    for running in started:
        await running.stop()


@pytest.fixture
async def aurelio(start_aurelio):
    return await start_aurelio()


class Pipeline:
    """The rewriting alone, with no server."""

    def __init__(self, **flags):
        self.services = Services(Home.locate(), Config(Home.locate().config_file, flags))
        self.batcher = RewriteBatcher(self.services.rewriter)

    def rewrite(self, wire, body, profile, caller, now=None):
        """The request as it would go upstream."""
        transcript, self.outcome = Transcript.parse(WIRES[wire], json.dumps(body).encode()), Outcome()
        if transcript:
            job = RewriteJob(transcript, profile, caller, transcript.model, now or time.time())
            self.outcome = self.services.rewriter.rewrite(job)
        self.sent = json.loads(transcript.encode(self.outcome.items)) if self.outcome.items else body
        return self.sent

    def send(self, conversation, agent="claude-code", owner="local", now=None):
        profile, caller = self.services.settings.profile(agent), Caller(owner, agent=agent)
        return results_of(self.rewrite(conversation.wire, conversation.body(), profile, caller, now))

    @property
    def last_form(self):
        return self.outcome.entries[-1].form


@pytest.fixture
def start_pipeline():
    started = []

    def start(**flags):
        started.append(Pipeline(**flags))
        return started[-1]

    yield start
    for pipeline in started:
        pipeline.services.close()


@pytest.fixture
def pipeline(start_pipeline):
    return start_pipeline()


@pytest.fixture
def backends(provider):
    return Backends(provider)
