"""Who wrote a page, from what it declares and from its byline."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from .bylines import AND, as_name, names_in_byline
from .declarations import Item, has_type
from .shown import shown_text
from .subject import Subject
from .wording import letters, likeness

_META = (
    "citation_author",
    "author",
    "article:author",
    "parsely-author",
    "sailthru.author",
    "dc.creator",
    "dcterms.creator",
    "byl",
)
_ACCOUNT = re.compile(r"[a-z\d._@-]{5,}|.*\b[Aa]dmin(?:istrator)?")
_CREDIT = re.compile(r"(?:(?:article )?written|posted|authored) by\b", re.I)
_AUTHOR_ELEMENTS = (
    "[itemprop~=author], a[rel~=author]",
    "a[href*='/author/']",
    ".author, [class*=author-name], [class*=author__name], [class*=authorName]",
)
_AND = re.compile(f",? {AND} ")
_BY = re.compile(r"^(?:written |posted )?by:? ", re.I)
_LONGEST_NAME = 200


def find_author(subject: Subject, items: Iterable[Item]) -> str | None:
    """The names of the authors, with commas between them. `items` are those that describe the page."""
    declared, is_organization = _declared_author(subject, items)
    if declared and not is_organization and _is_a_writer(declared, subject):
        return declared
    in_meta = _first(map(subject.declared.meta, _META))
    byline = _first(_byline_names(subject))
    # A meta element is often the same on every page of a site, so a byline with other names overrules it.
    is_overruled = byline and in_meta and likeness(byline, in_meta) == 0
    if in_meta and not is_overruled and _is_a_writer(in_meta, subject):
        return in_meta
    return byline or declared or in_meta or _first(_distant_names(subject))


def _declared_author(subject: Subject, items: Iterable[Item]) -> tuple[str | None, bool]:
    """The first item's authors, and whether they are organizations."""
    for item in items:
        authors = subject.declared.values(item, "author")
        if names := _joined(list(map(subject.declared.text, authors))):
            return names, all(isinstance(each, dict) and has_type(each, "Organization") for each in authors)
    return None, False


def _is_a_writer(name: str, subject: Subject) -> bool:
    """Many sites declare themselves, or the account that posted the page, and name the writer elsewhere."""
    return not (subject.site.is_named(name) or _ACCOUNT.fullmatch(name))


def _first(candidates: Iterable[Sequence[str | None]]) -> str | None:
    return next(filter(None, map(_joined, candidates)), None)


def _byline_names(subject: Subject) -> Iterator[Sequence[str | None]]:
    yield names_in_byline(list(subject.own_text_after(40)))
    yield names_in_byline(subject.own_text_before(8))


def _distant_names(subject: Subject) -> Iterator[Sequence[str | None]]:
    """The names that are marked as an author's anywhere, such as in a box below the article."""
    declared = subject.declared
    if declared.meta("twitter:label1") == ["Written by"]:
        yield declared.meta("twitter:data1")
    for css in _AUTHOR_ELEMENTS:
        elements = [each for each in subject.document.tree.select(css)[:20] if not subject.is_in_aside(each)]
        texts = (shown_text(each.select_one("[itemprop~=name]") or each) for each in elements)
        names = set(filter(None, map(as_name, texts)))
        # With several, the page is a listing, or some of them wrote something else.
        if len(names) == 1:
            yield list(names)
    pieces = list(subject.own_text_after(400))
    credits = [index for index, piece in enumerate(pieces) if _CREDIT.match(piece.text)]
    if len(credits) == 1:
        yield names_in_byline(pieces[credits[0] : credits[0] + 6])


def _joined(names: Sequence[str | None]) -> str:
    """Pages also put a profile's URL or a whole biography where the author's name belongs."""
    kept: dict[str, str] = {}
    for name in filter(None, names):
        if len(name) <= _LONGEST_NAME and "://" not in name and not name.isdigit():
            for each in _split(_BY.sub("", name)):
                kept.setdefault(letters(each), each)
    return ", ".join(kept.values())


def _split(names: str) -> list[str]:
    """Two full names with "and" between them. A firm such as "Smith and Sons" stays whole."""
    parts = _AND.split(names)
    return parts if all(" " in part for part in parts) else [names]
