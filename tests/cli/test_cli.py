import json
import os
import pty
import subprocess
from pathlib import Path

import attrs
import pytest
from web import Answer, cli, command, page, redirect, text, wait_until

import trawl

SPIDER = """
import trawl

class Base(trawl.Spider):
    allowed_domains = ["127.0.0.1"]

class Shop(Base):
    name = "shop"
    config = trawl.CrawlConfig(max_retries=0, expect=trawl.Expect(max_failed_share=0.3))

    def parse(self, response):
        yield {"title": response.css("title::text").get().lower()}
        yield response.follow_all()
"""


@pytest.fixture
def shop(serve):
    """A server, and the arguments that crawl it."""
    Path("shop.py").write_text(SPIDER)
    links = ["/a", "/flaky", "/private", "/old", "http://127.0.0.2/"]
    routes = {"/": page("Home", *links), "/a": page("A", "/b"), "/b": page("B", "/c"), "/old": redirect("/a")}
    server = serve(
        {
            **routes,
            "/flaky": [text("", 500), page("Back")],
            "/robots.txt": text("User-agent: *\nDisallow: /p"),
        }
    )
    return server, ["run", "shop.py", "-a", f"start_urls={server.url}", "--max-depth", "2"]


def lines(written):
    return sorted(json.loads(line)["title"] for line in written.splitlines())


def test_items_go_to_standard_output_and_the_summary_to_standard_error(shop):
    server, arguments = shop
    found = cli(*arguments)
    assert found.returncode == 0
    assert lines(found.stdout) == ["a", "b", "home"]
    assert found.stderr.startswith("Finished: 5 pages and 3 items")
    assert "1 out of scope, 1 beyond --depth, 1 refused by robots.txt" in found.stderr
    assert f"1 failed (status), first {server.url}/flaky: The server answered HTTP 500" in found.stderr


def test_status_why_export_and_retry(shop):
    server, arguments = shop
    cli(*arguments, "-o", "items.jsonl", "-o", "items.csv")
    status = json.loads(cli("status", "--json").stdout)
    assert status["name"] == "shop"
    assert status["state"] == "finished"
    assert status["stats"]["failures"] == {"status": 1}
    assert status["hosts"] == {
        f"127.0.0.1:{server.port}": {"fetched": 3, "pending": 0, "failed": 1, "skipped": 1}
    }

    def why(path):
        return cli("why", server.url + path if path[0] == "/" else path).stdout.replace(server.url, "")

    assert why("/b#x") == "/b fetched: HTTP 200, at depth 2.\n  reached from /a\n  reached from /\n"
    assert why("/old").endswith("HTTP 302 to /a\n  reached from /\n/a fetched: HTTP 200, at depth 1.\n")
    assert why("/flaky").startswith("/flaky failed (status): The server answered HTTP 500")
    assert why("/private").startswith("/private skipped: robots.txt disallows it.")
    assert why("/c").startswith("/c skipped: it is beyond max_depth.\n  reached from /b")
    assert "outside the scope" in why("http://127.0.0.2/") and "is unknown" in why("/never")

    before = len(server.fetched)
    assert cli("retry", "shop").returncode == 0
    assert server.fetched[before:] == ["/flaky"]
    assert lines(Path("items.jsonl").read_text()) == ["a", "b", "back", "home"]
    assert cli("export").stdout == Path("items.jsonl").read_text()
    cli("export", "--crawl-dir", ".trawl/shop", "-o", "copy.csv")
    assert Path("copy.csv").read_text() == Path("items.csv").read_text()
    assert "No page has failed" in cli("retry").stderr
    assert "0 failed" in cli("status").stdout


def test_a_running_crawl_can_be_looked_into(shop):
    server, arguments = shop
    server.routes["/b"] = Answer(delay=60)
    with subprocess.Popen(command(*arguments, "-o", "items.jsonl")) as process:
        try:
            wait_until(lambda: "/b" in server.fetched)
            assert "shop is running" in cli("status").stdout
            assert cli("why", f"{server.url}/b").stdout.startswith(f"{server.url}/b pending.")
            assert lines(cli("export").stdout) == ["a", "home"]
            assert "is an output of this unfinished crawl" in cli("export", "-o", "items.jsonl").stderr
            assert "is in use" in cli("retry").stderr
        finally:
            process.kill()
    assert "shop is interrupted" in cli("status").stdout


