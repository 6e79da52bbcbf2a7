"""Making a `QueuedRequest` from a start request, a link or a redirect."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any

import attrs

from .._core import urls
from .._core.errors import ConfigError
from .._core.request import SAFE_METHODS, Callback, Request
from .._core.serialise import check_json
from .._core.typed_json import encode_kwargs
from .._fetch.outgoing import after_new_login, after_redirect
from .._fetch.trust import TrustedOrigins
from .._http.session_client import basic_header
from .._store.details import RequestDetails, pack
from .._store.keys import unique_key
from .._store.protocol import Admission, QueuedRequest, Skip, State
from .spec import CrawlSpec
from .url_filter import UrlFilter


class RequestFactory:
    """Gives each new request its key, depth and details, or the reason why it is skipped.

    `name_callback` and `name_errback` give the name under which a function is stored. `login_may_lapse` says
    that the front end can tell from a page that it is logged out.
    """

    def __init__(
        self,
        spec: CrawlSpec,
        origins: TrustedOrigins,
        name_callback: Callable[[Callback], str],
        name_errback: Callable[[Callback], str],
        *,
        login_may_lapse: bool,
        rendering_sessions: Container[str],
    ) -> None:
        self.spec = spec
        self.url_filter = UrlFilter(spec)
        self._origins = origins
        self._name_callback = name_callback
        self._name_errback = name_errback
        self._login_may_lapse = login_may_lapse
        self._rendering_sessions = rendering_sessions

    def details(self, request: Request, parent: RequestDetails | None) -> RequestDetails:
        """The stored form of a user's request. `parent` is None for a start request."""
        self._origins.check_session(request.session)
        check_json(request.meta, "meta")
        credentials, headers = urls.credentials_of(request.url), dict(request.headers)
        if parent is None or request.session != parent.session:
            trusted_origin = self._origins.origin_for(request.url, request.session)
        else:
            if credentials is not None:
                # A link may bring its own password, but that must not earn its origin the session's secrets.
                headers.setdefault("Authorization", basic_header(credentials))
            trusted_origin, credentials = parent.trusted_origin, parent.credentials
        callback = self._name_callback(request.callback)
        if parent is not None:
            scope_root = parent.scope_root
        else:
            is_page = self.spec.is_page(callback)
            scope_root = self.url_filter.scope_root_for(urls.bare(request.url)) if is_page else None
        renders = request.session in self._rendering_sessions
        if request.actions and not renders:
            raise ConfigError(
                f"actions need a BrowserSession, and the session {request.session!r} is not one."
            )
        return RequestDetails(
            callback=callback,
            method=request.method,
            headers=headers,
            body=request.body,
            meta=request.meta or None,
            session=request.session,
            dont_filter=request.dont_filter,
            idempotent=request._may_repeat(self.spec.config.retry_posts),
            save_to=request.save_to,
            cb_kwargs=encode_kwargs(request.cb_kwargs) if request.cb_kwargs else {},
            errback="" if request.errback is None else self._name_errback(request.errback),
            once=request.once,
            actions=request.actions,
            route=route_of(request.url) if renders else "",
            trusted_origin=trusted_origin,
            credentials=credentials,
            scope_root=scope_root,
        )

    def start_request(self, request: Request, position: int) -> QueuedRequest | Skip:
        url, details = urls.bare(request.url), self.details(request, None)
        is_page = self.spec.is_page(details.callback)
        if is_page and not self.url_filter.is_on_site(url, details.scope_root):
            return Skip(url, "offsite", None)
        key = details.key(url)
        if request.dont_filter:
            # The start requests are read again after a pause, and must then get the same keys.
            key = key[:16] + hashlib.blake2b(f"{key}{position}".encode(), digest_size=8).hexdigest()
        admitted = Admission.NOT_YET if is_page else Admission.EXEMPT
        host, extra = urls.host_of(url), pack(details)
        return QueuedRequest(
            key, host, url, 0, request.priority, None, extra, admitted, **_once(url, details)
        )

    def links(
        self, parent: QueuedRequest, links: Sequence[str], details: RequestDetails, priority: int, depth: int
    ) -> Iterator[QueuedRequest | Skip]:
        """The requests for links, without fragments, that share their details."""
        max_depth, is_page = self.spec.config.max_depth, self.spec.is_page(details.callback)
        too_deep = "depth" if is_page and max_depth is not None and depth > max_depth else None
        state = State.WAITING if max_depth is not None and depth > parent.depth else State.PENDING
        admitted, extra = Admission.NOT_YET if is_page else Admission.EXEMPT, pack(details)
        for url in links:
            if (
                reason := (self.url_filter.skip_reason(url, details.scope_root) if is_page else None)
                or too_deep
            ):
                yield Skip(url, reason, parent.url)
            else:
                key = unique_key(details.key(url)) if details.dont_filter else details.key(url)
                host = urls.host_of(url)
                yield QueuedRequest(
                    key,
                    host,
                    url,
                    depth,
                    priority,
                    parent.url,
                    extra,
                    admitted,
                    None,
                    state,
                    **_once(url, details),
                )

    def redirect(self, request: QueuedRequest, target: str, status: int, login_token: str) -> QueuedRequest:
        """The request that a redirect asks for."""
        details = after_redirect(request, status, login_token)
        is_start = request.depth == 0 and request.parent is None and self.spec.is_page(details.callback)
        if is_start and (scope_root := self.url_filter.scope_root_for(target)):
            details = attrs.evolve(details, scope_root=scope_root)
        return self._successor(request, details, target, request.priority)

    def restart(self, request: QueuedRequest) -> QueuedRequest:
        """A redirected request from its first URL again. It goes ahead of others, while the login is new."""
        details = request.details
        priority = request.priority + (not details.replayed)
        return self._successor(request, after_new_login(details), details.redirected_from[0], priority)

    def _successor(
        self, request: QueuedRequest, details: RequestDetails, url: str, priority: int
    ) -> QueuedRequest:
        # The answer to a POST is new even at a URL that has been fetched before.
        target = None if details.dont_filter or details.method not in SAFE_METHODS else details.key(url)
        # Where a login can lapse, only the page itself shows whether the redirect meant "log in first". So
        # it is fetched even if its URL is known.
        key = target if target and not self._login_may_lapse else unique_key(details.key(url))
        host, extra = urls.host_of(url), pack(details)
        return QueuedRequest(
            key, host, url, request.depth, priority, request.parent, extra, request.admitted, target
        )


def route_of(url: str) -> str:
    """A URL's fragment if it is a route for the page's scripts, such as #/prices, and not an anchor."""
    fragment = url.partition("#")[2]
    return f"#{fragment}" if fragment.startswith(("/", "!/")) else ""


def _once(url: str, details: RequestDetails) -> dict[str, Any]:
    """The fields by which the store recognises a `once` request in a later crawl."""
    return {"once": True, "once_key": details.key(url)} if details.once else {}
