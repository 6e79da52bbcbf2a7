"""The crawls that write.py stores and test_formats.py opens, and the sites that they read.

While a crawl is written, a URL that contains "later" never answers. Those requests are therefore the
pending ones in the stored crawl. Stored crawls depend on everything here, so add to it and change nothing.
"""

import functools

from web import page

import trawl
from trawl.testing import Reply

A = "https://a.example"
LOGIN = "https://id.example/login"
PROXIED = "http://a.example"  # The command line reaches this site through a proxy on loopback.
FOLDER = "<folder>"  # In a dump, this stands for the folder in which the crawl ran.

# There must be room for all the requests that never answer.
config = functools.partial(trawl.CrawlConfig, concurrency=32, per_host=32)


def title_of(response):
    return response.css("title::text").get()


def tagged(title, *links, tag="1"):
    """A page with an ETag, which answers 304 to a request that has it."""
    body = page(title, *links, tail=f"<main><h1>{title}</h1><p>All about {title}.</p></main>")
    etag = f'"{tag}"'
    return lambda hit: (
        304 if hit.headers.get("if-none-match") == etag else Reply(body, headers={"ETag": etag})
    )


def sitemap(kind, entry, *paths):
    entries = "".join(f"<{entry}><loc>{A}{path}</loc></{entry}>" for path in paths)
    body = f'<{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{kind}>'
    return Reply(body, headers={"Content-Type": "application/xml"})


def with_cookie(title, cookie):
    return Reply(page(title), headers={"Set-Cookie": cookie})


def pages():
    return {
        f"{A}/robots.txt": Reply(
            f"User-agent: *\nDisallow: /private\nSitemap: {A}/index.xml",
            headers={"Content-Type": "text/plain"},
        ),
        # Shop reads these.
        f"{A}/shop/": with_cookie("shop", "plain=1; Path=/; HttpOnly"),
        f"{A}/shop/secure": with_cookie("secure", "secure=2; Path=/; Secure"),
        f"{A}/shop/wide": with_cookie("wide", "wide=3; Path=/; Domain=a.example"),
        f"{A}/shop/narrow": with_cookie("narrow", "narrow=4; Path=/elsewhere"),
        f"{A}/shop/guest": with_cookie("guest", "guest=5; Path=/"),
        f"{A}/shop/dropped": page("dropped"),
        f"{A}/shop/pay": Reply.redirect("/shop/later-receipt", 303),
        f"{A}/shop/alias": Reply.redirect("/shop/later-plain"),
        f"{A}/shop/again": Reply.redirect("/shop/secure"),
        f"{A}/shop/later-file": Reply(b"tea", headers={"Content-Type": "text/plain"}),
        **{
            f"{A}/shop/later-{name}": page(name)
            for name in ("order", "receipt", "plain", "guest", "flaky", "blocked")
        },
        "http://a.example/shop/later-insecure": page("insecure"),
        "https://sub.a.example/shop/later-subdomain": page("subdomain"),
        # Members reads these.
        LOGIN: Reply(page("login")),
        f"{A}/enter": with_cookie("welcome", "member=1"),
        f"{A}/members": page("members", "/later-member"),
        f"{A}/later-member": lambda hit: page(f"member with {hit.headers.get('cookie')}"),
        # Staff reads these.
        "https://staff.example/in/": page("staff", "later-desk"),
        "https://staff.example/in/later-desk": page("desk", "drawer", "/out"),
        "https://staff.example/in/drawer": page("drawer"),
        "https://staff.example/out": page("out"),
        # The other crawls read these.
        f"{A}/": tagged("home", "/early", "/later-list", "/moved"),
        f"{A}/early": tagged("early", "/deep"),
        f"{A}/deep": tagged("deep"),
        f"{A}/later-list": tagged("list", "/leaf"),
        f"{A}/leaf": tagged("leaf"),
        f"{A}/moved": Reply.redirect("/later-target"),
        f"{A}/later-target": tagged("target", "/beyond"),
        f"{A}/beyond": tagged("beyond"),
        f"{A}/index.xml": sitemap("sitemapindex", "sitemap", "/first.xml", "/later.xml"),
        f"{A}/first.xml": sitemap("urlset", "url", "/listed", "/later-listed"),
        f"{A}/later.xml": sitemap("urlset", "url", "/unlinked"),
        f"{A}/listed": tagged("listed"),
        f"{A}/later-listed": tagged("also listed"),
        f"{A}/unlinked": tagged("unlinked"),
    }


# While a crawl is written, these answers come before a page's own.
FIRST_ANSWERS = {
    f"{A}/shop/later-flaky": [500],
    f"{A}/shop/later-blocked": [429],
    f"{A}/later-member": [Reply.redirect(LOGIN)],
}


class Shop(trawl.Spider):
    """Leaves a request of every kind in the store."""

    start_urls = f"{A}/shop/"
    allowed_domains = ("a.example", "b.example")
    config = config(max_retries=1, max_blocked_retries=1)

    def parse(self, response):
        self.state["basket"] = ["tea"]
        yield {"title": "shop"}
        for path in ("secure", "wide", "narrow", "dropped", "gone", "/private", "https://other.example/"):
            yield response.follow(path, callback="read")
        for path in ("later-plain", "alias", "again", "later-flaky", "later-blocked"):
            yield response.follow(path, callback="read")
        yield response.follow("http://a.example/shop/later-insecure", callback="read")
        yield response.follow("https://sub.a.example/shop/later-subdomain", callback="read")
        yield response.follow("guest", callback="read", session="guest")
        yield response.follow("later-guest", callback="read", session="guest")
        yield response.follow("later-file", callback="saved", save_to="tea.txt")
        yield trawl.Request(f"{A}/shop/pay", callback="read", data={"card": "1"})
        yield self.order()

    def order(self):
        return trawl.Request(
            f"{A}/shop/later-order",
            callback="read",
            body=b"\xff\x00tea",
            headers={"X-Tea": "green"},
            meta={"cups": [1, "é"]},
            priority=7,
            dont_filter=True,
        )

    def on_start(self, resuming):
        self.requests = {}

    def read(self, response):
        self.requests[title_of(response)] = response.request
        yield {"title": title_of(response)}

    def saved(self, response):
        yield {"title": "file"}

    def on_scraped_item(self, item):
        return None if item["title"] == "dropped" else item


