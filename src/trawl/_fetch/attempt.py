"""What came of one attempt at a request."""

from __future__ import annotations

import attrs

from .._core.records.queued import QueuedRequest
from .._core.request import Request
from .._http.messages import HttpResponse
from .._page.response import Response
from .policy import Decision


@attrs.frozen
class Disallowed:
    """robots.txt forbids the request, so it was not sent."""

    message: str


@attrs.frozen
class NotSent:
    """Nothing has happened, and the request goes back to its queue as it is."""


@attrs.define
class Attempt:
    """A request, the answer that it got, and what should happen next. It is plain data."""

    request: QueuedRequest
    decision: Decision | Disallowed | NotSent
    http_response: HttpResponse | None = None
    login_token: str = ""  # identifies the login under which the request was sent
    reached_host: bool = True  # False if a rule stopped the request before it was sent
    # Kept when a hook has seen the response, so that the callback does not parse the page again.
    _response: Response | None = None

    @property
    def response(self) -> Response | None:
        if self._response is None and self.http_response is not None:
            self._response = response_for(self.request, self.http_response)
        return self._response

    def response_to(self, request: Request, depth: int = 0) -> Response:
        """The response, as the answer to a `Request` that was never queued."""
        assert self.http_response is not None
        return _response(
            self.request.url + self.request.details.current_route, self.http_response, request, depth
        )


def response_for(request: QueuedRequest, received: HttpResponse) -> Response:
    """The `Response` that users see."""
    asked = request.details.as_request(request.url, request.priority)
    return _response(request.url + request.details.current_route, received, asked, request.depth)


def _response(url: str, received: HttpResponse, request: Request | None, depth: int) -> Response:
    return Response(
        url,
        status=received.status,
        headers=received.headers,
        body=received.body,
        request=request,
        depth=depth,
        captured=[_response(at, each, None, depth) for at, each in received.captured],
        rendered=received.rendered,
    )
