"""Errbacks, retries that a callback asks for, and requests that differ in more than their URL."""

import datetime
from pathlib import Path

import pytest
import trio
from web import causes, page

import trawl
from trawl.testing import FakeWeb, Fault, Reply, run

A = "https://a.example"
DAY = datetime.date(2026, 1, 2)


def site(**more):
    return FakeWeb({A: page("home"), f"{A}/spare": page("spare"), **more})


class Careful(trawl.Spider):
    name = "careful"
    start_urls = A

    def parse(self, response):
        yield response.follow("/gone", self.read, errback=self.missing, cb_kwargs={"day": DAY})

    def read(self, response, day):
        yield {"title": response.css("title::text").get()}

    def missing(self, failure):
        self.count("missing")
        yield {"status": failure.status}
        yield trawl.Request(f"{A}/spare", callback=self.read, cb_kwargs=failure.request.cb_kwargs)

    def on_error(self, failure):
        self.count("errors")
        self.failure = failure


def test_an_errback_gives_items_and_requests_and_the_page_still_fails():
    result = site().crawl(Careful())
    assert result.items == [{"status": 404}, {"title": "spare"}]
    assert causes(result) == ["status"]
    assert result.stats.counters == {"missing": 1, "errors": 1}


def test_a_failure_has_the_request_from_before_any_redirect():
    site(**{f"{A}/gone": Reply.redirect("/lost")}).crawl(spider := Careful())
    assert spider.failure.request.url == f"{A}/gone"
    assert spider.failure.request.cb_kwargs == {"day": DAY}


def test_an_errback_runs_once_after_the_last_retry():
    result = site(**{f"{A}/gone": Fault.RESET}).crawl(Careful())
    assert result.stats.retries > 0
    assert result.stats.counters["missing"] == 1


def test_an_errback_that_raises_loses_only_its_own_output(caplog):
    class Broken(Careful):
        def missing(self, failure):
            yield from super().missing(failure)
            raise KeyError("oops")

    result = site().crawl(Broken())
    assert result.items == []
    assert causes(result) == ["status"]
    assert result.stats.counters == {"errors": 1}
    assert f"The errback missing raised for {A}/gone." in caplog.messages


def test_an_errback_must_be_a_method():
    class Wrong(Careful):
        def parse(self, response):
            yield response.follow("/gone", errback=print)

    assert (
        "The errback <built-in function print> is not a method" in site().crawl(Wrong()).failures[0].message
    )


def test_a_resume_that_lacks_a_stored_errback_stops_and_loses_nothing():
    class Pausing(Careful):
        def parse(self, response):
            yield from super().parse(response)
            engine.request_pause()

    class Without(trawl.Spider):
        name, start_urls, parse, read = "careful", A, Careful.parse, Careful.read

    web = site()
    engine = trawl.CrawlerEngine(Pausing(), web.sessions())
    assert run(engine.crawl).paused
    with pytest.raises(trawl.StateError, match="'missing'"):
        web.crawl(Without(), resume=True)
    assert web.crawl(Careful(), resume=True).items == [{"status": 404}, {"title": "spare"}]


class Waiting(trawl.Spider):
    start_urls = A

    def parse(self, response):
        self.count("read")
        yield {"text": response.text}
        if response.text != "ready":
            raise trawl.Retry("not ready", after=30)


def test_a_retry_waits_and_discards_what_the_callback_gave():
    result = (web := FakeWeb({A: ["soon", "soon", "ready"]})).crawl(Waiting())
    assert result.items == [{"text": "ready"}]
    assert result.stats.counters == {"read": 1}
    assert web.hits[-1].start >= 60


def test_retries_from_a_callback_end_at_max_retries():
    result = (web := FakeWeb({A: "soon"})).crawl(Waiting(config=trawl.CrawlConfig(max_retries=2)))
    assert causes(result) == ["retry"]
    assert "not ready" in result.failures[0].message
    assert len(web.fetched) == 3


def test_a_retry_is_not_answered_from_the_dev_cache():
    result = FakeWeb({A: ["soon", "ready"]}).crawl(Waiting(config=trawl.CrawlConfig(dev_cache=True)))
    assert result.items == [{"text": "ready"}]


def test_a_task_that_a_callback_starts_can_ask_for_a_retry():
    class Nested(Waiting):
        async def parse(self, response):
            async def check():
                if response.text != "ready":
                    raise trawl.Retry

            async with trio.open_nursery() as nursery:
                nursery.start_soon(check)
            return {"text": response.text}

    assert FakeWeb({A: ["soon", "ready"]}).crawl(Nested()).items == [{"text": "ready"}]


@pytest.mark.parametrize(
    ("retry_posts", "idempotent", "sent"), [(False, None, 1), (True, None, 2), (True, False, 1)]
)
def test_retry_posts_repeats_a_post_unless_the_request_says_otherwise(retry_posts, idempotent, sent):
    class Search(trawl.Spider):
        config = trawl.CrawlConfig(retry_posts=retry_posts)

        def start_requests(self):
            yield trawl.Request(A, json={"q": "tea"}, idempotent=idempotent)

        def parse(self, response):
            pass

    (web := FakeWeb({A: [Fault.RESET, "found"]})).crawl(Search())
    assert len(web.fetched) == sent


@pytest.mark.parametrize(
    "options",
    [lambda n: {"data": {"n": n}}, lambda n: {"json": n}, lambda n: {"method": ("GET", "PUT", "POST")[n]}],
)
def test_follow_all_tells_requests_apart_by_method_and_body(options):
    class Paging(trawl.Spider):
        start_urls = A

        def parse(self, response, n=0):
            yield response.follow_all(["/spare"], cb_kwargs={"n": min(n + 1, 2)}, **options(n))

    (web := site()).crawl(Paging())
    assert web.fetched.count(f"{A}/spare") == 3


@pytest.mark.parametrize("paths", [("/care", "/care"), ("/pot", "/cup")])
def test_two_files_can_be_saved_from_one_final_url(paths):
    class Files(trawl.Spider):
        start_urls = A

        def parse(self, response):
            for n, path in enumerate(paths):
                yield response.follow(path, "saved", save_to=f"{n}.pdf")

        def saved(self, response):
            pass

    moved = dict.fromkeys([f"{A}/pot", f"{A}/cup"], Reply.redirect("/care"))
    site(**moved, **{f"{A}/care": b"%PDF"}).crawl(Files())
    assert [Path(f"{n}.pdf").read_bytes() for n in range(2)] == [b"%PDF"] * 2
