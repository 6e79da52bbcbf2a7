"""`markdown()` keeps a page's content and leaves out what surrounds it."""

import random
from pathlib import Path

import pytest
import turbohtml
from markdown_it import MarkdownIt

from trawl.testing import fake_response

A = "https://a.example"
SENTENCES = {
    "en": "Warm the pot first, then add one spoon of leaves for each cup, and wait for {} minutes. ",
    "de": "Zuerst wird die Kanne vorgewärmt, dann zieht der Tee, je nach Sorte, etwa {} Minuten lang. ",
    "ru": "Сначала прогрейте чайник, затем положите ложку листьев на чашку и подождите {} минут. ",
    "ja": "まず急須を温めてから、一杯につき茶葉をひとさじ入れて、{}分ほど待ちます。",
}
LINKS = "".join(f"<li><a href=/{n}>Clutter entry number {n}</a>" for n in range(8))
NOTICE = "Clutter that is written as a whole sentence, with commas, and is as long as a paragraph is. " * 2
CLUTTER = {
    "nav": f"<nav><ul>{LINKS}</ul></nav>",
    "menu": f"<div class=main-menu><ul>{LINKS}</ul></div>",
    "sidebar": f"<aside><h3>Clutter</h3><p>{NOTICE}</p><ul>{LINKS}</ul></aside>",
    "footer": f"<footer><p>{NOTICE}</p></footer>",
    "cookies": f"<div id=cookie-banner><p>{NOTICE}</p><button>Clutter</button></div>",
    "dialog": f"<div role=dialog><p>{NOTICE}</p></div>",
    "share bar": "<div class=shareButtons><a href=/f>Clutter</a> <a href=/t>Clutter</a></div>",
    "related": f"<section class=related-posts><h2>Clutter</h2><ul>{LINKS}</ul></section>",
    "newsletter": f"<div class=newsletter><p>{NOTICE}</p><form><input></form></div>",
    "comments": "<section id=comments><h2>Clutter</h2>"
    + f"<div class=comment><p>{NOTICE}</p></div>" * 9
    + "</section>",
    "German comments": f"<div class=kommentare>{f'<div><p>{NOTICE}</p></div>' * 3}</div>",
}
LAYOUTS = {
    "inside main": "<main><article>{content}</article>{clutter}</main>",
    "beside main": "<main>{content}</main>{clutter}",
    "plain divs": "<div><div>{content}</div>{clutter}</div>",
    "beside a section": "<div><section id=tea>{content}</section></div>{clutter}",
}
MANUALS = [Path("/usr/share/doc/postgresql-doc-15/html"), Path("/usr/share/doc/python3.11/html")]
needs_manuals = pytest.mark.skipif(not all(map(Path.is_dir, MANUALS)), reason="needs Debian's manuals")


def markdown(html, url=A, **options):
    return fake_response(url, html).markdown(**options)


def paragraphs(count, language="en"):
    return [(SENTENCES[language].format(n) * 3).strip() for n in range(count)]


