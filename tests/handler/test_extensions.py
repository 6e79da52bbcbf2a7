"""Extensions, with each of the three engines."""

import dataclasses
import gzip
import itertools
import os
import shutil
import threading
from pathlib import Path

import attrs
import httpx
import pytest
import trio
from web import Answer, page

import trawl
from trawl import CrawlConfig, Extension
from trawl.testing import FakeWeb, Fault, Reply, run

A = "https://a.example"
SITE = {f"{A}/": page("home", "/1", "/2"), f"{A}/1": page("one"), f"{A}/2": page("two")}


class Titles(trawl.Spider):
    start_urls = A

    def parse(self, response):
        yield {"title": response.css("title::text").get()}
        yield response.follow_all()


def titles(result):
    return sorted(item["title"] for item in result.items)


def sending(function):
    """An extension whose `send` is `function(request, send)`."""
    return type("Custom", (Extension,), {"send": staticmethod(function)})()


class Stamp(Extension):
    def __init__(self, text="1"):
        self.text = text

    async def send(self, request, send):
        request.headers["X-Stamp"] = request.headers.get("X-Stamp", "") + self.text
        return await send(request)


# send


def test_send_wraps_every_exchange_in_the_order_of_the_list():
    class Member(Titles):
        extensions = (Stamp("a"),)

        async def login(self, session):
            await session.fetch(f"{A}/login")

        async def parse(self, response):
            yield {"title": (await self.fetch("/moved")).text}

    pages = {"/": [503, "home"], "/login": "in", "/moved": Reply.redirect("/1"), "/1": "one"}
    web = FakeWeb({A + path: each for path, each in pages.items()})
    assert titles(web.crawl(Member(), extensions=[Stamp("b"), Stamp("c")])) == ["one"]
    assert {hit.url.removeprefix(A) for hit in web.hits} == {"/robots.txt", *pages}
    assert {hit.headers["x-stamp"] for hit in web.hits} == {"abc"}


async def test_send_sees_the_very_request_that_the_server_gets(serve):
    seen = []

    async def watch(request, send):
        seen.append((request.method, dict(request.headers), request.content))
        return await send(request)

    class Poster(Titles):
        def parse(self, response):
            yield response.follow("/form", "done", data={"q": "tea"})

        def done(self, response):
            yield {"title": "posted"}

    server = serve({"/": Answer("home", 200, ["Set-Cookie: id=7"]), "/form": "ok"})
    sessions = trawl.SessionManager(default=trawl.Session(headers={"X-Token": "secret"}))
    await trawl.CrawlerEngine(Poster(start_urls=server.url), sessions, extensions=[sending(watch)]).crawl()
    method, headers, body = seen[-1]
    assert (method, body, headers["cookie"], headers["x-token"]) == ("POST", b"q=tea", "id=7", "secret")
    assert headers == {name.lower(): value for name, value in server.hits[-1].headers.items()}


async def test_a_crawl_can_go_through_a_fetching_service(serve):
    def fetch_for_us(hit):
        return Answer(SITE.get(httpx.URL(hit.target).params["url"], ""), 200, ["Set-Cookie: id=7"])

    service = serve({})
    for url in (*SITE, f"{A}/robots.txt"):
        service.routes[httpx.URL("/", params={"url": url}).raw_path.decode()] = fetch_for_us

    async def through_service(request, send):
        request.url = httpx.URL(service.url, params={"url": str(request.url)})
        return await send(request)

    result = await trawl.CrawlerEngine(Titles(), extensions=[sending(through_service)]).crawl()
    assert titles(result) == ["home", "one", "two"]
    headers = httpx.Headers(dict(service.hits[-1].headers))
    assert (headers["host"], headers["cookie"]) == (httpx.URL(service.url).netloc.decode(), "id=7")


def test_a_response_that_send_has_read_still_reaches_the_callback():
    async def read(request, send):
        response = await send(request)
        seen.append(await response.aread())
        return response

    seen, headers = [], {"Content-Encoding": "gzip", "Content-Type": "text/html"}
    web = FakeWeb({A: Reply(gzip.compress(b"<title>zipped</title>"), headers=headers)})
    assert titles(web.crawl(Titles(), extensions=[sending(read)])) == ["zipped"]
    assert seen[-1] == b"<title>zipped</title>"


