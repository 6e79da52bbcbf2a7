"""Run an expression in wxpath, with its throttle off."""

import asyncio
import json
import sys
from pathlib import Path

from wxpath.core.runtime.engine import WXPathEngine
from wxpath.http.client.crawler import Crawler
from wxpath.http.policy.throttler import ImpoliteThrottle


async def main(in_flight: int, expression: str, depth: int) -> None:
    # wxpath would ask port 80 for robots.txt, whatever the page's port.
    crawler = Crawler(in_flight, in_flight, throttler=ImpoliteThrottle(), respect_robots=False)
    with Path("items.jsonl").open("w") as output:
        async for item in WXPathEngine(crawler=crawler).run(expression, max_depth=depth):
            output.write(json.dumps(dict(item.items())) + "\n")


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), sys.argv[2], int(sys.argv[3])))
