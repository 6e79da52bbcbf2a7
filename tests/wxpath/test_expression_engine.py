"""WXPathEngine: its blocks, its settings, its hooks and its durability."""

import json
from pathlib import Path

import pytest
import trio
from lxml import html

import trawl
from trawl.testing import FakeWeb, Fault, Reply, run

SITE = "https://site.test"
DEEP = f"url('{SITE}/0', follow=//a/@href)//title/text()"
FIRST = f"url('{SITE}/0')//title/text()"


def chain(length, **options):
    pages = {f"{SITE}/{n}": f'<title>{n}</title><a href="{(n + 1) % length}">' for n in range(length)}
    return FakeWeb(pages, **options)


def engine_on(web, **options):
    return trawl.WXPathEngine(session_manager=web.sessions(), **options)


async def gathered(engine, expression, depth=99, **options):
    async with engine.run(expression, depth, **options) as values:
        return [value async for value in values]


def test_runs_are_iterated_directly_inside_the_engines_block():
    async def main():
        async with engine_on(chain(3)) as engine:
            values = engine.run(DEEP, 9)
            assert [value async for value in values] == ["0", "1", "2"]
            assert values.result.reason == "finished"
            assert engine.seen_urls == {f"{SITE}/{n}" for n in range(3)}
            assert [value async for value in engine.run(FIRST, 9)] == ["0"]
            assert engine.seen_urls == {f"{SITE}/0"}

    run(main)


def test_runs_may_nest():
    async def main():
        async with engine_on(chain(2)) as engine:
            return [a + b async for a in engine.run(DEEP, 9) async for b in engine.run(DEEP, 9)]

    assert run(main) == ["00", "01", "10", "11"]


def test_a_run_with_no_block_says_how_to_write_one():
    async def main():
        async for _ in engine_on(web).run(FIRST, 0):
            pass

    web = chain(1)
    with pytest.raises(trawl.TrawlError, match="async with"):
        run(main)
    assert not web.hits


def test_break_stops_the_crawl():
    async def main():
        async with engine_on(web) as engine:
            async for _ in engine.run(DEEP, 99):
                break
            await trio.sleep(1000)

    web = chain(50, latency=1)
    run(main)
    assert len(web.fetched) <= 2


@pytest.mark.parametrize("own_block", [False, True])
def test_after_break_the_engine_resumes_in_its_directory_at_once(own_block):
    async def main():
        async with engine_on(chain(6, latency=1), crawl_dir="state") as engine:
            async for value in engine.run(DEEP, 99):
                if value == "1":
                    break
            return await gathered(engine, DEEP) if own_block else [v async for v in engine.run(DEEP, 99)]

    assert run(main) == ["2", "3", "4", "5"]


def test_leaving_the_block_stops_a_run_that_is_still_held():
    async def main():
        async with engine_on(chain(50, latency=1)) as engine:
            values = engine.run(DEEP, 99)
            await anext(values)
        return values.result.reason

    assert run(main) == "stopped"


def test_an_exception_in_the_loop_comes_out_as_it_is():
    async def main():
        async with engine_on(chain(50, latency=1)) as engine:
            async for _ in engine.run(DEEP, 99):
                raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        run(main)


def test_a_directory_that_holds_another_expression_is_refused_and_the_engine_goes_on():
    async def main():
        async with engine_on(chain(4, latency=1), crawl_dir="state") as engine:
            async for _ in engine.run(DEEP, 99):
                break
            with pytest.raises(trawl.StateError, match="expression"):
                await anext(engine.run(FIRST, 99))
            return await gathered(engine, DEEP)

    assert run(main) == ["1", "2", "3"]


def test_a_seed_that_cannot_be_computed_ends_the_run_with_one_plain_error():
    async def main():
        async with engine_on(chain(1)) as engine:
            async for _ in engine.run(f"(1 to 400) ! ('{SITE}/' || 0 idiv (400 - .)) ! url(.)", 0):
                pass

    with pytest.raises(trawl.ConfigError, match="start URL could not be computed"):
        run(main)


def test_a_paused_crawl_resumes_in_another_engine_and_writes_each_result_once():
    async def main(pause):
        engine = engine_on(web, crawl_dir="state", output="out.jsonl")
        async with engine.run(DEEP, 99) as values:
            async for _ in values:
                if pause:
                    engine.request_pause()
                    pause = False
        return values.result.paused

    web = chain(6, latency=1)
    assert [run(main, True), run(main, False)] == [True, False]
    assert [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()] == list("012345")
    assert len(web.fetched) == 6


def test_yield_errors_gives_each_failed_page_past_the_hooks():
    class DropAll:
        def post_extract(self, value):
            return None

    pages = {"a": Reply("no", 404), "b": Fault.REFUSED, "c": "<p>1<p>2", "d": Reply("made", 201)}
    web = FakeWeb({f"{SITE}/{name}": page for name, page in pages.items()})
    expression = f"{tuple(web.pages)} ! url(.)/string(//p)"
    engine = engine_on(web, hooks=[DropAll()], output="out.json")
    a, b, c, d = sorted(run(lambda: gathered(engine, expression, yield_errors=True)), key=lambda e: e["url"])
    assert a == {
        "__type__": "error",
        "url": f"{SITE}/a",
        "reason": "bad_status",
        "status": 404,
        "body": b"no",
    }
    assert b["reason"] == "network_error"
    assert b["status"] is None
    assert bool(b["exception"]) is True
    assert c["reason"] == "page_error"
    assert d["reason"] == "bad_status"
    assert {**a, "body": "no"} in json.loads(Path("out.json").read_text())
    assert run(gathered, engine, expression) == []


