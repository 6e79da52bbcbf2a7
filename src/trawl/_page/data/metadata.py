"""What a page says about itself: its description, language, canonical URL, author and dates."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ..document import Document, collapsed
from .dates import parse_date
from .json_ld import listed, read_json_ld

# The names of meta elements, with the most trusted first.
_DESCRIPTION = ("description", "og:description", "twitter:description", "dc.description")
_LANGUAGE = ("content-language", "dc.language", "og:locale")
_AUTHOR = ("author", "article:author", "dc.creator", "dcterms.creator", "citation_author")
_PUBLISHED = (
    "article:published_time",
    "datepublished",
    "dcterms.issued",
    "dc.date.issued",
    "citation_publication_date",
    "dcterms.created",
    "dc.date",
    "pubdate",
    "date",
)
_MODIFIED = ("article:modified_time", "datemodified", "og:updated_time", "dcterms.modified", "last-modified")

_PUBLISHED_ELEMENTS = (
    "[itemprop~=datePublished]",
    "time[pubdate], time.published, time.dt-published, time.entry-date",
    ":is(article, main) time[datetime]:not(.updated, .dt-updated, [itemprop~=dateModified])",
)
_MODIFIED_ELEMENTS = ("[itemprop~=dateModified]", "time.updated, time.dt-updated")
_AUTHOR_ELEMENTS = ("[itemprop~=author] [itemprop~=name]", "[itemprop~=author]", "a[rel~=author]")
_LONGEST_NAME = 200


def page_metadata(document: Document) -> dict[str, str | None]:
    """Each value is None if the page does not give it. Dates are in ISO 8601."""
    meta = _meta_elements(document)
    things = list(_linked_data(document))

    def from_meta(names: Iterable[str]) -> list[str]:
        return [meta[name] for name in names if name in meta]

    def from_linked_data(key: str) -> list[str]:
        return [thing[key] for thing in things if isinstance(thing.get(key), str)]

    def date_of(names: Iterable[str], key: str, selectors: Iterable[str]) -> str | None:
        declared = _first(map(_iso_date, from_linked_data(key) + from_meta(names)))
        return declared or _first(map(_iso_date, _element_values(document, selectors)))

    html = document.tree.select_one("html")
    languages = [html.attr("lang"), html.attr("xml:lang")] if html is not None else []
    canonical = document.tree.select_one("link[rel~=canonical i][href]")
    author = _first_name([*_authors(things), *from_meta(_AUTHOR)])
    return {
        "description": _first(from_meta(_DESCRIPTION) + from_linked_data("description")),
        "lang": _first([*languages, *(each.replace("_", "-") for each in from_meta(_LANGUAGE))]),
        "canonical": None if canonical is None else document.resolve(canonical.attr("href") or ""),
        "author": author or _first_name(_element_values(document, _AUTHOR_ELEMENTS)),
        "published": date_of(_PUBLISHED, "datePublished", _PUBLISHED_ELEMENTS),
        "modified": date_of(_MODIFIED, "dateModified", _MODIFIED_ELEMENTS),
    }


def _first(values: Iterable[str | None]) -> str | None:
    """The first value that is not blank. JSON can hold half a surrogate pair, which no file can."""
    text = next(filter(None, (collapsed(value or "") for value in values)), None)
    return text and text.encode(errors="replace").decode()


def _meta_elements(document: Document) -> dict[str, str]:
    found: dict[str, str] = {}
    for element in document.tree.iter_elements("meta"):
        if content := (element.attr("content") or "").strip():
            for attribute in ("name", "property", "http-equiv", "itemprop"):
                if name := element.attr(attribute):
                    found.setdefault(name.strip().lower(), content)
    return found


def _element_values(document: Document, selectors: Iterable[str]) -> Iterator[str]:
    for selector in selectors:
        if (element := document.tree.select_one(selector)) is not None:
            yield element.attr("datetime") or element.attr("content") or element.text


def _linked_data(document: Document) -> Iterator[dict[str, Any]]:
    """The top-level objects of the page's JSON-LD. Nested ones describe other things, such as reviews."""
    for item in read_json_ld(document).items:
        yield item
        if isinstance(item.get("mainEntity"), dict):
            yield item["mainEntity"]


def _authors(things: list[dict[str, Any]]) -> Iterator[str]:
    """For each object, the names of its authors. An author may be a reference to another object."""
    names_by_id = {thing["@id"]: thing.get("name") for thing in things if isinstance(thing.get("@id"), str)}
    for thing in things:
        names = (
            author.get("name") or names_by_id.get(str(author.get("@id")))
            if isinstance(author, dict)
            else author
            for author in listed(thing.get("author"))
        )
        yield ", ".join(name for name in names if isinstance(name, str) and _is_name(name))


def _first_name(values: Iterable[str]) -> str | None:
    return _first(value for value in values if _is_name(value))


def _is_name(text: str) -> bool:
    """Pages also put a profile's URL or a whole biography where the author's name belongs."""
    return 0 < len(collapsed(text)) <= _LONGEST_NAME and "://" not in text


def _iso_date(written: str) -> str | None:
    found = parse_date(written)
    return None if found is None else found.isoformat()
