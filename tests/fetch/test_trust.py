"""A run that has lost much of its work, or misses what was expected, says so and replaces nothing."""

import json
import os
import signal
import subprocess
import textwrap
import time
from pathlib import Path

import pytest
from web import Answer, Titles, causes, cli, command, page, titles, titles_spider, wait_until

import trawl
from trawl.testing import FakeWeb, Reply, run

A = "https://a.example"


def shop(count=20, answer=None):
    pages = {f"{A}/{n}": answer or page(n, tail=f"<b>{n}.50</b>") for n in range(count)}
    return FakeWeb({f"{A}/": page("home", *pages), **pages}, latency=0.1)


class Prices(trawl.Spider):
    start_urls = A

    def parse(self, response):
        yield response.follow_all(callback="tea")

    def tea(self, response):
        yield {"name": response.css("title::text").get(), "price": response.css("b::text").get()}


def expecting(**checks):
    return Prices(config=trawl.CrawlConfig(expect=trawl.Expect(**checks)))


@pytest.mark.parametrize("name", ["items.jsonl", "items.csv"])
def test_a_ban_keeps_the_previous_output(name):
    shop().crawl(Prices(), output=name)
    before = Path(name).read_bytes()
    result = shop(answer=403).crawl(Prices(), output=name)
    assert result.unmet[0].startswith("20 of 21 pages were blocked or failed.")
    assert Path(name).read_bytes() == before
    assert os.listdir() == [name]


@pytest.mark.parametrize(
    ("checks", "answer", "said"),
    [
        ({"min_items": 20}, None, None),
        ({"min_items": 21}, None, "found 20 items, and min_items asks for 21"),
        ({"filled": {"price": 1}}, None, None),
        ({"filled": {"price": 0.9}}, page("tea"), "'price' is filled in 0% of the items"),
        ({"filled": {"colour": 0.5}}, None, "'colour' is filled in 0%"),
        ({"max_failed_share": 1, "min_items": 0}, 403, None),
        ({"max_failed_share": 0.5, "min_items": 0}, 404, "20 of 21 pages failed"),
    ],
)
def test_each_check_that_fails_is_named(checks, answer, said):
    unmet = shop(answer=answer).crawl(expecting(**checks)).unmet
    assert [said in sentence for sentence in unmet] == ([True] if said else [])


def test_max_drop_compares_with_the_last_good_crawl():
    found = [
        shop(count).crawl(expecting(max_drop=0.3), crawl_dir="state").unmet for count in (20, 10, 10, 15)
    ]
    assert [len(unmet) for unmet in found] == [0, 1, 1, 0]
    assert "fell from 20 to 10 (50%)" in found[2][0]


def test_an_unmet_site_crawl_leaves_its_changes_for_the_next_good_one():
    def changes(web):
        source = trawl.CrawlSource(A, session_manager=web.sessions(), crawl_dir="state", changes=True)
        result = run(source.crawl)
        return bool(result.unmet), sorted((each.title, each.change) for each in result.items)

    changes(shop())
    (banned := shop(19, 403)).pages[f"{A}/0"] = page("new")
    assert changes(banned) == (True, [("home", "changed"), ("new", "changed")])
    (mended := shop(19)).pages[f"{A}/0"] = page("new")
    assert changes(mended) == (False, [("19", "removed"), ("home", "changed"), ("new", "changed")])


def test_the_command_exits_with_1_and_retry_completes_the_run(serve):
    status = 200
    server = serve(
        {"/": page("home", *(f"/{n}" for n in range(12))), "*": lambda hit: Answer(page("tea"), status)}
    )
    crawl = (
        "site",
        server.url,
        "-o",
        "pages.jsonl",
        "--max-blocked-retries",
        0,
        "--expect-filled",
        "title=90%",
    )
    assert cli(*crawl).returncode == 0
    status, before = 403, Path("pages.jsonl").read_text()
    done = cli(*crawl)
    assert done.returncode == 1
    assert "Finished" not in done.stderr
    assert "12 of 13 pages were blocked or failed." in done.stderr
    assert Path("pages.jsonl").read_text() == before
    shown = cli("status").stdout
    assert ["result", "finished", "fell", "short"] in [line.split() for line in shown.splitlines()]
    assert "title 100%" in shown
    status = 200
    assert cli("retry").returncode == 0
    assert [json.loads(line)["change"] for line in Path("pages.jsonl").read_text().splitlines()] == [
        "unchanged"
    ] * 13


