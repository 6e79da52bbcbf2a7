"""What a full jar keeps, where Secure cookies go, and what a recorded response may change."""

import pytest
from web import page, titles_spider

import trawl
from trawl._core.headers import Headers
from trawl._http.client import Client
from trawl._http.messages import HttpRequest
from trawl._http.session.cookies import CookieJar
from trawl.testing import FakeWeb, Reply

A = "https://a.example"


def names(jar, now=0):
    return {cookie.name for cookie in jar.of_host("a.example", now)}


def full_jar(line):
    jar = CookieJar()
    for number in range(180):
        jar.receive(f"{A}/", line(number), 0)
    return jar


def test_a_full_jar_evicts_expired_cookies_before_any_other():
    jar = full_jar(lambda n: f"c{n}=x; Max-Age={1 if n == 90 else 99}")
    live = names(jar, now=5)
    jar.receive(f"{A}/", "new=x", 5)
    assert names(jar, now=5) == live | {"new"}


def test_a_full_jar_evicts_the_least_recently_used_cookie():
    jar = full_jar(lambda n: f"c{n}=x; Path=/{n}")
    before = names(jar)
    for number in [*range(90, 180), *range(90)]:
        jar.matching(f"{A}/{number}", 0)
    jar.receive(f"{A}/", "new=x", 0)
    assert before ^ names(jar) == {"c90", "new"}


@pytest.mark.parametrize("per_response", [1, 200])
@pytest.mark.parametrize(
    "flood", ["nonce{}=x", "nonce{}=x; HttpOnly; Max-Age=99", "auth_state{}=x; Path=/{}"]
)
@pytest.mark.parametrize("login", ["me=1", "me=1; Max-Age=99", "PHPSESSID=1; Path=/account"])
def test_a_flood_of_cookies_never_evicts_the_login(login, flood, per_response):
    jar = CookieJar()
    for number in range(400):
        if number % per_response == 0:
            jar.matching(f"{A}/", 0)
        if number == 190:
            jar.receive(f"{A}/", login, 0)
        jar.receive(f"{A}/", flood.format(number, number), 0)
    assert login.partition("=")[0] in names(jar)
    assert len(names(jar)) == 180


@pytest.mark.parametrize(
    ("host", "is_loopback"),
    [
        *((host, True) for host in ("localhost:81", "app.localhost", "127.9.0.1", "[::1]:81")),
        *((host, False) for host in ("localhost.example", "notlocalhost", "127.example", "10.0.0.1")),
    ],
)
def test_secure_cookies_work_over_plain_http_on_loopback_only(host, is_loopback):
    web = FakeWeb(
        {f"http://{host}/": Reply(page("home", "/a"), headers={"Set-Cookie": "__Host-a=1; Secure"})}
    )
    web.crawl(titles_spider(f"http://{host}/"))
    assert web.hits[-1].headers.get("cookie") == ("__Host-a=1" if is_loopback else None)


@pytest.mark.parametrize(("fresh", "kept"), [("id=new", {"id": "new"}), ("id=; Max-Age=0", {})])
async def test_a_recorded_response_leaves_cookies_from_the_network_alone(fresh, kept):
    web = FakeWeb({f"{A}/": Reply("", headers={"Set-Cookie": fresh})})
    client, request = Client(web.sessions(), trawl.CrawlConfig()), HttpRequest(f"{A}/")
    client.take_cookies(request, Headers([("Set-Cookie", "id=oldest")]), replace=False)
    await client.fetch(request)
    for line in ("id=old", "step=1", "step=2"):
        client.take_cookies(request, Headers([("Set-Cookie", line)]), replace=False)
    held = client.sessions["default"].jar.matching(request.url, 0)
    assert {cookie.name: cookie.value for cookie in held} == {**kept, "step": "2"}
