"""Telling when a site has turned the crawler away."""

from __future__ import annotations

import re

from .._core.config import CrawlConfig
from .._core.headers import Headers
from .._page.response import Response

BLOCKED_STATUSES = frozenset({401, 403, 407, 429, 444})
# A rate limiter, or a server that is busy, answers with one of these.
REFUSAL_STATUSES = frozenset({403, 429, 503})

# Cloudflare, Vercel and AWS set these headers only on the page that tests for a browser.
_CHALLENGE_HEADERS = ("cf-mitigated", "x-vercel-mitigated", "x-amzn-waf-action")
_DATADOME_HEADER = "x-dd-b"
# What the firewalls' challenge pages load or define. The scripts that the same firewalls add to
# ordinary pages have other names.
_CHALLENGE_CODE = re.compile(
    rb"""_cf_chl_opt | /cdn-cgi/challenge-platform/h/\w+/orchestrate/  # Cloudflare
    | awsWafCookieDomainList | window\.gokuProps  # AWS
    | \.captcha-delivery\.com  # DataDome
    | id=["']px-captcha | captcha\.px-cdn\.net  # HUMAN
    | Incapsula\ incident\ ID  # Imperva
    | sec-if-cpt-container  # Akamai
    | sucuri_cloudproxy_js  # Sucuri
    | /\.well-known/(?:ddos-guard/js-challenge|sgcaptcha)  # DDoS-Guard and SiteGround
    | id=["']anubis_challenge  # Anubis""",
    re.VERBOSE,
)
# Each match of that pattern holds one of these, and looking for them is many times quicker.
_CHALLENGE_HINTS = (
    b"_cf_chl",
    b"captcha",
    b"challenge",
    b"awsWaf",
    b"gokuProps",
    b"Incapsula",
    b"-cpt-",
    b"sucuri_",
)
# A challenge has little to read and few links, unlike an article about challenges.
_LONGEST_CHALLENGE = 200_000
_MOST_LINKS = 10
_MOST_WORDS = 250
_SHOWN_TEXT = "//body//text()[not(ancestor::script | ancestor::style)]"
_QUOTED_CODE = "pre, code"


def is_blocked(response: Response, config: CrawlConfig) -> bool:
    """The default test for a blocked response."""
    is_refusal = response.status in BLOCKED_STATUSES and response.status not in config.allowed_response_codes
    return is_refusal or is_challenge(response)


def is_challenge(response: Response) -> bool:
    """Whether a firewall has answered in the site's place, with whatever status."""
    return has_challenge_header(response.status, response.headers) or _has_challenge_page(response)


def has_challenge_header(status: int, headers: Headers) -> bool:
    return any(name in headers for name in _CHALLENGE_HEADERS) or (
        status != 200 and _DATADOME_HEADER in headers
    )


def _has_challenge_page(response: Response) -> bool:
    body = response.body
    # These tests come in order of cost, since every page meets them.
    if len(body) > _LONGEST_CHALLENGE or _has_many_links(body):
        return False
    if response.kind != "html" or not _has_challenge_code(body):
        return False
    if any(_has_challenge_code(each.text.encode()) for each in response.document.tree.select(_QUOTED_CODE)):
        return False
    return len(" ".join(response.xpath(_SHOWN_TEXT).getall()).split()) <= _MOST_WORDS


def _has_many_links(body: bytes) -> bool:
    position = -1
    for _ in range(_MOST_LINKS + 1):
        position = body.find(b"<a ", position + 1)
        if position < 0:
            return False
    return True


def _has_challenge_code(text: bytes) -> bool:
    return any(hint in text for hint in _CHALLENGE_HINTS) and _CHALLENGE_CODE.search(text) is not None
