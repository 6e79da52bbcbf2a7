"""A resume gives the right result, or is refused."""

import json
import signal
import time
from pathlib import Path

import pytest
import trio
from web import Answer, cli, page

import trawl
from trawl.testing import FakeWeb, run

A = "https://a.example"
SLOW = trawl.CrawlConfig(host_delay=1, max_time=5.5)


def site(count=20):
    return FakeWeb({A: page("home", *range(count)), **{f"{A}/{n}": page(n) for n in range(count)}})


class Teas(trawl.Spider):
    start_urls = A

    def parse(self, response):
        yield response.follow_all(callback=self.tea)

    def tea(self, response):
        yield {"url": response.url}


def crawl(spider, **options):
    return site().crawl(spider, crawl_dir="state", **options)


# The state


TOTAL = """
import os, pathlib, trawl, trio

class Total(trawl.Spider):
    config = trawl.CrawlConfig(concurrency=4)

    def on_start(self, resuming):
        self.seen = self.state.setdefault("seen", [])

    def parse(self, response):
        yield response.follow_all(callback=self.tea)

    async def tea(self, response):
        self.seen.append(response.url)
        {wait}
        self.state["total"] = self.state.get("total", 0) + 1
        if (trap := pathlib.Path("trap-" + response.url.rpartition("/")[2])).exists():
            trap.unlink()
            os.kill(os.getpid(), 9)
        yield {{"url": response.url}}

    def on_commit(self, items):
        self.state["committed"] = self.state.get("committed", 0) + len(items)

    def on_close(self, result):
        print(self.state["total"], len(self.seen), self.state["committed"])
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="this system has no SIGKILL")
@pytest.mark.parametrize("wait", ["pass", "await trio.sleep(int(response.url[-1]) / 200)"])
def test_the_state_is_exact_across_kills_even_in_the_middle_of_a_callback(serve, wait):
    server = serve({"/": page("home", *range(90)), "*": Answer(page("tea"), delay=0.003)})
    Path("total.py").write_text(TOTAL.format(wait=wait))
    arguments = ["run", "total.py", "-a", f"start_urls={server.url}", "-o", "teas.jsonl"]
    for number in (30, 65):
        Path(f"trap-{number}").touch()
        assert cli(*arguments).returncode == -signal.SIGKILL
    assert cli(*arguments).stdout.split() == ["90", "90", "90"]
    assert len(server.fetched) < 91 + 2 * 16


class Counting(Teas):
    async def tea(self, response):
        self.state["total"] = self.state.get("total", 0) + 1
        await trio.sleep(3)
        yield {"url": response.url}


def test_the_state_is_exact_when_callbacks_are_cancelled():
    async def cancelled():
        with trio.move_on_after(8.5):
            spider = Counting(config=trawl.CrawlConfig(host_delay=1))
            await trawl.CrawlerEngine(spider, site().sessions(), "state").crawl()

    run(cancelled)
    assert len(crawl(spider := Counting()).items) == spider.state["total"] == 20


def test_the_state_passes_to_the_next_worker_of_a_store(postgres):
    class Pausing(Teas):
        def tea(self, response):
            self.state["total"] = self.state.get("total", 0) + 1
            if self.state["total"] == 5:
                engine.request_pause()
            yield {"url": response.url}

    for is_paused in (True, False):
        spider = Pausing(config=trawl.CrawlConfig(concurrency=1))
        engine = trawl.CrawlerEngine(spider, site().sessions(), store=postgres.url)
        assert trio.run(engine.crawl).paused is is_paused
    assert spider.state["total"] == 20


def test_a_large_state_costs_no_page():
    class Large(Teas):
        def tea(self, response):
            self.state.setdefault("pages", []).append(response.url * 1000)
            yield {"url": response.url}

    assert crawl(Large(config=SLOW)).paused
    assert len(crawl(spider := Large()).items) == len(spider.state["pages"]) == 20


# Data that is not in the state


class Gathering(Teas):
    total = 0

    def tea(self, response):
        self.total += 1
        yield {"url": response.url}


def test_a_spider_that_lacks_what_it_had_gathered_is_refused():
    assert crawl(Gathering(config=SLOW)).paused
    with pytest.raises(trawl.StateError, match=r"gathered data in self\.total.*self\.state"):
        crawl(Gathering())
    assert len(crawl(Gathering(), resume=True).items) == 20


def test_the_same_spider_object_still_has_its_data_and_carries_on():
    spider = Gathering(config=SLOW)
    while crawl(spider).paused:
        pass
    assert spider.total == 20


def test_a_state_that_cannot_be_stored_is_refused_only_on_a_resume():
    class Sets(Teas):
        def tea(self, response):
            self.state.setdefault("seen", set()).add(response.url)
            yield {"url": response.url}

    assert not crawl(Sets()).unmet
    assert crawl(Sets(config=SLOW)).paused
    with pytest.raises(trawl.StateError, match=r"self\.state\['seen'\] is a set"):
        crawl(Sets())


def test_what_a_login_or_the_start_sets_up_is_not_gathered_data():
    class Member(Teas):
        def __init__(self, **arguments):
            super().__init__(**arguments)
            self.made = time.time_ns()

        def login(self, session):
            self.token = time.time_ns()

        def start_requests(self):
            self.began = time.time_ns()
            yield A

    assert crawl(Member(config=SLOW)).paused
    assert len(crawl(Member()).items) == 20


# Changes between two runs


SHOP = '''
import trawl
import helpers
from helpers import SUFFIX

FIELD = "title"
UNUSED = 1


class Shop(trawl.Spider):
    """Reads teas."""

    config = trawl.CrawlConfig(per_host=1)

    def parse(self, response):
        yield response.follow_all(callback=self.tea)

    def tea(self, response):
        yield {FIELD: helpers.title(response) + SUFFIX}
'''
HELPERS = """
SUFFIX = "!"
TITLE = "title::text"

