"""The crawl in Crawlee, with its fastest storage."""

import asyncio
import json
import sys
from pathlib import Path

from crawlee import ConcurrencySettings
from crawlee.configuration import Configuration
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient
from jobs import extract


async def main(in_flight: int) -> None:
    crawler = ParselCrawler(
        configuration=Configuration(log_level="ERROR"),
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(
            min_concurrency=in_flight, desired_concurrency=in_flight, max_concurrency=in_flight
        ),
        configure_logging=False,
    )

    @crawler.router.default_handler
    async def handle(context: ParselCrawlingContext) -> None:
        await context.push_data({"url": context.request.url, **extract(context.selector)})
        # Unlike same-domain, this needs no download of the public suffix list.
        await context.enqueue_links(strategy="same-origin")

    await crawler.run(Path("start_urls.txt").read_text().split())
    data = await crawler.get_data()
    Path("items.jsonl").write_text("".join(json.dumps(item) + "\n" for item in data.items))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
