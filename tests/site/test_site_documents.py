"""Documents in a crawl: their text, their changes, and what a bad one costs."""

import json
import os
import signal
import subprocess
import sys
import time
import zlib
from pathlib import Path

import pytest
import trio
from documents import TABLE, docx, encrypted_pdf, paragraph, pdf, scanned_pdf, written
from web import Answer, cli, page

import trawl
from trawl._page.text.documents import process
from trawl._site import text
from trawl.testing import FakeWeb, Reply, run

A = "https://a.example"
NOTE = pdf([(10, 700, "Pour it.")])
# It is 50 kB, and takes the converter seconds and hundreds of megabytes.
HEAVY = pdf(b"BT /F 10 Tf 50 700 Td (tea) Tj ET\n" * 600_000)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")


def download(body):
    etag = f'"{zlib.crc32(body)}"'
    headers = {"Content-Type": "application/octet-stream", "ETag": etag}
    return lambda hit: 304 if hit.headers.get("if-none-match") == etag else Reply(body, headers=headers)


def crawl(files, **options):
    pages = {A + path: download(body) for path, body in files.items()}
    web = FakeWeb({A + "/": page("Files", *files), **pages})
    return run(trawl.CrawlSource(A, session_manager=web.sessions(), crawl_dir="state", **options).crawl)


def changes(result):
    return {each.url.removeprefix(A): each.change for each in result.items}


def library(serve, files):
    answers = {path: Answer(body, content_type="application/octet-stream") for path, body in files.items()}
    return serve({"/": page("Files", *files), **answers})


def converters(parent):
    """The ids of a process's children that are converting a document."""
    children = [pid for task in Path(f"/proc/{parent}/task").glob("*/children") for pid in read(task).split()]
    commands = {int(pid): read(Path(f"/proc/{pid}/cmdline")) for pid in children}
    return [pid for pid, command in commands.items() if "documents.worker" in command]


def read(path):
    try:
        return path.read_text()
    except OSError:
        return ""


def test_files_that_libreoffice_wrote_give_their_tables_and_only_the_edited_one_comes_again():
    files = {f"/{name}": written(name) for name in ("guide.pdf", "guide.docx", "prices.xlsx", "talk.pptx")}
    options = {"changes": True, "markdown": "text", "chunks": "chunks.jsonl"}
    assert not crawl(files, **options).unmet
    texts = [path.read_text() for path in Path("text").rglob("*.md") if "_index" not in path.name]
    assert [TABLE in each and "## Prices" in each for each in texts] == [True] * 4
    chunks = [json.loads(line) for line in Path("chunks.jsonl").read_text().splitlines()]
    with_table = {each["url"]: each["headings"][-1] for each in chunks if TABLE.strip() in each["text"]}
    assert with_table == {A + path + "#page=1" * path.endswith("pdf"): "Prices" for path in files}

    assert changes(crawl(files | {"/guide.docx": written("edited.docx")}, **options)) == {
        "/guide.docx": "changed"
    }
    assert "| Sencha | Japan | 4.80 |" in Path("chunks.jsonl").read_text()


def test_each_bad_document_costs_only_itself_and_is_named(serve):
    bad = {
        "/cut.pdf": (NOTE[:60], "damaged"),
        "/cut.docx": (written("guide.docx")[:3000], "damaged"),
        "/locked.pdf": (encrypted_pdf(), "encrypted"),
        "/locked.docx": (written("locked.docx"), "encrypted"),
        "/scan.pdf": (scanned_pdf(), "scan"),
        "/bomb.docx": (docx(" " * 140_000_000), "unpacks to more"),
    }
    site = library(serve, {"/good.pdf": NOTE} | {path: body for path, (body, _) in bad.items()})
    done = cli("site", site.url, "--markdown", "text", "--processes", "2")
    assert done.returncode == 0
    assert ["Pour it." in path.read_text() for path in Path("text").rglob("*.pdf*")] == [True]
    for path, (_, why) in bad.items():
        (line,) = (line for line in done.stderr.splitlines() if site.url + path in line)
        assert why in line


@pytest.mark.parametrize(
    ("limit", "body", "said"),
    [
        ({"megabytes": 100}, HEAVY, "100 MB of memory"),
        ({"seconds": 0.5}, HEAVY, "0.5 seconds"),
        ({"characters": 100}, docx(paragraph("tea " * 30)), "100 characters of text"),
    ],
    ids=["memory", "time", "text"],
)
def test_a_spider_gets_no_text_and_a_warning_for_a_document_past_a_limit(
    monkeypatch, caplog, limit, body, said
):
    monkeypatch.setattr(process, "LIMITS", process.LIMITS._replace(**limit))

    class Reader(trawl.Spider):
        start_urls = [A + "/big"]

        def parse(self, response):
            yield {"text": response.markdown()}

    assert list(FakeWeb({A + "/big": download(body)}).crawl(Reader()).items) == [{"text": ""}]
    assert f"{A}/big gives no text. It is past the limit of {said}." in caplog.text


