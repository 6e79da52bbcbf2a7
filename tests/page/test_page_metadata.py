"""What a page says about itself, and its text without markup."""

import json

import pytest

from trawl._page.text import page_sections, plain_text
from trawl.testing import fake_response

A = "https://a.example"


def metadata(html, url=f"{A}/docs/tea"):
    return fake_response(url, html).metadata()


def linked(data):
    return f"<script type=application/ld+json>{json.dumps(data)}</script>"


@pytest.mark.parametrize(
    ("html", "field", "value"),
    [
        ("<meta name=Description content=' On\n tea '>", "description", "On tea"),
        (
            "<meta name=description content=''><meta property=og:description content=Tea>",
            "description",
            "Tea",
        ),
        ("<html lang=de-AT>", "lang", "de-AT"),
        ("<meta property=og:locale content=de_DE>", "lang", "de-DE"),
        ("<base href=/x/><link rel=Canonical href=tea>", "canonical", f"{A}/x/tea"),
        ("<link rel=canonical href=javascript:f()>", "canonical", None),
        ("<meta name=author content='Lu Yu'>", "author", "Lu Yu"),
        ("<meta property=article:author content=https://b.example/lu>", "author", None),
        (linked({"author": [{"name": "Lu Yu"}, "Eisai"]}), "author", "Lu Yu, Eisai"),
        (
            linked({"@graph": [{"author": {"@id": "#lu"}}, {"@id": "#lu", "name": "Lu Yu"}]}),
            "author",
            "Lu Yu",
        ),
        ('<script type=application/ld+json><!-- {"author": "Lu Yu",} --></script>', "author", "Lu Yu"),
        ("<meta name=date content=20240501>", "published", "2024-05-01"),
        ("<meta name=date content=1704101200000>", "published", None),
        ("<a rel=author href=/lu>Lu Yu</a>", "author", "Lu Yu"),
        (linked({"datePublished": "2024-05-01T08:00:00Z"}), "published", "2024-05-01T08:00:00+00:00"),
        ("<meta name=citation_publication_date content=2024/5/1>", "published", "2024-05-01"),
        ("<article><time datetime=2024-05-01>May</time></article>", "published", "2024-05-01"),
        ("<meta name=date content=2024-13-45>", "published", None),
        ("<meta property=article:modified_time content=2024-06-02>", "modified", "2024-06-02"),
        ("<time itemprop=dateModified datetime=2024-06-02></time>", "modified", "2024-06-02"),
        ("<meta property=og:image content=/a.png>", "image", f"{A}/a.png"),
        (linked({"@type": "Article", "image": [{"url": "a.png"}]}), "image", f"{A}/docs/a.png"),
        ("<meta property=og:site_name content='Leaf &amp;amp; Co'>", "site_name", "Leaf & Co"),
        (linked({"@type": "Article", "publisher": {"name": "Leaf"}}), "site_name", "Leaf"),
        ("<title>Brewing - Leaf</title><h1><a href=/>Leaf</a></h1>", "site_name", "Leaf"),
        ("<meta name=date content=0001-01-01T00:00:00>", "published", None),
    ],
)
def test_a_field_is_found_where_pages_put_it(html, field, value):
    assert metadata(html)[field] == value


@pytest.mark.parametrize(
    "data", ["{", "[" * 100_000, "5", '{"author": 5, "@id": [], "@graph": [1]}'], ids=len
)
def test_broken_linked_data_gives_no_values(data):
    assert set(metadata(f"<script type=application/ld+json>{data}</script>").values()) == {None}


@pytest.mark.parametrize(
    "html",
    [
        "<title>Brewing green tea | Tea Times</title>",
        "<title>Tea Times: news - Brewing green tea</title><h1>Brewing green tea<a href=#b>¶</a></h1>",
        "<title>Tea Times » Brewing green tea</title>",
        "<title>Brewing green tea - Leaf</title>",
        "<title>Our little blog</title><h1>Brewing green tea</h1>",
        "<title>Green tea: brewing</title><h1>Cookies</h1><h1>Brewing <i>green</i><br>tea</h1>",
        "<title>Leaf</title><h1><a href=/>Leaf</a></h1><article><h2>Brewing green tea</h2></article>",
        "<meta property=og:title content='Brewing green tea'><h1><b>Guide</b> Brewing green tea</h1>",
    ],
)
def test_the_title_is_the_headline_without_the_sites_name(html):
    assert metadata(html, "https://www.teatimes.example/a")["title"] == "Brewing green tea"


