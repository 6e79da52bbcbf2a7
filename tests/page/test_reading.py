"""Links, markup and text, as a browser reads them."""

import pytest
from web import Answer, crawl, page, titles

import trawl
from trawl.testing import fake_response

URL = "https://a.example/dir/page"


@pytest.mark.parametrize(
    ("markup", "paths"),
    [
        (page("", "x", tail=f"<!-- {'.' * 5000} --><base href='/b/'><base href='/c/'>"), ["/b/x"]),
        (page("", "x", head="<!-- <base href='/old/'> --><base target=_top>"), ["/dir/x"]),
        (page("", "x", head="<base href='http://[bad'>"), ["/dir/x"]),
        (page("", "x", head="<template><base href='/t/'></template>"), ["/dir/x"]),
        ("<svg><base href='/s/'/></svg><a href=x>", ["/dir/x"]),
        ("<div><template shadowrootmode=open><base href='/s/'></template></div><a href=x>", ["/dir/x"]),
        (page("", "  /a  ", "/b\n/c", "/d e", "\t/f\r", "/g #x"), ["/a", "/b/c", "/d%20e", "/f", "/g%20"]),
        (page("", "\\a\\b.html", "https:rel", "//A.EXAMPLE:443/%2e%2e/c"), ["/a/b.html", "/dir/rel", "/c"]),
        (
            page("", "http://[name]/", "http://a:99999/", "mailto:x@a", "JavaScript:go()", "ftp://a/", "/a"),
            ["/a"],
        ),
        (
            page("", "/i.php?/a/b", "/n%231", "/s?z=1&amp;a=2&copy=3"),
            ["/i.php?/a/b", "/n%231", "/s?z=1&a=2&copy=3"],
        ),
        (page("", "/Ab", "/ab", "/ab#top", "/x/../ab", "https://u:p@a.example/ab"), ["/Ab", "/ab"]),
        (
            "<!-- <a href=/c> --><script>'<a href=/s>'</script><textarea><a href=/t></textarea><a href=/a>",
            ["/a"],
        ),
        ("<template><a href='/{{x}}'></a></template><noscript><a href=/n></a></noscript>", ["/n"]),
        ("<div><template shadowrootmode=open><a href=/s></a></template></div>", ["/s"]),
        ("<map><area href=/a></map><A HREF=/b></A><iframe src=/c></iframe><img src=/d>", ["/a", "/b", "/c"]),
        ("<frameset><frame src=/a></frameset>", ["/a"]),
        (
            "<meta http-equiv=REFRESH content=\"0; URL='/a b'\"><meta http-equiv=refresh content=5>",
            ["/a%20b"],
        ),
        (page("", "/a.JPG", "/b.zip?x", "/c.mp4", "/d.pdf", "/e?f=g.png"), ["/d.pdf", "/e?f=g.png"]),
    ],
)
def test_links_are_those_that_a_browser_would_follow(markup, paths):
    assert fake_response(URL, markup).links() == [f"https://a.example{path}" for path in paths]


@pytest.mark.parametrize(
    "markup",
    [
        page("t") + "<a href=/a>a</a>",
        "<title>t</title>" + "<font>" * 3000 + "<a href=/a>a</a>",
        "<title>t</title><nav><a href=/a>a</a></nav>",
        "<title>t</title><p>a\0b</p><a href=/a>a</a>",
        '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml">'
        '<title>t</title><a href="/a">a</a></html>',
    ],
    ids=["after the end", "deep", "no body tag", "NUL", "XML declaration"],
)
def test_sloppy_markup_hides_nothing_from_links_or_selectors(markup):
    response = fake_response(URL, markup)
    assert response.links() == response.links("body a") == ["https://a.example/a"]
    assert response.css("title::text").get() == "t"


@pytest.mark.parametrize("fault", ["", "&nbsp; & <p>"])
@pytest.mark.parametrize(
    "empty", ['<script src="s.js"/>', "<textarea rows='2' />", "<style/>", "<iframe\n/>"]
)
def test_a_self_closed_element_hides_nothing_in_xhtml(empty, fault):
    markup = f"""<html xmlns="http://www.w3.org/1999/xhtml"><body>{empty}{fault}
        <script><![CDATA["<script/><a href='/no'>"]]></script><a href="/a">a<br/>b</a></body></html>"""
    response = fake_response(URL, markup, headers={"Content-Type": "application/xhtml+xml"})
    assert response.links() == response.links("a") == ["https://a.example/a"]
    assert len(response.css("br")) == 1


