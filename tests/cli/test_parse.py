"""`trawl parse`, and the pages that a crawl keeps for it."""

import json
import shlex
from pathlib import Path

import pytest
from web import Answer, cli, page, redirect

SHOP = """
import trawl

class Shop(trawl.Spider):
    start_urls = ["{origin}/"]
    allowed_domains = ["127.0.0.1"]
    currency = "EUR"

    async def login(self, session):
        self.member = (await session.fetch("{origin}/login")).text

    def parse(self, response):
        yield {{"name": "shop", "price": 0}}
        yield response.follow_all(callback="tea", cb_kwargs={{"shelf": "top"}})

    async def tea(self, response, shelf="none"):
        item = {{"stock": (await self.fetch("/stock")).text}} if response.css("#stock") else {{}}
        item |= {{"name": response.css("h1::text").get().strip(), "price": response.css("b::text").get()}}
        yield item | {{"shelf": shelf, "depth": response.depth, "currency": self.currency}}

    def on_commit(self, items):
        open("delivered", "w").close()
"""


@pytest.fixture
def shop(serve):
    teas = {f"/{n}": f"<h1>Tea {n}</h1><b>4.50</b>" for n in range(8)}
    server = serve(
        {
            "/": page("shop", *teas, "https://elsewhere.example/"),
            "/login": Answer("ann", headers=["Set-Cookie: member=ann"]),
            "/stock": lambda hit: hit.headers.get("cookie", "guest"),
            **teas,
        }
    )
    Path("shop.py").write_text(SHOP.format(origin=server.url))
    return server


def items(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def commands_in(text):
    return [shlex.split(line)[1:] for line in text.splitlines() if line.startswith("    trawl ")]


def test_one_page_is_fetched_and_nothing_is_followed_or_kept(shop):
    done = cli("parse", "shop.py", f"{shop.url}/")
    assert (done.returncode, items(done)) == (0, [{"name": "shop", "price": 0}])
    assert f'GET {shop.url}/7 -> tea cb_kwargs={{"shelf": "top"}}' in done.stderr
    assert "skipped https://elsewhere.example/ (offsite)" in done.stderr
    assert shop.fetched == ["/login", "/"]
    assert [path.name for path in Path().iterdir()] == ["shop.py"]


def test_a_saved_page_needs_the_site_only_for_what_its_callback_fetches(shop):
    Path("plain.html").write_text("<h1>Thé</h1><b>6</b>", "utf-8")
    assert items(cli("parse", "shop.py", "plain.html", "--callback", "tea"))[0]["name"] == "Thé"
    assert shop.hits == []
    Path("stock.html").write_text("<h1>Thé</h1><p id=stock>", "utf-16")
    (item,) = items(cli("parse", "shop.py", "stock.html", "--callback", "tea"))
    assert (item["name"], item["stock"]) == ("Thé", "member=ann")
    assert shop.fetched == ["/login", "/stock"]
    assert cli("shell", "stock.html", "-c", "response.css('h1::text').get()").stdout == "Thé\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["{}/1", "--callback", "tee"], 2, "'tee'"),
        (["missing.html"], 2, "There is no file missing.html"),
        (["{}/nothing"], 1, "HTTP 404"),
        (["{}/", "--callback", "tea"], 1, "AttributeError"),
        (["{}/1", "--replay", "last"], 2, "There is no crawl in"),
    ],
)
def test_a_page_that_cannot_be_parsed_is_explained(shop, arguments, status, message):
    done = cli("parse", "shop.py", *(each.format(shop.url) for each in arguments))
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


