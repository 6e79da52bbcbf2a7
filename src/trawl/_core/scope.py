"""Which URLs belong to a crawl, relative to its start URLs."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import ClassVar, Never

import attrs

from . import urls
from .errors import ConfigError
from .suffixes import is_address, registrable_domain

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
# The names that the command line and the MCP tools take.
SCOPES_BY_NAME = {
    "prefix": CrawlScope.PATH_PREFIX,
    "host": CrawlScope.SAME_HOST,
    "subdomains": CrawlScope.SAME_HOST_AND_SUBDOMAINS,
}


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


def www_twin(url: str) -> str:
    """The same URL without its host's `www.`, or with one if it has none."""
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{rest[4:]}" if rest.startswith("www.") else f"{scheme}://www.{rest}"


def root_after_redirect(start: str, target: str) -> str:
    """The URL that stands for `start` in the scope, once `start` has redirected to `target`.

    Within one site that is the target's folder, since a landing page such as /home has its siblings beside
    it and not below it. Otherwise it is the target itself.
    """
    old, new = (urls.hostname(urls.site_of(url)) for url in (start, target))
    if old != new and registrable_domain(old) != registrable_domain(new):
        return target
    asked = _prefix_of(start)
    folder, _, name = urls.path_of(target).rpartition("/")
    # /docs must not come to cover its neighbours by moving to /en/docs, nor the whole host by way of /login.
    is_same_folder = asked.endswith(f"/{name}")
    is_further_up = old == new and folder.count("/") < asked.count("/")
    return target if is_same_folder or is_further_up else f"{urls.origin_of(target)}{folder}/"


def _prefix_of(url: str) -> str:
    """The path that a start URL covers, with no slash at its end."""
    return _FILE.sub("", urls.path_of(url)).rstrip("/")


class Territory:
    """A scope applied to some start URLs. http and https count as the same place."""

    def __init__(self, scope: CrawlScope, roots: Iterable[str]) -> None:
        self._scope = scope
        self._prefix = scope == CrawlScope.PATH_PREFIX
        self._subdomains = scope == CrawlScope.SAME_HOST_AND_SUBDOMAINS
        self._folders: dict[str, set[str]] = {}
        for root in roots:
            folder = _prefix_of(root) if self._prefix else ""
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
