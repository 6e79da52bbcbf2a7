"""CrawlSource: which pages it reaches, and what it says of them."""

import gzip
from datetime import timedelta

import pytest
from web import Raw, gaps, most_at_once, page

import trawl
from trawl import CrawlConfig, CrawlScope
from trawl.testing import FakeWeb, Reply, run

A = "https://a.example"
LINKS = ["/docs/a", "/docs/v2/b.md", "/docs2", "/", "https://www.a.example/", "https://b.example/"]


def shop(**more):
    pages = {url if "//" in url else A + url: page(url) for url in LINKS}
    return FakeWeb(
        {**pages, f"{A}/docs/": page("docs", *LINKS), f"{A}/docs/a": page("a", "/docs/v2/c"), **more},
        latency=1,
    )


def source(web, *roots, **options):
    return trawl.CrawlSource(*roots or [f"{A}/docs/"], session_manager=web.sessions(), **options)


def paths(crawl):
    return sorted(each.url.removeprefix(A) for each in run(crawl.crawl).items)


@pytest.mark.parametrize(
    ("scope", "beyond"),
    [
        (None, []),
        (CrawlScope.SAME_HOST, ["/", "/docs2"]),
        (CrawlScope.SAME_HOST_AND_SUBDOMAINS, ["/", "/docs2", "https://www.a.example/"]),
        (CrawlScope.allowlist("example"), ["/", "/docs2", "https://www.a.example/", "https://b.example/"]),
    ],
)
def test_scope(scope, beyond):
    assert paths(source(shop(), config=CrawlConfig(scope=scope))) == sorted(
        ["/docs/", "/docs/a", "/docs/v2/b.md", *beyond]
    )


@pytest.mark.parametrize(
    ("start", "reached"),
    [
        ("/docs", ["/docs/a", "/docs/3.11/x"]),
        ("/docs/index.html", ["/docs/a", "/docs/3.11/x"]),
        ("/docs/3.11", ["/docs/3.11/x"]),
    ],
)
def test_a_prefix_ends_at_a_slash(start, reached):
    web = FakeWeb({A + start: page("start", "/docs/a", "/docs2", "/docs/3.11/x")})
    run(source(web, A + start).crawl)
    assert sorted(web.fetched) == sorted(A + path for path in [start, *reached])


def test_the_scope_follows_a_start_url_that_redirects():
    www = "https://www.a.example"
    pages = {
        f"{www}/en/": page("home", "a", "/de/", "away"),
        f"{www}/en/a": page("a", "b"),
        f"{www}/en/b": page("b"),
    }
    web = FakeWeb(
        {"http://a.example/": Reply.redirect(f"{www}/en/"), f"{www}/en/away": Reply.redirect("/de/"), **pages}
    )
    assert paths(source(web, "http://a.example")) == sorted(pages)
    assert f"{www}/de/" not in web.fetched


@pytest.mark.parametrize(
    ("build", "wanted", "fetches"),
    [
        (lambda s: s.depth(0), ["/docs/"], 1),
        (lambda s: s.max_pages(2), ["/docs/", "/docs/a"], 2),
        (lambda s: s.scope(CrawlScope.SAME_HOST).depth(1).index_path("s2"), ["/docs2"], 5),
        (lambda s: s.require_path("v2").require_path("b"), ["/docs/", "/docs/v2/b.md"], 2),
        (lambda s: s.index_path("/v2/"), ["/docs/v2/b.md"], 4),
        (lambda s: s.accept_extension(".MD"), ["/docs/v2/b.md"], 4),
    ],
)
def test_following_and_indexing_are_separate_and_builders_return_a_copy(build, wanted, fetches):
    original = source(web := shop())
    assert paths(build(original)) == wanted
    assert len(web.fetched) == fetches
    assert len(paths(original)) == 3


