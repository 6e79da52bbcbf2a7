"""Callbacks in child processes give the same crawl, and a bad page costs only itself."""

import datetime
import gzip
import json
import logging
import os
import ssl
import threading
from pathlib import Path

import pytest
import trio
from child_spiders import Fetches, Hazards, Hooked, PidHook, Pids, RefusesToLoad, Sighting, Tokens, path_of
from web import Answer, cli, most_at_once, page, redirect, text

import trawl
from trawl.testing import FakeWeb


def crawl(spider, **options):
    return trio.run(trawl.CrawlerEngine(spider, **options).crawl)


def config(**settings):
    return trawl.CrawlConfig(**{"processes": 2} | settings)


def paths(result):
    return sorted(item["path"] for item in result.items)


def failed(result):
    return {path_of(failure.url): failure.cause for failure in result.failures}


def menu_site(count, delay=0.0):
    """Every page links to every other."""
    links = [f"/{n}" for n in range(count)]
    return {link: Answer(page(link, *links), delay=delay) for link in links}


def test_two_children_share_a_polite_crawl_that_fetches_each_page_once(serve):
    server = serve(routes := menu_site(60, delay=0.003))
    spider = Pids(start_urls=f"{server.url}/0", config=config(per_host=3))
    spider.sessions = trawl.SessionManager(default=trawl.Session(verify=ssl.create_default_context()))
    result = crawl(spider)
    assert paths(result) == sorted(routes)
    assert sorted(server.fetched) == sorted(routes)
    assert most_at_once(server.hits) <= 3
    children = {item["pid"] for item in result.items}
    assert len(children - {os.getpid()}) == 2
    for pid in children:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_a_fleet_worker_with_children_stops_at_max_items(serve, postgres):
    server = serve(menu_site(60))
    result = crawl(Pids(start_urls=f"{server.url}/0", config=config(max_items=25)), store=postgres.url)
    assert len(set(paths(result))) == len(result.items) == 25


async def test_a_child_has_the_spiders_attributes_and_sends_back_items_logs_and_prints(serve, caplog, capfd):
    server = serve({"/": page("home")})
    spider = Hooked(site=server.url, argument="an argument", config=trawl.CrawlConfig(callback_timeout=30))
    async with trawl.CrawlerEngine(spider).stream() as run:
        sighting, unpicklable = [item async for item in run]
    assert sighting == Sighting(f"{server.url}/", datetime.date(2024, 2, 29), sighting.pid)
    assert sighting.pid != os.getpid()
    assert unpicklable["seen"] == ["an argument", "set in on_start", "set in start_requests"]
    assert unpicklable["pid"] == sighting.pid
    assert "the stream gives its JSON form" in caplog.text
    assert [each for each in caplog.record_tuples if each[0] == "shop"] == [
        ("shop", logging.WARNING, "Parsing /")
    ]
    assert capfd.readouterr().out == "A print from a callback\n"


def test_children_see_what_each_login_has_set(serve):
    server = serve(
        {
            "/login": [text("first"), text("second")],
            "/": page("home", "/a"),
            "/a": [text("logged out"), page("a")],
        }
    )
    result = crawl(Tokens(site=server.url, start_urls=server.url, config=config()))
    assert list(result.items) == [{"path": "/", "token": "first"}, {"path": "/a", "token": "second"}]


def test_more_callbacks_than_the_pool_holds_may_wait_for_slow_fetches(serve):
    products = [f"/{n}" for n in range(6)]
    prices = {f"{each}/price": Answer(each[1:], delay=0.7 * (each == "/1")) for each in products[1:]}
    server = serve({"/": page("home", *products), **dict.fromkeys(products, page("product")), **prices})
    result = crawl(Fetches(start_urls=server.url, config=config(concurrency=2, callback_timeout=0.5)))
    found = {item["path"]: item["price"] for item in result.items}
    assert found == {"/0": "status", "/1": "1", "/2": "2", "/3": "3", "/4": "4", "/5": "5"}


