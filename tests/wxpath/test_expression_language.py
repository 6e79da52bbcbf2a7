"""What an expression means."""

import datetime
import decimal
import itertools
import json
import subprocess
import sys
from pathlib import Path

import pytest
from lxml import html

import trawl
from trawl.testing import FakeWeb, Reply, run

SITE = "https://shop.example.com"
HOME = f"url('{SITE}/')"
PAGES = {
    "/": """<html lang="en"><title>Home</title><body><nav><a href="a">A</a> <a href="/b#top">B</a></nav>
        <p id="p" @click="go" data-url="c">one <b>two <i>three</i></b> four<!-- no --> five</p>
        <footer><a href=" ">blank</a> <a href="mailto:x@example.com">mail</a></footer>""",
    "/a": '<title>A</title><a class="next" href="c">C</a> <a href="/"></a> <a class="by" href="ann">Ann</a>',
    "/b": '<title>B</title><a href="a">A</a> <a href="gone">gone</a>',
    "/c": '<title>C</title><a class="next" href="d">D</a> <a class="by" href="bob">Bob</a>',
    "/d": "<title>D</title>",
    "/ann": "<title>Ann</title>",
    "/bob": "<title>Bob</title>",
}


def shop(**more):
    return FakeWeb({SITE + path: page for path, page in (PAGES | more).items()})


def crawl(expression, depth=0, web=None, **options):
    async def main():
        engine = trawl.WXPathEngine(session_manager=(web or shop()).sessions(), **options)
        async with engine.run(expression, depth) as values:
            return [value async for value in values], values.result

    return run(main)


def values(expression, depth=0, web=None, **options):
    found, result = crawl(expression, depth, web, **options)
    assert [failure for failure in result.failures if failure.cause != "status"] == []
    return found


def on(page, xpath):
    return values(HOME + xpath, web=shop(**{"/": page}))


@pytest.mark.parametrize(
    ("xpath", "expected"),
    [
        ("//nav/a/@href", ["a", "/b#top"]),
        ("/head/title/text()", ["Home"]),
        ("/html/head/title/text()", ["Home"]),
        ("/string(@lang)", ["en"]),
        (" ! name()", ["html"]),
        ("[@lang = 'de']//title", []),
        ("//p/@data-url", ["c"]),
        ("/count(//a)", [4]),
        ("//title = 'Home'", [True]),
        ("/[1, (), (2, 3)]", [[1, [], [2, 3]]]),
        (
            "/map{'0': //h1, '1': //title/text(), '2': //nav/a/text()}",
            [{"0": [], "1": "Home", "2": ["A", "B"]}],
        ),
        ("/map{1: map{'x': array{//title/text()}}}", [{1: {"x": ["Home"]}}]),
        ("/(1 div 4, xs:date('2024-02-29'))", [decimal.Decimal("0.25"), datetime.date(2024, 2, 29)]),
        ("/(for $a in //nav/a return lower-case($a))", ["a", "b"]),
        ("/for-each(1 to 2, function($n) { $n * wx:status-code() })", [200, 400]),
        ("/'url(''x'') (: kept :)'", ["url('x') (: kept :)"]),
        (" (: it's (: nested :) url('x') :)\n //title (: here too :) /text()", ["Home"]),
        ("//p/@*/name()", ["id", "@click", "data-url"]),
        ("//p/replace(., ' ', '-')", ["one-two-three-four-five"]),
        ("//p/@id/wx:elem()/name()", ["p"]),
    ],
)
def test_an_xpath_runs_on_the_page(xpath, expected):
    assert values(HOME + xpath) == expected


