"""What a site crawl makes of its pages' content: fields, changes by text, copies, assets and routes."""

import gzip
import json
import shutil
import sqlite3
import zlib
from pathlib import Path

import pytest
import trio
from fastwarc.warc import ArchiveIterator as FastIterator
from warcio.archiveiterator import ArchiveIterator
from web import Raw, cli, page

import trawl
from trawl.testing import FakeWeb, Reply, run

A = "https://a.example"


def article(text, *links, canonical=None, head=""):
    head += f"<link rel=canonical href={canonical}>" if canonical else ""
    menu = "".join(f"<a href='{link}'>link</a>" for link in links)
    return f"<title>Tea</title>{head}<nav>{menu}</nav><main>{text}</main>"


def with_etag(body):
    if not isinstance(body, str):
        return body
    etag = f'"{zlib.crc32(body.encode())}"'
    return lambda hit: (
        304 if hit.headers.get("if-none-match") == etag else Reply(body, headers={"ETag": etag})
    )


def crawl(pages, config=None, **options):
    """The items by path. The pages answer conditional requests, and each test has one crawl directory."""
    web = FakeWeb({A + path: with_etag(body) for path, body in pages.items()})
    source = trawl.CrawlSource(A, config=config, session_manager=web.sessions(), crawl_dir="state", **options)
    items = run(source.crawl).items
    assert len({each.url for each in items}) == len(items)
    return {each.url.removeprefix(A): each for each in items}


def changes(pages, **options):
    return {path: each.change for path, each in crawl(pages, **options).items()}


def lines(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def test_fields_are_the_same_after_a_304():
    head = "<html lang=en><meta name=description content='On tea'>"
    pages = {"/": article("<p>Warm <a href=/pot>the pot</a>.</p>", canonical="/", head=head)}
    fields = "markdown,text,words,description,lang,canonical,author"
    first, second = (crawl(pages, fields=fields, output="pages.jsonl")["/"] for _ in range(2))
    assert second.status == 304
    assert second.fields == first.fields
    assert lines("pages.jsonl")[0].items() >= first.fields.items()
    assert first.fields["markdown"] == f"Warm [the pot]({A}/pot).\n"
    assert first.fields["words"] == 3
    assert first.fields["canonical"] == f"{A}/"


def test_fields_that_the_last_crawl_did_not_read_are_fetched():
    pages = {"/": article("Leaves.", head="<html lang=en>")}
    crawl(pages)
    assert crawl(pages, fields=["lang"])["/"].fields == {"lang": "en"}


def test_other_text_options_are_applied_to_an_unchanged_page():
    pages = {"/": article("<p>See <a href=/a>Assam</a>.</p><p class=promo>Buy now</p>")}
    crawl(pages, markdown="text")
    assert changes(pages, markdown="text", content_exclude=".promo", markdown_links=False)["/"] == "unchanged"
    assert Path("text/a.example/_index.md").read_text().endswith("---\n\nSee Assam.\n")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fields": "title"}, "fields has no 'title'"),
        ({"compare": "words"}, "'bytes' or 'text'"),
        ({"markdown_links": False}, "no meaning"),
        ({"content_exclude": "[", "markdown": "text"}, "not a CSS selector"),
        ({"warc_assets": True}, "without warc"),
    ],
)
def test_options_that_cannot_work_are_refused(options, words):
    with pytest.raises(trawl.ConfigError, match=words):
        trawl.CrawlSource(A, **options)


def test_chunks_may_be_compressed():
    crawl({"/": article("Leaves.")}, chunks="chunks.jsonl.gz")
    assert json.loads(gzip.decompress(Path("chunks.jsonl.gz").read_bytes()))["text"] == "Leaves."


@pytest.mark.parametrize(("compare", "change"), [("text", "unchanged"), ("bytes", "changed")])
def test_a_new_token_is_no_change_of_text(compare, change):
    crawl({"/": article("Leaves.", head="<meta name=csrf content=1>")}, compare=compare)
    assert changes({"/": article("Leaves.", head="<meta name=csrf content=2>")}, compare=compare) == {
        "/": change
    }


