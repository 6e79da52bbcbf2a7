"""Crawling a fake web to the end through pauses, cancellations and kills."""

import json
import tempfile
from pathlib import Path

import trio
from hypothesis import strategies as st

import trawl
from trawl.testing import FakeWeb

latencies = st.lists(st.sampled_from([0, 0.1, 1, 7]), min_size=1, max_size=7)
# After so many answers, so many seconds, and so many turns of the scheduler.
moments = st.tuples(st.integers(0, 4), st.sampled_from([0, 0, 0, 0.5, 9]), st.integers(0, 10))
interruptions = st.lists(st.tuples(st.sampled_from(["die", "pause", "force", "cancel"]), moments), max_size=6)
pools = st.fixed_dictionaries({"concurrency": st.integers(1, 6), "per_host": st.integers(1, 4)})


class Watched(FakeWeb):
    answered = None

    async def handle_async_request(self, request):
        try:
            return await super().handle_async_request(request)
        finally:
            if self.answered is not None:
                self.answered.release()

    async def moment(self, answers, seconds, turns):
        self.answered = trio.Semaphore(0)
        for _ in range(answers):
            await self.answered.acquire()
        await trio.sleep(seconds)
        for _ in range(turns):
            await trio.lowlevel.checkpoint()


def web_for(site, latencies, faults=None):
    order = {url: latencies[at % len(latencies)] for at, url in enumerate(site.pages)}
    return Watched(site.pages, latency=lambda url: order.get(url, latencies[0]), faults=faults)


def copy_as_if_killed(source, target):
    """What a kill would leave. On the mock clock nothing is mid-write while another task runs."""
    target.mkdir()
    for path in source.iterdir():
        if not path.name.endswith("-shm"):
            (target / path.name).write_bytes(path.read_bytes())


async def through(interruptions, spider, web, *, afterwards=None, **options):
    """Crawl to the end, however often it is interrupted. Returns the result and the output's items.

    With `afterwards`, the second value is what that gives for the crawl's directory.
    """
    with tempfile.TemporaryDirectory() as name:
        folder, output = Path(name, "0"), Path(name, "items.jsonl")
        for number, (how, when) in enumerate([*interruptions, ("never", (0, 1e9, 0))], 1):
            engine, result, left = (
                trawl.CrawlerEngine(spider, web.sessions(), folder, output=output, **options),
                None,
                None,
            )

            async def interrupt(engine=engine, how=how, when=when, number=number):
                nonlocal folder, left
                await web.moment(*when)
                if how == "die" and output.exists():
                    copy_as_if_killed(folder, folder := Path(name, str(number)))
                    left = output.read_bytes()
                for _ in range({"pause": 1, "force": 2}.get(how, 0)):
                    engine.request_pause()
                if how in ("cancel", "die"):
                    nursery.cancel_scope.cancel()

            async with trio.open_nursery() as nursery:
                nursery.start_soon(interrupt)
                result = await engine.crawl()
                nursery.cancel_scope.cancel()
            if left is not None:
                output.write_bytes(
                    left[: max(0, len(left) - number)] if b"\n" in left and number == 1 else left
                )
            elif result is not None and not result.paused:
                if afterwards is not None:
                    return result, await afterwards(folder)
                return result, [json.loads(line) for line in output.read_text().splitlines()]
    raise AssertionError("the last run cannot be interrupted")