def test_max_time_pauses_and_the_next_run_resumes():
    spider = Prices(config=trawl.CrawlConfig(max_time=5, host_delay=1))
    results = [(web := shop(6)).crawl(spider, crawl_dir="state") for _ in range(2)]
    assert [result.reason for result in results] == ["paused", "finished"]
    assert len(results[1].items) == 6
    assert len(web.fetched) < 6


@pytest.mark.parametrize(("within", "starts_over"), [("2d", False), ("0.001", True)])
def test_resume_within_starts_an_old_crawl_over(serve, within, starts_over):
    def interrupt(hit):
        first.send_signal(signal.SIGINT)
        return Answer(status=503)

    server = serve({"/": page("home", "/a"), "/a": [interrupt, page("a")]})
    with subprocess.Popen(command("site", server.url, "-q"), stdout=subprocess.DEVNULL) as first:
        assert first.wait(60) == 130
    assert cli("site", server.url, "--resume-within", within).returncode == 0
    assert server.fetched.count("/") == 1 + starts_over


class Search(trawl.Spider):
    config = trawl.CrawlConfig(max_time=2.5, host_delay=1)

    def start_requests(self):
        yield trawl.Request(A, meta={"word": self.word}, headers={"Authorization": self.token})

    def parse(self, response):
        yield response.meta
        yield response.follow_all(meta=response.meta)


def search(word, token):
    spider = Search()
    spider.word, spider.token = word, token
    return spider


def test_a_spider_whose_data_leads_to_other_start_requests_does_not_resume_this_crawl():
    assert shop(3).crawl(search("green", "a"), crawl_dir="state").paused
    with pytest.raises(trawl.StateError, match=r"other arguments \(word\).*--fresh"):
        shop(3).crawl(search("black", "a"), crawl_dir="state")
    (web := shop(3)).crawl(search("green", "another token"), crawl_dir="state")
    assert web.fetched
    assert f"{A}/" not in web.fetched


@pytest.mark.parametrize("where", ["parse", "is_blocked"])
def test_a_panic_in_a_compiled_library_costs_only_its_page(where):
    class PanicException(BaseException):
        pass

    def panic(response):
        if response.url.endswith("/1"):
            raise PanicException("index out of bounds")
        return [{"title": "ok"}, response.follow_all()] if where == "parse" else False

    result = shop(3).crawl(Titles(start_urls=A, **{where: panic}))
    assert causes(result) == ["callback"]
    assert len(result.items) == 3


def test_a_third_signal_ends_a_callback_that_blocks(serve):
    source = f"""
        import pathlib, time, trawl
        class Blocks(trawl.Spider):
            start_urls = {serve({"/": "tea"}).url!r}
            def parse(self, response):
                pathlib.Path("blocked").touch()
                time.sleep(60)
    """
    Path("spider.py").write_text(textwrap.dedent(source))
    with subprocess.Popen(command("run", "spider.py"), stderr=subprocess.DEVNULL) as process:
        wait_until(Path("blocked").exists)
        wait_until(lambda: process.send_signal(signal.SIGINT) or time.sleep(0.05) or process.poll(), 20)
    assert process.returncode == -signal.SIGINT


@pytest.mark.parametrize("how", ["closed pipe", "no descriptor"])
def test_a_closed_standard_error_does_not_end_the_crawl(serve, how):
    server = serve({"/": page("home", "/gone", "/a"), "/a": page("a", "/b"), "/b": page("b")})
    read, write = os.pipe()
    os.close(read)
    options = {"stderr": write} if how == "closed pipe" else {"preexec_fn": lambda: os.close(2)}
    done = subprocess.run(command("site", server.url, "-v"), stdout=subprocess.PIPE, **options)
    os.close(write)
    assert done.returncode == 0
    assert [json.loads(line)["title"] for line in done.stdout.splitlines()] == ["home", "a", "b"]


