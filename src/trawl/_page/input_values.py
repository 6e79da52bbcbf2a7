"""The value that an `input` element sends, by HTML's value sanitization algorithm for its type."""

from __future__ import annotations

import decimal
import math
import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal

import turbohtml

from .._core import urls
from .colors import hex_color

_SPACE = " \t\n\f\r"
_NUMBER = re.compile(r"-?(?:[0-9]+|[0-9]*\.[0-9]+|[0-9]+\.(?=[eE]))(?:[eE][-+]?[0-9]{1,6})?")
_WEEK = re.compile(r"0*([0-9]{4,6})-W([0-9]{2})")
_DATE = re.compile(r"0*([0-9]{4,6})-([0-9]{2})-([0-9]{2})")
_TIME = re.compile(r"((?:[01][0-9]|2[0-3]):[0-5][0-9])(?:(:[0-5][0-9])(\.[0-9]{1,3})?)?")
# Browsers accept no date after the last one that JavaScript can hold.
_LAST_DAY, _LAST_WEEK = (275760, 9, 13), (275760, 37)


def sanitized_value(control: turbohtml.Element, kind: str) -> str:
    """The value of an input of the type `kind` that nobody has edited. Unknown types are plain text."""
    value = control.attr("value") or ""
    if kind == "range":
        return _range_value(control)
    if kind == "color":
        return hex_color(value.strip(_SPACE))
    if kind == "datetime-local":
        return _local_date_and_time(value)
    if is_valid := _VALIDATORS.get(kind):
        return value if is_valid(value) else ""
    value = value.replace("\r", "").replace("\n", "")
    if kind == "email":
        addresses = [value] if control.attr("multiple") is None else value.split(",")
        return ",".join(_with_ascii_domain(address.strip(_SPACE)) for address in addresses)
    return value.strip(_SPACE) if kind == "url" else value


def _with_ascii_domain(address: str) -> str:
    user, _, domain = address.partition("@")
    if domain.isascii() or not user.isascii() or re.search(r"[/\\?#:@%\s]", domain):
        return address
    url = urls.resolve(f"http://{domain}/")
    return address if url is None else f"{user}@{urls.host_of(url)}"


def _number(text: str | None) -> Decimal | None:
    return Decimal(text) if text and _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def _range_value(control: turbohtml.Element) -> str:
    """The written value, or else the middle of the range, moved to the nearest step inside the range."""

    def attribute(name: str, default: Decimal) -> Decimal:
        number = _number(control.attr(name))
        return default if number is None else number

    # The program may have changed the thread's decimal context, and a page's numbers must never raise.
    with decimal.localcontext(decimal.Context(prec=18, traps=[])):
        low = attribute("min", Decimal(0))
        high = max(attribute("max", Decimal(100)), low)
        value = min(max(attribute("value", (low + high) / 2), low), high)
        if (control.attr("step") or "").lower() != "any":
            step = attribute("step", Decimal(1))
            step = step if step > 0 else Decimal(1)
            base = attribute("min", attribute("value", Decimal(0)))
            stepped = base + ((value - base) / step).to_integral_value(decimal.ROUND_HALF_UP) * step
            stepped += -step if stepped > high else step if stepped < low else 0
            if low <= stepped <= high:
                value = stepped
        return _format_number(value)


def _format_number(number: Decimal) -> str:
    """As Chromium writes it: 15 significant digits, with an exponent only if very large or very small."""
    number = Decimal(f"{float(number):.15g}").normalize()
    return "0" if not number else format(number, "f" if -7 < number.adjusted() < 21 else "e")


def _same_calendar_year(year: int) -> int:
    """A year that Python's `date` can hold. The calendar repeats every 400 years."""
    return 2000 + year % 400


def _is_date(text: str) -> bool:
    if (match := _DATE.fullmatch(text)) is None:
        return False
    year, month, day = map(int, match.groups())
    try:
        date(_same_calendar_year(year), month, day)
    except ValueError:
        return False
    return year > 0 and (year, month, day) <= _LAST_DAY


def _is_week(text: str) -> bool:
    if (match := _WEEK.fullmatch(text)) is None:
        return False
    year, week = map(int, match.groups())
    weeks_in_year = date(_same_calendar_year(year), 12, 28).isocalendar().week
    return year > 0 and 1 <= week <= weeks_in_year and (year, week) <= _LAST_WEEK


def _local_date_and_time(text: str) -> str:
    """The shortest way to write a valid date and time, or else nothing."""
    day, _, time = text.replace(" ", "T").partition("T")
    if not _is_date(day) or (match := _TIME.fullmatch(time)) is None:
        return ""
    hour_and_minute, second, fraction = match.groups("")
    fraction = fraction.rstrip("0").rstrip(".")
    seconds = "" if second == ":00" and not fraction else second + fraction
    return f"{day.lstrip('0').zfill(10)}T{hour_and_minute}{seconds}"


# Inputs of these types send their value as it is written if it is valid, and nothing otherwise.
_VALIDATORS: dict[str, Callable[[str], bool]] = {
    "number": lambda text: _number(text) is not None,
    "date": _is_date,
    "month": lambda text: _is_date(f"{text}-01"),
    "week": _is_week,
    "time": lambda text: _TIME.fullmatch(text) is not None,
}
