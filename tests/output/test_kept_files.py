"""No file is lost to a crawl."""

import os
from pathlib import Path

import pytest
from web import cli, page

import trawl
from trawl.testing import FakeWeb, Reply, run

A = "https://a.example"


def to_markdown(*names):
    pages = {f"{A}/{name}": page(name, tail=f"<p>About {name}.</p>") for name in names}
    web = FakeWeb({A: page("home", *pages), **pages})
    assert not run(
        trawl.CrawlSource(A, session_manager=web.sessions(), crawl_dir="state", markdown="text").crawl
    ).unmet
    return {path.name.partition("~")[0]: path.read_text() for path in Path("text/a.example").iterdir()}


def test_a_users_own_markdown_file_is_neither_replaced_nor_removed():
    Path("text/a.example").mkdir(parents=True)
    Path("text/a.example/notes.md").write_text("Ask for Ann.")
    for _ in range(2):
        files = to_markdown("notes", "tea")
        assert files["notes.md"] == "Ask for Ann."
        assert "About notes." in files["notes"]
    assert sorted(to_markdown("tea")) == ["_index.md", "notes.md", "tea.md"]


def test_a_page_gets_its_usual_name_once_that_is_free():
    Path("text/a.example").mkdir(parents=True)
    Path("text/a.example/notes.md").write_text("Ask for Ann.")
    to_markdown("notes")
    Path("text/a.example/notes.md").unlink()
    assert sorted(to_markdown("notes")) == ["_index.md", "notes.md"]


@pytest.mark.parametrize("how", ["flag", "link", "standard input", "argument"])
def test_an_input_is_not_overwritten(serve, how):
    listed = f"url\n{serve({'/': page('home')}).url}/\n"
    Path("urls.csv").write_text(listed)
    Path("link.csv").symlink_to("urls.csv")
    Path("shop.py").write_text("import trawl\nclass Shop(trawl.Spider): pass")
    arguments = {
        "flag": ["site", "--urls", "urls.csv"],
        "link": ["site", "--urls", "link.csv"],
        "standard input": ["site"],
        "argument": ["run", "shop.py", "-a", "list=./urls.csv"],
    }
    with open("urls.csv") as file:
        done = cli(*arguments[how], "-o", "urls.csv", stdin=file)
    assert (done.returncode, "is an input" in done.stderr) == (2, True)
    assert Path("urls.csv").read_text() == listed


class Reports(trawl.Spider):
    start_urls = A
    once = False

    def parse(self, response):
        for url in response.links():
            yield trawl.Request(url, save_to="report.csv", callback="saved", errback="mirror", once=self.once)

    def saved(self, response):
        yield {"url": response.url}

    def mirror(self, failure):
        if failure.status == 404:
            yield trawl.Request(f"{A}/mirror", save_to="report.csv", callback="saved")


def download(spider=None, **files):
    pages = {f"{A}/{name}": body for name, body in files.items()}
    web = FakeWeb({A: page("home", *pages), **pages, f"{A}/mirror": b"mirrored"})
    return web.crawl(spider or Reports(config=trawl.CrawlConfig(concurrency=1)), crawl_dir="state")


def test_one_download_does_not_replace_another():
    result = download(old=b"old", new=b"new")
    assert [(failure.url, failure.cause) for failure in result.failures] == [(f"{A}/new", "file")]
    assert "holds another download" in result.unmet[0]
    assert Path("report.csv").read_bytes() == b"old"
    assert sorted(os.listdir()) == ["report.csv", "state"]


def test_a_download_may_replace_its_copy_last_nights_file_or_one_that_failed():
    assert not download(one=b"same", other=b"same").failures
    assert not download(later=b"later").failures
    assert Path("report.csv").read_bytes() == b"later"
    download(gone=404)
    assert Path("report.csv").read_bytes() == b"mirrored"


def test_a_file_that_is_fetched_only_once_keeps_its_name():
    download(Reports(once=True), old=b"old")
    assert download(Reports(once=True), new=b"new", old=b"old").stats.failures == {"file": 1}
    assert Path("report.csv").read_bytes() == b"old"


def test_a_challenge_does_not_replace_a_download():
    download(report=b"good")
    assert download(report=Reply("Wait", 202, {"x-amzn-waf-action": "challenge"})).unmet
    assert Path("report.csv").read_bytes() == b"good"


def test_a_file_in_a_read_only_folder_is_replaced_only_by_a_good_crawl(monkeypatch):
    class Title(trawl.Spider):
        start_urls = A

        def parse(self, response):
            yield {"title": response.css("title::text").get()}

    def night(home):
        FakeWeb({A: home}).crawl(Title(), crawl_dir="state", output="out/titles.jsonl")
        assert os.listdir("out") == ["titles.jsonl"]
        return Path("out/titles.jsonl").read_text()

    good = night(page("first"))
    # Permissions do not bind root, so the folder only says that it is read-only.
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "out" and access(path, mode))
    assert night("No title") == good
    assert "second" in night(page("second"))
