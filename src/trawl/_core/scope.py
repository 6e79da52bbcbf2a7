"""Which URLs belong to a crawl, relative to its start URLs."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import ClassVar, Never

import attrs

from . import urls
from .errors import ConfigError
from .suffixes import is_address

_FILE = re.compile(r"[^/]*\.[A-Za-z][A-Za-z0-9]{0,7}$")


@attrs.frozen(init=False, repr=False)
class CrawlScope:
    """`PATH_PREFIX`, `SAME_HOST`, `SAME_HOST_AND_SUBDOMAINS` or `allowlist(*hosts)`."""

    _kind: str
    _hosts: tuple[str, ...]

    PATH_PREFIX: ClassVar[CrawlScope]
    SAME_HOST: ClassVar[CrawlScope]
    SAME_HOST_AND_SUBDOMAINS: ClassVar[CrawlScope]

    def __init__(self, *_: Never, **__: Never) -> None:
        raise ConfigError(
            "A scope is CrawlScope.PATH_PREFIX, .SAME_HOST, .SAME_HOST_AND_SUBDOMAINS or .allowlist(*hosts)."
        )

    @classmethod
    def _of(cls, kind: str, hosts: tuple[str, ...] = ()) -> CrawlScope:
        scope = cls.__new__(cls)
        scope.__attrs_init__(kind, hosts)
        return scope

    @classmethod
    def allowlist(cls, *hosts: str) -> CrawlScope:
        """These hosts and their subdomains, whatever the port."""
        if not hosts:
            raise ConfigError("CrawlScope.allowlist needs at least one host.")
        return cls._of("allowlist", tuple(sorted({urls.domain(host) for host in hosts})))

    def __repr__(self) -> str:
        arguments = f"({', '.join(map(repr, self._hosts))})" if self._hosts else ""
        return f"CrawlScope.{self._kind}{arguments}"


CrawlScope.PATH_PREFIX = CrawlScope._of("PATH_PREFIX")
CrawlScope.SAME_HOST = CrawlScope._of("SAME_HOST")
CrawlScope.SAME_HOST_AND_SUBDOMAINS = CrawlScope._of("SAME_HOST_AND_SUBDOMAINS")


def under(name: str, domains: Collection[str]) -> bool:
    """Whether a host is one of `domains`, or a subdomain of one."""
    if name in domains:
        return True
    if is_address(urls.hostname(name)):
        return False
    name = name.rstrip(".")
    while name and name not in domains:
        name = name.partition(".")[2]
    return bool(name)


class Territory:
    """A scope applied to some start URLs. http and https count as the same place."""

    def __init__(self, scope: CrawlScope, roots: Iterable[str]) -> None:
        self._scope = scope
        self._prefix = scope == CrawlScope.PATH_PREFIX
        self._subdomains = scope == CrawlScope.SAME_HOST_AND_SUBDOMAINS
        self._folders: dict[str, set[str]] = {}
        for root in roots:
            folder = _FILE.sub("", urls.path_of(root)).rstrip("/") if self._prefix else ""
            self._folders.setdefault(urls.host_of(root), set()).add(folder)

    def covers(self, url: str) -> bool:
        host = urls.host_of(url)
        if self._scope._hosts:
            return under(urls.hostname(host), self._scope._hosts)
        if self._subdomains:
            return under(host, self._folders)
        if (folders := self._folders.get(host)) is None:
            return False
        if "" in folders:
            return True
        path = urls.path_of(url)
        while path and path not in folders:
            path = path.rpartition("/")[0]
        return bool(path)

    def includes(self, other: Territory) -> bool:
        """Whether `other` would add nothing."""
        places = (f"http://{host}{folder}/" for host, folders in other._folders.items() for folder in folders)
        return bool(self._scope._hosts) or all(map(self.covers, places))
