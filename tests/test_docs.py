"""The examples in the README and the manual run, each page's in order and in one folder.

A block that starts with "# name.py" or "# name.toml" is saved under that name, and any other python block is
run. In a console block, each line after "$ " is run, and must exit with 0 unless it ends in "# exits with N".
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from web import cli

import trawl
from trawl._cli.demo_site import serving

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|toml|console)\n(.*?)^```$", re.M | re.S)
STORE = "postgresql://crawler@db.example/crawls"


@pytest.mark.parametrize(
    "path",
    [path for path in PAGES if BLOCK.search(path.read_text())],
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_the_examples_run(path, request):
    text = path.read_text()
    if "--render" in "".join(body for _, body in BLOCK.findall(text)) and not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    if STORE in text:
        text = text.replace(STORE, request.getfixturevalue("postgres").url)
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with serving() as origin:
        for kind, body in BLOCK.findall(
            re.sub(r"https://demo\.example|http://127\.0\.0\.1:8000", origin, text)
        ):
            if kind != "console":
                name = re.match(r"# ([\w/]+\.(?:py|toml))\n", body)
                saved = Path(name[1] if name else "example.py")
                saved.parent.mkdir(exist_ok=True)
                saved.write_text(body)
                lines = [] if name else ["python example.py"]
            else:
                lines = [line[2:] for line in body.splitlines() if line.startswith("$ ")]
            for line in lines:
                done = subprocess.run(
                    line, shell=True, env=environment, capture_output=True, text=True, timeout=90
                )
                wanted = re.search(r"# exits with (\d+)$", line)
                assert done.returncode == (int(wanted[1]) if wanted else 0), (
                    f"{body}\n{done.stdout}{done.stderr}"
                )


def test_links_between_pages_lead_somewhere():
    for path in PAGES:
        for target, anchor in re.findall(r"\]\(([\w./-]+\.(?:md|svg))(?:#([\w-]+))?\)", path.read_text()):
            headings = re.findall(r"^#+ (.*)", (path.parent / target).read_text(), re.M)
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert not anchor or anchor in anchors, f"{path.name} links to {target}#{anchor}"


def test_the_references_name_every_public_name_and_flag():
    api, commands = ((ROOT / "docs/reference" / name).read_text() for name in ("api.md", "command-line.md"))
    assert [
        name for name in [*trawl.__all__, *trawl.CrawlConfig.__annotations__] if f"`{name}" not in api
    ] == []
    names = re.findall(r"^    (\w+)", cli("--help").stdout, re.M)
    flags = {
        flag
        for name in names
        for flag in re.findall(r"--(?!no-|help)[a-z-]+[a-z]\b", cli(name, "--help").stdout)
    }
    assert len(names) == 16
    assert [flag for flag in flags if flag not in commands] == []
