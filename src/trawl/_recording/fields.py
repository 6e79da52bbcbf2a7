"""Secrets that are known by their name: a URL's parameters, a form's or JSON's fields, and headers."""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from .._core import urls
from .._core.disguise import disguise_for, is_disguise
from .._core.redaction import USERINFO, is_secret_field, looks_random

# Takes a secret's name and value, and gives what is written in the value's place.
Replace: TypeAlias = Callable[[str, str], str]

# Each has a field's name and its value.
_PARAMETER = re.compile(r"(?:^|(?<=[?&;#]))([^\s=?&;#/]{1,100})=([^\s&;#<>]+)")
_JSON_FIELD = re.compile(r'"([^"\\]{1,100})"\s*:\s*"?((?<=")(?:[^"\\]|\\.)++|\d++)')
_MULTIPART_FIELD = re.compile(r'; name="([^"\r\n]{1,100})"\r\n\r\n([^\r]+)')
_XML_FIELD = re.compile(r"<(?:\w{1,20}:)?(\w{1,100})(?:\s[^<>]{0,300})?>([^<]+)")


class Secrecy(enum.Enum):
    """What a name says of its value."""

    NONE = enum.auto()
    PASSWORD = enum.auto()
    CREDENTIAL = enum.auto()  # It opens the user's account, as an API's key does.
    TOKEN = enum.auto()  # It may also be one that the site has made for a link or a form.
    IF_RANDOM = enum.auto()  # It is a token on one site, and chooses a page on another.


_OWNERS_OF_KEYS = (
    "api|app|access|auth|private|subscription|licen[sc]e|client|consumer|master|developer|service"
)
_PLACES = (
    "page|paging|pagination|next|prev|previous|continuation|cursor|scroll|sync|delta|skip|resumption|start"
)
# For a name that looks secret, in lower case and without separators. The first that is found counts.
_SECRECIES = (
    (Secrecy.PASSWORD, r"pass|pwd?$|otp$"),
    (Secrecy.NONE, rf"(?:{_PLACES})token$"),  # It only says where a listing goes on.
    (Secrecy.CREDENTIAL, rf"secret|(?:{_OWNERS_OF_KEYS})key|(?:access|refresh|id|api|auth)token$"),
    (Secrecy.IF_RANDOM, r"^(?:key|sid|session)$"),
    (Secrecy.NONE, r"key$"),  # as in productKey and sort_key
)


@functools.lru_cache(maxsize=1024)
def secrecy_of(name: str) -> Secrecy:
    if not urls.is_secret_name(name):
        return Secrecy.NONE
    letters = re.sub("[^a-z]", "", name.lower())
    return next((secrecy for secrecy, pattern in _SECRECIES if re.search(pattern, letters)), Secrecy.TOKEN)


def is_secret(name: str, value: str) -> bool:
    if (secrecy := secrecy_of(name)) is Secrecy.IF_RANDOM:
        return looks_random(value) or is_disguise(value.encode(errors="replace"))
    return secrecy is not Secrecy.NONE


@functools.lru_cache(maxsize=1024)
def is_secret_header(name: str) -> bool:
    """For the header of a response."""
    return is_secret_field(name) and (secrecy_of(name) is not Secrecy.NONE or not urls.is_secret_name(name))


def with_disguise(name: str, value: str) -> str:
    is_password = secrecy_of(name) is Secrecy.PASSWORD
    return disguise_for(value.encode(errors="replace"), is_password=is_password).decode()


def with_stars(name: str, value: str) -> str:
    return "***"


def replace_in_url(url: str, replace: Replace) -> str:
    """The URL, which may be relative, also loses its user and password."""
    if "@" in url:
        url = USERINFO.sub("", url)
    return _replace(_PARAMETER, url, replace) if "=" in url else url


def replace_in_body(body: bytes, replace: Replace) -> bytes:
    """`body` is that of a request, as a form, JSON or XML."""
    if not body:
        return body
    text = body.decode("latin-1")
    return _replace(_pattern_for(text), text, replace).encode("latin-1")


def secrets_in_url(url: str) -> Iterator[tuple[str, str]]:
    return _secrets(_PARAMETER, url)


def secrets_in_body(body: bytes) -> Iterator[tuple[str, str]]:
    text = body.decode(errors="replace")
    return _secrets(_pattern_for(text), text)


def secrets_in_json(body: bytes) -> Iterator[tuple[str, str]]:
    """The JSON may also stand in a page's script."""
    return _secrets(_JSON_FIELD, body.decode(errors="replace"))


def _pattern_for(body: str) -> re.Pattern[str]:
    start = body.lstrip()[:2]
    if start.startswith(("{", "[")):
        return _JSON_FIELD
    if start.startswith("<"):
        return _XML_FIELD
    return _MULTIPART_FIELD if start == "--" else _PARAMETER


def _secrets(pattern: re.Pattern[str], text: str) -> Iterator[tuple[str, str]]:
    return ((found[1], found[2]) for found in pattern.finditer(text) if is_secret(found[1], found[2]))


def _replace(pattern: re.Pattern[str], text: str, replace: Replace) -> str:
    def replaced(found: re.Match[str]) -> str:
        if not is_secret(found[1], found[2]):
            return found[0]
        return text[found.start() : found.start(2)] + replace(found[1], found[2])

    return pattern.sub(replaced, text)
