"""Items that are pydantic models, and items that a callback reuses."""

import collections
import dataclasses
import datetime
import decimal

import pytest

import trawl
from trawl.testing import FakeWeb, fake_response, run, run_callback

A = "https://a.example"


def yielding(parse):
    return type("Made", (trawl.Spider,), {"start_urls": A, "parse": lambda self, response: parse()})()


def streamed(spider):
    async def read():
        async with trawl.CrawlerEngine(spider, FakeWeb({A: ""}).sessions()).stream() as items:
            return [item async for item in items]

    return run(read)


@dataclasses.dataclass
class Row:
    sizes: list


@pytest.mark.parametrize(
    "wrap",
    [
        lambda sizes: {"sizes": sizes},
        lambda sizes: {"rows": [({"sizes": sizes},)]},
        lambda sizes: collections.OrderedDict(sizes=sizes),
        Row,
    ],
)
def test_a_reused_item_is_given_as_it_was_when_yielded(wrap):
    def parse():
        item = wrap(sizes := [])
        for size in (1, 2):
            sizes.append(size)
            yield item

    assert streamed(spider := yielding(parse)) == [wrap([1]), wrap([1, 2])]
    assert run_callback(spider.parse, fake_response(A)) == [wrap([1]), wrap([1, 2])]


@pytest.fixture
def pydantic():
    return pytest.importorskip("pydantic")


def test_a_pydantic_model_is_written_as_pydantic_writes_it(pydantic):
    class Tea(pydantic.BaseModel):
        url: pydantic.HttpUrl
        price: decimal.Decimal
        picked: datetime.date
        tags: set[str]
        secret: str = pydantic.Field("hidden", exclude=True)

    tea = Tea(url=A, price="4.50", picked="2026-01-02", tags=set("fedcba"))
    written = {"url": f"{A}/", "price": "4.50", "picked": "2026-01-02", "tags": list("abcdef")}
    assert FakeWeb({A: ""}).crawl(yielding(lambda: tea)).items == [written]
    assert FakeWeb({A: ""}).crawl(yielding(lambda: {"teas": [tea]})).items == [{"teas": [written]}]
    assert streamed(yielding(lambda: tea)) == [tea]


def test_a_model_that_pydantic_cannot_write_fails_its_page(pydantic):
    class Tea(pydantic.BaseModel):
        value: object

    (failure,) = FakeWeb({A: ""}).crawl(yielding(lambda: Tea(value=object()))).failures
    assert failure.cause == "item"
    assert "a Tea that pydantic cannot write" in failure.message