def test_send_may_change_a_response_or_answer_by_itself():
    async def change(request, send):
        if request.url.path == "/1":
            return httpx.Response(200, html="<title>made up</title>")
        response = await send(request)
        if request.url.path == "/2":
            response.status_code = 200
        return response

    web = FakeWeb(SITE | {f"{A}/2": Reply(page("two"), status=404)})
    assert titles(web.crawl(Titles(), extensions=[sending(change)])) == ["home", "made up", "two"]
    assert f"{A}/1" not in web.fetched


async def test_send_may_use_a_client_of_its_own(serve):
    server = serve({"/": Answer(gzip.compress(b"<title>zipped</title>"), 200, ["Content-Encoding: gzip"])})

    async def own_client(request, send):
        async with httpx.AsyncClient(trust_env=False) as client:
            return await client.get(request.url)

    result = await trawl.CrawlerEngine(
        Titles(start_urls=server.url), extensions=[sending(own_client)]
    ).crawl()
    assert titles(result) == ["zipped"]


def test_a_download_and_max_bytes_apply_to_what_send_returns():
    class Saver(Titles):
        config = CrawlConfig(max_bytes=10, respect_robots=False)

        def start_requests(self):
            return [trawl.Request(f"{A}/{size}", save_to=f"{size}.bin", callback="saved") for size in (5, 50)]

        def saved(self, response):
            return None

    async def answer(request, send):
        return httpx.Response(200, content=b"x" * int(request.url.path[1:]))

    result = FakeWeb({}).crawl(Saver(), extensions=[sending(answer)])
    assert Path("5.bin").read_bytes() == b"xxxxx"
    assert [(each.url, each.cause) for each in result.failures] == [(f"{A}/50", "too_large")]


async def peek(request, send):
    response = await send(request)
    async for _ in response.stream:
        break
    return response


async def pass_on(request, send):
    response = await send(request)
    return httpx.Response(response.status_code, content=response.aiter_bytes())


async def rewrap(request, send):
    response = await send(request)
    return httpx.Response(response.status_code, headers=response.headers, stream=response.stream)


async def in_pieces(request, send):
    response = await send(request)
    return httpx.Response(response.status_code, content=iter([await response.aread()]))


@pytest.mark.parametrize("send", [peek, pass_on, rewrap, in_pieces])
async def test_no_way_of_handling_a_stream_loses_any_of_it(serve, send):
    class Sizes(trawl.Spider):
        def parse(self, response):
            yield {"size": len(response.body)}

    server = serve({"/": "x" * 300_000})
    result = await trawl.CrawlerEngine(Sizes(start_urls=server.url), extensions=[sending(send)]).crawl()
    assert (result.items, result.stats.retries) == ([{"size": 300_000}], 0)


def test_send_may_replace_the_body_and_put_a_password_in_the_url():
    async def change(request, send):
        request.method, request.stream = "POST", httpx.ByteStream(b"new")
        request.url = request.url.copy_with(username="ada", password="tea")
        return await send(request)

    web = FakeWeb({A: page("home")})
    web.crawl(Titles(), extensions=[sending(change)])
    assert (web.hits[-1].body, web.hits[-1].headers["authorization"]) == (b"new", "Basic YWRhOnRlYQ==")


def test_the_delay_counts_from_when_send_has_sent_the_request():
    async def slow_at_first(request, send):
        if request.url.path == "/1":
            await trio.sleep(7)
        request.method = "POST"
        return await send(request)

    web = FakeWeb(SITE)
    web.crawl(Titles(config=CrawlConfig(host_delay=5)), extensions=[sending(slow_at_first)])
    assert [hit.start for hit in web.hits] == [0, 5, 17, 22]


def test_the_cookies_of_an_answer_that_send_discards_are_kept():
    async def twice(request, send):
        response = await send(request)
        return await send(request) if response.status_code == 401 else response

    web = FakeWeb(SITE, faults={A: [Reply(status=401, headers={"Set-Cookie": "server=2"})]})
    web.crawl(Titles(), extensions=[sending(twice)])
    assert web.hits[-1].headers["cookie"] == "server=2"