@pytest.mark.parametrize(
    ("expression", "depth", "titles"),
    [
        (f"{HOME}/url(//a/@href)", 9, "A B"),
        (f"{HOME}/url(//a/@href)", 0, ""),
        (f"{HOME}/url(a/@href)", 1, ""),
        (f"{HOME}/url(body/nav/a[1]/@href)", 1, "A"),
        (f"{HOME}//url(a/@href)", 1, "A B"),
        (f"{HOME}//url(./a[2]/@href | @data-url)", 1, "B C"),
        (f"{HOME}//url((a[1]/@href, p/@data-url, 'd'))", 1, "A C D"),
        (f"{HOME}//nav/url(a[2]/@href)", 1, "B"),
        (f"{HOME}//@id/url(../@data-url)", 1, "C"),
        (f"{HOME}//a/@href/url(.)", 1, "A B"),
        (f"{HOME}//nav/a ! lower-case(.) ! url(.)", 1, "A B"),
        (f"{HOME}//nav/a ! string() ! url(lower-case(.))", 1, "A B"),
        (f"{HOME}/url(string(//@data-url))", 1, "C"),
        (f"{HOME} url('{SITE}/d')", 1, "D"),
        (f"{HOME}//url(//nav/a/@href)//url(//a[@class='by']/@href)", 2, "Ann"),
        (f"{HOME}///url(//a/@href)", 2, "A Ann B C"),
        (f"{HOME}///url(a/@href)", None, "A Ann B Bob C D"),
        (f"{HOME}//nav/a[1]///url(@href)", 2, "A Ann C"),
        (f"url('{SITE}/a', follow=//a[@class='next']/@href)", 9, "A C D"),
        (f"url('{SITE}/a', depth=1, follow=//a[@class='next']/@href)", 9, "A C"),
        (f"url('{SITE}/a', follow=//a[@class='next']/@href, depth=2)", 0, "A C D"),
        (f"url('{SITE}/a', follow=//a[@class='next']/@href)//url(//a[@class='by']/@href)", 1, "Ann"),
        (f"('a', 'b', 'a', '') ! (if (.) then '{SITE}/' || . else .) ! url(.)", 0, "A B"),
        (f"(for $p in ('c', 'd') return '{SITE}/' || $p) ! url(.)", 0, "C D"),
        (f"('c', 'd') ! ('{SITE}/' || ('a', 'b')[2] || '?' || position() || last()) ! url(.)", 0, "B B"),
        ("() ! url(.)", 0, ""),
    ],
)
def test_url_reaches_these_pages_each_once(expression, depth, titles):
    web = shop(**{"/b?12": PAGES["/b"], "/b?22": PAGES["/b"]})
    assert sorted(values(expression + "//title/text()", depth, web)) == titles.split()
    assert len(set(web.fetched)) == len(web.fetched)


def test_after_a_last_url_the_result_is_the_untouched_root_element():
    [root] = values(f"{HOME}/url('a')", 1)
    assert isinstance(root, html.HtmlElement)
    assert root.tag == "html"
    assert root.base_url == f"{SITE}/a"
    assert dict(root.attrib) == {}


def test_a_string_knows_its_page_even_inside_a_map():
    [found] = values(f"{HOME}/url('a')/map{{'titles': [string(//title)]}}", 1)
    [title] = found["titles"]
    assert isinstance(title, trawl.WxStr)
    assert title == "A"
    assert title.base_url == f"{SITE}/a"
    assert title.depth == 1


def test_files_hold_elements_as_html_and_dates_as_text():
    values(HOME + "/map{'e': //i, 'd': xs:date('2024-02-29'), 'n': number('x')}", output="out.jsonl")
    assert json.loads(Path("out.jsonl").read_text()) == {"e": "<i>three</i>", "d": "2024-02-29", "n": None}


def test_a_path_gives_nodes_in_document_order():
    assert on("<div><div><p>1</p></div><p>2</p></div>", "/(let $p := //div/p return $p/text())") == ["1", "2"]


def test_links_resolve_against_base_and_after_redirects():
    web = shop(**{"/": Reply.redirect("/x/y"), "/x/y": '<base href="/deep/"><a href="../d">'})
    assert values(f"{HOME}//url(a/@href)/(wx:current-url(), wx:backlink())", 1, web) == [
        f"{SITE}/d",
        f"{SITE}/x/y",
    ]


def test_wx_functions_describe_the_page():
    web = shop(**{"/a": Reply(PAGES["/a"], latency=2)})
    facts = "wx:depth(.), wx:status-code(), wx:elapsed(), wx:fetch-time(), string(base-uri(.))"
    assert values(f"{HOME}/url('a')//title/({facts})", 1, web) == [1, 200, 2, 2, f"{SITE}/a"]
    assert values(HOME + "/wx:backlink()") == [""]


