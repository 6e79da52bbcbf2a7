"""Recording a crawl, and running today's code on it."""

import contextlib
import hashlib
import json
import os
import random
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest
import trio
from web import Answer, cli, command, page, redirect, titles, titles_spider, wait_until

import trawl
from trawl.testing import FakeWeb, Fault, Reply, run

A = "https://a.example"
SHOP = """
import pathlib, trawl

class Shop(trawl.Spider):
    start_urls = ["{origin}/"]
    config = trawl.CrawlConfig(item_key="name")

    def parse(self, response):
        yield response.follow_all(callback="tea")

    def tea(self, response):
        yield {{"name": response.css("h1::text").get(), "price": response.css("b::text").get()}}

    def on_commit(self, items):
        with open("delivered", "a") as file:
            print(len(items), file=file)

    def on_close(self, result):
        with open("delivered", "a") as file:
            print("closed", file=file)
"""


def teas(count, price="<b>4.50</b>"):
    pages = {f"/{n}": f"<h1>Tea {n}</h1>{price}" for n in range(count)}
    return {"/": page("shop", *pages), **pages}


@pytest.fixture
def shop(serve):
    server = serve(teas(6))
    Path("shop.py").write_text(SHOP.format(origin=server.url))
    return server


def edit(old, new):
    Path("shop.py").write_text(Path("shop.py").read_text().replace(old, new))


def items(done):
    return sorted((json.loads(line) for line in done.stdout.splitlines()), key=str)


def files():
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in Path().rglob("*") if path.is_file()}


def replay(spider, which="last", **options):
    silent = FakeWeb({})
    result = silent.crawl(spider, crawl_dir="crawl", replay=which, **options)
    assert silent.hits == []
    return result


def test_a_mended_spider_is_tried_on_both_nights_and_nothing_changes(shop):
    assert cli("run", "shop.py", "--record").returncode == 0
    shop.routes.update(teas(6, "<i>5.00</i>"))
    assert cli("run", "shop.py", "--record").returncode == 1
    shop.hits.clear()
    before = files()
    unmended = cli("run", "shop.py", "--replay", "last")
    assert unmended.returncode == 1
    assert "The items are the same as the recorded ones" in unmended.stderr
    assert "trawl accept" not in unmended.stderr
    edit('"b::text"', '"b::text, i::text"')
    before[Path("shop.py")] = files()[Path("shop.py")]

    last, good = (cli("run", "shop.py", "--record", "--replay", which) for which in ("last", "good"))
    assert (last.returncode, good.returncode) == (0, 0)
    assert {item["price"] for item in items(last)} == {"5.00"}
    assert "6 changed, 0 the same" in last.stderr
    assert f'"price" differs in 6 items, such as\n    null -> "5.00" on {shop.url}/' in last.stderr
    assert {item["price"] for item in items(good)} == {"4.50"}
    assert "The items are the same" in good.stderr
    assert shop.hits == []
    assert files() == before


def test_the_summary_tells_new_and_gone_items_from_changed_ones(serve):
    rows = "".join(f"<p><i>Tea {n}</i><b>{n}</b></p>" for n in range(5))
    source = """
import trawl
class Shop(trawl.Spider):
    start_urls = "%s/"
    def parse(self, response):
        for row in response.css("p")[%s]:
            yield {"name": row.css("i::text").get(), "price": %s(row.css("b::text").get())}
"""
    origin = serve({"/": rows}).url
    Path("shop.py").write_text(source % (origin, "1:", "str"))
    cli("run", "shop.py", "--record")
    Path("shop.py").write_text(source % (origin, ":", "int"))
    told = cli("run", "shop.py", "--replay", "last").stderr
    assert "4 changed, 1 new, 0 the same" in told
    assert '"1" -> 1' in told
    assert '"name" differs' not in told
    assert 'new: {"name": "Tea 0", "price": 0}' in told
    Path("shop.py").write_text(source % (origin, "2:", "str"))
    assert "1 gone, 3 the same" in cli("run", "shop.py", "--replay", "last").stderr


