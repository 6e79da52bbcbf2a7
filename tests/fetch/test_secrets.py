"""Credentials, cookies and the user's headers go only where they were meant to."""

import base64
import logging

import httpx
import pytest
from web import Titles, crawl, page, redirect, text, titles_spider

import trawl
from trawl.testing import FakeWeb, Reply

A, B = "https://a.example", "https://b.example"
SECRETS = {"headers": {"X-Api-Key": "secret", "Accept-Language": "de"}, "cookies": {"id": "secret"}}


def told(hits, name):
    return sorted({hit.url for hit in hits if name in hit.headers and not hit.url.endswith("robots.txt")})


@pytest.mark.parametrize("auth", [("tea", "secret"), httpx.BasicAuth("tea", "secret")])
async def test_a_sessions_secrets_stay_with_the_start_origin(serve, auth):
    other = serve({"*": page("other")})
    home = serve(
        {"/": page("home", "/a", "/away", f"{other.url}/link"), "/away": redirect(f"{other.url}/moved")}
    )
    await crawl(home.url, session=trawl.Session(auth=auth, **SECRETS))
    sent = home.hit("/a").headers
    assert sent["x-api-key"] == "secret"
    assert sent["cookie"] == "id=secret"
    assert sent["authorization"] == "Basic " + base64.b64encode(b"tea:secret").decode()
    assert sorted(other.fetched) == ["/link", "/moved"]
    assert {name for hit in other.hits for name in hit.headers}.isdisjoint(
        {"x-api-key", "cookie", "authorization"}
    )
    assert other.hit("/link").headers["accept-language"] == "de"


def test_secrets_follow_an_upgrade_to_https_and_never_a_downgrade():
    web = FakeWeb(
        {"http://a.example/": Reply.redirect(f"{A}/"), f"{B}/": Reply.redirect("http://b.example/")}
    )
    spider = titles_spider("http://a.example/", B)
    spider.sessions = trawl.SessionManager(default=trawl.Session(**SECRETS))
    web.crawl(spider)
    assert told(web.hits, "x-api-key") == ["http://a.example/", f"{A}/", f"{B}/"]


def test_a_named_session_is_for_the_origin_that_it_was_chosen_for():
    class Two(Titles):
        start_urls = A
        sessions = trawl.SessionManager(
            api=trawl.Session(**SECRETS), wide=trawl.Session({"X-Wide": "1"}, origins=[A, B])
        )

        def parse(self, response):
            yield trawl.Request(f"{B}/api", session="api", callback="deeper")
            yield trawl.Request(f"{B}/api", session="wide", callback="deeper")

        def deeper(self, response):
            yield response.follow_all(callback="deeper")

    web = FakeWeb({f"{A}/": "start", f"{B}/api": page("api", "/next", f"{A}/back", "https://u:p@c.example/")})
    web.crawl(Two())
    assert told(web.hits, "x-api-key") == [f"{B}/api", f"{B}/next"]
    assert told(web.hits, "x-wide") == [f"{A}/back", f"{B}/api", f"{B}/next"]


def test_a_requests_headers_do_not_follow_a_redirect_elsewhere_or_back():
    class Asker(Titles):
        def start_requests(self):
            yield trawl.Request(f"{A}/1", headers={"Authorization": "secret"})

    hops = {f"{A}/1": "/2", f"{A}/2": f"{B}/3", f"{B}/3": f"{A}/4"}
    web = FakeWeb({url: Reply.redirect(to) for url, to in hops.items()})
    web.crawl(Asker())
    assert told(web.hits, "authorization") == [f"{A}/1", f"{A}/2"]
    assert len(web.fetched) == 4


