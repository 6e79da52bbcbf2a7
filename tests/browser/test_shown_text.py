"""A rendered page holds what a visitor was shown. One crawl renders all the pages, and the tests share it."""

import os
import re
import shutil

import pytest
import trio
from web import Answer, Server, redirect

from trawl import BrowserSession, CrawlConfig, CrawlerEngine, Request, SessionManager, Spider
from trawl.actions import click, run, scroll
from trawl.testing import FakeWeb, Reply

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
DOWN = Answer(status=503)


def css(rules):
    return Answer(rules, content_type="text/css", delay=0.3)


STYLES = {
    "/styled": """<!doctype html><link rel=stylesheet href=/missing.css><link rel=stylesheet href=/site.css>
        <p id=plain data-trawl-style="display:none"><span id=gone class=gone>9</span>4 euros</p>
        <p id=old class=old>5 <b id=within class=old>euros</b></p><del id=del>6 euros</del>
        <div id=ghost class=ghost><p id=heir>No</p><p id=back style="visibility: visible">Yes</p></div>
        <span id=block class=block>Tea</span><div id=inline class=inline>pot</div>
        <p><span id=cap style="float: left">S</span>encha <img id=image class=block>
        <a style="display: inline-flex"><span id=label>in a sentence</span><i></i></a></p>
        <div id=hidden hidden>No</div><div id=unhidden hidden class=block>Yes</div>
        <div id=animated class="wow ghost">Yes</div><noscript id=noscript>No</noscript>""",
    "/site.css": css('@import "/more.css"; .gone {display: none} .old {text-decoration: line-through}'),
    "/more.css": css(".ghost {visibility: hidden} .block {display: block} .inline {display: inline}"),
}

PROSE = f"<p>{'Green tea is steamed soon after it is picked. ' * 4}</p>"
SIGNS = {
    "words": "<p id=sign>Wird geladen …</p>",
    "busy": f"{PROSE}<div id=sign aria-busy=true></div>",
    "spinner": "<div id=sign class=pageSpinner></div>",
}
ARRIVE = '<script>setTimeout(() => sign.outerHTML = "<output>Sencha</output>", 2000)</script>'
LOADING = {
    **{f"/{name}": f"<main><h1>Teas</h1>{sign}</main>{ARRIVE}" for name, sign in SIGNS.items()},
    # The script changes this page only if it is waited for.
    "/finished": """<main><h2>Loading</h2><p>Loading the kettle is easy.</p><pre>Loading...</pre>
        <p>It says <em>Loading...</em> for a while.</p><p hidden>Loading...</p>
        <div class=ad>Loading…</div></main><footer aria-busy=true></footer>
        <script>setTimeout(() => document.body.innerHTML = "<output>Late</output>", 30000)</script>""",
}


def fetching(url):
    show = "reply.ok && reply.text().then(text => document.querySelector('output').append(text))"
    return f"<h1>Teas</h1><output></output><script>fetch('{url}').then(reply => {show})</script>"


def faults(elsewhere):
    return {
        "/blip": fetching("/api/blip"),
        "/api/blip": [DOWN, "Sencha"],
        "/blip-elsewhere": fetching(f"{elsewhere}/blip"),
        "/down": PROSE + fetching("/api/down"),
        "/down-elsewhere": fetching(f"{elsewhere}/teas"),
        "/bare": "<h1>Teas</h1><script>fetch('/api/track')</script>",
        "/ordered": "<p>Sencha</p>",
        "/extras": f"""<output>Sencha</output><script src="{elsewhere}/widget.js"></script>
            <iframe src=/ads/top></iframe>
            <script>fetch("/api/track"); fetch("/e", {{method: "POST"}}); fetch("/absent")</script>""",
        **dict.fromkeys(["/api/down", "/api/order", "/api/track", "/e", "/ads/top"], DOWN),
    }