@pytest.mark.parametrize("where", ["home", "named", "postgres", "children"])
def test_the_pages_that_broke_are_kept_with_a_command_that_needs_no_site(shop, where, request, monkeypatch):
    flags = {"home": [], "named": ["--name", "my shop"], "postgres": [], "children": ["--processes", "2"]}[
        where
    ]
    if where == "postgres":
        monkeypatch.setenv("TRAWL_STORE", request.getfixturevalue("postgres").url)
    night = ["run", "shop.py", "-a", "currency=CHF", *flags]
    assert cli(*night).returncode == 0
    shop.routes.update({f"/{n}": f"<h1>Tea {n}</h1><i>5.00</i>" for n in range(7)})
    shop.routes.update({"/7": redirect("/new?a=1&b='2'"), "/new?a=1&b=%272%27": "<h2>Tea 7</h2><p id=stock>"})
    bad = cli(*night)
    assert bad.returncode == 1
    failed, *empty = commands = commands_in(bad.stderr)
    assert len(empty) == 3
    assert [each[2] for each in commands_in(cli("status").stdout)] == [each[2] for each in commands]
    shop.hits.clear()

    again = cli(*failed)
    assert (again.returncode, "AttributeError" in again.stderr) == (1, True)
    assert items(cli(*empty[0]))[0]["price"] is None
    Path("shop.py").write_text(Path("shop.py").read_text().replace('"h1::text"', '"h1::text, h2::text"'))
    mended = {
        "name": "Tea 7",
        "price": None,
        "stock": "member=ann",
        "shelf": "top",
        "depth": 1,
        "currency": "CHF",
    }
    assert items(cli(*failed)) == [mended]
    assert (
        cli("shell", empty[0][2], "--replay", "last", "-c", "response.css('i::text').get()").stdout
        == "5.00\n"
    )
    assert shop.hits == []


def test_a_listing_that_gives_nothing_is_kept_and_a_good_night_keeps_nothing(shop):
    Path("shop.py").write_text(Path("shop.py").read_text().replace('yield {"name": "shop", "price": 0}', ""))
    listing, shop.routes["/"] = shop.routes["/"], "<h1>Closed</h1>"
    assert [each[2] for each in commands_in(cli("run", "shop.py").stderr)] == [f"{shop.url}/"]
    assert "has not kept this page" in cli("parse", "shop.py", f"{shop.url}/1", "--replay", "last").stderr
    shop.routes["/"] = listing
    assert commands_in(cli("run", "shop.py").stderr) == commands_in(cli("status").stdout) == []


def test_with_a_recording_any_page_can_be_parsed(shop):
    cli("run", "shop.py", "--record")
    shop.hits.clear()
    (item,) = items(cli("parse", "shop.py", f"{shop.url}/5", "--replay", "good"))
    assert (item["name"], item["shelf"]) == ("Tea 5", "top")
    assert shop.hits == []


def test_each_request_to_one_url_is_kept_and_tried_by_itself(serve):
    server = serve({"/api": lambda hit: hit.body, "/unit": "kg"})
    Path("api.py").write_text(f"""
import trawl
class Api(trawl.Spider):
    def start_requests(self):
        for number in range(4):
            yield trawl.Request("{server.url}/api", json=number, cb_kwargs={{"number": number}})
    async def parse(self, response, number):
        unit = (await self.fetch("/unit")).text
        assert number < 2, f"{{response.text}} {{unit}} by {{self.sort_key}}"
        yield {{"number": number}}
""")
    Path("below").mkdir()
    Path("pyproject.toml").write_text("[tool.trawl]")
    cli("run", "../api.py", "-a", "sort_key=name", cwd="below")
    commands = commands_in(cli("status").stdout)
    server.hits.clear()
    for number, arguments in zip((2, 3), commands, strict=True):
        assert f"The page failed. AssertionError: {number} kg by name" in cli(*arguments).stderr
    assert cli("shell", *commands[1][2:5], "--replay", "last", "-c", "response.text").stdout == "3\n"
    assert server.hits == []


def test_a_saved_page_with_its_url_gets_the_arguments_that_the_crawl_gave_it(shop):
    cli("run", "shop.py")
    Path("saved.html").write_text("<h1>Tea</h1>")
    assert items(cli("parse", "shop.py", "saved.html", "--url", f"{shop.url}/3"))[0]["shelf"] == "top"