@pytest.mark.parametrize(
    ("routes", "said"),
    [({"/a": "no title"}, "AttributeError"), ({"/": text("", 404)}, "No start page could be read")],
)
def test_a_callback_that_raises_or_no_start_page_is_exit_1(shop, routes, said):
    shop[0].routes.update(routes)
    found = cli(*shop[1])
    assert found.returncode == 1
    assert said in found.stderr


@pytest.mark.parametrize(
    ("source", "arguments", "said"),
    [
        (None, [], "There is no spider file bad.py"),
        ("def broken(:", [], "bad.py could not be loaded. SyntaxError"),
        ("\nimport nothing_of_the_kind", [], "Line 2: ModuleNotFoundError"),
        ("import trawl", [], "defines no subclass of trawl.Spider"),
        (SPIDER + "class Other(Base): pass", [], "as in bad.py:Base"),
        (SPIDER, ["--per-host", "0"], "per_host must be"),
        (SPIDER, ["-a", "start_urls=nowhere"], "'nowhere' is not a valid"),
        (SPIDER, ["-a", "flag"], "NAME=VALUE"),
        (SPIDER, ["-o", "items.txt"], "must end in"),
        (SPIDER, ["--header", "secret"], "Name: value"),
        (SPIDER, ["--store", "redis://127.0.0.1"], "postgresql://"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "",
)
def test_bad_usage_is_exit_2_and_changes_nothing(source, arguments, said):
    if source is not None:
        Path("bad.py").write_text(source)
    found = cli("run", "bad.py", *arguments)
    assert found.returncode == 2, found.stderr
    assert said in found.stderr, found.stderr
    assert "Traceback" not in found.stderr, found.stderr
    assert set(os.listdir()) <= {"bad.py"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "shop.py", "--heder", "Authorization: Bearer hunter2"], "--heder"),
        (["run", "shop.py", "--prxy=ann:hunter2@127.0.0.1:9"], "--prxy"),
        (["run", "shop.py", "http://ann:hunter2@127.0.0.1:9/"], "@127.0.0.1:9/"),
        (["http://127.0.0.1:9/?token=hunter2"], "invalid choice"),
    ],
)
def test_bad_usage_does_not_show_a_secret(arguments, said):
    message = cli(*arguments).stderr
    assert said in message
    assert "hunter2" not in message