def test_a_replay_writes_an_output_only_if_it_is_good(shop):
    cli("run", "shop.py", "--record", "-o", "items.jsonl")
    night = Path("items.jsonl").read_text()
    edit('"b::text"', '"s::text"')
    assert cli("run", "shop.py", "--replay", "good", "-o", "items.jsonl").returncode == 1
    assert Path("items.jsonl").read_text() == night
    edit('"s::text"', '"h1::text"')
    assert cli("run", "shop.py", "--replay", "good", "-o", "items.jsonl").returncode == 0
    assert '"price":"Tea 0"' in Path("items.jsonl").read_text()


def test_retries_and_faults_are_replayed_without_their_waits():
    pages = {
        f"{A}/": page("home", "/flaky", "/dead", "/busy", "/moved", "/gone"),
        f"{A}/flaky": [500, Fault.RESET, page("flaky")],
        f"{A}/dead": Fault.HANG,
        f"{A}/busy": [Reply(status=429, headers={"Retry-After": "100"}), page("busy")],
        f"{A}/moved": Reply.redirect("/new"),
        f"{A}/new": page("new"),
        f"{A}/robots.txt": "User-agent: *\nCrawl-delay: 30",
    }
    spider = titles_spider(f"{A}/", host_delay=10, min_delay=5, patience=0)
    recorded = FakeWeb(pages).crawl(spider, crawl_dir="crawl", record=True)
    replayed = replay(spider)
    assert titles(replayed) == titles(recorded) == ["busy", "flaky", "home", "new"]
    assert sorted(replayed.failures, key=str) == sorted(recorded.failures, key=str)
    assert replayed.stats.retries == recorded.stats.retries == 6
    assert replayed.stats.requests == 0
    assert replayed.stats.elapsed < 1
    assert "flaky" not in titles(replay(titles_spider(f"{A}/", max_retries=1)))


def test_a_request_that_the_recording_lacks_fails_as_not_recorded():
    web = FakeWeb({f"{A}/": page("home", "/a"), f"{A}/a": page("a", "/b"), f"{A}/b": page("b")})
    web.crawl(titles_spider(f"{A}/", max_depth=1), crawl_dir="crawl", record=True)
    result = replay(titles_spider(f"{A}/"))
    assert titles(result) == ["a", "home"]
    assert [(each.url, each.cause) for each in result.failures] == [(f"{A}/b", "not_recorded")]


def test_edited_code_gets_a_page_by_whatever_way_it_now_asks():
    class Before(trawl.Spider):
        name = "shop"
        start_urls = f"{A}/"

        def parse(self, response):
            yield response.follow("/a", callback="tea", meta={"first": 1})

        async def tea(self, response):
            yield (await self.fetch("/stock")).json()

    class After(Before):
        async def parse(self, response):
            yield {"title": (await self.fetch("/a")).css("title::text").get()}
            yield response.follow("/stock", callback="stock", dont_filter=True)

        def stock(self, response):
            yield response.json()

    web = FakeWeb({f"{A}/": "", f"{A}/a": page("a"), f"{A}/stock": [503, {"left": 3}]})
    web.crawl(Before(), crawl_dir="crawl", record=True)
    assert list(replay(After()).items) == [{"title": "a"}, {"left": 3}]


def test_only_the_last_recording_and_the_last_good_one_are_kept():
    def night(price, count=40):
        noise = random.Random(price)
        pages = {f"{A}/{n}": page(price, tail=noise.randbytes(5000).hex()) for n in range(count)}
        web = FakeWeb({f"{A}/": page(price, *pages), **pages})
        return web.crawl(titles_spider(f"{A}/"), crawl_dir="crawl", record=True)

    def kept():
        return [set(titles(replay(titles_spider(f"{A}/"), which))) for which in ("good", "last")]

    def bodies():
        with contextlib.closing(sqlite3.connect("crawl/state.sqlite3")) as db:
            return db.execute("SELECT count(*) FROM recorded_bodies").fetchone()[0]

    night("1"), night("2"), night("3", count=1), night("4", count=2)
    assert kept() == [{"2"}, {"4"}]
    assert bodies() == 41 + 3
    run(trawl.CrawlerEngine(titles_spider(f"{A}/"), crawl_dir="crawl").accept)
    assert kept() == [{"4"}, {"4"}]
    assert bodies() == 3


