"""A project of spiders, and its table in pyproject.toml."""

import json
import subprocess
from pathlib import Path

import pytest
from web import Answer, cli, command, page, wait_until

BASE = """
import trawl

class Shop(trawl.Spider):
    config = trawl.CrawlConfig(max_retries=3)
    full = True
    limit = 10
    share = 0.5
    region = "all"

    def parse(self, response):
        given = {"full": self.full, "limit": self.limit, "share": self.share, "region": self.region}
        yield {"shop": self.name, "retries": self.config.max_retries, "hosts": self.config.per_host, **given}
"""
CITY = """
import attrs
from {dots}base import Shop

class {city}(Shop):
    start_urls = ["{origin}/{city}"]
    {more}
"""


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def settings(*lines):
    write("pyproject.toml", "\n".join(["[tool.trawl]", 'spiders = "shops"', *lines]))


def item(*arguments, **options):
    done = cli(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def site(serve):
    server = serve({"*": page("shop")})
    settings()
    write("shops/base.py", BASE)
    write("shops/berlin.py", CITY.format(dots=".", city="Berlin", origin=server.url, more=""))
    own = "config = attrs.evolve(Shop.config, per_host=8)"
    write("shops/france/paris.py", CITY.format(dots="..", city="Paris", origin=server.url, more=own))
    return server


@pytest.mark.parametrize("is_package", [True, False])
def test_spiders_are_listed_and_run_by_name_from_any_folder(site, is_package):
    if is_package:
        write("shops/__init__.py", "")
    assert cli("list").stdout == "berlin\nparis\n"
    assert item("run", "paris", cwd="shops/france")["shop"] == "paris"
    assert item("run", "berlin", "--processes", "2")["shop"] == "berlin"
    assert item("run", "shops/berlin.py", "--processes", "2")["shop"] == "berlin"
    assert sorted(path.name for path in Path(".trawl").iterdir() if path.is_dir()) == ["berlin", "paris"]
    assert "Did you mean 'berlin'?" in cli("run", "berlim").stderr


def test_a_broken_file_or_a_name_used_twice_stops_no_other_spider(site):
    write("shops/broken.py", "import trawl\n1 / 0")
    write("shops/again.py", Path("shops/berlin.py").read_text())
    listed = cli("list")
    assert (listed.returncode, listed.stdout.split()) == (1, ["berlin", "berlin", "paris"])
    assert "broken.py could not be loaded. Line 2: ZeroDivisionError" in listed.stderr
    assert item("run", "paris")["shop"] == "paris"
    assert "are both named 'berlin'" in cli("run", "berlin").stderr
    assert "ZeroDivisionError" in cli("run", "broken").stderr


def test_a_flag_beats_the_spider_which_beats_the_file(site):
    settings("max-retries = 1", "per_host = 2", 'header = { X-Team = "tea", X-Night = "1" }')

    def chosen(*arguments):
        found = item("run", *arguments)
        return found["retries"], found["hosts"]

    # The spiders' own values are also trawl's defaults, and still count as their choice.
    assert chosen("berlin") == (3, 2)
    assert chosen("paris") == (3, 8)
    assert chosen("paris", "--max-retries", "0", "--per-host", "4", "--header", "x-night: 2") == (0, 4)
    assert [site.hit("/Paris").headers[name] for name in ("x-team", "x-night")] == ["tea", "2"]


def test_a_flag_for_one_name_does_not_let_the_file_beat_the_spider_for_another(site):
    settings('header = { X-Team = "file", X-Night = "1" }', "expect-filled = { absent = 1 }")
    own = """sessions = trawl.SessionManager(default=trawl.Session(headers={"X-Team": "spider"}))
    config = trawl.CrawlConfig(expect=trawl.Expect(filled={"absent": 0}))"""
    write("shops/berlin.py", "import trawl" + CITY.format(dots=".", city="Berlin", origin=site.url, more=own))
    assert item("run", "berlin", "--header", "X-Run: 2", "--expect-filled", "shop=1")
    headers = site.hit("/Berlin").headers
    assert [headers[name] for name in ("x-team", "x-night", "x-run")] == ["spider", "1", "2"]


def test_a_default_output_is_the_nights_alone(site):
    settings('output = "items.jsonl"', "record = true")
    assert cli("run", "berlin", cwd="shops").stdout == ""
    night = Path("items.jsonl").read_text()
    write("shops/base.py", BASE.replace("limit = 10", "limit = 11"))
    assert item("run", "berlin", "--replay", "last")["limit"] == 11
    assert cli("export").stdout == Path("items.jsonl").read_text() == night
    cli("run", "paris", "--no-record")
    assert "Run it with --record" in cli("run", "paris", "--replay", "last").stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('user-agnet = "x"', "unknown key 'user-agnet'. Did you mean 'user-agent'?"),
        ('record = "yes"', "record in pyproject.toml must be true or false"),
        ('concurrency = "many"', "must be a whole number"),
        ("timeout = [1]", "must be one text or number"),
        ('max-time = "soon"', "is not a duration"),
        ('scope = "world"', "must be one of prefix, host"),
        ("timeout = 1\nTIMEOUT = 2", "gives timeout twice"),
        ("fresh = true", "cannot give fresh"),
        ("timeout = ", "is not valid TOML"),
    ],
)
def test_a_fault_in_the_file_is_named(site, line, message):
    settings(line)
    done = cli("run", "berlin")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert site.hits == []


