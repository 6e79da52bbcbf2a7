"""Promises that hold for any site, any passing faults, any interruptions and any order of tasks."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import trio
from hypothesis import given, settings
from hypothesis import strategies as st
from interruptions import copy_as_if_killed, interruptions, latencies, moments, pools, through, web_for
from web import gaps, most_at_once, page, titles, titles_spider

import trawl
from trawl.testing import FakeWeb, Reply, run
from trawl.testing.strategies import fault_schedules, sites

text = st.text(max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3),
    max_leaves=6,
)


@given(st.data(), sites(), latencies, interruptions, pools, st.random_module())
def test_interruptions_and_passing_faults_change_no_item(data, site, latencies, interruptions, pool, _):
    robots = {url[: url.index("/", 8)] + "/robots.txt" for url in site.pages}
    web = web_for(site, latencies, data.draw(fault_schedules([*site.pages, *robots])))
    result, written = run(through, interruptions, titles_spider(site.start, **pool), web)
    assert titles(result) == sorted(site.depths())
    assert written == list(result.items)
    assert result.stats.items == len(written)
    assert result.stats.pending == 0


@settings(max_examples=settings().max_examples // 4)
@given(sites(max_pages=6), latencies, pools, st.random_module())
def test_a_kill_after_any_commit_loses_and_repeats_nothing(site, latencies, pool, _):
    class Killer(trio.abc.Instrument):
        size = 0

        def after_task_step(self, task):
            log = folder / "live/state.sqlite3-wal"
            if log.exists() and log.stat().st_size > self.size:
                self.size = log.stat().st_size
                copy_as_if_killed(log.parent, copy := folder / str(self.size))
                killed[copy] = output.read_bytes()

    async def watched():
        trio.lowlevel.add_instrument(Killer())
        await trawl.CrawlerEngine(spider, web.sessions(), folder / "live", output=output).crawl()

    spider, web, killed = titles_spider(site.start, **pool), web_for(site, latencies), {}
    with tempfile.TemporaryDirectory() as name:
        folder, output = Path(name), Path(name, "items.jsonl")
        run(watched)
        assert len(killed) > 2
        for copy, written in killed.items():
            output.write_bytes(written)
            web.crawl(spider, crawl_dir=copy, output=output)
            assert sorted(json.loads(line)["title"] for line in output.read_text().splitlines()) == sorted(
                site.depths()
            )


@given(sites(), latencies, st.lists(st.tuples(st.just("pause"), moments)), pools, st.random_module())
def test_pauses_fetch_no_page_twice(site, latencies, pauses, pool, _):
    web = web_for(site, latencies)
    run(through, pauses, titles_spider(site.start, **pool), web)
    assert Counter(url for url in web.fetched if url in site.links) == dict.fromkeys(site.depths(), 1)


@given(
    st.data(),
    sites(),
    latencies,
    pools,
    st.sampled_from([0, 0.5, 3]),
    st.sampled_from([0, 0.25]),
    st.random_module(),
)
def test_no_limit_or_delay_is_ever_broken(data, site, latencies, pool, host_delay, min_delay, _):
    web = web_for(site, latencies, data.draw(fault_schedules(site.pages)))
    cap = data.draw(st.sampled_from([None, 100]))
    web.crawl(titles_spider(site.start, host_delay=host_delay, min_delay=min_delay, max_pages=cap, **pool))
    assert most_at_once(web.hits) <= pool["concurrency"]
    assert min(gaps(web.hits)) >= min_delay - 1e-9
    for host in {hit.url.split("/")[2] for hit in web.hits}:
        hits = [hit for hit in web.hits if hit.url.split("/")[2] == host]
        assert most_at_once(hits) <= pool["per_host"]
        assert min(gaps(hits), default=host_delay) >= host_delay - 1e-9


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(1, 9)), min_size=1, max_size=40),
    pools,
    st.random_module(),
)
def test_no_worker_is_idle_while_a_host_may_start(jobs, pool, _):
    pages = {f"https://host{host}.example/{n}": Reply(latency=wait) for n, (host, wait) in enumerate(jobs)}
    web = FakeWeb(pages)
    web.crawl(titles_spider(*pages, respect_robots=False, **pool))
    for now in {0, *(hit.end for hit in web.hits)}:
        flying = Counter(hit.url.split("/")[2] for hit in web.hits if hit.start <= now < hit.end)
        waiting = {hit.url.split("/")[2] for hit in web.hits if hit.start > now}
        assert flying.total() == pool["concurrency"] or all(
            flying[host] == pool["per_host"] for host in waiting
        )


@given(sites(redirects=False), latencies, interruptions, pools, st.integers(0, 12), st.random_module())
def test_max_pages_is_exact(site, latencies, interruptions, pool, cap, _):
    web = web_for(site, latencies)
    result, _ = run(through, interruptions, titles_spider(site.start, max_pages=cap, **pool), web)
    reachable = {site.start, *(link for links in site.links.values() for link in links)}
    assert len(set(web.fetched)) == result.stats.pages == min(cap, len(reachable))
    assert result.reason == ("max_pages" if cap < len(reachable) else "finished") or cap == 0


@given(sites(), latencies, interruptions, pools, st.integers(0, 30), st.random_module())
def test_max_items_is_exact(site, latencies, interruptions, pool, cap, _):
    class Three(trawl.Spider):
        def parse(self, response):
            yield from ({"url": response.url, "n": n} for n in range(3))
            yield response.follow_all()

    spider = Three(start_urls=site.start, config=trawl.CrawlConfig(max_items=cap, **pool))
    result, written = run(through, interruptions, spider, web_for(site, latencies))
    assert len(result.items) == len({str(item) for item in written}) == min(cap, 3 * len(site.depths()))


@given(sites(), latencies, interruptions, pools, st.integers(0, 5), st.random_module())
def test_reach_under_max_depth_does_not_depend_on_timing(site, latencies, interruptions, pool, depth, _):
    class Depths(trawl.Spider):
        def parse(self, response):
            yield {"url": response.url, "depth": response.depth}
            yield response.follow_all()

    spider = Depths(start_urls=site.start, config=trawl.CrawlConfig(max_depth=depth, **pool))
    result, _ = run(through, interruptions, spider, web_for(site, latencies))
    assert sorted((item["url"], item["depth"]) for item in result.items) == sorted(site.depths(depth).items())


@given(
    st.fixed_dictionaries(
        {
            "method": st.sampled_from(["GET", "POST", "PURGE"]),
            "body": st.binary(max_size=20),
            "meta": st.dictionaries(text, values, max_size=3),
            "headers": st.dictionaries(st.sampled_from(["X-A", "Accept"]), st.text("abé 😀", max_size=5)),
            "priority": st.integers(-(2**40), 2**40),
            "dont_filter": st.booleans(),
            "idempotent": st.booleans(),
        }
    ),
    st.dictionaries(text, values, max_size=3),
)
def test_requests_and_checkpoints_survive_a_round_trip(fields, state):
    sent, back = trawl.Request("https://a.example/next", callback="second", **fields), []

    class Pausing(trawl.Spider):
        start_urls = "https://a.example/"

        def parse(self, response):
            self.state.update(state)
            engine.request_pause()
            yield sent

        def second(self, response):
            back.extend([response.request, self.state])

    web = FakeWeb({"https://a.example/": page("home"), "https://a.example/next": page("next")})
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            run((engine := trawl.CrawlerEngine(Pausing(), web.sessions(), folder)).crawl)
    assert back == [sent, state]


@given(sites(), latencies, st.integers(0, 6), st.random_module())
def test_the_three_front_ends_reach_the_same_pages(site, latencies, depth, _):
    async def reach():
        sessions = web_for(site, latencies).sessions()
        spider = await trawl.CrawlerEngine(titles_spider(site.start, max_depth=depth), sessions).crawl()
        source = trawl.CrawlSource(site.start, session_manager=sessions)
        pages = await source.scope(trawl.CrawlScope.allowlist("example")).depth(depth).crawl()
        async with trawl.WXPathEngine(session_manager=sessions) as engine:
            values = engine.run(f"url('{site.start}', follow=//a/@href)//title/text()", depth)
            return (
                titles(spider),
                sorted(each.title for each in pages.items),
                sorted([v async for v in values]),
            )

    assert run(reach) == (sorted(site.depths(depth)),) * 3
