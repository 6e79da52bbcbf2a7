"""Hosts that go down are waited for, and pages that are simply broken are not."""

import json
import logging
import subprocess
import threading

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st
from interruptions import Watched, moments, pools, through
from web import (
    Answer,
    Titles,
    causes,
    cli,
    command,
    gaps,
    most_at_once,
    page,
    titles,
    titles_spider,
    wait_until,
)

import trawl
from trawl.testing import FakeWeb, Fault, Reply, run
from trawl.testing.strategies import sites

A, B = "https://a.example", "https://b.example"
TROUBLES = [Fault.RESET, Fault.REFUSED, Fault.HANG, Fault.CUT, 500, 503, 429, 403]


def with_outage(pages, start, end, answer):
    """Every URL, robots.txt included, gets `answer` from `start` until `end`."""
    robots = {url[: url.index("/", 8)] + "/robots.txt": 404 for url in pages}
    return {
        url: lambda hit, body=body: answer if start <= hit.start < end else body
        for url, body in {**robots, **pages}.items()
    }


def catalogue(count, origin=A):
    pages = {f"{origin}/{n}": page(n) for n in range(count - 1)}
    return {f"{origin}/": page("home", *pages), **pages}


def listing(count, origin=A):
    return {f"{origin}/{n or ''}": page(n, *[f"/{n + 1}"][: count - n - 1]) for n in range(count)}


@pytest.mark.parametrize("answer", TROUBLES)
@pytest.mark.parametrize("max_retries", [0, 3])
def test_a_host_that_is_down_is_probed_gently_and_loses_no_page(answer, max_retries):
    web = FakeWeb(with_outage(catalogue(150), 1, 200, answer), latency=0.1)
    result = web.crawl(titles_spider(A, max_retries=max_retries, max_blocked_retries=max_retries))
    assert len(result.items) == 150
    assert result.unmet == []
    assert sum(1 <= hit.start < 200 for hit in web.hits) < 35
    assert web.hits[-1].end < 265


@pytest.mark.parametrize("length", [2, 4, 5, 6, 45, 590])
@pytest.mark.parametrize("answer", [Fault.HANG, 502, Reply(status=429, headers={"Retry-After": "2"})])
def test_a_listing_with_one_pending_page_outlasts_an_outage(answer, length):
    web = FakeWeb(with_outage(listing(6), 2.5, 2.5 + length, answer), latency=1)
    assert len(web.crawl(titles_spider(A)).items) == 6


def test_broken_pages_fail_within_their_own_retries_and_cost_no_wait():
    pages = catalogue(100) | {f"{A}/{n}": 500 for n in range(20, 60)}
    result = (web := FakeWeb(pages, latency=0.1)).crawl(titles_spider(A))
    assert causes(result) == ["status"] * 40
    assert {web.fetched.count(f"{A}/{n}") for n in range(20, 60)} == {4}
    assert web.hits[-1].end < 30


def test_a_probe_whose_own_url_has_broken_does_not_make_the_host_look_down():
    pages = catalogue(30) | {f"{A}/{n}": 500 for n in range(6)} | {f"{A}/": [catalogue(30)[f"{A}/"], 403]}
    result = (web := FakeWeb(pages, latency=0.1)).crawl(titles_spider(A, per_host=1))
    assert len(result.items) == 24
    assert web.hits[-1].end < 300


def test_a_probe_repeats_nothing_that_could_have_an_effect():
    class Orders(Titles):
        def start_requests(self):
            yield trawl.Request(f"{A}/order", json={})
            yield trawl.Request(f"{A}/next", dont_filter=True)
            yield trawl.Request(f"{A}/broken")

    web = FakeWeb({f"{A}/order": "done", f"{A}/next": "one", f"{A}/broken": 500})
    web.crawl(Orders())
    assert sorted(set(web.fetched)) == [f"{A}/broken", f"{A}/next", f"{A}/order"]
    assert len(web.fetched) == 2 + 4


