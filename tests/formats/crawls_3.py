"""The stored crawls that use what format 3 added. As with crawls.py, add to this file and change nothing.

A stored crawl has a digest of its spider's code, so even a harmless edit would keep it from resuming.
`trawl parse` runs this file by itself, so it imports nothing from the tests.
"""

import trawl

A = "https://a.example"


class Languages(trawl.Spider):
    """Reads a site once in each language, and keeps a state and a counter."""

    config = trawl.CrawlConfig(concurrency=32, per_host=32)

    def start_requests(self):
        for language in ("de", "fr"):
            yield trawl.Request(A, headers={"Accept-Language": language, "Authorization": "Bearer ann"})

    def parse(self, response):
        headers = response.request.headers
        self.state["pages"] = self.state.get("pages", 0) + 1
        self.count(headers["Accept-Language"])
        yield {"title": response.css("title::text").get(), "language": headers["Accept-Language"]}
        yield response.follow_all(headers=headers)


LANGUAGES = {
    f"{A}/": "<title>home</title><a href=/tea></a><a href=/later></a>",
    f"{A}/tea": "<title>tea</title>",
    f"{A}/later": "<title>later</title><a href=/></a><a href=/tea></a>",
}


class Prices(trawl.Spider):
    """Leaves a history of items and `once` marks."""

    start_urls = A
    config = trawl.CrawlConfig(item_key="name")

    def parse(self, response):
        yield response.follow_all(callback="read", allow="/teas/")
        yield response.follow_all(callback="read", allow="/news/", once=True)

    def read(self, response):
        yield {"name": response.css("h1::text").get(), "price": response.css("b::text").get()}


def shop(prices, news, tag="b"):
    pages = {f"{A}/teas/{name}": f"<h1>{name}</h1><{tag}>{price}</{tag}>" for name, price in prices.items()}
    pages |= {f"{A}/news/{name}": f"<h1>{name}</h1><b>free</b>" for name in news}
    return {f"{A}/": "".join(f'<a href="{url}"></a>' for url in pages), **pages}


# The second night changes one tea and removes another. On the third, a redesign hides the prices.
NIGHTS = [
    shop({"assam": 4, "sencha": 5, "oolong": 6, "rooibos": 3}, ["old"]),
    shop({"assam": 9, "sencha": 5, "oolong": 6}, ["old", "new"]),
    shop({"assam": 9, "sencha": 5, "oolong": 6}, ["old", "new"], tag="i"),
]


def prices(web, **options):
    options = {"crawl_dir": "state", **options}
    return trawl.CrawlerEngine(Prices(city="paris"), web.sessions(), changes=True, **options)


class Stock(trawl.Spider):
    """Its callback fetches a second page, and fails on it unless `field` is "tins"."""

    start_urls = A
    field = "count"

    def parse(self, response):
        yield response.follow("/tea", "read", cb_kwargs={"grams": 50})

    async def read(self, response, grams):
        stock = (await self.fetch("/stock")).json()
        yield {"name": response.css("h1::text").get(), "grams": grams, "tins": stock[self.field]}


STOCK = {f"{A}/": "<p>Tea", f"{A}/tea": "<h1>assam</h1>", f"{A}/stock": {"tins": 7}}
