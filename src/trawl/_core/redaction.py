"""Keeping secrets out of what is written down about an exchange, such as an archive.

Some are known by their place: a cookie's header, or the password in a URL. A server may also repeat one
anywhere in its answer, and there only its value gives it away.
"""

from __future__ import annotations

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus, unquote

from . import urls
from .secret_names import is_secret_field, is_secret_name

_URL_FIELDS = frozenset({"location", "content-location", "link", "refresh", "referer"})
_USERINFO = re.compile(r"(?<=//)[^\s/?#<>]*@")
# A header may have other text around its URL, as Link and Refresh do.
_VALUE = re.compile(r"[^\s&;#<>]+")
# These names hold a secret on one site, and choose a page on another. A recording spares more names than
# an archive does, because its replay must give the same items.
_VAGUE_NAMES = ("key", "sid", "session")
_RANDOM_RUN = re.compile(r"[A-Za-z0-9]{16,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
# Punctuation may break base64 into short runs. Unlike words, it keeps changing between kinds of character.
_BASE64 = re.compile(r"(?!/)[A-Za-z0-9_+/-]{20,}={0,2}")
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_FEWEST_CHANGES = 4
_LONG_RUN = re.compile(r"[A-Za-z0-9]{16}")
_AUTH_PARAMETER = re.compile(r'\b(\w++)="?([^\s",=][^\s",]*)')
_SHORTEST = 6
_LONGER_THAN_WORDS = 16
_MOST_VALUES = 64
_MOST_SPELLINGS = 12  # from one header field


def redacted_fields(fields: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Header fields without those that hold credentials, and with their URLs redacted."""
    return [
        (name, redacted_url(value) if holds_url(name, value) else value)
        for name, value in fields
        if not is_secret_field(name)
    ]


def holds_url(name: str, value: str) -> bool:
    """For a header field. An API may have fields of its own, such as X-Next-Page."""
    return name.lower() in _URL_FIELDS or value.startswith("/") or "://" in value


def redacted_url(url: str) -> str:
    """A URL, which may be relative, without its user and password, and with `***` for secret parameters."""
    return replace_in_url(url, lambda name, value: "***" if _is_secret_parameter(name, value) else value)


def replace_in_url(url: str, replace: urls.Replace) -> str:
    """`replace` gets each parameter that could be a secret. The URL also loses its user and password."""
    if "@" in url:
        url = _USERINFO.sub("", url)
    return replace_in_query(url, replace)


def replace_in_query(text: str, replace: urls.Replace) -> str:
    return urls.replace_secret_parameters(text, replace, _VALUE) if "=" in text else text


def parameters_in(url: str) -> Iterator[tuple[str, str]]:
    """The name and value of each parameter whose name could be a secret's."""
    return ((name, value[0]) for name, value in urls.secret_parameters(url, _VALUE))


class Secrets:
    """The secret values that a crawl was given, and the latest that servers have given it.

    A value that could be an ordinary word or number is not looked for. Masking it would spoil the text
    around it, and the gaps would tell what it is.
    """

    def __init__(self) -> None:
        self._given: set[bytes] = set()
        self._latest: dict[tuple[str, str], list[bytes]] = {}  # by host, and by the cookie's or field's name

    def add_password(self, user: str, password: str) -> None:
        self._given.update(secrets_in_password(user, password))

    def add_url(self, url: str) -> None:
        # Each value costs a search of every body, and a list of signed URLs has one for each line.
        if len(self._given) < _MOST_VALUES:
            self._given.update(_in_url(url))

    def add_cookie(self, name: str, value: str) -> None:
        self._given.update(_in_pair(name, value, is_given=True))

    def add_request_field(self, name: str, value: str) -> None:
        self._given.update(secrets_in_field(name, value, is_given=True))

    def note_response(self, host: str, fields: Iterable[tuple[str, str]]) -> None:
        for name, value in fields:
            lower = name.lower()
            if lower == "set-cookie":
                self._note(host, value.partition("=")[0], secrets_in_field("cookie", value.partition(";")[0]))
            elif lower == "location":
                self._note(host, lower, _in_url(value))
            elif is_secret_field(name) and not lower.endswith("-key"):  # Surrogate-Key holds a page's ids.
                self._note(host, lower, secrets_in_field(name, value))

    def values(self) -> list[bytes]:
        """What `masked` needs. The longest come first, since one value may hold another."""
        return sorted(self._given.union(*self._latest.values()), key=len, reverse=True)

    def _note(self, host: str, name: str, values: list[bytes]) -> None:
        if not values:
            return
        self._latest.pop((host, name), None)
        self._latest[host, name] = values[:_MOST_SPELLINGS]
        if len(self._latest) > _MOST_VALUES:
            del self._latest[next(iter(self._latest))]


def masked(data: bytes, values: Iterable[bytes]) -> bytes:
    """`data` with a star for each byte of each value, so that every offset and length stays right."""
    for value in values:
        data = data.replace(value, b"*" * len(value))
    return data


def _is_secret_parameter(name: str, value: str) -> bool:
    """For a parameter that is named like a secret."""
    return name.lower() not in _VAGUE_NAMES or looks_random(value)


def _in_url(url: str) -> list[bytes]:
    found = []
    if userinfo := _USERINFO.search(url):
        user, _, password = unquote(userinfo[0].removesuffix("@")).partition(":")
        found += secrets_in_password(user, password)
    for name, value in parameters_in(url):
        if _is_secret_parameter(name, value):
            found += spellings(value)
    return found


def secrets_in_password(user: str, password: str) -> list[bytes]:
    basic = base64.b64encode(f"{user}:{password}".encode(errors="replace"))
    # Some APIs take their key as the user's name, with no password.
    return [*spellings(password or user), *([basic] if len(basic) >= _SHORTEST else [])]


def secrets_in_field(name: str, value: str, *, is_given: bool = False) -> list[bytes]:
    """`is_given` says that the value is the user's, and not one that a server has set."""
    if name.lower() == "cookie":
        cookies = (cookie.partition("=") for cookie in value.split(";"))
        pairs = [(own_name.strip(), own.strip().strip('"')) for own_name, _, own in cookies]
    elif "://" in value:
        pairs = []
    else:
        # A token may follow the name of its scheme, such as Bearer, or be one of that scheme's parameters.
        pairs = [(name, value.rpartition(" ")[2])]
        pairs += [pair for pair in _AUTH_PARAMETER.findall(value) if is_secret_name(pair[0])]
    return [secret for pair in pairs for secret in _in_pair(*pair, is_given=is_given)]


def _in_pair(name: str, value: str, *, is_given: bool) -> list[bytes]:
    # A server's cookie may name the last product, as in iPhone15Pro-256GB, and pages link to that.
    is_random = _has_random_run(value) or (is_given and (_keeps_changing(value) or _LONG_RUN.search(value)))
    return spellings(value) if is_random or is_secret_name(name) else []


def spellings(value: str) -> list[bytes]:
    """The ways in which a page may write a value, or none if the value does not stand out from a text."""
    if len(value) < _LONGER_THAN_WORDS and not (len(value) >= _SHORTEST and _has_letters_and_digits(value)):
        return []
    plain = unquote(value)
    in_json = [json.dumps(plain, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False)]
    forms = [
        *(value, plain),
        *(quote(plain, safe=safe, errors="replace") for safe in ("", "/")),
        quote_plus(plain, errors="replace"),
        *(html.escape(plain), html.escape(plain, quote=False)),
        *(*in_json, in_json[0].replace("/", "\\/")),
    ]
    return [form.encode(errors="replace") for form in dict.fromkeys(forms)]


def looks_random(value: str) -> bool:
    plain = unquote(value)
    return _has_random_run(value) or (bool(_BASE64.fullmatch(plain)) and _keeps_changing(plain))


def _has_random_run(value: str) -> bool:
    return any(map(_has_letters_and_digits, _RANDOM_RUN.findall(value)))


def _keeps_changing(value: str) -> bool:
    return len(_CHANGE_OF_KIND.findall(value)) >= _FEWEST_CHANGES


def _has_letters_and_digits(text: str) -> bool:
    return any(map(str.isalpha, text)) and any(map(str.isdigit, text))