def test_links_in_svg_are_followed():
    markup = (
        "<svg><a xlink:href=/a /><a href=/b xlink:href=/no /><use xlink:href=/no /></svg><a xlink:href=/no>"
    )
    response = fake_response(URL, markup)
    both = ["https://a.example/a", "https://a.example/b"]
    assert sorted(response.links()) == response.links("svg") == response.links("a") == both


@pytest.mark.parametrize(
    ("content_type", "is_html"),
    [
        ("text/plain; charset=utf-8, text/html", True),
        ("text/html; charset=utf-8, text/plain", False),
        ("text/html, */*, nonsense", True),
        ('text/html; note="a, text/plain"', True),
    ],
)
def test_the_last_content_type_counts(content_type, is_html):
    response = fake_response(URL, "words <a href=/a>", headers={"Content-Type": content_type})
    assert response.links() == ["https://a.example/a"] * is_html


async def test_a_refresh_header_is_followed_byte_for_byte(serve):
    server = serve({"/": Answer(page("home"), headers=["Refresh: 0; url=/à".encode().decode("latin-1")])})
    await crawl(server.url)
    assert server.fetched == ["/", "/%C3%A0"]


@pytest.mark.parametrize(
    ("body", "content_type", "title"),
    [
        (page("Zoë").encode("utf-8-sig"), "text/html; charset=windows-1252", "Zoë"),
        (page("Zoë").encode("utf-16"), "text/html", "Zoë"),
        (page("Zoë", head="<meta charset=koi8-r>").encode(), "text/html; charset=utf-8", "Zoë"),
        (page("東京", head="<meta charset=Shift_JIS>").encode("shift_jis"), "text/html", "東京"),
        (page("5 €").encode("cp1252"), "text/html; charset=ISO-8859-1", "5 €"),
        (b"<title>a\xffb</title>", "text/html; charset=utf-8", "a\ufffdb"),
        (page("no type").encode(), None, "no type"),
        (("\n<meta charset=koi8-r>" + page("Thé")).encode(), "text/html; charset=utf-8", "Thé"),
    ],
)
async def test_text_is_decoded_as_a_browser_decodes_it(serve, body, content_type, title):
    assert titles(await crawl(serve({"/": Answer(body, content_type=content_type)}).url)) == [title]


async def test_the_url_that_was_found_is_the_one_that_is_sent(serve):
    body = page("home", "/é?q=é&amp;r=&#26481;", "/s?z=1&amp;a=2", "/s?a=2&amp;z=1", "/a|b[c]?{d}").encode(
        "cp1252"
    )
    server = serve(
        {"/": Answer(body, headers=["Refresh: 0; url=/r"], content_type="text/html; charset=cp1252")}
    )
    await crawl(server.url, concurrency=1)
    assert server.fetched == ["/", "/%C3%A9?q=%E9&r=%26%2326481%3B", "/s?z=1&a=2", "/a|b[c]?{d}", "/r"]


def test_json_xml_and_binary_responses_work():
    def response(body, media):
        return fake_response(URL, body, headers={"Content-Type": media})

    data = response(b'\xef\xbb\xbf{"a": "<a href=/x>"}', "application/json")
    assert data.json() == {"a": "<a href=/x>"}
    assert data.links() == []
    feed = response("<rss><Item>a & b</Item><Item><![CDATA[c & d]]>&amp;</Item></rss>", "application/rss+xml")
    assert feed.xpath("//Item/text()").getall() == ["a & b", "c & d&"]
    image = response(b"\x89PNG\0<title>x</title>", "image/png")
    assert image.css("title") == []
    assert image.links() == []
    assert image.markdown() == ""
    assert response("", "text/html").css("a") == response("", "text/xml").css("a") == []


def test_xml_loads_no_entity(tmp_path):
    (tmp_path / "secret").write_text("hidden")
    body = f'<!DOCTYPE a [<!ENTITY e SYSTEM "file://{tmp_path}/secret">]><a>&e;</a>'
    assert (
        "hidden"
        not in fake_response(URL, body, headers={"Content-Type": "text/xml"}).xpath("string(/a)").get()
    )


