"""A callback's keyword arguments arrive as they were given, or are refused when they are yielded."""

import collections
import dataclasses
import datetime as dt
import decimal
import enum
import functools
import json
import sqlite3
import subprocess
import sys
import typing
import uuid
import zoneinfo
from pathlib import Path, PureWindowsPath

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from web import cli, page

import trawl
from trawl.testing import FakeWeb, fake_response, run, run_callback

A = "https://a.example"


class Kind(enum.StrEnum):
    GREEN = "green"


class Use(enum.IntFlag):
    HOT = 1
    ICED = 2


class Size(typing.NamedTuple):
    grams: int
    packed: dt.date


@attrs.frozen(cache_hash=True)
class Tea:
    _cents: int = attrs.field(converter=lambda euros: euros * 100)
    kind: Kind = Kind.GREEN


@dataclasses.dataclass
class Box:
    @dataclasses.dataclass(frozen=True, slots=True)
    class Lid:
        color: str

    teas: list

    def __post_init__(self):
        self.teas = [*self.teas, "sample"]
        self.label = "box"

    @functools.cached_property
    def reader(self):
        return iter(self.teas)


class Text(str):
    pass


class Zone(dt.tzinfo):
    pass


class Passing(trawl.Spider):
    start_urls = A
    pause = None

    def parse(self, response):
        yield response.follow("/a", self.read, cb_kwargs={"value": self.make()})
        if self.pause:
            self.pause()

    def read(self, response, value):
        self.received = value


def site():
    return FakeWeb({A: "", f"{A}/a": ""})


def passed(value):
    spider = Passing(make=lambda: value)
    assert site().crawl(spider).failures == []
    return spider.received


def paused_with(value, web):
    spider = Passing(make=lambda: value)
    engine = trawl.CrawlerEngine(spider, web.sessions(), "state")
    spider.pause = engine.request_pause
    assert run(engine.crawl).paused


BERLIN = zoneinfo.ZoneInfo("Europe/Berlin")
VALUES = [
    {"a": [1, 1.0, True, None, "\ud800\0"], "$": ["tuple"]},
    {1: "one", (2, 3): {None: b"\xff"}, Kind.GREEN: 2**200},
    ((), {1}, frozenset({(1, 2)})),
    [float("nan"), float("-inf"), -0.0, decimal.Decimal("4.50"), decimal.Decimal("NaN")],
    [dt.date(2026, 1, 2), dt.timedelta(-1, 5, 7), dt.time(1, 2, tzinfo=dt.UTC), dt.datetime(2026, 1, 2)],
    dt.datetime(2026, 10, 25, 2, 30, tzinfo=BERLIN, fold=1),
    dt.datetime(2026, 1, 2, tzinfo=dt.timezone(dt.timedelta(hours=9), "JST")),
    [uuid.UUID(int=7), Path("a/b"), PureWindowsPath("C:/a")],
    [Kind.GREEN, Use.HOT | Use.ICED, Use(0)],
    [Size(50, dt.date(2026, 1, 2)), {Tea(4)}, Box([Box.Lid("red")])],
]


def test_values_keep_their_types_through_a_resume():
    paused_with(VALUES, web := site())
    web.crawl(spider := Passing(make=list), crawl_dir="state")
    assert repr(spider.received) == repr(VALUES)


_KEYS = st.none() | st.integers() | st.text() | st.just("$") | st.binary() | st.dates() | st.uuids()
_LEAVES = _KEYS | st.floats() | st.decimals() | st.timedeltas() | st.datetimes(timezones=st.just(BERLIN))


@settings(max_examples=30)
@given(
    st.recursive(
        _LEAVES,
        lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(_KEYS, inner),
        max_leaves=8,
    )
)
def test_any_nesting_of_values_survives_json(value):
    from trawl._core.typed_json import decode_kwargs, encode_kwargs

    stored = json.dumps(encode_kwargs({"$": value}), allow_nan=False)
    assert repr(decode_kwargs(json.loads(stored))) == repr({"$": value})


def test_a_record_keeps_attributes_that_are_not_fields():
    (box := Box([])).label = "gift"
    assert next(box.reader) == "sample"
    assert passed(box).label == "gift"


def local_class():
    return dataclasses.make_dataclass("Local", [])()


def cycle():
    (found := []).append(found)
    return found


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: [object()], "a object would not come back"),
        (lambda: Text("a"), "a Text would not come back"),
        (lambda: collections.defaultdict(list), "a defaultdict would not come back"),
        (lambda: dt.datetime(2026, 1, 2, tzinfo=Zone()), "its time zone is a Zone"),
        (local_class, "at the top level of a module"),
        (cycle, "contains itself"),
    ],
)
def test_what_would_not_come_back_is_refused_when_it_is_yielded(make, said):
    (failure,) = site().crawl(Passing(make=make)).failures
    assert failure.url == f"{A}/"
    assert "cb_kwargs['value'] cannot be stored" in failure.message
    assert said in failure.message


def test_a_resume_that_lacks_a_class_stops_and_loses_nothing(monkeypatch):
    paused_with(Tea(4), web := site())
    with monkeypatch.context() as patch, pytest.raises(trawl.StateError, match=r"need the class .*:Tea"):
        patch.delitem(globals(), "Tea")
        web.crawl(Passing(make=list), crawl_dir="state")
    web.crawl(spider := Passing(make=list), crawl_dir="state")
    assert spider.received == Tea(4)


def test_a_field_that_was_added_during_a_pause_gets_its_default(monkeypatch):
    paused_with(Box.Lid("red"), web := site())
    monkeypatch.setattr(Box, "Lid", dataclasses.make_dataclass("Lid", ["color", ("width", int, 3)]))
    web.crawl(spider := Passing(make=list), crawl_dir="state")
    assert spider.received == Box.Lid("red", 3)


@pytest.mark.parametrize("name", ["unimported:Tea", "pathlib:Path"])
def test_a_stored_name_is_neither_imported_nor_called(name, monkeypatch):
    Path("unimported.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(".")
    paused_with(Tea(4), web := site())
    with sqlite3.connect("state/state.sqlite3") as connection:
        connection.execute("UPDATE requests SET extra = replace(extra, ?, ?)", (f"{__name__}:Tea", name))
    connection.close()
    with pytest.raises(trawl.StateError, match=name):
        web.crawl(Passing(make=list), crawl_dir="state")


SCRIPT = """
import dataclasses, sys, trio, trawl

@dataclasses.dataclass
class Tea:
    name: str

class Shop(trawl.Spider):
    start_urls = "{url}"

    def parse(self, response):
        yield response.follow("/a", self.read, cb_kwargs={{"tea": Tea("Assam")}})
        engine.request_pause()

    def read(self, response, tea):
        yield {{"same": tea == Tea("Assam")}}

if __name__ == "__main__":
    trio.run((engine := trawl.CrawlerEngine(Shop(), crawl_dir="state")).crawl)
"""


def test_a_scripts_classes_are_found_when_the_command_line_resumes_it(serve):
    Path("shop.py").write_text(SCRIPT.format(url=serve({"*": page("any")}).url))
    subprocess.run([sys.executable, "shop.py"], check=True)
    assert cli("run", "shop.py", "--crawl-dir", "state").stdout == '{"same":true}\n'


def test_run_callback_passes_keyword_arguments():
    run_callback((spider := Passing()).read, fake_response(A, cb_kwargs={"value": (1, 2)}))
    assert spider.received == (1, 2)


def test_run_callback_refuses_what_a_crawl_would():
    with pytest.raises(trawl.ConfigError, match="cannot be stored"):
        run_callback(Passing(make=object).parse, fake_response(A))
