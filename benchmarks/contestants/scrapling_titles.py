"""The titles job in Scrapling."""

import logging
import re
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from urllib.parse import urljoin

from scrapling.spiders import LinkExtractor, Response, Spider

START_URLS = Path("start_urls.txt").read_text().split()
LINKS = LinkExtractor(allow="^" + re.escape(urljoin(START_URLS[0], "/")))


class Titles(Spider):
    name = "titles"
    start_urls = START_URLS
    concurrent_requests = int(sys.argv[1])
    logging_level = logging.ERROR

    async def parse(self, response: Response) -> AsyncIterator[object]:
        if response.status != 200:
            return
        yield {"url": response.url, "title": response.css("title::text").get()}
        for url in LINKS.extract(response):
            yield response.follow(url)


if __name__ == "__main__":
    Titles().start().items.to_jsonl("items.jsonl")
