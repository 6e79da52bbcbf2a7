"""What a page says about itself, and its text without markup."""

import json

import pytest

from trawl._page.data.metadata import page_metadata
from trawl._page.text import page_sections, plain_text
from trawl.testing import fake_response

A = "https://a.example"


def metadata(html):
    return page_metadata(fake_response(f"{A}/docs/tea", html).document)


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
    ],
)
def test_a_field_is_found_where_pages_put_it(html, field, value):
    assert metadata(html)[field] == value


@pytest.mark.parametrize(
    "data", ["{", "[" * 100_000, "5", '{"author": 5, "@id": [], "@graph": [1]}'], ids=len
)
def test_broken_linked_data_gives_no_values(data):
    assert set(metadata(f"<script type=application/ld+json>{data}</script>").values()) == {None}


def test_plain_text_has_the_words_without_markup():
    page = (
        "<h1>Tea</h1><p>See <a href=/a><b>Assam</b></a> 2*3.<img src=/i alt=leaf></p><pre>a  *b*</pre>"
        "<table><tr><th>Tea<th>Min<tr><td>Green<td>2</table>"
    )
    wanted = "Tea\n\nSee Assam 2*3.\n\na  *b*\n\nTea\tMin\nGreen\t2"
    assert plain_text(page_sections(fake_response(A, page).document)) == wanted
