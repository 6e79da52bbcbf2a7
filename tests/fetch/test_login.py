"""Logins that lapse."""

import secrets
import threading
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from web import Answer, Titles, causes, page, redirect, text, titles

import trawl
from trawl.testing import FakeWeb, Reply

PAGES = sorted(f"page {n}" for n in range(60))
FORM = page("login", tail="<form method=post action=/in><input type=password name=password></form>")
CHALLENGE = "<title>Just a moment</title><script>window._cf_chl_opt = {}</script>"


class Members:
    """A site whose login needs a CSRF token, and lapses after `lasts` pages."""

    def __init__(self, serve, style="redirect", lasts=15, links=()):
        self.style, self.lasts, self.links = style, lasts, links
        self.lock, self.password = threading.Lock(), "right"
        self.session, self.left, self.token, self.logins = None, 0, None, 0
        self.server = serve({"*": self.answer, "/robots.txt": text("User-agent: *\nDisallow: /login?")})

    def form(self, status=200):
        self.token = self.token or secrets.token_hex()
        fields = f"<input type=hidden name=csrf value={self.token}><input type=password name=password>"
        return Answer(page("login", tail=f"<form method=post action=/login>{fields}</form>"), status)

    def answer(self, hit):
        with self.lock:
            if hit.method == "POST":
                if dict(parse_qsl(hit.body.decode())) != {"csrf": self.token, "password": self.password}:
                    return self.form()
                self.session, self.left, self.token = secrets.token_hex(), self.lasts, None
                self.logins += 1
                return redirect("/welcome", f"Set-Cookie: id={self.session}", status=303)
            if hit.target == "/welcome":
                return page("welcome")
            if hit.target.startswith("/login") or hit.target == "/admin":
                return self.form()
            if hit.headers.get("cookie") != f"id={self.session}" or not self.left:
                styles = {"redirect": "/login", "disallowed": f"/login?next={hit.target}"}
                return redirect(styles[self.style]) if self.style in styles else self.form(self.style)
            self.left -= 1
            n = int(hit.target[1:])
            return page(
                f"page {n}", *(f"/{child}" for child in range(8 * n + 1, min(60, 8 * n + 9))), *self.links
            )


class Member(Titles):
    password = "right"

    async def login(self, session):
        form = (await session.fetch(f"{self.site}/login")).form()
        await session.fetch(form.submit({"password": self.password}))

    def is_logged_out(self, response):
        return bool(response.css("input[type=password]"))


def engine_for(site, kind=Member, **attributes):
    return trawl.CrawlerEngine(
        kind(site=site.server.url, start_urls=f"{site.server.url}/0", **attributes), crawl_dir="state"
    )


@pytest.mark.parametrize("style", ["redirect", "disallowed", 200, 401])
async def test_every_page_arrives_once_with_one_login_for_each_lapse(serve, style):
    result = await engine_for(site := Members(serve, style)).crawl()
    assert titles(result) == PAGES
    assert result.failures == []
    assert site.logins == 4
    assert result.stats.logins == 4
    assert result.stats.pages == 60
    assert result.stats.pending == 0


async def test_a_login_that_lapses_faster_than_the_pool_still_gets_through(serve):
    assert titles(await engine_for(Members(serve, lasts=2)).crawl()) == PAGES


async def test_it_works_after_a_resume(serve):
    engine = engine_for(site := Members(serve))
    async with engine.stream() as run:
        # Leaving the stream would drop the pages in flight, and their repeats would use up a login.
        async for item in run:
            if item["title"] == "page 2":
                engine.request_pause()
    assert run.result.paused
    assert titles(await engine_for(site).crawl()) == PAGES
    assert site.logins == 4


async def test_a_login_that_keeps_failing_pauses_with_the_cause_and_loses_nothing(serve):
    site = Members(serve)
    result = await engine_for(site, password="wrong").crawl()
    assert result.paused is True
    assert result.reason == "login"
    assert result.items == []
    assert result.failures == []
    assert f"is_logged_out is still true of {site.server.url}/0" in result.error
    assert sum(hit.method == "POST" for hit in site.server.hits) == 3
    assert titles(await engine_for(site).crawl()) == PAGES


async def test_a_login_that_raises_pauses_before_any_page(serve):
    class Raising(Member):
        def login(self, session):
            raise KeyError("PASSWORD")

    result = await engine_for(site := Members(serve), Raising).crawl()
    assert result.reason == "login"
    assert "KeyError: 'PASSWORD'" in result.error
    assert site.server.hits == []


@pytest.mark.parametrize("link", ["/login", "/admin"])
async def test_a_page_that_always_looks_logged_out_fails_alone(serve, link):
    result = await engine_for(site := Members(serve, lasts=999, links=[link])).crawl()
    assert titles(result) == PAGES
    assert [(failure.url, failure.cause) for failure in result.failures] == [
        (site.server.url + link, "logged_out")
    ]


async def test_a_login_can_set_a_header(serve):
    class Bearer(Titles):
        async def login(self, session):
            session.headers["Authorization"] = (await session.fetch(f"{server.url}/token")).text

    server = serve({"/token": "Bearer 1", "/": lambda hit: page(hit.headers["authorization"])})
    assert titles(await trawl.CrawlerEngine(Bearer(start_urls=server.url)).crawl()) == ["Bearer 1"]


@pytest.mark.parametrize(
    ("location", "posts", "found", "failed"),
    [("/login", 2, ["thanks"], []), ("/thanks", 1, [], ["logged_out"])],
)
def test_a_post_is_sent_again_only_if_the_site_turned_it_away(location, posts, found, failed):
    class Buyer(Member):
        site = "https://a.example"

        def start_requests(self):
            yield trawl.Request(f"{self.site}/order", data={"tea": "1"})

    web = FakeWeb(
        {
            "https://a.example/login": FORM,
            "https://a.example/in": "welcome",
            "https://a.example/order": [Reply.redirect(location, 303), page("thanks")],
            "https://a.example/thanks": Reply.redirect("/login"),
        }
    )
    result = web.crawl(Buyer())
    assert web.fetched.count("https://a.example/order") == posts
    assert titles(result) == found
    assert causes(result) == failed


class Downloader(Member):
    site = "https://a.example"

    def start_requests(self):
        yield trawl.Request(f"{self.site}/report", save_to="report")

    def parse(self, response):
        yield {"saved": response.path.read_text()}


def download(answers):
    pages = {"/login": FORM, "/in": "welcome", "/report": answers}
    return FakeWeb({Downloader.site + path: each for path, each in pages.items()}).crawl(Downloader())


@pytest.mark.parametrize("stand_in", [FORM, Reply.redirect("/login"), CHALLENGE])
@pytest.mark.parametrize("report", ["<p>Sales</p>", b"sales,9"])
def test_a_login_form_or_a_challenge_is_not_taken_for_a_download(stand_in, report):
    result = download([stand_in, Reply(report)])
    assert result.items == [{"saved": report if isinstance(report, str) else report.decode()}]


def test_a_challenge_that_lasts_leaves_the_earlier_download_in_place():
    Path("report").write_text("Sales")
    assert causes(download(CHALLENGE)) == ["blocked"]
    assert Path("report").read_text() == "Sales"


def test_a_page_that_cannot_be_saved_fails_alone():
    Path("report").mkdir()
    assert causes(download("<p>Sales</p>")) == ["file"]