def test_links_are_split_by_registrable_domain():
    inside, outside = (
        ["x", "//www.example.com/"],
        ["https://example.com.other.test/", "//other.com/example.com"],
    )
    page = "".join(f'<a href="{href}">' for href in [*inside, *outside, "mailto:x@example.com"])
    assert on(page, "/[wx:internal-links(), wx:external-links()]") == [[inside, outside]]


def test_the_article_is_the_parent_with_most_long_texts():
    long = "word " * 5
    page = f"<div><p>side {long}</p></div><main><p>{long}<b>1</b></p><p>short</p><p>{long}2</p></main>"
    assert on(page, "/wx:main-article-text()") == [f"{long}1 {long}2"]
    assert on("<p>short", "/wx:main-article-text()") == [""]


@pytest.mark.parametrize(
    "body", ["", b"\0\1\2", "<!-- only this -->", "<?xml version='1.0' encoding='latin1'?>"]
)
def test_a_page_with_no_markup_is_an_empty_document(body):
    assert on(body, "/count(//a)") == [0]


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("^", "Expected url()"),
        ("^//a/@href", "Expected url()"),
        ("^//a/@href ! url(.)", "needs a page"),
        ("^wx:depth() ! url(.)", "needs a page"),
        ("^('https://x.test/', 'nowhere') ! url(.)", "not a valid http"),
        ("url(^//a/@href)", "Expected a URL in quotes"),
        ("url(^'file:///x')", "not a valid http"),
        ("url(^'https://x.test/)", "never ends"),
        ("url('https://x.test/', ^fellow=//a)", "Expected follow= or depth="),
        ("url('https://x.test/', depth=^-1)", "whole number"),
        ("url('https://x.test/', depth=1, ^depth=2)", "twice"),
        ("HOME//a^[@id", "Expected ]"),
        ("HOME//a[@id^)", "Expected ]"),
        ("HOME//a/^", "ends too soon"),
        ("HOME//a ^b", "Expected a step"),
        ("HOME\n  //a/^nope()", "nope"),
        ("HOME//a[. = ^$x]", "no value"),
        ("HOME ^(: open", "never ends"),
        ("HOME///^a", "Expected url"),
        ("HOME/url(^)", "Expected a URL"),
        ("HOME/url(^.)", "whole page"),
        ("HOME ^url(//a/@href)", "Expected /"),
        ("HOME//url(//a/@href, ^depth=1)", "Only a first"),
        ("HOME/map{'a': ^url('x')}", "inside brackets"),
        ("HOME///url(@href)///^url(@href)", "only one"),
        ("HOME/^unparsed-text('x')", "not available"),
        ("HOME/^fn:environment-variable#1", "not available"),
        ("HOME/compare('a', 'b', ^'de_DE.UTF-8')", "collation"),
    ],
)
def test_a_bad_expression_is_refused_at_once_with_its_column(marked, message):
    before, after = marked.replace("HOME", HOME).split("^")
    with pytest.raises(SyntaxError) as caught:
        trawl.WXPathEngine().run(before + after, 1)
    error, lines = caught.value, before.split("\n")
    assert isinstance(error, trawl.ExpressionError) and isinstance(error, trawl.TrawlError)
    assert message in str(error)
    assert error.lineno == len(lines)
    assert error.offset == len(lines[-1]) + 1


def test_an_xpath_error_fails_only_its_page():
    found, result = crawl(f"{HOME}//url(('c', 'd'))/string(//a | //title)", 1)
    [failure] = result.failures
    assert found == ["D"]
    assert failure.url == f"{SITE}/c"
    assert failure.cause == "callback"
    assert "string(//a | //title)" in failure.message and "more than one item" in failure.message


