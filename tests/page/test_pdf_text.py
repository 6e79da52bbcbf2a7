"""The text of PDFs, through the pdf extra."""

import hashlib
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from markdown_it import MarkdownIt

import trawl
from trawl._page.text import page_sections
from trawl._site.chunks import chunks

URL = "https://a.example/tea.pdf"


def pdf(*pages, trailer=b""):
    """A PDF whose pages are lists of lines, each given as its size, its height and its text."""
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    kids = []
    for lines in pages:
        stream = b"".join(
            b"BT /F %d Tf 50 %d Td (%s) Tj ET\n" % (size, y, text.encode()) for size, y, text in lines
        )
        objects.append(b"<</Length %d>>stream\n%sendstream" % (len(stream), stream))
        page = b"<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>"
        objects.append(page % len(objects))
        kids.append(b"%d 0 R" % len(objects))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(kids), b" ".join(kids))
    body, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    ending = b"trailer<</Root 1 0 R/Size %d%s>>\nstartxref\n%d\n%%%%EOF" % (
        len(objects) + 1,
        trailer,
        len(body),
    )
    return body + table + ending


def response(body):
    return trawl.Response(URL, headers={"Content-Type": "application/pdf"}, body=body)


FIRST, SECOND = "Warm the pot first, then add one spoon of leaves", "for each cup and wait."
GUIDE = pdf(
    [(20, 750, "Brewing"), (10, 700, FIRST), (10, 688, SECOND), (10, 650, "Pour it.")],
    [],
    [(10, 750, "Drink it."), (14, 700, "Water"), (10, 670, "Boil it.")],
)
KEY = hashlib.sha256().hexdigest().encode()
UNREADABLE = {
    "empty": b"",
    "not a PDF": b"<html>Not found",
    "cut short": GUIDE[:60],
    "encrypted": pdf(
        [(10, 700, "Secret")],
        trailer=b"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -1/O<%s>/U<%s>>>" % (KEY, KEY),
    ),
}


def test_a_pdf_gives_its_headings_and_paragraphs():
    wanted = f"# Brewing\n\n{FIRST} {SECOND}\n\nPour it.\n\nDrink it.\n\n## Water\n\nBoil it.\n"
    assert response(GUIDE).markdown() == wanted


def test_a_chunk_leads_to_its_page_and_has_the_headings_of_earlier_pages():
    found = chunks(URL, None, page_sections(response(GUIDE).document), 2000)
    assert [(each["url"], each["headings"]) for each in found] == [
        (f"{URL}#page=1", ["Brewing"]),
        (f"{URL}#page=3", ["Brewing"]),
        (f"{URL}#page=3", ["Brewing", "Water"]),
    ]


@pytest.mark.parametrize("text", ["<b>a</b>", "# a", "[a](b)", "*a* _b_ max_size", "> a"])
def test_the_text_of_a_pdf_stays_text(text):
    html = MarkdownIt().render(response(pdf([(10, 700, text)])).markdown())
    assert html == "<p>" + text.replace("<", "&lt;").replace(">", "&gt;") + "</p>\n"


@pytest.mark.parametrize("body", UNREADABLE.values(), ids=UNREADABLE)
def test_an_unreadable_pdf_has_no_markdown(body):
    assert response(body).markdown() == ""


@pytest.mark.parametrize("body", UNREADABLE.values(), ids=UNREADABLE)
def test_an_unreadable_pdf_is_a_fault_for_a_site_crawl(body):
    with pytest.raises(trawl.FetchError, match="damaged or encrypted") as raised:
        page_sections(response(body).document)
    assert raised.value.cause == "decode"


def test_without_the_extra_a_pdf_has_no_markdown(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    assert response(GUIDE).markdown() == ""


def test_threads_can_read_pdfs_at_the_same_time():
    with ThreadPoolExecutor(8) as threads:
        found = set(threads.map(lambda _: response(GUIDE).markdown(), range(64)))
    assert found == {response(GUIDE).markdown()}
