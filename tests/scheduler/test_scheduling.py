"""Order, limits, politeness and retries, on the mock clock."""

import itertools
from email.utils import formatdate

import pytest
from web import Titles, causes, gaps, most_at_once, page, titles, titles_spider

import trawl
from trawl.testing import FakeWeb, Fault, Reply

A, B = "https://a.example", "https://b.example"


def on(web, origin):
    return [hit for hit in web.hits if hit.url.startswith(origin)]


@pytest.mark.parametrize("slow_count", [100, 3000])
def test_a_slow_host_that_is_queued_first_does_not_delay_a_fast_one(slow_count):
    starts = [f"{A}/{n}" for n in range(slow_count)] + [f"{B}/{n}" for n in range(100)]
    web = FakeWeb(dict.fromkeys(starts, "page"), latency=lambda url: 2 if url.startswith(A) else 0.01)
    assert len(web.crawl(titles_spider(*starts, per_host=4)).items) == len(starts)
    assert max(hit.end for hit in on(web, B)) < 0.3
    assert most_at_once(on(web, A)) == 4


def test_higher_priority_goes_first_and_equal_ones_in_order():
    class Ranked(trawl.Spider):
        config = trawl.CrawlConfig(concurrency=1)

        def start_requests(self):
            yield from (trawl.Request(f"{(A, B)[n % 2]}/{n}", priority=n % 3) for n in range(9))

        def parse(self, response):
            if response.url.endswith("/5"):
                yield response.follow("/urgent", priority=9)

    web = FakeWeb({f"{(A, B)[n % 2]}/{n}": "page" for n in range(9)}, latency=1)
    web.crawl(Ranked(config=trawl.CrawlConfig(concurrency=1, respect_robots=False)))
    assert [url.rpartition("/")[2] for url in web.fetched] == [
        "2",
        "5",
        "urgent",
        "8",
        "1",
        "4",
        "7",
        "0",
        "3",
        "6",
    ]


def test_priority_holds_beyond_what_fits_in_memory():
    class Late(trawl.Spider):
        start_urls = [f"{A}/low{n}" for n in range(600)]
        config = trawl.CrawlConfig(concurrency=1)

        def parse(self, response):
            yield response.follow_all(priority=1)

    web = FakeWeb({f"{A}/low0": page("first", *(f"/high{n}" for n in range(900)))})
    web.crawl(Late())
    assert web.fetched == [f"{A}/low0", *(f"{A}/high{n}" for n in range(900)), *Late.start_urls[1:]]


def test_more_hosts_than_fit_in_memory_are_all_crawled():
    starts = [f"https://host{n}.example/" for n in range(4500)]
    web = FakeWeb(dict.fromkeys(starts, "page"))
    assert web.crawl(titles_spider(*starts, respect_robots=False, concurrency=64)).stats.items == 4500


def test_start_requests_are_read_lazily():
    numbers = itertools.count()

    class Endless(Titles):
        config = trawl.CrawlConfig(max_pages=20)

        def start_requests(self):
            yield from (f"{A}/{n}" for n in numbers)

    web = FakeWeb({}, latency=1)
    assert web.crawl(Endless()).reason == "max_pages"
    assert len(web.fetched) == 20
    assert next(numbers) <= 21_000


def test_delays_apply_to_one_host_or_to_all():
    starts = [f"{origin}/{n}" for origin in (A, B) for n in range(4)]
    web = FakeWeb({})
    web.crawl(titles_spider(*starts, host_delay=3, min_delay=1))
    assert set(gaps(on(web, A))) == set(gaps(on(web, B))) == {3}
    assert min(gaps(web.hits)) == 1


def test_an_hour_of_retry_after_and_back_off_takes_no_real_time():
    busy = Reply(status=503, headers={"Retry-After": "86400"})
    web = FakeWeb({f"{A}/": page("home")}, faults={f"{A}/": [500] * 3 + [busy] * 12})
    result = web.crawl(titles_spider(f"{A}/", max_retries=15))
    waits = gaps(web.hits[1:])
    assert titles(result) == ["home"]
    assert all(low <= wait < 1.5 * low for low, wait in zip([0.5, 1, 2], waits, strict=False))
    assert waits[3:] == pytest.approx([300] * 12)
    assert result.stats.retries == 15
    assert result.stats.pages == 1
    assert result.stats.requests == 16


@pytest.mark.parametrize(
    "headers",
    [{"Retry-After": "40"}, {"Retry-After": formatdate(1040, usegmt=True), "Date": formatdate(1000)}],
)
def test_retry_after_holds_the_whole_host_and_no_other(headers):
    starts = [f"{A}/1", f"{A}/2", f"{B}/1", f"{B}/2"]
    web = FakeWeb(
        dict.fromkeys(starts, "page"), latency=1, faults={f"{A}/1": [Reply(status=429, headers=headers)]}
    )
    web.crawl(titles_spider(*starts, per_host=1))
    assert [hit.start for hit in on(web, A)] == [0, 1, 42, 43]
    assert [hit.start for hit in on(web, B)] == [0, 1, 2]


