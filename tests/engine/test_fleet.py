"""Several workers, one crawl, through a real PostgreSQL server."""

import contextlib
import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import trio
from postgres import PASSWORD
from web import (
    Answer,
    Titles,
    cli,
    command,
    gaps,
    most_at_once,
    page,
    text,
    titles,
    titles_spider,
    wait_until,
)

import trawl


def ring(serve, hosts, pages, delay=0.0):
    """Each host's first page links to its others, and to the next host."""
    servers = [serve({"*": Answer(page("leaf"), delay=delay)}, f"127.0.1.{n + 1}") for n in range(hosts)]
    for server, following in zip(servers, [*servers[1:], servers[0]], strict=True):
        server.routes["/"] = page("home", following.url, *(f"/{n}" for n in range(pages - 1)))
    return servers


async def together(count, engine):
    """Each worker's own stream, and the results."""
    streams, results = [], []

    async def work():
        async with engine().stream() as run:
            streams.append([item async for item in run])
        results.append(run.result)

    with trio.fail_after(60):
        async with trio.open_nursery() as nursery:
            for _ in range(count):
                nursery.start_soon(work)
    return streams, results


def spiders(postgres, servers, **settings):
    starts = [server.url for server in servers]
    return lambda: trawl.CrawlerEngine(titles_spider(*starts, **settings), store=postgres.url)


def test_a_crawl_outlasts_a_killed_worker_a_frozen_one_and_a_restart_of_the_database(serve, postgres):
    servers = ring(serve, 50, 60, delay=0.05)
    Path("urls.txt").write_text("\n".join(server.url for server in servers))
    arguments = [
        "site",
        "--urls",
        "urls.txt",
        "--store",
        postgres.url,
        "--host-delay",
        "0.5",
        "--per-host",
        "1",
    ]

    def hits(since, agent=""):
        recent = (hit for server in servers for hit in server.hits if hit.start > since)
        return [hit for hit in recent if agent in hit.headers["user-agent"]]

    def agents(since=0):
        return Counter(hit.headers["user-agent"] for hit in hits(since))

    with contextlib.ExitStack() as stack:
        workers = []
        for n in range(3):
            process = subprocess.Popen(command(*arguments, "--user-agent", f"w{n}", "-o", f"{n}.jsonl"))
            workers.append(stack.enter_context(process))
            stack.callback(process.kill)
        wait_until(lambda: len(agents()) == 3 and min(agents().values()) > 60)
        workers[0].kill()
        workers[1].send_signal(signal.SIGSTOP)
        stopped = time.monotonic()
        wait_until(lambda: all(server.hits[-1].start > stopped + 2 for server in servers), 20)
        workers[1].send_signal(signal.SIGCONT)
        wait_until(lambda: agents(stopped + 2)["w1"] > 20)
        postgres.stop("immediate")
        time.sleep(1)
        before = agents().total()
        time.sleep(2)
        fetched_in_the_outage = agents().total() - before
        postgres.start()
        assert [worker.wait(90) for worker in workers] == [-signal.SIGKILL, 0, 0]

    exported = [
        json.loads(line)["url"] for line in cli("export", "--store", postgres.url).stdout.splitlines()
    ]
    assert len(exported) == len(set(exported)) == 50 * 60
    assert Path("1.jsonl").read_text() == Path("2.jsonl").read_text() != ""
    assert fetched_in_the_outage == 0
    # The signal may fall between the check of the lease and the write, and that request then goes out late.
    late = min(hits(stopped + 2, "w1"), key=lambda hit: hit.start)
    logs = [[hit for hit in server.hits if hit is not late] for server in servers]
    assert max(map(most_at_once, logs)) == 1
    shortest = min(min(gaps(log)) for log in logs)
    print(f"shortest gap {shortest:.3f} s, {sum(len(s.fetched) for s in servers) - 3000} pages fetched again")
    assert shortest > 0.49


