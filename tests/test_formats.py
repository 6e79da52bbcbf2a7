"""Stored data opens whole in every later release.

formats/N/ holds crawl directories as format N wrote them, with each database as SQL. They are never edited.
"""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest
from web import page

import trawl
from trawl.testing import FakeWeb, Reply, run

A = "https://a.example"
FORMATS = sorted((Path(__file__).parent / "formats").iterdir())


def web():
    def tagged(body):
        return lambda hit: (
            304 if hit.headers.get("if-none-match") == '"1"' else Reply(body, headers={"ETag": '"1"'})
        )

    return FakeWeb(
        {
            f"{A}/": tagged(page("home", "/a", "/b")),
            f"{A}/a": tagged(page("a")),
            f"{A}/b": tagged(page("b")),
            f"{A}/start": Reply(page("start"), headers={"Set-Cookie": "id=1"}),
            f"{A}/order": lambda hit: page(f"{hit.body} {hit.headers['cookie']} {hit.headers['x-tea']}"),
        }
    )


class Orders(trawl.Spider):
    start_urls = f"{A}/start"
    config = trawl.CrawlConfig(dev_cache=True, max_depth=2)

    def parse(self, response):
        self.state["begun"] = True
        yield {"title": "start"}
        yield trawl.Request(
            f"{A}/order", body=b"\xff", headers={"X-Tea": "green"}, meta={"n": [1]}, callback="ordered"
        )

    def ordered(self, response):
        yield {"title": response.css("title::text").get(), **response.meta, **self.state}


def restored(source):
    shutil.copytree(source, "state")
    with contextlib.closing(sqlite3.connect("state/state.sqlite3")) as connection:
        connection.executescript((source / "state.sql").read_text())
    return "state"


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_paused_spider_resumes_and_its_cache_replays(folder):
    result = (site := web()).crawl(Orders(), crawl_dir=restored(folder / "paused"))
    assert result.items == [{"title": "start"}, {"title": "b'\\xff' id=1 green", "n": [1], "begun": True}]
    assert site.crawl(Orders(), crawl_dir="state").items == result.items
    assert [hit.url for hit in site.hits] == [f"{A}/order"]


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_finished_site_is_crawled_again_for_its_changes(folder):
    (site := web()).pages[f"{A}/"] = page("home", "/a")
    result = run(
        trawl.CrawlSource(A, session_manager=site.sessions(), crawl_dir=restored(folder / "site")).crawl
    )
    found = [(each.title, each.status, each.change) for each in result.items]
    assert found == [("home", 200, "changed"), ("a", 304, "unchanged"), ("b", None, "removed")]
