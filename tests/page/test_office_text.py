"""The text of Office, OpenDocument and EPUB files, and how a document is known."""

import zipfile

import pytest
from documents import TABLE, archive, docx, epub, paragraph, pdf, written
from markdown_it import MarkdownIt

import trawl

URL = "https://a.example/files/"
GUIDE = (
    "# Tea guide\n\nWarm the pot before you add the leaves. "
    "The [shop](https://a.example/shop) sells pots too.\n\n"
    f"## Prices\n\nEach price is for a tin of 100 grams.\n\n{TABLE}\n"
    "## Brewing\n\nYou will need these things.\n\n- A kettle\n- A strainer\n\n"
    "Then take these steps.\n\n1. Boil the water.\n2. Steep for three minutes.\n\n"
    "Never write \\<script> or \\*stars\\* on a label.\n"
)
PRICES = (
    f"## Prices\n\n{TABLE}\n## Orders\n\nOrders of the spring\n\n"
    "| Day | Tea | Total |\n| --- | --- | --- |\n| 2024-03-05 | Sencha | 9.00 |\n"
)
TALK = f"## Brewing\n\n- A kettle\n- A strainer\n\n## Prices\n\n{TABLE}"
TEXTS = {"guide": GUIDE, "prices": PRICES, "talk": TALK}


def response(body, content_type=None, name="file"):
    return trawl.Response(
        URL + name, headers={"Content-Type": content_type} if content_type else {}, body=body
    )


@pytest.mark.parametrize(
    "name", ["guide.odt", "guide.doc", "guide.rtf", "prices.ods", "prices.xls", "talk.odp"]
)
def test_a_file_gives_its_headings_lists_and_tables(name):
    assert response(written(name)).markdown() == TEXTS[name.partition(".")[0]]


def test_an_epub_gives_its_chapters_in_order():
    book = epub(
        "<h1>Green</h1><ul><li>Sencha<ul><li>Deep-steamed</li></ul></li><li>Matcha</li></ul>",
        '<h1>Black</h1><ol type="a"><li>Assam</li><li>Ceylon</li></ol><pre>steep(\n  3)</pre>',
    )
    assert response(book).markdown().split("\n\n") == [
        "# Green",
        "- Sencha\n  - Deep-steamed\n- Matcha",
        "# Black",
        "- a. Assam\n- b. Ceylon",
        "```\nsteep(\n  3)\n```\n",
    ]


def test_a_footnote_follows_the_text():
    body = '<w:p><w:r><w:t>Boil it.</w:t></w:r><w:r><w:footnoteReference w:id="7"/></w:r></w:p>'
    notes = f'<w:footnote w:id="7">{paragraph("Not for green tea.")}</w:footnote>'
    assert (
        response(docx(body, footnotes=notes)).markdown() == "Boil it.\\[1\\]\n\n\\[1\\] Not for green tea.\n"
    )


def test_a_word_that_was_edited_in_the_middle_is_one_word():
    runs = (f"<w:r><w:rPr><w:b/></w:rPr><w:t>{text}</w:t></w:r>" for text in ("Sen", "cha"))
    assert response(docx(f"<w:p>{''.join(runs)}</w:p>")).markdown() == "**Sencha**\n"


def test_a_box_around_paragraphs_is_no_table():
    box = f"<w:tbl><w:tr><w:tc>{paragraph('Take care.')}{paragraph('It is hot.')}</w:tc></w:tr></w:tbl>"
    assert response(docx(box)).markdown() == "Take care.\n\nIt is hot.\n"


def linked(*targets):
    links = (
        f'<w:hyperlink r:id="r{n}"><w:r><w:t>L{n} </w:t></w:r></w:hyperlink>' for n in range(len(targets))
    )
    return response(docx(f"<w:p>{''.join(links)}</w:p>", targets))


def test_links_are_absolute_and_run_no_code():
    document = linked("prices.xlsx", "javascript:alert(1)")
    assert document.markdown().split() == [f"[L0]({URL}prices.xlsx)", "L1"]
    assert document.markdown(links=False) == "L0 L1\n"


def test_the_text_of_a_document_stays_text():
    texts = ["&lt;img src=x&gt;", "# a", "[a](b)", "*a* _b_ max_size", "a | b", "&amp;amp;"]
    markdown = response(docx("".join(map(paragraph, [*texts, "red\x9b31m"])))).markdown()
    assert MarkdownIt().render(markdown) == "".join(f"<p>{text}</p>\n" for text in [*texts, "red31m"])


DOCUMENTS = {"guide.pdf": "pdf", "guide.rtf": "office", "guide.doc": "office", "talk.odp": "office"}
DOCUMENTS |= dict.fromkeys(["guide.docx", "prices.xlsx", "prices.xls", "talk.pptx"], "office")


@pytest.mark.parametrize("called", [None, "text/html", "text/plain", "application/json", "application/zip"])
def test_a_document_is_known_by_its_bytes_whatever_it_is_called(called):
    assert {name: response(written(name), called, "a.txt").kind for name in DOCUMENTS} == DOCUMENTS
    assert response(epub("<p>Tea</p>"), called).kind == "epub"
    assert response(written("guide.docx"), "application/pdf", "a.pdf").kind == "office"


def test_the_source_of_a_document_is_no_text_and_no_html():
    served = response(pdf([(10, 700, "Pour it.")]) + b"\n% <a href=/x>", "text/html")
    assert (served.markdown(), served.links(), served.css("a").getall()) == ("Pour it.\n", [], [])


WORD, EXCEL = "application/msword", "application/vnd.ms-excel"
OTHERS = {
    "a page about PDFs": (b"<pre>\n%PDF-1.4\n%%EOF</pre>", "text/html", "a", "html"),
    "a note about PDFs": (b"%PDF-1.4 is how such a file begins.", "text/plain", "a", "text"),
    "an archive of documents": (archive({"a.docx": docx("")}, zipfile.ZIP_STORED), "text/html", "a", "other"),
    "an installer": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), None, "a", "other"),
    "a document that was cut short": (written("guide.docx")[:2000], "text/plain", "a.docx", "office"),
    "CSV for Excel": (b"Tea,Price\n", EXCEL, "a.csv", "text"),
    "HTML for Word": (b"<html><p>Tea", WORD, "a.doc", "html"),
}


@pytest.mark.parametrize(("body", "called", "name", "kind"), OTHERS.values(), ids=OTHERS)
def test_what_only_resembles_a_document_keeps_its_own_kind(body, called, name, kind):
    assert response(body, called, name).kind == kind


def test_embedded_documents_are_links_and_films_and_plug_ins_are_not():
    html = (
        "<embed src=a.pdf#toolbar=0><object data=b.docx type=video/mp4></object>"
        "<object data='get?id=3'></object>"
        "<embed src=view type=application/pdf><embed src=film.mp4><embed src=stream type=video/mp4>"
        "<object data=game.swf></object><object data=logo.svg></object><embed>"
    )
    found = response(html.encode(), "text/html").links()
    assert [url.removeprefix(URL) for url in found] == ["a.pdf", "b.docx", "get?id=3", "view"]
