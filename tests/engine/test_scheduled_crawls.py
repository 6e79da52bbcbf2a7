"""What a nightly spider relies on: changes, once, counters and on_commit, across kills and processes."""

import json
import random
import signal
import subprocess
from pathlib import Path

import pytest
from web import Answer, cli, command, page, wait_until

import trawl
from trawl.testing import FakeWeb, Reply

A = "https://a.example"


class News(trawl.Spider):
    start_urls = A

    def parse(self, response):
        yield response.follow_all(callback=self.article, once=True)

    def article(self, response):
        yield {"title": response.css("title::text").get()}


def news(**articles):
    return FakeWeb({A: page("home", *articles), **{f"{A}/{path}": each for path, each in articles.items()}})


def test_a_once_request_is_skipped_only_after_it_has_succeeded():
    pages = {"old": page("old"), "moved": Reply.redirect("/old?page=2"), "old?page=2": page("two")}
    news(**pages, broken=404).crawl(News(), crawl_dir="state")
    (web := news(**pages, broken=page("mended"), new=page("new"))).crawl(News(), crawl_dir="state")
    assert sorted(web.fetched) == [f"{A}/", f"{A}/broken", f"{A}/new"]


def test_a_crawl_that_fell_short_leaves_no_once_marks():
    strict = News(config=trawl.CrawlConfig(expect=trawl.Expect(min_items=2)))
    assert news(old=page("old")).crawl(strict, crawl_dir="state").unmet
    assert news(old=page("old")).crawl(News(), crawl_dir="state").items == [{"title": "old"}]


def test_on_commit_is_given_the_items_of_the_outputs_in_order():
    class Saving(News):
        async def on_commit(self, rows):
            saved.extend(rows)

    saved = []
    result = news(**{str(n): page(str(n)) for n in range(50)}).crawl(Saving())
    assert len(saved) == 50
    assert result.items == saved


NIGHTLY = """
import json, os, pathlib, trawl

class Nightly(trawl.Spider):
    config = trawl.CrawlConfig(item_key="url", concurrency=4)

    def parse(self, response):
        yield response.follow_all(callback=self.read, allow="/teas/")
        yield response.follow_all(callback=self.read, allow="/news/", once=True)

    def read(self, response):
        self.count(response.url.split("/")[3])
        yield {"url": response.url, "title": response.css("title::text").get()}

    def on_commit(self, items):
        if (trap := pathlib.Path("trap")).exists():
            trap.unlink()
            os.kill(os.getpid(), 9)
        with open("saved.jsonl", "a") as file:
            file.write("".join(json.dumps(item) + "\\n" for item in items))
"""
KILLS = 2


def titles_in(path):
    return sorted(json.loads(line)["title"] for line in Path(path).read_text().splitlines())


def publish(server, titles):
    server.routes.update({path: Answer(page(title), delay=0.004) for path, title in titles.items()})
    server.routes["/"] = page("home", *titles)
    server.hits.clear()


def kill_during_the_crawl(server, arguments):
    chance = random.Random(1)
    for _ in range(KILLS):
        goal = len(server.hits) + chance.randint(30, 70)
        with subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL) as process:
            wait_until(lambda goal=goal: len(server.hits) >= goal or process.poll() is not None)
            process.kill()
        assert process.returncode == -signal.SIGKILL


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="this system has no SIGKILL")
def test_kills_lose_no_change_count_once_mark_or_committed_item(serve):
    server = serve({})
    Path("nightly.py").write_text(NIGHTLY)
    arguments = ["run", "nightly.py", "-a", f"start_urls={server.url}", "--changes", "-o", "new.jsonl"]
    first = {f"/{kind}/{n}": f"{kind} {n}" for n in range(120) for kind in ("teas", "news")}
    publish(server, first)
    assert cli(*arguments).returncode == 0

    changed = {f"/teas/{n}": f"dearer {n}" for n in range(0, 120, 2)}
    changed |= {f"/news/{n}": f"news {n}" for n in range(120, 240)}
    publish(server, first | changed)
    Path("saved.jsonl").unlink()
    Path("trap").touch()
    kill_during_the_crawl(server, arguments)
    assert not Path("saved.jsonl").exists()
    assert cli(*arguments).returncode == -signal.SIGKILL
    assert cli(*arguments).returncode == 0
    assert titles_in("new.jsonl") == sorted(changed.values())
    assert set(titles_in("saved.jsonl")) == set(changed.values())
    assert json.loads(cli("status", "--json").stdout)["stats"]["counters"] == {"teas": 120, "news": 120}
    assert "/news/0" not in server.fetched

    server.hits.clear()
    assert cli(*arguments).returncode == 0
    assert titles_in("new.jsonl") == []
    assert [path for path in server.fetched if "news" in path] == []


IN_CHILDREN = """
import dataclasses, datetime, trawl

@dataclasses.dataclass
class Tea:
    picked: datetime.date

TEA = Tea(datetime.date(2026, 1, 2))

class Shop(trawl.Spider):
    seen = []
    state = {"teas": [{"tags": []}]}

    def parse(self, response):
        yield response.follow_all(callback=self.read, errback=self.missing, cb_kwargs={"tea": TEA})

    async def read(self, response, tea):
        await self.fetch(response.follow("/stock", meta={"dont_cache": True}))
        if response.url.endswith("/assign"):
            self.state = {}
        elif response.url.endswith("/write"):
            self.state["a"] = 1
        elif response.url.endswith("/gather"):
            self.seen.append(1)
        elif response.url.endswith("/nested"):
            self.state["teas"][0]["tags"].append(1)
        self.count("read")
        self.logger.warning("Read one.")
        yield {"same": tea == TEA}

    def missing(self, failure):
        yield {"failed": failure.url.rpartition("/")[2], "why": failure.message[:40]}
"""


def test_a_spiders_abilities_work_in_child_processes(serve):
    server = serve(
        {
            "/": page("home", *range(12), "/assign", "/write", "/gather", "/nested"),
            "*": Answer("tea", delay=0.02),
        }
    )
    Path("shop.py").write_text(IN_CHILDREN)
    done = cli("run", "shop.py", "-a", f"start_urls={server.url}", "--processes", "2")
    items = [json.loads(line) for line in done.stdout.splitlines()]
    assert items.count({"same": True}) == 12
    refused = {item["failed"]: item["why"].split()[1] for item in items if "cannot be" in item.get("why", "")}
    assert refused == {"gather": "self.seen", **dict.fromkeys(["assign", "write", "nested"], "self.state")}
    assert done.returncode == 1
    assert "Read one." in done.stderr
    assert done.stderr.count("does not read meta['dont_cache']") == 1
