"""`css` and `xpath` give parsel's answers on the tree that a browser builds, in any order."""

import copy
import itertools
import os
import pickle
import random

import generated_selectors
import parsel
import pytest
from lxml import etree

from trawl.testing import fake_response

URL = "https://a.example/"
SHOP = """<!DOCTYPE html>
<html lang=en><head><title>Teas</title><noscript><img src=/pixel></noscript><meta name=a content=b></head>
<body>
<nav><a href=/1>One</a> <a href="/2 b">Two</a></nav>
<table>
<tr class=row><td>Sencha<td class=price>4.50<td><input checked><input checked="">
<tr class=row><td>Assam<td class=price>12<td><a href=/assam>More</a>
</table>
<template><a href=/never>{{name}}</a></template>
<svg viewBox="0 0 1 1"><clipPath id=c /></svg><!-- end -->
<script type=application/json>{"a": [1, 2]}</script>
</body></html>"""


def answer(ask, selector):
    try:
        return [(each.get(), each._expr) for each in ask(selector)]
    except Exception as error:
        return repr(error)


@pytest.fixture
def lxml_parses(monkeypatch):
    """A list that gains an entry each time that lxml parses something."""
    parses, parse = [], etree.fromstring
    monkeypatch.setattr(etree, "fromstring", lambda *given, **more: parses.append(1) or parse(*given, **more))
    return parses


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(3000 if os.environ.get("TRAWL_SOAK") else 25))
def test_generated_pages_and_selectors_give_parsels_answers(seed):
    chance = random.Random(seed)
    markup = generated_selectors.page(chance)
    reference = fake_response(URL, markup).selector
    elements = reference.xpath("//*")
    assert fake_response(URL, markup).xpath(".").get() == reference.get()
    for _ in range(20):
        css, xpath = generated_selectors.css(chance), generated_selectors.xpath(chance)
        index = chance.choice([0, chance.randrange(len(elements))])
        for ask in (lambda at: at.css(css), lambda at: at.xpath(xpath, text="a", number=2)):  # noqa: B023
            context = fake_response(URL, markup).xpath("(//*)[$n]", n=index + 1)[0]
            assert answer(ask, context) == answer(ask, elements[index]), (css, xpath, index)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(3000 if os.environ.get("TRAWL_SOAK") else 25))
def test_an_answer_does_not_depend_on_what_was_asked_before(seed):
    chance = random.Random(seed)
    markup = generated_selectors.page(chance, disputed=True)
    used = fake_response(URL, markup)
    used.xpath("//*[has-class('a')]")[:1].getall()
    assert used.css("html")[0].root.tag == "html"
    assert used.selector.css("html")
    elements = used.xpath("//*")
    everything = fake_response(URL, markup).xpath("//node() | //@*")
    assert everything.getall() == used.xpath("//node() | //@*").getall()
    for _ in range(20):
        css, xpath = generated_selectors.css(chance), generated_selectors.xpath(chance)
        index = chance.choice([0, chance.randrange(len(elements))])
        for ask in (lambda at: at.css(css), lambda at: at.xpath(xpath, text="a", number=2)):  # noqa: B023
            context = fake_response(URL, markup).xpath("(//*)[$n]", n=index + 1)[0]
            assert answer(ask, context) == answer(ask, elements[index]), (css, xpath, index)


@pytest.mark.parametrize("seed", range(10))
def test_every_element_of_a_generated_page_has_parsels_attributes_and_root(seed):
    markup = generated_selectors.page(random.Random(seed))
    ours, theirs = fake_response(URL, markup).css("*"), fake_response(URL, markup).selector.css("*")
    assert [list(each.attrib.items()) for each in ours] == [list(each.attrib.items()) for each in theirs]
    assert [each.root for each in ours] == list(ours[0].root.iter("*"))


