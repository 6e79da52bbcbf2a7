"""Store the crawls of crawls.py as the installed trawl writes them.

To pin a format, run this with the Python of an environment that has the release which introduced it:

    PYTHONPATH=tests python -m formats.write tests/formats/N

Each folder that it makes is the working folder of one crawl, with the database as SQL and with what
`trawl status --json` said of it. A folder that exists is left as it is. Format 1 is from commit 5799be2,
format 2 from 5a67919, and format 3 from release 0.3.0. Format 3 has only the crawls that use what it added.
"""

import contextlib
import functools
import json
import multiprocessing
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import trio
from formats import crawls
from formats.crawls import A
from postgres import Postgres, find_programs
from web import Answer, Server, cli, command, wait_until

import trawl
from trawl.testing import FakeWeb, Fault, run

# A stored wait must be over whatever the clock of the machine that runs the tests says.
END_WAITS = "UPDATE {} SET not_before = 1000000000 WHERE not_before > 0"
# Nor may a crawl ever be too old to resume. Format 3 is the first that keeps this time.
STAY_RECENT = "UPDATE workers SET last_run = 4000000000"


def without_paths(text):
    for folder, name in ((os.getcwd(), crawls.FOLDER), (str(Path(__file__).resolve().parent), "<formats>")):
        text = text.replace(json.dumps(folder)[1:-1], name)
    return text


def store_status(*place):
    Path("status.json").write_text(without_paths(cli("status", "--json", *place, check=True).stdout))


def stalling_web(changes=None):
    pages = {**crawls.pages(), **(changes or {})}
    stalled = {url: Fault.HANG if "later" in url else answer for url, answer in pages.items()}
    return FakeWeb(stalled, faults=crawls.FIRST_ANSWERS)


async def crawl_until_stalled(crawl, ending, seconds=20):
    async def interrupt():
        await trio.sleep(seconds)
        if ending == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        crawl.request_pause()
        crawl.request_pause()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(interrupt)
        await crawl.crawl()


def interrupted(make, ending):
    child = multiprocessing.get_context("fork").Process(
        target=lambda: run(crawl_until_stalled, make(stalling_web()), ending)
    )
    child.start()
    child.join()
    assert child.exitcode == (-signal.SIGKILL if ending == "killed" else 0)


def finished(make):
    run(make(FakeWeb(crawls.pages())).crawl)


def resumed(make):
    interrupted(make, "paused")
    finished(make)


def interrupted_recrawl():
    """In the second crawl, a new page that fails hides whether anything still links to /early."""
    finished(crawls.site)
    home = crawls.tagged("home", "/later-list", "/moved", "/broken", tag="2")
    run(crawl_until_stalled, crawls.site(stalling_web({f"{A}/": home, f"{A}/broken": 500})), "paused", 45)


def cached():
    for _ in range(2):
        finished(lambda web: crawls.engine(crawls.Titles(config=crawls.config(dev_cache=True)), web))


def paused_without_a_directory():
    interrupted(lambda web: crawls.engine(crawls.Titles(), web, crawl_dir=None), "paused")


def from_command_line(arguments, ending):
    routes = dict(crawls.PROXIED_PAGES)
    if ending != "finished":
        routes[f"{crawls.PROXIED}/later"] = Answer(delay=60)
    Path("labels.py").write_text(crawls.SPIDER_FILE)
    with Server(routes) as proxy:
        process = subprocess.Popen(command(*arguments), env={**os.environ, "http_proxy": proxy.url})
        wait_until(lambda: f"{crawls.PROXIED}/later" in proxy.fetched)
        for number in {"paused": [signal.SIGINT] * 2, "killed": [signal.SIGKILL], "finished": []}[ending]:
            time.sleep(1)
            process.send_signal(number)
        assert process.wait() == {"paused": 130, "killed": -signal.SIGKILL, "finished": 0}[ending]
    Path("labels.py").unlink()


