"""Output files, and the state behind them."""

import contextlib
import csv
import datetime
import decimal
import enum
import gzip
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from web import Titles, cli, page, titles_spider

import trawl
from trawl.testing import FakeWeb, run

A = "https://a.example"
FORMATS = ["items.jsonl", "items.json", "items.csv", "items.xml"]


def write(items, output):
    class Given(trawl.Spider):
        start_urls = A

        def parse(self, response):
            yield from items

    return FakeWeb({A: "page"}).crawl(Given(), output=output)


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_common_types_are_written_sensibly():
    item = {
        "at": datetime.datetime(2020, 1, 2, 3, tzinfo=datetime.UTC),
        "price": decimal.Decimal("1.10"),
        "kind": enum.Enum("Kind", {"GREEN": "green"}).GREEN,
        "took": datetime.timedelta(minutes=1),
        "sizes": {10, 9},
        "ratio": float("nan"),
        1: (2, 3),
    }
    write([item], "items.jsonl")
    assert Path("items.jsonl").read_text() == (
        '{"at":"2020-01-02T03:00:00+00:00","price":"1.10","kind":"green","took":60.0,"sizes":[9,10],'
        '"ratio":null,"1":[2,3]}\n'
    )


def test_an_item_that_cannot_be_written_fails_its_page():
    (loop := []).append(loop)
    for value, said in [(b"bytes", "The field photo is of type bytes"), (loop, "contains itself")]:
        result = write([{"fine": 1}, {"photo": value}], FORMATS)
        assert result.items == []
        assert result.failures[0].cause == "item"
        assert said in result.failures[0].message
        assert json.loads(Path("items.json").read_text()) == []


def test_csv_has_late_columns_nested_values_and_no_formulas():
    cells = ["=1+1", " +cmd", "-2+3", "@SUM(A1)", "\t=x", "-4.5", -4, 'a,"b"\nc']
    write([{"a": cell} for cell in cells] + [{"=late": {"b": [1, None]}, "a": True}], "items.csv")
    assert rows("items.csv") == [
        ["a", "'=late"],
        *(
            [cell, ""]
            for cell in ["'=1+1", "' +cmd", "'-2+3", "'@SUM(A1)", "'\t=x", "-4.5", "-4", 'a,"b"\nc']
        ),
        ["true", '{"b":[1,null]}'],
    ]


@pytest.mark.parametrize(
    "number", ["-1,234.56", "-3,5", "-20%", "-20 %", "+7", "-1.234,5", "-1 234,56", "-.5", "-1e-3", "-$4.50"]
)
def test_csv_leaves_a_signed_number_as_it_is(number):
    write([{"a": number}], "items.csv")
    assert rows("items.csv")[1] == [number]


def test_csv_leaves_alone_what_no_spreadsheet_would_evaluate():
    cells = ["+44 20 7946 0958", "+1 (555) 010-0199", "-", "--", "+", "@", "-5 kg", "-5 °C", "\tindented"]
    write([{"a": cell} for cell in cells], "items.csv")
    assert rows("items.csv")[1:] == [[cell] for cell in cells]


def test_csv_keeps_as_text_a_formula_that_starts_like_a_number():
    cells = [
        "-1+1",
        "-1,2+A1",
        "-20%*A1",
        "-1e1!A1",
        "-$A$1",
        "-E1",
        "+1|x!A",
        "-1\n=1",
        "=1",
        "--1",
        "-1 A1",
        "+44-20-7946",
        "+1 (2)+A1",
        "- SUM(A1)",
        "-1 a(1)",
    ]
    write([{"a": cell} for cell in cells], "items.csv")
    assert rows("items.csv")[1:] == [["'" + cell] for cell in cells]


any_text = st.text(st.characters(exclude_categories=()) | st.sampled_from("<>&\"'\r\n\0\ud800]"), max_size=6)
values = st.recursive(
    any_text | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(any_text, inner), max_leaves=5
)


