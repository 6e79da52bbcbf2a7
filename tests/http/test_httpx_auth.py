"""A session's `httpx.Auth` works within the session's proxy, limits and cookies."""

import gzip
import itertools
from pathlib import Path

import httpx
import pytest
import trio
import trustme
from network import all_at_once, client, fetch_once, gateway, server_context
from web import Answer, Raw, Titles, causes, crawl, page, titles

import trawl
from trawl.testing import FakeWeb

PAGE = page("tea", tail="x" * 5000).encode()
PACKED = Answer(gzip.compress(PAGE), headers=["Content-Encoding: gzip"])


class Reads(httpx.Auth):
    requires_response_body = True

    def auth_flow(self, request):
        self.seen = (yield request).content


class Token(httpx.Auth):
    requires_response_body = True

    def __init__(self, url):
        self.url = url

    def auth_flow(self, request):
        request.headers["Authorization"] = (yield httpx.Request("POST", self.url, content=b"key")).text
        yield request


@pytest.mark.parametrize("answer", [PAGE, PACKED], ids=["plain", "gzip"])
async def test_both_the_auth_and_the_crawl_get_the_whole_body(serve, answer):
    response = await fetch_once(serve({"/": answer}).url + "/", trawl.Session(auth=(auth := Reads())))
    assert auth.seen == PAGE
    assert response.body == PAGE


async def test_a_body_that_the_auth_has_read_can_be_saved(serve):
    class Saving(Titles):
        def start_requests(self):
            yield trawl.Request(serve({"/": PACKED}).url, save_to="page")

    auth = Reads()
    await trawl.CrawlerEngine(Saving(), trawl.SessionManager(default=trawl.Session(auth=auth))).crawl()
    assert auth.seen == PAGE
    assert Path("page").read_bytes() == PAGE


