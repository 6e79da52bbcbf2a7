"""A site crawl's own reasons not to trust a crawl."""

from __future__ import annotations

import json
from collections.abc import Iterator

import attrs

from .._core import urls
from .._store.history.pages import rewritten_pages
from .._store.reader import CrawlReader
from . import unread_documents
from .duplicates import content_key
from .history import PageHistory, sections_of
from .options import SiteOptions
from .text import is_blank

_FEWEST_TO_TELL = 5
_LOOK = "Look at the site, and run the crawl again or run trawl accept."


@attrs.define
class _Group:
    """The changed pages that now have one title, or one content."""

    url: str
    first_before: str | None
    size: int = 0
    differed_before: bool = False


def site_faults(reader: CrawlReader, options: SiteOptions) -> Iterator[str]:
    counts = reader.counts()
    if options.gives_text:
        yield from unread_documents.faults(reader)
    if _are_many(counts.changes.get("changed", 0), counts.found):
        yield from _stand_in_pages(reader, counts.found)


def _stand_in_pages(reader: CrawlReader, pages: int) -> Iterator[str]:
    """A notice or a login form in place of many pages has the right status, and keeps the count right."""
    groups: dict[tuple[str, str | None], _Group] = {}
    emptied = _Group("", None)
    for old_text, new_text in rewritten_pages(reader.db):
        old: PageHistory = json.loads(old_text)
        new: PageHistory = json.loads(new_text)
        if _has_text(old) and "text" in new and not _has_text(new):
            emptied.url = emptied.url or new["url"]
            emptied.size += 1
        aspects = (("title", old["title"], new["title"]), ("content", content_key(old), content_key(new)))
        for aspect, before, now in aspects:
            if now and now != before:
                group = groups.setdefault((aspect, now), _Group(new["url"], before))
                group.size += 1
                group.differed_before |= before != group.first_before

    if emptied.size > pages / 2:
        yield (
            f"{emptied.size:,} of {pages:,} pages have lost their text, such as {urls.shown(emptied.url)}. "
            f"If scripts write it now, pass --render. {_LOOK}"
        )
        return
    for (aspect, _), group in groups.items():
        # Pages whose text a template hides all have one content, so it takes more of those to tell.
        are_many = _are_many(group.size, pages) if aspect == "title" else group.size > pages / 2
        if group.differed_before and are_many:
            yield (
                f"{group.size:,} of {pages:,} pages now have the same {aspect}, as a notice or a login form "
                f"would, such as {urls.shown(group.url)}. {_LOOK}"
            )
            return


def _are_many(count: int, pages: int) -> bool:
    """A fifth of a shop's pages may well say "sold out", and so may a few pages of a small site."""
    return count > pages / 2 or (count > pages / 4 and count >= _FEWEST_TO_TELL)


def _has_text(history: PageHistory) -> bool:
    return not is_blank(sections_of(history))