def test_the_file_is_read_as_people_save_it_and_another_programs_is_left_alone(site):
    text = '\ufeff[tool.trawl]\r\nSpiders = "shops"\r\nUser_Agent = "Thé/1"\r\n\r\ndedupe = true'
    Path("pyproject.toml").write_bytes(text.encode())
    assert item("run", "berlin")
    assert site.hit("/Berlin").headers["user-agent"].encode("latin-1").decode() == "Thé/1"
    Path("pyproject.toml").write_bytes(text.encode("utf-16"))
    assert "Save it as UTF-8" in cli("list").stderr
    write("pyproject.toml", "[tool.other\n")
    assert item("run", "shops/berlin.py")


def test_an_argument_takes_the_type_of_its_attribute(site):
    found = item(
        "run", "berlin", "-a", "full=No", "-a", "limit=3", "-a", "share=1", "-a", "region=7", "-a", "token=1"
    )
    assert repr([found[name] for name in ("full", "limit", "share", "region")]) == "[False, 3, 1.0, '7']"
    for argument, message in (
        ("full=maybe", "true or false"),
        ("limit=x", "a number"),
        ("limti=3", "mean 'limit'"),
    ):
        done = cli("run", "berlin", "-a", argument)
        assert (done.returncode, message in done.stderr) == (2, True)


def test_an_argument_that_the_code_reads_is_no_near_miss(site):
    write("shops/base.py", BASE.replace("self.region}", 'getattr(self, "regions", None) or self.limits}'))
    assert item("run", "berlin", "-a", "regions=north")["region"] == "north"
    assert item("run", "berlin", "-a", "limits=south")["region"] == "south"


@pytest.mark.parametrize("where", ["directory", "postgres"])
def test_status_shows_how_every_crawl_stands(site, where, request, monkeypatch):
    if where == "postgres":
        monkeypatch.setenv("TRAWL_STORE", request.getfixturevalue("postgres").url)
    site.routes |= {"/Paris": Answer(status=404), "/slow": Answer(delay=60)}
    cli("run", "berlin")
    cli("run", "paris")
    cli(
        "site",
        site.url,
        f"{site.url}/2",
        "--name",
        "rome",
        "--host-delay",
        "60",
        "--max-time",
        "0.2",
        "--no-respect-robots",
    )
    with subprocess.Popen(
        command("site", f"{site.url}/slow", "--name", "oslo"), stderr=subprocess.DEVNULL
    ) as running:
        try:
            wait_until(lambda: "/slow" in site.fetched)
            table, rows = cli("status"), json.loads(cli("status", "--json").stdout)
        finally:
            running.kill()
    states = {"berlin": "good", "oslo": "running", "paris": "bad", "rome": "paused"}
    assert dict(line.split()[:2] for line in table.stdout.splitlines()[1:]) == states
    assert {row["name"]: row["state"] for row in rows} == states
    assert "No start page could be read" in table.stdout


def test_a_damaged_crawl_does_not_hide_the_others(site):
    cli("run", "berlin")
    write(".trawl/paris/state.sqlite3", "not a database" * 100)
    assert [line.split()[:2] for line in cli("status").stdout.splitlines()[1:]] == [
        ["berlin", "good"],
        ["paris", "unreadable"],
    ]
