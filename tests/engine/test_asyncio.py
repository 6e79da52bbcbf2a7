"""The three front ends, called from a program that runs on asyncio."""

import asyncio
import contextvars
import threading

import pytest
import trio
from web import Titles, page, titles

import trawl
from trawl._core.asyncio_hint import asyncio_hint
from trawl.testing import FakeWeb, Fault

A = "https://a.example/"
TITLES = f"url('{A}')///url(//a/@href)//title/text()"


def chain(length, **others):
    pages = {f"{A}{at or ''}": page(at, *[f"/{at + 1}"] * (at + 1 < length)) for at in range(length)}
    return FakeWeb({**pages, **{A + path: answer for path, answer in others.items()}})


def engine_on(web, spider=None, **options):
    return trawl.CrawlerEngine(spider or Titles(start_urls=A), web.sessions(), **options)


def on_asyncio(test):
    """Runs a test that takes no fixtures, and checks that it leaves no crawl running."""

    def run():
        asyncio.run(asyncio.wait_for(test(), 60))
        assert "trawl" not in [thread.name for thread in threading.enumerate()]

    return run


async def until(condition):
    while not condition():
        await asyncio.sleep(0.002)


async def read_all(run):
    async with run:
        return [item["title"] async for item in run]


@on_asyncio
async def test_a_spider_and_a_site_crawl_run_at_the_same_time():
    both_fetching = threading.Barrier(2, timeout=30)

    def web():
        return FakeWeb({A: lambda hit: page(both_fetching.wait())})

    site = trawl.CrawlSource(A, session_manager=web().sessions())
    by_spider, by_site = await asyncio.gather(engine_on(web()).crawl(), site.crawl())
    assert sorted([*titles(by_spider), by_site.items[0].title]) == ["0", "1"]


@on_asyncio
async def test_a_stream_gives_every_item_and_then_has_its_result():
    run = engine_on(chain(5)).stream()
    assert await read_all(run) == list("01234")
    assert run.result.reason == "finished"


@on_asyncio
async def test_a_reader_that_falls_behind_holds_the_crawl_back():
    web = FakeWeb({A: page("home", *map(str, range(250))), **{f"{A}{at}": page(at) for at in range(250)}})
    async with engine_on(web).stream() as run:
        await until(lambda: run.stats.items >= 100)
        await asyncio.sleep(0.2)
        assert len(web.fetched) < 200
        assert len([item async for item in run]) == 251


@on_asyncio
async def test_breaking_out_and_resuming_gives_each_item_once():
    engine, given = engine_on(chain(9), crawl_dir="state"), []
    for _ in range(4):
        async with engine.stream() as run:
            async for item in run:
                given.append(item["title"])
                if len(given) % 2 == 0:
                    break
        assert run.result.reason == "stopped"
    assert given + await read_all(engine.stream()) == list("012345678")


@on_asyncio
async def test_a_read_that_is_cancelled_at_any_step_loses_no_item():
    given = []
    async with engine_on(chain(30)).stream() as run:
        steps = 0
        while len(given) < 30:
            read = asyncio.ensure_future(anext(run))
            for _ in range(steps := (steps + 1) % 5):
                await asyncio.sleep(0)
            read.cancel()
            await asyncio.wait([read])
            if not read.cancelled():
                given.append(read.result()["title"])
    assert given == list(map(str, range(30)))


@on_asyncio
async def test_a_read_that_still_waits_when_the_block_is_left_takes_nothing():
    async with engine_on(FakeWeb({A: Fault.HANG})).stream() as run:
        read = asyncio.ensure_future(anext(run, "the end"))
        await asyncio.sleep(0)
    assert await read == "the end"


@on_asyncio
async def test_after_a_time_out_the_crawl_can_be_resumed_at_once():
    web, given = chain(3, **{"2": [Fault.HANG, page("2")]}), []
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(None) as limit, engine_on(web, crawl_dir="state").stream() as run:
            async for item in run:
                given.append(item["title"])
                if len(given) == 2:
                    await until(lambda: len(web.fetched) == 3)
                    limit.reschedule(0)
    assert given + await read_all(engine_on(web, crawl_dir="state").stream()) == list("012")


@pytest.mark.parametrize("call", [lambda engine: engine.crawl(), lambda engine: read_all(engine.stream())])
@pytest.mark.parametrize("fetches_first", [0, 2])
def test_a_task_that_is_cancelled_again_and_again_ends_only_after_its_crawl(call, fetches_first):
    web = chain(2, **{"1": Fault.HANG})

    async def main():
        task = asyncio.create_task(call(engine_on(web, crawl_dir="state")))
        await asyncio.sleep(0)
        await until(lambda: len(web.fetched) >= fetches_first)
        while task.cancel():
            await asyncio.sleep(0)
        assert task.cancelled()
        assert all(hit.end is not None for hit in web.hits)
        return await engine_on(chain(2), crawl_dir="state").crawl()

    assert titles(asyncio.run(main())) == ["0", "1"]


@on_asyncio
async def test_a_pause_counts_from_the_first_step_of_the_task():
    engine = engine_on(chain(9), crawl_dir="state")
    task = asyncio.create_task(engine.crawl())
    await asyncio.sleep(0)
    engine.request_pause()
    assert (await task).paused
    assert len((await engine.crawl()).items) == 9


