"""Making a `QueuedRequest` from a start request, a link or a redirect."""

from __future__ import annotations

import functools
import hashlib
import re
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any

import attrs

from .._core import urls
from .._core.errors import ConfigError
from .._core.header_roles import token_of
from .._core.headers import basic_header
from .._core.records.details import PLAIN_GET, RequestDetails, fingerprint, pack, unique_key
from .._core.records.queued import Admission, QueuedRequest, Skip, State
from .._core.referer import strictest
from .._core.request import SAFE_METHODS, Callback, Request
from .._core.scope import root_after_redirect
from .._core.serialise import check_json
from .._core.typed_json import encode_kwargs
from .._fetch.outgoing import after_new_login, after_redirect
from .._fetch.trust import TrustedOrigins, is_www_twin
from .._http.messages import HttpResponse
from .._page.referrer import header_policy
from .spec import CrawlSpec
from .url_filter import UrlFilter
from .variants import StartVariants

_PASSWORD_FIELD = re.compile(rb"passw|pwd", re.I)


class RequestFactory:
    """Gives each new request its key, depth and details, or the reason why it is skipped.

    `name_callback` is the handler's `callback_name`. `login_may_lapse` says that the front end can tell from
    a page that it is logged out.
    """

    def __init__(
        self,
        spec: CrawlSpec,
        origins: TrustedOrigins,
        name_callback: Callable[[Callback, str], str],
        *,
        has_login_hook: bool,
        login_may_lapse: bool,
        rendering_sessions: Container[str],
    ) -> None:
        self.spec = spec
        self.url_filter = UrlFilter(spec)
        self._origins = origins
        self._name_callback = name_callback
        self._has_login_hook = has_login_hook
        self._login_may_lapse = login_may_lapse
        self._rendering_sessions = rendering_sessions
        self._start_variants = StartVariants()

    def details(
        self, request: Request, parent: RequestDetails | None, is_linked: Callable[[str], bool] | None = None
    ) -> RequestDetails:
        """The stored form of a user's request. `parent` is None for a start request.

        `is_linked` says whether the page links to a URL. Without it, the URL is certainly the page's.
        """
        self._origins.check_session(request.session)
        check_json(request.meta, "meta")
        headers = dict(request.headers)
        trust = self._own_trust(request) if parent is None else self._later_trust(request, parent, is_linked)
        password = urls.credentials_of(request.url)
        if password is not None and password != self._origins.password_for(urls.bare(request.url), trust):
            # A link may bring its own password, but that must not earn its origin the session's secrets.
            headers.setdefault("Authorization", basic_header(password))
        callback = self._name_callback(request.callback, "callback")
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
            errback="" if request.errback is None else self._name_callback(request.errback, "errback"),
            once=request.once,
            actions=request.actions,
            route=urls.route_of(request.url) if renders else "",
            trusted_origin=trust.trusted_origin,
            named_origins=trust.named_origins,
            has_logged_in=(parent is not None and parent.has_logged_in) or _logs_in(request),
            password_of=trust.password_of,
            credentials=trust.credentials,
            scope_root=scope_root,
            once_root=None if parent is None else parent.once_root,
        )

    def _own_trust(self, request: Request) -> RequestDetails:
        """Details that hold only what is trusted because the user has chosen this request's origin."""
        url = request.url
        origin = self._origins.origin_for(url, request.session)
        if password_of := self._origins.find_password(url):
            return RequestDetails(trusted_origin=origin, password_of=password_of)
        return RequestDetails(trusted_origin=origin, credentials=urls.credentials_of(url))

    def _later_trust(
        self, request: Request, parent: RequestDetails, is_linked: Callable[[str], bool] | None
    ) -> RequestDetails:
        """Details with what a page's request is trusted with. Only the user's own text adds to its page's."""
        url, origins, trust = request.url, self._origins, parent
        changes_session = request.session != parent.session
        is_named = origins.is_named(url, parent)
        is_written = origins.has_written_origin(url) or (changes_session and origins.has_written_host(url))
        if is_written and not is_named and is_linked is not None:
            # A page could link to a host that the code names for another purpose, such as its database.
            is_named = origins.is_written(url) or not is_linked(urls.bare(url))
            trust = _naming(trust, urls.origin_of(urls.bare(url)) if is_named else None)
        if changes_session:
            named = _naming(trust, parent.trusted_origin).named_origins
            return attrs.evolve(self._own_trust(request) if is_named else PLAIN_GET, named_origins=named)
        password_of = origins.find_password(url)
        return trust if password_of is None else attrs.evolve(trust, password_of=password_of)

    def start_request(self, request: Request | QueuedRequest, position: int) -> QueuedRequest | Skip:
        """`position` counts the start requests, from 0 each time that they are read."""
        if isinstance(request, QueuedRequest):
            return request
        if not position:
            self._start_variants = StartVariants()
        url = urls.bare(request.url)
        details = self._start_variants.assign(self.details(request, None))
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
        """The requests for links, without fragments, that share their details.

        A link with ignored parameters gives a `Skip` for itself, and a request for the URL without them.
        """
        max_depth, is_page = self.spec.config.max_depth, self.spec.is_page(details.callback)
        too_deep = "depth" if is_page and max_depth is not None and depth > max_depth else None
        state = State.WAITING if max_depth is not None and depth > parent.depth else State.PENDING
        admitted = Admission.NOT_YET if is_page else Admission.EXEMPT
        if details.callback == self.spec.asset_callback and self.spec.config.max_pages is not None:
            admitted = Admission.COUNTED  # It belongs to a counted page, so it must not be put aside.
        extra, url_filter, scope_root = pack(details), self.url_filter, details.scope_root
        ignores_params = self._ignores_params(details)
        linked = frozenset(links if is_page and self.spec.link_filters else ())
        for link in links:
            url = link
            if is_page:
                reason = url_filter.skip_reason(link + details.route, scope_root)
            else:
                reason = url_filter.refusal(link)
            has_linked_alias = not reason and linked and not linked.isdisjoint(url_filter.aliases_of(link))
            if has_linked_alias and not url_filter.is_on_site(link, scope_root):
                reason = "offsite"  # The page that it might redirect to is requested anyway.
            if not reason and ignores_params and (url := url_filter.without_ignored(link)) != link:
                yield Skip(link, f"params {url}", parent.url)
                reason = url_filter.refusal(url)
            if reason := reason or too_deep:
                yield Skip(url, reason, parent.url)
                continue
            key = unique_key(details.key(url)) if details.dont_filter else self._key(details, url)
            row = (key, urls.host_of(url), url, depth, priority, parent.url, extra, admitted, None, state)
            yield QueuedRequest(*row, **_once(url, details))

    def is_start(self, request: QueuedRequest) -> bool:
        """Whether a request is for a start page, or for where a start page redirects to."""
        return request.depth == 0 and request.parent is None and self.spec.is_page(request.details.callback)

    def with_trust_in_twin(self, details: RequestDetails, start: str, url: str) -> RequestDetails:
        """A start URL's `www.` twin is the site that is meant, if a redirect or a sitemap leads there."""
        if is_www_twin(start, url) and self._origins.trusts(start, details):
            return attrs.evolve(_naming(details, details.trusted_origin), trusted_origin=urls.origin_of(url))
        return details

    def without_start_urls(self, links: Sequence[str], details: RequestDetails) -> Sequence[str]:
        """When all of a page's links are given headers, one back to the start is still the start page."""
        if details.dont_filter or not details.headers:
            return links
        starts = self._plain_start_urls
        return [
            url
            for url in links
            if not (url in starts and details.key_without_headers(url) == fingerprint(url))
        ]

    @functools.cached_property
    def _plain_start_urls(self) -> frozenset[str]:
        return frozenset(() if self.spec.lazy_start else map(urls.bare, self.spec.start_urls))

    def is_logged_in(self, details: RequestDetails) -> bool:
        return self._has_login_hook or details.has_logged_in or self._origins.has_credentials(details)

    def has_left_login(self, request: QueuedRequest) -> bool:
        return self._origins.has_left_login(request.url, request.details)

    def redirect(
        self,
        request: QueuedRequest,
        target: str,
        status: int,
        login_token: str,
        answer: HttpResponse | None = None,
    ) -> QueuedRequest:
        """The request that a redirect asks for. Its URL is `target`, perhaps without ignored parameters."""
        details = after_redirect(request, status, login_token, None if answer is None else answer.navigation)
        first, without_ignored = details.redirected_from[0], self.url_filter.without_ignored
        if answer is not None and (policy := header_policy(answer.headers)):
            details = attrs.evolve(details, referrer_policy=strictest(policy, details.referrer_policy))
        if request.depth == 0:
            details = self.with_trust_in_twin(details, first, target)
        page = target
        # A first URL that has ignored parameters is a start URL, and its redirects may keep them too.
        if self._ignores_params(details) and without_ignored(first) == first:
            page = without_ignored(target)
        if self.is_start(request) and self.spec.scope is not None:
            scope_root = self.url_filter.scope_root_for(root_after_redirect(first, page))
            details = attrs.evolve(details, scope_root=scope_root or details.scope_root)
        # A server that redirects a URL to itself with a session id will not answer without that id.
        url = target if page in details.redirected_from else page
        return self._successor(request, details, url, request.priority, page)

    def refresh(self, request: QueuedRequest, target: str) -> QueuedRequest | Skip:
        """The start request for the target of a start page's instant refresh."""
        hop = self.redirect(request, target, 302, request.details.login_token)
        if reason := self.redirect_refusal(hop, target):
            return Skip(target, reason, request.url)
        return QueuedRequest(hop.details.key(hop.url), hop.host, hop.url, 0, hop.priority, None, hop.extra)

    def redirect_refusal(self, hop: QueuedRequest, target: str) -> str | None:
        """Why the request that `redirect` gave for `target` is not made."""
        details = hop.details
        is_page = self.spec.is_page(details.callback)
        if is_page and not self.url_filter.may_lead_on_site(hop.url, details.scope_root):
            return "offsite"
        return self.url_filter.refusal(target) or self.url_filter.refusal(hop.url)

    def restart(self, request: QueuedRequest) -> QueuedRequest:
        """A redirected request from its first URL again. It goes ahead of others, while the login is new."""
        details = request.details
        priority = request.priority + (not details.replayed)
        first = details.redirected_from[0]
        return self._successor(request, after_new_login(details), first, priority, first)

    def _ignores_params(self, details: RequestDetails) -> bool:
        """Only a page that could be a duplicate loses its ignored parameters."""
        is_safe = details.as_get or details.method in SAFE_METHODS
        return is_safe and not details.dont_filter and self.spec.is_page(details.callback)

    def _key(self, details: RequestDetails, url: str) -> str:
        if details.callback == self.spec.asset_callback:
            return fingerprint(url, body=b"asset")
        return details.key(url)

    def _successor(
        self, request: QueuedRequest, details: RequestDetails, url: str, priority: int, page: str
    ) -> QueuedRequest:
        """`page` is the URL by which the request for `url` is deduplicated."""
        # The answer to a POST is new even at a URL that has been fetched before.
        is_repeatable = details.dont_filter or details.method not in SAFE_METHODS
        target = None if is_repeatable else self._key(details, page)
        # Where a login can lapse, only the page itself shows whether the redirect meant "log in first". So
        # it is fetched even if its URL is known.
        key = target if target and url == page and not self._login_may_lapse else unique_key(details.key(url))
        host, extra = urls.host_of(url), pack(details)
        return QueuedRequest(
            key, host, url, request.depth, priority, request.parent, extra, request.admitted, target
        )


def _naming(details: RequestDetails, origin: str | None) -> RequestDetails:
    if origin is None or origin in details.named_origins:
        return details
    return attrs.evolve(details, named_origins=(*details.named_origins, origin))


def _logs_in(request: Request) -> bool:
    return bool((request.headers and token_of(request.headers)) or _PASSWORD_FIELD.search(request.body))


def _once(url: str, details: RequestDetails) -> dict[str, Any]:
    """The fields by which the store recognises a `once` request in a later crawl."""
    return {"once": True, "once_key": details.lasting_key(url)} if details.once else {}
