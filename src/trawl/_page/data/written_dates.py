"""Dates as people write them, in many languages."""

# The words of other scripts have letters that look like Latin ones.
# ruff: noqa: RUF001

from __future__ import annotations

import re
import unicodedata
from datetime import date

# For each month, its names and their short forms, in lower case and without accents.
_MONTH_NAMES = (
    """january jan januar janner janvier janv enero ene gennaio gen janeiro januari stycznia ledna ocak
    ianuarie tammikuuta января январь янв січня ιανουαριου يناير ינואר""",
    """february feb februar fevrier fevr fev febrero febbraio fevereiro februari lutego unora subat
    februarie helmikuuta февраля февраль фев лютого φεβρουαριου فبراير פברואר""",
    """march mar marz mars marzo marco maart mrt marts maret marca brezna mart martie marcius
    maaliskuuta марта март мар березня μαρτιου مارس מרץ""",
    """april apr avril avr abril abr aprile kwietnia dubna nisan aprilie aprilis huhtikuuta апреля
    апрель апр квітня απριλιου ابريل אפריל""",
    """may mai mayo maggio mag maio mei maj maja kvetna mayıs majus toukokuuta мая маи травня μαιου مايو
    מאי""",
    """june jun juni juin junio giugno giu junho czerwca cervna haziran iunie junius kesakuuta июня июнь
    июн червня ιουνιου يونيو יוני""",
    """july jul juli juillet juil julio luglio lug julho lipca cervence temmuz iulie julius heinakuuta
    июля июль июл липня ιουλιου يوليو יולי""",
    """august aug aout agosto ago augustus augusti agustus sierpnia srpna agustos augusztus elokuuta
    августа август авг серпня αυγουστου اغسطس אוגוסט""",
    """september sep sept septembre septiembre settembre set setembro wrzesnia zari eylul septembrie
    szeptember syyskuuta сентября сентябрь сен вересня σεπτεμβριου سبتمبر ספטמבר""",
    """october oct oktober okt octobre octubre ottobre ott outubro out pazdziernika rijna ekim octombrie
    lokakuuta октября октябрь окт жовтня οκτωβριου اكتوبر אוקטובר""",
    """november nov novembre noviembre novembro listopada listopadu kasım noiembrie marraskuuta ноября
    ноябрь ноя листопада νοεμβριου نوفمبر נובמבר""",
    """december dec dezember dez decembre diciembre dic dicembre dezembro desember des grudnia prosince
    aralık decembrie joulukuuta декабря декабрь дек грудня δεκεμβριου ديسمبر דצמבר""",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º)?"
_NAME = r"(?P<name>[^\W\d_]{3,14})\.?"
_FORMS = tuple(
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?<![\d.]){_YEAR} ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?)(?!\d)",
        rf"(?<!\d){_DAY}\.?[- /]?(?:de |of )?{_NAME}[-,/]? ?(?:del? )?{_YEAR}",
        rf"\b{_NAME}[- ]{_DAY}(?: ?,|-| ) ?{_YEAR}",
        rf"(?<!\d){_YEAR}\.?[- ]{_NAME}[- ]{_DAY}(?!\d)",
        rf"(?<![\d.])(?P<first>\d\d?)(?P<sign>[-/.]) ?(?P<second>\d\d?)(?P=sign) ?{_YEAR}",
    )
)
_ANY_YEAR = re.compile(_YEAR)


def find_date(text: str, lang: str | None) -> tuple[date, int] | None:
    """The first whole date in a text, and where it starts. `lang` says whether 3/4/2024 is in March."""
    if not _ANY_YEAR.search(text):
        return None
    found = ((_date_of(match, lang), match.start()) for form in _FORMS for match in form.finditer(text))
    return min(((day, start) for day, start in found if day), key=lambda each: each[1], default=None)


def is_month(word: str) -> bool:
    return _without_accents(word.lower()) in _MONTHS


def _date_of(match: re.Match[str], lang: str | None) -> date | None:
    parts = match.groupdict()
    if "name" in parts:
        month, day = _MONTHS.get(_without_accents(parts["name"].lower()), 0), int(parts["day"])
    elif "sign" in parts:
        month, day = _month_and_day(int(parts["first"]), int(parts["second"]), parts["sign"], lang)
    else:
        month, day = int(parts["month"]), int(parts["day"])
    try:
        return date(int(parts["year"]), month, day)
    except ValueError:
        return None


def _month_and_day(first: int, second: int, sign: str, lang: str | None) -> tuple[int, int]:
    """The month is 0 if the order is in doubt, as it is on a page in English of no country."""
    lang = (lang or "").lower()
    if first > 12 or first == second:
        return second, first
    if second > 12 or lang == "en-us":
        return first, second
    if lang in ("en", "en-ca") or (not lang and sign != "."):
        return 0, 0
    return second, first


def _without_accents(word: str) -> str:
    return "".join(each for each in unicodedata.normalize("NFD", word) if not unicodedata.combining(each))