def test_hosts_that_never_answered_get_no_patience():
    dead = {f"https://dead{n}.example/robots.txt": Fault.REFUSED for n in range(30)}
    web = FakeWeb(catalogue(3) | dead, latency=0.1)
    result = web.crawl(titles_spider(A, *(url.removesuffix("robots.txt") for url in dead)))
    assert causes(result) == ["refused"] * 30
    assert web.hits[-1].end < 15
    assert result.unmet == []


@pytest.mark.parametrize("respect_robots", [True, False])
def test_new_hosts_are_waited_for_while_our_own_network_is_down(respect_robots):
    others = {f"https://host{n}.example/": page(n) for n in range(20)}
    web = FakeWeb(with_outage({f"{A}/": page("home", *others), **others}, 2.5, 100, Fault.REFUSED), latency=1)
    result = web.crawl(titles_spider(A, concurrency=2, respect_robots=respect_robots))
    assert len(result.items) == 21


def test_when_patience_ends_the_rest_fail_unsent_and_the_run_is_unmet(caplog):
    web = FakeWeb(with_outage(catalogue(200), 1, 1e9, 503), latency=0.1)
    with caplog.at_level(logging.INFO, "trawl"):
        result = web.crawl(titles_spider(A, patience=60))
    assert 60 < web.hits[-1].start < 70
    assert sum(hit.start > 1 for hit in web.hits) < 30
    assert len(result.items) + len(result.failures) == 200
    assert result.failures[0].message.startswith(
        "a.example was still down after 60 s. The server answered HTTP 503"
    )
    assert len(result.unmet) == 1
    assert "beyond patience" in result.unmet[0]
    assert "a.example is down" in caplog.text


def test_no_patience_does_not_wait():
    web = FakeWeb(with_outage(catalogue(30), 0.15, 100, 503), latency=0.1)
    result = web.crawl(titles_spider(A, patience=0))
    assert len(result.failures) == 29
    assert result.unmet[0].startswith("29 of 30 pages were blocked or failed.")


def test_one_host_that_is_down_does_not_delay_another():
    web = FakeWeb(with_outage(catalogue(50), 0.15, 300, Fault.HANG) | listing(30, B), latency=0.1)
    web.crawl(titles_spider(A, B))
    assert max(hit.end for hit in web.hits if hit.url.startswith(B)) < 5


def test_hosts_that_hang_do_not_take_the_whole_pool():
    pages = listing(30, B)
    for origin in (A, "https://c.example"):
        pages |= dict.fromkeys(catalogue(40, origin), Fault.HANG) | {
            f"{origin}/": catalogue(40, origin)[f"{origin}/"]
        }
    web = FakeWeb(pages, latency=0.05)
    web.crawl(titles_spider(A, "https://c.example", B))
    assert max(hit.end for hit in web.hits if hit.url.startswith(B)) < 5


def test_a_pause_does_not_wait_for_a_callback_whose_fetch_waits_for_a_host():
    class Fetching(trawl.Spider):
        start_urls = f"{A}/"

        async def parse(self, response):
            yield {"title": (await self.fetch(f"{A}/0")).css("title::text").get()}

    async def twice():
        engine = trawl.CrawlerEngine(Fetching(config=trawl.CrawlConfig(max_time=50)), web.sessions(), "state")
        first, paused_at = await engine.crawl(), trio.current_time()
        await trio.sleep_until(300)
        return first, paused_at, await engine.crawl()

    web = FakeWeb(with_outage(catalogue(2), 1.5, 200, 503), latency=1)
    first, paused_at, second = run(twice)
    assert first.paused
    assert paused_at < 55
    assert titles(second) == ["0"]


def test_retry_after_on_a_blocked_200_is_obeyed():
    web = FakeWeb({f"{A}/": [Reply("captcha", headers={"Retry-After": "30"}), page("home")]})
    web.crawl(Titles(start_urls=A, is_blocked=lambda response: "captcha" in response.text))
    assert gaps(web.hits[1:]) == [30]


