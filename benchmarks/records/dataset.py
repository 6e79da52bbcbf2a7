"""The labelled pages, and when an answer counts as right.

Each folder has its pages in pages/ID.html.gz, and a JSON object a line in truth.jsonl.gz with `id` and `url`.
In news/, shops/ and listings/, its `truth` gives each field a list of right values. An empty list means that
None is right, and a field that is absent is not scored. In wcxb/, it has `type`, `title`, `author` and
`published` instead.
"""

import gzip
import hashlib
import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from urllib.parse import unquote, urlsplit

from publicsuffixlist import PublicSuffixList

SETS = {
    "metadata": ("wcxb", "bare", "news"),
    "product": ("shops", "wcxb", "bare"),
    "next_page": ("listings",),
}
_SCRIPT = re.compile(rb"<script\b.*?</script\s*>", re.I | re.S)


@dataclass(frozen=True)
class Page:
    url: str
    body: bytes
    truth: dict[str, list]
    is_held_out: bool


def read_pages(data: Path, name: str, method: str) -> Iterator[Page]:
    """The set `bare` is `wcxb` without its scripts, and so without JSON-LD."""
    folder = data / ("wcxb" if name == "bare" else name)
    suffixes = PublicSuffixList()
    with gzip.open(folder / "truth.jsonl.gz") as lines:
        for label in map(json.loads, lines):
            if truth := label.get("truth") or _wcxb_truth(label, method):
                body = gzip.decompress((folder / "pages" / f"{label['id']}.html.gz").read_bytes())
                host = urlsplit(label["url"]).hostname or ""
                site = suffixes.privatesuffix(host) or host
                # A third of the sites are held out whole, since the pages of one site share their layout.
                is_held_out = int(hashlib.sha256(site.encode()).hexdigest(), 16) % 3 == 0
                yield Page(
                    label["url"], _SCRIPT.sub(b"", body) if name == "bare" else body, truth, is_held_out
                )


def _wcxb_truth(label: dict, method: str) -> dict[str, list]:
    if method == "metadata":
        # A blank label often means only that nobody looked.
        return {field: [label[field]] for field in ("title", "author", "published") if label.get(field)}
    if label["type"] == "product":
        return {"product": [True]}
    # Only one article in four counts, so that they do not outweigh the listings.
    is_sampled = label["type"] == "article" and int(label["id"]) % 4 == 0
    return {"product": []} if is_sampled or label["type"] in ("listing", "collection") else {}


def comparable(field: str, value: object) -> object:
    """The value without what does not count, such as case, punctuation and the time of day."""
    text = str(value)
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())
    match field:
        case "title" | "brand":
            return "".join(words)
        case "author":
            return set(words) - {"and", "und", "by", "von"}
        case "published":
            return text[:10]
        case "price":
            return Decimal(text)
        case "next_page":
            return unquote(text.partition("#")[0])
    return value