def test_builders_set_the_pace_and_the_rules():
    web = shop(**{f"{A}/docs/a": 500, f"{A}/robots.txt": "User-agent: *\nDisallow: /"})
    run(source(web).respect_robots(False).max_retries(1).min_delay(timedelta(seconds=0.25)).crawl)
    assert web.fetched.count(f"{A}/docs/a") == 2
    assert min(gaps(web.hits)) == 0.25
    assert most_at_once(web.hits) == 2
    run(source(web := shop()).concurrency(1).crawl)
    assert most_at_once(web.hits) == 1


def test_a_page_has_its_kind_title_links_and_body():
    def typed(body, media):
        return Reply(body, headers={"Content-Type": media, "ETag": '"1"'})

    pages = {
        "": typed(
            "<title> Tea\n shop </title><svg><title>x</title></svg><a href=a.md></a><a href=i.png></a>",
            "text/html",
        ),
        "a.md": typed(
            "# Notes\n[b](b.txt) [c][1] <https://a.example/d.pdf> `[no](x)`\n\n[1]: c\n[e](e)", "text/plain"
        ),
        "b.txt": typed("<a href=no>", "text/plain"),
        "c": Reply({"a": 1}),
        "d.pdf": typed(b"%PDF-", "application/octet-stream"),
        "e": typed(b"\0", "application/x-tea"),
    }
    found = run(
        source(FakeWeb({f"{A}/{path}": reply for path, reply in pages.items()}), A).concurrency(1).crawl
    ).items
    assert [each.kind for each in found] == ["html", "markdown", "text", "json", "pdf", "other"]
    body = pages[""].body.encode()
    assert found[0] == trawl.Page(
        f"{A}/", 200, "html", "Tea shop", 0, '"1"', [f"{A}/a.md", f"{A}/i.png"], body, "new"
    )
    assert found[1].title == "Notes"
    assert found[1].markdown() == pages["a.md"].body


def test_media_is_fetched_only_when_it_is_asked_for():
    web = FakeWeb({A: page("home", "a.png", "b.zip"), f"{A}/a.png": b"\x89PNG\0"})
    assert paths(source(web, A).accept_extension("png")) == ["/a.png"]
    assert len(web.fetched) == 2


async def test_a_large_file_that_is_neither_indexed_nor_parsed_is_not_downloaded(serve):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/pdf\r\nContent-Length: 40000000\r\n\r\n"
    server = serve(
        {"/": page("home", "/big.pdf", "/a.html"), "/big.pdf": Raw([head, b"%PDF"], 60), "/a.html": page("a")}
    )
    result = await trawl.CrawlSource(server.url).accept_extension("html").crawl()
    assert [each.title for each in result.items] == ["a"]
    assert result.failures == []
    assert result.stats.bytes < 1000


URLSET = f"<urlset xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'><url><loc>\n {A}/docs/1?a&b </loc>"
URLSET += (
    f"<i:image xmlns:i='i'><i:loc>{A}/docs/no</i:loc></i:image></url><url><loc>{A}/docs/2?c&amp;d</loc></url>"
)
URLSET += f"<url><loc>{A}/outside</loc></url></urlset>"
LISTED = ["/docs/1?a&b", "/docs/2?c&d"]
INDEX = (
    f"<sitemapindex><sitemap><loc>{A}/index</loc></sitemap><sitemap><loc>{A}/m</loc></sitemap></sitemapindex>"
)


