"""Replaying another tool's archive, and exporting a recording as one."""

import gzip
import io
import json
import tracemalloc
from pathlib import Path

import brotli
import pytest
from fastwarc.warc import ArchiveIterator
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter
from web import cli, page, titles, titles_spider

import trawl
from trawl.testing import FakeWeb, Fault, Reply

A = "https://a.example"


class Archive:
    """Writes records as another tool would."""

    def __init__(self, *, compressed=True):
        self.file = io.BytesIO()
        self._writer = WARCWriter(self.file, gzip=compressed)

    def add(self, path, body, status="200 OK", kind="response", about=None, **headers):
        fields = [
            (name.replace("_", "-"), value)
            for name, value in {"Content_Type": "text/html", **headers}.items()
        ]
        head = StatusAndHeaders(status, fields, "HTTP/1.1")
        return self._write(path, kind, body.encode() if isinstance(body, str) else body, head, about)

    def request(self, path, method, body=b"", about=None):
        head = StatusAndHeaders(f"{method} {path} HTTP/1.1", [("Accept", "*/*")], is_http_request=True)
        return self._write(path, "request", body, head, about)

    def _write(self, path, kind, body, head, about):
        record = self._writer.create_warc_record(
            A + path, kind, io.BytesIO(body), len(body), warc_headers_dict=about, http_headers=head
        )
        self._writer.write_record(record)
        return record.rec_headers

    def save(self, name="a.warc.gz"):
        Path(name).write_bytes(self.file.getvalue())
        return name


def chunked(body):
    pieces = [body[at : at + 7] for at in range(0, len(body), 7)]
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces) + b"0\r\n\r\n"


def replay(spider, path):
    silent = FakeWeb({})
    result = silent.crawl(spider, replay=path)
    assert silent.hits == []
    return result


def small_site(**options):
    archive = Archive(**options)
    archive.add("/", page("home", "/a", "/b"))
    archive.add("/a", page("a", tail="green tea " * 300))
    archive.add("/b", page("b"))
    return archive


def test_chunked_compressed_and_revisited_pages_are_read():
    archive, names = (
        Archive(),
        ["chunks", "gzip", "both", "br", "decoded", "same", "confirmed", "moved", "mended"],
    )
    archive.add("/", page("home", *names))
    archive.add("/chunks", chunked(page("chunks").encode()), Transfer_Encoding="chunked")
    original = archive.add("/gzip", gzip.compress(page("gzip").encode()), Content_Encoding="gzip")
    both = chunked(gzip.compress(page("both").encode()))
    archive.add("/both", both, Transfer_Encoding="chunked", Content_Encoding="gzip")
    archive.add("/br", brotli.compress(page("br").encode()), Content_Encoding="br")
    archive.add("/decoded", page("decoded"), Content_Encoding="br", Transfer_Encoding="chunked")
    archive.add("/same", "", kind="revisit", about={"WARC-Payload-Digest": original["WARC-Payload-Digest"]})
    old = archive.add("/old", page("confirmed"))
    archive.add("/confirmed", "", "304 Not Modified", "revisit", {"WARC-Refers-To": old["WARC-Record-ID"]})
    archive.add("/moved", "", "301 Moved", Location="/thé")
    archive.add("/th%C3%A9", page("thé"))
    for status, title in (
        ("200 OK", "earlier"),
        ("200 OK", "mended"),
        ("503 Busy", "busy"),
        ("304 Same", ""),
    ):
        archive.add("/mended", page(title), status)
    expected = ["both", "br", "chunks", "confirmed", "decoded", "gzip", "gzip", "home", "mended", "thé"]
    assert titles(replay(titles_spider(f"{A}/"), archive.save())) == expected
    assert titles(FakeWeb.from_warc("a.warc.gz").crawl(titles_spider(f"{A}/"))) == expected


def test_what_an_archive_lacks_fails_by_itself():
    archive = Archive()
    archive.add("/", page("home", "/absent", "/elsewhere", "/cut", "/bomb"))
    archive.add("/elsewhere", "", kind="revisit", about={"WARC-Payload-Digest": "sha1:OTHERFILE"})
    archive.add("/cut", "<title>cu", about={"WARC-Truncated": "length"})
    archive.add("/bomb", gzip.compress(bytes(10**7)), Content_Encoding="gzip")
    result = replay(titles_spider(f"{A}/", max_bytes=10**5), archive.save())
    assert titles(result) == ["home"]
    lacking = dict.fromkeys(("absent", "elsewhere", "cut"), "not_recorded")
    assert {each.url.rpartition("/")[2]: each.cause for each in result.failures} == {
        **lacking,
        "bomb": "too_large",
    }


def test_a_post_gets_the_answer_to_its_own_body():
    class Search(trawl.Spider):
        def start_requests(self):
            yield f"{A}/search"
            for word in ("green", "black", "white"):
                yield trawl.Request(f"{A}/search", data={"q": word})

        def parse(self, response):
            yield {"asked": response.request.body.decode(), "title": response.css("title::text").get()}

    archive = Archive()
    archive.add("/search", page("form"))
    asked = archive.request("/search", "POST", b"q=green")
    archive.add("/search", page("green"), about={"WARC-Concurrent-To": asked["WARC-Record-ID"]})
    answered = archive.add("/search", page("black"))
    archive.request("/search", "POST", b"q=black", {"WARC-Concurrent-To": answered["WARC-Record-ID"]})
    result = replay(Search(), archive.save())
    assert {item["asked"]: item["title"] for item in result.items} == {
        "": "form",
        "q=green": "green",
        "q=black": "black",
    }
    assert result.stats.failures == {"not_recorded": 1}


