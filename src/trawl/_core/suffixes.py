"""Public suffixes, from the list that ships with publicsuffixlist."""

from __future__ import annotations

import functools
from typing import Any


@functools.cache
def suffix_list() -> Any:
    """Read on first use, which takes some 60 ms."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def is_address(name: str) -> bool:
    """Whether a URL's host name is an IP address. WHATWG makes a name that ends in digits one."""
    return name.startswith("[") or name.rpartition(".")[2].isdigit()


def is_public_suffix(name: str) -> bool:
    return not is_address(name) and bool(suffix_list().is_public(name))


def registrable_domain(name: str) -> str:
    return name if is_address(name) else suffix_list().privatesuffix(name) or name
