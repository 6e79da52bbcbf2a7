"""Scores `Response.markdown()` on the held-out pages, by the overlap of its words with the true text.

    python -m benchmarks.text.score DATA [--peer] [--training]

With --peer, trafilatura is scored on each page in the same run. It must be installed.
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

import trawl
from trawl._page.text import Section, plain_text

from .dataset import Page, overlap, read_pages, words


def by_trawl(page: Page, body: bytes) -> tuple[str, float]:
    """The text, and the CPU seconds from the page's bytes to its Markdown."""
    start = time.process_time()
    markdown = trawl.Response(page.url, headers={"Content-Type": "text/html"}, body=body).markdown()
    took = time.process_time() - start
    return plain_text([Section(0, "", "", markdown)]), took


def by_trafilatura(page: Page, body: bytes) -> tuple[str, float]:
    import trafilatura

    start = time.process_time()
    text = trafilatura.extract(body, include_comments=False)
    return text or "", time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with truth.jsonl.gz and pages/")
    parser.add_argument("--peer", action="store_true", help="also score trafilatura")
    parser.add_argument("--training", action="store_true", help="score the pages that the model learnt from")
    options = parser.parse_args()
    extractors = {"trawl": by_trawl, "trafilatura": by_trafilatura} if options.peer else {"trawl": by_trawl}
    rows = defaultdict(list)
    for page in read_pages(options.data, held_out=not options.training):
        body, true = page.body, Counter(words(page.text))
        for name, extract in extractors.items():
            text, seconds = extract(page, body)
            row = (*overlap(Counter(words(text)), true), seconds * 1000)
            rows[page.kind, name].append(row)
            rows["all", name].append(row)
    print(f"{'kind':14} {'extractor':12} pages     F1  precision  recall  ms a page")
    for (kind, name), scores in sorted(rows.items()):
        f1, precision, recall, ms = map(mean, zip(*scores, strict=True))
        print(f"{kind:14} {name:12} {len(scores):5}  {f1:.3f}  {precision:9.3f}  {recall:6.3f}  {ms:9.1f}")


if __name__ == "__main__":
    main()
