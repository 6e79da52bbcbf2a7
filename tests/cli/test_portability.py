"""A crawl needs nothing that only POSIX systems have."""

import json
import subprocess
import sys
from pathlib import Path

from web import page

# trio, asyncio and filelock choose their own system calls when they are imported, so they are imported first.
WITHOUT_POSIX = """
import asyncio, filelock, os, select, signal, sys, trio

for module in ("fcntl", "resource", "pwd", "grp", "termios"):
    sys.modules[module] = None
for name in ("pread", "pwrite", "fchmod", "geteuid", "getuid", "fork", "killpg", "setsid"):
    delattr(os, name)
del select.poll, signal.pause

import trawl._cli

sys.exit(trawl._cli.main())
"""


def without_posix(*arguments):
    command = [sys.executable, "-c", WITHOUT_POSIX, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=90)


def test_a_crawl_pauses_resumes_and_is_inspected_without_posix_modules(serve):
    server = serve({"/": page("home", "/a", "/con"), "/a": page("a", tail="Tea"), "/con": page("con")})
    crawl = ("site", server.url, "-o", "pages.jsonl", "-o", "pages.csv", "--markdown", "text", "--dev-cache")
    paused = without_posix(*crawl, "--host-delay", "0.5", "--max-time", "0.1")
    assert paused.returncode == 130, paused.stderr
    assert "is paused" in without_posix("status").stdout
    resumed = without_posix(*crawl)
    assert resumed.returncode == 0, resumed.stderr
    assert sorted(json.loads(line)["title"] for line in Path("pages.jsonl").read_text().splitlines()) == [
        "a",
        "con",
        "home",
    ]
    assert len(list(Path("text").rglob("*.md"))) == 3


def test_text_that_the_console_cannot_encode_is_escaped(serve, monkeypatch):
    server = serve({"/": page("home", "/gone")})
    without_posix("site", server.url, "--name", "thé")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert without_posix("status").stdout.startswith("th\\xe9 is finished")
