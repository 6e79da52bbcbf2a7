"""Count the answers of `css()` and `xpath()` that differ from lxml's, on HTML files in UTF-8.

python -m benchmarks.selector_changes FOLDER...
"""

import gzip
import sys
from pathlib import Path
from typing import Any

import trawl

CSS = [
    *("title::text", "h1", "h1::text", "h1 ::text", "h2::text", "h2 + p::text", "p::text", "code::text"),
    *("a::attr(href)", "img::attr(src)", "noscript img::attr(src)", "head > link::attr(href)", "nav a"),
    *("meta[name=description]::attr(content)", 'meta[property^="og:"]::attr(content)', "[id]::attr(id)"),
    *("li > a::text", "ul li:first-child a::attr(href)", "table > tr > td::text", "tbody td::text"),
    *("option[selected]::attr(selected)", "input::attr(name)", "svg::attr(class)"),
    *("div.content p::text, div.container p::text", 'script[type="application/ld+json"]::text'),
]
XPATHS = [
    *(
        "//h2/following-sibling::p[1]//text()",
        "//dt/following-sibling::dd[1]/text()",
        "normalize-space(//h1)",
    ),
    *("count(//div)", '//a[contains(@href,"http")]/@href', "(//p)[last()]/text()", "//span[@class]/text()"),
    *("//comment()", "//body//text()[normalize-space()]"),
]


def answers(page: Any) -> list[object]:
    rows = page.css("li")[:40]
    return [
        *(page.css(query).getall() for query in CSS),
        *(page.xpath(query).getall() for query in XPATHS),
        [(row.css("a::attr(href)").get(), row.xpath("string(.)").get(), row.attrib) for row in rows],
    ]


def changes(file: Path) -> list[bool]:
    body = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    headers = {"Content-Type": "text/html; charset=utf-8"}
    ours, theirs = (trawl.Response("https://a.example/", headers=headers, body=body) for _ in range(2))
    return [one != other for one, other in zip(answers(ours), answers(theirs.selector), strict=True)]


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        pages = [changes(file) for file in sorted(folder.rglob("*.html*"))]
        print(
            f"{folder}: {sum(map(sum, pages)):,} of {sum(map(len, pages)):,} answers differ, "
            f"on {sum(map(any, pages)):,} of {len(pages):,} pages"
        )
