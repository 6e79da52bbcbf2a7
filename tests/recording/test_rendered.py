"""Rendered pages in a recording and in an archive."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
import trio
from web import Answer, cli, page

import trawl
from trawl import actions

PASSWORD = "oolong7leaves"
SCRIPT = """<script>fetch("/api").then(answer => answer.json()).then(teas => {
  document.body.append(Object.assign(document.createElement("h1"), {textContent: teas[0]}));
})</script>"""


@pytest.fixture(autouse=True)
def _chromium():
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")


class Teas(trawl.Spider):
    def start_requests(self):
        steps = [actions.fill("input", PASSWORD), actions.click("button"), actions.wait_for("h1")]
        yield trawl.Request(self.start, actions=steps if self.start.endswith("/login") else ())

    def parse(self, response):
        captured = [each.json() for each in response.captured]
        yield {"tea": response.css("h1::text").get(), "captured": captured, "rendered": response.rendered}


def crawl(start, session, **options):
    engine = trawl.CrawlerEngine(Teas(start=start), trawl.SessionManager(default=session), "crawl", **options)
    return trio.run(engine.crawl)


def test_a_rendered_page_replays_with_what_it_captured_and_needs_no_browser(serve):
    server = serve(
        {
            "/login": page("login", tail="<form method=post action=/shop><input name=password><button>In"),
            "/shop": page("shop", tail=SCRIPT),
            "/api": Answer(json.dumps(["Sencha"]), content_type="application/json"),
        }
    )
    expected = [{"tea": "Sencha", "captured": [["Sencha"]], "rendered": True}]
    assert crawl(f"{server.url}/login", trawl.BrowserSession(capture="/api"), record=True).items == expected
    server.hits.clear()
    no_browser = trawl.BrowserSession(capture="/api", executable="/no/such/browser")
    assert crawl(f"{server.url}/login", no_browser, replay="last").items == expected
    cli("export", "--crawl-dir", "crawl", "-o", "night.warc.gz")
    assert PASSWORD.encode() not in gzip.decompress(Path("night.warc.gz").read_bytes())
    assert server.hits == []


def test_an_archives_page_is_rendered_with_its_scripts_answered_from_the_archive(serve):
    api = Answer(json.dumps(["Sencha"]), content_type="application/json")
    server = serve({"/": page("shop", "/api", tail=SCRIPT), "/api": api})
    cli("site", server.url, "--record", "--crawl-dir", "plain")
    cli("export", "--crawl-dir", "plain", "-o", "site.warc")
    crawl(server.url, trawl.Session(), record=True)
    server.hits.clear()
    browser = trawl.BrowserSession(wait_for="h1")
    assert crawl(server.url, browser, replay="site.warc").items[0]["tea"] == "Sencha"
    assert crawl(server.url, browser, replay="last").stats.failures == {"not_recorded": 1}
    assert server.hits == []
