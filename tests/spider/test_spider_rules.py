"""Which rule reads a LinkSpider's page, and which entries a SitemapSpider takes."""

import datetime

import attrs
import pytest
from web import Titles, page, titles

import trawl
from trawl import Rule
from trawl.testing import FakeWeb, Reply

A = "https://a.example"


class Shop(trawl.LinkSpider):
    start_urls = A

    def tea(self, response):
        yield {"read by": "tea", "meta": response.meta}

    def pot(self, response):
        yield {"read by": "pot"}


TEAS, POTS = Rule(allow="/teas/", callback="tea"), Rule(allow="/pots/", callback="pot")


@pytest.mark.parametrize(
    ("rules", "target", "reader"),
    [
        ([TEAS, POTS], "/pots/1", "pot"),
        ([TEAS, POTS], "/other", "tea"),
        ([TEAS, attrs.evolve(POTS, deny="1")], "/pots/1", "tea"),
        ([TEAS, attrs.evolve(POTS, css="nav")], "/pots/1", "pot"),
        ([Rule(css="nav", callback="pot"), TEAS], "/other", "tea"),
        ([Rule(css="a", callback="tea"), Rule(callback="pot")], "/other", "tea"),
        ([Rule(css="a"), POTS], "/pots/1", "pot"),
    ],
)
def test_a_redirected_page_is_read_by_the_rule_for_its_final_url(rules, target, reader):
    web = FakeWeb({A: page("home", "/teas/1"), f"{A}/teas/1": Reply.redirect(target), A + target: ""})
    assert [item["read by"] for item in web.crawl(Shop(rules=rules)).items] == [reader]


def test_a_rule_leaves_nothing_in_meta():
    web = FakeWeb({A: page("home", "/teas/1"), f"{A}/teas/1": ""})
    assert web.crawl(Shop(rules=[TEAS])).items == [{"read by": "tea", "meta": {}}]


def test_a_request_that_passes_meta_on_does_not_inherit_the_rule():
    class Passing(Shop):
        def tea(self, response):
            yield response.follow("/more", meta=response.meta, cb_kwargs={"origin": "tea"})

        def parse(self, response, origin="start"):
            yield {"origin": origin}

    web = FakeWeb({A: page("home", "/teas/1"), f"{A}/teas/1": "", f"{A}/more": ""})
    assert web.crawl(Passing(rules=[TEAS])).items == [{"origin": "start"}, {"origin": "tea"}]


def test_a_copy_of_a_rules_request_is_read_by_the_same_rule():
    class Again(Shop):
        def tea(self, response):
            yield attrs.evolve(response.request, dont_filter=True) if response.text == "soon" else {"n": 1}

    web = FakeWeb({A: page("home", "/teas/1"), f"{A}/teas/1": ["soon", "ready"]})
    assert web.crawl(Again(rules=[TEAS])).items == [{"n": 1}]


@pytest.mark.parametrize("allow", ["/thé vert", iter(["/th"])])
def test_a_rule_matches_what_an_address_bar_shows(allow):
    web = FakeWeb({A: page("home", "/thé vert", "/other"), f"{A}/thé vert": ""})
    web.crawl(Shop(rules=[Rule(allow=allow, callback="pot")]))
    assert web.fetched == [f"{A}/", f"{A}/th%C3%A9%20vert"]


def sitemap(root, entry, dates):
    entries = (
        f"<{entry}><loc>{A}{path}</loc><lastmod>{date}</lastmod></{entry}>" for path, date in dates.items()
    )
    return f"<{root}>{''.join(entries)}</{root}>"


def test_a_sitemap_spider_chooses_sitemaps_and_pages_by_url_and_date():
    class Recent(trawl.SitemapSpider, Titles):
        sitemap_urls = f"{A}/index"

        def wants_sitemap(self, url, lastmod):
            return "teas" in url and lastmod.year == 2026

        async def wants_page(self, url, lastmod):
            return lastmod is None or lastmod.year == 2026

    maps = {"/teas-new": "2026-01-02", "/teas-old": "2020-01-02", "/pots": "2026-01-02"}
    pages = {"/new": "2026-01-02", "/old": "2020-01-02", "/undated": ""}
    web = FakeWeb(
        {
            f"{A}/index": sitemap("sitemapindex", "sitemap", maps),
            f"{A}/teas-new": sitemap("urlset", "url", pages),
            **{A + path: page(path) for path in pages},
        }
    )
    assert titles(web.crawl(Recent())) == ["/new", "/undated"]
    assert len(web.fetched) == 4


def test_lastmod_is_an_aware_datetime_however_it_was_written():
    seen = {}

    class Dates(trawl.SitemapSpider, Titles):
        sitemap_urls = f"{A}/map"

        def wants_page(self, url, lastmod):
            seen[url] = lastmod

    forms = [
        "2026",
        "2026-01",
        "2026-01-01",
        "2026-01-01T09:00+09:00",
        "Thu, 01 Jan 2026 00:00:00 GMT",
        "soon",
    ]
    FakeWeb({f"{A}/map": sitemap("urlset", "url", {f"/{n}": form for n, form in enumerate(forms)})}).crawl(
        Dates()
    )
    assert list(seen.values()) == [datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC)] * 5 + [None]
