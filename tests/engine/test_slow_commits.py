"""Promises that hold when commits take time, so that fetches, pauses and cancellations overlap them.

On the mock clock, work that is meant for a thread is done in place and takes no time.
Here it takes a drawn time.
"""

import contextlib
import itertools
import json
import shutil
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from unittest import mock

import trio
from hypothesis import given, settings
from hypothesis import strategies as st
from web import gaps, most_at_once, page, titles, titles_spider

import trawl
from trawl._core.threads import Threads
from trawl.testing import FakeWeb, run
from trawl.testing.strategies import fault_schedules, sites

seconds = st.sampled_from([0.3, 0, 0.05, 1, 4])
latencies = st.lists(seconds, min_size=1, max_size=5)
# The seconds that pass before and after each piece of work. The list repeats.
delays = st.lists(st.tuples(seconds, seconds), min_size=1, max_size=5)
# So many seconds after so many pieces of work have begun.
moments = st.tuples(st.integers(1, 8), st.sampled_from([0, 0.01, 0.2, 0.5, 2, 5]))
pauses = st.lists(st.tuples(st.just("pause"), moments), min_size=1, max_size=5)
interruptions = st.lists(
    st.tuples(st.sampled_from(["kill", "pause", "force", "cancel"]), moments), min_size=1, max_size=5
)
pools = st.fixed_dictionaries({"concurrency": st.integers(1, 6), "per_host": st.integers(1, 4)})
fewer_examples = settings(max_examples=settings().max_examples // 2)


class SlowThreads:
    """Makes `Threads.run` take time, and tells when its work begins."""

    def __init__(self, delays):
        self._delays = itertools.cycle(delays)
        self._queues = defaultdict(trio.StrictFIFOLock)
        self._begun = trio.Semaphore(0)
        self.spans = []

    @contextlib.contextmanager
    def installed(self):
        run_in_place = Threads.run

        async def run_slowly(threads, function, *arguments):
            # As with a real thread, the wait for a turn can be cancelled and the work cannot.
            async with self._queues[threads]:
                before, after = next(self._delays)
                self.spans.append((trio.current_time(), trio.current_time() + before + after))
                self._begun.release()
                with trio.CancelScope(shield=True):
                    await trio.sleep(before)
                    try:
                        return await run_in_place(threads, function, *arguments)
                    finally:
                        await trio.sleep(after)

        with mock.patch.object(Threads, "run", run_slowly):
            yield self

    async def wait_for(self, count, seconds):
        self._begun = trio.Semaphore(0)
        for _ in range(count):
            await self._begun.acquire()
        await trio.sleep(seconds)


class InterruptedCrawl:
    """One crawl with slow commits, which is run again after each interruption until it finishes."""

    def __init__(self, spider, web, delays):
        self._spider, self._web, self._threads = spider, web, SlowThreads(delays)
        self.streamed = []

    def finish(self, interruptions, *, stream=False):
        """Returns the last run's result. `written` then holds the items of the output file."""
        with tempfile.TemporaryDirectory() as name, self._threads.installed():
            self._folder, self._copy = Path(name, "live"), Path(name, "copy")
            self._folder.mkdir()
            result = run(self._run_all, interruptions, stream)
            lines = (self._folder / "items.jsonl").read_text().splitlines()
        self.written = [json.loads(line) for line in lines]
        return result

    async def _run_all(self, interruptions, stream):
        for how, moment in [*interruptions, ("never", (0, 1e9))]:
            engine = trawl.CrawlerEngine(
                self._spider,
                self._web.sessions(),
                self._folder / "state",
                output=self._folder / "items.jsonl",
            )
            result = None
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._interrupt, engine, how, moment, nursery.cancel_scope)
                result = await (self._stream(engine) if stream else engine.crawl())
                nursery.cancel_scope.cancel()
            if self._copy.exists():
                shutil.rmtree(self._folder)
                self._copy.rename(self._folder)
            elif result is not None and not result.paused:
                return result
        raise AssertionError("The last run did not finish, although nothing interrupted it.")

    async def _stream(self, engine):
        async with engine.stream() as stream:
            async for item in stream:
                self.streamed.append(item)
        return stream.result

    async def _interrupt(self, engine, how, moment, scope):
        await self._threads.wait_for(*moment)
        if how == "kill":
            # The next run starts from the files as they are at this moment.
            shutil.copytree(self._folder, self._copy, ignore=shutil.ignore_patterns("*-shm"))
        if how in ("kill", "cancel"):
            scope.cancel()
        for _ in range({"pause": 1, "force": 2}.get(how, 0)):
            engine.request_pause()


def web_for(site, latencies, faults=None):
    by_url = dict(zip(site.pages, itertools.cycle(latencies)))
    return FakeWeb(site.pages, latency=lambda url: by_url.get(url, latencies[0]), faults=faults)


def test_fetches_go_on_during_a_commit():
    web = FakeWeb({f"https://a.example/{n}": page(n) for n in range(8)}, latency=1)
    with SlowThreads([(2, 2)]).installed() as threads:
        web.crawl(titles_spider(*web.pages, per_host=1))
    assert any(start < hit.start < end for hit in web.hits for start, end in threads.spans)


@fewer_examples
@given(st.data(), sites(), latencies, delays, interruptions, pools, st.random_module())
def test_no_item_is_lost_or_repeated(data, site, latencies, delays, interruptions, pool, _):
    web = web_for(site, latencies, data.draw(fault_schedules(site.pages)))
    crawl = InterruptedCrawl(titles_spider(site.start, **pool), web, delays)
    result = crawl.finish(interruptions)
    assert titles(result) == sorted(site.depths())
    assert crawl.written == list(result.items)
    assert result.stats.items == len(result.items)
    assert result.stats.pending == 0


@fewer_examples
@given(sites(), latencies, delays, pauses, pools, st.random_module())
def test_pauses_fetch_no_page_twice_and_stream_each_item_once(site, latencies, delays, pauses, pool, _):
    web = web_for(site, latencies)
    crawl = InterruptedCrawl(titles_spider(site.start, **pool), web, delays)
    crawl.finish(pauses, stream=True)
    assert Counter(url for url in web.fetched if url in site.links) == dict.fromkeys(site.depths(), 1)
    assert sorted(item["title"] for item in crawl.streamed) == sorted(site.depths())


@fewer_examples
@given(st.data(), sites(), latencies, delays, pools, seconds, st.random_module())
def test_host_limits_hold(data, site, latencies, delays, pool, host_delay, _):
    web = web_for(site, latencies, data.draw(fault_schedules(site.pages)))
    spider = titles_spider(site.start, host_delay=host_delay, **pool)
    InterruptedCrawl(spider, web, delays).finish([])
    assert most_at_once(web.hits) <= pool["concurrency"]
    for host in {hit.url.split("/")[2] for hit in web.hits}:
        hits = [hit for hit in web.hits if hit.url.split("/")[2] == host]
        assert most_at_once(hits) <= pool["per_host"]
        assert min(gaps(hits), default=host_delay) >= host_delay - 1e-9
