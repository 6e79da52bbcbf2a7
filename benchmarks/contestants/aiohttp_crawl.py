"""The crawl by hand, with aiohttp, uvloop and parsel: no robots.txt, retries or saved state."""

import asyncio
import json
import resource
import sys
from pathlib import Path
from typing import TextIO
from urllib.parse import urljoin

import aiohttp
import parsel
import uvloop
from jobs import extract


async def crawl(start_urls: list[str], in_flight: int, output: TextIO) -> None:
    seen = set(start_urls)
    queue: asyncio.Queue[str] = asyncio.Queue()
    for url in start_urls:
        queue.put_nowait(url)

    async def visit(url: str) -> None:
        async with session.get(url) as response:
            text = await response.text()
        if response.status != 200:
            return
        page = parsel.Selector(text, type="html")
        output.write(json.dumps({"url": url, **extract(page)}) + "\n")
        origin = urljoin(url, "/")
        for href in dict.fromkeys(href.partition("#")[0] for href in page.xpath("//a/@href").getall()):
            link = urljoin(url, href)
            if link.startswith(origin) and link not in seen:
                seen.add(link)
                queue.put_nowait(link)

    async def work() -> None:
        while True:
            await visit(await queue.get())
            queue.task_done()

    connector = aiohttp.TCPConnector(limit=in_flight)
    async with aiohttp.ClientSession(connector=connector) as session, asyncio.TaskGroup() as group:
        workers = [group.create_task(work()) for _ in range(in_flight)]
        await queue.join()
        for worker in workers:
            worker.cancel()


if __name__ == "__main__":
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with Path("items.jsonl").open("w") as items:
        uvloop.run(crawl(Path("start_urls.txt").read_text().split(), int(sys.argv[1]), items))