def test_quick_challenge_pages_do_not_speed_autothrottle_up():
    starts = [f"{A}/{n}" for n in range(4)]
    web = FakeWeb(dict.fromkeys(starts, Reply("captcha", latency=0.01)))
    config = trawl.CrawlConfig(autothrottle=trawl.AutoThrottle(start_delay=2), max_blocked_retries=0)
    web.crawl(
        Titles(start_urls=starts, config=config, is_blocked=lambda response: "captcha" in response.text)
    )
    assert min(gaps(web.hits)) == pytest.approx(2)


@settings(max_examples=settings().max_examples // 2)
@given(
    sites(max_pages=12),
    st.sampled_from([*TROUBLES, Reply(status=503, headers={"Retry-After": "20"})]),
    st.floats(0, 12),
    st.floats(0.1, 590),
    st.lists(st.tuples(st.sampled_from(["die", "pause", "force", "cancel"]), moments), max_size=4),
    pools,
    st.sampled_from([0, 0.5]),
    st.random_module(),
)
def test_no_outage_within_patience_loses_or_repeats_a_page(
    site, answer, start, length, stops, pool, delay, _
):
    class Remembering(Watched):
        """The outage spares a host until the crawl has committed an answer from it."""

        def _answer(self, hit):
            host = hit.url.split("/")[2]
            if hit.url.startswith(f"https://{host}/robots") and host not in known:
                return super()._answer(hit)
            if known.setdefault(host, hit.start + 2) <= hit.start and start <= hit.start < start + length:
                return answer if isinstance(answer, Fault | Reply) else Reply(status=answer)
            return super()._answer(hit)

    def forget_uncommitted_hosts(resuming):
        for host in known.keys() - committed:
            del known[host]

    known, committed = {}, set()
    web = Remembering(site.pages, latency=1)
    spider = titles_spider(site.start, host_delay=delay, **pool)
    spider.on_start = forget_uncommitted_hosts
    spider.on_commit = lambda items: committed.update(item["url"].split("/")[2] for item in items)
    result, written = run(through, stops, spider, web)
    assert titles(result) == sorted(site.depths())
    assert written == list(result.items)
    assert result.unmet == []
    for host in known:
        hits = [hit for hit in web.hits if hit.url.split("/")[2] == host]
        assert most_at_once(hits) <= pool["per_host"]
        if not stops:  # A kill may lose the time of the last request.
            assert min(gaps(hits), default=delay) >= delay - 1e-9


def test_status_and_the_progress_line_name_the_host_that_is_waited_for(serve, capsys):
    is_down = threading.Event()

    def answer(hit):
        if hit.target == "/" and not is_down.is_set() and not server.fetched[1:]:
            is_down.set()
            return page("home", "/a", "/b", "/c")
        return Answer(status=503) if is_down.is_set() else page(hit.target)

    server = serve({"*": answer})
    host = server.url.removeprefix("http://")
    with subprocess.Popen(
        command("site", server.url), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as crawl:
        try:
            wait_until(lambda: f"waiting for {host}, which has been down" in cli("status").stdout)
            assert list(json.loads(cli("status", "--json").stdout)["hosts_down"]) == [host]
        finally:
            is_down.clear()
        items, messages = crawl.communicate()
    assert len(items.splitlines()) == 4
    assert f"{host} is back" in messages
    assert crawl.returncode == 0

    web = FakeWeb(with_outage(catalogue(9), 1.5, 40, 503), latency=1)
    web.crawl(titles_spider(A), progress=True)
    assert "Waiting for a.example (down for " in capsys.readouterr().err


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("gap", [0.3, 2, 10])
def test_a_crawl_gets_through_a_rate_limit_without_retry_after(status, gap):
    def limited(hit):
        if allowed and hit.start - allowed[-1] < gap:
            return status
        allowed.append(hit.start)
        return page("tea")

    allowed, starts = [], [f"{A}/{n}" for n in range(15)]
    result = FakeWeb(dict.fromkeys(starts, limited), latency=0.1).crawl(titles_spider(*starts, max_time=1500))
    assert not result.paused
    assert len(result.items) == 15


@pytest.mark.parametrize("length", [2, 4, 5, 6, 8, 1e9])
def test_a_broad_crawl_loses_no_host_to_our_network_without_saying_so(length):
    pages = {f"https://host{n}.example/": page(n) for n in range(80)}
    result = FakeWeb(with_outage(pages, 1, 1 + length, Fault.REFUSED), latency=0.2).crawl(
        titles_spider(*pages)
    )
    assert bool(result.unmet) == (length > 600)
    assert result.unmet or len(result.items) == 80


def test_a_login_that_an_outage_has_ended_is_made_again():
    class Member(Titles):
        async def login(self, session):
            await session.fetch(f"{A}/login")

        def is_logged_out(self, response):
            return response.status == 401

    def cookie(hit):
        return f"era={hit.start > 5}"

    def for_members(body):
        return lambda hit: (
            Fault.REFUSED if 5 < hit.start < 30 else body if hit.headers["cookie"] == cookie(hit) else 401
        )

    pages = {url: for_members(body) for url, body in listing(8).items()}
    web = FakeWeb({**pages, f"{A}/login": lambda hit: Reply(headers={"Set-Cookie": cookie(hit)})}, latency=1)
    assert len(web.crawl(Member(start_urls=A)).items) == 8


def test_a_rate_limit_is_not_hammered():
    def limited(hit):
        if allowed and hit.start - allowed[-1] < 1:
            return 429
        allowed.append(hit.start)
        return page("tea")

    allowed, starts = [], [f"{A}/{n}" for n in range(60)]
    (web := FakeWeb(dict.fromkeys(starts, limited), latency=0.1)).crawl(titles_spider(*starts))
    assert len(web.fetched) < 3 * 60


def test_a_listing_that_is_cut_short_is_unmet():
    result = FakeWeb(with_outage(listing(99), 50, 1e9, 503), latency=1).crawl(titles_spider(A))
    assert "only way on through a listing" in result.unmet[0]


def test_pages_behind_a_robots_txt_that_cannot_be_read_count_as_lost():
    web = FakeWeb(catalogue(1) | {f"{B}/robots.txt": 503})
    assert "20 of 21 pages were blocked or failed." in web.crawl(titles_spider(A, *catalogue(20, B))).unmet[0]


class FetchesMore(trawl.Spider):
    start_urls = list(catalogue(60))

    async def parse(self, response):
        yield {"title": (await self.fetch(response.url.replace(A, self.other))).css("title::text").get()}


@pytest.mark.parametrize("other", [A, B])
@pytest.mark.parametrize("concurrency", [1, 16])
def test_callbacks_that_fetch_outlast_an_outage(other, concurrency):
    web = FakeWeb(with_outage(catalogue(60) | catalogue(60, B), 0.55, 20, Fault.REFUSED), latency=0.1)
    config = trawl.CrawlConfig(concurrency=concurrency, max_time=300)
    assert len(web.crawl(FetchesMore(other=other, config=config)).items) == 60


def test_losing_the_host_that_callbacks_fetch_from_is_unmet():
    web = FakeWeb(catalogue(60) | with_outage(catalogue(60, B), 0.85, 1e9, 503), latency=0.1)
    assert "beyond patience" in web.crawl(FetchesMore(other=B)).unmet[0]


def test_a_cancelled_fetch_does_not_use_up_its_hosts_turn():
    class Impatient(trawl.Spider):
        start_urls = A
        config = trawl.CrawlConfig(host_delay=10)

        async def parse(self, response):
            for _ in range(20):
                with trio.move_on_after(0.1):
                    await self.fetch("/0")
            await self.fetch("/1")

    (web := FakeWeb(catalogue(3))).crawl(Impatient())
    assert [hit.start for hit in web.hits] == [0, 10, 20]


def test_a_second_pause_does_not_wait_for_on_commit():
    async def hang(items):
        await trio.sleep(5)
        engine.request_pause()
        engine.request_pause()
        await trio.sleep_forever()

    engine = trawl.CrawlerEngine(Titles(start_urls=A, on_commit=hang), FakeWeb(catalogue(2)).sessions())
    assert run(engine.crawl).paused