@pytest.mark.parametrize(
    ("byline", "author", "published"),
    [
        ("By Lu Yu on May 1st, 2024", "Lu Yu", "2024-05-01"),
        ("1 May 2024 | by <a href=/lu>Lu Yu</a> and <a href=/e>Eisai</a>", "Lu Yu, Eisai", "2024-05-01"),
        ("Von Jana van der Berg · 1. März 2024", "Jana van der Berg", "2024-03-01"),
        ("Автор: Иван Чаев <span>1 мая 2024</span>", "Иван Чаев", "2024-05-01"),
        ("<span class=authorName>陆羽</span> 2024年5月1日", "陆羽", "2024-05-01"),
        ("<a href=/members/7>tea_fan7</a><p>Joined 3 May 2019<p>1 de mayo de 2024", "tea_fan7", "2024-05-01"),
        ("Updated 2 June 2024<p>Published 1 May 2024", None, "2024-05-01"),
        ("By subscribing you agree to our terms", None, None),
    ],
)
def test_a_page_that_declares_nothing_is_read_by_its_byline(byline, author, published):
    found = metadata(f"<h1>Brewing</h1><p>{byline}</p>")
    assert (found["author"], found["published"]) == (author, published)


@pytest.mark.parametrize(("lang", "day"), [("en-US", "2024-03-04"), ("fr", "2024-04-03"), ("en", None)])
def test_the_order_of_day_and_month_is_the_languages_and_is_never_guessed(lang, day):
    assert metadata(f"<html lang={lang}><h1>Brewing</h1><p>03/04/2024")["published"] == day


def test_an_earlier_dateline_wins_over_the_declared_time_of_a_build():
    page = "<meta property=article:published_time content=2024-05-02T01:00:00Z><h1>Brewing</h1><p>"
    assert metadata(page + "1 May 2023")["published"] == "2023-05-01"
    assert metadata(page + "1 May 2024")["published"] == "2024-05-02T01:00:00+00:00"


def test_a_byline_wins_over_a_site_that_declares_itself_as_the_author():
    page = "<meta property=og:site_name content=Leaf><meta name=author content=Leaf><h1>Brewing</h1>"
    assert metadata(page)["author"] == "Leaf"
    assert metadata(page + "<p>By Lu Yu")["author"] == "Lu Yu"


OTHER = {"author": "A Reader", "datePublished": "2025-06-07"}
SIGNED = "<a rel=author href=/r>A Reader</a> <time datetime=2025-06-07>7 June 2025</time>"


@pytest.mark.parametrize(
    "other",
    [
        linked({"@type": "Comment", **OTHER}),
        linked({"@type": "Review", "name": "Lovely", **OTHER}),
        linked({"@type": "Article", "headline": "Sencha", "url": "/sencha", **OTHER}),
        "<p itemscope itemtype=https://schema.org/Comment class=comment><b itemprop=author>A Reader</b>",
        f"<div id=comments>{SIGNED}</div>",
        f"<h2>3 comments</h2><p>{SIGNED}",
        f"<aside>{SIGNED}</aside>",
        f"<article>{SIGNED}<h2><a href=/sencha>Sencha</a></h2></article>",
        f"<div>{f'<div>{SIGNED}<h3><a href=/sencha>Sencha</a></h3></div>' * 3}</div>",
    ],
    ids=lambda other: str(len(other)),
)
def test_a_comment_or_a_teaser_gives_neither_the_author_nor_the_date(other):
    found = metadata(f"<main><h1>Brewing</h1><p>Warm the pot.</p>{other}</main>")
    assert (found["title"], found["author"], found["published"]) == ("Brewing", None, None)


def test_plain_text_has_the_words_without_markup():
    page = (
        "<h1>Tea</h1><p>See <a href=/a><b>Assam</b></a> 2*3.<img src=/i alt=leaf></p><pre>a  *b*</pre>"
        "<table><tr><th>Tea<th>Min<tr><td>Green<td>2</table>"
    )
    wanted = "Tea\n\nSee Assam 2*3.\n\na  *b*\n\nTea\tMin\nGreen\t2"
    assert plain_text(page_sections(fake_response(A, page).document)) == wanted
