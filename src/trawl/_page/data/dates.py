"""Dates as pages, sitemaps and feeds write them."""

from __future__ import annotations

import contextlib
import re
from datetime import UTC, date, datetime, time
from email.utils import parsedate_to_datetime

_DAY = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?!\d)", re.A)
_COMPACT_DAY = re.compile(r"(\d{4})(\d\d)(\d\d)(?!\d)", re.A)
_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")


def parse_date(written: str) -> date | None:
    """A date in ISO 8601 or as in an email. It is a `datetime` if it has a time that can be read."""
    written = written.strip()
    day = _DAY.match(written) or _COMPACT_DAY.match(written)
    try:
        if day is None:
            return parsedate_to_datetime(written)
        if day.end() < len(written):
            # The day is still known when the time cannot be read.
            with contextlib.suppress(ValueError):
                return datetime.fromisoformat(written)
        return date(*map(int, day.groups()))
    except (ValueError, OverflowError):
        return None


def parse_lastmod(written: str) -> datetime | None:
    """A sitemap's or a feed's date. One without a time zone is taken as UTC, so that any two compare."""
    if _YEAR_OR_MONTH.fullmatch(written):  # The sitemap protocol allows these alone.
        written = f"{written}-01-01"[:10]
    found = parse_date(written)
    if found is None:
        return None
    if not isinstance(found, datetime):
        found = datetime.combine(found, time())
    return found if found.tzinfo else found.replace(tzinfo=UTC)
