"""What a contestant extracts from a page. All run this same code, each on its own library's selectors."""

import os
from collections.abc import Callable
from typing import Any

ROWS = 20


def title(page: Any) -> dict[str, Any]:
    return {"title": page.css("title::text").get()}


def fields(page: Any) -> dict[str, Any]:
    """Ten fields, and three more from each of the first rows of the page's tables and lists."""
    return {
        "title": page.css("title::text").get(),
        "heading": page.xpath("(//h1 | //h2)[1]/text()").get(),
        "next": page.css('link[rel="next"]::attr(href)').get(),
        "previous": page.xpath('//link[@rel="prev"]/@href').get(),
        "generator": page.css('meta[name="generator"]::attr(content)').get(),
        "summary": page.xpath("(//p)[1]//text()[normalize-space()]").getall(),
        "sections": page.css("h3::text").getall(),
        "note": page.css("div.note p::text").get(),
        "columns": page.xpath("//table//th//text()").getall(),
        "external": page.css("a.ulink::attr(href), a.external::attr(href)").getall(),
        "rows": [
            {
                "name": row.css("a::text").get(),
                "link": row.css("a::attr(href)").get(),
                "code": row.xpath(".//code//text()").get(),
            }
            for row in page.css("td, li, dt")[:ROWS]
        ],
    }


JOBS: dict[str, Callable[[Any], dict[str, Any]]] = {"title": title, "fields": fields}
extract = JOBS[os.environ.get("BENCH_JOB", "title")]
