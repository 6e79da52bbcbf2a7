"""The keys by which the store tells one request from another."""

from __future__ import annotations

import hashlib
import secrets

from .._core import urls
from .._core.request import DEFAULT_SESSION


def fingerprint(url: str, method: str = "GET", session: str = DEFAULT_SESSION, body: bytes = b"") -> str:
    """A request's key, of 128 bits. The first half depends on the URL alone, to find all its requests."""
    key = urls.key_of(url).encode()
    digest = hashlib.blake2b(key, digest_size=16).hexdigest()
    if method == "GET" and session == DEFAULT_SESSION and not body:
        return digest
    whole = b"\n".join([key, method.encode(), session.encode("unicode_escape"), body])
    return digest[:16] + hashlib.blake2b(whole, digest_size=8).hexdigest()


def unique_key(key: str) -> str:
    """A key for a request that must not be deduplicated. It can still be found by its URL."""
    return key[:16] + secrets.token_hex(8)