@pytest.mark.parametrize(
    ("answer", "attempts", "cause"),
    [
        (500, 3, "status"),
        (408, 3, "status"),
        (404, 1, "status"),
        (403, 2, "blocked"),
        (429, 2, "blocked"),
        (Fault.HANG, 3, "timeout"),
        (Fault.REFUSED, 3, "refused"),
        (Fault.RESET, 3, "connection"),
        (Fault.CUT, 3, "connection"),
    ],
)
def test_a_response_spends_one_budget_and_fails_with_its_cause(answer, attempts, cause):
    web = FakeWeb({f"{A}/": page("home", "/bad", "/good"), f"{A}/bad": answer, f"{A}/good": page("good")})
    result = web.crawl(titles_spider(f"{A}/", max_retries=2, max_blocked_retries=1))
    assert web.fetched.count(f"{A}/bad") == attempts
    assert titles(result) == ["good", "home"]
    assert [(f.url, f.cause, f.parent, f.depth) for f in result.failures] == [(f"{A}/bad", cause, f"{A}/", 1)]
    assert result.stats.failures == {cause: 1}


@pytest.mark.parametrize(
    ("fault", "idempotent", "attempts"),
    [(500, None, 1), (Fault.HANG, None, 1), (Fault.REFUSED, None, 2), (429, None, 2), (500, True, 2)],
)
def test_a_post_that_may_have_been_acted_on_is_not_sent_again(fault, idempotent, attempts):
    class Poster(Titles):
        def start_requests(self):
            yield trawl.Request(f"{A}/order", json={"n": 1}, idempotent=idempotent)

    web = FakeWeb({f"{A}/order": [fault, "done"]})
    web.crawl(Poster())
    assert len(web.fetched) == attempts


def test_allowed_response_codes_reach_the_callback():
    web = FakeWeb({f"{A}/{status}": Reply(page(status), status) for status in (200, 403, 404)})
    result = web.crawl(titles_spider(*web.pages, allowed_response_codes=[403, 404]))
    assert titles(result) == ["403", "404"]
    assert causes(result) == ["status"]


def test_autothrottle_follows_latency_and_errors_never_speed_it_up():
    starts = [f"{A}/{n}" for n in range(16)]
    web = FakeWeb(
        dict.fromkeys(starts[:10], "page") | {starts[13]: Reply(status=503, latency=0.1)}, latency=0.1
    )
    web.pages.update({url: Reply("page", latency=1) for url in starts[:10]})
    throttle = trawl.AutoThrottle(start_delay=9, max_delay=60, target_concurrency=0.5)
    web.crawl(titles_spider(*starts, autothrottle=throttle, max_retries=0))
    waits = gaps(web.hits)
    assert waits[:4] == [9, 5.5, 3.75, 2.875]
    assert waits[10:14] == pytest.approx([waits[10]] * 4)
    assert waits[14] == pytest.approx(2 * waits[13])


def test_the_dev_cache_replays_with_no_network_and_no_delay():
    pages = {
        f"{A}/": page("home", "/old", "/blocked"),
        f"{A}/old": Reply.redirect("/new"),
        f"{A}/new": page("new"),
    }
    spider = titles_spider(f"{A}/", dev_cache=True, host_delay=5, max_blocked_retries=0)
    FakeWeb({**pages, f"{A}/blocked": 403}).crawl(spider, crawl_dir="state")
    web = FakeWeb({f"{A}/blocked": page("let in")})
    result = web.crawl(spider, crawl_dir="state")
    assert [(hit.url, hit.start) for hit in web.hits] == [(f"{A}/blocked", 0)]
    assert titles(result) == ["home", "let in", "new"]
    assert result.stats.cache_hits == 3


def test_allowed_domains_cover_subdomains_and_any_port():
    links = ["https://www.a.example/", "https://a.example:8443/", "https://nota.example/", f"{B}/"]
    web = FakeWeb({f"{A}/": page("home", *links)})
    result = web.crawl(titles_spider(f"{A}/", allowed_domains=["A.example"]))
    assert sorted(web.fetched) == sorted([f"{A}/", *links[:2]])
    assert result.stats.offsite == 2
    assert on(web, B) == []


def test_endless_paths_and_urls_fail_at_once():
    web = FakeWeb({f"{A}/": page("home", "/a/b" * 9 + "/", "/a/b" * 8, "/?" + "x" * 17_000)})
    result = web.crawl(titles_spider(f"{A}/"))
    assert web.fetched == [f"{A}/", A + "/a/b" * 8]
    assert result.stats.failures == {"url": 2, "status": 1}


@pytest.mark.parametrize("slow", [A, B])
def test_a_link_that_one_start_url_may_not_follow_is_open_to_another(slow):
    www = "https://www.b.example"
    web = FakeWeb(
        {
            f"{A}/": page("a", f"{www}/p"),
            f"{B}/": Reply.redirect(f"{www}/"),
            f"{www}/": page("b", "/p"),
            f"{www}/p": page("p"),
        },
        latency=lambda url: 9 if url == f"{slow}/" else 1,
    )
    assert titles(web.crawl(titles_spider(A, B, scope=trawl.CrawlScope.SAME_HOST))) == ["a", "b", "p"]
