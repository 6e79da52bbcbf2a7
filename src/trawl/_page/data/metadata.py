"""What a page says about itself, such as its headline, its author and its dates."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..document import Document
from .articles import own_items
from .authors import find_author
from .declarations import Item
from .page_dates import PageDates
from .subject import Subject

# The names of meta elements, with the most trusted first.
_DESCRIPTION = ("description", "og:description", "twitter:description", "dc.description")
_IMAGE = ("og:image", "og:image:url", "og:image:secure_url", "twitter:image", "twitter:image:src")


def page_metadata(document: Document) -> dict[str, str | None]:
    """Each value is None if the page does not give it. Dates are in ISO 8601."""
    subject = Subject(document)
    declared, dates = subject.declared, PageDates(subject)
    linked = own_items(subject, declared.json_ld)

    def items() -> Iterator[Item]:
        """Microdata is read only if JSON-LD does not answer."""
        yield from linked
        yield from own_items(subject, subject.microdata)

    return {
        "title": subject.headline.text,
        "author": find_author(subject, items()),
        "published": dates.published(items()),
        "modified": dates.modified(items()),
        "description": _first(declared.meta(*_DESCRIPTION))
        or _first(declared.first(item, "description") for item in items()),
        "lang": subject.lang,
        "canonical": declared.canonical,
        "site_name": subject.site.name(document.title),
        "image": _first(map(document.resolve, declared.meta(*_IMAGE)))
        or _first(map(declared.image, items())),
    }


def _first(values: Iterable[str | None]) -> str | None:
    return next(filter(None, values), None)