def as_html(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


@pytest.mark.parametrize("clutter", CLUTTER.values(), ids=CLUTTER)
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(("language", "count"), [("en", 1), ("de", 5), ("ru", 3), ("ja", 12)])
def test_an_article_comes_out_whole_and_alone(clutter, layout, language, count):
    texts = paragraphs(count, language)
    page = layout.format(content=f"<h1>Tea</h1>{as_html(texts)}", clutter=clutter)
    assert markdown(page) == "\n\n".join(["# Tea", *texts]) + "\n"


def test_the_short_parts_of_an_article_are_kept():
    first, second, third = paragraphs(3)
    parts = (
        "<p>Yes.</p><h2>Pots</h2><ul><li>Clay<li>Iron</ul><figure><img src=/p alt=pot></figure>"
        "<blockquote><p>Slowly.</p></blockquote><table><tr><th>Tea<th>Min<tr><td>Green<td>2</table>"
    )
    page = (
        f"<article><h1>Tea</h1><p>{first}</p><p>{second}</p>{parts}<p>{third}</p><pre>brew()</pre></article>"
    )
    assert markdown("".join([CLUTTER["nav"], page, CLUTTER["sidebar"]])) == markdown(page, css="article")


@pytest.mark.parametrize("name", ["post", "comment", "message", "reply"])
@pytest.mark.parametrize("url", [A, f"{A}/forum/which-kettle"])
def test_the_posts_of_a_forum_are_its_content(name, url):
    texts = paragraphs(6)
    posts = "".join(f"<div class={name}><a href=/u>anna</a><div><p>{text}</p></div></div>" for text in texts)
    found = markdown(f"{CLUTTER['menu']}<h1>Which kettle?</h1><div>{posts}</div>{CLUTTER['footer']}", url)
    assert [text for text in texts if text not in found] == []


def test_the_replies_to_a_long_question_are_kept_in_a_forum():
    question, *replies = paragraphs(4)
    comments = "".join(f"<div class=comment><p>{text}</p></div>" for text in replies)
    page = f"<h1>Which?</h1><div><p>{question * 3}</p></div><div class=comments>{comments}</div>"
    assert replies[-1] in markdown(page, f"{A}/threads/which.1/")


def test_the_entries_of_a_listing_are_its_content():
    cards = "".join(
        f"<li class=card><a href=/{n}><img src=/{n}.jpg><h3>Assam number {n}</h3></a><p>{n}.50 €</p>"
        for n in range(30)
    )
    found = markdown(f"{CLUTTER['nav']}<main><h1>Teas</h1><ul>{cards}</ul></main>{CLUTTER['footer']}")
    assert found.count("Assam number") == 30


def test_a_product_keeps_its_price_and_its_data():
    page = (
        f"{CLUTTER['menu']}<main><div class=product><h1>Iron kettle</h1><p class=price>$49.00</p>"
        f"<div class=description>{as_html(paragraphs(2))}</div><table><tr>"
        "<th>Volume<td>1.2 l</table></div></main>"
    )
    assert markdown(page) == markdown(page, css="main")


@pytest.mark.parametrize("around", ["<main>{}</main>", "<div>{}</div>", "<main><nav>{}</nav></main>"])
def test_an_index_keeps_its_links(around):
    entries = "".join(f"<li><a href=/{n}>Chapter {n} of the guide</a>" for n in range(60))
    assert markdown(around.format(f"<h1>Contents</h1><ul>{entries}</ul>")).count("Chapter") == 60


@pytest.mark.parametrize("subject", ["Cookies", "Comments", "Related work", "Navigation", "Sharing"])
def test_a_section_is_not_clutter_because_of_its_subject(subject):
    sections = "".join(
        f"<section id={title.lower().replace(' ', '-')}><h2>{title}</h2><p>{text}</p></section>"
        for title, text in zip(["Setup", "Use", subject], paragraphs(3), strict=True)
    )
    page = f"<main><h1>Guide</h1>{sections}</main>"
    assert markdown(page) == markdown(page, css="main")


@pytest.mark.parametrize(
    ("count", "rest"),
    [
        (7, f"<p>{paragraphs(1)[0]} Enjoy.</p>"),
        (7, "<div class=footer><pre>Enjoy.</pre></div>"),
        (0, f"<div class=text-and-menu>{as_html(paragraphs(2))}<p>{paragraphs(1)[0]} Enjoy.</p></div>"),
    ],
    ids=["paragraph", "code", "misnamed box"],
)
def test_content_after_the_first_section_is_kept(count, rest):
    page = f"<section id=tea><h1>Tea</h1>{as_html(paragraphs(count))}</section>{rest}"
    assert "Enjoy." in markdown(page)


@pytest.mark.parametrize(
    "clutter",
    [CLUTTER["menu"], CLUTTER["related"], f"<div class=toc><ul>{LINKS.replace('=/', '=#')}</ul></div>"],
    ids=["menu", "related", "own headings"],
)
def test_a_page_that_is_one_section_loses_the_clutter_inside_it(clutter):
    page = f"<section id=tea><h1>Tea</h1>{as_html(paragraphs(5))}{clutter}</section>"
    assert markdown(page) == "\n\n".join(["# Tea", *paragraphs(5)]) + "\n"


@pytest.mark.parametrize("count", [1, 3, 30])
@pytest.mark.parametrize(
    "post", ["<p>Closed.</p>", "<div>We open at nine.</div>", "<div class=entry-content><img src=/p></div>"]
)
def test_comments_stay_out_of_a_post_however_short(post, count):
    thread = "".join(f"<li class=comment><b>Anna</b><p>{text}</p>" for text in paragraphs(count))
    page = f"<main><h1>Hours</h1>{post}<div id=comments><h2>Replies</h2><ol>{thread}</ol></div></main>"
    assert markdown(page) == markdown(page, css="main", exclude="#comments")


def test_replies_that_are_marked_up_like_the_question_are_a_forum():
    replies = "".join(f"<div class=comment><p class=message>{text}</p></div>" for text in paragraphs(4))
    page = f"<h1>Kettles</h1><p class=message>Which one?</p><div class=comments>{replies}</div>"
    assert markdown(page).count("Warm the pot") == 12


@pytest.mark.parametrize("rest", ["Enjoy.", "<b>Enjoy.</b> Slowly", "<p>Enjoy.</p>"])
@pytest.mark.parametrize("around", ["{}", "<main>{}</main>"])
def test_loose_text_after_an_anchored_section_is_kept(rest, around):
    section = f"<section id=tea><h1>Tea</h1>{as_html(paragraphs(5))}</section>"
    assert "Enjoy." in markdown(around.format(section + rest))


def news(insert="", head="", language="de"):
    texts = paragraphs(8, language)
    subscription = '{"@type": "NewsArticle", "isPartOf": {"@type": "Product"}}'
    return (
        f"<script type=application/ld+json>{subscription}</script><article><h1>Tee</h1>{head}"
        f"<div class=text>{as_html(texts[:4])}{insert}{as_html(texts[4:])}</div></article>"
    )


@pytest.mark.parametrize(
    "parts",
    [
        {"head": "<div><span>Von Anna Berg</span> <span>28.04.2024, 19:25 Uhr</span></div>"},
        {"insert": "<div><div>Anzeige</div></div>"},
        {"insert": "<p>Реклама</p>", "language": "ru"},
        {
            "insert": "<p>Читайте также: <a href=/b>Как выбрать чайник для большой семьи</a></p>",
            "language": "ru",
        },
        {"insert": "<div><div><a href=/b>Welche Kanne am längsten warm hält</a></div></div>"},
        {"insert": "<div><div>Jeden Morgen neu in Ihrem Postfach</div><div><input type=email></div></div>"},
    ],
    ids=["byline", "advert", "advert in the text", "read also", "teaser", "newsletter"],
)
def test_a_news_article_loses_what_the_publisher_put_in(parts):
    assert markdown(news(**parts)) == markdown(news(language=parts.get("language", "de")))


@pytest.mark.parametrize(
    "insert",
    [
        "<p>Quelle: <a href=/study>Die Studie der Universität</a></p>",
        "<h2>Werbung</h2>",
        "<div class=callout><p>Vorsicht, heiß</p></div>",
        "<figure><img src=/p><figcaption>Abbildung 2: Die Kanne</figcaption></figure>",
        "<figure><blockquote>Abwarten und Tee trinken.</blockquote><figcaption>Lu Yu</figcaption></figure>",
    ],
)
def test_a_news_article_keeps_what_its_author_put_in(insert):
    assert markdown(news(insert)) == markdown(news(insert), css="article")


@pytest.mark.parametrize(
    ("alt", "wanted"),
    [("", f"![Die Ernte in Assam.]({A}/p)"), ("Feld", f'![Feld]({A}/p "Die Ernte in Assam.")')],
)
def test_the_caption_of_a_photo_goes_with_the_photo(alt, wanted):
    figure = f"<figure><img src=/p alt='{alt}'><figcaption>Die <i>Ernte</i> in Assam.</figcaption></figure>"
    assert f"\n\n{wanted}\n\n" in markdown(news(figure))


def test_a_text_that_is_there_for_two_sizes_of_screen_is_given_once():
    text = as_html(paragraphs(2))
    page = f"<main><h1>Tea</h1><div class=wide>{text}</div><div class=narrow>{text}</div></main>"
    assert markdown(page) == "\n\n".join(["# Tea", *paragraphs(2)]) + "\n"


def test_entries_that_share_a_description_each_keep_it():
    (text,) = paragraphs(1)
    cards = "".join(f"<div><h2>Plan {n}</h2><div class=terms-{n}><p>{text}</p></div></div>" for n in range(4))
    assert markdown(f"<main><h1>Plans</h1>{cards}</main>").count(text) == 4


def test_footnotes_are_kept():
    notes = "<aside class=footnote-list><aside class=footnote role=note><p>See Lu Yu.</p></aside></aside>"
    assert "See Lu Yu." in markdown(
        f"<main><section><h1>Tea</h1>{as_html(paragraphs(5))}{notes}</section></main>"
    )


@pytest.mark.parametrize(
    "page",
    [
        "<main>Our blog</main><article>{}</article>",
        "<div id=app></div><noscript>{}</noscript>",
        "<div id=app><template shadowrootmode=open>{}</template></div>",
        "<main><p>Loading</p></main><div hidden id=S:1>{}</div>",
        "<p>Loading</p><div style=display:none>{}</div>",
        "<nav><a href=/>Home</a>{}",
        "<form>{}</form>",
        "<div class='has-sidebar menu-closed'>{}</div>",
    ],
)
@pytest.mark.parametrize("count", [1, 4])
def test_content_is_found_in_unusual_places(page, count):
    texts = paragraphs(count)
    assert "\n\n".join(texts) in markdown(page.format(f"<h1>Tea</h1>{as_html(texts)}"))


def test_an_empty_shell_has_no_text():
    assert (
        markdown(
            "<body><noscript>You need to enable JavaScript to run this app.</noscript><div id=root></div>"
        )
        == ""
    )


def test_a_shell_with_only_its_menu_and_footer_has_no_text():
    assert markdown(f"{CLUTTER['nav']}<div id=root></div>{CLUTTER['footer']}") == ""


def test_a_list_of_links_goes_with_its_heading_even_without_a_name():
    texts = paragraphs(3, "de")
    page = (
        f"<div><div><h1>Tee</h1>{as_html(texts)}</div><div><h3>Meistgelesen</h3><ul>{LINKS}</ul></div></div>"
    )
    assert markdown(page) == "\n\n".join(["# Tee", *texts]) + "\n"


@pytest.mark.parametrize("use", [lambda page: page.urljoin("/"), lambda page: page.css("td").getall()])
def test_markdown_is_the_same_whatever_was_read_before(use):
    page = fake_response(A, "<nav><a href=/menu>Menu</a></nav><table><tr><td>Tea</table>")
    use(page)
    assert page.markdown() == page.markdown("tbody td") == "Tea\n"
    assert page.css("nav a::attr(href)").getall() == ["/menu"]


def test_css_does_not_give_scripts():
    assert markdown("<body><script>f()</script><p>Tea", css="body > *") == "Tea\n"


def test_css_gives_all_that_it_selects():
    page = f"<div id=all>{as_html(paragraphs(4))}{''.join(CLUTTER.values())}</div>"
    assert markdown(page, css="#all").count("Clutter") == page.count("Clutter")


@pytest.mark.parametrize(
    "opening", ["<div>", "<blockquote><p>x</p>", "<table><tr><td>", "<math><mrow>", "<dl><dt id=a>x<dd>"]
)
def test_a_very_deep_page_keeps_its_text(opening):
    (text,) = paragraphs(1)
    assert text in markdown(f"{opening * 1500}<p>{text * 3}</p>")


def manual_sample():
    """The pages with the most kinds of markup, and a few others."""
    named = [MANUALS[0] / "sql-select.html", MANUALS[1] / "library/json.html"]
    small = [
        file for folder in MANUALS for file in sorted(folder.rglob("*.html")) if file.stat().st_size < 50_000
    ]
    return named + random.Random(0).sample(small, 40)


@needs_manuals
def test_the_code_of_the_manuals_is_kept_exactly():
    parser = MarkdownIt().disable("inline")
    for file in manual_sample():
        page = file.read_text(encoding="utf-8")
        fenced = [
            token.content.strip("\n") for token in parser.parse(markdown(page)) if token.type == "fence"
        ]
        assert fenced == [block.text.strip("\n") for block in turbohtml.parse(page).select("pre")], file


@needs_manuals
@pytest.mark.parametrize(
    ("file", "entries"),
    [
        (MANUALS[0] / "index.html", ".toc a"),
        (MANUALS[0] / "sql-commands.html", ".toc a"),
        (MANUALS[0] / "tutorial-sql.html", ".toc a"),
        (MANUALS[1] / "index.html", "a.biglink"),
        (MANUALS[1] / "library/index.html", ".toctree-wrapper a"),
        (MANUALS[1] / "genindex-Z.html", ".indextable a"),
        (MANUALS[1] / "py-modindex.html", ".modindextable a"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_the_indexes_of_the_manuals_keep_their_entries(file, entries):
    page = file.read_text(encoding="utf-8")
    targets = [link.attr("href") for link in turbohtml.parse(page).select(entries)]
    found = markdown(page)
    assert targets
    assert [target for target in targets if target.split("#")[0] not in found] == []


@pytest.mark.parametrize("count", [300, 2000])
@pytest.mark.parametrize("price", ["", " <span>4.50</span>"])
def test_a_long_list_keeps_its_last_rows(count, price):
    rows = "".join(f"<div class=row><a href=/t/{n}>Blend {n}</a>{price}</div>" for n in range(count))
    response = fake_response("https://a.example/", f"<main><h1>Teas</h1><div>{rows}</div></main>")
    assert response.markdown().count("Blend") == count