def test_secrets_in_a_query_are_masked_in_logs_and_summaries(serve):
    server = serve({"/": page("home", "/gone?api_key=hunter2&page=7")})
    said = cli("site", server.url, "-v").stderr + cli("status").stdout
    assert said.count("page=7") == 3
    assert "hunter2" not in said


def test_followed_requests_send_referer_as_a_browser_does():
    links = [f"{A}/same", "https://b.example/other", "http://c.example/plain", f"{A}/moved"]
    web = FakeWeb({f"{A}/?q=1": page("home", *links), f"{A}/moved": Reply.redirect("https://d.example/")})
    web.crawl(titles_spider(f"{A}/?q=1", respect_robots=False))
    assert {hit.url: hit.headers.get("referer") for hit in web.hits} == {
        f"{A}/?q=1": None,
        f"{A}/same": f"{A}/?q=1",
        "https://b.example/other": f"{A}/",
        "http://c.example/plain": None,
        f"{A}/moved": f"{A}/?q=1",
        "https://d.example/": f"{A}/",
    }


@pytest.mark.parametrize(
    ("referer", "headers", "sent"), [(False, {}, None), (True, {"Referer": "own"}, "own")]
)
def test_referer_can_be_switched_off_or_given(referer, headers, sent):
    sessions = trawl.SessionManager(default=trawl.Session(headers))
    (web := shop(1)).crawl(Prices(config=trawl.CrawlConfig(referer=referer), sessions=sessions))
    assert web.hits[-1].headers.get("referer") == sent


def test_the_dev_cache_keeps_each_repeat_of_a_url_apart():
    class More(trawl.Spider):
        config = trawl.CrawlConfig(dev_cache=True, concurrency=1)

        def start_requests(self):
            yield from (trawl.Request(f"{A}/more", dont_filter=True) for _ in range(2))

        def parse(self, response):
            yield {"title": response.text}
            if response.text == "a":
                yield response.follow("/more", dont_filter=True)

    web = FakeWeb({f"{A}/more": ["a", "b", "c"]})
    assert [titles(web.crawl(More())) for _ in range(2)] == [["a", "b", "c"]] * 2
    assert len(web.fetched) == 3


def test_a_cached_cookie_does_not_replace_the_one_from_this_runs_login():
    class Member(Titles):
        config = trawl.CrawlConfig(dev_cache=True)

        async def login(self, session):
            await session.fetch("https://ann:secret@a.example/login")

    def site(token, second):
        cookie = {"Set-Cookie": f"id={token}"}
        pages = {f"{A}/login": Reply(headers=cookie), f"{A}/": Reply(page("home", "/new"), headers=cookie)}
        return FakeWeb({**pages, f"{A}/new": second})

    site("old", 404).crawl(Member(start_urls=A), crawl_dir="state")
    (web := site("new", page("new"))).crawl(Member(start_urls=A), crawl_dir="state")
    assert web.hits[-1].headers["cookie"] == "id=new"
    assert web.hits[0].headers["authorization"] == "Basic YW5uOnNlY3JldA=="


def test_a_scratch_crawl_whose_output_fails_is_kept_for_the_same_call(monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    web = shop(3)
    with monkeypatch.context() as patch, pytest.raises(trawl.StateError, match=r"items\.csv"):
        patch.setattr("csv.writer", refuse)
        web.crawl(Prices(), output="items.csv")
    fetched = len(web.fetched)
    web.crawl(Prices(), output="items.csv")
    assert len(Path("items.csv").read_text().splitlines()) == 4
    assert len(web.fetched) == fetched


def test_filled_is_not_judged_when_every_page_was_fetched_once_before():
    class Once(Prices):
        def parse(self, response):
            yield response.follow_all(callback="tea", once=True)

    config = trawl.CrawlConfig(expect=trawl.Expect(filled={"price": 1}))
    results = [shop(3).crawl(Once(config=config), crawl_dir="state") for _ in range(2)]
    assert [len(result.items) for result in results] == [3, 0]
    assert results[1].unmet == []


def test_a_failure_in_the_result_has_its_whole_request():
    request = trawl.Request(f"{A}/gone", json={"n": 1}, meta={"a": 1}, cb_kwargs={"size": (1, 2)})
    (failure,) = FakeWeb({}).crawl(Titles(start_requests=lambda: [request])).failures
    assert failure.request == request
