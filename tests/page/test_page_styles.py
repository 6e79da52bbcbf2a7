"""Markdown follows the page's own styles: what they hide, strike out and set apart."""

import pytest

from trawl.testing import fake_response

A = "https://a.example"
PRICE = "<p id=p class=offer>A tin costs <span class='was md:show' data-old>9</span>4 euros.</p>"


def markdown(html, css="", **options):
    return fake_response(A, f"<style>{css}</style><main>{html}</main>").markdown(**options).strip()


def rendered(html, css=""):
    page = f"<html data-trawl-style><style>{css}</style><main>{html}</main>"
    return fake_response(A, page).markdown().strip()


@pytest.mark.parametrize(
    "css",
    [
        ".was{display:none}",
        "b, SPAN { DISPLAY : None }",
        "#p > [data-old]{visibility:hidden}",
        ".offer span:not(.now, .new){display:none}",
        r".md\:show{display:none}",
        "@charset 'x'; /* } */ i::after{content:'}'} .was{display:none}",
        "a:unknown{display:none} .was{display:none}",
        ".was{display:inline} .was{display:none}",
        "#p .was{display:none} .was{display:inline}",
        ".was{display:none!important} #p .was{display:inline}",
        ".was{display:none} @media (max-width:600px){.was{display:inline}}",
        "@media screen and (min-width:48em){.was{display:none}}",
        "@layer utilities{.was{display:none}}",
        ".offer{color:red; .was{display:none}}",
    ],
)
def test_what_a_rule_hides_is_left_out(css):
    assert markdown(PRICE, css) == "A tin costs 4 euros."


@pytest.mark.parametrize(
    "css",
    [
        "/* .was{display:none} */",
        ".WAS, .other .was, .was:hover, .was::before, .was:after{display:none}",
        "@media print{.was{display:none}}",
        "@media (max-width:600px){.was{display:none}}",
        "@media (prefers-color-scheme:dark){.was{display:none}}",
        "@keyframes x{span{visibility:hidden}}",
        ".was{display:none} #p span{display:inline}",
        ".was{display:none} @media (width >= 48rem){.was{display:inline}}",
        ".was{display:none} @supports (gap:0){.was{display:inline}}",
        r".was{display:none} .md\:show{@media (min-width:768px){display:inline}}",
        ".was{display:inline} @layer a{#p .was{display:none}}",
        "body{display:none} html{visibility:hidden}",
        "</style><style media=print>.was{display:none}",
        "</style><noscript><style>.was{display:none}</style></noscript><style>",
    ],
)
def test_a_rule_that_does_not_hold_on_a_desktop_hides_nothing(css):
    assert markdown(PRICE, css) == "A tin costs 94 euros."


def test_an_inline_style_outranks_a_rule_unless_that_is_important():
    page = "<p>a <b style=display:inline>b</b></p>"
    assert markdown(page, "main p b{display:none}") == "a **b**"
    assert markdown(page, "b{display:none !important}") == "a"


def test_rules_hold_in_what_css_selects():
    page = fake_response(A, f"<style>.was, .old{{display:none}}</style>{PRICE}<p class=old>Gone</p>")
    assert page.markdown("p") == "A tin costs 4 euros.\n"


def test_a_rule_holds_among_thousands():
    rules = "".join(f".c{n} b, [data-n='{n}']{{display:none}}" for n in range(2000))
    rows = "".join(f"<p class=c{n}>Row<b>hidden</b></p>" for n in range(2000))
    found = fake_response(A, f"<style>{rules}.was{{display:none}}</style>{rows}{PRICE}").markdown("body")
    assert found.endswith("costs 4 euros.\n")
    assert "hidden" not in found


def test_the_rules_of_a_shadow_tree_stay_inside_it():
    card = "<x-card><template shadowrootmode=open><style>i{display:none}</style>a<i>b</i></template></x-card>"
    assert markdown(f"{card}<p><i>c</i></p>") == "a\n\n*c*"


def test_a_visible_element_inside_an_invisible_one_stays():
    assert (
        markdown(
            "<p>a</p><div class=x>b<p>c <u>d</u></p></div>", ".x{visibility:hidden} u{visibility:visible}"
        )
        == "a\n\nd"
    )