def test_hooks_chain_in_order_share_the_task_and_drop_with_none():
    class First:
        def post_fetch(self, ctx, body):
            ctx.user_data["mark"] = f"{ctx.depth}<{ctx.backlink}"
            return body.replace(b"<title>", b"<title>page ")

        async def post_extract(self, value):
            return None if value.depth == 1 else value.upper()

    class Second:
        async def post_parse(self, ctx, elem):
            elem.find(".//title").text += " " + ctx.user_data["mark"]
            return None if ctx.url.endswith("/3") else elem

        def post_extract(self, value):
            return value + " end"

    web = chain(9)
    found = run(gathered, engine_on(web, hooks=[First(), Second()]), DEEP)
    assert found == ["PAGE 0 0<NONE end", f"PAGE 2 2<{SITE.upper()}/1 end"]
    assert len(web.fetched) == 4
    assert run(gathered, engine_on(web), FIRST) == ["0"]


@pytest.mark.parametrize("xpath", ["//b/text()", "/(let $b := //b return $b/text())"])
def test_post_parse_may_return_another_tree(xpath):
    class Replace:
        def post_parse(self, ctx, elem):
            outer = html.fromstring("<div><b>old</b><p><b>new</b></p></div>")
            outer.remove(inner := outer[1])
            return inner

    assert run(gathered, engine_on(chain(1), hooks=[Replace()]), f"url('{SITE}/0'){xpath}") == ["new"]


def test_a_hook_that_raises_fails_only_its_page():
    class Fussy:
        def post_extract(self, value):
            return 1 // int(value)

    async def main():
        async with engine_on(chain(2), hooks=[Fussy()]).run(expression, 0) as values:
            return [value async for value in values], values.result.failures

    expression = f"('{SITE}/0', '{SITE}/1') ! url(.)//title/text()"
    found, [failure] = run(main)
    assert found == [1] and "ZeroDivisionError" in failure.traceback


def test_the_chains_can_be_used_alone():
    class Twice:
        def post_fetch(self, ctx, body):
            return body * 2

    base = trawl.HookedEngineBase([Twice(), Twice()])
    assert run(base.post_fetch_hooks, b"x", trawl.CrawlTask(SITE)) == b"xxxx"
    assert run(base.post_extract_hooks, 0) == 0


def test_only_indexed_pages_give_results():
    engine = engine_on(chain(4), config=trawl.CrawlConfig(index_path_contains="2"))
    assert run(gathered, engine, DEEP) == ["2"]


def test_allowed_codes_and_redirects_are_honoured():
    web = FakeWeb({f"{SITE}/0": Reply("<title>moved</title>", 302, {"Location": "/1"})})
    engine = engine_on(web, allowed_response_codes={302}, allow_redirects=False)
    assert engine.allowed_response_codes == {302}
    assert engine.allow_redirects is False
    assert run(gathered, engine, FIRST) == ["moved"]
    assert trawl.WXPathEngine().allowed_response_codes == {200}


def test_a_crawler_bounds_the_fetches_and_names_the_agent():
    web = FakeWeb({}, latency=1)
    crawler = trawl.Crawler(concurrency=2, headers={"user-agent": "tea/1"}, respect_robots=False)
    engine = engine_on(web, crawler=crawler)
    run(gathered, engine, f"(1 to 6) ! ('{SITE}/' || .) ! url(.)")
    assert engine.crawler is crawler
    assert [hit.start - web.hits[0].start for hit in web.hits] == [0, 0, 1, 1, 2, 2]
    assert {hit.headers["User-Agent"] for hit in web.hits} == {"tea/1"}


async def test_a_crawlers_headers_reach_a_real_server(serve):
    server = serve({"/": "<title>real</title>"})
    engine = trawl.WXPathEngine(trawl.Crawler(headers={"X-Tea": "green"}))
    assert await gathered(engine, f"url('{server.url}/')//title/text()") == ["real"]
    assert server.hits[-1].headers["x-tea"] == "green"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"concurrency": 2, "crawler": trawl.Crawler(3)}, "concurrency is 3 in crawler"),
        ({"per_host": 2, "config": trawl.CrawlConfig(per_host=3)}, "per_host is 3 in config"),
        ({"crawler": trawl.Crawler(timeout=2), "config": trawl.CrawlConfig(timeout=3)}, "timeout"),
        (
            {"allowed_response_codes": [200], "config": trawl.CrawlConfig(allowed_response_codes=[404])},
            "codes",
        ),
        (
            {"crawler": trawl.Crawler(verify_ssl=False), "session_manager": trawl.SessionManager()},
            "verify_ssl",
        ),
        ({"config": trawl.CrawlConfig(max_depth=5)}, "max_depth is 5"),
        ({"config": trawl.CrawlConfig(validators={SITE: '"x"'})}, "validators"),
        ({"per_host": 0}, "per_host"),
        ({"hooks": [print]}, "post_fetch"),
        ({"hooks": [dict]}, "instance"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(options, message):
    with pytest.raises(trawl.ConfigError, match=message):
        trawl.WXPathEngine(**options).run(FIRST, 1)
