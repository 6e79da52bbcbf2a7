"""Recognising the links that would end the login with which a crawl was started."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from .._core import urls
from .._core.headers import HARMLESS
from .._http.session import Session

_LOGOUT = (
    r"(?:log|sign)[-_ ]?(?:me[-_ ]?)?(?:out|off)|end[-_ ]?session|abmelden|ausloggen|uitloggen"
    r"|(?:se[-_ ])?d[eé]connecter|d[eé]connexion|cerrar[-_ ]?sesi[oó]n"
)
_ANYWHERE = re.compile(_LOGOUT, re.I)
# One more word may stand on each side, as in customer-logout. A title such as how-to-log-out is longer.
_WHOLE_NAME = re.compile(rf"_*(?:[a-z\d]+[-_ ]|user|do|ajax)?(?:{_LOGOUT})(?:[-_ ][a-z\d]+|user|all)?", re.I)
_WHOLE_LABEL = re.compile(rf"\W*(?:{_LOGOUT})\W*", re.I)
_SEPARATORS = re.compile(r"[/?&=;:.,!#]")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LONGEST_LABEL = 200


def has_credentials(sessions: Mapping[str, Session], start_urls: Iterable[str]) -> bool:
    """Whether a crawl was given a password, a cookie or a header that may be a login."""
    return any(urls.credentials_of(url) is not None for url in start_urls) or any(
        session.auth or session.cookies or not HARMLESS.issuperset(map(str.lower, session.headers))
        for session in sessions.values()
    )


def is_logout_url(url: str) -> bool:
    """Whether a segment or a parameter of the URL is named like /sign_out or ?action=logout."""
    target = unquote(urls.target_of(url))
    if not _ANYWHERE.search(target):
        return False
    names = _SEPARATORS.split(target)
    return any(_WHOLE_NAME.fullmatch(form) for name in names for form in (name, _CAMEL_CASE.sub("-", name)))


def is_logout_label(text: str) -> bool:
    """Whether a link's whole text is like "Log out"."""
    return len(text) < _LONGEST_LABEL and _WHOLE_LABEL.fullmatch(text) is not None