class Titles(trawl.Spider):
    start_urls = f"{A}/"
    config = config()

    def parse(self, response):
        yield {"title": title_of(response)}
        yield response.follow_all()


class Members(Titles):
    """Its login form is outside allowed_domains, so only a crawl that knows the form goes there."""

    start_urls = f"{A}/members"
    allowed_domains = "a.example"

    async def login(self, session):
        await session.fetch(LOGIN)
        await session.fetch(trawl.Request(f"{A}/enter", data={"name": "member"}))

    def is_logged_out(self, response):
        return title_of(response) == "login"

    def parse(self, response):
        yield {"title": title_of(response), "priority": response.request.priority}
        yield response.follow_all()


class Staff(Titles):
    """Its start request brings credentials and a scope, which the later requests inherit."""

    start_urls = ()
    config = config(scope=trawl.CrawlScope.PATH_PREFIX)
    started = False

    def start_requests(self):
        self.started = True
        yield "https://name:word@staff.example/in/"


class Rules(trawl.LinkSpider):
    start_urls = f"{A}/"
    config = config()
    rules = [
        trawl.Rule(allow="list"),
        trawl.Rule(allow="early|moved|leaf|beyond", callback="read"),
    ]

    def read(self, response):
        yield {"title": title_of(response)}


class Sitemaps(trawl.SitemapSpider):
    sitemap_urls = f"{A}/index.xml"
    config = config()

    def parse(self, response):
        yield {"title": title_of(response)}


def sessions(web):
    return trawl.SessionManager(default=trawl.Session(transport=web), guest=trawl.Session(transport=web))


def engine(spider, web, **options):
    return trawl.CrawlerEngine(spider, sessions(web), **{"crawl_dir": "state", **options})


def site(web, settings=None, **options):
    settings = config(**settings or {})
    options = {"crawl_dir": "state", **options}
    return trawl.CrawlSource(A, config=settings, session_manager=sessions(web), **options)


def site_with_text(web):
    return site(web, markdown="markdown", chunks="chunks.jsonl", content="main")


class Query:
    """An expression, with the two methods that the other front ends have."""

    def __init__(self, web):
        self._engine = trawl.WXPathEngine(config=config(), session_manager=sessions(web), crawl_dir="state")
        self.request_pause = self._engine.request_pause

    async def crawl(self):
        """Returns the values that this run delivers."""
        async with self._engine.run(f"url('{A}/')//url(//a/@href)//url(//a/@href)//title/text()", 2) as run:
            return [str(value) async for value in run]


# Each of these is stored twice, paused and killed. The values make the crawl for a FakeWeb.
INTERRUPTED = {
    "shop": lambda web: engine(Shop(), web, output=["items.jsonl", "items.csv"]),
    "members": lambda web: engine(Members(), web),
    "staff": lambda web: engine(Staff(), web),
    "rules": lambda web: engine(Rules(), web),
    "sitemaps": lambda web: engine(Sitemaps(), web),
    "site": lambda web: site(web, sitemap=True),
    "expression": Query,
}

# A paused site crawl is stored with each of these settings, which are part of a crawl's identity.
BOUNDS = {
    "prefix": {"scope": trawl.CrawlScope.PATH_PREFIX},
    "host": {"scope": trawl.CrawlScope.SAME_HOST},
    "subdomains": {"scope": trawl.CrawlScope.SAME_HOST_AND_SUBDOMAINS},
    "allowlist": {"scope": trawl.CrawlScope.allowlist("b.example", "a.example")},
    "filters": {
        "max_depth": 2,
        "require_path_contains": ["/", "e"],
        "index_path_contains": ["/", "l"],
        "accept_extensions": ["md", "html"],
    },
}

PROXIED_PAGES = {
    f"{PROXIED}/": page("home", "/early", "/early#nowhere", "/gone", "/later", "/later#here"),
    f"{PROXIED}/early": page("early"),
    f"{PROXIED}/later": page("later", "/gone", "/lost", tail='<p id="here">'),
}

SPIDER_FILE = f"""
import trawl

class Labels(trawl.Spider):
    start_urls = "{PROXIED}/"

    def parse(self, response):
        self.state.setdefault("first", response.url)
        yield {{"title": response.css("title::text").get(), "label": self.label, **self.state}}
        yield response.follow_all()

    def on_error(self, failure):
        if self.label == "careless":
            raise ValueError(failure.url)
"""

# Each of these is stored paused and killed. They keep their state in the default place, under .trawl.
COMMANDS = {
    "run": ["run", "labels.py", "-a", "label=green", "-a", "size=2", "-o", "items.jsonl"],
    "links": ["links", f"{PROXIED}/"],
}
CHANGES = ["site", f"{PROXIED}/", "--changes"]
CARELESS = ["run", "labels.py", "-a", "label=careless"]
