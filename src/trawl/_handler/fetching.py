"""How a handler's optional abilities shape the fetching of its pages."""

from __future__ import annotations

from .._fetch.login import LoginHooks
from .._fetch.policy import FetchRules, is_blocked_status
from .._fetch.purpose import Purpose
from .._page.response import Response
from .protocols import ChoosesBodies, DetectsBlocks, Handler, LogsIn, MakesConditionalRequests


def page_purpose(handler: Handler) -> Purpose:
    spec = handler.spec

    async def has_blocked_status(response: Response) -> bool:
        return is_blocked_status(response.status, spec.config)

    conditional = handler.conditional_headers if isinstance(handler, MakesConditionalRequests) else None
    return Purpose(
        FetchRules.for_pages(spec.config),
        is_page=True,
        is_blocked=handler.is_blocked if isinstance(handler, DetectsBlocks) else has_blocked_status,
        renders=lambda request: spec.is_page(request.details.callback),
        wants_body=handler.wants_body if isinstance(handler, ChoosesBodies) else None,
        conditional_headers=conditional,
    )


def login_hooks(handler: Handler) -> LoginHooks:
    return handler.login_hooks() if isinstance(handler, LogsIn) else LoginHooks()