def interrupted_recrawl_from_command_line():
    for ending in ("finished", "paused"):
        from_command_line(crawls.CHANGES, ending)


def paused_shop(**place):
    trio.run(crawl_until_stalled, crawls.engine(crawls.Shop(), stalling_web(), **place), "paused", 8)


def finished_site(**place):
    trio.run(crawls.site(FakeWeb(crawls.pages()), **place).crawl)


def in_postgres(write):
    import psycopg

    programs = find_programs()
    with contextlib.closing(Postgres(programs)) as server:
        write(crawl_dir=None, store=server.url)
        store_status("--store", server.url)
        with psycopg.connect(server.url) as connection:
            schemas = connection.execute("SELECT nspname FROM pg_namespace WHERE nspname ~ '^trawl_'")
            schema = schemas.fetchone()[0]
            for table in ("hosts", "requests"):
                connection.execute(END_WAITS.format(f'"{schema}".{table}'))
        arguments = [programs / "pg_dump", "--inserts", "--no-owner", "--schema=trawl_*", server.url]
        dump = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
    # Comments, settings and psql's own commands depend on the version of PostgreSQL.
    Path("schema.sql").write_text(
        re.sub(r"(?m)^(--.*|SET .*|\\.*|SELECT pg_catalog.set_config.*|)\n", "", without_paths(dump))
    )


def replace_with_sql(database):
    store_status("--crawl-dir", database.parent)
    with contextlib.closing(sqlite3.connect(database)) as connection:
        lines = [
            f"PRAGMA {name} = {connection.execute(f'PRAGMA {name}').fetchone()[0]};"
            for name in ("application_id", "user_version", "journal_mode")
        ]
        for table in ("hosts", "requests"):
            connection.execute(END_WAITS.format(table))
        if connection.execute("PRAGMA user_version").fetchone()[0] >= 3:
            connection.execute(STAY_RECENT)
        lines += connection.iterdump()
    for path in [*database.parent.glob("state.sqlite3*"), *database.parent.glob("lock*")]:
        path.unlink(missing_ok=True)
    sql = without_paths("\n".join(lines))
    database.with_name("state.sql").write_text(sql + "\n")


def writers():
    """Each folder's name, and the function that leaves its crawl in the working folder."""
    partial = functools.partial
    for ending in ("paused", "killed"):
        for name, make in crawls.INTERRUPTED.items():
            yield f"{name}-{ending}", partial(interrupted, make, ending)
        for name, arguments in crawls.COMMANDS.items():
            yield f"{name}-{ending}", partial(from_command_line, arguments, ending)
    for name, settings in crawls.BOUNDS.items():
        yield f"bounds-{name}", partial(interrupted, partial(crawls.site, settings=settings), "paused")
    yield "run-finished", partial(from_command_line, crawls.COMMANDS["run"], "finished")
    yield "careless-paused", partial(from_command_line, crawls.CARELESS, "paused")
    yield "shop-resumed", partial(resumed, crawls.INTERRUPTED["shop"])
    yield "capped", partial(finished, partial(crawls.site, settings={"max_pages": 2}))
    yield "capped-paused", partial(interrupted, partial(crawls.site, settings={"max_pages": 3}), "paused")
    yield "changes-paused", interrupted_recrawl_from_command_line
    yield "history", partial(finished, crawls.site_with_text)
    yield "recrawl-paused", interrupted_recrawl
    yield "cache", cached
    yield "no-directory", paused_without_a_directory
    yield "postgres", partial(in_postgres, paused_shop)
    yield "postgres-history", partial(in_postgres, finished_site)
    if hasattr(trawl, "Expect"):
        yield from writers_since_format_2()


