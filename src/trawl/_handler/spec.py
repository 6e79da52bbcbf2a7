"""What a front end tells the engine about a crawl."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from .._core import urls
from .._core.config import CrawlConfig
from .._core.errors import ConfigError
from .._core.scope import CrawlScope
from .link_filter import LinkFilter


@attrs.frozen(kw_only=True)
class CrawlSpec:
    """The plain description of a crawl."""

    kind: str  # completes the phrase "a crawl of ..." in messages
    name: str
    config: CrawlConfig
    start_urls: Sequence[str] = ()  # those that are known before the start requests are read
    # The other URLs and host names that the user has written. Like the start URLs, they are trusted.
    written_addresses: Sequence[str] = ()
    allowed_domains: frozenset[str] = frozenset()
    default_scope: CrawlScope | None = None
    # The start requests may never end, so they are read only a little ahead of the crawl.
    lazy_start: bool = False
    # Each page leaves a history for the next crawl in the same directory.
    keeps_history: bool = False
    # The items report problems, such as broken links, so a command that gives any exits with 1.
    items_are_faults: bool = False
    # Requests for these callbacks, such as a sitemap's, lie outside the scope and do not count as pages.
    non_page_callbacks: frozenset[str] = frozenset()
    # Requests for this callback, which must be among those, fetch a file that a page needs. They are made
    # even when max_pages is reached, and never stand in for a page with the same URL.
    asset_callback: str | None = None
    # What `ignore_tracking_params=None` means.
    ignores_tracking_params: bool = False
    link_filters: Sequence[LinkFilter] = ()
    # Whether hosts other than those of the start URLs are waited for when they go down.
    waits_for_other_hosts: bool = True
    # With item_key, give only the items that are new or differ from the last good crawl.
    changes_only: bool = False
    # With item_key, keep the keys of the items that are gone, for the result and the hooks.
    reports_removed: bool = False
    # A digest of each plain-data argument that a spider was made with, and of each of its attributes then.
    arguments: Mapping[str, str] = attrs.Factory(dict)
    attributes: Mapping[str, str] | None = None
    # The front end's own additions to `bounds` and `identity`.
    extra_bounds: Sequence[object] = ()
    extra_identity: Mapping[str, Any] = attrs.Factory(dict)
    # Formats 1 and 2 included passwords in their digests. This maps each of the front end's digests in those
    # formats to the present one, so that a run can upgrade them.
    former_digests: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    # The crawl's name in those formats, if it was made from such a digest.
    former_name: str | None = attrs.field(default=None, repr=False)

    @property
    def scope(self) -> CrawlScope | None:
        return self.config.scope or self.default_scope

    def is_page(self, callback: str) -> bool:
        return callback not in self.non_page_callbacks

    def bounds(self) -> list[object]:
        """The settings that decide which pages are in the crawl. Their digest is stored."""
        config = self.config
        filters = (config.require_path_contains, config.index_path_contains, config.accept_extensions)
        bounds = [self.scope, config.max_depth, *map(sorted, filters), *self.extra_bounds]
        # These count only when they are set, so that a crawl which was stored without them still resumes.
        optional = {
            "deny": sorted(config.deny),
            "ignore_params": sorted(config.ignore_params),
            "ignore_tracking_params": config.ignore_tracking_params and not self.ignores_tracking_params,
            "respect_meta_robots": config.respect_meta_robots,
        }
        return bounds + [{name: value} for name, value in optional.items() if value]

    def identity(self) -> dict[str, Any]:
        """What must be the same for a run to resume a crawl.

        The keys are stored, and each completes the phrase "a crawl with other ..." in a message.
        """
        start_urls, bounds = self._start_digest(), digest(self.bounds())
        return {"kind": self.kind, "start URLs": start_urls, "bounds": bounds, **self.extra_identity}

    def outdated_digests(self) -> dict[str, str]:
        """Each digest that an older format took with a password, and the one that replaces it."""
        digests = dict(self.former_digests)
        if any("@" in url for url in self.start_urls):
            digests[digest(sorted(self.start_urls))] = self._start_digest()
        return {former: present for former, present in digests.items() if former != present}

    def _start_digest(self) -> str:
        return digest(sorted(map(urls.without_passwords, self.start_urls)))


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).hexdigest()[:32]


def refuse_recrawl_settings(config: CrawlConfig, kind: str) -> None:
    for name in ("validators", "known_edges"):
        if getattr(config, name):
            raise ConfigError(f"{name} has no meaning for {kind}, which needs every body. Use CrawlSource.")
