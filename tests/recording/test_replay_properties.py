"""A replay gives exactly the recorded crawl's items, whatever that crawl went through."""

import itertools
import json

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st
from interruptions import Watched, interruptions, latencies, pools, through

import trawl
from trawl.testing import FakeWeb, Fault, Reply, run
from trawl.testing.strategies import fault_schedules, sites

limits = st.one_of(
    st.just({}),
    st.fixed_dictionaries({"max_pages": st.integers(1, 12)}),
    st.fixed_dictionaries({"max_items": st.integers(1, 20)}),
    st.fixed_dictionaries({"max_depth": st.integers(0, 4)}),
    st.fixed_dictionaries({"patience": st.sampled_from([0, 5]), "max_retries": st.integers(0, 2)}),
)


class Restless(Watched):
    """No two answers are alike, so a replay must give each request the very one that counted."""

    def __init__(self, site, latencies, faults, outage):
        numbers = itertools.count()
        pages = {
            url: (lambda _, html=answer: f"{html}<b>{next(numbers)}</b>")
            if isinstance(answer, str)
            else answer
            for url, answer in site.pages.items()
        }
        pages["https://host0.example/stock"] = lambda _: {"stock": next(numbers)}
        order = {url: latencies[at % len(latencies)] for at, url in enumerate(pages)}
        super().__init__(pages, latency=lambda url: order.get(url, latencies[0]), faults=faults)
        self._outage = outage

    def _answer(self, hit):
        start, length = self._outage
        is_down = hit.url.startswith("https://host1.") and start <= hit.start < start + length
        return Fault.REFUSED if is_down else super()._answer(hit)


class Everything(trawl.Spider):
    async def parse(self, response, came_from=None):
        number = int(response.css("b::text").get())
        if number % 7 == 3:
            raise trawl.Retry
        item = {"url": response.url, "number": number, "depth": response.depth, "came_from": came_from}
        if number % 3 == 0:
            try:
                item["stock"] = [(await self.fetch("https://host0.example/stock")).json() for _ in range(2)]
            except trawl.FetchError:
                item["stock"] = None
        yield item
        yield response.follow_all(cb_kwargs={"came_from": response.url})
        if number % 4 == 1:
            stock = {"callback": "stock", "errback": "failed", "meta": {"for": response.url}}
            yield trawl.Request("https://host0.example/stock", dont_filter=True, **stock)
            yield trawl.Request("https://host0.example/stock", json={"number": number}, **stock)

    def stock(self, response):
        yield {**response.meta, **response.json(), "method": response.request.method}

    def failed(self, failure):
        yield {"failed": failure.request.meta, "method": failure.request.method}


def in_order(items):
    return sorted(json.dumps(item, sort_keys=True) for item in items)