def test_a_fault_in_send_for_robots_txt_shows_where_it_is(caplog):
    assert FakeWeb(SITE).crawl(Titles(), extensions=[sending(divide)]).unmet
    assert "return 1 / 0" in caplog.text


async def break_later(request, send):
    async def pieces():
        yield b"<title>"
        raise KeyError("token")

    return httpx.Response(200, content=pieces())


async def hang(request, send):
    await trio.sleep_forever()


async def divide(request, send):
    return 1 / 0


async def forget_to_return(request, send):
    await send(request)


async def inject(request, send):
    request.headers["X-Text"] = "a\r\nCookie: b"
    return await send(request)


@pytest.mark.parametrize(
    ("fault", "cause", "words"),
    [
        (divide, "callback", "ZeroDivisionError"),
        (forget_to_return, "callback", "must return an httpx.Response"),
        (inject, "callback", "X-Text"),
        (break_later, "callback", "KeyError"),
        (hang, "timeout", "No whole answer"),
    ],
)
def test_a_fault_in_send_costs_only_its_page(fault, cause, words):
    async def on_one_page(request, send):
        return await (fault(request, send) if request.url.path == "/1" else send(request))

    result = FakeWeb(SITE).crawl(Titles(), extensions=[Stamp(), sending(on_one_page)])
    (failure,) = result.failures
    assert (failure.url, failure.cause) == (f"{A}/1", cause)
    assert words in failure.message
    assert titles(result) == ["home", "two"]
    assert result.unmet


def test_a_network_fault_under_an_extension_is_retried():
    result = FakeWeb(SITE, faults={f"{A}/1": [Fault.RESET, Fault.CUT]}).crawl(Titles(), extensions=[Stamp()])
    assert (titles(result), result.stats.retries) == (["home", "one", "two"], 2)


async def test_send_wraps_the_requests_of_a_rendered_page(serve):
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    script = "<script>fetch('/api').then(r => r.text()).then(t => document.title = t)</script>"
    server = serve({"/": page("before", tail=script), "/api": "after"})
    sessions = trawl.SessionManager(default=trawl.BrowserSession())
    result = await trawl.CrawlerEngine(Titles(start_urls=server.url), sessions, extensions=[Stamp()]).crawl()
    assert titles(result) == ["after"]
    assert all("x-stamp" in hit.headers for hit in server.hits)


# Items and the other hooks


class Shout(Extension):
    def on_scraped_item(self, item):
        return None if item["title"] == "two!" else {"title": item["title"].upper(), "process": os.getpid()}


class Excited(Titles):
    def on_scraped_item(self, item):
        return {"title": item["title"] + "!"}


def test_items_pass_the_spiders_hook_and_then_each_extension():
    result = FakeWeb(SITE).crawl(Excited(extensions=[Shout()]), extensions=[Shout()])
    assert (titles(result), result.stats.dropped) == (["HOME!", "ONE!"], 1)


@dataclasses.dataclass
class Diary(Extension):
    calls: list = dataclasses.field(default_factory=list)

    async def on_commit(self, items):
        self.calls += [("commit", item["title"]) for item in items]

    def on_removed(self, keys):
        self.calls += [("removed", *key.values()) for key in keys]

    def on_close(self, result):
        self.calls.append(("close", result.reason))


def test_the_hooks_follow_the_verdict_as_a_spiders_do():
    def night(pages):
        spider = Titles(config=CrawlConfig(item_key="title"), extensions=[Diary()])
        FakeWeb(pages).crawl(spider, crawl_dir="state")
        return sorted(spider.extensions[0].calls)

    closed = ("close", "finished")
    assert night(SITE) == [closed, ("commit", "home"), ("commit", "one"), ("commit", "two")]
    assert night(SITE | {f"{A}/1": 500}) == [closed]
    assert night(SITE | {f"{A}/": page("home", "/1")}) == [
        closed,
        ("commit", "home"),
        ("commit", "one"),
        ("removed", "two"),
    ]


def test_a_site_crawl_gives_its_pages_to_extensions():
    class Retitle(Extension):
        def on_scraped_item(self, item):
            return None if item.title == "two" else attrs.evolve(item, title=item.title.upper())

    web, diary = FakeWeb(SITE), Diary()
    result = run(
        trawl.CrawlSource(A, session_manager=web.sessions(), extensions=[Retitle(), diary, Stamp()]).crawl
    )
    assert sorted(each.title for each in result.items) == ["HOME", "ONE"]
    assert diary.calls == [("commit", "HOME"), ("commit", "ONE"), ("close", "finished")]
    assert all(hit.headers["x-stamp"] for hit in web.hits)


