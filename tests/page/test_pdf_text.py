"""The text of PDFs."""

import pytest
from documents import TABLE, pdf, written
from markdown_it import MarkdownIt

import trawl
from trawl._page.text import page_sections
from trawl._site.chunks import chunks

URL = "https://a.example/tea.pdf"
FIRST, SECOND = "Warm the pot first, then add one spoon of leaves", "for each cup and wait."
GUIDE = pdf(
    [(20, 750, "Brewing"), (10, 700, FIRST), (10, 688, SECOND), (10, 650, "Pour it.")],
    [],
    [(10, 750, "Drink it."), (14, 700, "Water"), (10, 670, "Boil it.")],
)
TEAS = ["Sencha", "Assam", "Oolong", "Ceylon", "Keemun", "Matcha"]


def response(body):
    return trawl.Response(URL, headers={"Content-Type": "application/pdf"}, body=body)


def body_of(page):
    return [
        (10, 700 - 12 * at, f"{TEAS[page - 1]} is best {how}.") for at, how in enumerate(["hot", "fresh"])
    ]


def words(body):
    return response(body).markdown().split()


def test_a_pdf_gives_its_headings_and_paragraphs():
    wanted = f"# Brewing\n\n{FIRST} {SECOND}\n\nPour it.\n\nDrink it.\n\n## Water\n\nBoil it.\n"
    assert response(GUIDE).markdown() == wanted


def test_a_pdf_from_a_word_processor_keeps_its_table_and_lists_and_loses_its_header_and_footer():
    assert response(written("guide.pdf")).markdown() == (
        "# Tea guide\n\nWarm the pot before you add the leaves. The shop sells pots too.\n\n"
        f"## Prices\n\nEach price is for a tin of 100 grams.\n\n{TABLE}\n"
        "## Brewing\n\nYou will need these things.\n\n- A kettle\n- A strainer\n\n"
        "Then take these steps.\n\n1. Boil the water.\n2. Steep for three minutes.\n\n"
        "Never write \\<script> or \\*stars\\* on a label.\n"
    )


def test_a_chunk_leads_to_its_page_and_has_the_headings_of_earlier_pages():
    found = chunks(URL, None, page_sections(response(GUIDE).document), 2000)
    assert [(each["url"], each["headings"]) for each in found] == [
        (f"{URL}#page=1", ["Brewing"]),
        (f"{URL}#page=3", ["Brewing"]),
        (f"{URL}#page=3", ["Brewing", "Water"]),
    ]


def test_the_text_of_a_pdf_stays_text():
    texts = ["<b>a</b>", "# a", "[a](b)", "*a* _b_ max_size", "> a", "a &amp; b\\c", "$5 or $6"]
    html = MarkdownIt().render(response(pdf(*([(10, 400, text)] for text in texts))).markdown())
    escaped = (text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;") for text in texts)
    assert html == "".join(f"<p>{text}</p>\n" for text in escaped)


RUNNING = {
    "two lines and a count": lambda n: [
        (9, 765, "Tea Board"),
        (9, 754, "Report"),
        (9, 30, f"Seite {n} von 6"),
    ],
    "numbers of an excerpt": lambda n: [(9, 30, f"- {n + 210} -", 300)],
    "left and right pages": lambda n: [(9, 760, "Tea Board" if n % 2 else "Annual report")],
    "a book's chapters": lambda n: [(9, 760, f"On {'abcdef'[n - 1] * 4}"), (9, 760, str(n + 8), 540)],
    "a preface": lambda n: [(9, 30, ["i", "ii", "1", "2", "3", "4"][n - 1], 300)],
}


@pytest.mark.parametrize("margins", RUNNING.values(), ids=RUNNING)
def test_running_headers_and_page_numbers_are_left_out(margins):
    found = words(pdf(*(body_of(n) + margins(n) for n in range(1, 7))))
    assert found == [word for n in range(1, 7) for *_, line in body_of(n) for word in line.split()]


def test_the_number_of_a_single_page_is_left_out():
    assert words(pdf([(10, 700, "Pour it."), (9, 30, "Page 1 of 1")])) == ["Pour", "it."]


CONTENT = {
    "rows that differ in numbers": lambda n: [(10, 760 - 14 * at, f"Kept {n * 9 + at}") for at in range(4)],
    "one invoice on each page": lambda n: [(10, 760, f"Kept invoice {1000 + n}")],
    "an address": lambda n: [(10, 760, f"Kept at https://a.example/{TEAS[n]}")],
    "footnotes": lambda n: [(8, 60, f"{n} Kept from {TEAS[n]}")],
    "one title on several slides": lambda n: [(20, 750, "Kept")],
}


@pytest.mark.parametrize("margins", CONTENT.values(), ids=CONTENT)
def test_content_near_the_edge_of_each_page_stays(margins):
    found = words(pdf(*(body_of(n) + margins(n) for n in range(1, 4))))
    assert found.count("Kept") == 3 * len(margins(1))


def test_the_rows_of_a_loosely_set_list_stay_whatever_their_numbers():
    rows = [[(10, 760 - 20 * at, f"Kept {TEAS[at]}") for at in range(6)] for _ in range(3)]
    assert words(pdf(*rows)).count("Kept") == 18


def test_the_only_line_of_each_page_stays():
    assert words(pdf(*([(10, 700, f"Kept {n}")] for n in (1, 2, 3)))).count("Kept") == 3


def test_a_page_that_a_browser_printed_is_not_taken_for_a_table():
    found = response(written("printed.pdf")).markdown()
    assert "|" not in found
    assert "## Green tea\n\nLet the water cool for a while" in found
    assert "```\npot = Pot(litres=1)\nwith pot.warm():\n    pot.add(leaves)\n```" in found


def test_a_long_pdf_is_read_to_its_end():
    assert words(pdf(*[[]] * 1000, [(10, 400, "The end.")])) == ["The", "end."]


@pytest.mark.parametrize(
    "body",
    [b"<b>Warning</b>: no cache<br>\n" + GUIDE, GUIDE + b"\n%AIPrivateData\n"],
    ids=["PHP", "Illustrator"],
)
def test_a_pdf_is_read_whatever_its_maker_added(body):
    assert FIRST in response(body).markdown()