@given(st.lists(st.dictionaries(any_text, values, min_size=1, max_size=3), min_size=1, max_size=3))
def test_every_format_is_well_formed_whatever_the_text(items):
    with tempfile.TemporaryDirectory() as folder:
        jsonl, document, table, xml = paths = [Path(folder, name) for name in FORMATS]
        write(items, paths)
        wanted = json.loads(json.dumps(items))
        assert [json.loads(line) for line in jsonl.read_bytes().splitlines()] == wanted
        assert json.loads(document.read_bytes()) == wanted
        assert len(rows(table)) - 1 == len(items)
        assert [len(item) for item in ElementTree.parse(xml).getroot()] == [len(item) for item in items]


def test_xml_keeps_text_and_odd_names():
    write([{"a b": "x\r\n<y>", "tags": [1, {"n": None}]}], "items.xml")
    (item,) = ElementTree.parse("items.xml").getroot()
    assert item[0].tag == "field"
    assert item[0].get("name") == "a b"
    assert item[0].text == "x\r\n<y>"
    assert ElementTree.tostring(item[1]) == b"<tags><value>1</value><value><n /></value></tags>"


def chain(output=(), *, pause=False, start=f"{A}/0", **options):
    class Chain(Titles):
        def on_scraped_item(self, item):
            if pause and item["title"] == "2":
                engine.request_pause()
            return item

    web = FakeWeb({f"{A}/{n}": page(n, f"/{(n + 1) % 6}") for n in range(6)})
    engine = trawl.CrawlerEngine(Chain(start_urls=start), web.sessions(), "state", output=output, **options)
    return run(engine.crawl)


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def test_a_resumed_crawl_continues_its_files_and_a_new_one_replaces_them():
    chain(FORMATS)
    whole = contents()
    chain(FORMATS[:3], pause=True)
    assert len(rows("items.csv")) - 1 == len(Path("items.jsonl").read_text().splitlines()) == 3
    Path("items.json").unlink()
    chain(FORMATS)
    assert contents() == whole


def test_a_compressed_file_holds_what_the_plain_one_does_after_a_pause_too():
    names = FORMATS + [f"{name}.gz" for name in FORMATS]
    for pause in (True, False):
        chain(names, pause=pause)
        for name in FORMATS:
            assert gzip.decompress(Path(f"{name}.gz").read_bytes()) == Path(name).read_bytes()


@pytest.mark.parametrize(
    "edit", [lambda b: b + b"x\n", lambda b: b[:-9], lambda b: b + gzip.compress(b"{}\n"), lambda b: b"text"]
)
def test_a_compressed_output_that_someone_changed_is_left_alone(edit):
    chain(path := Path("items.jsonl.gz"), pause=True)
    path.write_bytes(edited := edit(path.read_bytes()))
    with pytest.raises(trawl.StateError, match="was changed"):
        chain(path)
    assert path.read_bytes() == edited


@pytest.mark.parametrize("name", ["items.jsonl", "items.csv"])
@pytest.mark.parametrize("edit", [lambda b: b + b"x\n", lambda b: b[:-9], lambda b: b.replace(b"/1", b"/9")])
def test_an_output_that_someone_changed_is_left_alone(name, edit):
    chain(name, pause=True)
    Path(name).write_bytes(edited := edit(Path(name).read_bytes()))
    with pytest.raises(trawl.StateError, match=f"{name} was changed"):
        chain(name)
    assert Path(name).read_bytes() == edited
    Path(name).rename("mine")
    chain(name)
    assert Path(name).read_text().count(A) == 6


def test_an_output_that_is_changed_during_the_crawl_stops_it():
    class Meddler(Titles):
        def on_scraped_item(self, item):
            with open("items.jsonl", "a") as file:
                file.write("mine\n")
            return item

    with pytest.raises(trawl.StateError, match="was changed"):
        FakeWeb({A: "page"}).crawl(Meddler(start_urls=A), output="items.jsonl")