def test_a_spider_gives_no_empty_text_when_the_converter_is_killed(monkeypatch):
    class Reader(trawl.Spider):
        start_urls = [A + "/a.pdf"]

        def parse(self, response):
            yield {"text": response.markdown()}

    shadow(monkeypatch, "import os; os.kill(os.getpid(), 9)")
    result = FakeWeb({A + "/a.pdf": download(NOTE)}).crawl(Reader())
    assert (list(result.items), result.stats.failures) == ([], {"crashed": 1})
    assert result.unmet


def test_a_spider_whose_callbacks_run_in_child_processes_reads_a_document(serve):
    site = library(serve, {"/a.pdf": NOTE})
    Path("reader.py").write_text(
        "import trawl\n"
        "class Reader(trawl.Spider):\n"
        f"    start_urls = ['{site.url}/a.pdf']\n"
        "    def parse(self, response):\n"
        "        yield {'text': response.markdown()}\n"
    )
    assert json.loads(cli("run", "reader.py", "--processes", "2").stdout) == {"text": "Pour it.\n"}


def shadow(monkeypatch, code):
    """Have the converter's process import this in place of liteparse."""
    Path("shadow").mkdir()
    Path("shadow/liteparse.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(Path("shadow").resolve()))


def test_a_crawl_that_lacks_the_converter_is_not_good_until_it_is_installed(monkeypatch):
    with monkeypatch.context() as patch:
        shadow(patch, "raise ModuleNotFoundError(name='liteparse')")
        assert not crawl({"/a.pdf": NOTE}).unmet
        assert "pdf extra" in crawl({"/a.pdf": NOTE}, markdown="text").unmet[0]
    assert not crawl({"/a.pdf": NOTE}, markdown="text").unmet
    assert "Pour it." in next(Path("text").rglob("a.pdf*")).read_text()


def test_after_a_crash_of_the_converter_the_old_text_stays_and_the_document_is_read_again(monkeypatch):
    edited = {"/a.pdf": pdf([(10, 700, "Drink it.")])}
    crawl({"/a.pdf": NOTE}, changes=True, markdown="text")
    (file,) = Path("text").rglob("a.pdf*")
    with monkeypatch.context() as patch:
        shadow(patch, "import os; os.kill(os.getpid(), 9)")
        assert not crawl(edited, changes=True, markdown="text").unmet
    assert "Pour it." in file.read_text()
    assert changes(crawl(edited, changes=True, markdown="text")) == {"/a.pdf": "changed"}
    assert "Drink it." in file.read_text()


def test_after_an_upgrade_only_the_documents_that_gain_text_have_changed(monkeypatch):
    files = {"/a.pdf": NOTE, "/b.docx": docx(paragraph("Drink it."))}
    with monkeypatch.context() as patch:
        patch.setattr(text, "EXTRACTOR_VERSION", text.EXTRACTOR_VERSION - 1)
        patch.setattr(text, "BINARY_KINDS", {"pdf"})
        patch.delitem(trawl._page.text.converters.CONVERTERS, "office")
        crawl(files, changes=True, chunks="chunks.jsonl")
    assert changes(crawl(files, changes=True, chunks="chunks.jsonl")) == {"/b.docx": "changed"}
    assert "Drink it." in Path("chunks.jsonl").read_text()
    assert changes(crawl(files, changes=True, chunks="chunks.jsonl")) == {}


def test_a_document_opens_no_connection_and_starts_no_program(serve, monkeypatch):
    listener = serve({})
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "FIRECRAWL_API_URL"):
        monkeypatch.setenv(name, listener.url)
    for program in map(Path, ("libreoffice", "soffice")):
        program.write_text(f"#!/bin/sh\n: > '{Path.cwd()}/started'")
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}")
    # liteparse would hand the second to LibreOffice.
    for body in (scanned_pdf(), b"{\\rtf Tea}"):
        assert trawl.Response(A, headers={"Content-Type": "application/pdf"}, body=body).markdown() == ""
    assert (listener.hits, Path("started").exists()) == ([], False)


STUCK = "import pathlib, time; pathlib.Path('stuck').touch(); time.sleep(60)"


@on_linux
async def test_pages_go_on_during_a_conversion_and_leaving_the_crawl_ends_it(serve, monkeypatch):
    shadow(monkeypatch, STUCK)

    def later(hit):
        wait_until(Path("stuck").exists)
        return page("Later")

    site = serve({"/": page("Files", "/a.pdf", "/later"), "/a.pdf": Answer(NOTE), "/later": later})
    with trio.fail_after(30):
        async with trawl.CrawlSource(site.url, fields="text").stream() as pages:
            async for each in pages:
                if each.title == "Later":
                    (converter,) = converters(os.getpid())
                    break
    assert not Path(f"/proc/{converter}").exists()


@on_linux
def test_the_converter_ends_when_the_crawl_is_killed(serve, monkeypatch):
    site = library(serve, {"/a.pdf": NOTE})
    shadow(monkeypatch, STUCK)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([os.environ["PYTHONPATH"], *sys.path]))
    command = [sys.executable, "-m", "trawl", "site", site.url, "--markdown", "text", "--processes", "1"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as crawling:
        wait_until(Path("stuck").exists)
        (converter,) = converters(crawling.pid)
        crawling.send_signal(signal.SIGKILL)
    wait_until(lambda: not read(Path(f"/proc/{converter}/cmdline")))


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