def test_a_new_session_id_in_the_links_is_no_change_of_text():
    options = {"compare": "text", "changes": True, "chunks": "chunks.jsonl"}
    crawl({"/": article("<p>See <a href='/;jsessionid=1'>this</a>.")}, **options)
    assert changes({"/": article("<p>See <a href='/;jsessionid=2'>this</a>.")}, **options) == {}
    assert lines("chunks.jsonl") == []


def test_a_file_without_text_is_compared_by_its_bytes():
    crawl({"/": {"price": 1}}, compare="text")
    assert changes({"/": {"price": 2}}, compare="text") == {"/": "changed"}


def test_applying_each_chunks_file_keeps_an_index_exact():
    long, short = (
        "<h1>A</h1>" + "<p>Some words of a paragraph.</p>" * 20,
        "<h1>A</h1><p>Short.</p><h2>B</h2><p>b",
    )
    versions = [
        ({"/": article("Home", "/a", "/b", "/c"), "/a": article(long), "/b": "<p>b", "/c": "<p>c"}, 100),
        ({"/": article("Home", "/a", "/b"), "/a": article(short), "/c": "<p>c"}, 100),
        ({"/": article("Home", "/a", "/b"), "/a": article(long), "/b": "<p>back"}, 100),
        ({"/": article("Home", "/a", "/b"), "/a": article(long), "/b": "<p>back"}, 300),
    ]
    index = {}
    for pages, size in versions:
        crawl(pages, changes=True, compare="text", chunks="changes.jsonl", chunk_size=size)
        for chunk in lines("changes.jsonl"):
            change, before = chunk.pop("change"), index.pop(chunk["id"], None)
            assert (before is None) == (change == "new")
            assert before != chunk
            if change != "removed":
                index[chunk["id"]] = chunk
        web = FakeWeb({A + path: body for path, body in pages.items()})
        run(trawl.CrawlSource(A, session_manager=web.sessions(), chunks="all.jsonl", chunk_size=size).crawl)
        assert index == {chunk["id"]: chunk for chunk in lines("all.jsonl")}


def store_text_as_the_first_release_did(text):
    with sqlite3.connect("state/state.sqlite3") as database:
        ((key, value),) = database.execute("SELECT key, value FROM page_history")
        history = {**json.loads(value), "text": [None, [[0, "", "", text]]]}
        database.execute("UPDATE page_history SET value = ? WHERE key = ?", (json.dumps(history), key))
    database.close()


@pytest.mark.parametrize(
    ("now", "change"),
    [("Warm the pot.", "unchanged"), ("Warm the big pot.", "changed"), ("The pot.", "changed")],
)
def test_an_older_extractors_text_is_replaced_and_only_real_changes_count(now, change):
    crawl({"/": article("Warm the pot.", "/")}, markdown="text")
    store_text_as_the_first_release_did("link\n\nWarm the pot.")
    pages = {"/": article(now, "/", head="<meta name=csrf content=2>")}
    assert changes(pages, markdown="text", compare="text") == {"/": change}
    assert Path("text/a.example/_index.md").read_text().endswith(f"---\n\n{now}\n")


def test_a_page_known_by_a_tracking_url_is_removed_only_when_it_is_gone():
    pages = {"/": article("Home", "/a?utm_source=x"), "/a?utm_source=x": "<p>a", "/a": "<p>a"}
    crawl(pages, trawl.CrawlConfig(ignore_tracking_params=False))
    assert changes(pages) == {"/": "unchanged", "/a": "new"}
    assert changes({"/": article("Home")}) == {"/": "changed", "/a": "removed", "/a?utm_source=x": "removed"}


def test_meta_robots_still_holds_after_a_304_and_a_new_noindex_removes_a_page():
    config = trawl.CrawlConfig(respect_meta_robots=True)
    pages = {"/": article("<a rel=nofollow href=/b>b</a>", "/a"), "/a": "<p>a", "/b": "<p>b"}
    crawl(pages, config)
    pages["/a"] = "<meta name=robots content=noindex><p>a"
    assert changes(pages, config=config) == {"/": "unchanged", "/a": "removed"}


