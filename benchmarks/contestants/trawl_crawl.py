"""The crawl in trawl: one item from each page, with every link on the site followed."""

from collections.abc import AsyncIterator
from pathlib import Path
from urllib.parse import urlsplit

from jobs import extract

import trawl


class Bench(trawl.Spider):
    name = "bench"
    start_urls = Path("start_urls.txt").read_text().split()
    allowed_domains = sorted({str(urlsplit(url).hostname) for url in start_urls})

    async def parse(self, response: trawl.Response) -> AsyncIterator[object]:
        yield {"url": response.url, **extract(response)}
        yield response.follow_all()