@pytest.mark.parametrize(
    "hazards",
    [
        {"/segfault": "crashed", "/exit": "crashed", "/sys-exit": "crashed"},
        {"/kill": "crashed", "/thread": "crashed"},
        {"/regex": "stalled", "/many-steps": "stalled"},
        *[{"/regex-in-thread": "stalled"}] * bool(os.environ.get("TRAWL_SOAK")),
    ],
    ids=" ".join,
)
@pytest.mark.soak
def test_a_page_that_crashes_or_stalls_costs_only_itself(serve, caplog, hazards):
    good = [f"/{n}" for n in range(10)] + ["/waits"] * ("/thread" in hazards)
    server = serve({"/": page("home", *good[5:], *hazards, *good[:5]), "*": page("leaf")})
    result = crawl(Hazards(start_urls=server.url, config=config(processes=1, callback_timeout=0.5)))
    assert failed(result) == hazards
    assert paths(result) == sorted(good)
    assert len(server.fetched) == len(set(server.fetched))
    heard = sorted(each.message for each in caplog.records if each.name == "shop")
    assert heard == sorted(f"on_error: {path} {cause}" for path, cause in hazards.items())


def test_a_crash_in_on_error_still_fails_only_its_page(serve):
    server = serve({"/": page("home", "/crashes-on-error", "/a"), "/a": page("a")})
    result = crawl(Hazards(start_urls=server.url, config=config()))
    assert failed(result) == {"/crashes-on-error": "crashed"}
    assert paths(result) == ["/a"]


def test_children_write_a_sites_markdown_and_archive_its_bodies_as_they_came(serve):
    packed = Answer(gzip.compress(page("packed", "/old").encode()), headers=["Content-Encoding: gzip"])
    server = serve(
        {
            "/": page("home", "/packed", "/gone"),
            "/packed": packed,
            "/old": redirect("/new"),
            "/new": page("new"),
        }
    )
    done = cli("site", server.url, "--processes", 2, "--warc", "site.warc", "--markdown", "text")
    assert sorted(json.loads(line)["title"] for line in done.stdout.splitlines()) == ["home", "new", "packed"]
    assert len(list(Path("text").rglob("*.md"))) == 3
    assert packed.body in Path("site.warc").read_bytes()


async def test_an_expression_and_its_hooks_run_in_children(serve):
    server = serve({"/": page("home", "/old", "/gone"), "/old": redirect("/new"), "/new": page("new")})
    async with trawl.WXPathEngine(hooks=[PidHook()], config=config()) as engine:
        expression = f"url('{server.url}')//url(//a/@href)//title/text()"
        found, error = sorted([each async for each in engine.run(expression, 1, yield_errors=True)], key=len)
    assert found["value"] == "new"
    assert found["value"].base_url == f"{server.url}/new"
    assert found["pid"] != os.getpid()
    assert error["status"] == 404
    assert engine.seen_urls == {trawl.url_key(server.url + path) for path in ("/", "/old", "/new", "/gone")}


def local_spider():
    class Inner(Pids):
        pass

    return Inner()


class LocksInOnStart(Pids):
    def on_start(self, resuming):
        self.lock = threading.Lock()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (local_spider, "the class local_spider.<locals>.Inner cannot be pickled"),
        (lambda: Pids(clean=lambda text: text), "the attribute clean of Pids cannot be pickled"),
        (lambda: Pids(thing=RefusesToLoad()), "must rebuild the spider 'pids', and could not .ValueError"),
        (LocksInOnStart, "the attribute lock of LocksInOnStart cannot be pickled"),
    ],
)
def test_a_spider_that_a_child_cannot_rebuild_is_refused_at_no_cost(serve, make, message):
    server = serve({"/": page("home")})
    Path("items.jsonl").write_text('{"from": "yesterday"}\n')
    spider = make()
    spider.start_urls, spider.config = server.url, config()
    with pytest.raises(trawl.ConfigError, match=message):
        crawl(spider, output="items.jsonl")
    assert server.hits == []
    assert Path("items.jsonl").read_text() == '{"from": "yesterday"}\n'


def test_on_the_mock_clock_callbacks_run_in_the_tests_own_process():
    web = FakeWeb({"https://a.test/": page("home")})
    result = web.crawl(Pids(start_urls="https://a.test/", config=config(callback_timeout=1)))
    assert list(result.items) == [{"path": "/", "pid": os.getpid()}]