def newer_database(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("name", "damage", "said"),
    [
        ("state.sqlite3", lambda path: path.write_bytes(b""), "is damaged"),
        ("state.sqlite3", lambda path: path.write_bytes(b"junk" * 5000), "is damaged"),
        ("state.sqlite3", lambda path: os.truncate(path, 9000), "is damaged"),
        (
            "state.sqlite3",
            lambda path: path.write_bytes(path.read_bytes()[:-30000] + b"\7" * 30000),
            "is damaged",
        ),
        ("state.sqlite3", Path.unlink, "is damaged"),
        ("state.sqlite3", newer_database, "format 99, from a newer trawl"),
        ("checkpoint.json", lambda path: path.write_text('{"format": 1'), "is damaged"),
        ("checkpoint.json", lambda path: path.write_text('{"format": 1}'), "is damaged"),
        ("checkpoint.json", lambda path: path.write_text('{"format": 99}'), "format 99, from a newer trawl"),
    ],
)
def test_damaged_or_newer_state_is_refused_and_nothing_is_changed(name, damage, said):
    chain("items.jsonl", pause=True)
    damage(Path("state", name))
    before = contents(), contents("state")
    with pytest.raises(trawl.StateError, match=said):
        chain("items.jsonl")
    assert (contents(), contents("state")) == before
    assert len(chain("items.jsonl", fresh=True).items) == 6


def test_another_crawls_state_is_refused():
    chain(pause=True)
    with pytest.raises(trawl.StateError, match="state holds an unfinished crawl with other start URLs"):
        chain(start=f"{A}/1")
    assert len(chain().items) == 6
    with pytest.raises(trawl.StateError, match="a finished crawl of the spider 'chain'"):
        FakeWeb({}).crawl(titles_spider(A), crawl_dir="state")


def test_only_its_owner_can_read_the_state():
    class Looking(Titles):
        def on_scraped_item(self, item):
            return {
                str(path): path.stat().st_mode & 0o077 for path in [Path("state"), *Path("state").rglob("*")]
            }

    spider = Looking(start_urls=A, config=trawl.CrawlConfig(dev_cache=True))
    (modes,) = FakeWeb({A: "page"}).crawl(spider, crawl_dir="state").items
    assert len(modes) > 5
    assert set(modes.values()) == {0}


async def test_a_second_process_on_the_directory_is_refused(serve):
    server = serve({"/": page("home")})
    async with trawl.CrawlSource(server.url, crawl_dir="state").stream() as pages:
        second = cli("site", server.url, "--crawl-dir", "state", "--fresh")
        assert [each.title async for each in pages] == ["home"]
    assert second.returncode == 2
    assert "state is in use" in second.stderr


@pytest.mark.parametrize(
    "options", [{"crawl_dir": "file/state"}, {"output": "file/a.csv"}, {"output": "folder.csv"}]
)
def test_a_place_that_cannot_be_written_is_named_before_any_request(options):
    Path("file").touch()
    Path("folder.csv").mkdir()
    with pytest.raises(trawl.StateError, match=f"{next(iter(options.values()))} cannot be written"):
        (web := FakeWeb({})).crawl(titles_spider(A), **options)
    assert web.hits == []


def test_a_full_disk_stops_the_crawl_and_loses_nothing(serve):
    server = serve({f"/{n}": page(f"{n:04}" + "x" * 2000, f"/{n + 1}") for n in range(200)})
    arguments = ["site", f"{server.url}/0", "--scope", "host", "-o", "items.jsonl"]
    code = """if True:
        import resource, sys, trawl._cli
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
        sys.exit(trawl._cli.main())"""
    full = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert full.returncode == 2
    assert "disk may be full" in full.stderr
    assert "Traceback" not in full.stderr
    assert cli(*arguments).returncode == 0
    found = [int(json.loads(line)["title"][:4]) for line in Path("items.jsonl").read_text().splitlines()]
    assert found == list(range(200))
    assert len(server.fetched) < 205


class Mistyped(Titles):
    def start_requests(self):
        yield "a.example/no-scheme"


@pytest.mark.parametrize("name", FORMATS)
def test_a_crawl_that_never_gets_going_leaves_the_last_output_alone(name):
    options = {"output": name, "crawl_dir": "state"}
    FakeWeb({A: page("home")}).crawl(Titles(start_urls=A), **options)
    written = Path(name).read_text()
    assert FakeWeb({A: 500}).crawl(Titles(start_urls=A), **options).stats.failures == {"status": 1}
    with pytest.raises(trawl.ConfigError, match="needs a scheme"):
        FakeWeb({}).crawl(Mistyped(name="titles"), **options)
    assert Path(name).read_text() == written
    FakeWeb({A: page("back")}).crawl(Titles(start_urls=A), **options)
    assert Path(name).read_text() == written.replace("home", "back")


