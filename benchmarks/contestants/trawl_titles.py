"""A trawl spider: the URL and title of each page, with every link on the site followed."""

from collections.abc import AsyncIterator
from pathlib import Path
from urllib.parse import urlsplit

import trawl


class Titles(trawl.Spider):
    name = "titles"
    start_urls = Path("start_urls.txt").read_text().split()
    allowed_domains = sorted({str(urlsplit(url).hostname) for url in start_urls})

    async def parse(self, response: trawl.Response) -> AsyncIterator[object]:
        yield {"url": response.url, "title": response.css("title::text").get()}
        yield response.follow_all()
