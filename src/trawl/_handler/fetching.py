"""How a handler shapes the fetching of its pages."""

from __future__ import annotations

from .._fetch.policy import FetchRules
from .._fetch.purpose import Purpose
from .handler import Handler


def page_purpose(handler: Handler) -> Purpose:
    spec = handler.spec
    return Purpose(
        FetchRules.for_pages(spec.config),
        is_page=True,
        is_blocked=handler.is_blocked,
        renders=lambda request: spec.is_page(request.details.callback),
        wants_body=handler.wants_body,
        conditional_headers=handler.conditional_headers,
    )
