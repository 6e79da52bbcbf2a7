"""Matching what the pages refer to with what each URL answered, when a link check ends."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from urllib.parse import unquote

import attrs

from .._core import urls
from .._core.serialise import ITEMS, Record, dumps
from .._fetch.policy import MAX_REDIRECTS
from .._store.reader import CrawlReader
from .link_anchors import anchor_named_by, has_anchor
from .link_targets import Target, read_targets
from .references import MALFORMED, Reference

_REFERENCES = "references"
_UNCHECKED = "unchecked"
# Cloudflare adds these to pages: hidden e-mail addresses, which a script turns into mailto: links, and
# traps and tests for robots. The site's owner cannot fix them, and a visitor never requests them as written.
_CLOUDFLARE_PATHS = ("/cdn-cgi/l/", "/cdn-cgi/content", "/cdn-cgi/challenge-platform/", "/cdn-cgi/scripts/")


@attrs.frozen
class Broken:
    """A broken link. With its referrers, these fields are an item of the link check."""

    url: str
    kind: str
    status: int | None
    cause: str
    problem: str
    redirects: list[str]


@attrs.frozen
class Unchecked:
    """A link that may or may not work."""

    url: str
    reason: str


def is_checkable(link: str) -> bool:
    return "/cdn-cgi/" not in link or not urls.path_of(link).startswith(_CLOUDFLARE_PATHS)


def references_record(page: str, references: Iterable[Reference]) -> Record:
    """Each URL on a page, with the first kind that it has there."""
    kinds: dict[str, str] = {}
    for reference in references:
        kinds.setdefault(reference.url, reference.kind)
    return Record(_REFERENCES, dumps([page, kinds]))


def verdict_records(reader: CrawlReader, why_not_requested: Callable[[str], str]) -> Iterator[Record]:
    """An item for each broken link, in order of URL, and one record that counts the unchecked links."""
    targets = read_targets(reader)
    broken: dict[str, Broken] = {}
    referrers: dict[str, set[str]] = {}
    unchecked: dict[str, set[str]] = {}
    for record in reader.records(_REFERENCES):
        page, kinds = json.loads(record.text)
        for link, kind in kinds.items():
            match _verdict(link, kind, targets, why_not_requested):
                case Broken() as fault:
                    broken.setdefault(fault.url, fault)
                    referrers.setdefault(fault.url, set()).add(page)
                case Unchecked(url, reason):
                    unchecked.setdefault(reason, set()).add(url)
    for url in sorted(broken):
        yield Record(ITEMS, dumps({**attrs.asdict(broken[url]), "referrers": sorted(referrers[url])}))
    counts = [[reason, len(links), min(links)] for reason, links in sorted(unchecked.items())]
    yield Record(_UNCHECKED, dumps(counts))


def unchecked_lines(reader: CrawlReader) -> list[str]:
    """For each reason, how many links were not checked, and one of them."""
    return [
        f"  {count:,} {'link was' if count == 1 else 'links were'} not checked, because {reason}; "
        f"first {urls.shown(example)}"
        for record in reader.records(_UNCHECKED)
        for reason, count, example in json.loads(record.text)
    ]


def _verdict(
    link: str, kind: str, targets: Mapping[str, Target], why_not_requested: Callable[[str], str]
) -> Broken | Unchecked | None:
    """None means that the link works."""
    if kind == MALFORMED:
        return Broken(link, "link", None, "url", "It is not a valid URL.", [])
    if not is_checkable(link):
        return None
    url, _, fragment = link.partition("#")
    final, redirects = url, list[str]()
    while (target := targets.get(urls.key_of(final))) is not None and target.to is not None:
        if len(redirects) > MAX_REDIRECTS:
            problem = f"It redirects more than {MAX_REDIRECTS} times."
            return Broken(url, kind, None, "redirect", problem, redirects)
        redirects.append(final := target.to)
        if target.replaces_fragment:
            fragment = ""
    if target is None or target.unchecked is not None:
        return Unchecked(url, (target and target.unchecked) or why_not_requested(final))
    if target.cause is not None:
        return Broken(url, kind, target.status, target.cause, target.problem, redirects)

    anchor = anchor_named_by(fragment) if kind == "link" else None
    if anchor is None or target.anchors is None or has_anchor(final, target.anchors, anchor):
        return None
    if target.built_by_scripts:
        return Unchecked(link, "scripts build the page, and --render would show its anchors")
    if redirects and target.asks_for_password:
        return Unchecked(link, "the page with the anchor is behind a login")
    return Broken(link, "anchor", None, "anchor", f"The page has no anchor {unquote(anchor)!r}.", redirects)