async def test_robots_txt_is_obeyed_whatever_max_bytes_is(serve):
    rules = "User-agent: *\nDisallow: /b\n" + "#" * 2000
    server = serve({"/robots.txt": rules, "/": page("home", "/b"), "/b": page("b")})
    assert titles(await crawl(server.url, session=trawl.Session(auth=Reads()), max_bytes=1000)) == ["home"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (PAGE, "too_large"),
        (PACKED, "too_large"),
        (Raw([b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut"]), "connection"),
    ],
    ids=["plain", "gzip", "cut"],
)
async def test_a_body_that_cannot_be_read_fails_as_it_does_without_an_auth(serve, answer, cause):
    error = await fetch_once(serve({"/": answer}).url + "/", trawl.Session(auth=Reads()), max_bytes=1000)
    assert error.cause == cause


@pytest.mark.parametrize("from_environment", [False, True])
async def test_its_own_requests_take_the_proxy(serve, monkeypatch, from_environment):
    site, proxy = serve({}), serve({"*": "proxied"})
    monkeypatch.setenv("HTTP_PROXY", proxy.url if from_environment else "")
    session = trawl.Session(auth=Token(f"{site.url}/token"), proxy=None if from_environment else proxy.url)
    await fetch_once(f"{site.url}/", session)
    assert proxy.fetched == [f"{site.url}/token", f"{site.url}/"]
    assert site.hits == []


@pytest.mark.parametrize("through_proxy", [False, True])
async def test_its_own_requests_obey_block_private_addresses(serve, public_loopback, through_proxy):
    public, private = serve({"*": "public"}), serve({"*": "private"}, "127.0.0.2")
    session = trawl.Session(auth=Token(private.url), proxy=public.url if through_proxy else None)
    error = await fetch_once(f"{public.url}/", session, block_private_addresses=True)
    assert error.cause == "private_address"
    assert private.hits + public.hits == []


async def test_cookies_set_on_a_challenge_are_sent_with_the_answer_and_kept(serve):
    def answer(hit):
        if "authorization" in hit.headers:
            return "in"
        return Answer(
            status=401, headers=['WWW-Authenticate: Digest realm="r", nonce="n"', "Set-Cookie: lb=2"]
        )

    server = serve({"/first": Answer(headers=["Set-Cookie: lb=1", "Set-Cookie: a=1"]), "*": answer})
    async with client(trawl.Session(auth=httpx.DigestAuth("tea", "secret"))) as fetch:
        for path in ("/first", "/private", "/next"):
            await fetch(server.url + path)
    assert [hit.headers["cookie"] for hit in server.hits[1:]] == ["lb=1; a=1", "lb=2; a=1", "lb=2; a=1"]


async def test_cookies_stay_with_the_host_that_they_belong_to(serve):
    site = serve({"/": Answer(headers=["Set-Cookie: site=1"])})
    issuer = serve({"/": Answer("token", headers=["Set-Cookie: issuer=1"])}, "127.0.0.2")
    async with client(trawl.Session(auth=Token(issuer.url), cookies={"given": "1"})) as fetch:
        for _ in range(2):
            await fetch(f"{site.url}/")
    assert issuer.hit("/").headers["cookie"] == "issuer=1"
    assert site.hit("/").headers["cookie"] == "site=1; given=1"


class Handshake(httpx.Auth):
    """Like NTLM, it asks for a challenge and then answers it."""

    async def async_auth_flow(self, request):
        if (yield request).status_code == 401:
            request.headers["Authorization"] = "NTLM hello"
            challenge = (yield request).headers["WWW-Authenticate"]
            await trio.sleep(0.01)  # Other pages look for a connection meanwhile.
            request.headers["Authorization"] = challenge
            yield request


class Intranet:
    """Like IIS, it logs in a connection. Any other request in the middle of a handshake ends that."""

    def __init__(self, challenge_body=""):
        self.challenge_body = challenge_body
        self.numbers, self.challenges, self.logged_in = itertools.count(), {}, set()

    def __call__(self, hit):
        given, challenge = hit.headers.get("authorization"), self.challenges.pop(hit.connection, "none")
        if given == challenge:
            self.logged_in.add(hit.connection)
        if hit.connection in self.logged_in:
            return b"secret" + hit.body
        if given == "NTLM hello":
            challenge = self.challenges[hit.connection] = f"NTLM {next(self.numbers)}"
        return Answer(self.challenge_body, status=401, headers=[f"WWW-Authenticate: {challenge}"])


@pytest.mark.parametrize("challenge_body", ["", "Log in. " * 50_000], ids=["empty", "long"])
@pytest.mark.parametrize("route", ["direct", "http", "socks5"])
@pytest.mark.parametrize(
    "fields", [{}, {"method": "POST", "body": b"!", "idempotent": False}], ids=["GET", "POST"]
)
async def test_each_page_answers_its_challenge_on_the_same_connection(
    serve, nursery, challenge_body, route, fields
):
    site = serve({"*": Intranet(challenge_body)}, tls=server_context(trustme.CA()))
    proxy = None if route == "direct" else await gateway(nursery, route, site.port)
    async with client(trawl.Session(auth=Handshake(), proxy=proxy, verify=False)) as fetch:
        responses = await all_at_once(fetch, [f"{site.url}/{n}" for n in range(6)], **fields)
    assert {response.body for response in responses} == {b"secret" + fields.get("body", b"")}


async def test_a_logged_in_connection_serves_only_requests_that_may_bear_secrets(serve):
    site = serve({"*": Intranet()})
    async with client(trawl.Session(auth=Handshake())) as fetch:
        assert (await fetch(f"{site.url}/first")).status == 200
        assert (await fetch(f"{site.url}/linked-by-a-stranger", trusted=False)).status == 401
        assert (await fetch(f"{site.url}/next")).status == 200
    assert site.fetched.count("/next") == 1


def with_flow(flow):
    return trawl.Session(auth=type("Mine", (httpx.Auth,), {"auth_flow": staticmethod(flow)})())


@pytest.mark.parametrize("after_response", [False, True])
@pytest.mark.parametrize("raised", [KeyError("token"), httpx.ConnectError("x"), trawl.ConfigError("x")])
async def test_its_exception_is_the_cause_of_a_callback_failure(serve, raised, after_response):
    def flow(request):
        if after_response:
            yield request
        raise raised

    error = await fetch_once(serve({}).url + "/", with_flow(flow))
    assert error.cause == "callback"
    assert error.__cause__ is raised


def endless(request):
    while True:
        yield request


def adds_a_line(request):
    request.headers["X-Key"] = "a\r\nX-Added: 1"
    yield request


@pytest.mark.parametrize(
    "flow",
    [
        endless,
        adds_a_line,
        lambda _: iter(()),
        lambda _: iter([5]),
        lambda _: iter([httpx.Request("GET", "/x")]),
    ],
)
async def test_a_flow_that_cannot_be_followed_fails_only_its_page(flow):
    session = trawl.Session(auth=with_flow(flow).auth, transport=FakeWeb({}))
    assert causes(await crawl("https://a.example/", session=session, respect_robots=False)) == ["callback"]
