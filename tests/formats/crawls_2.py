"""The stored crawls that use what format 2 added. As with crawls.py, add to this file and change nothing."""

import dataclasses
import datetime
import decimal
import enum

from formats import crawls
from formats.crawls import A
from web import page

import trawl
from trawl import actions
from trawl.testing import Reply


def teas(prices, news=("old",)):
    """A shop with these prices by name, and some news."""
    pages = {f"{A}/teas/{name}": f"<h1>{name}</h1><b>{price}</b>" for name, price in prices.items()}
    pages |= {f"{A}/news/{name}": f"<h1>{name}</h1><b>free</b>" for name in news}
    return {f"{A}/": page("home", *pages), **pages}


FIRST_NIGHT = {"assam": 4, "sencha": 5, "oolong": 6, "rooibos": 3}


class Nightly(trawl.Spider):
    """Leaves an item baseline and `once` marks."""

    start_urls = f"{A}/"
    config = crawls.config(item_key="name")

    def parse(self, response):
        yield response.follow_all(callback="read", allow="/teas/")
        yield response.follow_all(callback="read", allow="/news/", once=True)

    def read(self, response):
        yield {"name": response.css("h1::text").get(), "price": response.css("b::text").get()}


def nightly(web, city="paris", **options):
    return crawls.engine(Nightly(city=city), web, changes=True, **options)


class Leaf(enum.Enum):
    GREEN = "green"


@dataclasses.dataclass
class Tin:
    leaf: Leaf
    grams: int


VALUES = {
    "price": decimal.Decimal("4.50"),
    "picked": datetime.datetime(2026, 4, 1, 6, 30, tzinfo=datetime.UTC),
    "tin": Tin(Leaf.GREEN, 100),
    "sizes": ({50, 100}, b"\xff"),
}


class Values(trawl.Spider):
    """Leaves a pending request that has cb_kwargs, an errback and `once`."""

    start_urls = f"{A}/"
    config = crawls.config()

    def parse(self, response):
        yield response.follow("/later-list", "read", cb_kwargs=VALUES, errback="missing", once=True)

    def read(self, response, **values):
        yield {"same": values == VALUES}

    def missing(self, failure):
        yield {"missing": failure.request.cb_kwargs == VALUES}


BUTTON = {
    f"{A}/": page("home"),
    f"{A}/button": page("before", tail="<button onclick=\"document.title = 'after'\">Go</button>"),
}


class Clicks(trawl.Spider):
    """Pauses itself, and so leaves a pending request that has browser actions."""

    start_urls = f"{A}/"

    def parse(self, response):
        yield response.follow("/button", "read", session="browser", actions=[actions.click("button")])
        self.pause()

    def read(self, response):
        yield {"title": crawls.title_of(response)}


def clicks(web):
    sessions = trawl.SessionManager(
        default=trawl.Session(transport=web), browser=trawl.BrowserSession(transport=web)
    )
    engine = trawl.CrawlerEngine(spider := Clicks(), sessions, crawl_dir="state")
    spider.pause = engine.request_pause
    return engine


COPIES = {
    f"{A}/": crawls.tagged("home", "/tea", "/later-copy"),
    f"{A}/tea": crawls.tagged("tea"),
    f"{A}/later-copy": crawls.tagged("tea"),
}


def deduplicated(web):
    return crawls.site(web, dedupe=True)


class German(trawl.Spider):
    """Its requests have a header that is part of their key."""

    start_urls = f"{A}/"
    config = crawls.config()

    def parse(self, response):
        yield {"title": crawls.title_of(response)}
        headers = {"Accept-Language": "de"}
        yield response.follow_all(deny="/news", headers=headers)
        yield response.follow_all(allow="/news", headers=headers, once=True)


GERMAN = {
    f"{A}/": page("home", "/tea", "/moved", "/news", "/later"),
    f"{A}/tea": page("tea"),
    f"{A}/moved": Reply.redirect("/target"),
    f"{A}/target": page("target"),
    f"{A}/news": page("news"),
    f"{A}/later": page("later", "/", "/tea", "/target", "/news"),
}


def german(web, **settings):
    return crawls.engine(German(config=crawls.config(**settings)), web)


def members_address(password):
    return A.replace("://", f"://ann:{password}@")


def nightly_member(web, password="hunter2", **options):
    """It has a password in its start URL, and in its arguments."""
    spider = Nightly(
        start_urls=f"{members_address(password)}/",
        mirror=members_address(password),
        account={"user": "ann", "password": password},
    )
    return crawls.engine(spider, web, changes=True, **options)


def listed(*names):
    """A site whose sitemap has the pages of these names."""
    pages = {f"{A}/{name}": crawls.tagged(name) for name in names}
    sitemap = "".join(f"<url><loc>{url}</loc></url>" for url in pages)
    xml = Reply(f"<urlset>{sitemap}</urlset>", headers={"Content-Type": "application/xml"})
    return {f"{A}/": crawls.tagged("home"), f"{A}/sitemap.xml": xml, **pages}


def members_site(web, password="hunter2"):
    address = members_address(password)
    return trawl.CrawlSource(
        f"{address}/",
        sitemap=f"{address}/sitemap.xml",
        changes=True,
        config=crawls.config(),
        session_manager=crawls.sessions(web),
        crawl_dir="state",
    )


def members_query(password="hunter2"):
    """A command that names no directory, so that its crawl is kept under a name made from the expression."""
    address = crawls.PROXIED.replace("://", f"://ann:{password}@")
    return ["query", f"url('{address}/')//url(//a/@href)//title/text()", "--depth", "1"]