def title(response):
    return response.css(TITLE).get()

def unused():
    return 1
"""


@pytest.fixture
def paused(serve):
    """The arguments of a command whose crawl has paused."""
    server = serve({"/": page("home", *range(8)), "*": page("tea")})
    Path("shop.py").write_text(SHOP)
    Path("helpers.py").write_text(HELPERS)
    arguments = ["run", "shop.py", "-a", f"start_urls={server.url}", "-o", "teas.jsonl"]
    done = cli(*arguments, "--fresh", "--host-delay", 0.2, "--max-time", 0.9)
    assert done.returncode == 130
    assert "without --fresh" in done.stderr
    assert "same command" not in done.stderr
    return arguments


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def test_a_change_to_the_code_or_to_what_it_uses_is_refused(paused):
    edits = [
        ("shop.py", "+ SUFFIX", "+ SUFFIX * 2"),
        ("shop.py", '"title"', '"heading"'),
        ("helpers.py", '"!"', '"!?"'),
        ("helpers.py", "title::text", "head title::text"),
    ]
    for name, old, new in edits:
        edit(name, old, new)
        done = cli(*paused)
        assert (done.returncode, "code has changed" in done.stderr) == (2, True), new
        edit(name, new, old)
    edit(*edits[1])
    assert cli(*paused, "--resume").returncode == 0
    assert {key for line in Path("teas.jsonl").read_text().splitlines() for key in json.loads(line)} == {
        "title",
        "heading",
    }


def test_comments_layout_settings_and_other_code_may_change(paused):
    edit(
        "shop.py",
        "    def tea(self, response):",
        "\n    # A tea.\n    def tea(\n        self, response\n    ):",
    )
    edit("shop.py", "Reads teas.", "Reads the teas.")
    edit("shop.py", "per_host=1", "per_host=2")
    edit("shop.py", "UNUSED = 1", "UNUSED = 22")
    edit("helpers.py", "return 1", "return 22")
    assert "Resuming" in cli(*paused).stderr


def test_other_arguments_are_refused_until_their_user_says_otherwise():
    assert crawl(Teas(config=SLOW, size=1)).paused
    with pytest.raises(trawl.StateError, match=r"other arguments.*--resume"):
        crawl(Teas(size=2))
    assert len(crawl(Teas(size=2), resume=True).items) == 20


def test_a_new_password_resumes_the_crawl():
    assert crawl(Teas(config=SLOW, password="old")).paused
    assert len(crawl(Teas(password="new")).items) == 20


@pytest.mark.parametrize(("days", "is_refused"), [(6, False), (8, True)])
def test_a_crawl_that_was_last_run_over_a_week_ago_is_refused(monkeypatch, days, is_refused):
    assert crawl(Teas(config=SLOW)).paused
    later = time.time() + days * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    if is_refused:
        with pytest.raises(trawl.StateError, match="last run 8 days ago"):
            crawl(Teas())
    assert len(crawl(Teas(), resume=is_refused).items) == 20


def test_starting_over_after_a_refusal_keeps_the_history():
    class Edited(Teas):
        name = "teas"

        def tea(self, response):
            yield dict(url=response.url)  # noqa: C408

    keyed = trawl.CrawlConfig(item_key="url")
    crawl(Teas(config=keyed))
    assert crawl(Teas(config=trawl.CrawlConfig(item_key="url", host_delay=1, max_time=5.5))).paused
    with pytest.raises(trawl.StateError, match="code has changed"):
        crawl(Edited(config=keyed))
    assert crawl(Edited(config=keyed), fresh=True, changes=True).items == []


def test_starting_over_after_other_start_requests_keeps_the_history():
    def of_day(day, **settings):
        spider = Daily(config=trawl.CrawlConfig(item_key="url", **settings))
        spider.day = day
        return spider

    class Daily(Teas):
        def start_requests(self):
            yield trawl.Request(A, meta={"day": self.day})

    crawl(of_day(1))
    assert crawl(of_day(2, host_delay=1, max_time=5.5)).paused
    with pytest.raises(trawl.StateError, match=r"other start requests.*--fresh"):
        crawl(of_day(3))
    assert crawl(of_day(3), fresh=True, changes=True).items == []


@pytest.mark.parametrize("fresh", [False, True])
def test_a_pause_without_a_directory_leaves_the_history_that_is_kept_under_its_name(serve, fresh):
    class Pausing(Teas):
        def tea(self, response):
            if self.pause is not None:
                self.pause()
            yield {"url": response.url}

    def run_once(*, pauses=False, **options):
        spider = Pausing(start_urls=server.url, config=trawl.CrawlConfig(item_key="url", concurrency=1))
        engine = trawl.CrawlerEngine(spider, **options)
        spider.pause = engine.request_pause if pauses else None
        return trio.run(engine.crawl)

    server = serve({"/": page("home", *range(9)), "*": page("tea")})
    home = Path(".trawl/pausing")
    run_once(crawl_dir=home)
    before = sorted(home.iterdir())
    assert run_once(pauses=True).paused
    assert run_once(crawl_dir=home, changes=True).items == []
    server.hits.clear()
    assert len(run_once(fresh=fresh).items) == 9
    assert ("/" in server.fetched) is fresh
    assert sorted(home.iterdir()) == before
    assert run_once(crawl_dir=home, changes=True).items == []


def test_a_run_after_a_failed_login_needs_no_flag():
    class Member(Teas):
        async def login(self, session):
            await session.fetch(f"{A}/login/{self.password}")

    assert site().crawl(Member(password="old", config=SLOW), crawl_dir="elsewhere").reason == "login"
    (web := site()).pages[f"{A}/login/old"] = ["Welcome", 401]
    assert web.crawl(Member(password="old", config=SLOW), crawl_dir="state").reason == "paused"
    assert web.crawl(Member(password="old"), crawl_dir="state").reason == "login"
    web.pages[f"{A}/login/new"] = "Welcome"
    assert len(web.crawl(Member(password="new"), crawl_dir="state").items) == 20
    assert web.fetched.count(f"{A}/0") == 1


def test_retry_runs_mended_code_with_no_flag(serve):
    server = serve({"/": page("home", 1, 2), "/1": page("tea"), "/2": "No title"})
    Path("shop.py").write_text(SHOP)
    Path("helpers.py").write_text(HELPERS)
    assert cli("run", "shop.py", "-a", f"start_urls={server.url}", "-o", "teas.jsonl").returncode == 1
    edit("helpers.py", ".get()", '.get("")')
    assert cli("retry").returncode == 0
    assert len(Path("teas.jsonl").read_text().splitlines()) == 2


def test_a_trial_and_a_real_crawl_are_not_mixed():
    trial = trawl.CrawlConfig(dev_cache=True, host_delay=1, max_time=5.5)
    assert crawl(Teas(config=trial)).paused
    (web := site()).crawl(Teas(config=SLOW), crawl_dir="state")
    assert f"{A}/" in web.fetched
    with pytest.raises(trawl.StateError, match="dev cache"):
        crawl(Teas(config=trial))


def test_fresh_and_resume_exclude_each_other():
    with pytest.raises(trawl.ConfigError, match="only one"):
        trawl.CrawlerEngine(Teas(), fresh=True, resume=True)
