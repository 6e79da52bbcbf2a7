"""The pages, titles and fields that a crawl of a manual must find, worked out from its files."""

import html
import re
from functools import cache
from typing import Any
from urllib.parse import urljoin, urlsplit

from .contestants import jobs
from .installs import DEBIAN

# The manuals are generated and regular. Patterns suffice, and share no parser with any contestant.
_HREF = re.compile(r'<a\s(?:[^>]*?\s)?href="([^"#]*)')
_TITLE = re.compile(r"<title>(.*?)</title>", re.DOTALL)


@cache
def titles(package: str) -> dict[str, str]:
    """Map the path of each page that links lead to from /index.html to its title."""
    found: dict[str, str] = {}
    pending = ["/index.html"]
    while pending:
        path = pending.pop()
        file = DEBIAN[package] / path.lstrip("/")
        if path in found or file.suffix != ".html" or not file.is_file():
            continue
        text = file.read_text(encoding="utf-8")
        title = _TITLE.search(text)
        found[path] = html.unescape(title[1]) if title else ""
        for href in set(_HREF.findall(text)):
            link = urlsplit(urljoin(path, html.unescape(href).strip()))
            if not link.scheme and not link.netloc:
                pending.append(link.path)
    return found


@cache
def fields(package: str) -> dict[str, dict[str, Any]]:
    """Map the path of each page to the fields that plain parsel extracts from it."""
    import parsel  # The command line works without it.

    texts = {
        path: (DEBIAN[package] / path.lstrip("/")).read_text(encoding="utf-8") for path in titles(package)
    }
    return {path: jobs.fields(parsel.Selector(text, type="html")) for path, text in texts.items()}