@pytest.mark.parametrize(
    ("html", "css"),
    [
        ("<div role=tabpanel class=x>Yes</div>", ""),
        ("<div class=accordion><div class=x>Yes</div></div>", ""),
        ("<h3 aria-expanded=false>Q</h3><div class=x>Yes</div>", ""),
        ("<ul><li><a href=#two>Two</a></ul><div id=two class=x>Yes</div>", ""),
        ("<input type=radio><div class=x>Yes</div>", "input:checked + .x{display:block}"),
        ("<div class=row><div class=x>Yes</div></div>", ".row.is-open .x{display:block}"),
    ],
)
def test_tabs_and_accordions_stay(html, css):
    css = ".x{display:none}" + css
    assert markdown(f"<p>Tea</p>{html}", css).endswith("Yes")
    assert rendered(
        f"<p>Tea</p>{html}".replace("class=x", "class=x data-trawl-style=display:none"), css
    ).endswith("Yes")


def test_what_fades_in_on_scrolling_stays():
    assert markdown("<p>a</p><p class='wow fadeIn'>b</p>", ".wow{visibility:hidden}") == "a\n\nb"


def test_an_article_that_waits_for_a_script_stays():
    text = "".join(
        f"<p class=late>Paragraph {n} says how to brew. {'Wait a while. ' * 20}</p>" for n in range(6)
    )
    assert markdown(f"<h1>Tea</h1><p>The lead.</p>{text}", ".late{display:none}").count("Paragraph") == 6


def test_in_a_rendered_page_only_the_computed_style_decides():
    page = """<p><u>a</u> <span style=display:none>b</span> <span data-trawl-style=display:none>c</span>
    <span data-trawl-style='text-decoration:line-through;display:block'>d</span>e</p>
    <div>f<div data-trawl-style=display:inline>g</div>h</div>"""
    assert rendered(page, "u{display:none}") == "a b\n\n~~d~~\n\ne\n\nfgh"


def test_a_rendered_formula_keeps_its_source():
    assert rendered("<p>So <script type=math/tex data-trawl-style=display:none>x</script></p>") == "So $x$"


@pytest.mark.parametrize(
    "was",
    [
        "<span style='text-decoration: red line-through'>9 kr</span>",
        "<span class=was>9 kr</span>",
        "<del class=was>9 kr</del>",
        "<span class=was><s>9</s> <span class=was>kr</span></span>",
    ],
)
def test_a_price_that_a_style_strikes_out_is_marked(was):
    assert markdown(f"<p>{was} 4 kr</p>", ".was{text-decoration-line:line-through}") == "~~9 kr~~ 4 kr"


def test_a_row_that_is_struck_out_stays_a_row():
    table = "<table><tr><th>Tea<th>Price<tr style=text-decoration:line-through><td>Assam<td>9</table>"
    assert markdown(table).endswith("| ~~Assam~~ | ~~9~~ |")


@pytest.mark.parametrize(
    "tag",
    ["fieldset", "legend", "center", "form", "hgroup", "search", "span style=display:flex", "x-y class=b"],
)
def test_a_block_keeps_its_words_apart(tag):
    assert markdown(f"one<{tag}>two</{tag.split()[0]}>three", ".b{display:block}") == "one\n\ntwo\n\nthree"


def test_links_that_are_blocks_leave_their_list_tight():
    found = markdown("<ul><li><a href=/a>a</a><li><a href=/b>b</a></ul>", "a{display:block}", links=False)
    assert found == "- a\n- b"


@pytest.mark.parametrize(
    "heading",
    [
        "<h2 id=t>Tea<a href=#t>Permalink</a></h2>",
        "<h2 id=t>Tea <a href=/page#t>🔗</a></h2>",
        "<h2 id=t><a href=#t>Tea</a></h2>",
        "<h2 id=t><a class=anchor href=#t><img src=/link.svg></a>Tea</h2>",
        "<h2 id=t>Tea<a href=#t><span class=sr-only>Section called Tea</span></a></h2>",
        "<h2 id=t>Tea</h2><a class=anchor-link href=#t><span class=sr-only>Section called Tea</span></a>",
        "<h2><span class=screen-reader-text>Category: </span>Tea</h2>",
        "<h2>Tea<span class=x>(opens a window)</span></h2>",
        "<h2><span class=visually-hidden>Tea</span></h2>",
    ],
)
def test_a_heading_is_only_its_title(heading):
    assert markdown(f"{heading}<p>Brew it.</p>", ".x{clip:rect(0 0 0 0)}") == "## Tea\n\nBrew it."


def test_a_heading_keeps_a_link_that_leads_elsewhere():
    assert markdown("<h2 id=t>Tea <a href=#note>1</a></h2>") == f"## Tea [1]({A}/#note)"
