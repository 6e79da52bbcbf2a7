"""What a WARC file holds: no secret, every image, and only bodies that readers of archives can decode."""

import base64
import gzip
import sys
import zlib
from pathlib import Path

import brotli
import pytest
from fastwarc.warc import ArchiveIterator as FastIterator
from warcio.archiveiterator import ArchiveIterator
from web import Answer, cli, page, redirect

import trawl

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def replayed(server, name="a.warc"):
    """Each response's header fields and content by its target, after both readers have verified the file."""
    with open(name, "rb") as file:
        assert all(record.verify_block_digest() for record in FastIterator(file, parse_http=False))
    with open(name, "rb") as file:
        return {
            record.rec_headers["WARC-Target-URI"].removeprefix(server.url): (
                {field.lower(): value for field, value in record.http_headers.headers},
                record.content_stream().read(),
            )
            for record in ArchiveIterator(file, check_digests="raise")
            if record.rec_type == "response"
        }


async def test_no_record_holds_a_credential(serve):
    fields = ["Set-Cookie: a=hush", "set-cookie: b=hush", "X-Auth-Token: hush", "Authentication-Info: hush"]
    queries = ("token=hush", "to=/?token=hush", "stripe_key=hush", "user_key=hush")
    links = [f"Link: <//me:hush@a.example/?{query}>; rel=next" for query in queries]
    routes = {
        "/?api_key=hush&q=tea": Answer(page("home", "/go", tail="<img src=/i.png>"), headers=fields),
        "/i.png": Answer(b"png", headers=[*fields, "Access-Control-Allow-Credentials: true"]),
        "/in?password=hush": Answer("in", headers=links),
    }
    server = serve(routes)
    with_password = server.url.replace("//", "//me:hush@")
    routes["/go"] = redirect(f"{with_password}/in?password=hush", *fields)
    session = trawl.Session(headers={"X-Shop": "hush"}, cookies={"id": "hush"})
    await trawl.CrawlSource(
        f"{with_password}/?api_key=hush&q=tea",
        session_manager=trawl.SessionManager(default=session),
        warc="a.warc",
        warc_assets=True,
    ).crawl()
    assert b"hush" not in Path("a.warc").read_bytes()
    found = replayed(server)
    assert set(found) == {"/?api_key=***&q=tea", "/i.png", "/go", "/in?password=***"}
    assert found["/go"][0]["location"] == f"{server.url}/in?password=***"
    assert found["/i.png"][0]["access-control-allow-credentials"] == "true"


@pytest.mark.parametrize("processes", [1, 2])
def test_a_secret_that_the_site_repeats_is_masked_and_its_links_still_replay(serve, processes):
    def echo(hit):
        said = f"{hit.headers['cookie']} {hit.headers['authorization']} {hit.headers['x-api-key']} renewed-77"
        body = gzip.compress(page("home", "/next?k=key-1234", tail=said).encode())
        fields = ["Content-Encoding: gzip", "Set-Cookie: sid=renewed-77", f"X-Debug: {said}"]
        return Answer(body, headers=fields)

    server = serve({"/": echo, "*": "next"})
    headers = ["--header", "Cookie: sid=first-11; lang=english", "--header", "X-Api-Key: key-1234"]
    cli("site", server.url.replace("//", "//me:pw@"), *headers, "--warc", "a.warc", "--processes", processes)
    found = replayed(server)
    for secret in ("first-11", "key-1234", "renewed-77", base64.b64encode(b"me:pw").decode()):
        assert secret not in str(found)
    assert b"lang=english" in found["/"][1]
    assert b"/next?k=********" in found["/"][1]
    assert found["/next?k=********"][1] == b"next"


async def test_a_product_that_a_cookie_names_keeps_its_links_and_a_url_in_any_header_loses_its_key(serve):
    link = "/iPhone15Pro-256GB-Blue-A3102"
    fields = [f"Set-Cookie: last={link[1:]}", "X-Next-Page: https://ann:pw@a.example/?api_key=k"]
    server = serve({"/": Answer(page("home", link), headers=fields), "*": "phone"})
    await trawl.CrawlSource(server.url, warc="a.warc").crawl()
    found = replayed(server)
    assert set(found) == {"/", link}
    assert link.encode() in found["/"][1]
    assert found["/"][0]["x-next-page"] == "https://a.example/?api_key=***"


async def test_pages_that_are_chosen_by_a_key_keep_their_urls(serve):
    links = ["/?key=green", "/?pageToken=abc123"]
    server = serve({"/?sid=4": page("home", *links), "*": "tea"})
    await trawl.CrawlSource(f"{server.url}/?sid=4", warc="a.warc").crawl()
    assert set(replayed(server)) == {"/?sid=4", *links}


async def test_a_body_in_any_coding_can_be_replayed(serve):
    body = b"<p>Sencha" * 50
    codings = [
        (["br"], brotli.compress(body)),
        (["zstd"], zstd.compress(body)),
        (["gzip, br"], brotli.compress(gzip.compress(body))),
        (["gzip", "gzip"], gzip.compress(gzip.compress(body))),
        (["identity, GZIP"], gzip.compress(body)),
        (["gzip"], gzip.compress(body[:9]) + gzip.compress(body[9:])),
        (["gzip"], gzip.compress(body)[:-8] + bytes(8)),
        (["deflate"], zlib.compress(body)),
        (["deflate"], zlib.compress(body, wbits=-zlib.MAX_WBITS)),
        (["utf-8"], body),
    ]
    routes = {
        f"/{number}": Answer(raw, headers=[f"Content-Encoding: {name}" for name in names])
        for number, (names, raw) in enumerate(codings)
    }
    server = serve(routes)
    await trawl.CrawlSource(*(server.url + path for path in routes), warc="a.warc.gz").crawl()
    found = replayed(server, "a.warc.gz")
    assert {path: content for path, (_, content) in found.items()} == dict.fromkeys(routes, body)
    assert {fields.get("content-encoding") for fields, _ in found.values()} == {None, "deflate", "utf-8"}
    assert found["/0"][0]["content-length"] == str(len(body))


LAZY = """
    <img src="data:image/gif;base64,R0lG" data-src=/1 data-srcset="/2.png 1x, /3.png 2x">
    <img data-lazy-src=4.jpg data-lazy-srcset="5.jpg 300w"><img data-original=/6.png data-lazy=true>
    <picture><source data-srcset=/7></picture><noscript><img src=/8.png></noscript>
    <div data-bg=/9.jpg></div><p data-background-image="url('/10.webp')"><video data-poster=/11.png></video>
    <div data-bg=dark data-src=/api/reviews data-original=1.50></div><img data-src="/tea_{width}x.jpg">
"""
IMAGES = {
    "/1",
    "/2.png",
    "/3.png",
    "/4.jpg",
    "/5.jpg",
    "/6.png",
    "/7",
    "/8.png",
    "/9.jpg",
    "/10.webp",
    "/11.png",
}


async def test_lazily_loaded_images_are_archived(serve):
    server = serve({"/": LAZY, "*": Answer(b"image", content_type="image/png")})
    await trawl.CrawlSource(server.url, warc="a.warc", warc_assets=True).crawl()
    assert set(replayed(server)) == {"/", *IMAGES}


def test_lazily_loaded_images_are_checked(serve):
    server = serve({"/": LAZY})
    assert cli("links", server.url).stdout.count('"image"') == len(IMAGES)
    assert set(server.fetched) == {"/", *IMAGES}