def frames(elsewhere):
    return {
        "/framed": f"""<main><p>One <iframe src=/widgets/outer></iframe> two</p>
            <iframe sandbox srcdoc="<p>Five <a href=five>link</a>"></iframe>
            <iframe src={elsewhere}/frame></iframe><iframe src=/away></iframe><iframe src=/broken></iframe>
            <iframe src=/private></iframe><iframe src=/to-private></iframe>
            <p style="height: 9000px">Six</p><iframe loading=lazy src=/lazy></iframe></main>""",
        "/widgets/outer": "<title>No</title><main>Three</main><iframe src=deep/inner></iframe>",
        "/widgets/deep/inner": "<body><script>document.write('Fo' + 'ur <a href=../four>link</a>')</script>",
        "/lazy": "Seven",
        "/robots.txt": "User-agent: *\nDisallow: /private",
        "/private": "No",
        "/to-private": redirect("/private"),
        "/away": redirect(f"{elsewhere}/frame"),
        "/broken": Answer("No", 404),
        "/frameset": '<frameset cols="50%,*"><frame src=/lazy><frame src=/widgets/deep/inner></frameset>',
    }


def pager(markup, draw):
    """Three pages, after which the first comes again. `rows(make)` gives the four rows of one."""
    return f"""<!doctype html><main>{markup}</main><script>
        let page = 0;
        const rows = make => [0, 1, 2, 3].map(at => make(4 * page + at, at)).join("");
        const draw = () => {{ {draw} }};
        onclick = () => {{ page = (page + 1) % 3; draw(); }};
        draw()</script>"""


def virtual(markup, draw, onscroll="draw"):
    """Thirty rows of 50 pixels. `rows(make)` gives the ten that begin at the top of the box."""
    return f"""<!doctype html><style>p, tr {{height: 50px; margin: 0}} table {{border-spacing: 0}}</style>
        <div id=box style="height: 400px; overflow: auto">{markup}</div><script>
        let timer;
        const first = () => Math.min(20, Math.floor(box.scrollTop / 50));
        const rows = make => Array.from({{length: 10}}, (_, at) => make(first() + at)).join("");
        const draw = () => {{ {draw} }};
        box.onscroll = {onscroll};
        draw()</script>"""


NEXT = "<button>Next</button>"
POOL = (
    f'<div id=list style="height: 1500px; position: relative">{"<p style=position:absolute></p>" * 10}</div>'
)
PAGERS = {
    "/redrawn": pager(
        "<div id=app></div>",
        f"""app.innerHTML = "<div><table><tr><th>Name</tr>"
            + rows(n => `<tr><td><a href=/tea/${{n}}>#${{n}}</a>`)
            + `</table></div><div><span>Page ${{page + 1}} of 3</span>{NEXT}</div>`""",
    ),
    "/reused": pager(
        f"<ul id=list>{'<li>' * 4}</ul>{NEXT}",
        "rows((n, at) => list.children[at].textContent = at % 3 ? `#${n}` : '#99')",
    ),
    "/hiding": pager(
        f"<ul id=list>{''.join(f'<li>#{n}' for n in range(12))}</ul>{NEXT}",
        "[...list.children].forEach((row, n) => row.hidden = n >> 2 != page)",
    ),
    "/hiding-pages": pager(
        f"<div id=list>{''.join(f'<div><p>#{n}<p>#{n + 1}</div>' for n in range(0, 6, 2))}</div>{NEXT}",
        "[...list.children].forEach((block, n) => block.hidden = n != page)",
    ),
    "/banner": "<p>#0</p><div><p>#1</p><p>#2</p><button onclick=this.parentNode.remove()>OK</button></div>",
}
VIRTUAL_LISTS = {
    "/recycled": virtual(
        POOL,
        """rows(n => {
            const row = list.children[n % 10];
            row.style.top = `${50 * n}px`;
            row.textContent = `#${n >> 2}`;
        })""",
    ),
    "/late-table": virtual(
        "<table><tbody id=list></table>",
        """const gap = count => `<tr style="height: ${50 * count}px"></tr>`;
        list.innerHTML = gap(first()) + rows(n => `<tr><td>#${n}<td>In stock`) + gap(20 - first())""",
        onscroll="() => { clearTimeout(timer); timer = setTimeout(draw, 60); }",
    ),
    "/list-in-frame": "<iframe height=500 src=/recycled></iframe>",
}


