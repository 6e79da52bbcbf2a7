"""Queue every link of every index page, then pause. Run again, it resumes and pauses at the first page."""

import sys
from collections.abc import AsyncIterator, Callable
from urllib.parse import urljoin

import trio

import trawl


class Frontier(trawl.Spider):
    name = "frontier"
    start_urls = (sys.argv[1],)
    allowed_domains = ("127.0.0.1",)
    config = trawl.CrawlConfig(concurrency=16, per_host=16)
    indexes_left = 0
    when_full: Callable[[], object]

    async def parse(self, response: trawl.Response) -> AsyncIterator[object]:
        hrefs = response.css("a::attr(href)").getall()
        self.indexes_left = len(hrefs)
        for href in hrefs:
            yield trawl.Request(urljoin(response.url, href), callback=self.parse_index, priority=1)

    async def parse_index(self, response: trawl.Response) -> AsyncIterator[object]:
        yield response.follow_all(callback=self.parse_leaf)
        self.indexes_left -= 1
        self.pause_if_full()

    async def parse_leaf(self, response: trawl.Response) -> AsyncIterator[object]:
        yield {"url": response.url, "title": response.css("title::text").get()}
        self.pause_if_full()

    def pause_if_full(self) -> None:
        if self.indexes_left == 0:
            # Only once: a second request would cancel the pages in flight.
            self.indexes_left = -1
            self.when_full()


async def main() -> None:
    spider = Frontier()
    # The second run is meant to start without the count of indexes.
    engine = trawl.CrawlerEngine(spider, crawl_dir="crawl", output="items.jsonl", resume=True)
    spider.when_full = engine.request_pause
    result = await engine.crawl()
    if not result.paused:
        raise SystemExit(f"The crawl ended without pausing: {result.reason}")


if __name__ == "__main__":
    trio.run(main)