@pytest.mark.parametrize("form", ["plain", "by record", "as a whole", "joined"])
def test_an_archive_is_read_however_it_is_compressed(form):
    plain, by_record = (small_site(compressed=each).file.getvalue() for each in (False, True))
    content = {
        "plain": plain,
        "by record": by_record,
        "as a whole": gzip.compress(plain),
        "joined": by_record * 2,
    }
    Path("SITE.WARC").write_bytes(content[form])
    assert titles(replay(titles_spider(f"{A}/"), "SITE.WARC")) == ["a", "b", "home"]


@pytest.mark.parametrize("compressed", [True, False])
def test_an_archive_that_is_cut_inside_a_record_is_refused(compressed, capfd):
    archive, ends = Archive(compressed=compressed), set()
    for path in ("/", "/a"):
        archive.add(path, page("home"))
        end = archive.file.tell()
        ends.update([end] if compressed else range(end - 4, end + 1))  # The blank lines hold nothing.
    whole = archive.file.getvalue()
    for size in set(range(len(whole))) - ends:
        Path("cut.warc").write_bytes(whole[:size])
        with pytest.raises(trawl.ConfigError, match=r"cut\.warc is (damaged|not a WARC file)"):
            FakeWeb.from_warc("cut.warc")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda plain, packed: packed[:400] + b"\xff" * 9 + packed[409:], "is damaged"),
        (lambda plain, packed: packed + b"junk", "is damaged"),
        (lambda plain, packed: plain.replace(b"green tea ", b"green teas ", 20), "is longer than it says"),
        (lambda plain, packed: plain.replace(b"green tea ", b"", 20), "is damaged"),
        (lambda plain, packed: b"PK\x03\x04" + packed, "Unzip it"),
        (lambda plain, packed: page("home").encode(), "is not a WARC file"),
    ],
)
def test_a_damaged_archive_gets_a_clear_error_and_no_output(damage, message):
    Path("a.warc.gz").write_bytes(
        damage(*(small_site(compressed=each).file.getvalue() for each in (False, True)))
    )
    with pytest.raises(trawl.ConfigError, match=message):
        FakeWeb({}).crawl(titles_spider(f"{A}/"), replay="a.warc.gz", output="items.jsonl")
    assert not Path("items.jsonl").exists()


def test_an_archive_becomes_markdown_and_leaves_no_state():
    done = cli("site", f"{A}/", "--replay", small_site().save(), "--markdown", "text", "-o", "pages.jsonl")
    assert done.returncode == 0
    assert any("green tea" in path.read_text() for path in Path("text").rglob("*.md"))
    assert not Path(".trawl").exists()
    refused = cli("site", f"{A}/", "--replay", "a.warc.gz", "--warc", "a.warc.gz")
    assert "is an input of this crawl too" in refused.stderr


def test_memory_does_not_grow_with_the_archive():
    def peak(count):
        archive = small_site()
        for number in range(count):
            archive.add(f"/other/{number}", "tea " * 2000)
        archive.save()
        tracemalloc.start()
        try:
            assert len(replay(titles_spider(f"{A}/"), "a.warc.gz").items) == 3
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # The first replay of a process also imports modules.
    assert peak(2500) < peak(500) + 200_000


def test_an_export_is_a_valid_archive_that_replays_the_same():
    class Mixed(trawl.Spider):
        start_urls = f"{A}/"
        config = trawl.CrawlConfig(patience=0)

        def parse(self, response):
            yield {"url": response.url, "text": response.text, "asked": response.request.body.decode()}
            if response.depth == 0:
                yield response.follow_all()
                for number, language in enumerate(("de", "fr")):
                    yield trawl.Request(f"{A}/api", json={"page": number})
                    yield trawl.Request(f"{A}/api", headers={"Accept-Language": language})

    pages = {
        f"{A}/": page("home", "/flaky", "/dead", "/moved"),
        f"{A}/flaky": [503, Reply(gzip.compress(b"flaky"), headers={"Content-Encoding": "gzip"})],
        f"{A}/dead": Fault.REFUSED,
        f"{A}/moved": Reply.redirect("/new"),
        f"{A}/new": page("thé"),
        f"{A}/api": lambda hit: f"{hit.body} {hit.headers.get('accept-language')}",
    }
    night = FakeWeb(pages).crawl(Mixed(), crawl_dir=".trawl/mixed", record=True)
    assert cli("export", "-o", "night.warc.gz", "-o", "items.jsonl").returncode == 0
    assert list(map(json.loads, Path("items.jsonl").read_text().splitlines())) == list(night.items)
    with open("night.warc.gz", "rb") as file:
        digests = [record.verify_block_digest() for record in ArchiveIterator(file, parse_http=False)]
    assert len(digests) > 20
    assert all(digests)
    for again in (replay(Mixed(), "night.warc.gz"), FakeWeb.from_warc("night.warc.gz").crawl(Mixed())):
        assert sorted(again.items, key=str) == sorted(night.items, key=str)
        assert again.stats.failures == {"refused": 1}


def test_a_crawl_that_was_not_recorded_has_no_archive_to_export():
    FakeWeb({f"{A}/": page("home")}).crawl(titles_spider(f"{A}/"), crawl_dir=".trawl/titles")
    done = cli("export", "-o", "night.warc.gz")
    assert (done.returncode, "--record" in done.stderr) == (2, True)
    assert not Path("night.warc.gz").exists()