def test_an_unchanged_site_is_kept_once():
    noise = random.Random(1)
    pages = {f"{A}/{n}": page(n, tail=noise.randbytes(4000).hex() + "tea " * 5000) for n in range(200)}
    web = FakeWeb({f"{A}/": page("home", *pages), **pages})
    sizes = []
    for _ in range(3):
        web.crawl(titles_spider(f"{A}/"), crawl_dir="crawl", record=True)
        sizes.append(sum(path.stat().st_size for path in Path("crawl").iterdir()))
    assert sizes[0] < sum(map(len, pages.values())) / 3
    assert sizes[2] < 1.1 * sizes[0]


@pytest.mark.parametrize(
    ("flags", "which", "message"),
    [
        (None, "last", "There is no crawl in"),
        ([], "last", "was recorded. Run it with --record"),
        (["--record", "--expect-min-items", "99"], "good", "No good crawl in"),
        (None, "Last", "replay must be last, good or a WARC file"),
    ],
)
def test_a_missing_recording_is_explained(shop, flags, which, message):
    if flags is not None:
        cli("run", "shop.py", *flags)
    shop.hits.clear()
    done = cli("run", "shop.py", "--replay", which)
    assert done.returncode == 2
    assert message in done.stderr
    assert shop.hits == []
    assert Path(".trawl").exists() == (flags is not None)


def test_a_crawl_without_the_flag_leaves_the_recording_and_the_replay_says_so(caplog):
    FakeWeb({f"{A}/": page("old")}).crawl(titles_spider(f"{A}/"), crawl_dir="crawl", record=True)
    FakeWeb({f"{A}/": page("new")}).crawl(titles_spider(f"{A}/"), crawl_dir="crawl")
    with caplog.at_level("INFO", "trawl"):
        assert titles(replay(titles_spider(f"{A}/"))) == ["old"]
    assert "A later crawl was not recorded" in caplog.text


def test_a_damaged_recording_is_named():
    FakeWeb({f"{A}/": page("home")}).crawl(titles_spider(f"{A}/"), crawl_dir="crawl", record=True)
    with contextlib.closing(sqlite3.connect("crawl/state.sqlite3")) as db, db:
        db.execute("UPDATE recorded_bodies SET data = substr(data, 1, 20)")
    with pytest.raises(trawl.StateError, match="recording in crawl is damaged"):
        replay(titles_spider(f"{A}/"))


def test_without_a_directory_a_recording_is_kept_under_the_crawls_name(serve):
    server = serve({"/": page("home")})
    trio.run(trawl.CrawlerEngine(titles_spider(server.url), record=True).crawl)
    server.hits.clear()
    assert titles(trio.run(trawl.CrawlerEngine(titles_spider(server.url), replay="last").crawl)) == ["home"]
    assert server.hits == []
    assert Path(".trawl/titles").is_dir()