@on_asyncio
async def test_a_pause_ends_a_stream_and_the_next_stream_goes_on():
    web, given = chain(20, **{"2": [Fault.HANG, page(2, "/3")]}), []
    engine = engine_on(web, crawl_dir="state")
    async with engine.stream() as run:
        async for item in run:
            given.append(item["title"])
            if len(given) == 2:
                await until(lambda: len(web.fetched) == 3)
                engine.request_pause()
                engine.request_pause()  # This one cancels the fetch that hangs.
    assert run.result.paused
    assert given + await read_all(engine.stream()) == list(map(str, range(20)))


@on_asyncio
async def test_a_callback_that_blocks_leaves_the_callers_loop_running():
    entered, released = threading.Event(), threading.Event()

    class Blocking(trawl.Spider):
        async def parse(self, response):
            entered.set()
            yield {"released": released.wait(30)}

    task = asyncio.create_task(engine_on(chain(1), Blocking(start_urls=A)).crawl())
    await until(entered.is_set)
    released.set()
    assert (await task).items == [{"released": True}]


@on_asyncio
async def test_callbacks_run_on_trio_with_the_callers_context_variables():
    user = contextvars.ContextVar("user")

    class Reading(trawl.Spider):
        async def parse(self, response):
            await trio.sleep(0)
            yield {"title": user.get()}

    user.set("ada")
    engine = engine_on(chain(1), Reading(start_urls=A))
    assert titles(await engine.crawl()) == ["ada"]
    assert await read_all(engine.stream()) == ["ada"]


@on_asyncio
async def test_errors_arrive_without_a_group():
    second = engine_on(chain(1), crawl_dir="state")
    with pytest.raises(KeyError):
        async with engine_on(FakeWeb({A: Fault.HANG}), crawl_dir="state").stream():
            with pytest.raises(trawl.StateError):
                await second.crawl()
            with pytest.raises(trawl.StateError):
                await read_all(second.stream())
            raise KeyError


@on_asyncio
async def test_a_crawl_that_fails_never_looks_as_if_it_had_ended():
    class Failing(Titles):
        async def parse(self, response):
            raise trawl.StateError("The disk is full.")
            yield

    with pytest.raises(trawl.StateError, match="full"):
        async with engine_on(chain(1), Failing(start_urls=A)).stream() as run:
            with pytest.raises(trawl.StateError, match="full"):
                await anext(run)


@on_asyncio
async def test_an_expression_runs_in_its_own_block():
    engine = trawl.WXPathEngine(session_manager=chain(3).sessions())
    async with engine.run(TITLES, 5) as run:
        assert [title async for title in run] == ["1", "2"]


@on_asyncio
async def test_an_expression_that_is_left_in_the_engines_block_can_be_resumed_there():
    given = []
    async with trawl.WXPathEngine(session_manager=chain(6).sessions(), crawl_dir="state") as engine:
        async for title in engine.run(TITLES, 9):
            given.append(title)
            break
        given += [title async for title in engine.run(TITLES, 9)]
    assert given == list("12345")


@on_asyncio
async def test_leaving_the_engines_block_stops_its_runs():
    web = chain(3, **{"2": Fault.HANG})
    async with trawl.WXPathEngine(session_manager=web.sessions()) as engine:
        await anext(run := engine.run(TITLES, 9))
    assert run.result.reason == "stopped"


@pytest.mark.parametrize("what", ["sleep", "yield", "future", "event", "queue", "task"])
def test_awaiting_asyncio_on_trio_is_recognised(what):
    async def main():
        future, event, queue = asyncio.Future(), asyncio.Event(), asyncio.Queue()
        waits = {
            "sleep": lambda: asyncio.sleep(1),
            "yield": lambda: asyncio.sleep(0),
            "future": lambda: future,
            "event": event.wait,
            "queue": queue.get,
            "task": lambda: asyncio.to_thread(print),
        }

        class Waiting(Titles):
            async def on_start(self, resuming=False):
                await waits[what]()

        with pytest.raises((RuntimeError, TypeError, AttributeError)) as raised:
            await engine_on(chain(1), Waiting(start_urls=A)).crawl()
        return raised.value

    assert "engine.stream() instead" in asyncio.run(main()).__notes__[0]


def test_other_errors_are_not_blamed_on_asyncio():
    with pytest.raises(TypeError) as raised:
        len(1)
    assert asyncio_hint(raised.value) == ""


def test_a_cancellation_that_does_not_wake_the_loop_still_stops_the_crawl():
    """This is how Jupyter interrupts a cell."""

    async def main():
        web, loop = FakeWeb({A: Fault.HANG}), asyncio.get_running_loop()
        task = asyncio.create_task(engine_on(web).crawl())
        await until(lambda: web.fetched)
        loop.set_debug(False)  # Debug mode refuses call_soon from another thread.
        threading.Timer(0.05, loop.call_soon, [task.cancel]).start()
        await asyncio.wait([task])
        return web

    assert len(asyncio.run(main()).fetched) == 1


@on_asyncio
async def test_a_callback_that_awaits_asyncio_fails_its_page_and_is_told_to_use_the_stream():
    class Sleeping(trawl.Spider):
        async def parse(self, response):
            yield {"slept": await asyncio.sleep(1)}

    (failure,) = (await engine_on(chain(1), Sleeping(start_urls=A)).crawl()).failures
    assert "engine.stream() instead" in failure.message
