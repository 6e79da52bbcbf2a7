"""Real certificates made here, and real proxies."""

import contextlib
import datetime
import os
import shutil
import socket
import ssl
import subprocess
from pathlib import Path

import h2.config
import h2.connection
import h2.events
import pytest
import trio
import trustme
from web import Answer, causes, crawl, page, titles, wait_until

import trawl

SITE = {"/": page("home", "/a"), "/a": page("a")}


@pytest.fixture
def authority():
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    return authority


def context(authority, name="127.0.0.1", **options):
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name, **options).configure_cert(made)
    return made


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def tinyproxy():
    """Its URL. It adds a Via header to plain requests, and logs tunnels to proxy.log."""
    if not shutil.which("tinyproxy"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("tinyproxy is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    Path("proxy.conf").write_text(f"Port {port}\nListen 127.0.0.1\nLogLevel Info\nBasicAuth tea secret\n")
    with (
        open("proxy.log", "w") as log,
        subprocess.Popen(["tinyproxy", "-d", "-c", "proxy.conf"], stdout=log) as proxy,
    ):
        try:
            wait_until(lambda: "Accepting connections" in Path("proxy.log").read_text())
            yield f"http://tea:secret@127.0.0.1:{port}"
        finally:
            proxy.kill()


async def test_a_private_authority_is_trusted_only_when_it_is_named(serve, authority, monkeypatch):
    url = serve(SITE, tls=context(authority)).url
    assert causes(await crawl(url)) == ["tls"]
    for verify in ("ca.pem", False, ssl.create_default_context(cafile="ca.pem")):
        assert titles(await crawl(url, session=trawl.Session(verify=verify))) == ["a", "home"]
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    assert titles(await crawl(url)) == ["a", "home"]
    with pytest.raises(trawl.ConfigError, match=r"missing\.pem"):
        await crawl(url, session=trawl.Session(verify="missing.pem"))


@pytest.mark.parametrize("http2", [False, True])
@pytest.mark.parametrize(
    ("options", "said"),
    [({"not_after": datetime.datetime(2020, 1, 1)}, "expired"), ({"name": "b.test"}, "mismatch")],
)
async def test_a_bad_certificate_fails_with_the_reason(serve, authority, options, said, http2):
    server = serve(SITE, tls=context(authority, **options))
    (failure,) = (await crawl(server.url, session=trawl.Session(verify="ca.pem", http2=http2))).failures
    assert failure.cause == "tls"
    assert said in failure.message
    assert server.hits == []


async def test_http2(authority, nursery):
    async def answer(stream):
        connection = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        connection.initiate_connection()
        with contextlib.suppress(trio.BrokenResourceError):
            async for data in stream:
                for event in connection.receive_data(data):
                    if isinstance(event, h2.events.RequestReceived):
                        connection.send_headers(
                            event.stream_id, [(":status", "200"), ("content-type", "text/html")]
                        )
                        connection.send_data(event.stream_id, page("two", "/a").encode(), end_stream=True)
                await stream.send_all(connection.data_to_send())

    (tls := context(authority)).set_alpn_protocols(["h2"])
    (listener,) = await trio.open_ssl_over_tcp_listeners(0, tls, host="127.0.0.1", https_compatible=True)
    nursery.start_soon(trio.serve_listeners, answer, [listener])
    url = f"https://127.0.0.1:{listener.transport_listener.socket.getsockname()[1]}/"
    assert titles(await crawl(url, session=trawl.Session(http2=True, verify="ca.pem"))) == ["two", "two"]


@pytest.mark.parametrize("http2", [False, True])
async def test_a_sessions_proxy_carries_http_and_https(serve, authority, tinyproxy, http2):
    plain, secure = serve(SITE), serve(SITE, tls=context(authority))
    session = trawl.Session(proxy=tinyproxy, verify="ca.pem", http2=http2)
    assert titles(await crawl(plain.url, secure.url, session=session)) == ["a", "a", "home", "home"]
    assert all("tinyproxy" in hit.headers["via"] for hit in plain.hits)
    assert f"CONNECT 127.0.0.1:{secure.port}" in Path("proxy.log").read_text()
    assert not any("proxy-authorization" in hit.headers for hit in plain.hits + secure.hits)


@pytest.mark.parametrize("no_proxy", ["127.0.0.2", "example.org, 127.0.0.2/31"])
async def test_the_usual_variables_choose_a_proxy(serve, tinyproxy, monkeypatch, no_proxy):
    through, direct = serve(SITE), serve(SITE, "127.0.0.2")
    monkeypatch.setenv("HTTP_PROXY", tinyproxy)
    monkeypatch.setenv("no_proxy", no_proxy)
    await crawl(through.url, direct.url)
    assert [{"via" in hit.headers for hit in server.hits} for server in (through, direct)] == [
        {True},
        {False},
    ]


async def test_a_proxy_that_is_down_or_refuses_never_means_going_direct(
    serve, authority, tinyproxy, closed_port
):
    plain, secure = serve(SITE), serve(SITE, tls=context(authority))
    for proxy in (
        f"http://tea:secret@127.0.0.1:{closed_port}",
        f"socks5://tea:secret@127.0.0.1:{closed_port}",
    ):
        result = await crawl(plain.url, secure.url, session=trawl.Session(proxy=proxy), max_retries=0)
        assert causes(result) == ["proxy", "proxy"]
        assert "secret" not in repr(list(result.failures))
    result = await crawl(
        secure.url, session=trawl.Session(proxy=tinyproxy.replace("tea:", "x:")), max_retries=0
    )
    assert causes(result) == ["proxy"]
    assert plain.hits == []
    assert secure.hits == []


@pytest.mark.parametrize(
    "proxy", ["ftp://tea:secret@127.0.0.1", "http://tea:secret@127.0.0.1:port", "http://"]
)
async def test_a_malformed_proxy_is_an_error_before_any_request(serve, monkeypatch, proxy):
    server = serve(SITE)
    with pytest.raises(trawl.ConfigError, match="proxy") as in_session:
        trawl.Session(proxy=proxy)
    monkeypatch.setenv("ALL_PROXY", proxy)
    with pytest.raises(trawl.ConfigError, match="ALL_PROXY") as in_environment:
        await crawl(server.url)
    assert "secret" not in f"{in_session.value}{in_environment.value}"
    assert server.hits == []


async def test_proxies_rotate_and_one_that_fails_or_is_blocked_rests(serve, closed_port):
    # A plain request to a proxy names the whole URL, so a test server can answer as one.
    one, two, blocked = serve({"*": page("p")}), serve({"*": page("p")}), serve({"*": Answer(status=403)})
    session = trawl.Session(proxy=[f"127.0.0.1:{closed_port}", blocked.url, one.url, two.url])
    starts = [f"http://shop.test/{n}" for n in range(20)]
    result = await crawl(*starts, session=session, concurrency=1, max_retries=0, respect_robots=False)
    assert len(result.items) == 20
    assert len(blocked.hits) == 1
    assert len(one.hits) == 10
    assert len(two.hits) == 10


async def test_socks(serve, nursery):
    server, asked = serve(SITE), []

    async def relay(source, target):
        with contextlib.suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            async for data in source:
                await target.send_all(data)

    async def socks(client):
        await client.receive_some()
        await client.send_all(b"\x05\x00")
        asked.append((await client.receive_some())[5:-2])
        await client.send_all(b"\x05\x00\x00\x01" + bytes(6))
        async with await trio.open_tcp_stream("127.0.0.1", server.port) as site, trio.open_nursery() as both:
            both.start_soon(relay, client, site)
            both.start_soon(relay, site, client)

    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    nursery.start_soon(trio.serve_listeners, socks, [listener])
    session = trawl.Session(proxy=f"socks5://127.0.0.1:{listener.socket.getsockname()[1]}")
    assert titles(await crawl("http://shop.test/", session=session)) == ["a", "home"]
    assert set(asked) == {b"shop.test"}
