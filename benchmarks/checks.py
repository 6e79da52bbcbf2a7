"""Proof that a contestant did the whole job."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from urllib.parse import urldefrag

from .errors import BenchmarkError
from .servers.common import Hit


def each_once(what: str, urls: Iterable[str], expected: Collection[str], *, repeats: bool = False) -> None:
    counts = Counter(urls)
    faults = {
        "missing": [url for url in expected if url not in counts],
        "unexpected": [url for url in counts if url not in expected],
        "repeated": [] if repeats else [url for url, count in counts.items() if count > 1],
    }
    if found := [f"{len(some)} {fault}, such as {some[0]}" for fault, some in faults.items() if some]:
        raise BenchmarkError(f"{what}, of {len(expected)} pages: {'; '.join(found)}")


def served(
    hits: Iterable[Hit],
    expected: Collection[str],
    *,
    status: int = 200,
    encoding: str | None = None,
    repeats: bool = False,
) -> None:
    pages = [hit for hit in hits if hit.is_page and hit.status == status]
    each_once(f"The server's {status} responses", (hit.url for hit in pages), expected, repeats=repeats)
    if encoding and any(hit.encoding != encoding for hit in pages):
        raise BenchmarkError(f"Some pages were fetched without {encoding}")


def items(
    file: Path, expected: Mapping[str, str], *, repeats: bool = False, ignore: Collection[str] = ()
) -> None:
    """The file must hold each expected URL, with its title."""
    try:
        with file.open(encoding="utf-8") as lines:
            rows = [(urldefrag(item["url"]).url, item["title"]) for item in map(json.loads, lines)]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BenchmarkError(f"{file.name} is not JSON Lines of url and title: {error!r}") from error
    rows = [(url, title) for url, title in rows if url not in ignore]
    each_once(file.name, (url for url, _ in rows), expected, repeats=repeats)
    for url, title in rows:
        if str(title).split() != expected[url].split():
            raise BenchmarkError(f"{url} has the title {expected[url]!r}, but {file.name} says {title!r}")


def fields(file: Path, expected: Mapping[str, Mapping[str, object]]) -> None:
    """Each item in the file must have exactly the expected fields for its URL."""
    with file.open(encoding="utf-8") as lines:
        for item in map(json.loads, lines):
            url = urldefrag(item["url"]).url
            for name, value in expected[url].items():
                if item.get(name) != value:
                    raise BenchmarkError(f"parsel reads {name} of {url} as {value!r}, not {item.get(name)!r}")
