"""A page's headline, and the heading that shows it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import Element

from .declarations import Declarations, has_type
from .shown import shown_text
from .site import SEPARATOR, Site
from .teasers import target_of
from .wording import LONGEST, letters, likeness, unescaped, words

_BAR = re.compile(r" \| ")
_TITLE_ELEMENTS = "h2, h3, h4, [class*=title], [class*=name], [id*=title], [itemprop=name]"
_UNLIKE = 0.2  # A heading that is less like the page's title than this is about something else.
_ALIKE = 0.4  # With an h1 this like it, lesser headings are not looked at.
_LEAST_LIKENESS = {"h1": 0.0, "h2": 0.8, "h3": 0.9}
_PERMALINK_SIGNS = " ¶§🔗"
_MOST_HEADINGS = 20
_LONGEST_HEADLINE = 300


class Headline(NamedTuple):
    """Either is None if the page lacks it."""

    text: str | None
    element: Element | None


class _Heading(NamedTuple):
    element: Element
    text: str
    likeness: float


def find_headline(declared: Declarations, site: Site) -> Headline:
    written = _declared_titles(declared)
    titles = [title for title in map(site.removed_from, written) if words(title) and not site.is_named(title)]
    heading = _best_heading(declared, titles, site)
    if heading is not None and (not titles or _is_believable(heading, declared, written)):
        text = site.removed_from(heading.text)
        return Headline(
            _declared_form(declared, heading, titles) or _BAR.split(text)[0] or heading.text, heading.element
        )
    if not titles:
        return Headline(next(iter(written), None), None)
    title = _main_part(titles[0], is_cut=titles[0] not in written)
    return Headline(title, _element_with(declared, title) or (heading and heading.element))


def _declared_titles(declared: Declarations) -> list[str]:
    article = next((item for item in declared.json_ld if "headline" in item), {})
    is_teaser = declared.is_of_this_page(article) is False
    titles = [
        *declared.meta("citation_title")[:1],
        None if is_teaser else declared.first(article, "headline"),
        *declared.meta("og:title", "twitter:title")[:2],
        unescaped((declared.document.title or "")[:LONGEST]),
    ]
    return [title[:LONGEST] for title in dict.fromkeys(titles) if title]


def _is_believable(heading: _Heading, declared: Declarations, written: list[str]) -> bool:
    """A heading that is unlike the title may be a dialog's. But a simple site gives every page one title."""
    if heading.likeness >= _UNLIKE:
        return True
    if len(declared.document.tree.find_all("h1", limit=2)) > 1:
        return False
    may_be_a_sites_name = len(written) == 1 and len(words(SEPARATOR.split(written[0])[0])) <= 4
    return may_be_a_sites_name or heading.element.closest("article") is not None


def _declared_form(declared: Declarations, heading: _Heading, titles: list[str]) -> str | None:
    """The declared title, if the heading is only that with a kicker, a count or a date in an element.

    A newsroom keeps the headline apart from the title for search, so there the declared one comes first.
    """
    shown = letters(heading.text)
    is_news = any(has_type(item, "NewsArticle") for item in declared.json_ld)
    is_declared = shown in map(letters, titles)
    has_parts = next(heading.element.iter_elements(), None) is not None
    for title in titles[:1] if is_news or is_declared else titles:
        if letters(title) == shown:
            return None
        is_most_of_it = letters(title) in shown and len(title) > 0.6 * len(heading.text)
        if is_most_of_it and has_parts and (is_news or not is_declared):
            return title
    return titles[0] if is_news and titles and not is_declared else None


def _main_part(title: str, *, is_cut: bool) -> str:
    """A title without a short last part, which is the site's name although the page does not say so."""
    parts = SEPARATOR.split(title)
    rest = "".join(parts[:-2])
    if not is_cut and len(words(parts[-1])) <= 4 and len(rest) > len(parts[-1]) / 2:
        title = rest
    return max(_BAR.split(title), key=len)


def _element_with(declared: Declarations, title: str | None) -> Element | None:
    """The element that shows a title, on a page that does not mark it as a heading."""
    if wanted := letters(title or ""):
        for element in declared.document.tree.select(_TITLE_ELEMENTS)[:50]:
            if letters(shown_text(element, 20)) == wanted:
                return element
    return None


def _best_heading(declared: Declarations, titles: list[str], site: Site) -> _Heading | None:
    """The heading that is most like a declared title. An h1 needs to be far less like one than others."""
    parts = [SEPARATOR.split(title) for title in titles]
    forms = {*titles, *(each[0] for each in parts)}
    last_parts = {letters(each[-1]) for each in parts if len(each) > 1 and len(words(each[-1])) <= 5}
    best = None
    for tag, least in _LEAST_LIKENESS.items():
        for element, text in _headings(declared, tag, site):
            score = max((likeness(text, form) for form in forms), default=0)
            if not titles and element.closest("article") is not None:
                score = least  # The page has no title to compare with.
            elif letters(text) in last_parts:
                score = _UNLIKE  # It may be the site's name, so any better heading wins.
            if score < least or (best is not None and score <= best.likeness):
                continue
            if score > 0.9 or not _leads_elsewhere(element, declared):
                best = _Heading(element, text, score)
        if best is not None and best.likeness >= _ALIKE:
            break
    return best


def _headings(declared: Declarations, tag: str, site: Site) -> Iterator[tuple[Element, str]]:
    for element in itertools.islice(declared.document.tree.iter_elements(tag), _MOST_HEADINGS):
        text = shown_text(element).strip(_PERMALINK_SIGNS).removesuffix(" #").removeprefix("# ")
        if len(text) <= _LONGEST_HEADLINE and words(text) and not site.is_named(text):
            yield element, text


def _leads_elsewhere(heading: Element, declared: Declarations) -> bool:
    """Whether the whole heading is a link to another page, as a logo and the title of a teaser are."""
    href = target_of(heading)
    url = href and declared.document.resolve(href)
    if not url or declared.is_own_url(url):
        return False
    link = heading.find("a")
    return link is None or letters(shown_text(link)) == letters(shown_text(heading))
