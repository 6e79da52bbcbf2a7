"""The links that a selector stands for."""

from __future__ import annotations

from parsel import Selector

from ..._core.errors import ConfigError
from .results import ElementSelector, TextSelector

_LINKS_WITHIN = (
    "@href | @src | self::*[not(@href or @src)]/descendant-or-self::*/@*["
    "name() = 'href' and (parent::a or parent::area) or name() = 'src' and (parent::frame or parent::iframe)"
    " or name() = 'xlink:href' and parent::a[not(@href)]/ancestor::svg]"
)


def hrefs_in(target: Selector) -> list[str]:
    """A text or an attribute is a link. An element gives its own link, or else the links inside it."""
    if isinstance(target, TextSelector):
        return [target.get()]
    if isinstance(target, ElementSelector):
        if (href := target.own_link()) is not None:
            return [href]
    elif not hasattr(target, "root"):
        raise ConfigError(f"A link must be a string or a selector, not a {type(target).__name__}.")
    elif isinstance(target.root, str):
        return [target.root]
    return target.xpath(_LINKS_WITHIN).getall()