class Visitor(Spider):
    def __init__(self, requests):
        super().__init__(config=CrawlConfig(max_retries=1, timeout=60), requests=requests, pages={})

    def start_requests(self):
        yield from self.requests

    def parse(self, response):
        self.pages["/" + response.url.split("/", 3)[3]] = response
        yield {}

    def said(self, path):
        return self.pages[path].css("output::text").get()

    def rows(self, path):
        texts = self.pages[path].xpath("//body//text()[not(parent::script or parent::style)]").getall()
        return [int(number) for number in re.findall(r"#(\d+)", " ".join(texts))]


@pytest.fixture(scope="module")
def crawl():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    shared = Answer("Sencha", headers=["Access-Control-Allow-Origin: *"])
    web = FakeWeb(
        {
            "https://www.tea.example/hosts": """<p>Own</p><iframe src=https://jobs.tea.example/></iframe>
                <iframe src=https://jobs.tea.example/pay></iframe>
                <iframe src=https://coffee.example/></iframe>""",
            "https://jobs.tea.example/robots.txt": Reply.redirect("/rules.txt"),
            "https://jobs.tea.example/rules.txt": "User-agent: *\nDisallow: /pay",
            "https://jobs.tea.example/": "<a href=taster>Taster</a>",
        }
    )
    with Server({"/blip": [DOWN, shared], "*": DOWN}) as other:
        routes = STYLES | LOADING | faults(other.url) | frames(other.url) | PAGERS | VIRTUAL_LISTS
        with Server(routes) as site:
            plain = [*LOADING, "/blip", "/blip-elsewhere", "/down", "/down-elsewhere", "/extras", "/bare"]
            visitor = Visitor(
                [
                    *(Request(site.url + path, actions=[scroll()]) for path in VIRTUAL_LISTS),
                    *(Request(site.url + path, actions=[click("button", repeat=True)]) for path in PAGERS),
                    *(Request(site.url + path) for path in [*plain, "/framed", "/frameset"]),
                    Request(site.url + "/ordered", actions=[run("fetch('/api/order')")]),
                    Request(site.url + "/styled", session="hasty"),
                    Request("https://www.tea.example/hosts", session="hasty_on_fake_web"),
                ]
            )
            sessions = SessionManager(
                default=BrowserSession(),
                hasty=BrowserSession(wait_for="p"),
                hasty_on_fake_web=BrowserSession(wait_for="p", transport=web),
            )
            result = trio.run(CrawlerEngine(visitor, sessions).crawl)
    visitor.failures = {failure.url.removeprefix(site.url): failure for failure in result.failures}
    visitor.site, visitor.other, visitor.web = site, other, web
    return visitor


def test_an_element_is_marked_where_its_computed_style_matters_for_text(crawl):
    marked = crawl.pages["/styled"].css("[data-trawl-style]")
    assert {each.attrib.get("id"): each.attrib["data-trawl-style"] for each in marked} == {
        None: "",
        "gone": "display:none",
        "old": "text-decoration:line-through",
        "ghost": "visibility:hidden",
        "back": "visibility:visible",
        "block": "display:block",
        "inline": "display:inline",
        "hidden": "display:none",
        "noscript": "display:none",
    }


@pytest.mark.parametrize("sign", SIGNS)
def test_a_page_that_is_still_loading_is_waited_for(crawl, sign):
    assert crawl.said(f"/{sign}") == "Sencha"


def test_the_word_in_prose_and_a_sign_beside_the_content_are_not_waited_for(crawl):
    assert crawl.said("/finished") is None