def test_a_spider_file_may_have_a_byte_order_mark_and_crlf(shop):
    Path("shop.py").write_bytes(
        (SPIDER + "class Other(Base): pass").replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert len(lines(cli("run", "shop.py:Shop", *shop[1][2:]).stdout)) == 3


def test_every_plain_setting_has_a_flag():
    helped = cli("site", "--help").stdout
    missing = [
        name for name in attrs.fields_dict(trawl.CrawlConfig) if f"--{name.replace('_', '-')}" not in helped
    ]
    assert missing == ["validators", "known_edges"]


def test_flags_reach_the_request(shop):
    server, arguments = shop
    cli(
        *arguments,
        "--header",
        "X-Tea: green",
        "--user-agent",
        "teabot",
        "--no-respect-robots",
        "--max-pages",
        "1",
    )
    assert [(hit.target, hit.headers["x-tea"], hit.headers["user-agent"]) for hit in server.hits] == [
        ("/", "green", "teabot")
    ]


def test_a_bad_expression_fails_before_any_fetch(serve):
    found = cli("query", f"url('{(server := serve({})).url}')//a[")
    assert found.returncode == 2
    assert "Column" in found.stderr
    assert server.hits == []
    assert os.listdir() == []


def test_a_terminal_gets_a_progress_line_and_no_escape_from_a_page(serve):
    routes = {"/": Answer(page("home", "/a"), delay=0.5), "/a": redirect("x:\x1b]0;owned\x07\x9b")}
    ours, theirs = pty.openpty()
    subprocess.run(command("site", serve(routes).url, "-o", "pages.jsonl", "-v"), stderr=theirs)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        shown = terminal.read(65536).decode()
    assert "\r\x1b[K[" in shown and "pending" in shown and "owned" in shown
    assert not {"\x1b", "\x07", "\x9b"} & set(shown.replace("\r\x1b[K", ""))


def test_a_reader_that_leaves_ends_the_crawl_quietly(serve):
    server = serve({"*": lambda hit: page("x" * 5000, f"{hit.target}0", f"{hit.target}1")})
    with subprocess.Popen(
        command("site", server.url, "--depth", "12"), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(30) == 0
        assert process.stderr.read() == b""
        assert len(server.fetched) < 2000


def test_the_shell_loads_a_page(shop):
    url = shop[0].url
    assert cli("shell", url, "-c", "response.css('title::text').get()").stdout == "Home\n"
    assert "<Response 404" in cli("shell", url, input=f"fetch('{url}/missing')\n").stdout
    refused = cli("shell", f"{url}/private")
    assert refused.returncode == 1
    assert "robots.txt disallows" in refused.stderr


def test_the_demo_crawls_its_own_site_and_leaves_nothing():
    found = cli("demo")
    assert found.returncode == 0
    assert len(found.stdout.splitlines()) == 12
    assert os.listdir() == []


def test_retry_prints_only_what_it_adds_and_has_the_spiders_state(shop):
    hooks = """
    def on_start(self, resuming):
        self.state["runs"] = self.state.get("runs", 0) + 1

    def on_scraped_item(self, item):
        return {**item, **self.state}
"""
    Path("shop.py").write_text(SPIDER + hooks)
    cli(*shop[1])
    assert json.loads(cli("retry").stdout) == {"title": "back", "runs": 2}


def test_retry_keeps_the_failures_of_a_crawl_that_has_all_its_items(shop):
    cli(*shop[1], "--max-items", "3", "--concurrency", "1")
    found = cli("retry")
    assert found.returncode == 2
    assert "max_items" in found.stderr
    assert "1 failed (status)" in cli("status").stdout


def test_a_crawl_with_a_long_name_is_found_again(shop):
    cli(*shop[1], "--name", name := "a long name " * 9)
    assert lines(cli("export").stdout) == lines(cli("export", name).stdout) == ["a", "b", "home"]
    assert "Name one of: a-long-name" in cli("status", "typo").stderr


def test_items_that_a_closed_pipe_did_not_take_are_printed_by_the_next_run(shop):
    # The first run may be cut while this page is in flight, so its answer must not depend on the turn.
    shop[0].routes["/flaky"] = text("", 500)
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run(command(*shop[1]), stdout=writer, timeout=60)
    os.close(writer)
    assert lines(cli(*shop[1]).stdout) == ["a", "b", "home"]


@pytest.mark.parametrize("mode", ["w", "a"])
def test_the_same_command_completes_a_file_that_the_shell_redirects_to(shop, mode):
    hook = """
    def on_scraped_item(self, item):
        if item["title"] == "home":
            signal.raise_signal(signal.SIGINT)
        return item
"""
    Path("shop.py").write_text("import signal" + SPIDER + hook)
    for status in (130, 0):
        with open("out.jsonl", mode) as file:
            assert subprocess.run(command(*shop[1]), stdout=file, timeout=60).returncode == status
    assert lines(Path("out.jsonl").read_text()) == ["a", "b", "home"]


@pytest.mark.parametrize(
    ("method", "status", "said"),
    [
        ("parse(self, response)", 1, "1 failed (callback)"),
        ("start_requests(self)", 2, "trawl: start_requests in shop.py failed. Line 16: KeyError: 'mine'"),
        ("on_start(self, resuming)", 2, "trawl: on_start in shop.py failed. Line 16: KeyError: 'mine'"),
        ("on_close(self, result)", 2, "trawl: on_close in shop.py failed. Line 16: KeyError: 'mine'"),
    ],
)
def test_a_method_that_raises_is_blamed_and_the_network_is_not(shop, method, status, said):
    Path("shop.py").write_text(f"{SPIDER}\n    def {method}:\n        raise KeyError('mine')\n")
    found = cli(*shop[1])
    assert found.returncode == status, found.stderr
    assert said in found.stderr, found.stderr
    assert "No start URL" not in found.stderr and "trio" not in found.stderr


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_status_masks_the_secrets_in_urls(serve, flags):
    site = serve({"/?api_key=hunter2": "<p>tea"})
    spider = f"""import trawl
class Broken(trawl.Spider):
    start_urls = ["{site.url}/?api_key=hunter2"]
    def parse(self, response):
        raise ValueError(response.url)
"""
    Path("broken.py").write_text(spider)
    assert cli("run", "broken.py").returncode == 1
    said = cli("status", *flags).stdout
    assert "api_key=" in said
    assert "hunter2" not in said


def test_why_masks_the_secrets_in_urls(serve):
    site = serve({"/?api_key=hunter2": page("home", "/tea"), "/tea": page("tea")})
    cli("site", f"{site.url}/?api_key=hunter2")
    said = cli("why", f"{site.url}/tea").stdout
    assert "reached from" in said
    assert "hunter2" not in said
