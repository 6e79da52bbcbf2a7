"""Stored data opens whole in every later release.

formats/N/ holds crawls as format N wrote them, with each database as SQL. They are never edited.
formats/crawls.py defines the crawls, and formats/write.py stores them.
"""

import base64
import contextlib
import csv
import json
import logging
import os
import re
import runpy
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest
import trio
from formats import crawls, crawls_2, crawls_3, mcp_job
from formats.crawls import LOGIN, PROXIED, A
from web import cli, page, titles

import trawl
from trawl.testing import FakeWeb, Reply, run

ALL_FORMATS = sorted((Path(__file__).parents[1] / "formats").glob("[0-9]*"))
FORMATS = ALL_FORMATS[:2]  # These have all of crawls.py. A later one has only what it has added.
DIRECTORIES = sorted({path.parent.name for path in FORMATS[0].glob("*/status.json")})
DIRECTORIES = [name for name in DIRECTORIES if not name.startswith("postgres")]

SHOP_DONE = ["guest", "narrow", "secure", "shop", "wide"]
SHOP_PENDING = ["blocked", "file", "flaky", "guest", "insecure", "order", "plain", "receipt", "subdomain"]
SHOP_TITLES = sorted(SHOP_DONE + SHOP_PENDING)
SITE_TITLES = ["beyond", "deep", "early", "home", "leaf", "list", "target"]


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture(params=["paused", "killed"])
def ending(request):
    return request.param