@pytest.mark.parametrize(
    "pages",
    [
        {"/sitemap.xml": URLSET},
        {"/robots.txt": f"sitemap: {A}/m", "/m": "\ufeff\n<?xml version='1.0'?>" + URLSET},
        {"/robots.txt": f"Sitemap: {A}/index", "/index": INDEX, "/m": gzip.compress(URLSET.encode())},
        {"/robots.txt": "User-agent: *", "/sitemap.xml": "\r\n".join(A + path for path in LISTED)},
        {
            "/sitemap.xml": "<feed>"
            + "".join(f"<entry><link href='{path}'/></entry>" for path in LISTED)
            + "</feed>"
        },
        {"/sitemap.xml": gzip.compress(URLSET[:99].encode()) + gzip.compress(URLSET[99:].encode())},
        {"/robots.txt": Reply.redirect("/static/r"), "/static/r": f"Sitemap: {A}/m", "/m": URLSET},
        {"/robots.txt": 403, "/sitemap.xml": URLSET},
    ],
    ids=["usual place", "named", "index and gzip", "text", "feed", "gzip members", "moved", "forbidden"],
)
def test_a_sitemaps_pages_are_start_pages_within_the_scope(pages):
    web = shop(**{A + path: body for path, body in {**dict.fromkeys(LISTED, "listed"), **pages}.items()})
    assert paths(source(web, sitemap=True).depth(0)) == ["/docs/", *LISTED]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (page("not found"), "decode"),
        (gzip.compress(URLSET.encode())[:-30], "decode"),
        (f"{A}/x\n" * 50_001, "too_large"),
        (gzip.compress(b" " * (50 * 2**20 + 1), 1), "too_large"),
    ],
    ids=["HTML", "cut", "too many", "too large"],
)
def test_a_bad_sitemap_fails_and_the_crawl_goes_on(body, cause):
    result = run(source(shop(**{f"{A}/m": body}), sitemap=f"{A}/m").depth(0).crawl)
    assert len(result.items) == 1
    assert result.stats.failures == {cause: 1}


@pytest.mark.parametrize(
    ("host", "moved"), [("www.a.example", ["/docs/", "/blog/"]), ("b.example", ["/docs/", "/robots.txt"])]
)
def test_a_sitemaps_scope_follows_the_site_to_its_host(host, moved):
    new, listed = f"https://{host}", ["/docs/1", "/blog/1", "/outside"]
    pages = {new + path: page(path, "2") for path in [*listed, "/docs/2", "/blog/2"]}
    pages |= {f"{origin}/robots.txt": f"Sitemap: {new}/m" for origin in (A, new)}
    pages |= {A + path: Reply.redirect(new + path) for path in moved}
    web = FakeWeb({**pages, f"{new}/m": "\n".join(new + path for path in listed)})
    assert paths(source(web, f"{A}/docs/", f"{A}/blog/", sitemap=True)) == [
        new + path for path in ("/blog/1", "/blog/2", "/docs/1", "/docs/2")
    ]


def test_a_sitemap_alone_may_redirect_to_another_host():
    new = "https://b.example"
    web = FakeWeb({f"{A}/m": Reply.redirect(f"{new}/maps/m"), f"{new}/maps/m": f"{new}/1", f"{new}/1": "1"})
    assert paths(trawl.CrawlSource(sitemap=f"{A}/m", session_manager=web.sessions())) == [f"{new}/1"]


def test_a_chain_of_sitemap_indexes_ends():
    index = "<sitemapindex><sitemap><loc>/m{}</loc></sitemap></sitemapindex>"
    web = FakeWeb({f"{A}/m{n}": index.format(n + 1) for n in range(20)})
    result = run(trawl.CrawlSource(sitemap=f"{A}/m0", session_manager=web.sessions()).crawl)
    assert len(web.fetched) == 5
    assert result.stats.failures == {"too_large": 1}


def test_a_refresh_header_is_followed_from_any_kind_of_page():
    web = FakeWeb({A: Reply({"moved": True}, headers={"Refresh": "0; url=/a"}), f"{A}/a": page("a")})
    assert paths(source(web, A)) == ["/", "/a"]


def test_a_stream_can_be_paused_and_resumed():
    async def twice():
        crawl, found = source(shop()), []
        for _ in range(2):
            async with crawl.stream() as pages:
                async for each in pages:
                    found.append(each.title)
                    if len(found) == 1:
                        crawl.request_pause()
            found.append(pages.result.reason)
        return found

    found = run(twice)
    assert sorted(found) == ["/docs/v2/b.md", "a", "docs", "finished", "paused"]
    assert found[-1] == "finished"
