import codecs
import gzip
import socket
import ssl

import pytest
from aiohttp import ClientTimeout, web
from aiohttp.test_utils import TestServer
from multidict import CIMultiDict
from yarl import URL

from aurelio.adapters.backends.http import HttpClient, NoReply, Silence
from aurelio.adapters.backends.network import CA_FILE_VARIABLES, authorities_as_pem, proxy_for
from aurelio.core.errors import ConfigError
from tests.support.certificates import self_signed
from tests.support.provider import Provider


@pytest.fixture(autouse=True)
def plain_network(monkeypatch):
    for name in ("NO_PROXY", "no_proxy", *CA_FILE_VARIABLES):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
async def post():
    client = HttpClient()
    yield lambda url, body=b"{}", **headers: client.open(
        "POST", URL(url), CIMultiDict(headers), body, ClientTimeout()
    )
    await client.close()


@pytest.fixture
async def secure(tmp_path):
    """A backend's address, and the certificate that it signed itself."""
    context, certificate = self_signed(tmp_path)
    server = TestServer(Provider().app)
    await server.start_server(ssl=context)
    yield server.make_url("/v1/messages"), certificate
    await server.close()


async def test_nothing_is_added_followed_decoded_or_remembered(post, provider):
    packed = gzip.compress(b"moved")

    async def redirect(request):
        headers = [
            ("Location", "/elsewhere"),
            ("Content-Encoding", "gzip"),
            ("Set-Cookie", "a=1"),
            ("Set-Cookie", "b=2"),
        ]
        return web.Response(status=307, body=packed, headers=headers)

    provider.handler = redirect
    for body in (b"{}", b"x" * 3_000_000):
        reply = await post(provider.url, body, Connection="Hop", Hop="1", Unknown="kept")
        assert (reply.status, await reply.read(), reply.headers.getall("Set-Cookie")) == (
            307,
            packed,
            ["a=1", "b=2"],
        )
        assert (set(provider.last.headers), provider.last.body) == (
            {"Host", "Content-Length", "Unknown"},
            body,
        )
    assert len(provider.received) == 2


@pytest.mark.parametrize("variable", CA_FILE_VARIABLES)
async def test_a_companys_authority_is_trusted(post, secure, monkeypatch, variable):
    url, certificate = secure
    monkeypatch.setenv(variable, str(certificate))
    assert b"msg_1" in await (await post(url)).read()


def test_the_bundle_holds_an_authority_that_windows_saved(tmp_path, monkeypatch):
    _, certificate = self_signed(tmp_path)
    certificate.write_bytes(codecs.BOM_UTF8 + certificate.read_bytes().replace(b"\n", b"\r\n"))

    def certificates_in_bundle():
        (bundle := tmp_path / "bundle.pem").write_bytes(authorities_as_pem())
        return ssl.create_default_context(cafile=bundle).cert_store_stats()["x509"]

    before = certificates_in_bundle()
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(certificate))
    assert certificates_in_bundle() == before + 1


async def test_an_unknown_authority_is_refused_with_the_fix(post, secure):
    with pytest.raises(NoReply, match=r"not trusted.*SSL_CERT_FILE"):
        await post(secure[0])


async def test_requests_go_through_the_users_proxy_with_its_login(post, provider, monkeypatch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, provider.url.replace("//", "//user:secret@"))
    await (await post("http://backend.invalid/v1/messages")).read()
    assert provider.last.headers["Host"] == "backend.invalid"
    assert provider.last.headers["Proxy-Authorization"] == "Basic dXNlcjpzZWNyZXQ="
    with pytest.raises(NoReply, match=r"^the network proxy answered 404$"):
        await post("https://backend.invalid/v1/messages")


@pytest.mark.parametrize(
    ("host", "direct"),
    [
        ("api.example", False),
        ("llm.corp.example", True),
        ("10.1.2.3", True),
        ("11.1.2.3", False),
        ("localhost", True),
    ],
)
def test_no_proxy_and_loopback_go_direct(monkeypatch, host, direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", ".corp.example, 10.0.0.0/8")
    assert proxy_for(URL(f"https://{host}")) == (None if direct else URL("http://proxy.example:3128"))


def test_a_socks_proxy_is_refused_rather_than_skipped(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://proxy.example:1080")
    with pytest.raises(ConfigError, match="HTTPS_PROXY"):
        proxy_for(URL("https://api.example"))


async def test_a_backend_that_never_reads_the_request_counts_as_silent():
    client, patience = HttpClient(), ClientTimeout(connect=0.2, sock_read=0.1)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        url = URL(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(Silence):
            await client.open("POST", url, CIMultiDict(), b"x" * 40_000_000, patience)
    await client.close()