async def test_workers_share_the_hosts_and_give_each_item_once(serve, postgres):
    servers = ring(serve, 6, 20)
    streams, results = await together(3, spiders(postgres, servers, host_delay=0.08, max_depth=3))
    assert sorted(Counter(item["url"] for stream in streams for item in stream).values()) == [1] * 120
    assert min(map(len, streams)) >= 20
    assert [len(result.items) for result in results] == [120] * 3
    assert sum(len(server.fetched) for server in servers) == 120


async def test_links_reach_the_worker_that_holds_their_host(serve, postgres):
    servers = [serve({}, f"127.0.1.{n + 1}") for n in range(4)]
    for n in range(40):
        servers[n % 4].routes[f"/{n}"] = page(n, f"{servers[(n + 1) % 4].url}/{n + 1}")
    _, results = await together(
        2, lambda: trawl.CrawlerEngine(titles_spider(f"{servers[0].url}/0"), store=postgres.url)
    )
    assert [(len(result.items), result.reason) for result in results] == [(40, "finished")] * 2


async def test_max_pages_and_min_delay_hold_across_workers(serve, postgres):
    servers = ring(serve, 4, 20)
    _, results = await together(
        2, spiders(postgres, servers, max_pages=12, min_delay=0.2, respect_robots=False)
    )
    hits = [hit for server in servers for hit in server.hits]
    assert len(hits) == 12
    assert {result.reason for result in results} == {"max_pages"}
    assert min(gaps(hits)) > 0.15


async def test_max_items_holds_across_workers(serve, postgres):
    streams, results = await together(
        3, spiders(postgres, ring(serve, 6, 40, 0.02), max_items=70, per_host=1)
    )
    assert sum(map(len, streams)) == 70
    assert {(len(result.items), result.reason) for result in results} == {(70, "max_items")}


async def test_retry_after_passes_to_the_next_worker(serve, postgres):
    server = serve({"/": [Answer(status=503, headers=["Retry-After: 2"]), page("home")]})
    engine = spiders(postgres, [server])()
    async with engine.stream() as run:
        while not run.stats.retries:
            await trio.sleep(0.01)
    assert titles(await engine.crawl()) == ["home"]
    assert server.hits[2].start - server.hits[1].start > 1.9


async def test_an_expression_and_a_spider_share_a_database_by_name(serve, postgres):
    server = serve({"/": page("home", "/a"), "/a": page("a")})
    async with trawl.WXPathEngine(store=postgres.url) as engine:
        assert [v async for v in engine.run(f"url('{server.url}')//url(//a/@href)//title/text()", 1)] == ["a"]
    assert titles(await spiders(postgres, [server])().crawl()) == ["a", "home"]
    assert "Name one of: query-" in cli("export", "--store", postgres.url).stderr


def test_a_late_worker_does_nothing_and_the_commands_work_on_the_store(serve, postgres):
    server = serve({"/": page("home", "/a"), "/a": [text("gone", 404), page("back")]})
    store = ["--store", postgres.url]
    assert cli("site", server.url, *store, "--crawl-id", "monday", "-o", "pages.jsonl").returncode == 0
    late = cli("site", server.url, *store, "--crawl-id", "monday")
    assert late.returncode == 0
    assert late.stdout == ""
    assert "is finished" in late.stderr
    assert len(server.fetched) == 2
    assert "1 failed (status)" in cli("status", *store).stdout
    assert "HTTP 404" in cli("why", f"{server.url}/a", *store).stdout
    assert cli("retry", *store).returncode == 0
    assert Path("pages.jsonl").read_text() == cli("export", *store).stdout
    assert [json.loads(line)["title"] for line in Path("pages.jsonl").read_text().splitlines()] == [
        "home",
        "back",
    ]
    again = cli("site", server.url, *store)
    assert [json.loads(line)["change"] for line in again.stdout.splitlines()] == ["unchanged"] * 2
    assert not Path(".trawl").exists()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (PASSWORD, "wrong-secret", "password authentication failed"),
        ("/postgres", "/nowhere", "does not exist"),
        (PASSWORD, "bad%zzsecret", "not a valid postgresql:// URL"),
        (PASSWORD, "at@secret", "stray @"),
        (PASSWORD, "slash-secret/x", "stray @"),
    ],
)
def test_a_wrong_address_is_a_clear_error_that_shows_no_password(serve, postgres, old, new, said):
    found = cli("site", serve({}).url, "--store", new.join(postgres.url.rsplit(old, 1)))
    assert found.returncode == 2, found.stderr
    assert said in found.stderr, found.stderr
    assert "secret" not in found.stderr and "Traceback" not in found.stderr


