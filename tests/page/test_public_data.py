"""The WHATWG URL tests and Google's robots.txt tests, which belong to others and are not kept here.

TRAWL_PUBLIC_DATA names a folder that holds urltestdata.json and robots_cases.json.
"""

import json
import os
from pathlib import Path

import pytest

from trawl._core.urls import resolve
from trawl._fetch.robots_txt import RobotsRules, identity

FOLDER = Path(
    os.environ.get("TRAWL_PUBLIC_DATA") or Path(__file__).resolve().parents[3] / "shared/public-data"
)


def cases(name):
    if not (FOLDER / name).exists():
        pytest.skip(f"{name} is absent")
    return [case for case in json.loads((FOLDER / name).read_bytes()) if isinstance(case, dict)]


def test_urls_resolve_as_the_standard_says_and_only_to_http():
    found = cases("urltestdata.json")
    wanted = [case["href"] if case.get("protocol") in ("http:", "https:") else None for case in found]
    print(f"{len(found)} cases, {sum(map(bool, wanted))} of them valid http(s) URLs")
    assert [resolve(case["input"], case["base"]) for case in found] == wanted


def test_robots_txt_is_read_nearly_as_google_reads_it():
    found = cases("robots_cases.json")
    verdicts = [RobotsRules(c["robots"].encode()).allows(c["url"], identity(c["agent"])) for c in found]
    agreed = sum(verdict == case["allowed"] for verdict, case in zip(verdicts, found, strict=True))
    print(f"{agreed} of {len(found)}")
    assert agreed >= 511
