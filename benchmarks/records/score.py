"""Gives the F1 of each field, for the sites that the rules were tuned on, for those held out and for all.

    python -m benchmarks.records.score DATA [--peer]

With --peer, trafilatura, extruct with price-parser, and autopager answer for each page in the same run.
"""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import trawl

from . import peers
from .dataset import SETS, Page, comparable, read_pages

FIELDS = ("title", "author", "published", "product", "price", "currency", "sku", "brand", "next_page")


def response(url: str, body: bytes) -> trawl.Response:
    return trawl.Response(url, headers={"Content-Type": "text/html; charset=utf-8"}, body=body)


class Score:
    """One library's answers for one set."""

    def __init__(self, method: str, extract: Callable[[str, bytes], object]) -> None:
        self.method = method
        self.extract = extract
        self.counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self.seconds: list[float] = []

    def add(self, page: Page) -> None:
        if not self.seconds:
            self.extract(page.url, page.body)  # The first call pays for imports.
        start = time.process_time()
        answer = self.extract(page.url, page.body)
        self.seconds.append(time.process_time() - start)
        found = {"next_page": answer} if self.method == "next_page" else dict(answer or {})
        found["product"] = None if answer is None else True
        for field, true in page.truth.items():
            value = found.get(field)
            is_right = value is not None and comparable(field, value) in [
                comparable(field, each) for each in true
            ]
            for part in ("all", "held out" if page.is_held_out else "tuned"):
                self.counts[field, part].update(
                    right=int(is_right), given=int(value is not None), labels=len(true[:1])
                )

    def f1(self, field: str, part: str) -> float:
        """None in place of a value lowers recall. A wrong value lowers precision too."""
        counts = self.counts[field, part]
        return 2 * counts["right"] / (counts["given"] + counts["labels"] or 1)

    def milliseconds(self) -> float:
        return 1000 * mean(self.seconds)


def report(data: Path, method: str, name: str, *, with_peer: bool) -> None:
    ours = Score(method, lambda url, body: getattr(response(url, body), method)())
    peer = Score(method, getattr(peers, method))
    parsing = Score("next_page", lambda url, body: response(url, body).document.tree)
    for page in read_pages(data, name, method):
        for score in (ours, parsing, peer) if with_peer else (ours, parsing):
            score.add(page)
    times = f"{ours.milliseconds():.1f} ms a page, of which {parsing.milliseconds():.1f} to parse it"
    print(
        f"{method}() on {name}: {times}"
        + (f"; the peer takes {peer.milliseconds():.1f}" if with_peer else "")
    )
    for field in FIELDS:
        if labels := ours.counts[field, "all"]["labels"]:
            scores = "  ".join(f"{part} {ours.f1(field, part):.3f}" for part in ("tuned", "held out", "all"))
            of_peer = f"  peer: held out {peer.f1(field, 'held out'):.3f}  all {peer.f1(field, 'all'):.3f}"
            print(f"  {field:10} {labels:5} labels  {scores}{of_peer if with_peer else ''}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with wcxb/, news/, shops/ and listings/")
    parser.add_argument("--peer", action="store_true", help="also score the other libraries")
    options = parser.parse_args()
    for method, names in SETS.items():
        for name in names:
            report(options.data, method, name, with_peer=options.peer)


if __name__ == "__main__":
    main()