def test_a_site_crawl_refuses_an_item_that_is_no_page():
    class ToDict(Extension):
        def on_scraped_item(self, item):
            return {"url": item.url}

    source = trawl.CrawlSource(A, session_manager=FakeWeb(SITE).sessions(), extensions=[ToDict()])
    assert "must return a Page" in run(source.crawl).failures[0].message


def test_an_expression_gives_its_values_to_extensions():
    async def values():
        engine = trawl.WXPathEngine(session_manager=web.sessions(), extensions=[Shout(), diary, Stamp()])
        async with engine.run(f"url('{A}/')/map{{'title': string(//title)}}", 0) as stream:
            return [value["title"] async for value in stream]

    web, diary = FakeWeb(SITE), Diary()
    assert run(values) == ["HOME"]
    assert diary.calls == [("commit", "HOME"), ("close", "finished")]
    assert all(hit.headers["x-stamp"] for hit in web.hits)


class Meter(Extension):
    def __init__(self):
        self.lock = threading.Lock()  # It cannot be pickled.
        self.readings = []

    def on_stats(self, stats):
        self.readings.append((trio.current_time(), stats))


def test_on_stats_comes_at_most_once_a_second_and_at_the_end():
    pages = {f"{A}/{number or ''}": page(number, f"/{number + 1}") for number in range(20)}
    meter = Meter()
    FakeWeb(pages, latency=0.25).crawl(Titles(), extensions=[meter])
    *during, (_, last) = meter.readings
    assert len(during) >= 5
    assert all(later - earlier >= 1 for (earlier, _), (later, _) in itertools.pairwise(during))
    assert during[1][1].items < during[-1][1].items <= last.items == 20


def test_a_fault_in_on_stats_is_logged_once_and_ends_nothing(caplog):
    class Broken(Extension):
        def on_stats(self, stats):
            raise ConnectionError

    assert FakeWeb(SITE, latency=2).crawl(Titles(), extensions=[Broken()]).unmet == []
    assert caplog.text.count("on_stats raised") == 1


async def test_with_child_processes_only_the_item_hooks_are_copied(serve):
    server, meter = serve({"/": page("home")}), Meter()
    spider = Titles(start_urls=server.url, config=CrawlConfig(processes=2), extensions=[meter, Shout()])
    (item,) = (await trawl.CrawlerEngine(spider, extensions=[Stamp()]).crawl()).items
    assert item["title"] == "HOME"
    assert item["process"] != os.getpid()
    assert meter.readings[-1][1].items == 1


def test_a_resume_with_another_item_cleaner_is_refused():
    async def first_item():
        async with trawl.CrawlerEngine(Titles(), web.sessions(), "state").stream() as stream:
            await anext(stream)

    web = FakeWeb(SITE, latency=1)
    run(first_item)
    with pytest.raises(trawl.StateError, match="code"):
        web.crawl(Titles(), crawl_dir="state", extensions=[Shout()])
    assert len(web.crawl(Titles(), crawl_dir="state", extensions=[Meter()]).items) == 3


class Pipeline(Extension):
    def process_item(self, item, spider):
        return item


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ([Stamp], r"Write Stamp\(\)"),
        ([Pipeline()], "Use on_scraped_item"),
        ([object()], "instances of trawl.Extension"),
    ],
)
def test_what_is_no_extension_is_refused_at_once(given, words):
    for make in (
        lambda: trawl.CrawlerEngine(Titles(extensions=given)),
        lambda: trawl.CrawlerEngine(Titles(), extensions=given),
        lambda: trawl.CrawlSource(A, extensions=given),
        lambda: trawl.WXPathEngine(extensions=given),
    ):
        with pytest.raises(trawl.ConfigError, match=words):
            make()


def test_a_spider_may_keep_the_endings_of_files_in_extensions():
    assert len(FakeWeb(SITE).crawl(Titles(extensions=[".pdf", ".csv"])).items) == 3
