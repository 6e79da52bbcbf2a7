"""Facts about host names. Public suffixes, such as co.uk, come from the publicsuffixlist package."""

from __future__ import annotations

import functools
from typing import Any


@functools.cache
def suffix_list() -> Any:
    """The list is loaded on first use, which is slow enough to belong in a thread."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def is_address(name: str) -> bool:
    """Whether a URL's host name is an IP address. In a parsed URL, only an IPv4 address ends in a number."""
    return name.startswith("[") or name.rpartition(".")[2].isdigit()


def is_public_suffix(name: str) -> bool:
    return not is_address(name) and bool(suffix_list().is_public(name))


def registrable_domain(name: str) -> str:
    """The public suffix and one more label, such as shop.co.uk for www.shop.co.uk."""
    return name if is_address(name) else suffix_list().privatesuffix(name) or name