def test_a_newer_schema_is_refused(serve, postgres):
    import psycopg

    arguments = ["site", serve({}).url, "--store", postgres.url, "--name", "next"]
    cli(*arguments)
    with psycopg.connect(postgres.url) as connection:
        connection.execute("UPDATE trawl_next.about SET format = 99")
    assert "format 99, from a newer trawl" in cli(*arguments, "--fresh").stderr


def test_a_missing_extra_is_named():
    code = "import sys; sys.modules['psycopg'] = None; import trawl._cli; sys.exit(trawl._cli.main())"
    arguments = [sys.executable, "-c", code, "status", "--store", "postgresql://u:secret@127.0.0.1/db"]
    found = subprocess.run(arguments, capture_output=True, text=True)
    assert found.returncode == 2
    assert "needs the postgres extra" in found.stderr


async def test_a_callback_that_holds_the_thread_for_longer_than_the_lease_costs_no_page(serve, postgres):
    class Slow(Titles):
        async def on_scraped_item(self, item):
            time.sleep(8.5)
            await trio.sleep(0.1)
            return item

    server = serve({"/": page("home")})
    with trio.fail_after(40):
        result = await trawl.CrawlerEngine(Slow(start_urls=server.url), store=postgres.url).crawl()
    assert titles(result) == ["home"]
    assert server.fetched == ["/"]


# It holds the GIL in its first worker, until the file `release` exists.
GREEDY = """
import ctypes, os, trawl
from trawl._store.postgres import connection, heartbeat

heartbeat.LEASE, heartbeat._RENEW_EVERY, heartbeat._MARGIN = 3, 0.2, 0.5
connection._SETTINGS += "; SET idle_in_transaction_session_timeout = '1500ms'"
heartbeat._LONGEST_STAND_IN = float(os.environ["LONGEST"])

class Greedy(trawl.Spider):
    def on_start(self, resuming):
        open(f"joined-{os.getpid()}", "w").close()

    def parse(self, response):
        if response.url.endswith("/greedy") and not os.path.exists("holding"):
            ctypes.PyDLL(None).system(b"touch holding; until [ -e release ]; do sleep 0.1; done")
        yield {"url": response.url, "pid": os.getpid()}
        yield response.follow_all()
"""


@contextlib.contextmanager
def behind_a_greedy_worker(server, postgres, longest):
    """Two workers. The first holds the host, and holds the GIL until the block ends."""
    Path("greedy.py").write_text(GREEDY)
    arguments = command("run", "greedy.py", "-a", f"start_urls={server.url}", "--store", postgres.url)
    with contextlib.ExitStack() as stack:

        def start():
            environment = os.environ | {"LONGEST": str(longest)}
            worker = stack.enter_context(subprocess.Popen([*arguments, "-o", "all.jsonl"], env=environment))
            stack.callback(worker.kill)
            return worker

        stack.callback(Path("release").touch)
        first = start()
        wait_until(Path("holding").exists)
        second = start()
        wait_until(Path(f"joined-{second.pid}").exists)
        yield first, second
        Path("release").touch()
        assert [first.wait(30), second.wait(30)] == [0, 0]


