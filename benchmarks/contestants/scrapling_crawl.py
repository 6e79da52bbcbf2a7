"""The crawl in Scrapling."""

import logging
import re
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from urllib.parse import urljoin

from jobs import extract
from scrapling.spiders import LinkExtractor, Response, Spider

START_URLS = Path("start_urls.txt").read_text().split()
LINKS = LinkExtractor(allow="^" + re.escape(urljoin(START_URLS[0], "/")))


class Bench(Spider):
    name = "bench"
    start_urls = START_URLS
    concurrent_requests = int(sys.argv[1])
    logging_level = logging.ERROR

    async def parse(self, response: Response) -> AsyncIterator[object]:
        if response.status != 200:
            return
        yield {"url": response.url, **extract(response)}
        for url in LINKS.extract(response):
            yield response.follow(url)


if __name__ == "__main__":
    Bench().start().items.to_jsonl("items.jsonl")
