"""When a page was published, and when it was last modified."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from ..._core import urls
from .dates import parse_date
from .declarations import Item
from .pieces import Piece
from .shown import shown_text
from .subject import Subject
from .wording import any_of, any_word
from .written_dates import find_date

_PUBLISHED_PROPERTIES = ("datePublished", "dateCreated", "datePosted", "uploadDate")
_PUBLISHED_META = (
    "article:published_time",
    "og:article:published_time",
    "og:published_time",
    "article:published",
    "datepublished",
    "dcterms.issued",
    "dc.date.issued",
    "citation_publication_date",
    "citation_date",
    "parsely-pub-date",
    "sailthru.date",
    "dcterms.created",
    "dc.date.created",
    "dc.date",
    "dcterms.date",
    "pubdate",
    "publishdate",
    "publish-date",
    "publish_date",
    "published_date",
    "published-date",
    "published",
    "publication_date",
    "date",
)
_MODIFIED_META = (
    "article:modified_time",
    "datemodified",
    "og:updated_time",
    "dcterms.modified",
    "last-modified",
)
_PUBLISHED_ELEMENTS = "[itemprop~=datePublished], time[pubdate], .published, .dt-published, .entry-date"
_OTHER_TIMES = ":is(article, main) time[datetime]:not(.updated, .dt-updated, [itemprop~=dateModified])"
_MODIFIED_ELEMENTS = "[itemprop~=dateModified], time.updated, .dt-updated"

_UPDATED = re.compile(
    any_of(
        """
        updat modif edited revis reviewed aktualis geändert actualiz atualiz mis_à_jour aggiorn bijgewerkt
        opdat oppdat uppdat обновл оновл 更新 수정
        """
    ),
    re.I,
)
_PUBLISHED = re.compile(r"publi|posted|created|veröffentlicht|pubblicat|опублик|公開|发布", re.I)
_CREDIT = re.compile(r"(?:first |originally )?(?:published|posted)\b", re.I)
# These dates are of something else, such as the day on which a poster joined a forum.
_OTHER = any_word(
    r"join\w* regist\w+ since born expire\w* until deadline deliver\w* starts? ends? event retrieved "
    r"last_(?:post|visit|activ|repl)\w*"
)
_URL_DATE = re.compile(r"/((?:19|20)\d\d)[/-]?(\d\d)[/-]?(\d\d)(?:[/_-]|$)")
_LONGEST_DATE_LINE = 120
_DATELINE = 15  # the texts after the headline among which its own date usually is


class _Shown(NamedTuple):
    day: date
    is_update: bool


class PageDates:
    """Each date is in ISO 8601, with its time if the page gives one."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject

    def published(self, items: Iterable[Item]) -> str | None:
        declared = next(filter(None, self._declared(items, _PUBLISHED_PROPERTIES, _PUBLISHED_META)), None)
        if declared is not None:
            return (self._earlier_dateline(declared) or declared).isoformat()
        return _first(
            self._beside_headline(is_update=False),
            self._in_elements(_PUBLISHED_ELEMENTS),
            self._in_url(),
            self._in_elements(_OTHER_TIMES),
            self._in_credit(),
            # A page whose dateline gives only its update was published, as it stands, on that day.
            self._beside_headline(is_update=True),
        )

    def modified(self, items: Iterable[Item]) -> str | None:
        return _first(
            self._declared(items, ("dateModified",), _MODIFIED_META),
            self._in_elements(_MODIFIED_ELEMENTS),
            self._beside_headline(is_update=True),
        )

    def _declared(
        self, items: Iterable[Item], properties: tuple[str, ...], meta_names: tuple[str, ...]
    ) -> Iterator[date | None]:
        declared = self._subject.declared
        for item in items:
            yield self._parsed(declared.first(item, *properties))
        yield from map(self._parsed, declared.meta(*meta_names))

    def _earlier_dateline(self, declared: date) -> date | None:
        """Some sites declare the time of their last build. A day's difference may be that of time zones."""
        shown = next(self._dates_in(list(self._subject.own_text_after(_DATELINE))), None)
        if shown is None or shown.is_update or declared.toordinal() - shown.day.toordinal() <= 1:
            return None
        return shown.day

    def _parsed(self, written: str | None) -> date | None:
        written = (written or "")[:_LONGEST_DATE_LINE]
        found = parse_date(written) if written else None
        if found is None and (in_words := find_date(written, self._subject.lang)):
            found = in_words[0]
        # These are what a program writes for a date that was never set.
        if found is None or found.year < 1000 or found.isoformat()[:10] in ("1970-01-01", "1969-12-31"):
            return None
        return found

    def _in_elements(self, css: str) -> Iterator[date | None]:
        """With more than two days among them, the elements are those of a listing's entries."""
        subject = self._subject
        elements = (each for each in subject.document.tree.select(css)[:10] if not subject.is_in_aside(each))
        written = (each.attr("datetime") or each.attr("content") or shown_text(each) for each in elements)
        found = list(filter(None, map(self._parsed, written)))
        if len({each.isoformat()[:10] for each in found}) <= 2:
            yield from found

    def _in_credit(self) -> Iterator[date | None]:
        """A date that is called the day of publication, as in a line below the article."""
        pieces = list(self._subject.own_text_after(400))
        credits = [index for index, piece in enumerate(pieces) if _CREDIT.match(piece.text)]
        if len(credits) == 1:
            yield from (each.day for each in self._dates_in(pieces[credits[0] : credits[0] + 2]))

    def _in_url(self) -> Iterator[date | None]:
        if match := _URL_DATE.search(urls.path_of(self._subject.document.url)):
            yield parse_date("-".join(match.groups()))

    def _beside_headline(self, *, is_update: bool) -> Iterator[date]:
        yield from (each.day for each in self._shown if each.is_update == is_update)

    @functools.cached_property
    def _shown(self) -> list[_Shown]:
        after = list(self._subject.own_text_after(60))
        before = self._subject.own_text_before(8)
        return [*self._dates_in(after[:_DATELINE]), *self._dates_in(before), *self._dates_in(after)]

    def _dates_in(self, pieces: list[Piece]) -> Iterator[_Shown]:
        """Each date, by the label that stands before it in its own text or in the one before."""
        label = ""
        for piece in pieces:
            day, start = self._date_in(piece)
            if day is None:
                label = piece.text if len(piece.text) < 30 else ""
                continue
            label += " " + piece.text[:start]
            if not _OTHER.search(label):
                is_named_so = piece.is_named(_UPDATED, 1) and not piece.is_named(_PUBLISHED, 1)
                is_update = bool(_UPDATED.search(label)) or (is_named_so and not _PUBLISHED.search(label))
                yield _Shown(day, is_update)
            label = ""

    def _date_in(self, piece: Piece) -> tuple[date | None, int | None]:
        """The date, and where its words start. A date in a long text is only mentioned there."""
        is_short = len(piece.text) <= _LONGEST_DATE_LINE
        day, start = (is_short and find_date(piece.text, self._subject.lang)) or (None, None)
        if (time := piece.element.closest("time")) is not None:
            day = self._parsed(time.attr("datetime")) or day
        return day, start


def _first(*sources: Iterable[date | None]) -> str | None:
    found = next(filter(None, itertools.chain(*sources)), None)
    return None if found is None else found.isoformat()
