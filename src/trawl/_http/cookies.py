"""A cookie jar by RFC 6265. Names and values are Latin-1 text, so they go back byte for byte."""

from __future__ import annotations

import calendar
import contextlib
import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from .._core import urls
from .._core.errors import ConfigError
from .._core.suffixes import is_address, is_public_suffix

_MAX_SIZE = 4096
_MAX_PER_DOMAIN = 180
_MAX_AGE = 400 * 86_400
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_DATE_TOKEN = re.compile(r"[0-9A-Za-z:]+")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


class Cookie(NamedTuple):
    name: str
    value: str
    domain: str
    path: str
    host_only: bool
    secure: bool
    http_only: bool
    expires: float | None


class CookieJar:
    """Cookies by domain, so that a look-up costs the same at any number of hosts."""

    def __init__(self) -> None:
        self.domains: dict[str, dict[tuple[str, str], Cookie]] = {}
        self.changed: set[str] = set()

    def matching(self, url: str, now: float) -> list[Cookie]:
        host, path, secure = urls.hostname(urls.host_of(url)), urls.path_of(url), url.startswith("https:")
        found = [
            cookie
            for cookie in self.of_host(host, now)
            if (secure or not cookie.secure) and _path_matches(path, cookie.path)
        ]
        return sorted(found, key=lambda cookie: -len(cookie.path))

    def of_host(self, host: str, now: float) -> Iterator[Cookie]:
        for domain in _domains(host):
            for cookie in self.domains.get(domain, {}).values():
                if (domain == host or not cookie.host_only) and (
                    cookie.expires is None or cookie.expires > now
                ):
                    yield cookie

    def receive(self, url: str, line: str, now: float) -> None:
        if (cookie := _parse(url, line, now)) is None:
            return
        old = self.domains.get(cookie.domain, {}).get((cookie.name, cookie.path))
        if old is None or not old.secure or url.startswith("https:"):
            self.put(cookie, now)

    def clear(self) -> None:
        """Forget every cookie."""
        for domain, cookies in self.domains.items():
            cookies.clear()
            self.changed.add(domain)

    def put(self, cookie: Cookie, now: float) -> None:
        held = self.domains.setdefault(cookie.domain, {})
        key = (cookie.name, cookie.path)
        if held.get(key) == cookie:
            return
        self.changed.add(cookie.domain)
        if cookie.expires is not None and cookie.expires <= now:
            held.pop(key, None)
        else:
            held[key] = cookie
            if len(held) > _MAX_PER_DOMAIN:
                del held[next(iter(held))]


def _domains(host: str) -> Iterator[str]:
    yield host
    if not is_address(host):
        while host := host.partition(".")[2]:
            yield host


def _path_matches(path: str, prefix: str) -> bool:
    return path == prefix or path.startswith(prefix if prefix.endswith("/") else prefix + "/")


def _parse(url: str, line: str, now: float) -> Cookie | None:
    pair, *pieces = line.split(";")
    name, equals, value = (part.strip(" \t") for part in pair.partition("="))
    if not equals:
        name, value = "", name
    if not 0 < len(name) + len(value) <= _MAX_SIZE or _CONTROL.search(line):
        return None
    given = {key.strip().lower(): text.strip(" \t") for key, _, text in (p.partition("=") for p in pieces)}
    host = urls.hostname(urls.host_of(url))
    domain, host_only = host, True
    if written := given.get("domain", "").removeprefix("."):
        try:
            domain = urls.domain(written)
        except ConfigError:
            return None
        if domain not in _domains(host) or (is_public_suffix(domain) and domain != host):
            return None
        host_only = is_public_suffix(domain)
    path = given.get("path", "")
    if not path.startswith("/"):
        path = urls.path_of(url).rpartition("/")[0] or "/"
    secure = "secure" in given
    if secure and not url.startswith("https:"):
        return None
    if name.lower().startswith(("__secure-", "__host-")) and not secure:
        return None
    if name.lower().startswith("__host-") and (written or path != "/"):
        return None
    if re.fullmatch(r"-?[0-9]+", given.get("max-age", "")):
        expires: float | None = now + min(float(given["max-age"]), _MAX_AGE)
    else:
        expires = parse_date(given.get("expires", ""))
    return Cookie(name, value, domain, path, host_only, secure, "httponly" in given, expires)


def parse_date(text: str) -> float | None:
    """A date in any of the forms that servers send, by RFC 6265 section 5.1.1."""
    clock = day = month = year = None
    for token in _DATE_TOKEN.findall(text):
        if clock is None and (match := re.match(r"(\d\d?):(\d\d?):(\d\d?)(?!\d)", token)):
            clock = [int(part) for part in match.groups()]
        elif day is None and (match := re.match(r"\d\d?(?!\d)", token)):
            day = int(match[0])
        elif month is None and token[:3].lower() in _MONTHS:
            month = _MONTHS.index(token[:3].lower()) + 1
        elif year is None and (match := re.match(r"\d{2,4}(?!\d)", token)):
            year = int(match[0])
            year += 2000 if year < 70 else 1900 if year < 100 else 0
    if clock and day and month and year:
        with contextlib.suppress(ValueError):
            return calendar.timegm(datetime(year, month, day, clock[0], clock[1], clock[2]).timetuple())
    return None