def writers_since_format_2():
    from formats import crawls_2

    def first_night(**place):
        trio.run(crawls_2.nightly(FakeWeb(crawls_2.teas(crawls_2.FIRST_NIGHT)), **place).crawl)

    def night_of_404s():
        first_night()
        run(crawls_2.nightly(FakeWeb({})).crawl)

    def paused_second_night():
        first_night()
        pages = crawls_2.teas({**crawls_2.FIRST_NIGHT, "assam": 9, "later": 1}, news=("old", "new"))
        run(crawl_until_stalled, crawls_2.nightly(stalling_web(pages)), "paused")

    def copies():
        run(crawl_until_stalled, crawls_2.deduplicated(stalling_web(crawls_2.COPIES)), "paused")

    def members_night(**place):
        trio.run(crawls_2.nightly_member(FakeWeb(crawls_2.teas(crawls_2.FIRST_NIGHT)), **place).crawl)

    def members_query(store, crawl_dir):
        from_command_line([*crawls_2.members_query(), "--store", store], "paused")

    yield "nightly", first_night
    yield "nightly-404", night_of_404s
    yield "nightly-paused", paused_second_night
    yield "postgres-nightly", functools.partial(in_postgres, first_night)
    yield "postgres-member", functools.partial(in_postgres, members_night)
    yield "postgres-members-query", functools.partial(in_postgres, members_query)
    yield "members-query-paused", lambda: from_command_line(crawls_2.members_query(), "paused")
    yield "members-site", lambda: run(crawls_2.members_site(FakeWeb(crawls_2.listed("tea", "pot"))).crawl)
    yield "values-paused", lambda: interrupted(lambda web: crawls.engine(crawls_2.Values(), web), "paused")
    yield "clicks-paused", lambda: trio.run(crawls_2.clicks(FakeWeb(crawls_2.BUTTON)).crawl)
    yield "copies-paused", copies
    yield "headers", lambda: run(crawls_2.german(FakeWeb(crawls_2.GERMAN)).crawl)
    yield "headers-cache", lambda: run(crawls_2.german(FakeWeb(crawls_2.GERMAN), dev_cache=True).crawl)
    yield (
        "headers-paused",
        lambda: run(crawl_until_stalled, crawls_2.german(stalling_web(crawls_2.GERMAN)), "paused"),
    )


def writers_of_format_3():
    from formats import crawls_3, mcp_job

    def languages():
        engine = crawls.engine(crawls_3.Languages(), stalling_web(crawls_3.LANGUAGES))
        run(crawl_until_stalled, engine, "paused")

    def nights(**place):
        for number, pages in enumerate(crawls_3.NIGHTS):
            trio.run(crawls_3.prices(FakeWeb(pages), record=number > 0, **place).crawl)

    async def paused_job():
        with (
            Server({**mcp_job.PAGES, f"{mcp_job.SITE}/later": Answer(delay=60)}) as proxy,
            mock.patch.dict(os.environ, http_proxy=proxy.url, no_proxy=""),
        ):
            async with mcp_job.job_tools() as tools:
                await tools.crawl_site(mcp_job.Call(), mcp_job.SITE, wait=0)
                await trio.to_thread.run_sync(wait_until, lambda: f"{mcp_job.SITE}/later" in proxy.fetched)

    yield "languages-paused", languages
    yield "nights", nights
    yield "postgres-nights", functools.partial(in_postgres, nights)
    yield "evidence", lambda: FakeWeb(crawls_3.STOCK).crawl(crawls_3.Stock(), crawl_dir="state")
    yield "mcp-paused", lambda: trio.run(paused_job)


def main(target):
    print("Writing with", Path(trawl.__file__).parent)
    for name, write in writers_of_format_3() if target.name == "3" else writers():
        if not (target / name).exists():
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                write()
                for database in list(Path().rglob("state.sqlite3")):
                    replace_with_sql(database)
                # Git ignores folders named .trawl.
                with contextlib.suppress(FileNotFoundError):
                    Path(".trawl").rename("dot-trawl")
                # A crawl's .gitignore would keep its files out of this repository.
                shutil.copytree(folder, target / name, ignore=shutil.ignore_patterns(".gitignore"))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