async def test_a_password_in_a_url_is_used_and_never_shown(serve, caplog):
    caplog.set_level(logging.DEBUG)
    other = serve({"*": page("other")})
    server = serve({"/": page("home", "/broken", other.url), "/broken": text("", 404)})
    url = server.url.replace("//", "//tea:s%65cret@")
    result = await crawl(url, session=trawl.Session(**SECRETS))
    assert (
        server.hit("/broken").headers["authorization"] == "Basic " + base64.b64encode(b"tea:secret").decode()
    )
    assert "authorization" not in other.hit("/").headers
    with pytest.raises(trawl.ConfigError) as error:
        trawl.Request("http://tea:secret@[bad")
    shown = f"{result!r} {caplog.text} {trawl.Request(url)!r} {trawl.Session(**SECRETS)!r} {error.value}"
    assert "/broken" in shown and "cret" not in shown


@pytest.mark.parametrize(
    "make",
    [
        lambda bad: trawl.Request(A, headers={"X-A": bad}),
        lambda bad: trawl.Request(A, headers={bad: "x"}),
        lambda bad: trawl.Session(headers={"X-A": bad}),
        lambda bad: trawl.Session(cookies={"a": bad}),
        lambda bad: trawl.CrawlConfig(user_agent=bad),
        lambda bad: trawl.CrawlConfig(validators={A: bad}),
    ],
)
@pytest.mark.parametrize("end", ["\r\n", "\n", "\r"])
def test_no_value_can_add_a_line_to_a_request(make, end):
    with pytest.raises(trawl.ConfigError) as error:
        make(f"x{end}X-Added: secret")
    assert "secret" not in str(error.value)


async def test_nor_can_a_url_or_a_method(serve):
    server = serve({})
    await crawl(f"{server.url}/a HTTP/1.1\r\nX-Added: 1")
    assert server.fetched == ["/a%20HTTP/1.1X-Added:%201"]
    assert "x-added" not in server.hits[-1].headers
    with pytest.raises(trawl.ConfigError, match="method"):
        trawl.Request(A, method="GET / HTTP/1.1\r\n")


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("ftp://h/@alice/post?to=a@b", "ftp://h/@alice/post?to=a@b"),
        ("h.example:8080/@alice", "h.example:8080/@alice"),
        ("ftp://[::1]/@alice", "ftp://[::1]/@alice"),
        ("ftp://tea:secret@h/@alice", "ftp://h/@alice"),
        ("http://tea:se/cr#et@h/", "http://h/"),
        ("http://tea@shop:se/cret@[h/", "http://[h/"),
        ("tea:secret@h/", "h/"),
    ],
)
def test_a_message_shows_all_of_a_url_but_its_credentials(written, shown):
    with pytest.raises(trawl.ConfigError) as error:
        trawl.Request(written)
    assert str(error.value).startswith(f"{shown!r} is not")


@pytest.mark.parametrize(
    "make",
    [
        lambda: trawl.CrawlScope.allowlist("http://tea:secret@a b/"),
        lambda: trawl.CrawlScope.allowlist(["http://tea:secret@a/"]),
        lambda: trawl.Session(proxy="http://tea:1/secret@a/"),
        lambda: trawl.WXPathEngine().run("url('https://tea:secret@a.example/')//a[", 1),
        lambda: trawl.WXPathEngine().run("url(https://tea:secret@a.example/)", 1),
        lambda: trawl.WXPathEngine().run("url('tea:secret@a.example/')", 1),
        lambda: trawl.WXPathEngine().run("('a' 'https://tea:secret@a.example/') ! url(.)", 1),
        lambda: trawl.WXPathEngine().run("('https://tea:secret@a.example/' + 1) ! url(.)", 1),
    ],
)
def test_no_error_repeats_a_password(make):
    with pytest.raises(trawl.TrawlError) as error:
        make()
    assert "secret" not in f"{error.value} {error.value!r}"


def test_an_empty_list_of_origins_sends_the_secrets_nowhere():
    web = FakeWeb({f"{A}/": page("start")})
    sessions = trawl.SessionManager(default=trawl.Session(**SECRETS, origins=[]))
    web.crawl(Titles(start_urls=A, sessions=sessions))
    assert web.fetched == [f"{A}/"]
    assert told(web.hits, "x-api-key") == []


def test_origins_must_be_urls():
    with pytest.raises(trawl.ConfigError, match="origins must be a URL or a list"):
        trawl.Session(origins=5)
