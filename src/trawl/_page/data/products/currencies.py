"""The signs of currencies, and which currency a page means by one."""

# The words of other scripts have letters that look like Latin ones.
# ruff: noqa: RUF001

from __future__ import annotations

import re

from ...._core import urls
from ..subject import Subject

CODES = frozenset(
    """
    AED AMD ARS AUD AZN BAM BDT BGN BHD BOB BRL BYN CAD CHF CLP CNY COP CRC CZK DKK DOP DZD EGP EUR GBP
    GEL GHS GTQ HKD HRK HUF IDR ILS INR IQD IRR ISK JOD JPY KES KRW KWD KZT LKR MAD MDL MKD MXN MYR NGN
    NOK NPR NZD OMR PEN PHP PKR PLN PYG QAR RON RSD RUB SAR SEK SGD THB TND TRY TWD TZS UAH UGX USD UYU
    UZS VND XAF XOF ZAR
    """.split()  # noqa: SIM905
)
_SIGNS = {
    "EUR": "€ euro euros Euro",
    "GBP": "£",
    "USD": "US$ U$S",
    "CAD": "C$ CA$ CDN$",
    "AUD": "A$ AU$",
    "NZD": "NZ$",
    "HKD": "HK$",
    "SGD": "S$",
    "TWD": "NT$",
    "MXN": "MX$",
    "BRL": "R$",
    "PEN": "S/ S/.",
    "INR": "₹",
    "RUB": "₽ руб",
    "UAH": "₴ грн",
    "KZT": "₸ тг тенге",
    "BGN": "лв",
    "PLN": "zł",
    "CZK": "Kč",
    "HUF": "Ft",
    "RON": "lei Lei",
    "TRY": "₺ TL",
    "ILS": '₪ ש"ח',
    "JPY": "円",
    "KRW": "₩ 원",
    "VND": "₫ đ VNĐ",
    "THB": "฿ บาท",
    "PHP": "₱",
    "NGN": "₦",
    "BDT": "৳",
    "IDR": "Rp",
    "MYR": "RM",
    "KES": "KSh Ksh",
    "KWD": "KD د.ك",
    "AED": "د.إ",
    "SAR": "ر.س",
}
_BY_SIGN = {sign: code for code, signs in _SIGNS.items() for sign in signs.split()}
_DOLLARS_AND_PESOS = {
    code[:2].lower(): code
    for code in ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP", "UYU")
}
_YEN = {"jp": "JPY", "cn": "CNY"}
_CROWNS = {"se": "SEK", "no": "NOK", "dk": "DKK", "is": "ISK"}
_RUPEES = {"in": "INR", "pk": "PKR", "lk": "LKR", "np": "NPR"}
# For a sign that several currencies share, the one that it means in each country.
_BY_COUNTRY = {
    "$": _DOLLARS_AND_PESOS,
    "¥": _YEN,
    "\uffe5": _YEN,
    "元": {"cn": "CNY", "tw": "TWD"},
    "kr": _CROWNS,
    "Kr": _CROWNS,
    ":-": {"se": "SEK"},
    "Rs": _RUPEES,
    "₨": _RUPEES,
    "Fr": {"ch": "CHF"},
    "р": {"ru": "RUB", "by": "BYN"},
}
# Languages that name their country by themselves.
_COUNTRIES = {"ja": "jp", "sv": "se", "nb": "no", "nn": "no", "no": "no", "da": "dk", "is": "is", "hi": "in"}
_STATED = re.compile(r"""urrency(?:_?[cC]ode)?["']?\s{0,2}[:=]\s{0,2}(?:\{"active":)?["']([A-Z]{3})["']""")

SIGNS = (*_BY_SIGN, *_BY_COUNTRY, *CODES)


def declared_currency(written: str | None, subject: Subject) -> str | None:
    """A declared value should be a code, but some pages give a sign."""
    if written in _BY_SIGN or written in _BY_COUNTRY:
        return currency_of(written, subject)
    return written.upper() if written and re.fullmatch("[A-Za-z]{3}", written) else None


def is_shared(sign: str) -> bool:
    return sign in _BY_COUNTRY


def currency_of(sign: str, subject: Subject) -> str:
    """The ISO 4217 code for a sign, or the sign itself if the page does not settle which it is."""
    if sign not in _BY_COUNTRY:
        return _BY_SIGN.get(sign, sign)
    codes = _BY_COUNTRY[sign]
    stated = set(_STATED.findall(subject.document.text)).intersection(codes.values())
    if len(stated) == 1:
        return str(stated.pop())
    ending = urls.hostname(urls.host_of(subject.document.url)).rpartition(".")[2]
    # Sites all over the world end in .co, and only Colombia's in .com.co.
    if ending == "co" and not urls.host_of(subject.document.url).endswith(".com.co"):
        ending = ""
    language, _, region = (subject.lang or "").lower().partition("-")
    return codes.get(ending) or codes.get(region or _COUNTRIES.get(language, ""), sign)
