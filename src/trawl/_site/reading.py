"""Reading a response into the page's history."""

from __future__ import annotations

import hashlib
import re

from .._core import urls
from .._core.headers import Headers
from .._page.kinds import kind_of, media_type
from .._page.response import Response, all_links
from .fields import read_fields
from .history import PageHistory
from .options import SiteOptions
from .text import extract

_LINKED_KINDS = ("html", "markdown")
_URL_ALONE = re.compile(r"^([ \t]*(?:[-*+][ \t]+)?)(https?://[^\s<>]+?)(?=:?(?:\s|$))", re.M)


def is_llms_txt(url: str) -> bool:
    return urls.path_of(url).endswith("/llms.txt")


def may_hold_links(url: str, headers: Headers) -> bool:
    return kind_of(media_type(headers.get("content-type")), url, None) in _LINKED_KINDS


async def read_history(
    response: Response, url: str, crawl: str, options: SiteOptions | None, *, with_routes: bool
) -> PageHistory:
    """What there is to remember of the page at `url`. `options` is None if the page gives no results."""
    body = response.body
    if response.depth == 0 and response.kind == "text" and is_llms_txt(response.url):
        response = _as_markdown(response)
    kind, title = response.kind, None
    if kind == "html":
        title = response.document.title
    elif kind == "markdown":
        title = next((heading.text for heading in response.document.tree.select("h1")), None)
    links = all_links(response, with_routes=with_routes)
    history = PageHistory(
        url=url,
        kind=kind,
        title=title,
        depth=response.depth,
        etag=validator(response.headers, "etag"),
        modified=validator(response.headers, "last-modified"),
        digest=hashlib.sha256(body).hexdigest()[:32],
        links=links,
        reported=False,
        crawl=crawl,
    )
    if options is not None and options.needs_text:
        history["text"] = await extract(response, options)
    if options is not None and options.needs_metadata:
        history["metadata"] = read_fields(response, options)
    return history


def validator(headers: Headers, name: str) -> str | None:
    """A header's value, if it is fit to be sent back in a conditional request."""
    value = headers.get(name)
    return value if value and value.isascii() and value.isprintable() else None


def _as_markdown(response: Response) -> Response:
    """An llms.txt is Markdown, whatever the server calls it. A URL at the start of a line becomes a link."""
    text = _URL_ALONE.sub(r"\1<\2>", response.text).encode(errors="replace")
    headers = {**response.headers, "content-type": "text/markdown; charset=utf-8"}
    return Response(response.url, headers=headers, body=text, request=response.request, depth=response.depth)
