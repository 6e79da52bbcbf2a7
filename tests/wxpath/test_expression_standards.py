"""Where elementpath or lxml, left alone, would differ from the standard or from a browser."""

import locale
import random

import pytest
from test_expression_language import HOME, SITE, crawl, on, shop

import trawl


@pytest.mark.parametrize(
    ("xpath", "expected"),
    [
        ("'tea' => contains('e')", [True]),
        ("('b', 'c', 'a') => sort() => reverse() => tail() => head()", ["b"]),
        ("[2, 1] => array:sort() => array:head()", [1]),
        ("map{'a': 1} => map:contains('a')", [True]),
        ("//p => fn:string() => xs:integer() + 1", [8]),
        ("//p => string() => concat('a', 'b') => upper-case()", ["7AB"]),
        ("let $f := upper-case#1 return 'a' => $f() => (concat(?, 'b'))()", ["Ab"]),
        ("let $f := string-join#2 return ('a', 'b') => $f('-')", ["a-b"]),
        ("('a' => concat(?))('b')", ["ab"]),
    ],
)
def test_an_arrow_calls_any_function(xpath, expected):
    assert on("<p>7", f"/({xpath})") == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [("compare('b', 'C.UTF-8')", "collation"), ("nope()", "function"), ("contains()", "arguments")],
)
def test_a_bad_arrow_is_refused_before_any_fetch(call, message):
    with pytest.raises(trawl.ExpressionError, match=message):
        trawl.WXPathEngine().run(f"{HOME}/('a' => {call})", 0)


@pytest.mark.parametrize(
    "call",
    [
        "compare#3('a', 'b', 'C.UTF-8')",
        "function-lookup(xs:QName('fn:contains'), 3)('a', 'b', 'C.UTF-8')",
        "sort#2(('b', 'a'), 'C.UTF-8')",
    ],
)
def test_no_call_reaches_the_locale(call, monkeypatch):
    monkeypatch.delattr(locale, "setlocale")
    [failure] = crawl(f"{HOME} ! {call}")[1].failures
    assert "Expected the collation" in failure.message


def test_random_numbers_repeat_by_seed_and_leave_the_random_module_alone():
    before = random.getstate()
    xpath = "/((5, 5, 6) ! random-number-generator(.) ! [?number, ?next()?number, ?permute(1 to 9)])"
    first, again, other = on("<p>", xpath)
    assert first == again != other and first[0] != first[1]
    assert sorted(first[2]) == list(range(1, 10)) != first[2]
    assert random.getstate() == before


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("following-sibling::dd[1]", ["1", "3"]),
        ("following-sibling::*[2]", ["2"]),
        ("preceding-sibling::dd[1]", ["2"]),
        ("preceding-sibling::node()[2]", ["2"]),
        ("following-sibling::dd[0]", []),
        ("following-sibling::dd[99999999999999999999]", []),
    ],
)
def test_a_sibling_is_chosen_by_its_distance(step, expected):
    page = "<dl><dt>a</dt><dd>1</dd><dd>2</dd>text<dt>b</dt><dd>3</dd></dl>"
    assert on(page, f"//dt[matches(., '.')]/{step}/string()") == expected


@pytest.mark.parametrize(
    "markup",
    [
        "<head><template><base href=/no/><a href=/no></a></template></head><a href=a>",
        "<svg><base href='/no/'/></svg><a href=a>",
        "<table><template><tr><td><a href=/no></a></td></tr></template></table><a href=a>",
        "<p><template><div><a href=/no></a></div></template></p><a href=a>",
        "<div><template shadowrootmode=open><base href=/no/><a href=a></a></template></div>",
    ],
)
def test_an_expression_finds_the_links_that_a_spider_does(markup):
    web = shop(**{"/": markup})
    crawl(f"{HOME}//url(//a/@href)//title", 1, web)
    assert web.fetched[1:] == trawl.testing.fake_response(SITE, markup).links() == [f"{SITE}/a"]
