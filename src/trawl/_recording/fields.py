"""Secrets that are known by their name: a URL's parameters, a form's or JSON's fields, and headers."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from .._core import urls
from .._core.disguise import disguise_for, is_disguise
from .._core.redaction import is_secret_field, is_secret_parameter

# Takes a secret's name and value, and gives what is written in the value's place.
Replace: TypeAlias = Callable[[str, str], str]

_USERINFO = re.compile(r"(?<=//)[^\s/?#<>]*@")
# Each has a field's name and its value.
_PARAMETER = re.compile(r"(?:^|(?<=[?&;#]))([^\s=?&;#/]{1,100})=([^\s&;#<>]+)")
_JSON_FIELD = re.compile(r'"([^"\\]{1,100})"\s*:\s*"((?:[^"\\]|\\.)++)"')
_MULTIPART_FIELD = re.compile(r'; name="([^"\r\n]{1,100})"\r\n\r\n([^\r]+)')
_XML_FIELD = re.compile(r"<(?:\w{1,20}:)?(\w{1,100})(?:\s[^<>]{0,300})?>([^<]+)")
# A token with such a name only says where a listing goes on.
_CURSOR = re.compile(r"page|paging|next|prev|continu|cursor|scroll|sync|delta|skip|resum|start|marker", re.I)
_PASSWORD = re.compile(r"pass|pwd?$|otp$", re.I)


def is_password(name: str) -> bool:
    return _PASSWORD.search(name) is not None


@functools.lru_cache(maxsize=1024)
def is_secret_header(name: str) -> bool:
    lower = name.lower()
    # Surrogate-Key and its like hold a page's ids.
    is_cache_key = lower.endswith("-key") and "api" not in lower
    return is_secret_field(name) and not (is_cache_key or _CURSOR.search(name))


def with_disguise(name: str, value: str) -> str:
    return disguise_for(value.encode(errors="replace"), is_password=is_password(name)).decode()


def with_stars(name: str, value: str) -> str:
    return "***"


def replace_in_url(url: str, replace: Replace) -> str:
    """The URL, which may be relative, also loses its user and password."""
    if "@" in url:
        url = _USERINFO.sub("", url)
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
    return ((found[1], found[2]) for found in pattern.finditer(text) if _is_secret(found[1], found[2]))


def _replace(pattern: re.Pattern[str], text: str, replace: Replace) -> str:
    def replaced(found: re.Match[str]) -> str:
        if not _is_secret(found[1], found[2]):
            return found[0]
        before, after = text[found.start() : found.start(2)], text[found.end(2) : found.end()]
        return before + replace(found[1], found[2]) + after

    return pattern.sub(replaced, text)


def _is_secret(name: str, value: str) -> bool:
    if not _has_secret_name(name):
        return False
    return is_secret_parameter(name, value) or is_disguise(value.encode(errors="replace"))


@functools.lru_cache(maxsize=1024)
def _has_secret_name(name: str) -> bool:
    return urls.is_secret_name(name) and (is_password(name) or not _CURSOR.search(name))
