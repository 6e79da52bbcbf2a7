"""`await self.fetch(...)` inside a callback."""

import pytest
import trio
from web import most_at_once, page

import trawl
from trawl.testing import FakeWeb, Reply, fake_response, run, run_callback

A = "https://a.example"


def shop(count=3, **more):
    teas = {f"{A}/{n}": page(f"tea {n}") for n in range(count)}
    stock = {f"{A}/{n}/stock": {"left": n} for n in range(count)}
    return FakeWeb({A: page("home", *teas), **teas, **stock, **more}, latency=0.1)


class Stock(trawl.Spider):
    start_urls = A

    def parse(self, response):
        yield response.follow_all(callback=self.tea)

    async def tea(self, response):
        yield (await self.fetch(f"{response.url}/stock")).json()


def left(result):
    return sorted(item["left"] for item in result.items)


async def in_time(engine):
    with trio.fail_after(3600):
        return await engine.crawl()


def crawl(web, spider):
    return run(in_time, trawl.CrawlerEngine(spider, web.sessions()))


@pytest.mark.parametrize("concurrency", [1, 4])
def test_more_callbacks_than_the_pool_holds_can_wait_for_a_fetch(concurrency):
    result = crawl(web := shop(40), Stock(config=trawl.CrawlConfig(concurrency=concurrency, per_host=2)))
    assert left(result) == list(range(40))
    assert most_at_once(web.hits) <= 2
    assert result.stats.pages == 41


def test_a_fetch_is_retried_redirected_and_never_deduplicated():
    moved = {f"{A}/{n}/stock": [503, Reply.redirect("/all")] for n in range(3)}
    assert left(crawl(shop(**moved, **{f"{A}/all": {"left": 7}}), Stock())) == [7, 7, 7]


@pytest.mark.parametrize(
    ("pages", "cause"),
    [({f"{A}/1/stock": 404}, "status"), ({f"{A}/robots.txt": "User-agent: *\nDisallow: /1/"}, "robots")],
)
def test_a_fetch_that_fails_fails_the_page_and_is_named(pages, cause):
    result = crawl(shop(**pages), Stock())
    (failure,) = result.failures
    assert failure.url == f"{A}/1"
    assert failure.cause == cause
    assert f"self.fetch of {A}/1/stock failed" in failure.message
    assert left(result) == [0, 2]


def test_a_url_is_read_as_a_link_and_uses_the_pages_session():
    class Member(trawl.Spider):
        sessions = trawl.SessionManager(member=trawl.Session(headers={"X-Member": "yes"}))

        def start_requests(self):
            yield trawl.Request(f"{A}/1", session="member")

        async def parse(self, response):
            await self.fetch("1/stock")

    (web := shop()).crawl(Member())
    assert web.hits[-1].url == f"{A}/1/stock"
    assert web.hits[-1].headers["x-member"] == "yes"


def test_tasks_that_a_callback_starts_can_fetch_and_count():
    class Many(Stock):
        async def parse(self, response):
            async def add(n):
                self.count("left", (await self.fetch(f"/{n}/stock")).json()["left"])

            async with trio.open_nursery() as nursery:
                for n in range(30):
                    nursery.start_soon(add, n)

    result = crawl(shop(30), Many(config=trawl.CrawlConfig(concurrency=2)))
    assert result.stats.counters == {"left": sum(range(30))}


def test_a_fetch_that_times_out_frees_its_place():
    class Hasty(Stock):
        async def tea(self, response):
            for seconds in (0, 0.05):
                with trio.move_on_after(seconds):
                    await self.fetch("/0/stock")
            yield (await self.fetch(f"{response.url}/stock")).json()

    assert left(crawl(shop(9), Hasty(config=trawl.CrawlConfig(concurrency=1)))) == list(range(9))


@pytest.mark.parametrize("pauses", [1, 2])
def test_a_pause_during_a_fetch_loses_and_repeats_no_item(pauses):
    class Pausing(Stock):
        config = trawl.CrawlConfig(concurrency=2, host_delay=1)

        async def tea(self, response):
            if response.url.endswith("/3") and first is None:
                for _ in range(pauses):
                    engine.request_pause()
            yield (await self.fetch(f"{response.url}/stock")).json()

    web, first = shop(12), None
    first = run(in_time, engine := trawl.CrawlerEngine(Pausing(), web.sessions()))
    assert first.paused
    assert (3 in left(first)) == (pauses == 1)
    assert left(crawl(web, Pausing())) == list(range(12))


def test_a_fetch_that_meets_a_lapsed_login_is_made_again_after_a_new_one():
    logins = []

    def log_in(hit):
        logins.append(hit)
        return Reply("welcome", headers={"Set-Cookie": f"login={len(logins)}"})

    def stock(hit):
        return {"left": 1} if hit.headers["cookie"] != "login=1" else "please log in"

    class Member(Stock):
        config = trawl.CrawlConfig(concurrency=3)

        async def login(self, session):
            await session.fetch(f"{A}/login")

        def is_logged_out(self, response):
            return "please log in" in response.text

    result = crawl(
        shop(12, **{f"{A}/login": log_in}, **{f"{A}/{n}/stock": stock for n in range(12)}), Member()
    )
    assert left(result) == [1] * 12
    assert len(logins) == 2


def test_an_errback_can_fetch():
    class Archived(Stock):
        def parse(self, response):
            yield response.follow("/gone", errback=self.archived)

        async def archived(self, failure):
            yield (await self.fetch("/2/stock")).json()

    assert left(crawl(shop(), Archived())) == [2]


def test_a_fetch_outside_a_page_says_where_it_belongs():
    class Early(Stock):
        async def on_start(self, resuming):
            await self.fetch(A)

    with pytest.raises(trawl.TrawlError, match="can only be used in a callback"):
        shop().crawl(Early())


def test_a_fetch_of_a_missing_link_is_named():
    class Missing(Stock):
        async def parse(self, response):
            await self.fetch(response.follow(response.css("a.next")))

    assert "no such link" in crawl(shop(), Missing()).failures[0].message


def test_run_callback_fetches_from_a_fake_web():
    assert run_callback(Stock().tea, fake_response(f"{A}/2"), web=shop()) == [{"left": 2}]


def test_run_callback_raises_the_error_of_a_failed_fetch():
    with pytest.raises(trawl.FetchError, match="404"):
        run_callback(Stock().tea, fake_response(f"{A}/9"), web=shop())


def test_run_callback_asks_for_a_web_when_the_callback_fetches():
    with pytest.raises(trawl.ConfigError, match="web=FakeWeb"):
        run_callback(Stock().tea, fake_response(f"{A}/2"))


def test_deny_holds_for_the_redirects_of_a_fetch():
    class Fetching(trawl.Spider):
        start_urls = "https://a.example"
        config = trawl.CrawlConfig(deny="b.example")

        async def parse(self, response):
            await self.fetch("/away")

    web = FakeWeb(
        {"https://a.example": "home", "https://a.example/away": Reply.redirect("https://b.example/")}
    )
    (failure,) = web.crawl(Fetching()).failures
    assert "is never requested" in failure.message
    assert not any("b.example" in hit.url for hit in web.hits)
