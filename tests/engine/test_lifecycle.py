"""A crawl inside someone's own trio program: stopping, stalling, pausing and resuming."""

import gc
import json
import os
import tempfile
from collections import Counter
from pathlib import Path

import pytest
import trio
from web import Answer, Titles, page, titles_spider

import trawl
from trawl.testing import FakeWeb, Reply


def wide(count, delay=0.0):
    leaves = {f"/{n}": Answer(page(f"leaf {n}"), delay=delay) for n in range(count)}
    return {"/": page("home", *leaves), **leaves}


def tasks():
    def count(task):
        return 1 + sum(count(child) for nursery in task.child_nurseries for child in nursery.child_tasks)

    return count(trio.lowlevel.current_root_task())


async def assert_nothing_is_left(server, tasks_before):
    await trio.sleep(0.1)  # for the server to read what was sent before the stop
    hits = len(server.hits)
    await trio.sleep(0.3)
    assert len(server.hits) == hits < 300
    assert tasks() == tasks_before
    assert os.listdir(".") == os.listdir(tempfile.gettempdir()) == []


async def test_break_stops_the_crawl_and_leaves_nothing(serve):
    server, before = serve(wide(1000, 0.01)), tasks()
    async with trawl.CrawlerEngine(titles_spider(server.url)).stream() as run:
        async for _ in run:
            if run.stats.items > 10:
                break
    assert run.result.reason == "stopped"
    assert run.result.paused is False
    await assert_nothing_is_left(server, before)


async def test_an_outer_timeout_stops_the_crawl_and_leaves_nothing(serve):
    server, before = serve(wide(1000, 30)), tasks()
    with trio.move_on_after(0.5) as scope:
        await trawl.CrawlerEngine(titles_spider(server.url)).crawl()
    assert scope.cancelled_caught
    await assert_nothing_is_left(server, before)


async def test_a_finished_crawl_closes_every_file(serve):
    server = serve(wide(30))
    gc.collect()
    before = set(os.listdir("/dev/fd"))
    await trawl.CrawlerEngine(titles_spider(server.url), crawl_dir="state", output="out.jsonl").crawl()
    with trio.fail_after(10):  # the server's ends close in its own threads
        while len(os.listdir("/dev/fd")) > len(before):
            await trio.sleep(0.02)
    assert len(server.fetched) == 31


async def test_a_stalled_reader_stalls_the_crawl(serve):
    server = serve(wide(600))
    async with trawl.CrawlerEngine(titles_spider(server.url)).stream() as run:
        first = await anext(run)
        await trio.sleep(1)
        assert len(server.fetched) <= 1 + 100 + 16
        rest = [item async for item in run]
    assert len({item["url"] for item in [first, *rest]}) == 601
    assert run.result.reason == "finished"


async def test_two_crawls_at_once_do_not_touch_each_other(serve):
    server = serve({**wide(40), "/": Answer(wide(40)["/"], headers=["Set-Cookie: seen=1"])})
    sessions, results = trawl.SessionManager(), []

    async def one(pause):
        engine = trawl.CrawlerEngine(titles_spider(server.url), sessions)
        async with engine.stream() as run:
            async for _ in run:
                if pause:
                    engine.request_pause()
        results.append(run.result)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(one, False)
        nursery.start_soon(one, True)
    assert sorted(result.reason for result in results) == ["finished", "paused"]
    assert max(len(result.items) for result in results) == 41
    assert [hit.headers.get("cookie") for hit in server.hits if hit.target == "/"] == [None, None]


@pytest.mark.parametrize("crawl_dir", [None, "state"])
async def test_a_pause_and_a_resume_give_every_item_once_and_fetch_no_page_twice(serve, crawl_dir):
    server, seen = serve(wide(80, 0.01)), []
    checkpoint = Path(crawl_dir or ".trawl/titles", "checkpoint.json")
    engine = trawl.CrawlerEngine(titles_spider(server.url), crawl_dir=crawl_dir)
    async with engine.stream() as run:
        async for item in run:
            seen.append(item["url"])
            if len(seen) == 10:
                engine.request_pause()
    assert run.result.paused
    assert len(seen) == len(server.fetched) < 81
    assert json.loads(checkpoint.read_text())["stats"]["items"] == len(seen)

    async with trawl.CrawlerEngine(titles_spider(server.url), crawl_dir=crawl_dir).stream() as run:
        seen += [item["url"] async for item in run]
    assert len(seen) == len(set(seen)) == 81
    assert max(Counter(server.fetched).values()) == 1
    assert run.stats.items == 81
    assert run.stats.requests == 81
    assert run.stats.statuses == {200: 81}
    assert sorted(item["url"] for item in run.result.items) == sorted(seen)
    assert not checkpoint.exists()
    assert os.listdir(".") == ([crawl_dir] if crawl_dir else [])


async def test_a_second_pause_cancels_the_fetches_and_they_stay_pending(autojump_clock):
    web = FakeWeb({"https://a.example/": [Reply(latency=20), page("home")]})
    engine = trawl.CrawlerEngine(titles_spider("https://a.example/"), web.sessions(), "state")

    async def pause_twice():
        for _ in range(2):
            await trio.sleep(1)
            engine.request_pause()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(pause_twice)
        result = await engine.crawl()
    assert result.paused is True
    assert result.stats.pending == 1
    assert trio.current_time() == 2
    assert [item["title"] for item in (await engine.crawl()).items] == ["home"]