@pytest.fixture
def restore(folder):
    """restore(name) puts a stored crawl in the working folder, and returns its crawl directory."""

    def restore(name):
        shutil.copytree(folder / name, ".", dirs_exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            Path("dot-trawl").rename(".trawl")
        [dump] = Path().rglob("state.sql")
        sql = dump.read_text("utf-8").replace(crawls.FOLDER + "/", json.dumps(os.getcwd() + os.sep)[1:-1])
        with contextlib.closing(sqlite3.connect(dump.with_suffix(".sqlite3"))) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            connection.executescript(sql.replace(crawls.FOLDER, json.dumps(os.getcwd())[1:-1]))
        dump.unlink()
        return dump.parent

    return restore


@pytest.fixture
def site():
    return FakeWeb(crawls.pages())


@pytest.fixture
def resume(restore, site, ending):
    """resume(name) runs one of crawls.INTERRUPTED to its end, and returns its result."""

    def resume(name):
        restore(f"{name}-{ending}")
        return run(crawls.INTERRUPTED[name](site).crawl)

    return resume


@pytest.fixture
def proxy(serve, monkeypatch):
    """The site and the spider file that crawls.COMMANDS need."""
    server = serve(dict(crawls.PROXIED_PAGES))
    monkeypatch.setenv("http_proxy", server.url)
    Path("labels.py").write_text(crawls.SPIDER_FILE)
    return server


@pytest.fixture
def command(monkeypatch, capfd):
    """Run a command that does not crawl, and return its output. It runs in this process, to save time."""
    log = logging.getLogger("trawl")
    monkeypatch.setattr(log, "handlers", [])
    monkeypatch.setattr(log, "propagate", log.propagate)
    level = log.level

    def command(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["trawl", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            runpy.run_module("trawl", run_name="__main__")
        output = "".join(capfd.readouterr())
        assert stopped.value.code == status, output
        return output

    yield command
    log.setLevel(level)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def titles_in(path):
    return sorted(item["title"] for item in json_lines(Path(path).read_text()))


def paths(site):
    return sorted(url.removeprefix(A) for url in site.fetched)


def hits_of(site, name):
    return [hit for hit in site.hits if hit.url.endswith(f"later-{name}")]


def cookies_sent(site, name):
    [hit] = hits_of(site, name)
    return sorted(hit.headers.get("cookie", "").split("; "))


def only_keys_of(stored, report):
    """A later release may add to a report, so compare only what the stored report has."""
    if not isinstance(stored, dict):
        return report
    return {key: only_keys_of(value, report[key]) for key, value in stored.items()}


def web():
    def tagged(body):
        return lambda hit: (
            304 if hit.headers.get("if-none-match") == '"1"' else Reply(body, headers={"ETag": '"1"'})
        )

    return FakeWeb(
        {
            f"{A}/": tagged(page("home", "/a", "/b")),
            f"{A}/a": tagged(page("a")),
            f"{A}/b": tagged(page("b")),
            f"{A}/start": Reply(page("start"), headers={"Set-Cookie": "id=1"}),
            f"{A}/order": lambda hit: page(f"{hit.body} {hit.headers['cookie']} {hit.headers['x-tea']}"),
        }
    )


class Orders(trawl.Spider):
    start_urls = f"{A}/start"
    config = trawl.CrawlConfig(dev_cache=True, max_depth=2)

    def parse(self, response):
        self.state["begun"] = True
        yield {"title": "start"}
        yield trawl.Request(
            f"{A}/order", body=b"\xff", headers={"X-Tea": "green"}, meta={"n": [1]}, callback="ordered"
        )

    def ordered(self, response):
        yield {"title": response.css("title::text").get(), **response.meta, **self.state}


def restored(source):
    shutil.copytree(source, "state")
    with contextlib.closing(sqlite3.connect("state/state.sqlite3")) as connection:
        connection.executescript((source / "state.sql").read_text())
    return "state"


def test_a_paused_spider_resumes_and_its_cache_replays():
    result = (site := web()).crawl(Orders(), crawl_dir=restored(FORMATS[0] / "paused"))
    assert result.items == [{"title": "start"}, {"title": "b'\\xff' id=1 green", "n": [1], "begun": True}]
    assert site.crawl(Orders(), crawl_dir="state").items == result.items
    assert [hit.url for hit in site.hits] == [f"{A}/order"]


def test_a_finished_site_is_crawled_again_for_its_changes():
    (site := web()).pages[f"{A}/"] = page("home", "/a")
    result = run(
        trawl.CrawlSource(A, session_manager=site.sessions(), crawl_dir=restored(FORMATS[0] / "site")).crawl
    )
    found = [(each.title, each.status, each.change) for each in result.items]
    assert found == [("home", 200, "changed"), ("a", 200, "unchanged"), ("b", None, "removed")]


# Spiders


def test_a_spider_finishes_with_every_item_once(resume, site):
    result = resume("shop")
    assert titles(result) == SHOP_TITLES
    assert sorted(url.rpartition("/later-")[2] for url in site.fetched) == SHOP_PENDING
    assert [failure.url for failure in result.failures] == [f"{A}/shop/gone"]
    assert result.stats.pages == 18
    assert result.stats.pending == 0


def test_pending_requests_are_sent_as_they_were_made(restore, site, ending):
    restore(f"shop-{ending}")
    run(crawls.engine(spider := crawls.Shop(), site).crawl)
    assert spider.requests["order"] == spider.order()
    [order] = hits_of(site, "order")
    assert order.method == "POST"
    assert order.body == b"\xff\x00tea"
    assert order.headers["x-tea"] == "green"
    assert Path("tea.txt").read_bytes() == b"tea"


def test_a_redirected_post_goes_on_as_a_get(restore, site, ending):
    restore(f"shop-{ending}")
    run(crawls.engine(spider := crawls.Shop(), site).crawl)
    assert [hit.method for hit in hits_of(site, "receipt")] == ["GET"]
    assert spider.requests["receipt"].url == f"{A}/shop/pay"


def test_cookies_keep_their_session_and_their_attributes(resume, site):
    resume("shop")
    assert cookies_sent(site, "plain") == ["plain=1", "secure=2", "wide=3"]
    assert cookies_sent(site, "insecure") == ["plain=1", "wide=3"]
    assert cookies_sent(site, "subdomain") == ["wide=3"]
    assert cookies_sent(site, "guest") == ["guest=5"]


def test_retries_that_were_spent_stay_spent(resume, site):
    site.pages.update({f"{A}/shop/later-flaky": 500, f"{A}/shop/later-blocked": 429})
    resume("shop")
    assert len(hits_of(site, "flaky")) == 1
    assert len(hits_of(site, "blocked")) == 1


def test_a_request_that_was_done_is_known_when_it_is_made_again(restore, site):
    class Shop(crawls.Shop):
        def saved(self, response):
            yield response.follow("secure", callback="read")
            yield response.follow("guest", callback="read", session="guest")
            yield trawl.Request(f"{A}/shop/pay", callback="read", data={"card": "1"})

    restore("shop-paused")
    run(crawls.engine(Shop(), site).crawl)
    assert [url for url in site.fetched if "later" not in url] == []


def test_a_paused_spider_gets_its_state_back(restore, site):
    restore("shop-paused")
    run(crawls.engine(spider := crawls.Shop(), site).crawl)
    assert spider.state == {"basket": ["tea"]}


def test_outputs_in_progress_end_with_every_item_once(resume):
    resume("shop")
    assert titles_in("items.jsonl") == SHOP_TITLES
    with open("items.csv", newline="", encoding="utf-8-sig") as file:
        assert sorted(row["title"] for row in csv.DictReader(file)) == SHOP_TITLES


def test_an_output_that_was_edited_is_not_overwritten(restore, site, ending):
    restore(f"shop-{ending}")
    Path("items.jsonl").write_text("my own notes\n")
    with pytest.raises(trawl.StateError, match="changed by something other"):
        run(crawls.INTERRUPTED["shop"](site).crawl)


def test_a_login_is_not_repeated_while_its_cookie_holds(resume, site):
    result = resume("members")
    assert paths(site) == ["/later-member"]
    # A request that is made again after a login is stored with a raised priority, which is not the user's.
    assert result.items[-1] == {"title": "member with member=1", "priority": 0}


def test_the_login_form_is_still_known_when_the_login_lapses(resume, site):
    site.pages[f"{A}/later-member"] = [Reply.redirect(LOGIN), page("member again")]
    assert titles(resume("members")) == ["member again", "members"]


def test_a_start_request_still_hands_down_its_credentials_and_scope(resume, site):
    assert titles(resume("staff")) == ["desk", "drawer", "staff"]
    [hit] = hits_of(site, "desk")
    assert hit.headers["authorization"] == f"Basic {base64.b64encode(b'name:word').decode()}"


def test_start_requests_that_were_all_read_are_not_read_again(restore, site, ending):
    restore(f"staff-{ending}")
    run(crawls.engine(spider := crawls.Staff(), site).crawl)
    assert not spider.started


def test_a_link_spiders_pending_requests_keep_their_rules(resume, site):
    assert titles(resume("rules")) == ["early", "leaf", "target"]
    assert paths(site) == ["/later-list", "/later-target", "/leaf"]


def test_a_sitemap_spider_reads_its_pending_sitemap(resume, site):
    result = resume("sitemaps")
    assert titles(result) == ["also listed", "listed", "unlinked"]
    assert paths(site) == ["/later-listed", "/later.xml", "/unlinked"]
    assert result.stats.pages == 3


def test_a_pending_sitemap_remembers_how_deeply_it_is_nested(resume, site):
    for index, inner in [("later", 2), (2, 3), (3, 4), (4, 5)]:
        site.pages[f"{A}/{index}.xml"] = crawls.sitemap("sitemapindex", "sitemap", f"/{inner}.xml")
    assert [failure.url for failure in resume("sitemaps").failures] == [f"{A}/4.xml"]


def test_a_spider_resumes_with_the_same_arguments(restore, proxy, ending):
    restore(f"run-{ending}")
    done = cli(*crawls.COMMANDS["run"])
    assert done.returncode == 0, done.stderr
    assert titles_in("items.jsonl") == ["early", "home", "later"]
    assert f"{PROXIED}/early" not in proxy.fetched


def test_a_spider_is_refused_with_other_arguments(restore, proxy):
    restore("run-paused")
    done = cli("run", "labels.py", "-a", "label=black", "-a", "size=2")
    assert done.returncode == 2
    assert "other arguments" in done.stderr


def test_a_hook_that_raised_before_the_pause_still_sets_the_exit_status(restore, proxy):
    restore("careless-paused")
    proxy.routes[f"{PROXIED}/later"] = page("later")
    done = cli(*crawls.CARELESS)
    assert [item["title"] for item in json_lines(done.stdout)] == ["later"]
    assert done.returncode == 1


def test_a_crawl_that_paused_without_a_directory_resumes_and_leaves_nothing(restore, site):
    directory = restore("no-directory")
    assert titles(run(crawls.engine(crawls.Titles(), site, crawl_dir=None).crawl)) == SITE_TITLES
    assert "/early" not in paths(site)
    assert not directory.exists()


def test_a_dev_cache_replays_pages_redirects_and_robots_txt(restore, site):
    restore("cache")
    spider = crawls.Titles(config=crawls.config(dev_cache=True))
    assert titles(run(crawls.engine(spider, site).crawl)) == SITE_TITLES
    assert site.hits == []


# Sites, link checks and expressions


def test_a_site_finishes_with_every_page_once(resume, site):
    result = resume("site")
    listed = ["also listed", "listed", "unlinked"]
    assert sorted(each.title for each in result.items) == sorted(SITE_TITLES + listed)
    assert not {"/", "/early", "/moved", "/first.xml", "/listed"} & set(paths(site))
    assert all(b"All about" in each.body for each in result.items)


@pytest.mark.parametrize("name", crawls.BOUNDS)
def test_a_crawl_resumes_with_the_same_bounds(restore, site, name):
    restore(f"bounds-{name}")
    run(crawls.site(site, crawls.BOUNDS[name]).crawl)
    assert {"/later-list", "/leaf"} <= set(paths(site))
    assert "/early" not in paths(site)


def test_a_crawl_is_refused_with_other_bounds(restore, site):
    restore("bounds-host")
    with pytest.raises(trawl.StateError, match="other bounds"):
        run(crawls.site(site, crawls.BOUNDS["subdomains"]).crawl)


def test_a_crawl_is_refused_with_other_start_urls(restore, site):
    restore("rules-paused")
    with pytest.raises(trawl.StateError, match="other start URLs"):
        run(crawls.engine(crawls.Rules(start_urls=f"{A}/early"), site).crawl)


def test_a_sites_history_keeps_its_markdown_and_chunks_up_to_date(restore, site):
    restore("history")
    site.pages[f"{A}/early"] = crawls.tagged("earlier", tag="2")
    result = run(crawls.site_with_text(site).crawl)
    changes = {each.title: each.change for each in result.items if each.change != "unchanged"}
    assert changes == {"earlier": "changed", "deep": "removed"}
    assert len(result.items) == len(SITE_TITLES)
    assert "All about earlier." in Path("markdown/a.example/early.md").read_text()
    assert "All about leaf." in Path("markdown/a.example/leaf.md").read_text()
    assert not Path("markdown/a.example/deep.md").exists()
    assert "All about leaf." in Path("chunks.jsonl").read_text()


def test_a_failure_before_the_pause_still_keeps_pages_from_being_called_removed(restore, site):
    restore("recrawl-paused")
    changes = {each.title: each.change for each in run(crawls.site(site).crawl).items}
    assert changes == {"home": "changed", **dict.fromkeys(["list", "leaf", "target", "beyond"], "unchanged")}


def test_the_summary_of_changes_counts_the_pages_before_the_pause(restore, proxy):
    restore("changes-paused")
    assert "3 unchanged" in cli(*crawls.CHANGES).stderr


def test_a_crawl_that_reached_max_pages_before_the_pause_says_so(restore, site):
    restore("capped-paused")
    site.pages[f"{A}/later-list"] = page("list")
    result = run(crawls.site(site, {"max_pages": 3}).crawl)
    assert result.reason == "max_pages"
    assert result.stats.pages == 3


def test_a_link_check_reports_what_it_found_before_and_after(restore, proxy, ending):
    restore(f"links-{ending}")
    report = json_lines(cli(*crawls.COMMANDS["links"]).stdout)
    assert {fault["url"]: fault["referrers"] for fault in report} == {
        f"{PROXIED}/early#nowhere": [f"{PROXIED}/"],
        f"{PROXIED}/gone": [f"{PROXIED}/", f"{PROXIED}/later"],
        f"{PROXIED}/lost": [f"{PROXIED}/later"],
    }
    assert f"{PROXIED}/early" not in proxy.fetched


def test_an_expression_goes_on_at_the_segment_where_it_stopped(resume, site):
    assert sorted(resume("expression")) == ["beyond", "deep", "leaf"]
    assert paths(site) == ["/beyond", "/deep", "/later-list", "/later-target", "/leaf"]


def test_a_stream_does_not_repeat_what_was_delivered_before_the_pause(restore, site):
    async def streamed():
        async with crawls.engine(crawls.Shop(), site).stream() as stream:
            return sorted([item["title"] async for item in stream])

    restore("shop-paused")
    assert run(streamed) == SHOP_PENDING


# The commands that look into a crawl


@pytest.mark.parametrize("name", DIRECTORIES)
def test_status_says_what_it_said_when_the_crawl_was_stored(restore, command, name):
    report = json.loads(command("status", "--json", "--crawl-dir", restore(name)))
    stored = json.loads(Path("status.json").read_text())
    assert only_keys_of(stored, report) == stored


@pytest.mark.parametrize(
    ("name", "url", "verdict"),
    [
        ("shop-killed", f"{A}/shop/secure", "fetched: HTTP 200"),
        ("shop-killed", f"{A}/shop/gone", "failed (status)"),
        ("shop-killed", f"{A}/shop/pay", f"fetched: HTTP 303 to {A}/shop/later-receipt"),
        ("shop-killed", f"{A}/shop/later-order", f"POST {A}/shop/later-order pending."),
        ("shop-killed", f"{A}/shop/later-plain", "pending: another request for it is under way"),
        ("shop-killed", f"{A}/private", "skipped: robots.txt disallows it"),
        ("shop-killed", "https://other.example/", "skipped: it is outside the scope"),
        ("bounds-filters", f"{A}/deep", "pending: it waits until every shallower page is done"),
        ("capped", f"{A}/moved", "skipped: the crawl reached max_pages"),
    ],
)
def test_why_explains_a_stored_url(restore, command, name, url, verdict):
    assert verdict in command("why", url, "--crawl-dir", restore(name))


def test_why_leaves_out_a_redirect_whose_target_another_request_fetched(restore, command):
    story = command("why", f"{A}/shop/later-plain", "--crawl-dir", restore("shop-resumed"))
    assert story.splitlines() == [
        f"{A}/shop/later-plain fetched: HTTP 200, at depth 1.",
        f"  reached from {A}/shop/",
    ]


def test_export_gives_the_items_kept_so_far(restore, command, ending):
    command("export", "--crawl-dir", restore(f"shop-{ending}"), "-o", "exported.jsonl")
    assert titles_in("exported.jsonl") == SHOP_DONE


def test_a_crawl_resumes_after_retry_has_queued_its_failures(restore, command, site, ending):
    assert "Queued 1 failed page" in command("retry", "--crawl-dir", restore(f"shop-{ending}"))
    site.pages[f"{A}/shop/gone"] = page("back")
    result = run(crawls.INTERRUPTED["shop"](site).crawl)
    assert titles(result) == ["back", *SHOP_TITLES]
    assert result.stats.failures == {}
    assert result.stats.pages == 18


def test_retry_runs_the_stored_command_with_the_stored_state(restore, proxy):
    restore("run-finished")
    proxy.routes[f"{PROXIED}/gone"] = page("back")
    done = cli("retry")
    assert done.returncode == 0, done.stderr
    assert titles_in("items.jsonl") == ["back", "early", "home", "later"]
    last = json_lines(Path("items.jsonl").read_text())[-1]
    assert last == {"title": "back", "label": "green", "first": f"{PROXIED}/"}


def test_retry_knows_a_link_check(restore, command):
    restore("links-paused")
    assert "Run trawl links again" in command("retry", status=2)


# PostgreSQL


@pytest.fixture
def store(folder, postgres):
    return loaded(folder / "postgres", postgres)


def loaded(source, postgres):
    import psycopg

    with psycopg.connect(postgres.url) as connection:
        connection.execute((source / "schema.sql").read_text("utf-8"))
    return postgres.url


def test_a_crawl_in_postgresql_finishes_with_every_item_once(store, site):
    result = trio.run(crawls.engine(spider := crawls.Shop(), site, crawl_dir=None, store=store).crawl)
    assert titles(result) == SHOP_TITLES
    assert sorted(url.rpartition("/later-")[2] for url in site.fetched) == SHOP_PENDING
    assert spider.requests["order"] == spider.order()
    assert result.stats.pages == 18


def test_the_commands_read_a_crawl_in_postgresql(folder, store, command):
    stored = json.loads((folder / "postgres/status.json").read_text())
    assert only_keys_of(stored, json.loads(command("status", "--json", "--store", store))) == stored
    assert "failed (status)" in command("why", f"{A}/shop/gone", "--store", store)
    command("export", "--store", store, "-o", "exported.jsonl")
    assert titles_in("exported.jsonl") == SHOP_DONE
    assert "Queued 1 failed page" in command("retry", "--store", store)


def test_a_sites_history_in_postgresql_is_kept_and_guards_the_next_night(folder, postgres, site):
    place = {"crawl_dir": None, "store": loaded(folder / "postgres-history", postgres), "changes": True}
    assert "fell from 7 to 1" in trio.run(crawls.site(FakeWeb({A: "Back soon"}), **place).crawl).unmet[0]
    site.pages[f"{A}/early"] = crawls.tagged("earlier", tag="2")
    result = trio.run(crawls.site(site, **place).crawl)
    assert {each.title: each.change for each in result.items} == {"earlier": "changed", "deep": "removed"}


def test_a_history_passes_to_the_job_that_wrote_it(restore, proxy):
    restore("run-finished")
    Path("other.py").write_text(crawls.SPIDER_FILE)
    proxy.routes[f"{PROXIED}/"] = page("Back soon")
    assert cli("run", "labels.py", "-a", "label=black", "-a", "size=2").returncode == 0
    assert cli("run", "other.py", "-a", "label=green", "-a", "size=2").returncode == 0
    assert "fell from 3 to 1" in cli(*crawls.COMMANDS["run"]).stderr


# What format 2 added

since_format_2 = pytest.mark.parametrize("folder", FORMATS[1:], ids=lambda folder: folder.name)
SECOND_NIGHT = {"assam": 9, "sencha": 5, "oolong": 6, "later": 1}


def check_second_night(runner, **place):
    web = FakeWeb(crawls_2.teas(SECOND_NIGHT, news=("old", "new")))
    result = runner(crawls_2.nightly(web, **place).crawl)
    assert sorted(item["name"] for item in result.items) == ["assam", "later", "new"]
    assert f"{A}/news/old" not in web.fetched
    assert result.unmet == []
    return result, web


@since_format_2
def test_an_item_baseline_and_once_marks_are_kept_for_their_job(restore):
    restore("nightly")
    assert len(run(crawls_2.nightly(FakeWeb(crawls_2.teas(SECOND_NIGHT)), city="rome").crawl).items) == 5
    check_second_night(run)
    third = crawls_2.teas({"assam": 9, "sencha": 5, "later": 1}, news=("old", "new"))
    assert {"name": "oolong"} in run(crawls_2.nightly(FakeWeb(third)).crawl).removed


@since_format_2
def test_they_are_kept_in_postgresql(folder, postgres):
    check_second_night(trio.run, crawl_dir=None, store=loaded(folder / "postgres-nightly", postgres))


def digests_in(store):
    """Those by which a crawl and its job are known."""
    import psycopg

    with psycopg.connect(store) as connection:
        connection.execute("SET search_path = trawl_nightly")
        sql = """SELECT value FROM notes WHERE name <> 'code' UNION SELECT identity FROM jobs
            UNION SELECT extent FROM runs UNION SELECT extent || ' ' || other_extent FROM item_history"""
        return set(re.findall("[0-9a-f]{32}", str(connection.execute(sql).fetchall())))


@since_format_2
def test_a_history_loses_the_digests_of_passwords_and_nothing_else(folder, postgres):
    import psycopg

    def night(prices, password):
        web = FakeWeb(crawls_2.teas(prices, news=()))
        return trio.run(crawls_2.nightly_member(web, password, crawl_dir=None, store=postgres.url).crawl)

    loaded(folder / "postgres-member", postgres)
    result = night({"assam": 9, "sencha": 5, "oolong": 6}, "hunter2")
    assert [item["name"] for item in result.items] == ["assam"]
    upgraded = digests_in(postgres.url)
    assert sorted(item["name"] for item in result.removed) == ["old", "rooibos"]
    result = night({"assam": 9, "sencha": 5}, "letmein")
    assert (list(result.items), list(result.removed)) == ([], [{"name": "oolong"}])

    with psycopg.connect(postgres.url) as connection:
        connection.execute("DROP SCHEMA trawl_nightly CASCADE")
    night(crawls_2.FIRST_NIGHT, "another")
    assert digests_in(postgres.url) == upgraded


@since_format_2
def test_a_site_with_a_password_in_its_sitemaps_url_keeps_its_pages(restore):
    restore("members-site")
    result = run(crawls_2.members_site(FakeWeb(crawls_2.listed("tea"))).crawl)
    assert {each.title: each.change for each in result.items} == {"pot": "removed"}


@since_format_2
@pytest.mark.parametrize("place", ["directory", "store"])
def test_an_expression_with_a_password_resumes_under_the_name_that_it_had(
    folder, restore, proxy, request, place
):
    if place == "store":
        flags = ["--store", loaded(folder / "postgres-members-query", request.getfixturevalue("postgres"))]
    else:
        flags = []
        restore("members-query-paused")
    assert json_lines(cli(*crawls_2.members_query(), *flags).stdout)[-1] == "later"
    assert proxy.fetched == [f"{PROXIED}/robots.txt", f"{PROXIED}/later"]


@since_format_2
def test_an_item_that_was_withdrawn_across_the_upgrade_is_removed(restore):
    restore("nightly")
    prices = {"assam": 4, "sencha": 5, "oolong": 6}
    removed = run(crawls_2.nightly(FakeWeb(crawls_2.teas(prices, news=()))).crawl).removed
    assert sorted(item["name"] for item in removed) == ["old", "rooibos"]


@since_format_2
def test_an_item_from_before_the_upgrade_is_kept_while_a_skipped_page_may_hold_it(restore):
    restore("nightly")
    assert run(crawls_2.nightly(FakeWeb(crawls_2.teas(crawls_2.FIRST_NIGHT))).crawl).removed == []


@since_format_2
def test_a_night_that_was_wrongly_recorded_as_good_forgets_nothing(restore):
    restore("nightly-404")
    check_second_night(run)


@since_format_2
def test_a_paused_night_with_changes_goes_on_where_it_stopped(restore):
    restore("nightly-paused")
    assert check_second_night(run)[1].fetched == [f"{A}/teas/later"]


@since_format_2
@pytest.mark.parametrize(("answer", "item"), [("tea", {"same": True}), (404, {"missing": True})])
def test_cb_kwargs_reach_their_callback_and_their_errback(restore, answer, item):
    restore("values-paused")
    assert run(crawls.engine(crawls_2.Values(), FakeWeb({f"{A}/later-list": answer})).crawl).items == [item]


@since_format_2
def test_content_that_was_given_before_the_pause_is_not_given_again(restore):
    restore("copies-paused")
    assert [each.url for each in run(crawls_2.deduplicated(FakeWeb(crawls_2.COPIES)).crawl).items] == [
        f"{A}/",
        f"{A}/tea",
    ]


@since_format_2
def test_a_pending_request_keeps_its_browser_actions(restore):
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    restore("clicks-paused")
    assert trio.run(crawls_2.clicks(FakeWeb(crawls_2.BUTTON)).crawl).items == [{"title": "after"}]


@since_format_2
def test_requests_with_headers_are_still_known_after_a_pause(restore):
    restore("headers-paused")
    result = run(crawls_2.german(web := FakeWeb(crawls_2.GERMAN)).crawl)
    assert web.fetched == [f"{A}/later"]
    assert titles(result) == ["home", "later", "news", "target", "tea"]


@since_format_2
def test_so_are_their_once_marks(restore):
    restore("headers")
    for _ in range(2):
        assert run(crawls_2.german(web := FakeWeb(crawls_2.GERMAN)).crawl).unmet == []
        assert f"{A}/tea" in web.fetched
        assert f"{A}/news" not in web.fetched


@since_format_2
def test_and_their_answers_in_the_dev_cache(restore):
    restore("headers-cache")
    result = run(crawls_2.german(web := FakeWeb(crawls_2.GERMAN), dev_cache=True).crawl)
    assert {"later", "target", "tea"} <= set(titles(result))
    assert web.hits == []


# What format 3 added

in_format_3 = pytest.mark.parametrize("folder", [ALL_FORMATS[2]], ids=["3"])


@in_format_3
@pytest.mark.parametrize("name", ["languages-paused", "nights", "evidence", "mcp-paused"])
def test_status_says_what_it_said_of_a_crawl_in_format_3(restore, command, name):
    report = json.loads(command("status", "--json", "--crawl-dir", restore(name)))
    stored = json.loads(Path("status.json").read_text())
    assert only_keys_of(stored, report) == stored


@in_format_3
def test_a_paused_crawl_keeps_its_state_its_counters_and_the_keys_of_its_headers(restore):
    restore("languages-paused")
    result = run(crawls.engine(spider := crawls_3.Languages(), web := FakeWeb(crawls_3.LANGUAGES)).crawl)
    assert web.fetched == [f"{A}/later"] * 2
    assert sorted((item["title"], item["language"]) for item in result.items) == [
        (title, language) for title in ("home", "later", "tea") for language in ("de", "fr")
    ]
    assert spider.state == {"pages": 6}
    assert result.stats.counters == {"de": 3, "fr": 3}


@pytest.fixture(params=["directory", "postgres"])
def next_night(request, folder, restore):
    """next_night(pages) runs the job of crawls_3.NIGHTS, and returns its result and what it has fetched."""
    if request.param == "directory":
        place = {"crawl_dir": restore("nights")}
    else:
        store = loaded(folder / "postgres-nights", request.getfixturevalue("postgres"))
        place = {"crawl_dir": None, "store": store}

    def next_night(pages, **options):
        return trio.run(crawls_3.prices(web := FakeWeb(pages), **place, **options).crawl), web.fetched

    return next_night


def prices_in(result):
    return {item["name"]: item["price"] for item in result.items}


@in_format_3
def test_the_next_night_is_compared_with_the_last_good_one(next_night):
    result, fetched = next_night(crawls_3.shop({"assam": 9, "sencha": 7}, ["old", "new", "newer"]))
    assert prices_in(result) == {"sencha": "7", "newer": "free"}
    assert result.removed == [{"name": "oolong"}]
    assert [url for url in fetched if "/news/" in url] == [f"{A}/news/newer"]


@in_format_3
def test_the_good_and_the_bad_recording_replay_with_the_history_that_they_began_with(next_night):
    good, fetched = next_night({}, replay="good")
    assert (prices_in(good), good.unmet, fetched) == ({"assam": "9", "new": "free"}, [], [])
    bad, fetched = next_night({}, replay="last")
    assert (prices_in(bad), fetched) == (dict.fromkeys(["assam", "sencha", "oolong"]), [])
    assert "'price' is filled in 0%" in bad.unmet[0]


@in_format_3
def test_a_kept_page_is_parsed_again_with_its_values_and_what_it_fetched(restore, serve, monkeypatch):
    monkeypatch.setenv("https_proxy", (proxy := serve({})).url)
    kept = ["--replay", "last", "--crawl-dir", restore("evidence")]
    done = cli("parse", f"{crawls_3.__file__}:Stock", f"{A}/tea", "-a", "field=tins", *kept)
    assert json_lines(done.stdout) == [{"name": "assam", "grams": 50, "tins": 7}], done.stderr
    assert proxy.hits == []


@in_format_3
async def test_a_paused_job_of_the_mcp_server_resumes(restore, serve, monkeypatch):
    job = restore("mcp-paused").name
    monkeypatch.setenv("http_proxy", (proxy := serve(dict(mcp_job.PAGES))).url)
    async with mcp_job.job_tools() as tools:
        await tools.resume_job(mcp_job.Call(), job)
        _, results = await tools.job_results(job)
    assert [each["title"] for each in json_lines(results)] == ["home", "later"]
    assert [url for url in proxy.fetched if "robots" not in url] == [f"{mcp_job.SITE}/later"]


@since_format_2
def test_an_expression_keeps_its_history_under_its_old_name_when_its_password_changes(restore, proxy):
    name = restore("members-query-paused").name
    cli(*crawls_2.members_query())
    proxy.routes[f"{PROXIED}/"] = page("Back soon")
    cli(*crawls_2.members_query("letmein"), "--name", name)
    assert re.search(r"^items +2 +0$", cli("status", name).stdout, re.M)
