"""A real process, killed at any moment, loses nothing and repeats nothing."""

import csv
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from fastwarc.warc import ArchiveIterator
from web import Answer, cli, command, page, wait_until

SOAK = bool(os.environ.get("TRAWL_SOAK"))
KILLS, PAGES = (100, 6000) if SOAK else (12, 800)
OUTPUTS = [part for kind in ("jsonl", "json", "csv", "xml") for part in ("-o", f"items.{kind}")]
SPIDER = """
import os, trawl

class Titles(trawl.Spider):
    def parse(self, response):
        if response.url.endswith("/poison"):
            os.kill(os.getpid(), 9)
        yield {"title": response.css("title::text").get()}
        yield response.follow_all()
"""


def tree(count):
    links = {n: [f"/{child}" for child in range(4 * n + 1, min(count, 4 * n + 5))] for n in range(count)}
    return {f"/{n}": Answer(page(f"page {n}", *links[n], "/0"), delay=0.004) for n in range(count)}


def state(*place):
    found = cli("status", "--json", *place)
    return json.loads(found.stdout)["state"] if found.returncode == 0 else None


def kill_again_and_again(server, arguments, kills, pages):
    """Kills fall in start-up, mid-crawl and the final write. Returns how many hit a living process."""
    chance, landed = random.Random(kills), 0
    for number in range(kills):
        before, left = len(server.hits), pages - len(set(server.fetched))
        with subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL) as process:
            if number >= kills * 5 // 6:
                # The whole-document outputs are written under a temporary name, after the last page.
                wait_until(
                    lambda: (
                        process.poll() is not None
                        or any(Path().glob(".items.*.part"))
                        or Path("items.json").exists()
                    )
                )
                time.sleep(chance.uniform(0, 0.004))
            elif number % 4 == 0:
                wait_until(Path("state").exists if number == 0 else lambda: True)
                time.sleep(chance.uniform(0, 0.02 if number == 0 else 0.6))
            else:
                goal = before + chance.randint(1, max(1, min(left // 3, 2 * pages // kills)))
                wait_until(lambda goal=goal: len(server.hits) >= goal or process.poll() is not None)
            process.kill()
        landed += process.returncode == -signal.SIGKILL
        if number >= kills * 5 // 6:
            if state("--crawl-dir", "state") == "finished":
                return landed
            for path in [*Path().glob(".items.*.part"), Path("items.json")]:
                path.unlink(missing_ok=True)
    assert cli(*arguments).returncode == 0
    return landed


@pytest.mark.soak
def test_every_format_has_every_item_once_after_many_kills(serve):
    server = serve(tree(PAGES))
    Path("spider.py").write_text(SPIDER)
    arguments = ["run", "spider.py", "-a", f"start_urls={server.url}/0", "--crawl-dir", "state", *OUTPUTS]
    landed = kill_again_and_again(server, arguments, KILLS, PAGES)
    with open("items.csv", newline="") as file:
        found = {
            "jsonl": [json.loads(line)["title"] for line in Path("items.jsonl").read_text().splitlines()],
            "json": [item["title"] for item in json.loads(Path("items.json").read_text())],
            "csv": [row["title"] for row in csv.DictReader(file)],
            "xml": [title.text for title in ElementTree.parse("items.xml").iter("title")],
        }
    expected = sorted(f"page {n}" for n in range(PAGES))
    assert {kind: sorted(titles) == expected for kind, titles in found.items()} == dict.fromkeys(found, True)
    print(f"{landed} kills, {len(server.fetched) - PAGES} pages fetched again")
    assert landed >= KILLS * 5 // 6
    assert len(server.fetched) - PAGES <= landed * 4 * 16


def test_a_killed_query_writes_each_result_once(serve):
    server = serve(tree(400))
    expression = f"url('{server.url}/0')///url(//a/@href)//title/text()"
    assert (
        kill_again_and_again(
            server, ["query", expression, "--depth", "9", "--crawl-dir", "state", *OUTPUTS], 6, 400
        )
        > 4
    )
    found = [json.loads(line) for line in Path("items.jsonl").read_text().splitlines()]
    assert sorted(found) == sorted(f"page {n}" for n in range(1, 400))


def test_a_kill_loses_no_change_and_leaves_the_archive_valid(serve):
    server = serve(routes := tree(400))
    arguments = ["site", f"{server.url}/0", "--scope", "host", "--crawl-dir", "state", "--changes"]
    arguments += ["--warc", "site.warc.gz", "--markdown", "text"]
    assert cli(*arguments).returncode == 0
    for n in range(200, 399):
        routes[f"/{n}"] = Answer(page(f"edited {n}"), delay=0.004)
    routes["/99"] = page("page 99", "/397", "/398")
    server.hits.clear()
    assert kill_again_and_again(server, [*arguments, *OUTPUTS], 6, 399) > 4
    found = sorted(
        (int(item["url"].rpartition("/")[2]), item["change"])
        for item in json.loads(Path("items.json").read_text())
    )
    assert found == [(99, "changed"), *((n, "changed") for n in range(200, 399)), (399, "removed")]
    with open("site.warc.gz", "rb") as file:
        assert [record.verify_block_digest() for record in ArchiveIterator(file, parse_http=False)] == [
            True
        ] * 399
    assert len(list(Path("text").rglob("*.md"))) == 399


def test_a_page_that_kills_the_process_is_set_aside(serve):
    server = serve({"/": page("home", "/a", "/poison", "/b"), "*": page("leaf")})
    Path("spider.py").write_text(SPIDER)
    arguments = ["run", "spider.py", "-a", f"start_urls={server.url}", "-o", "items.jsonl"]
    runs = [cli(*arguments) for _ in range(6)]
    assert [run.returncode for run in runs] == [-signal.SIGKILL] * 5 + [1]
    assert f"1 failed (crashed), first {server.url}/poison" in runs[-1].stderr
    assert len(Path("items.jsonl").read_text().splitlines()) == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_pauses_and_the_same_command_resumes(serve, number):
    server = serve(tree(300))
    Path("spider.py").write_text(SPIDER)
    arguments = ["run", "spider.py", "-a", f"start_urls={server.url}/0", "--host-delay", "0.003"]
    with subprocess.Popen(
        command(*arguments), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        wait_until(lambda: len(server.hits) > 20)
        process.send_signal(number)
        printed, said = process.communicate()
    assert process.returncode == 130
    assert "The same command resumes" in said
    resumed = cli(*arguments)
    assert resumed.returncode == 0
    assert "Resuming the crawl in .trawl/titles" in resumed.stderr
    lines = (printed + resumed.stdout).splitlines()
    assert len(lines) == len(set(lines)) == len(server.fetched) == 300


def test_a_second_signal_cancels_the_fetches(serve):
    server = serve({"/": [Answer(delay=60), page("home")]})
    with subprocess.Popen(command("site", server.url), stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: server.fetched)
        process.send_signal(signal.SIGINT)
        assert "Pausing" in process.stderr.readline()
        assert state() == "running"
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130
    assert state() == "paused"
    assert json.loads(cli("site", server.url).stdout)["title"] == "home"