async def test_a_pause_while_seeding_loses_no_seed(autojump_clock):
    class Slow(Titles):
        async def start_requests(self):
            for n in range(10):
                await trio.sleep(1)
                yield trawl.Request(f"https://a.example/{n % 5}", dont_filter=True)
                if n == 3 and not self.state:
                    self.state["paused"] = True
                    engine.request_pause()

    web = FakeWeb({f"https://a.example/{n}": page(n) for n in range(5)})
    engine = trawl.CrawlerEngine(Slow(), web.sessions(), "state")
    assert (await engine.crawl()).paused
    assert len((await engine.crawl()).items) == len(web.fetched) == 10


async def test_a_resume_skips_the_start_requests_and_restores_state_and_cookies(autojump_clock):
    events = []

    class Counting(trawl.Spider):
        state = {"pages": 0}

        def start_requests(self):
            events.append("seeded")
            yield "https://a.example/"

        def on_start(self, resuming):
            events.append((resuming, dict(self.state)))

        def parse(self, response):
            self.state["pages"] += 1
            engine.request_pause()
            yield response.follow_all()

        async def on_close(self, result):
            events.append(result.reason)

    web = FakeWeb({"https://a.example/": Reply(page("home", "/b"), headers={"Set-Cookie": "k=v"})})
    for _ in range(2):
        engine = trawl.CrawlerEngine(Counting(), web.sessions())
        await engine.crawl()
    assert events == [(False, {"pages": 0}), "seeded", "paused", (True, {"pages": 1}), "finished"]
    assert web.hits[-1].headers["cookie"] == "k=v"
    assert Counting.state == {"pages": 0}


async def test_what_a_reader_left_unread_comes_first_in_the_next_stream(autojump_clock):
    web = FakeWeb({f"https://a.example{path}": route for path, route in wide(5).items() if path == "/"})
    web.pages.update({f"https://a.example/{n}": page(n) for n in range(5)})
    engine = trawl.CrawlerEngine(titles_spider("https://a.example/"), web.sessions(), "state")
    async with engine.stream() as run:
        first = await anext(run)
        await trio.sleep(10)
    async with engine.stream() as run:
        rest = [item async for item in run]
    assert len({item["url"] for item in [first, *rest]}) == 1 + len(rest) == len(web.fetched) == 6


async def test_a_result_outlives_the_next_crawl(autojump_clock):
    web = FakeWeb({"https://a.example/": [page("first"), page("second")]})
    engine = trawl.CrawlerEngine(titles_spider("https://a.example/"), web.sessions(), "state")
    results = [await engine.crawl(), await engine.crawl()]
    assert [[item["title"] for item in result.items] for result in results] == [["first"], ["second"]]


async def test_errors_come_out_of_a_stream_as_themselves(autojump_clock):
    class Broken(Titles):
        def start_requests(self):
            yield "https://a.example/"
            raise KeyError("no more")

    web = FakeWeb({"https://a.example/": page("home")})
    with pytest.raises(KeyError, match="no more"):
        async with trawl.CrawlerEngine(Broken(), web.sessions()).stream() as run:
            async for _ in run:
                pass
    with pytest.raises(ZeroDivisionError):
        async with trawl.CrawlerEngine(titles_spider("https://a.example/"), web.sessions()).stream():
            raise ZeroDivisionError


async def test_a_stream_outside_its_block_shows_the_fix():
    with pytest.raises(trawl.TrawlError, match=r"async with engine\.stream"):
        async for _ in trawl.CrawlerEngine(titles_spider()).stream():
            pass


async def test_a_cancellation_on_the_last_page_leaves_the_result_for_the_next_run(serve):
    class Last(Titles):
        def on_scraped_item(self, item):
            scope.cancel()
            return item

    server = serve({"/": page("home")})
    engine = trawl.CrawlerEngine(Last(start_urls=server.url), crawl_dir="state")
    with trio.CancelScope() as scope:
        await engine.crawl()
    result = await engine.crawl()
    assert scope.cancelled_caught is True
    assert len(result.items) == 1
    assert server.fetched == ["/"]


def test_the_progress_bar_ends_at_max_pages(capsys):
    leaves = {f"https://a.example/{n}": page(n) for n in range(200)}
    web = FakeWeb({"https://a.example/": page("home", *leaves), **leaves})
    spider = titles_spider("https://a.example/", max_pages=8, host_delay=1, max_time=4.5)
    assert web.crawl(spider, progress=True).stats.pages == 4
    assert "[########--------] 4 pages, 197 pending" in capsys.readouterr().err


def test_a_start_url_that_is_out_of_scope_is_logged_without_its_secret(caplog):
    FakeWeb({}).crawl(titles_spider("https://b.example/?api_key=hush", allowed_domains="a.example"))
    assert "https://b.example/?api_key=*** is outside" in caplog.text


def test_a_lapsed_login_is_reported_without_the_secret_in_its_url(caplog):
    class Guest(Titles):
        def is_logged_out(self, response):
            return True

    url = "https://a.example/?api_key=hush"
    result = FakeWeb({url: page("login")}).crawl(Guest(start_urls=url))
    assert "api_key=***" in result.error
    assert "hush" not in caplog.text
