"""A rendered page holds what a visitor was shown. One crawl renders many pages, and the tests share it."""

import os
import shutil

import pytest
import trio
from web import Answer, Server

from trawl import BrowserSession, CrawlConfig, CrawlerEngine, Request, SessionManager, Spider

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


def css(rules, delay=0.0):
    return Answer(rules, content_type="text/css", delay=delay)


STYLED = {
    "/styled": """<!doctype html><link rel=stylesheet href=/missing.css><link rel=stylesheet href=/site.css>
        <p id=plain data-trawl-style="display:none"><span id=gone class=gone>9</span>4 euros</p>
        <p id=old class=old>5 <b id=within class=old>euros</b></p><del id=del>6 euros</del>
        <div id=ghost class=ghost><p id=heir>No</p><p id=back style="visibility: visible">Yes</p></div>
        <span id=block class=block>Tea</span><div id=inline class=inline>pot</div>
        <p><span id=cap style="float: left">S</span>encha <img id=image class=block>
        <a style="display: inline-flex"><span id=label>in a sentence</span><i></i></a></p>
        <div id=hidden hidden>No</div><div id=unhidden hidden class=block>Yes</div>
        <div id=animated class="wow ghost">Yes</div><noscript id=noscript>No</noscript>""",
    "/site.css": css('@import "/more.css"; .gone {display: none} .old {text-decoration: line-through}', 0.3),
    "/more.css": css(".ghost {visibility: hidden} .block {display: block} .inline {display: inline}", 0.3),
}


class Visitor(Spider):
    def __init__(self, requests):
        super().__init__(config=CrawlConfig(max_retries=1), requests=requests, pages={})

    def start_requests(self):
        yield from self.requests

    def parse(self, response):
        self.pages["/" + response.url.split("/", 3)[3]] = response
        yield {}


@pytest.fixture(scope="module")
def pages():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    with Server(STYLED) as site:
        visitor = Visitor([Request(site.url + "/styled")])
        trio.run(CrawlerEngine(visitor, SessionManager(default=BrowserSession(wait_for="p"))).crawl)
    return visitor.pages


def test_an_element_is_marked_where_its_computed_style_matters_for_text(pages):
    marked = pages["/styled"].css("[data-trawl-style]")
    assert {each.attrib.get("id"): each.attrib["data-trawl-style"] for each in marked} == {
        None: "",
        "gone": "display:none",
        "old": "text-decoration:line-through",
        "ghost": "visibility:hidden",
        "back": "visibility:visible",
        "block": "display:block",
        "inline": "display:inline",
        "hidden": "display:none",
        "noscript": "display:none",
    }