COMMON = [
    lambda page: page.css("table > tr td:first-child::text").getall(),
    lambda page: page.css("tbody").getall(),
    lambda page: page.css("head > meta::attr(content)").get(),
    lambda page: page.css("noscript img::attr(src)").get(),
    lambda page: page.css("input::attr(checked)").getall(),
    lambda page: [each.attrib for each in page.css("input, svg")],
    lambda page: page.css("template > a::text").get(),
    lambda page: page.css("td.price").getall(),
    lambda page: page.css("td:contains('Assam') + td::text").re_first(r"\d+"),
    lambda page: [
        (row.css(".price::text").get(), row.xpath("td[1]/text()").get()) for row in page.css(".row")
    ],
    lambda page: page.css("nav").xpath("a").css("::attr(href)")[1:].extract(),
    lambda page: page.css("script").jmespath("a").getall() + page.css("script::text").jmespath("a").getall(),
    lambda page: page.xpath("//text()").getall(),
    lambda page: page.xpath("//comment()").getall(),
    lambda page: page.xpath("//tr[td = $name]/td[2]/text()", name="Assam").getall(),
    lambda page: page.xpath("count(//a)").get(),
    lambda page: page.xpath("boolean(//b)").get(),
    lambda page: page.xpath("concat(count(//a), name(//svg/*))").get(),
    lambda page: page.xpath("..").getall(),
    lambda page: repr(page.css("title, title::text")),
    lambda page: [bool(each) for each in page.css("input, input::attr(checked)")],
]


@pytest.mark.parametrize("ask", COMMON)
def test_common_queries_give_parsels_answer_without_a_second_parse(ask, lxml_parses):
    found = ask(fake_response(URL, SHOP))
    assert not lxml_parses
    assert found == ask(parsel.Selector(SHOP))


@pytest.mark.parametrize(
    "ask",
    [
        lambda page: page.css("svg::attr(viewbox)"),
        lambda page: page.css("clipPath"),
        lambda page: page.css("html"),
        lambda page: page.xpath("//tr[td[2] > $least]/td[1]/text()", least=5),
        lambda page: page.xpath("concat(1 div 3, round(2.5))"),
        lambda page: page.xpath("//svg/@viewBox"),
        lambda page: page.xpath("//a[re:test(@href, '^/\\d')]"),
        lambda page: page.css("tr")[1].xpath("td[has-class('price')]"),
        lambda page: page.xpath("//x:a", namespaces={"x": "urn:x"}),
        lambda page: page.xpath("/"),
        lambda page: page.xpath("sum(//td[2])"),
        lambda page: page.css("title::text").xpath("."),
        lambda page: page.xpath("//comment()").xpath("."),
        lambda page: page.xpath(" | ".join(["//a"] * 1500)),
        lambda page: page.css("a["),
        lambda page: page.css("a::before"),
        lambda page: page.xpath("//a["),
        lambda page: page.xpath("lower-case('A')"),
        lambda page: page.xpath("$missing"),
        lambda page: page.xpath("count(1)"),
        lambda page: page.xpath("$x", x="\0"),
        lambda page: page.xpath("$x", x=None),
    ],
)
def test_rare_and_wrong_queries_give_parsels_answer_or_error(ask):
    assert answer(ask, fake_response(URL, SHOP)) == answer(ask, parsel.Selector(SHOP))


@pytest.mark.parametrize(
    "markup",
    [
        "<tr><td>a</td></tr><tr><td><input checked></td></tr>",
        "<td>a<template><td>b</td></template></td>",
        "<p>a<div>b</div>c</p>d",
        "<body><noscript><iframe src='a' /></noscript><p>a</p></body>",
        "<html><body><script src='a.js'/><p>a</p></body></html>",
        "<p>a<?php echo 1 ?>b</p>",
        "<?php echo 1 ?><p>a</p>",
        "<p class='a\fb' hidden>a\fb\x01</p><!-- a -- b --->",
        "<html><frameset><frame src=a></frameset></html>",
    ],
)
def test_unusual_markup_gives_parsels_answers(markup):
    ours, theirs = fake_response(URL, markup), fake_response(URL, markup).selector
    assert ours.xpath("//node()").getall() == theirs.xpath("//node()").getall()


@pytest.mark.parametrize("earlier", [lambda page: None, lambda page: page.css("html")[0].root])
@pytest.mark.parametrize(
    ("markup", "css", "found"),
    [
        ("<picture><source srcset=a><img src=b></picture>", "picture > img::attr(src)", ["b"]),
        ("<pre>\n\na</pre>", "pre::text", ["\na"]),
        ("<p>a<wbr>b</p>", "p::text", ["a", "b"]),
        ("<div/>a", "div::text", ["a"]),
        ("<h1><p>a</p></h1>", "h1 > p::text", ["a"]),
        ("<b>a<div>b</b>c</div>", "b::text", ["a", "b"]),
        ("<body></body></html><p>a</p>", "body > p::text", ["a"]),
        ("<p>a<b<c>d</p>", "p > *", ["<b_c>d</b_c>"]),
        ("", "body", ["<body></body>"]),
    ],
)
def test_where_lxml_misreads_a_page_the_answer_is_a_browsers(markup, css, found, earlier):
    response = fake_response(URL, markup)
    earlier(response)
    assert response.css(css).getall() == found


