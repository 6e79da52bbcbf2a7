import pytest
from web import Answer, Titles, causes, crawl, page, redirect, titles, titles_spider

import trawl
from trawl.testing import FakeWeb, Reply


def needs(cookie, otherwise, title="leaf"):
    return lambda hit: page(title) if cookie in hit.headers.get("cookie", "") else otherwise


async def test_links_resolve_from_where_a_redirect_ends(serve):
    server = serve(
        {"/dir": redirect("/dir/#top", status=301), "/dir/": page("dir", "x"), "/dir/x": page("x")}
    )
    result = await crawl(f"{server.url}/dir")
    assert [item["url"] for item in result.items] == [f"{server.url}/dir/", f"{server.url}/dir/x"]
    assert result.stats.pages == 2
    assert result.stats.statuses == {301: 1, 200: 2}


async def test_three_ways_to_one_page_fetch_it_once(serve):
    routes = {"/": page("home", "/b", "/c", "/a"), "/a": Answer(page("a"), delay=0.2)}
    server = serve({**routes, "/b": redirect("/a"), "/c": redirect("/b")})
    assert titles(await crawl(server.url)) == ["a", "home"]
    assert server.fetched.count("/a") == 1


async def test_a_chain_may_return_to_a_url_and_share_a_step_with_another(serve):
    routes = {
        "/": page("home", "/self", "/a", "/b"),
        "/self": needs("s=1", redirect("/self", "Set-Cookie: s=1"), "self"),
    }
    routes |= {f"/{name}": [redirect("/gate"), page(name)] for name in "ab"}
    server = serve({**routes, "/gate": [redirect("/a"), redirect("/b")]})
    assert titles(await crawl(server.url, concurrency=1)) == ["a", "b", "home", "self"]


@pytest.mark.parametrize(
    "routes",
    [
        {"/a": redirect("/a")},
        {"/a": redirect("/b"), "/b": redirect("/a")},
        {"/a": redirect("mailto:x@a.example")},
        {"/a": redirect("file:///etc/hostname")},
        {"/a": redirect("/b", "Location: /c")},
    ],
)
async def test_a_redirect_that_cannot_end_is_a_failure_of_the_url_that_was_asked_for(serve, routes):
    server = serve(routes)
    result = await crawl(f"{server.url}/a")
    assert [(failure.url, failure.cause) for failure in result.failures] == [(f"{server.url}/a", "redirect")]


@pytest.mark.parametrize(("hops", "found"), [(20, ["end"]), (21, [])])
async def test_twenty_hops_are_followed(serve, hops, found):
    server = serve({**{f"/{n}": redirect(f"/{n + 1}") for n in range(hops)}, f"/{hops}": page("end")})
    assert titles(await crawl(f"{server.url}/0")) == found


async def test_bytes_in_location_are_percent_encoded_as_they_came(serve):
    server = serve({"/": redirect("/caf\xe9?\xc3\xa9"), "/caf%E9?%C3%A9": page("cafe")})
    assert titles(await crawl(server.url)) == ["cafe"]


async def test_a_redirect_does_not_carry_the_crawl_off_site(serve):
    other = serve({"*": page("other")}, "127.0.0.2")
    server = serve({"/": page("home", "/a"), "/a": redirect(other.url)})
    result = await crawl(server.url, allowed_domains=["127.0.0.1"])
    assert titles(result) == ["home"]
    assert other.hits == []
    assert result.stats.offsite == 1


async def test_without_allow_redirects_a_redirect_is_a_status(serve):
    server = serve({"/": redirect("/a")})
    assert causes(await crawl(server.url, allow_redirects=False)) == ["status"]
    assert server.fetched == ["/"]


@pytest.mark.parametrize(
    ("status", "method", "body"), [(301, "GET", b""), (303, "GET", b""), (307, "POST", b"a=1")]
)
async def test_a_post_follows_a_redirect_as_in_a_browser_even_to_a_page_that_was_seen(
    serve, status, method, body
):
    class Poster(Titles):
        def parse(self, response):
            yield trawl.Request(f"{server.url}/post", data={"a": 1}, callback=self.after)

        def after(self, response):
            yield {"title": response.request.url}

    server = serve({"/": page("home"), "/post": redirect("/", status=status)})
    assert titles(await trawl.CrawlerEngine(Poster(start_urls=server.url)).crawl()) == [f"{server.url}/post"]
    hit = server.hit("/")
    assert hit.method == method
    assert hit.body == body
    assert ("content-type" in hit.headers) == bool(body)


async def test_cookies_go_back_byte_for_byte_longest_path_first(serve):
    lines = ["Set-Cookie: who=Zo\xc3\xab", 'Set-Cookie: deep="a, b"; Path=/a', "Set-Cookie: nameless"]
    server = serve({"/": Answer(page("home", "/a/b"), headers=lines)})
    await crawl(server.url)
    assert server.hit("/a/b").headers["cookie"] == 'deep="a, b"; who=Zo\xc3\xab; nameless'


PLACES = {
    "here": "https://www.shop.co.uk/dir/b",
    "root": "https://www.shop.co.uk/directory",
    "plain": "http://www.shop.co.uk/dir/c",
    "sibling": "https://img.shop.co.uk/dir/d",
    "stranger": "https://other.co.uk/dir/e",
}


@pytest.mark.parametrize(
    ("line", "places"),
    [
        ("a=1", "here plain"),
        ("a=1; Path=/", "here root plain"),
        ("a=1; SECURE", "here"),
        ("a=1; Domain=.Shop.co.uk", "here plain sibling"),
        ("a=1; Domain=co.uk", ""),
        ("a=1; Domain=other.co.uk", ""),
        ("a=1; Max-Age=0", ""),
        ("a=1; Expires=Thu, 01-Jan-70 00:00:01 GMT", ""),
        ("a=1; Expires=Thu, 01 Jan 1970 00:00:01 GMT; Max-Age=99", "here plain"),
        ("a=1; Expires=soon", "here plain"),
        ("__Secure-a=1", ""),
        ("__Host-a=1; Secure; Path=/; Domain=shop.co.uk", ""),
        ("__Host-a=1; Secure; Path=/", "here root"),
        ("a=" + "x" * 5000, ""),
        ("a=1\x01", ""),
    ],
    ids=lambda value: value[:40],
)
def test_a_cookie_goes_where_rfc_6265_says(line, places):
    start = "https://www.shop.co.uk/dir/a"
    web = FakeWeb({start: Reply(page("home", *PLACES.values()), headers={"Set-Cookie": line})})
    web.crawl(titles_spider(start, respect_robots=False))
    assert {hit.url for hit in web.hits if "cookie" in hit.headers} == {
        PLACES[name] for name in places.split()
    }
