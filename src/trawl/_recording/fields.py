"""Secrets that are known by their name: a URL's parameters, a form's or JSON's fields, and headers."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator

from .._core.disguise import disguise_for, is_disguise
from .._core.redaction import looks_random, parameters_in, replace_in_query
from .._core.secret_names import Secrecy, is_secret_field, is_secret_name, is_unknown_key, secrecy_of
from .._core.urls import Replace

# Each has a field's name and its value.
_JSON_FIELD = re.compile(r'"([^"\\]{1,100})"\s*:\s*(?:\[\s*)?"?((?<=")(?:[^"\\]|\\.)++|\d++)')
_MULTIPART_FIELD = re.compile(r'; name="([^"\r\n]{1,100})"\r\n\r\n([^\r]+)')
_XML_FIELD = re.compile(r"<(?:\w{1,20}:)?(\w{1,100})(?:\s[^<>]{0,300})?>([^<]+)")


def is_secret(name: str, value: str) -> bool:
    if (secrecy := secrecy_of(name)) is Secrecy.IF_RANDOM or is_unknown_key(name):
        return looks_random(value) or is_disguise(value.encode(errors="replace"))
    return secrecy is not Secrecy.NONE


@functools.lru_cache(maxsize=1024)
def is_secret_header(name: str) -> bool:
    """For the header of a response."""
    return is_secret_field(name) and (secrecy_of(name) is not Secrecy.NONE or not is_secret_name(name))


def with_disguise(name: str, value: str) -> str:
    """The value, or its disguise if it is a secret."""
    return disguise_of(name, value) if is_secret(name, value) else value


def with_servers_disguise(name: str, value: str) -> str:
    """`with_disguise`, for a URL that a server has written.

    An unknown key there chooses a page. Links to that page keep it, so a disguise would make a second page.
    """
    return value if is_unknown_key(name) else with_disguise(name, value)


def disguise_of(name: str, value: str) -> str:
    is_password = secrecy_of(name) is Secrecy.PASSWORD
    return disguise_for(value.encode(errors="replace"), is_password=is_password).decode()


def with_stars(name: str, value: str) -> str:
    """The value, or stars if it is a secret."""
    return "***" if is_secret(name, value) else value


def replace_in_body(body: bytes, replace: Replace) -> bytes:
    """`body` is that of a request, as a form, JSON or XML."""
    if not body:
        return body
    text = body.decode("latin-1")
    if (pattern := _field_pattern(text)) is None:
        return replace_in_query(f"?{text}", replace)[1:].encode("latin-1")

    def replaced(field: re.Match[str]) -> str:
        return text[field.start() : field.start(2)] + replace(field[1], field[2])

    return pattern.sub(replaced, text).encode("latin-1")


def secrets_in_url(url: str) -> Iterator[tuple[str, str]]:
    return _secrets(parameters_in(url))


def secrets_in_body(body: bytes) -> Iterator[tuple[str, str]]:
    text = body.decode(errors="replace")
    pattern = _field_pattern(text)
    return _secrets(parameters_in(f"?{text}") if pattern is None else pattern.findall(text))


def secrets_in_json(body: bytes) -> Iterator[tuple[str, str]]:
    """The JSON may also stand in a page's script."""
    return _secrets(_JSON_FIELD.findall(body.decode(errors="replace")))


def _field_pattern(body: str) -> re.Pattern[str] | None:
    """None for a form that is written as a URL's query is."""
    start = body.lstrip()[:2]
    if start.startswith(("{", "[")):
        return _JSON_FIELD
    if start.startswith("<"):
        return _XML_FIELD
    return _MULTIPART_FIELD if start == "--" else None


def _secrets(fields: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    return ((name, value) for name, value in fields if is_secret(name, value))
