"""The next page of a listing."""

import pytest

from trawl.testing import fake_response

A = "https://a.example"


def next_page(html, path="/teas", **headers):
    found = fake_response(A + path, html, headers=headers).next_page()
    return found and found.removeprefix(A)


def numbers(current, last, href="?page={}"):
    return " ".join(
        f"<b>{number}</b>" if number == current else f"<a href='{href.format(number)}'>{number}</a>"
        for number in range(1, last + 1)
    )


@pytest.mark.parametrize(
    "label",
    [
        *("Next", "NEXT »", "Next page", "← Older posts", "Nächste Seite", "Page suivante", "Siguiente"),
        *("Następna", "Далее", "次へ", "下一页", "다음", "التالي", "\u203a", "→"),
        "<img src=n.png alt=Next>",
        "<i class='icon chevron-right'></i>",
    ],
)
def test_a_link_says_next_in_any_language_or_with_an_arrow(label):
    assert next_page(f"<a href=/about>About</a><a href='?after=x7'>{label}</a>") == "/teas?after=x7"


@pytest.mark.parametrize(
    "html",
    [
        "<link rel=next href=?after=x7>",
        "<a rel='nofollow NEXT' href=?after=x7#top>Weiterblättern</a>",
        "<a aria-label='Go to next page' href=?after=x7><svg></svg></a>",
        "<base href=/teas><a href=?after=x7>Next</a>",
    ],
)
def test_a_link_says_next_in_its_markup(html):
    assert next_page(html) == "/teas?after=x7"


@pytest.mark.parametrize("href", ["/teas?page={}", "/teas/{}/", "/teas-{}.html", "/teas?start={}0"])
def test_numbers_alone_lead_from_the_first_page_to_the_last(href):
    path, visited = href.format(1), []
    while path:
        visited.append(path)
        path = next_page(f"<div>{numbers(len(visited), 4, href)}</div>", path)
    assert visited == [href.format(number) for number in range(1, 5)]


def test_the_number_after_the_current_one_wins_over_an_arrow_to_the_last_page():
    assert next_page(f"<p>{numbers(2, 4)} <a href=?page=9>»</a>", "/teas?page=2") == "/teas?page=3"


def test_a_vague_label_counts_only_if_its_url_is_that_of_the_next_page():
    assert next_page("<a href=/blog>More</a><a href=?page=2>Load more</a>") == "/teas?page=2"


@pytest.mark.parametrize(
    "html",
    [
        "<a href=?page=3>Next</a>",
        "<a href=#>Next</a>",
        "<a href='javascript:go(4)'>Next</a>",
        "<li class=disabled><a href=?page=4>Next</a>",
        "<a aria-disabled=true href=?page=4>Next</a>",
        "<a href=?page=1>Next</a>",
        "<a href=/teas>Next</a>",
        "<a href=?page=2>Next posts »</a>",
        f"<p>{numbers(3, 3)} <a href=?page=3>»</a>",
    ],
)
def test_the_last_page_has_no_next_one(html):
    assert next_page(html, "/teas?page=3") is None


@pytest.mark.parametrize(
    "html",
    [
        "<meta property=og:type content=article><a rel=next href=/sencha>Next</a>",
        "<a rel=next href=/how-to-brew-green-tea>How to brew green tea</a>",
        "<div class=carousel><a href=/sencha>Next</a></div>",
        "<a href=/delivery>Next day delivery</a>",
        "<a href=https://b.example/x>Next</a>",
        f"<table class=calendar><tr><td>{numbers(1, 9, '/teas/{}')}</table>",
        "<p><b>2023</b> <a href=?year=2024>2024</a> <a href=?year=2025>2025</a>",
        "<p class=sizes><b>38</b> <a href=?size=39>39</a> <a href=?size=40>40</a>",
        "<p><a href=/t/7>Brewing</a> <a href=/t/7?page=1>1</a> <a href=/t/7?page=2>2</a>",
    ],
)
def test_other_rows_of_numbers_and_other_next_things_are_not_taken(html):
    assert next_page(html) is None


@pytest.mark.parametrize(
    ("header", "found"),
    [
        ('</teas?page=1>; rel="prev", </teas?page=3>; rel="next"', "/teas?page=3"),
        ("</a,b>; REL=Next", "/a,b"),
        ('</a>; title="x, </b>; rel=next"; rel=prev, </c>; rel="last next"', "/c"),
        ("</a>; rel=prev; rel=next", None),
        ('</a>; rel=next; anchor="/other"', None),
        ("<javascript:f()>; rel=next", None),
    ],
)
def test_the_link_header_is_read_as_its_standard_says(header, found):
    assert next_page("[]", Link=header, **{"Content-Type": "application/json"}) == found
