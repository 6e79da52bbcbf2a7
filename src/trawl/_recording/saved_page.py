"""A page that its user has saved to a file."""

from __future__ import annotations

import mimetypes
from pathlib import Path

from .._core.errors import ConfigError
from .._core.headers import Headers
from .._http.messages import HttpRequest, HttpResponse
from .answers import Answer, Answers, Question


class SavedPage(Answers):
    """Answers the crawl's page with a file. What its callback fetches comes from the network."""

    is_whole = False
    needs_browser = True

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.response = read_saved_page(path)

    def find(self, request: HttpRequest, question: Question) -> Answer:
        return Answer(self.response, by_browser=True)


def read_saved_page(path: Path) -> HttpResponse:
    try:
        body = path.read_bytes()
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    headers = Headers([("Content-Type", mimetypes.guess_type(path.name)[0] or "text/html")])
    return HttpResponse(200, headers, body, body, len(body), status_line="HTTP/1.1 200 OK")