@pytest.mark.parametrize("store", ["directory", "postgres"])
def test_once_and_changes_replay_as_they_were_that_night(store, request):
    class News(trawl.Spider):
        start_urls = f"{A}/"
        config = trawl.CrawlConfig(item_key="name")

        def parse(self, response):
            yield from (
                {"name": row.attrib["id"], "price": row.css("::text").get()} for row in response.css("p")
            )
            yield response.follow_all(callback="story", once=True)

        def story(self, response):
            yield {"name": response.url, "price": "free"}

    place = (
        {"crawl_dir": "crawl"} if store == "directory" else {"store": request.getfixturevalue("postgres").url}
    )

    def crawl(pages, **options):
        engine = trawl.CrawlerEngine(News(), FakeWeb(pages).sessions(), changes=True, **place, **options)
        return trio.run(engine.crawl)

    stories = {f"{A}/{n}": "story" for n in range(3)}
    crawl({f"{A}/": page("", "/0", "/1", tail="<p id=a>1<p id=b>1"), **stories}, record=True)
    night = crawl({f"{A}/": page("", "/0", "/1", "/2", tail="<p id=a>1<p id=b>2"), **stories}, record=True)
    again = crawl({}, replay="good")
    assert sorted(item["name"] for item in night.items) == ["b", f"{A}/2"]
    assert list(again.items) == list(night.items)
    assert (list(again.failures), again.unmet) == ([], [])


def test_a_recrawl_stays_conditional_and_still_replays_every_body(serve):
    texts = {"/": page("home", "/a", "/b"), "/a": page("a", tail="<main>Green</main>"), "/b": page("b")}

    def answer(hit):
        tag = f'"{len(texts[hit.target])}"'
        is_current = hit.headers.get("if-none-match") == tag
        return Answer("" if is_current else texts[hit.target], 304 if is_current else 200, [f"ETag: {tag}"])

    server = serve({"*": answer})
    cli("site", server.url)
    unconfirmed = cli("site", server.url, "--record")
    assert {item["status"] for item in items(unconfirmed)} == {200}
    texts["/"] = page("home again", "/a")
    night = cli("site", server.url, "--record")
    changes = {item["url"][-1]: (item["change"], item["status"]) for item in items(night)}
    assert changes == {"/": ("changed", 200), "a": ("unchanged", 304), "b": ("removed", None)}
    server.hits.clear()
    again = cli("site", server.url, "--replay", "last")
    assert items(again) == items(night)
    assert "The items are the same" in again.stderr
    assert cli("site", server.url, "--replay", "last", "--markdown", "text").returncode == 0
    assert any("Green" in path.read_text() for path in Path("text").rglob("*.md"))
    assert server.hits == []


def test_expressions_and_link_checks_are_recorded_too(serve):
    server = serve({"/": page("home", "/a", "/broken", "/old"), "/a": page("a"), "/old": redirect("/a")})
    for arguments in (
        ["query", f"url('{server.url}/')//url(//a/@href)//title/text()"],
        ["links", server.url],
    ):
        night = cli(*arguments, "--record")
        server.hits.clear()
        again = cli(*arguments, "--replay", "last")
        assert (again.returncode, items(again)) == (night.returncode, items(night))
        assert items(again)
        assert server.hits == []


def test_a_replay_leaves_a_download_alone():
    class Files(trawl.Spider):
        def start_requests(self):
            yield trawl.Request(f"{A}/list.bin", save_to="list.bin")

        def parse(self, response):
            yield {"text": Path("list.bin").read_text()}

    FakeWeb({f"{A}/list.bin": b"first"}).crawl(Files(), crawl_dir="crawl", record=True)
    Path("list.bin").write_text("edited")
    assert list(replay(Files()).items) == [{"text": "edited"}]