def test_a_page_whose_data_met_a_passing_fault_gets_its_data(crawl):
    assert crawl.said("/blip") == "Sencha"
    assert crawl.site.fetched.count("/blip") == 2
    assert crawl.said("/blip-elsewhere") == "Sencha"


def test_a_page_whose_data_never_comes_fails_and_names_the_request(crawl):
    assert set(crawl.failures) == {"/down", "/down-elsewhere", "/ordered"}
    assert {failure.cause for failure in crawl.failures.values()} == {"browser"}
    assert (
        f"{crawl.site.url}/api/down failed. The server answered HTTP 503" in crawl.failures["/down"].message
    )


def test_actions_that_may_have_had_effects_are_not_repeated_after_a_fault(crawl):
    assert "/ordered" in crawl.failures
    assert crawl.site.fetched.count("/api/order") == 1


def test_failing_advertisements_and_trackers_cost_no_page(crawl):
    assert {"/api/track", "/e", "/ads/top"} <= set(crawl.site.fetched)
    assert crawl.said("/extras") == "Sencha"
    assert crawl.site.fetched.count("/extras") == 1
    assert "/bare" in crawl.pages


def test_the_text_and_links_of_the_sites_own_frames_are_in_the_page(crawl):
    page, url = crawl.pages["/framed"], crawl.site.url
    words = " ".join(page.css("body ::text").getall()).split()
    assert words == ["One", "two", "Three", "Four", "link", "Five", "link", "Six", "Seven"]
    assert page.css("a::attr(href)").getall() == [f"{url}/widgets/four", f"{url}/five"]
    assert page.css("p > iframe::attr(src)").getall() == ["/widgets/outer"]
    assert len(page.css("main")) == 1
    assert "/frame" not in crawl.other.fetched


def test_a_frameset_gives_its_text_and_keeps_its_frames(crawl):
    page = crawl.pages["/frameset"]
    assert re.search("Seven.*Four", page.markdown(), re.DOTALL)
    assert page.css("frameset > frame::attr(src)").getall() == ["/lazy", "/widgets/deep/inner"]


def test_a_frame_of_a_subdomain_is_the_sites_own_and_is_waited_for(crawl):
    assert crawl.pages["/hosts"].css("a::attr(href)").getall() == ["https://jobs.tea.example/taster"]
    assert not any("coffee" in url for url in crawl.web.fetched)


def test_a_frame_that_robots_txt_disallows_is_not_requested(crawl):
    assert "/to-private" in crawl.site.fetched
    assert "/private" not in crawl.site.fetched
    assert "https://jobs.tea.example/pay" not in crawl.web.fetched


def test_a_pager_keeps_each_row_and_link_once_and_in_order(crawl):
    page = crawl.pages["/redrawn"]
    assert crawl.rows("/redrawn") == list(range(12))
    assert page.links() == [f"{crawl.site.url}/tea/{n}" for n in range(12)]
    assert [len(page.css(name)) for name in ("table", "th", "span", "button")] == [1, 1, 1, 1]


def test_rows_with_equal_text_on_different_pages_are_different_rows(crawl):
    assert crawl.rows("/reused") == [99, 1, 2, 99, 99, 5, 6, 99, 99, 9, 10, 99]


def test_rows_that_a_pager_only_hides_are_shown(crawl):
    assert crawl.rows("/hiding") == list(range(12))
    assert not crawl.pages["/hiding"].css("li[hidden], li[data-trawl-style]")
    assert crawl.rows("/hiding-pages") == list(range(6))


def test_what_a_click_dismisses_is_not_kept(crawl):
    assert crawl.rows("/banner") == [0]


@pytest.mark.parametrize("path", ["/recycled", "/list-in-frame"])
def test_a_virtual_list_keeps_each_row_even_if_nodes_and_texts_recur(crawl, path):
    assert crawl.rows(path) == [n >> 2 for n in range(30)]


def test_a_virtual_table_that_draws_late_misses_no_row(crawl):
    assert crawl.rows("/late-table") == list(range(30))