@pytest.mark.parametrize("name", FORMATS)
def test_an_output_that_is_replaced_keeps_its_permissions(name):
    Path(name).touch(0o600)
    FakeWeb({A: page("home")}).crawl(Titles(start_urls=A), output=name)
    assert Path(name).stat().st_mode & 0o777 == 0o600
    assert "home" in Path(name).read_text()


@pytest.mark.parametrize(
    "options",
    [
        {"output": "gs://bucket/items.jsonl"},
        {"output": "https://user:secret@a.example/items.csv"},
        {"output": Path("s3://bucket/items.jsonl")},
        {"crawl_dir": "s3://bucket/state"},
        {"crawl_dir": "postgresql://user:secret@db.example/crawls"},
        {"markdown": "s3://bucket/text"},
        {"chunks": "s3://bucket/chunks.jsonl"},
        {"warc": "file:///site.warc"},
    ],
)
def test_a_url_is_never_made_into_a_local_folder(options):
    with pytest.raises(trawl.ConfigError, match=f"{next(iter(options))} must be a path on this") as raised:
        run(trawl.CrawlSource(A, session_manager=FakeWeb({A: "page"}).sessions(), **options).crawl)
    assert "secret" not in str(raised.value)
    assert os.listdir() == []


@pytest.mark.parametrize("name", ["items.gz", "items.parquet.gz", "items.txt"])
def test_an_unknown_format_is_refused(name):
    with pytest.raises(trawl.ConfigError, match=f"{name} must end in"):
        write([], name)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.parquet", "pyarrow", "parquet"), ("a.xlsx", "xlsxwriter", "xlsx"), ("s3://b/a.csv", "s3fs", "s3")],
)
def test_a_missing_extra_is_named_before_the_crawl(monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(trawl.ConfigError, match=f"needs the {extra} extra"):
        trawl.CrawlerEngine(titles_spider(A), output=name)


def test_a_file_that_a_spreadsheet_program_holds_is_named_and_nothing_is_lost(monkeypatch):
    def replace_as_on_windows(source, destination, replace=os.replace):
        if Path(destination).name == "items.csv":
            raise PermissionError(13, "Access is denied", str(source), None, str(destination))
        replace(source, destination)

    Path("items.csv").write_text("previous")
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_as_on_windows)
        with pytest.raises(trawl.StateError, match=r"such as a spreadsheet, may have items\.csv open"):
            chain("items.csv")
    assert Path("items.csv").read_text() == "previous"
    chain("items.csv")
    assert len(rows("items.csv")) - 1 == 6


def markdown_files(url):
    web = FakeWeb({url: "text"})
    run(trawl.CrawlSource(url, session_manager=web.sessions(), markdown="text").crawl)
    return [path.relative_to("text").as_posix() for path in Path("text").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("url", "pattern"),
    [
        (f"{A}/con", "a.example/con~*.md"),
        (f"{A}/nul.html", "a.example/nul_.html~*.md"),
        (f"{A}/COM1.tar.gz", "a.example/COM1_.tar.gz~*.md"),
        (f"{A}/aux/tea", "a.example/aux_/tea~*.md"),
        (f"{A}/v1./tea", "a.example/v1._/tea~*.md"),
        ("https://prn.example/", "prn_.example/_index~*.md"),
        (f"{A}/CON", "a.example/CON~*.md"),
        (f"{A}/Tea", "a.example/Tea~*.md"),
        (f"{A}/console/com10", "a.example/console/com10.md"),
    ],
)
def test_a_markdown_file_has_a_name_that_windows_allows(url, pattern):
    (name,) = markdown_files(url)
    assert Path(name).match(pattern)


def test_a_page_that_was_written_under_a_reserved_name_is_not_left_there_too():
    Path("text/a.example").mkdir(parents=True)
    Path("text/a.example/con.md").write_text(f'---\nurl: "{A}/con"\ntitle: null\n---\n')
    (name,) = markdown_files(f"{A}/con")
    assert name != "a.example/con.md"
