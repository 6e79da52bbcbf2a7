"""The labelled pages, and their split into a training part and a held-out part."""

import gzip
import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList


@dataclass(frozen=True)
class Page:
    """One page, with the text that is its main content."""

    name: str
    url: str
    site: str
    kind: str
    text: str
    file: Path

    @property
    def body(self) -> bytes:
        stored = self.file.read_bytes()
        return gzip.decompress(stored) if self.file.suffix == ".gz" else stored

    @property
    def is_held_out(self) -> bool:
        """A third of the sites are held out whole, since the pages of one site share their layout."""
        return int(hashlib.sha256(self.site.encode()).hexdigest(), 16) % 3 == 0


def read_pages(folder: Path, *, held_out: bool) -> list[Page]:
    """`folder` has the labels in truth.jsonl.gz, and each page in pages/ID.html.gz."""
    suffixes = PublicSuffixList()
    pages = []
    with gzip.open(folder / "truth.jsonl.gz") as lines:
        for label in map(json.loads, lines):
            url = label["url"] if (label["url"] or "").startswith("http") else "https://unknown.example/"
            host = urlsplit(url).hostname or ""
            file = folder / "pages" / f"{label['id']}.html.gz"
            site = suffixes.privatesuffix(host) or host
            pages.append(Page(label["id"], url, site, label["type"], label["text"], file))
    return [page for page in pages if page.is_held_out == held_out]


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def overlap(found: Counter[str], true: Counter[str]) -> tuple[float, float, float]:
    """F1, precision and recall of the words that were found."""
    common = (found & true).total()
    if not common:
        return (0.0, 0.0, 0.0) if found or true else (1.0, 1.0, 1.0)
    precision, recall = common / found.total(), common / true.total()
    return 2 * precision * recall / (precision + recall), precision, recall
