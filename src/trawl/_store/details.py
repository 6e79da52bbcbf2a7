"""All of a request that the store need not understand, and its JSON form."""

from __future__ import annotations

import functools
import json
from typing import Any

import attrs

from .._core.request import DEFAULT_SESSION, Request
from .._core.serialise import dumps
from .protocol import QueuedRequest, fingerprint


@attrs.frozen(repr=False)
class RequestDetails:
    step: str = ""
    method: str = "GET"
    headers: dict[str, str] = attrs.Factory(dict)
    body: bytes = b""
    meta: Any = None
    session: str = DEFAULT_SESSION
    dont_filter: bool = False
    idempotent: bool = True
    save_to: str | None = None
    # Handed down from a start request:
    home: str | None = None  # the origin that the session's secrets are for; None is the start URLs'
    basic: bytes | None = None  # credentials that were written in a URL of `home`
    root: str | None = None  # a start URL that the scope follows, if it was not known beforehand
    # Of a redirect, which leaves the fields above as they were:
    chain: tuple[str, ...] = ()
    as_get: bool = False
    login: str = ""  # under which the chain began
    replayed: bool = False

    def key(self, url: str) -> str:
        if self.as_get:
            return fingerprint(url, session=self.session)
        return fingerprint(url, self.method, self.session, self.body)

    def request(self, job: QueuedRequest) -> Request:
        """What was asked for. It was checked when it was made."""
        request = object.__new__(Request)
        request.__attrs_init__(
            self.chain[0] if self.chain else job.url,
            self.step or None,
            self.method,
            dict(self.headers),
            self.body,
            {} if self.meta is None else json.loads(dumps(self.meta)),
            job.priority - self.replayed,
            self.session,
            self.dont_filter,
            self.idempotent,
            self.save_to,
        )
        return request


PLAIN = RequestDetails()


@functools.cache
def converter() -> Any:
    """Imported on first use: a crawl of plain links never needs it."""
    from cattrs.preconf.json import make_converter

    return make_converter(omit_if_default=True)


def pack(detail: RequestDetails) -> str:
    return "" if detail == PLAIN else dumps(converter().unstructure(detail))


def unpack(extra: str) -> RequestDetails:
    return converter().structure(json.loads(extra), RequestDetails) if extra else PLAIN