def test_the_plain_selector_keeps_lxmls_tree_and_leaves_the_other_alone():
    response = fake_response(URL, "<picture><source srcset=a><img src=b></picture>")
    response.selector.css("picture > source > img").drop()
    assert not response.selector.css("img")
    assert response.css("picture > img")


def table(rows):
    return "<table><tr><th>Tea</tr>" + "".join(f"<tr><td><a>{n}</a></tr>" for n in range(rows)) + "</table>"


@pytest.mark.parametrize("xpath", ["../tr[1]/th", "/html/body/table/tr[2]", "td[ancestor::table[2]]"])
def test_lxml_takes_over_a_loop_that_walks_a_long_table_for_each_row(xpath, lxml_parses):
    markup = table(8000)
    found = fake_response(URL, markup).css("tr").xpath(xpath).getall()
    assert lxml_parses
    assert found == parsel.Selector(markup).css("tr").xpath(xpath).getall()


def test_lxml_takes_over_a_loop_that_counts_the_rows_before_each_row(lxml_parses):
    found = fake_response(URL, table(3000)).css("tr").css("tr:nth-child(2n) a::text").getall()
    assert lxml_parses
    assert found == list(map(str, range(0, 3000, 2)))


@pytest.mark.parametrize("xpath", ["td[descendant::a]", "td[1]/following-sibling::td[1]"])
def test_a_loop_that_stays_within_each_row_needs_no_second_parse(xpath, lxml_parses):
    fake_response(URL, table(8000)).css("tr").xpath(xpath)
    assert not lxml_parses


@pytest.mark.parametrize(
    ("xpath", "rows", "by_lxml"),
    [
        ("//tr[../tr[1]/th]", 500, True),
        ("//tr[preceding-sibling::tr[td][1] = '5']", 500, True),
        ("//td[ancestor::table[tr[1]/th]]", 500, True),
        ("//tr[following::a[1] = '5']", 500, True),
        ("//tr[preceding-sibling::tr[1] = '5']", 50, False),
        ("//tr[td[1] = '5']/../tr[1]", 500, False),
    ],
)
def test_lxml_runs_a_predicate_that_would_walk_a_long_table_for_each_row(xpath, rows, by_lxml, lxml_parses):
    found = fake_response(URL, table(rows)).xpath(xpath).getall()
    assert bool(lxml_parses) == by_lxml
    assert found == parsel.Selector(table(rows)).xpath(xpath).getall()


def test_results_are_parsels_classes():
    found = fake_response(URL, SHOP).xpath("//a | //a/@href | //comment()")
    assert isinstance(found, parsel.SelectorList)
    assert all(isinstance(each, parsel.Selector) for each in found)


def test_the_selector_is_plain_parsel():
    response = fake_response(URL, SHOP)
    response.css("a")
    assert type(response.selector) is parsel.Selector
    assert response.selector is response.selector


@pytest.mark.parametrize("duplicate", [pickle.dumps, copy.copy, copy.deepcopy])
def test_a_selector_cannot_be_pickled_or_copied(duplicate):
    with pytest.raises(TypeError, match="can't pickle Selector"):
        duplicate(fake_response(URL, SHOP).css("a")[0])


def test_dropping_an_element_changes_the_answers_of_earlier_selectors():
    response = fake_response(URL, SHOP)
    nav = response.css("nav")[0]
    response.css("nav a")[0].drop()
    assert nav.get() == '<nav> <a href="/2%20b">Two</a></nav>'
    assert nav.css("a::text").getall() == ["Two"]
    assert response.css("nav a::text").getall() == ["Two"]


def test_a_change_through_root_is_seen():
    response = fake_response(URL, SHOP)
    link = response.css("a")
    response.css("nav a")[0].root.set("href", "/new")
    assert link.attrib == {"href": "/new"}
    assert response.follow(link[1]).url == URL + "2%20b"
    assert response.follow(response.css("nav a")).url == URL + "new"


