"""Nothing that a page says can run where its Markdown is shown or printed."""

import random

import pytest
import turbohtml
from markdown_it import MarkdownIt

from trawl._page.text import joined, page_sections
from trawl.testing import fake_response

A = "https://a.example"
READER = MarkdownIt().enable("table")
READER.validateLink = lambda url: True
RUNS = "script, iframe, svg, [onerror], [onclick], [href^='javascript:' i], [href^='data:']"


def text_of(body, media_type="text/html"):
    """What a site crawl writes."""
    return joined(page_sections(fake_response(A, body, headers={"Content-Type": media_type}).document))


def what_runs(markdown):
    return [element.html for element in turbohtml.parse(READER.render(markdown)).select(RUNS)]


@pytest.mark.parametrize(
    "around",
    ["<blockquote><pre>{}</pre></blockquote>", "<ul><li><pre>{}</pre></ul>", "<p><code>{}</code></p>"],
)
@pytest.mark.parametrize("code", ["a&#13;&#13;", "a&#13;`\x1b[0m``&#13;"])
def test_code_stays_code(around, code):
    markdown = text_of(around.format(code + "&lt;img src=x onerror=f()>"))
    assert "onerror" in markdown
    assert what_runs(markdown) == []


@pytest.mark.parametrize(
    "page",
    [
        "<table onclick=f()><caption>Teas</caption><tr><th>a<th>b<tr><td>1<td>Assam</table>",
        "<table onclick=f()><tr><th>a<th>b<tr><td>Assam</table>",
        "<table onclick=f()><tr>" + "<th>a" * 200 + "<tr><td>Assam" * 200,
        "<ul onclick=f()><li>" * 12 + "Assam",
        "<blockquote onclick=f()>" * 20 + "Assam",
    ],
    ids=["caption", "short row", "very uneven table", "deep list", "deep quotation"],
)
def test_no_shape_of_page_is_passed_on_as_html(page):
    markdown = text_of(page)
    assert "Assam" in markdown
    assert "<" not in markdown


def test_a_caption_stands_above_its_table():
    page = fake_response(A, "<table><caption>Teas</caption><tr><th>a<th>b<tr><td>1</table>")
    assert page.markdown() == page.markdown("table") == "Teas\n\n| a | b |\n| --- | --- |\n| 1 |  |\n"


@pytest.mark.parametrize("media_type", ["text/html", "text/markdown", "text/plain"])
@pytest.mark.parametrize(
    "code", ["\x1b[1;31m", "\x1b]0;title\x07", "\x1b]8;;x\x1b\\", "\x9b2J", "\x1bc", "\x08"]
)
def test_escape_codes_are_removed(media_type, code):
    assert text_of(f"Gre{code}en", f"{media_type}; charset=utf-8").strip("`\n") == "Green"


def test_escape_codes_are_removed_from_headings_pictures_and_formulas():
    page = "<h1 id='a\x1b[2J'>a\x1b[2J</h1><p><img src=/i alt='b\x1b[2J'> <math alttext='c\x1b[2J'></math>"
    assert page_sections(fake_response(A, page).document) == [(1, "a", "a", f"# a\n\n![b]({A}/i) $c$")]


ACTIVE = [
    "<script>f()</script>",
    "Text <img src=x onerror=f()> more",
    "<div>\n`<svg onload=f()>`\n</div>",
    "> <img src=x\n> onerror=f()>",
    "<div title='\n\nx' onclick=f() <b>",
    "<a href=' jav&#97;script:f()'>a</a>",
    "[a](JavaScript:f())",
    "[a](<java&#115;cript:f()>)",
    "[a]\n\n[a]:\n  javascript:f()",
    "<javascript:f()>",
    "| a | b |\n| - | - |\n| `x | <iframe src=x> ` |",
    "```\ra\r```\r<script>f()</script> b",
    "<scr\x1b[0mipt src=x>",
    "> " * 120 + "<script>f()</script>",
]


@pytest.mark.parametrize("active", ACTIVE)
def test_a_markdown_page_brings_no_script(active):
    markdown = text_of(f"# Tea\n\n{active}\n\nThe end.\n", "text/markdown")
    assert what_runs(markdown) == []
    assert "The end." in markdown


def test_no_mixture_of_markdown_brings_a_script():
    chance = random.Random(0)
    pieces = [
        *ACTIVE[:-1],
        "`",
        "```",
        "\n",
        "\n\n",
        "> ",
        "- ",
        "    ",
        "<!--",
        "-->",
        "<div>",
        "\\",
        "# ",
        "|",
    ]
    for _ in range(300):
        page = "".join(chance.choices(pieces, k=6))
        assert what_runs(text_of(page, "text/markdown")) == [], page


def test_the_harmless_parts_of_a_markdown_page_stay_as_written():
    page = (
        "# Tea\n\n<details><summary>More</summary>\n<img src='a.png'\n  width=20>\n</details>\n\n"
        "<!-- a note -->\n\nUse `<script>`, <kbd>Esc</kbd>, [a](<b c.md>) or <https://b.example>.\n\n"
        "```html\n<script>f()</script>\n```\n"
    )
    assert text_of(page, "text/markdown") == page
    assert text_of(f"<script>\nf()\n</script>\n\n{page}", "text/markdown") == page


@pytest.mark.parametrize(
    ("media_type", "body"),
    [("text/markdown", "<script>f()</script>\nTe\x1b[2Ja"), ("text/plain", "Te\x1b[2Ja")],
)
def test_markdown_of_a_response_that_is_text_already_is_harmless_too(media_type, body):
    assert fake_response(A, body, headers={"Content-Type": media_type}).markdown().strip() == "Tea"
