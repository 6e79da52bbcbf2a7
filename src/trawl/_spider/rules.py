"""The rules of a LinkSpider or a SitemapSpider, and how a request remembers the rule that made it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import attrs

from .._core.request import Callback
from .._page.response import Patterns, compiled, matching

_PREFIXES = {"rule": False, "rule+follow": True}


def _reusable(patterns: Patterns) -> Patterns:
    return tuple(patterns) if isinstance(patterns, Iterator) else patterns


@attrs.frozen(kw_only=True)
class Rule:
    """Which links to take, and the method that reads their pages. The first rule that matches wins.

    `follow` applies the rules again on those pages. By default it is on when there is no callback.
    """

    allow: Patterns = attrs.field(default=(), converter=_reusable)
    deny: Patterns = attrs.field(default=(), converter=_reusable)
    css: str | None = None
    callback: Callback = None
    follow: bool | None = None
    priority: int = 0

    def __attrs_post_init__(self) -> None:
        compiled(self.allow, "allow")
        compiled(self.deny, "deny")


class Route(NamedTuple):
    """What a LinkSpider does with a page: the method that reads it, and whether its links are followed.

    A route is stored as the request's callback, in a form such as "rule+follow:parse_tea" that no method
    can have for a name.
    """

    method: str | None
    follow: bool

    @property
    def callback_name(self) -> str:
        return f"{'rule+follow' if self.follow else 'rule'}:{self.method or ''}"

    @classmethod
    def from_callback_name(cls, name: str) -> Route | None:
        prefix, colon, method = name.partition(":")
        return cls(method or None, _PREFIXES[prefix]) if colon and prefix in _PREFIXES else None


def route_after_redirect(url: str, route: Route, rules: list[tuple[Rule, Route]]) -> Route:
    """The route of the first rule that matches the final URL, or the link's own `route` if none does.

    A rule with `css` and no `allow` picks links by their place on a page, and says nothing about a URL. So it
    can only keep a page that it led to, and only when no rule's `allow` claims that page.
    """
    matches = [
        (rule, its_route)
        for rule, its_route in rules
        if (rule.allow or rule.css is None or its_route == route) and matching([url], rule.allow, rule.deny)
    ]
    if not matches:
        return route
    first, its_route = matches[0]
    if first.css is not None and not first.allow:
        return next((other for rule, other in matches if rule.allow), its_route)
    return its_route