def copies(*paths, **options):
    return {"/": article("Home", *paths)} | {path: article("<h1>Green</h1>", **options) for path in paths}


def test_copies_are_given_under_their_canonical_even_if_nothing_links_to_it():
    pages = copies("/print", "/amp", canonical="/green") | {"/green": article("<h1>Green</h1>")}
    assert sorted(crawl(pages, dedupe=True)) == ["/", "/green"]


def test_copies_whose_canonical_is_missing_are_given_once_with_their_body():
    found = crawl(copies("/print", "/amp", canonical="/green"), dedupe=True, markdown="text")
    assert sorted(found) == ["/", "/amp"]
    assert found["/amp"].markdown() == "# Green\n"
    assert sorted(path.name for path in Path("text").rglob("*.md")) == ["_index.md", "amp.md"]


@pytest.mark.parametrize("canonical", ["/", "/a"])
def test_a_canonical_alone_drops_no_page(canonical):
    pages = {path: article(f"About {path}", "/a", "/b", canonical=canonical) for path in ("/", "/a", "/b")}
    assert sorted(crawl(pages, dedupe=True)) == ["/", "/a", "/b"]
    assert set(changes(pages, dedupe=True).values()) == {"unchanged"}


def test_pages_without_text_or_with_other_pictures_are_no_copies():
    shells = dict.fromkeys(["/a", "/b"], "<div id=app></div>")
    photos = {path: article(f"<h1>Photo</h1><p>Our garden.<img src={path}.jpg>") for path in ("/c", "/d")}
    assert len(crawl({"/": article("Home", *shells, *photos), **shells, **photos}, dedupe=True)) == 5


def test_content_stays_under_its_url_from_crawl_to_crawl():
    (first,) = crawl(copies("/b", "/a"), dedupe=True).keys() - {"/"}
    for order in [("/a", "/b"), ("/b", "/a")]:
        assert changes(copies(*order), dedupe=True, changes=True).keys() <= {"/"}
    other = "/a" if first == "/b" else "/b"
    assert changes(copies(other), dedupe=True) == {"/": "changed", first: "removed", other: "new"}


def test_a_stream_gives_each_content_once_across_a_pause():
    pages = copies("/a", "/b", "/c") | copies("/a", "/b", "/c", "/d") | {"/d": article("D", canonical="/e")}
    web = FakeWeb({A + path: body for path, body in pages.items()}, latency=1)
    source, texts = trawl.CrawlSource(A, session_manager=web.sessions(), dedupe=True).concurrency(1), []

    async def twice():
        for _ in range(2):
            async with source.stream() as found:
                async for each in found:
                    texts.append(each.markdown())
                    if len(texts) == 2:
                        source.request_pause()

    run(twice)
    assert texts == ["Home\n", "# Green\n", "D\n"]


def test_copies_are_given_once_in_a_shared_store(serve, postgres):
    server = serve(
        copies("/a", "/b") | {"/": article("Home", "/a", "/b", "/c"), "/c": article("C", canonical="/d")}
    )
    result = trio.run(trawl.CrawlSource(server.url, store=postgres.url, dedupe=True).crawl)
    assert sorted(each.markdown() for each in result.items) == ["# Green\n", "C\n", "Home\n"]


def test_the_summary_counts_the_pages_without_text(serve):
    site = serve({"/": article("Library", "/app"), "/app": "<div id=app></div>"})
    done = cli("site", site.url, "--chunks", "chunks.jsonl", "--dedupe")
    assert "1 page had no text. If scripts write their text, pass --render." in done.stderr


def archived(name):
    with open(name, "rb") as file:
        return [
            (each.rec_type, each.rec_headers["WARC-Target-URI"])
            for each in ArchiveIterator(file, check_digests="raise")
        ]