@pytest.mark.parametrize(
    ("xpath", "message"),
    [
        ("count(1 to 100000000000000000000)", "1,000,000 numbers"),
        ("count((1 to 2) ! count(1 to 600000))", "1,000,000 numbers"),
        ("(let $f := function($g) { $g($g) } return $f($f))", "recurses too deeply"),
        ("string#1", "cannot be a result"),
    ],
)
def test_an_xpath_that_has_no_end_or_no_value_fails_its_page(xpath, message):
    [failure] = crawl(f"{HOME} ! {xpath}")[1].failures
    assert message in failure.message


@pytest.mark.parametrize(
    "xpath",
    [
        "count(//* ! //* ! //* ! //* ! //*)",
        "let $r := 1 to 20 return count($r ! ($r ! ($r ! ())))",
        "let $r := 1 to 20 return some $a in $r, $b in $r, $c in $r satisfies false()",
    ],
)
def test_an_xpath_that_runs_too_long_fails_its_page(xpath, monkeypatch):
    seconds = iter(range(0, 10**9, 5))
    monkeypatch.setattr("time.thread_time", lambda: next(seconds))
    [failure] = crawl(f"{HOME} ! ({xpath})")[1].failures
    assert "20 seconds" in failure.message


@pytest.mark.parametrize(
    "seeds", ["(1 to 9999999999) ! (URL || .)", "(for $n in 1 to 9999999999 return URL || $n)"]
)
def test_computed_seeds_are_read_only_as_far_as_needed(seeds):
    web = shop()
    crawl(seeds.replace("URL", f"'{SITE}/'") + " ! url(.)", web=web, config=trawl.CrawlConfig(max_pages=3))
    assert sorted(web.fetched) == [f"{SITE}/{number}" for number in (1, 2, 3)]


@pytest.mark.parametrize("seed", [f"'{SITE}/' || .", "()", "''"])
def test_the_time_that_seeds_take_adds_up_to_the_limit(seed, monkeypatch):
    seconds = itertools.count()
    monkeypatch.setattr("time.thread_time", lambda: next(seconds))
    with pytest.raises(trawl.ExpressionError, match="20 seconds"):
        crawl(f"(1 to 100) ! ({seed}) ! url(.)")


def test_seeds_that_keep_coming_may_take_longer_in_all(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr("time.thread_time", lambda: next(ticks) / 100)
    assert values(f"(1 to 1000) ! '{SITE}/d' ! url(.)//title/text()") == ["D"]
    assert next(ticks) / 100 > 40


def test_a_list_of_seeds_may_be_long():
    seeds = ", ".join([f"'{SITE}/d'"] * 1500)
    assert values(f"({seeds}) ! url(.)//title/text()") == ["D"]


@pytest.mark.parametrize(
    "xpath",
    [
        "function-lookup(xs:QName('fn:unparsed-text'), 1)('FILE')",
        "function-lookup(xs:QName('fn:json-doc'), 1)('FILE')",
        "Q{http://www.w3.org/2005/xpath-functions}unparsed-text('FILE')",
        "function-lookup(xs:QName('fn:environment-variable'), 1)('TRAWL_TEST_WORD')",
        """string(parse-xml('<!DOCTYPE a [<!ENTITY e SYSTEM "FILE">]><a>&e;</a>'))""",
    ],
)
def test_an_expression_reads_neither_files_nor_the_environment(xpath, tmp_path, monkeypatch):
    (file := tmp_path / "word.json").write_text('"marzipan"')
    monkeypatch.setenv("TRAWL_TEST_WORD", "marzipan")
    found, result = crawl(f"{HOME} ! {xpath.replace('FILE', file.as_uri())}")
    assert found == [] and "marzipan" not in repr(result.failures)


def test_importing_trawl_loads_no_xpath_library_and_compiling_changes_none():
    script = """
import sys, trawl
assert not {"elementpath", "lxml", "parsel"} & set(sys.modules)
from elementpath.xpath31 import XPath31Parser as Theirs
names = "symbol_table", "DEFAULT_NAMESPACES", "function_signatures"
tables = lambda: [dict(getattr(Theirs, name)) for name in names]
before = tables()
trawl.WXPathEngine().run("url('https://x.test/')/wx:depth()", 0)
assert tables() == before
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
