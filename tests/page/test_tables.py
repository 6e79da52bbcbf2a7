"""A page's tables of data."""

import pytest

import trawl
from trawl.testing import fake_response


def tables(html, css=None):
    return fake_response("https://a.example/", html).tables(css)


@pytest.mark.parametrize(
    ("rows", "records"),
    [
        (
            "<tr><th rowspan=2>Tea<th colspan=2>Price<tr><th>50 g<th>1 kg<tr><td>Assam<td colspan=2>none",
            [{"Tea": "Assam", "Price 50 g": "none", "Price 1 kg": "none"}],
        ),
        (
            "<tr><th>A<th>A<th>A 2<th><tr><td>1<td>2<td>3<td>4",
            [{"A": "1", "A 3": "2", "A 2": "3", "4": "4"}],
        ),
        (
            "<tr><th>A<th>B<tr><td>1<td rowspan=0>2<tr><td>3<tbody><tr><td>4",
            [{"A": "1", "B": "2"}, {"A": "3", "B": "2"}, {"A": "4", "B": ""}],
        ),
        (
            "<tfoot><tr><td>sum</tfoot><thead><tr><td>A</thead><tr><td>1",
            [{"A": "1"}, {"A": "sum"}],
        ),
        ("<tr><td><th>Hot<tr><th>Assam<td>yes", [{"1": "Assam", "Hot": "yes"}]),
        (
            "<tr><th>Weight<td>1 kg<tr><th>From<td>India",
            [{"1": "Weight", "2": "1 kg"}, {"1": "From", "2": "India"}],
        ),
        ("<tr><td><b>A</b><td><b>B</b><tr><td>1<td>2", [{"A": "1", "B": "2"}]),
        ("<tr><td colspan=2>Our teas<tr><th>A<th>B<tr><td>1<td>2", [{"A": "1", "B": "2"}]),
        ("<tr><th>A<tr><td> <tr><td>1<tr><th>A<tr><td>2", [{"A": "1"}, {"A": "2"}]),
        ("<tr><th>A<tr><td>a<br>b<p>c<i>d</i>&nbsp;<script>x</script><b hidden>0</b>", [{"A": "a b cd"}]),
        (
            "<tr><th>A<th>B<tr><td colspan=99999999999 rowspan=99999999999>1<tr>",
            [{"A": "1", "B": "1"}] * 2,
        ),
        ("<tr><th>A<th>B<tr><td colspan=-1>1<td colspan=x rowspan=''>2", [{"A": "1", "B": "2"}]),
        ("<thead><tr><th>A<tr><th>B</thead>", []),
    ],
)
def test_each_row_is_a_dict_of_text_under_its_headers(rows, records):
    assert tables(f"<table>{rows}</table>") == [records]


DATA = "<table id=data><tr><th>Tea<tr><td>Assam</table>"


@pytest.mark.parametrize(
    ("method", "html"),
    [
        ("tables", DATA),
        ("metadata", "<p>By Lu Yu on 1 May 2024"),
        ("product", "<p class=price>$4</p><button>Add to cart</button>"),
    ],
)
def test_a_selector_does_not_change_what_is_read_from_the_page_afterwards(method, html):
    untouched, selected = (fake_response("https://a.example/", html) for _ in range(2))
    selected.css("p")
    assert getattr(selected, method)() == getattr(untouched, method)()


@pytest.mark.parametrize(
    "layout",
    [
        "<table role=presentation><tr><th>Menu<tr><td>{}</table>",
        "<table><tr><td>Logo<td>Search<tr><td>Menu<td>{}</table>",
        "<table><tr><td>Home<td>Shop</table>{}",
    ],
)
def test_a_table_that_lays_out_the_page_is_left_out(layout):
    assert tables(layout.format(DATA)) == [[{"Tea": "Assam"}]]


def test_a_selector_picks_tables_or_what_holds_them():
    page = f"<table id=one><tr><td>a<td>b</table><div><div>{DATA}</div></div>"
    assert tables(page, "div") == tables(page, "#data") == [[{"Tea": "Assam"}]]
    assert tables(page, "#one") == [[{"1": "a", "2": "b"}]]
    assert tables(page, "p") == []
    for wrong in ("a[", 5):
        with pytest.raises(trawl.ConfigError, match="CSS selector"):
            tables(page, wrong)


@pytest.mark.parametrize(
    "rows",
    [
        "<tr>" + "<th rowspan=0>x" * 3000 + "<tr>" * 3000,
        "<tr>" + "<th>x" * 3000 + "<tr><td>y" * 3000,
        "<tr><th>" + "x" * 50_000 + "<tr><td>y" * 3000,
    ],
    ids=["spans", "short rows", "a long header"],
)
def test_a_table_that_grows_far_beyond_its_page_is_skipped_with_a_warning(rows, caplog):
    assert tables(f"{DATA}<table>{rows}</table>") == [[{"Tea": "Assam"}]]
    assert "has a table that is too large" in caplog.text