def pids_of_items():
    return [json.loads(line)["pid"] for line in Path("all.jsonl").read_text().splitlines()]


def test_a_callback_that_holds_the_gil_for_longer_than_the_lease_costs_no_fetch(serve, postgres):
    slow = Answer(page("in flight meanwhile"), delay=1)
    server = serve({"/": page("home", "/slow", "/greedy"), "/slow": slow, "/greedy": Answer("", delay=0.2)})
    with behind_a_greedy_worker(server, postgres, longest=60) as (first, _):
        time.sleep(3.5)
    assert sorted(server.fetched) == ["/", "/greedy", "/slow"]
    assert pids_of_items() == [first.pid] * 3


def test_a_worker_that_never_gives_up_the_gil_loses_its_hosts_and_its_late_items(serve, postgres):
    server = serve({"/": page("home", "/greedy"), "/greedy": page("greedy")})
    with behind_a_greedy_worker(server, postgres, longest=0.5) as (first, second):
        second.wait(30)
    assert pids_of_items() == [first.pid, second.pid]


async def test_a_commit_that_the_gil_holds_up_is_not_taken_for_an_outage(
    serve, postgres, monkeypatch, caplog
):
    from trawl._store.postgres import heartbeat, shared

    def hold_the_gil_once(store, commit, result):
        if commit.results:
            monkeypatch.setattr(shared.SharedStore, "_spread_news", spread_news)
            store.db.run("SET LOCAL idle_in_transaction_session_timeout = 100")
            ctypes.PyDLL(None).sleep(3)

    spread_news = shared.SharedStore._spread_news
    monkeypatch.setattr(shared.SharedStore, "_spread_news", hold_the_gil_once)
    monkeypatch.setattr(heartbeat, "_RENEW_EVERY", 0.1)
    assert titles(await spiders(postgres, [serve({"/": page("home")})])().crawl()) == ["home"]
    assert "cannot be reached" not in caplog.text


