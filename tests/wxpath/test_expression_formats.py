"""Expressions on feeds and JSON, and the one parse of an HTML page."""

import json

import pytest
from lxml import etree

import trawl
from trawl.testing import FakeWeb, Reply, run

URL = "https://site.test/"
FEED = """<?xml version="1.0"?>
<!-- Made by a blog -->
<rss xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><item>
<title><![CDATA[Tea & <b>cake</b> &eacute;]]></title><link>https://site.test/1?a&amp;b&c</link>
<pubDate>May<!-- or so -->&nbsp;1</pubDate><dc:creator xml:lang="en">Ann</dc:creator><guid isPermaLink="no"/>
</item></channel></rss>"""


def query(xpath, body, content_type="text/html", **options):
    web = FakeWeb({URL: Reply(body, headers={"Content-Type": content_type}), URL + "a": "<h1>A</h1>"})

    async def results():
        engine = trawl.WXPathEngine(session_manager=web.sessions(), respect_robots=False, **options)
        async with engine.run(f"url('{URL}'){xpath}", 1) as values:
            return [value async for value in values]

    return run(results)


@pytest.mark.parametrize("content_type", ["application/rss+xml", "text/html", "text/plain"])
@pytest.mark.parametrize(
    ("xpath", "expected"),
    [
        ("//item/title/text()", "Tea & <b>cake</b> &eacute;"),
        ("/html/body/rss/channel/item/link/text()", "https://site.test/1?a&b&c"),
        ("//item/string(pubdate)", "May\xa01"),
        ("//guid/@ispermalink", "no"),
        ("//item/*[name() = 'dc:creator']/text()", "Ann"),
    ],
)
def test_a_feed_is_read_as_xml_with_the_names_of_html(xpath, expected, content_type):
    assert query(xpath, FEED, content_type) == [expected]


def test_a_default_namespace_does_not_hide_names():
    atom = '<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="/a"/></entry></feed>'
    assert query("//url(entry/link/@href)//h1/text()", atom, "application/atom+xml") == ["A"]


def test_an_element_of_a_feed_is_written_with_its_link(tmp_path):
    query("//item", FEED, "text/xml", output=tmp_path / "items.jsonl")
    assert "<link>https://site.test/1?a&amp;b&amp;c</link>" in json.loads(
        (tmp_path / "items.jsonl").read_text()
    )


@pytest.mark.parametrize("content_type", ["application/json", "text/html", "text/plain"])
def test_the_string_value_of_json_is_the_json(content_type):
    text = '{"a": "<b>Tea</b> &amp; <!-- cake", "é": 1}'
    assert query("/body/string(.)", text, content_type) == [text]


@pytest.mark.parametrize("content_type", ["application/json", "text/xml"])
def test_html_that_is_served_as_another_format_is_still_html(content_type):
    assert query("/body/p/text()", "<!DOCTYPE html><html><p>a<p>b", content_type) == ["a", "b"]


def test_an_expression_that_gives_text_needs_no_lxml_tree(monkeypatch):
    monkeypatch.delattr(etree, "fromstring")
    found = query(
        "//url(tr/td/a/@href)/map{'h1': normalize-space(//h1)}", "<table><tr><td><a href=a></table>"
    )
    assert found == [{"h1": "A"}]
