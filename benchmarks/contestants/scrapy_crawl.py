"""The crawl in Scrapy."""

import sys
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from urllib.parse import urljoin

import scrapy
from jobs import extract
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response

IN_FLIGHT = int(sys.argv[1])
START_URLS = Path("start_urls.txt").read_text().split()
ORIGIN = urljoin(START_URLS[0], "/")
SETTINGS = {
    "CONCURRENT_REQUESTS": IN_FLIGHT,
    "CONCURRENT_REQUESTS_PER_DOMAIN": IN_FLIGHT,
    "DOWNLOAD_DELAY": 0,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "FEEDS": {"items.jsonl": {"format": "jsonlines"}},
    "LOG_LEVEL": "ERROR",
    # The cookie middleware can download the public suffix list, and the other two listen on ports.
    "COOKIES_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
}


class Bench(scrapy.Spider):
    name = "bench"

    async def start(self) -> AsyncIterator[scrapy.Request]:
        # Plain start_urls bypass the duplicate filter, and would be fetched twice.
        for url in START_URLS:
            yield scrapy.Request(url)

    def parse(self, response: Response) -> Iterator[object]:
        yield {"url": response.url, **extract(response)}
        # Faster on these pages than a LinkExtractor.
        for href in dict.fromkeys(response.css("a::attr(href)").getall()):
            if (url := response.urljoin(href)).startswith(ORIGIN):
                yield scrapy.Request(url)


if __name__ == "__main__":
    process = AsyncCrawlerProcess(SETTINGS)
    process.crawl(Bench)
    process.start()
