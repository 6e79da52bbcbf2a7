"""The parts of a page that stand for other pages, such as the entries of a listing."""

from __future__ import annotations

import collections
import itertools
import re

from turbohtml import Element

from ..document import Document

AUTHOR_URL = re.compile(
    r"/(?:authors?|autor(?:en|es|i)?|auteurs?|contributors?|writers?|journalists?|by)/.|[?&]author="
)
MEMBER_URL = re.compile(
    r"/(?:u|users?|members?|profiles?)/.|(?:member|memberlist|profile)\.php\?|action=profile"
)

_MOST_HEADINGS = 300
_MOST_LEVELS = 6  # between a teaser and its heading


def find_teasers(document: Document) -> set[Element]:
    """A teaser has a heading that leads to another page. It is marked as an entry, or is one of a row."""
    headings = itertools.islice(document.tree.iter_elements(("h1", "h2", "h3", "h4")), _MOST_HEADINGS)
    paths = [_path_from(heading) for heading in headings if _is_of_a_teaser(heading)]
    branches = collections.defaultdict(set)
    for path in paths:
        for element in path:
            branches[element.parent].add(element)
    teasers: set[Element] = set()
    for path in paths:
        entries = (each for each in path if each.tag in ("article", "li") or len(branches[each.parent]) > 2)
        teasers.update(itertools.islice(entries, 1))
    return teasers


def target_of(heading: Element) -> str | None:
    """The href of a heading that is a link to a page. The title of a forum's post leads to an anchor."""
    link = heading.find("a") or heading.closest("a")
    href = None if link is None else link.attr("href")
    return None if not href or "#" in href else href


def _is_of_a_teaser(heading: Element) -> bool:
    """A heading that leads to a person is a byline, as above a forum's post."""
    href = target_of(heading)
    return href is not None and not (AUTHOR_URL.search(href) or MEMBER_URL.search(href))


def _path_from(heading: Element) -> list[Element]:
    nearest = itertools.islice(heading.ancestors, _MOST_LEVELS)
    return [heading, *(each for each in nearest if isinstance(each, Element))]
