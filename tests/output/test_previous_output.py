"""A run that must not be trusted leaves the last good output, whatever came between."""

import contextlib
import gzip
import itertools
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from trawl._core.serialise import Record
from trawl._output.appended import Warc
from trawl._output.folder import MarkdownFolder
from trawl._output.outputs import Outputs, export_all, item_sinks

FILES = ["items.jsonl", "items.jsonl.gz", "items.csv"]
KINDS = [*FILES, "site.warc", "text"]


class Crawl:
    """The stored records and notes of one crawl, which each of its runs writes to one output."""

    def __init__(self, name, folder="out"):
        self.path, self.records, self.notes = Path(folder, name), [], {}

    def sinks(self):
        kind = {"": MarkdownFolder, ".warc": Warc}.get(self.path.suffix)
        return [kind(self.path, "items")] if kind else item_sinks(self.path)

    def source(self, channel, *, skip=0):
        return iter(self.records[skip:])

    def run(self, ending, **pages):
        texts = {f"https://a.example/{name}/page": text for name, text in pages.items()}
        if not self.path.suffix:
            texts = {url: text and f'---\nurl: "{url}"\ntitle: {text}' for url, text in texts.items()}
        new = list(map(json.dumps, texts.items()))
        new = [Record("items", text, text.encode()) for text in new]
        new = [record for record in new if record not in self.records]
        with contextlib.closing(Outputs(self.sinks(), self.source, self.notes.update)) as outputs:
            outputs.open(dict(self.notes))
            self.records += new
            outputs.write(new)
            outputs.finish(ending)
        return self


def everything(folder="out", *, unpacked=True):
    """Each file's content by its path, and False for each folder."""

    def content(path):
        return gzip.decompress(path.read_bytes()) if unpacked and path.suffix == ".gz" else path.read_bytes()

    return {path.relative_to(folder): path.is_file() and content(path) for path in Path(folder).rglob("*")}


def result_of(name, *crawls):
    """What good crawls of these pages leave in a folder of their own."""
    shutil.rmtree("expected", ignore_errors=True)
    for pages in crawls:
        Crawl(name, "expected").run("good", **pages)
    return everything("expected")


OLD = {"same": "same", "edited": "old", "gone": "old"}
NEW = {"same": "same", "edited": "new", "gone": None, "added": "new"}


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("pauses", [0, 2])
def test_an_unmet_run_leaves_the_previous_output(name, pauses):
    Crawl(name).run("good", **OLD)
    crawl = Crawl(name)
    for number in range(pauses):
        crawl.run("paused", edited=f"draft {number}")
    crawl.run("unmet", **NEW)
    assert everything() == result_of(name, OLD)


@pytest.mark.parametrize("name", KINDS)
def test_a_good_run_leaves_only_its_own_output(name):
    Crawl(name).run("good", **OLD)
    Crawl(name).run("paused", same="same").run("good", **NEW)
    assert [path for path in everything() if path.name.startswith(".")] == []
    assert everything() == result_of(name, OLD, NEW)


@pytest.mark.parametrize("name", KINDS)
def test_an_abandoned_crawl_does_not_become_the_previous_output(name):
    Crawl(name).run("good", **OLD)
    Crawl(name).run("paused", edited="abandoned", other="abandoned")
    Crawl(name).run("unmet", **NEW)
    assert everything() == result_of(name, OLD)


@pytest.mark.parametrize("name", KINDS)
def test_without_a_previous_output_the_new_one_is_written(name):
    Crawl(name).run("paused", edited="abandoned")
    crawl = Crawl(name).run("paused", same="same").run("unmet", **NEW)
    assert everything() == result_of(name, NEW)
    crawl.run("unmet", retried="new")
    assert everything() == result_of(name, {**NEW, "retried": "new"})


@pytest.mark.parametrize("name", KINDS)
def test_a_retry_after_an_unmet_run_writes_the_complete_output(name):
    Crawl(name).run("good", **OLD)
    crawl = Crawl(name).run("paused", same="same").run("unmet", **NEW).run("unmet")
    assert everything() == result_of(name, OLD)
    crawl.run("good", retried="new")
    assert everything() == result_of(name, OLD, {**NEW, "retried": "new"})


@pytest.mark.parametrize("name", KINDS)
def test_an_export_that_keeps_existing_outputs_writes_only_missing_ones(name):
    first, second = Crawl(name, "a").run("good", **OLD), Crawl(name, "b").run("good", **NEW)
    for crawl in (first, second):
        export_all(Crawl(name).sinks(), crawl.source, keep_existing=True)
        assert everything() == result_of(name, OLD)


@pytest.mark.parametrize("name", FILES)
def test_an_export_replaces_the_backup_of_an_abandoned_crawl(name):
    Crawl(name).run("good", **OLD)
    Crawl(name).run("paused", edited="abandoned")
    export_all(Crawl(name).sinks(), Crawl(name, "other").run("good", **NEW).source)
    Crawl(name).run("unmet")
    assert everything() == result_of(name, NEW)


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_put_back_keeps_its_link_permissions_and_date(name):
    Path("out").mkdir()
    (real := Path("real")).write_text("previous")
    real.chmod(0o640)
    os.utime(real, (1000, 1000))
    Path("out", name).symlink_to("../real")
    crawl = Crawl(name).run("paused", **NEW)
    assert {path.stat().st_mode & 0o777 for path in Path().glob("*real*")} == {0o640}
    crawl.run("unmet")
    assert Path("out", name).is_symlink()
    assert real.read_text() == "previous"
    assert real.stat().st_mode & 0o777 == 0o640
    assert real.stat().st_mtime == 1000


def test_a_program_that_has_the_json_lines_file_open_reads_the_new_items():
    Crawl("items.jsonl").run("good", **OLD)
    with open("out/items.jsonl") as file:
        Crawl("items.jsonl").run("good", added="new")
        assert [json.loads(line)[1] for line in file] == ["new"]


def copies_at_every_change(crawl, runs):
    """What a kill would leave, on disk and in the store, before each call that changes a file."""
    changes = {"open", "write", "flush", "replace", "rename", "unlink", "rmdir", "mkdir", "chmod", "truncate"}
    found = []

    def watch(frame, event, function):
        if event in ("c_call", "c_return") and function.__name__ in {*changes, "update"}:
            state = (everything(unpacked=False), list(crawl.records), dict(crawl.notes))
            if state not in found:
                found.append(state)

    sys.setprofile(watch)
    try:
        runs()
    finally:
        sys.setprofile(None)
    return found


@pytest.mark.parametrize("name", [*FILES, "text"])
def test_a_kill_at_any_moment_loses_neither_output(name):
    old, new = {"edited": "old", "gone": "old"}, {"edited": "new", "gone": None, "added": "new"}
    wanted = {"unmet": result_of(name, old), "good": result_of(name, old, new)}
    Crawl(name).run("good", **old)
    crawl = Crawl(name)
    kills = copies_at_every_change(crawl, lambda: crawl.run("paused", edited="new").run("unmet", **new))
    assert len(kills) > 5
    for (files, records, notes), ending, resumes in itertools.product(kills, wanted, [True, False]):
        shutil.rmtree("out")
        for path, content in sorted(files.items()):
            Path("out", path).parent.mkdir(parents=True, exist_ok=True)
            Path("out", path).mkdir() if content is False else Path("out", path).write_bytes(content)
        after = Crawl(name)
        if resumes:
            after.records, after.notes = list(records), dict(notes)
        after.run(ending, **new)
        assert everything() == wanted[ending], (files, notes, ending, resumes)