def test_a_registered_namespace_is_inherited():
    row = fake_response(URL, SHOP).css("tr")[0]
    row.register_namespace("s", "http://exslt.org/strings")
    assert row.css("td")[0].xpath("s:concat(text())").get() == "Sencha"


@pytest.mark.parametrize(
    "markup",
    [
        "<div></p><p id=a>1</p><p id=b>2</p></div>",
        "<table><tr><td><p id=a>1</td></tr><p id=b>2</table>",
        "<td>0</td><table><tr><td><p id=a>1</td><td><p id=b>2</table>",
        "<b>0<div>x</b><p id=a>1</p><p id=b>2</p></div>",
    ],
)
def test_on_malformed_markup_root_is_still_the_same_element(markup):
    response = fake_response(URL, markup)
    chosen = response.css("p[id]")
    parents = chosen.xpath("..")
    ids = [each.attrib["id"] for each in chosen]
    assert [each.root.get("id") for each in chosen] == ids
    assert {each.root.getroottree().getroot() for each in parents} == {response.css("html")[0].root}


def test_an_element_that_only_a_browser_builds_has_a_root_in_its_place():
    copy_of_bold = fake_response(URL, "<b>a<div>b</b>c</div>").css("div > b")[0]
    assert copy_of_bold.root.text == "b"
    assert copy_of_bold.root.getparent().tag == "div"


def test_a_root_has_lxmls_class_for_its_element():
    form = fake_response(URL, "<form><input name=tea value=sencha></form>").css("form")[0].root
    assert form.form_values() == [("tea", "sencha")]


def test_the_copy_in_lxml_nests_any_two_elements_as_the_page_does():
    names = ["a", "code", "content", "div", "em", "li", "p", "span", "strong", "td", "template", "x"]
    # In SVG, a browser lets even a link hold a link.
    markup = "".join(
        f"<section>{around}<{outer}>1<{inner}>2</{inner}>3</{outer}>{around.replace('<', '</')}</section>"
        for outer, inner, around in itertools.product(names, names, ["", "<svg>"])
    )
    response = fake_response(URL, markup)

    def children():
        return [each.xpath("count(node())").get() for each in response.css("*")]

    before = children()
    assert response.css("html")[0].root.getparent() is None
    assert children() == before


def test_root_knows_the_url_of_its_page():
    link = fake_response(URL, SHOP).css("a")[0].root
    link.make_links_absolute()
    assert link.get("href") == URL + "1"


def test_links_by_selector_need_no_second_parse(lxml_parses):
    response = fake_response(URL, SHOP)
    assert response.links("nav") == response.links("nav a") == [URL + "1", URL + "2%20b"]
    assert response.follow(response.css("td a::attr(href)")).url == URL + "assam"
    assert not lxml_parses


def test_selectors_leave_the_links_and_the_markdown_as_they_are():
    untouched, response = fake_response(URL, SHOP), fake_response(URL, SHOP)
    response.xpath("//@*")
    assert response.links() == untouched.links()
    assert response.markdown() == untouched.markdown()


@pytest.mark.parametrize("content_type", ["application/json", "text/html", "text/plain; charset=latin-1"])
def test_jmespath_reads_a_json_body_from_the_response_and_from_its_selector(content_type):
    body = '{"teas": [{"name": "<b>Thé</b> &amp;"}, {"name": "Assam"}]}'.encode()
    response = fake_response(URL, body, headers={"Content-Type": content_type})
    for root in (response, response.selector):
        assert root.jmespath("teas").jmespath("name").getall() == ["<b>Thé</b> &amp;", "Assam"]
    assert response.css("b")


def test_jmespath_finds_nothing_in_a_body_that_is_not_json():
    assert fake_response(URL, SHOP).jmespath("a").getall() == []


def test_a_feeds_html_entities_are_decoded_outside_cdata():
    feed = "<rss><title>Th&eacute;&nbsp;&amp;lt; &unknown; <![CDATA[&eacute;]]></title></rss>"
    response = fake_response(URL, feed, headers={"Content-Type": "application/rss+xml"})
    assert response.css("title::text").get() == "Thé\xa0&lt; &unknown; &eacute;"