@settings(max_examples=settings().max_examples // 2)
@given(
    st.data(),
    sites(max_pages=12),
    latencies,
    interruptions,
    pools,
    limits,
    st.tuples(st.sampled_from([0, 2, 9]), st.sampled_from([0, 0, 20, 1000])),
    st.random_module(),
)
def test_a_replay_gives_the_recorded_items(data, site, latencies, interruptions, pool, limit, outage, _):
    robots = {url[: url.index("/", 8)] + "/robots.txt" for url in site.pages}
    faults = data.draw(fault_schedules([*site.pages, *robots, "https://host0.example/stock"], max_in_a_row=6))
    web, silent = Restless(site, latencies, faults, outage), FakeWeb({})

    def spider():
        return Everything(start_urls=site.start, config=trawl.CrawlConfig(**pool, **limit))

    async def replay(folder):
        started = trio.current_time()
        result = await trawl.CrawlerEngine(spider(), silent.sessions(), folder, replay="last").crawl()
        return result, trio.current_time() - started

    async def record():
        return await through(interruptions, spider(), web, afterwards=replay, record=True)

    recorded, (replayed, seconds) = run(record)
    assert in_order(replayed.items) == in_order(recorded.items)
    assert "not_recorded" not in replayed.stats.failures
    assert silent.hits == []
    assert seconds < 1 + 0.05 * replayed.stats.pages * 8  # Only commits linger.


@pytest.mark.parametrize(
    "answers",
    [
        [500, 500, 500, 429],
        [429, 429, 429, 500],
        ["again", 429, 429, 429],
        [500, "again", 500, 403, 403, 403],
    ],
)
@pytest.mark.parametrize("patience", [0, 600])
def test_a_page_that_took_its_last_retry_is_in_the_replay(answers, patience):
    class Picky(trawl.Spider):
        start_urls = "https://a.example/"
        config = trawl.CrawlConfig(patience=patience)

        def parse(self, response):
            if response.text == "again":
                raise trawl.Retry
            yield {"text": response.text}

    web = FakeWeb({"https://a.example/": [*answers, "good"]})
    recorded = web.crawl(Picky(), crawl_dir="crawl", record=True)
    replayed = FakeWeb({}).crawl(Picky(), crawl_dir="crawl", replay="last")
    assert list(replayed.items) == list(recorded.items) == [{"text": "good"}]


@pytest.mark.parametrize("slow", ["/one", "/two", "/tea"])
def test_of_two_redirects_to_a_page_that_has_failed_the_same_one_counts_in_a_replay(slow):
    class Ordering(trawl.Spider):
        start_urls = ["https://a.example/tea", "https://a.example/one", "https://a.example/two"]

        def parse(self, response):
            yield trawl.Request("https://a.example/order", json=response.text, callback=self.ordered)

        def ordered(self, response):
            yield {"ordered": response.request.body.decode()}

    moved = Reply.redirect("/tea")
    pages = {"/one": moved, "/two": moved, "/tea": [404, "green", "black"], "/order": "done"}
    web = FakeWeb(
        {f"https://a.example{path}": answer for path, answer in pages.items()},
        latency=lambda url: 1.5 if url.endswith(slow) else 1,
    )
    recorded = web.crawl(Ordering(), crawl_dir="crawl", record=True)
    replayed = FakeWeb({}).crawl(Ordering(), crawl_dir="crawl", replay="last")
    assert len(recorded.items) == 1
    assert list(replayed.items) == list(recorded.items)
    assert replayed.stats.failures == recorded.stats.failures


def test_a_link_that_came_before_a_redirect_to_its_url_does_so_in_a_replay():
    class Following(trawl.Spider):
        start_urls = ["https://a.example/", "https://a.example/slow"]

        def parse(self, response):
            yield {"url": response.url, "depth": response.depth}
            yield response.follow_all()

    pages = {
        "/": '<a href="/shop">shop</a>',
        "/shop": '<a href="/moved">moved</a>',
        "/slow": Reply.redirect("/moved"),
        "/moved": Reply.redirect("/tea"),
        "/tea": "tea",
    }
    web = FakeWeb(
        {f"https://a.example{path}": answer for path, answer in pages.items()},
        latency=lambda url: 10 if url.endswith("/slow") else 0,
    )
    recorded = web.crawl(Following(), crawl_dir="crawl", record=True)
    replayed = FakeWeb({}).crawl(Following(), crawl_dir="crawl", replay="last")
    assert {"url": "https://a.example/tea", "depth": 2} in recorded.items
    assert in_order(replayed.items) == in_order(recorded.items)


def test_a_page_that_was_never_sent_takes_no_place_under_max_pages_in_a_replay():
    class Following(trawl.Spider):
        start_urls = "https://a.example/"
        config = trawl.CrawlConfig(max_pages=3, max_retries=0, patience=0, timeout=200)

        def parse(self, response):
            yield {"url": response.url}
            yield response.follow_all()

    pages = {
        "https://a.example/": '<a href="https://b.example/early">early</a> <a href="/slow">slow</a>',
        "https://a.example/slow": '<a href="https://b.example/late">late</a>',
        "https://b.example/robots.txt": [500, ""],
        "https://b.example/late": "late",
    }
    web = FakeWeb(pages, latency=lambda url: 100 if url.endswith("/slow") else 0)
    recorded = web.crawl(Following(), crawl_dir="crawl", record=True)
    replayed = FakeWeb({}).crawl(Following(), crawl_dir="crawl", replay="last")
    assert (len(recorded.items), recorded.stats.failures) == (3, {"robots": 1})
    assert in_order(replayed.items) == in_order(recorded.items)
    assert (replayed.stats.pages, replayed.stats.failures) == (3, {"robots": 1})


def test_a_host_without_a_robots_txt_replays_although_it_was_down_after_a_resume():
    class Pausing(trawl.Spider):
        start_urls = "https://a.example/"
        config = trawl.CrawlConfig(patience=0, max_retries=0)

        def parse(self, response):
            first.request_pause()
            yield {"url": response.url}
            yield response.follow_all()

    up = FakeWeb({"https://a.example/": '<a href="/later">later</a>'})
    down = FakeWeb({"https://a.example/robots.txt": Fault.REFUSED})
    first = trawl.CrawlerEngine(Pausing(), up.sessions(), "crawl", record=True)
    assert run(first.crawl).paused
    recorded = run(trawl.CrawlerEngine(Pausing(), down.sessions(), "crawl", record=True).crawl)
    replayed = run(trawl.CrawlerEngine(Pausing(), FakeWeb({}).sessions(), "crawl", replay="last").crawl)
    assert list(replayed.items) == list(recorded.items) == [{"url": "https://a.example/"}]