@pytest.mark.parametrize("limit", [None, 2])
def test_an_archive_holds_what_its_pages_need_and_those_are_no_items(limit):
    head = "<link rel=stylesheet href=/a.css><script type=module src=/m.js></script>"
    pages = {
        "/": page("home", "/a.css", head=head, tail="<img src=https://cdn.example/i.png><video src=/v.mp4>"),
        "/a.css": Reply("@import 'old.css';", headers={"Content-Type": "text/css"}),
        "/old.css": Reply.redirect("/css/b.css"),
        "/css/b.css": Reply("@font-face { src: url(f.woff2) }", headers={"Content-Type": "text/css"}),
        "/css/f.woff2": b"font",
        "/m.js": Reply(
            "import {a} from './n.js'; import 'react'; show('b.png', 'no.png')",
            headers={"Content-Type": "text/javascript"},
        ),
        "/n.js": b"code",
        "/b.png": b"button",
    }
    everything = {A + path: body for path, body in pages.items()} | {"https://cdn.example/i.png": b"image"}
    web = FakeWeb(everything)
    source = trawl.CrawlSource(A, session_manager=web.sessions(), warc="a.warc.gz", warc_assets=True)
    result = run(source.max_pages(limit).crawl)
    assert [each.url for each in result.items] == [f"{A}/", f"{A}/a.css"]
    assert result.stats.pages == 2
    assert not result.failures
    assert {url for kind, url in archived("a.warc.gz") if kind == "response"} == set(everything)


def test_an_archive_begins_with_one_warcinfo_across_a_pause_and_holds_no_secret():
    web = FakeWeb({A: page("home", "/a"), f"{A}/a": page("a", "/b"), f"{A}/b": page("b")}, latency=1)
    session = trawl.Session(transport=web, cookies={"id": "secret"}, headers={"X-Key": "secret"})
    sessions = trawl.SessionManager(default=session)
    source = trawl.CrawlSource(
        A, session_manager=sessions, crawl_dir="state", warc="a.warc", warc_assets=True
    )

    async def first_page():
        async with source.stream() as found:
            async for _ in found:
                source.request_pause()

    run(first_page)
    assert len(archived("a.warc")) < 7
    run(source.crawl)
    assert [kind for kind, _ in archived("a.warc")] == ["warcinfo", *["response", "request"] * 3]
    assert b"secret" not in Path("a.warc").read_bytes()
    with open("a.warc", "rb") as file:
        assert sum(each.verify_block_digest() for each in FastIterator(file, parse_http=False)) == 7


def test_header_bytes_are_archived_as_they_came(serve):
    head = b"HTTP/1.1 200 Tr\xe8s bien\r\ncontent-length: 2\r\nX-Name: caf\xc3\xa9 \xff\r\n\r\n"
    trio.run(trawl.CrawlSource(serve({"/": Raw([head + b"ok"])}).url, warc="a.warc").crawl)
    assert head + b"ok" in Path("a.warc").read_bytes()


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_each_route_of_a_rendered_application_is_a_page(serve):
    app = article("", "#/", "#/green", "#!/black", "#top", "#/admin") + (
        "<script>document.querySelector('main').innerHTML = `<h1 id=h>At</h1><p>In ${location.hash}`</script>"
    )
    server = serve({"/": app})
    source = trawl.CrawlSource(
        server.url,
        config=trawl.CrawlConfig(deny="#/admin"),
        session_manager=trawl.SessionManager(default=trawl.BrowserSession(wait_for="h1")),
        crawl_dir="state",
        markdown="text",
        chunks="chunks.jsonl",
    )
    wanted = sorted(f"{server.url}/{route}" for route in ("", "#/green", "#!/black"))
    assert sorted(each.url for each in trio.run(source.crawl).items) == wanted
    assert len(list(Path("text").rglob("*.md"))) == 3
    assert {each["url"]: each["text"] for each in lines("chunks.jsonl")}[wanted[-1]].endswith("#/green")
    assert [each.change for each in trio.run(source.crawl).items] == ["unchanged"] * 3