@pytest.mark.parametrize("where", ["directory", "postgres"])
def test_a_recording_outlasts_a_kill_with_child_processes(serve, where, request):
    numbers = iter(range(10_000))
    server = serve(
        {"/": teas(40)["/"], "*": lambda hit: Answer(f"<h1>{hit.target}</h1><b>{next(numbers)}", delay=0.02)}
    )
    Path("shop.py").write_text(SHOP.format(origin=server.url))
    arguments = ["run", "shop.py", "--processes", "2", "--concurrency", "2"]
    if where == "postgres":
        arguments += ["--store", request.getfixturevalue("postgres").url]
    with subprocess.Popen(
        command(*arguments, "--record"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as first:
        wait_until(lambda: len(server.fetched) > 20)
        os.kill(first.pid, signal.SIGKILL if where == "directory" else signal.SIGINT)
    assert cli(*arguments, "-o", "night.jsonl").returncode == 0
    server.hits.clear()
    again = cli(*arguments, "--replay", "good")
    assert sorted(again.stdout.splitlines()) == sorted(Path("night.jsonl").read_text().splitlines())
    assert len(items(again)) == 40
    assert server.hits == []


async def test_a_fleet_makes_one_recording(postgres):
    pages = {f"https://host{n % 5}.example/{n}": page(str(n)) for n in range(60)}
    web = FakeWeb({f"{A}/": page("home", *pages), **pages}, latency=0.02)

    def engine(**options):
        return trawl.CrawlerEngine(
            titles_spider(f"{A}/", concurrency=2), web.sessions(), store=postgres.url, **options
        )

    async with trio.open_nursery() as nursery:
        for _ in range(3):
            nursery.start_soon(engine(record=True, crawl_id="tonight").crawl)
    web.hits.clear()
    assert titles(await engine(replay="good").crawl()) == sorted(["home", *map(str, range(60))])
    assert web.hits == []


def test_a_replay_does_not_write_over_the_output_of_a_paused_crawl():
    class Pausing(trawl.Spider):
        start_urls = f"{A}/"

        def parse(self, response):
            engine.request_pause()
            yield {"url": response.url}
            yield response.follow_all()

    web = FakeWeb({f"{A}/": page("home", "/a"), f"{A}/a": page("a")})
    engine = trawl.CrawlerEngine(Pausing(), web.sessions(), "crawl", output="items.jsonl", record=True)
    assert run(engine.crawl).paused
    with pytest.raises(trawl.ConfigError, match="an output of the unfinished crawl"):
        replay(Pausing(), output="items.jsonl")


@pytest.mark.parametrize("settings", [{}, {"dev_cache": True}])
def test_pages_that_need_no_host_are_counted_against_max_pages_beyond_per_host(settings):
    pages = {f"{A}/{n}": page(str(n)) for n in range(20)}
    web = FakeWeb({f"{A}/": page("home", *pages), **pages})
    spider = titles_spider(f"{A}/", max_pages=15, per_host=1, **settings)
    night = web.crawl(spider, crawl_dir="crawl", record=True)
    again = web.crawl(spider, crawl_dir="crawl") if settings else replay(spider)
    assert titles(again) == titles(night)


def test_the_summary_pairs_items_by_their_page_and_notices_a_new_key(serve):
    source = """
import trawl
class Shop(trawl.Spider):
    start_urls = "%s/"
    def parse(self, response):
        yield {"number": int(response.css("title::text").get()) + %d}
        yield {"kind": "tea"}
        yield response.follow_all()
"""
    origin = serve({"/": page(0, "/1", "/2", "/3"), **{f"/{n}": page(n) for n in (1, 2, 3)}}).url
    Path("shop.py").write_text(source % (origin, 0))
    cli("run", "shop.py", "--record")
    assert (
        "leaves 5 of them, where the crawl had 8"
        in cli("run", "shop.py", "--replay", "last", "--item-key", "kind").stderr
    )
    Path("shop.py").write_text(source % (origin, 1))
    assert "4 changed, 4 the same" in cli("run", "shop.py", "--replay", "last").stderr


def test_a_login_that_fails_in_a_replay_is_not_waited_for():
    class Member(trawl.Spider):
        start_urls = f"{A}/"
        path = "/login"

        async def login(self, session):
            await session.fetch(A + self.path)

        def parse(self, response):
            yield {"url": response.url}

    FakeWeb({f"{A}/": "", f"{A}/login": ""}).crawl(Member(), crawl_dir="crawl", record=True)
    result = replay(Member(path="/enter"))
    assert (result.reason, result.stats.elapsed) == ("login", 0)
    assert "lacks this request" in result.error