def test_links_can_be_chosen_by_selector_and_pattern():
    response = fake_response(
        URL, "<nav><a href=/1></a><a href=/2.png></a></nav><a href=/3></a><img src=/4.png>"
    )
    numbers = lambda links: "".join(link[18] for link in links)  # noqa: E731
    assert numbers(response.links("nav")) == numbers(response.links("nav a::attr(href)")) == "12"
    assert numbers(response.links(response.css("img"))) == "4"
    assert numbers(response.links(allow=r"\d$", deny=["/1"])) == "3"
    assert [request.priority for request in response.follow_all("nav a", priority=2)] == [2, 2]


def test_urljoin_resolves_as_a_link_would():
    response = fake_response(URL, "<base href=/b/>")
    assert [response.urljoin(href) for href in (" i.png#top", "", "mailto:x@a")] == [
        "https://a.example/b/i.png#top",
        "https://a.example/b/",
        "mailto:x@a",
    ]


def test_a_callback_may_be_the_second_argument():
    response = fake_response(URL, "<a href=next>")
    assert response.follow("next", "item").callback == response.follow_all("a", "item")[0].callback == "item"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda response: trawl.Request("/docs/"), "use response.follow"),
        (lambda response: response.follow(None, colour="red"), "follow has no option 'colour'"),
        (lambda response: response.follow_all(xpath="//a"), "follow_all has no option 'xpath'"),
        (lambda response: response.urljoin(None), "takes a string"),
        (lambda response: trawl.Response(URL, body="text"), "body must be bytes"),
        (lambda response: trawl.CrawlScope("nonsense"), "CrawlScope.PATH_PREFIX"),
        (lambda response: trawl.Form(), r"response.form\(\)"),
    ],
)
def test_a_mistaken_call_says_what_to_do(mistake, message):
    with pytest.raises(trawl.ConfigError, match=message):
        mistake(fake_response(URL, ""))


def test_follow_gives_none_for_what_is_no_link():
    response = fake_response(URL, "<a href=next>")
    assert (
        response.follow(response.css("a")).url == response.follow("next").url == "https://a.example/dir/next"
    )
    assert [response.follow(each) for each in (None, "mailto:x@a", response.css("b"))] == [None] * 3


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("HTTP://u:p@A.example:80/A/./b/?z=1&a=2#top", "http://a.example/A/b/?a=2&z=1"),
        ("https://bücher.example", "https://xn--bcher-kva.example/"),
        ("https://a.example:8443/x?", "https://a.example:8443/x"),
    ],
)
def test_url_key_is_the_canonical_form(url, key):
    assert trawl.url_key(url) == key == trawl.url_key(key)


@pytest.mark.parametrize("content_type", ["text/html", "text/plain", "application/json", "text/xml"])
@pytest.mark.parametrize("end", ["<meta", "<META"])
def test_a_body_that_ends_in_a_tag_is_read(content_type, end):
    text = f"<title>Thé à la menthe, très sucré</title>{end}"
    assert fake_response(URL, text.encode("cp1252"), headers={"Content-Type": content_type}).text == text


QUOTING = '["<meta charset=koi8-r>", "Thé vert"]'


@pytest.mark.parametrize(
    ("content_type", "text", "encoding"),
    [
        ("application/json", QUOTING, "utf-8"),
        ("application/json", QUOTING, "utf-16-le"),
        ("application/ld+json; charset=iso-8859-1", QUOTING, "utf-8"),
        ("application/json; charset=iso-8859-1", QUOTING, "cp1252"),
        ("text/plain", QUOTING, "utf-8"),
        ("text/xml", f"<a><![CDATA[{QUOTING}]]></a>", "utf-8"),
        ("text/xml", f"<a><![CDATA[{QUOTING}]]></a>", "utf-16"),
        ("application/rss+xml", f"<?xml version='1.0' encoding='ISO-8859-1'?><a>{QUOTING}</a>", "cp1252"),
        ("text/xml", "<?xml version='1.0' encoding='UTF-16'?><a>Thé</a>", "utf-8"),
        ("text/xml; charset=utf-8", "<?xml version='1.0' encoding='koi8-r'?><a>Thé</a>", "utf-8"),
    ],
)
def test_other_formats_than_html_are_decoded_by_their_own_rules(content_type, text, encoding):
    assert fake_response(URL, text.encode(encoding), headers={"Content-Type": content_type}).text == text


def test_json_that_is_served_as_html_is_still_unicode():
    assert fake_response(URL, QUOTING.encode(), headers={"Content-Type": "text/html"}).json()[1] == "Thé vert"
