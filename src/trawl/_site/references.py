"""Every URL that a page or a style sheet refers to."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import turbohtml

from .._core import urls
from .._page.decoding import decode_text
from .._page.document import Document
from .._page.links import srcset_candidates
from .._page.response import Response
from .css_urls import css_urls
from .lazy_images import lazy_images

MALFORMED = "malformed"


class Reference(NamedTuple):
    """A URL that a document refers to.

    `url` is absolute, with its fragment and without credentials. `kind` is link, canonical, hreflang, image,
    script, stylesheet, font, media, manifest or preload. If the URL is not valid, `kind` is `MALFORMED` and
    `url` is the text as it was written.
    """

    url: str
    kind: str
    needed: bool  # A browser loads it to show the page.


# A reference whose URL is still as the document wrote it.
_Written: TypeAlias = tuple[str, str, bool]

# The attributes of each element that name something to load, with its kind.
_RESOURCES: dict[str, dict[str, str]] = {
    "img": {"src": "image"},
    "script": {"src": "script"},
    "video": {"poster": "image", "src": "media"},
    "object": {"data": "media"},
    **{tag: {"src": "media"} for tag in ("audio", "source", "track", "embed")},
}
_OTHER_TAGS = ("input", "link", "meta", "style", "frame", "iframe", "image", "use")
# Relations that are not here are left out. Some, such as preconnect, name only an origin, and others, such
# as pingback, name an endpoint that does not answer a GET.
_RELATIONS = {
    "stylesheet": ("stylesheet", True),
    "modulepreload": ("script", True),
    "preload": ("preload", True),
    "icon": ("image", True),
    "apple-touch-icon": ("image", False),
    "apple-touch-icon-precomposed": ("image", False),
    "mask-icon": ("image", False),
    "manifest": ("manifest", True),
    "canonical": ("canonical", False),
    "prefetch": ("preload", False),
    "alternate": ("link", False),
    "next": ("link", False),
    "prev": ("link", False),
}
_PRELOADED_KINDS = {"style": "stylesheet", "script": "script", "font": "font", "image": "image"}
_PREVIEW_IMAGES = ("og:image", "og:image:url", "og:image:secure_url", "twitter:image", "twitter:image:src")
_OTHER_SCHEME = re.compile(r"\s*(?!https?:)[a-z][a-z0-9+.-]*:", re.I)
_CHARSET_RULE = re.compile(rb'@charset "([\w.:-]{1,40})";')


def page_references(document: Document) -> list[Reference]:
    """What an HTML page refers to on the web, without repeats. One URL may come with several kinds."""
    written: list[_Written] = [(href, "link", False) for href in document.hrefs(with_embedded=False)]
    for element in document.tree.iter_elements((*_RESOURCES, *_OTHER_TAGS)):
        written += _of_element(element)
    for element in document.tree.select("[style]"):
        written += _of_css(element.attr("style") or "")
    for element in document.tree.select("[background]:is(body, table, tr, td, th)"):
        if source := element.attr("background"):
            written.append((source, "image", True))
    written += ((source, "image", True) for source in lazy_images(document))
    return _resolved(written, document.base, document.encoding)


def style_sheet_references(response: Response) -> list[Reference]:
    """What a style sheet refers to on the web, without repeats."""
    content_type = response.headers.get("content-type") or "text/css"
    if "charset" not in content_type.lower() and (rule := _CHARSET_RULE.match(response.body)):
        content_type = f"text/css; charset={rule[1].decode()}"
    _, css = decode_text(content_type, response.body)
    return _resolved(_of_css(css), response.url, "utf-8")


def _of_element(element: turbohtml.Element) -> Iterator[_Written]:
    tag = element.tag
    for attribute, kind in _RESOURCES.get(tag, {}).items():
        if source := element.attr(attribute):
            yield source, kind, True
    if tag in ("img", "source"):
        yield from _of_srcset(element.attr("srcset"))
    elif tag == "link":
        yield from _of_link(element)
    elif tag == "style":
        if _keyword(element, "type") in ("", "text/css"):
            yield from _of_css(element.text)
    elif tag == "meta":
        is_preview = (_keyword(element, "property") or _keyword(element, "name")) in _PREVIEW_IMAGES
        if is_preview and (source := element.attr("content")):
            yield source, "image", False
    elif tag == "input":
        if _keyword(element, "type") == "image" and (source := element.attr("src")):
            yield source, "image", True
    elif tag in ("frame", "iframe"):
        if source := element.attr("src"):
            yield source, "link", True
    elif tag in ("image", "use"):
        source = element.attr("href") or element.attr("xlink:href")
        if source and _names_a_file(source):
            yield source, "image", True


def _of_link(element: turbohtml.Element) -> Iterator[_Written]:
    relations = _keyword(element, "rel").split()
    if "preload" in relations:
        yield from _of_srcset(element.attr("imagesrcset"))
    relation = next((each for each in _RELATIONS if each in relations), None)
    if relation is None or not (href := element.attr("href")):
        return
    kind, needed = _RELATIONS[relation]
    if kind == "preload":
        kind = _PRELOADED_KINDS.get(_keyword(element, "as"), kind)
    elif relation == "alternate" and element.attr("hreflang") is not None:
        kind = "hreflang"
    yield href, kind, needed


def _of_srcset(srcset: str | None) -> Iterator[_Written]:
    return ((address, "image", True) for address, _ in srcset_candidates(srcset))


def _of_css(css: str) -> Iterator[_Written]:
    return ((url, kind, True) for url, kind in css_urls(css) if _names_a_file(url))


def _names_a_file(url: str) -> bool:
    """In CSS and SVG, an empty URL loads nothing, and a fragment alone names an element of the page."""
    return url.strip()[:1] not in ("", "#")


def _keyword(element: turbohtml.Element, attribute: str) -> str:
    return (element.attr(attribute) or "").strip().lower()


def _resolved(written: Iterable[_Written], base: str, encoding: str) -> list[Reference]:
    found: dict[Reference, None] = {}
    for href, kind, needed in dict.fromkeys(written):
        if url := urls.resolve(href, base, encoding):
            _, mark, fragment = url.partition("#")
            found[Reference(urls.bare(url) + mark + fragment, kind, needed)] = None
        elif not _OTHER_SCHEME.match(href):
            found[Reference(urls.shown(href), MALFORMED, False)] = None
    return list(found)
