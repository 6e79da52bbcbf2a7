"""Which of a page's declared items describe the page's own text."""

from __future__ import annotations

from .declarations import Item, has_type
from .json_ld import types_of
from .subject import Subject

_TEXTS = ("Article", "Posting", "Report", "Question", "Recipe", "HowTo", "Episode", "CreativeWork")
_PAGES = ("Page", "Blog")
# These are the subject only of a page that has their name as its headline.
_WORKS = ("Review", "VideoObject", "Book", "Course", "Dataset", "Product", "Event")
_MOST_OWN_ITEMS = 10


def own_items(subject: Subject, items: list[Item]) -> list[Item]:
    """The items whose author and dates are the page's, with the most specific first."""
    texts = [item for item in items if has_type(item, *_TEXTS)]
    pages = [item for item in items if has_type(item, *_PAGES) or not types_of(item)]
    works = [item for item in items if has_type(item, *_WORKS) and subject.likeness_of(item) > 0.7]
    return [*_without_teasers(subject, texts), *_without_teasers(subject, pages), *works][:_MOST_OWN_ITEMS]


def _without_teasers(subject: Subject, items: list[Item]) -> list[Item]:
    declared = subject.declared
    own = [item for item in items if declared.is_of_this_page(item) or subject.likeness_of(item) > 0.6]
    if own:
        return own
    # Several names are those of a listing's entries. One may be the headline in other words.
    names = {declared.first(item, "headline", "name") for item in items} - {None}
    if len(names) > 1:
        return []
    return [
        item for item in items if declared.is_of_this_page(item) is None or subject.likeness_of(item) > 0.2
    ]
