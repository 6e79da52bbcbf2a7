"""Whatever a page holds, the methods that read its data give an answer that can be written as JSON."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trawl.testing import fake_response

KEYS = st.sampled_from(
    [
        *("@type", "type", "@id", "@graph", "@value", "name", "headline", "url", "author", "offers", "price"),
        *("priceCurrency", "priceSpecification", "image", "hasVariant", "brand", "sku", "gtin", "publisher"),
        *("availability", "datePublished", "mainEntity", "mainEntityOfPage"),
    ]
)
WORDS = st.sampled_from(["Product", "#a", "", "1e999", "٣,٣", "²", "$", "\ud800", "//[", "2024-02-30"])
VALUES = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=12,
)
MARKUP = st.sampled_from(
    [
        *("<h1>", "</h1>", "<p class=price>", "<b>", "</b>", "<sup>", "<title>", "</title>", "<button>Buy"),
        *("<a href=?page=2>", "<a href=//[>", "<a rel=next href>", "</a>", "<time datetime>"),
        *("<table>", "<tr>", "<th>", "<td colspan=0 rowspan=0>", "<thead>", "<p itemscope itemprop=author>"),
        *(
            "<script>a=",
            "</script>",
            "function",
            "return",
            "By ",
            "SKU: ",
            "EAN ",
            "Next",
            " - ",
            "May",
            "2024",
        ),
        *"{[`'/(€$120٣².,",
    ]
)


def read_everything(body):
    response = fake_response("https://a.example/a", body)
    scripts = [response.script_data(name) for name in ("a", "__NUXT_DATA__", "__next_f", "__next_f.props")]
    found = [response.metadata(), response.product(), response.next_page(), response.tables()]
    json.dumps(found, default=str, ensure_ascii=False).encode()
    json.dumps(scripts)
    return found


@given(st.sampled_from(["Product", "NewsArticle"]), st.dictionaries(KEYS, VALUES))
def test_any_linked_data_is_read(kind, item):
    script = f"<script type=application/ld+json>{json.dumps({**item, '@type': kind})}</script>"
    metadata = read_everything(script)[0]
    assert all(value is None or (isinstance(value, str) and value) for value in metadata.values())


@given(st.lists(MARKUP, max_size=25))
def test_any_markup_is_read(parts):
    product = read_everything("".join(parts))[1]
    assert product is None or product["price"] is None or product["price"] > 0


ENTRIES = st.recursive(
    st.integers(-8, 4)
    | st.none()
    | st.sampled_from(["Map", "null", "Set", "Ref", "BigInt", "$", "$0", "$Q0", "$0:1"]),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.just("a"), inner),
    max_leaves=12,
)


@given(ENTRIES)
def test_any_payload_is_read(entries):
    text = json.dumps(entries)
    row = json.dumps([1, f"0:{text}\n"])
    page = f"<script id=__NUXT_DATA__>{text}</script><script>self.__next_f.push({row})</script>"
    assert read_everything(page)[1:] == [None, None, []]


@pytest.mark.parametrize(
    "opening", ["<div class=price>1€", "<h1><b>a", "<table><tr><th>a", "<p itemscope itemprop=a><i>"]
)
def test_a_page_that_nests_without_end_is_read(opening):
    assert read_everything(opening * 1000)[2] is None


@pytest.mark.parametrize("content_type", ["application/pdf", "application/json", "text/xml", "text/plain"])
def test_a_document_that_is_not_a_page_has_no_data(content_type):
    response = fake_response("https://a.example/", b"\0<h1>Tea</h1>", headers={"Content-Type": content_type})
    assert set(response.metadata().values()) == {None}
    assert (response.product(), response.next_page(), response.script_data("a")) == (None, None, None)
    assert response.tables() == []