@pytest.fixture
def pgbouncer():
    if (program := shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PgBouncer is not installed.")
    return program


@pytest.mark.parametrize(("size", "round_robin"), [(1, 0), (3, 0), (3, 1)])
async def test_a_pooler_in_transaction_mode_is_refused_and_left_as_it_was(
    serve, postgres, pgbouncer, size, round_robin
):
    import psycopg

    settings = {"pool_mode": "transaction", "default_pool_size": size, "server_round_robin": round_robin}
    changed = "SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'"
    with postgres.pooled(pgbouncer, **settings) as url:

        def changed_in_any_session():
            with contextlib.ExitStack() as stack:
                clients = [stack.enter_context(psycopg.connect(url)) for _ in range(size)]
                return [client.execute(changed).fetchall() for client in clients]

        before = changed_in_any_session()
        with pytest.raises(trawl.ConfigError, match="pooler in transaction mode"):
            await trawl.CrawlerEngine(titles_spider(serve({}).url), store=url).crawl()
        assert changed_in_any_session() == before


async def test_a_pooler_in_session_mode_works_even_with_one_session_to_spare(serve, postgres, pgbouncer):
    import psycopg

    with postgres.pooled(pgbouncer, pool_mode="session", default_pool_size=2) as url:
        result = await trawl.CrawlerEngine(titles_spider(serve({"/": page("home")}).url), store=url).crawl()
        assert titles(result) == ["home"]
        with psycopg.connect(url) as other_program:
            other_program.execute("SELECT 1")
            assert "is finished" in cli("status", "titles", "--store", url).stdout


@pytest.mark.soak
@pytest.mark.skipif(not os.environ.get("TRAWL_SOAK"), reason="it waits for several leases to lapse")
@pytest.mark.parametrize("harm", ["os._exit(9)", "freeze(15)"], ids=["kills", "freezes"])
def test_a_page_that_kills_or_freezes_its_workers_does_not_pass_between_them_for_ever(serve, postgres, harm):
    server = serve({"/": page("home", "/bad", *(f"/{n}" for n in range(20))), "*": page("leaf")})
    Path("spider.py").write_text(
        "import os, trawl\n"
        "def freeze(seconds): os.system(f'kill -STOP $PPID; sleep {seconds}; kill -CONT $PPID')\n"
        f"class Harmful(trawl.Spider):\n    start_urls = {server.url!r}\n"
        f"    def parse(self, response):\n        if response.url.endswith('/bad'): {harm}\n"
        "        yield {'url': response.url}\n        yield response.follow_all()\n"
    )

    def work_until_finished():
        # Without the id, a worker that is started again just after the end would begin another crawl.
        arguments = ["run", "spider.py", "--store", postgres.url, "--crawl-id", "tonight"]
        # A crawl that has set a page aside falls short, and exits with 1.
        return any(cli(*arguments).returncode in (0, 1) for _ in range(6))

    with ThreadPoolExecutor(2) as workers:
        assert [each.result() for each in [workers.submit(work_until_finished) for _ in range(2)]] == [
            True,
            True,
        ]
    stats = json.loads(cli("status", "--json", "--store", postgres.url).stdout)["stats"]
    assert stats["items"] + stats["failures"].get("crashed", 0) == 22
    assert stats["items"] >= 21


async def test_on_commit_is_given_the_items_that_a_failed_worker_did_not_pass_on(serve, postgres):
    given = []

    def refuse(items):
        raise OSError("The database is away.")

    server = serve({"/": page("home", "/a", "/b"), "*": page("leaf")})
    with pytest.raises(OSError, match="away"):
        await trawl.CrawlerEngine(Titles(start_urls=server.url, on_commit=refuse), store=postgres.url).crawl()
    spider = Titles(start_urls=server.url, on_commit=lambda items: given.extend(items))
    await trawl.CrawlerEngine(spider, store=postgres.url).crawl()
    assert {item["url"].removeprefix(server.url) for item in given} == {"/", "/a", "/b"}


async def test_a_fleet_that_falls_short_keeps_the_previous_output(serve, postgres):
    server = serve({"/": page("home")})
    Path("items.jsonl").write_text("yesterday\n")
    spider = titles_spider(server.url, expect=trawl.Expect(min_items=2))
    for _ in ("the worker that ends the crawl", "one that comes late"):
        assert (await trawl.CrawlerEngine(spider, store=postgres.url, output="items.jsonl").crawl()).unmet
    assert Path("items.jsonl").read_text() == "yesterday\n"


class Pricing(trawl.Spider):
    """Each page needs a page of the host that comes next in the ring, and one of `api`."""

    async def parse(self, response):
        await self.fetch(self.api)
        await self.fetch(self.following[response.url.rpartition("/")[0]] + "/price")
        yield {"url": response.url}
        yield response.follow_all()


@pytest.mark.parametrize("settings", [{"per_host": 1}, {"per_host": 2}, {"host_delay": 0.05}])
async def test_a_callbacks_fetches_keep_to_the_limits_of_the_whole_fleet(serve, postgres, settings):
    shops, api = ring(serve, 3, 8, delay=0.02), serve({"*": Answer("5", delay=0.02)})
    starts = [shop.url for shop in shops]
    config = trawl.CrawlConfig(concurrency=4, **settings)
    following = dict(zip(starts, [*starts[1:], starts[0]], strict=True))

    def engine():
        spider = Pricing(start_urls=starts, config=config, api=api.url, following=following)
        return trawl.CrawlerEngine(spider, store=postgres.url)

    streams, _ = await together(3, engine)
    assert sum(map(len, streams)) == len(api.fetched) == 24
    assert sum(map(bool, streams)) > 1
    for server in [*shops, api]:
        assert most_at_once(server.hits) <= config.per_host
        assert min(gaps(server.hits)) > 0.9 * config.host_delay
