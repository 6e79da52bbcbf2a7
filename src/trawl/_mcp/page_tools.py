"""The tool that reads one page."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import trio
from cssselect import SelectorError
from pydantic import Field

from .._core import urls
from .._core.errors import ConfigError
from .._core.request import Request
from .._page.kinds import BINARY_KINDS, is_xml
from .._page.response import Response
from .._page.text import joined
from .._page.text.controls import without_controls
from .._page.text.documents.process import convert_in_task
from .._page.text.written import printable
from .._spider.one_page import fetch_one_page
from .answers import LONGEST_CONTENT, Answer, answer, as_json, sendable, the_rest
from .network import PublicWeb, guarded_config

Extract: TypeAlias = Literal["markdown", "metadata", "product", "tables", "links", "matches"]

_MOST_AT_ONCE = 4
_MOST_KEPT = 4


class _Question(NamedTuple):
    url: str
    extract: Extract
    css: str | None


class _Reading(NamedTuple):
    facts: dict[str, Any]
    content: str


class PageTools:
    """The docstring of a tool, and the descriptions of its arguments, are what the model reads."""

    def __init__(self, web: PublicWeb) -> None:
        self._web = web
        self._limiter = trio.CapacityLimiter(_MOST_AT_ONCE)
        # The last long readings. Their later pieces must fit the first, even if the page has changed since.
        self._kept: dict[_Question, _Reading] = {}

    async def read_page(
        self,
        url: Annotated[str, Field(description="An http or https URL.")],
        extract: Annotated[
            Extract,
            Field(
                description="markdown: the main content. metadata: title, author and dates. product: name, "
                "price and stock. tables: the rows of each table. links: absolute URLs. matches: what css "
                "matches."
            ),
        ] = "markdown",
        css: Annotated[
            str | None,
            Field(
                description="A CSS selector for the part of the page to read. With matches, it may end in "
                "::text or ::attr(name)."
            ),
        ] = None,
        offset: Annotated[int, Field(ge=0, description="Where to go on in a long answer.")] = 0,
    ) -> Answer:
        """Read one web page, PDF or Office document now. For many pages, use crawl_site or run_query."""
        _check_selector(extract, css)
        question = _Question(urls.absolute(url), extract, css)
        reading = self._kept.get(question) if offset else None
        if reading is None:
            reading = await self._read(question)
        facts, content = reading
        if offset > len(content):
            raise ConfigError(f"offset is {offset}, but the content has only {len(content)} characters.")
        end = offset + LONGEST_CONTENT
        if end < len(content):
            self._keep(question, reading)
            facts = facts | the_rest(offset=end)
        return answer(facts, content[offset:end])

    async def _read(self, question: _Question) -> _Reading:
        # The caller is waiting, and would rather hear of an outage than sit through it.
        config = guarded_config(patience=0, max_retries=1, max_blocked_retries=0)
        async with self._limiter:
            response = await fetch_one_page(Request(question.url), self._web, config=config)
            content = sendable(await _extract(response, question))
        facts = {
            "url": response.url,
            "status": response.status,
            "kind": response.kind,
            "length": len(content),
        }
        if not content:
            facts["hint"] = f"Nothing was found for extract={question.extract}. Scripts are not run."
        return _Reading(facts, content)

    def _keep(self, question: _Question, reading: _Reading) -> None:
        self._kept.pop(question, None)
        self._kept[question] = reading
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]


def _check_selector(extract: Extract, css: str | None) -> None:
    if extract == "matches" and css is None:
        raise ConfigError("extract=matches needs a selector in css.")
    if extract in ("metadata", "product") and css is not None:
        raise ConfigError(f"css has no meaning with extract={extract}, which reads the whole page.")
    if css is not None and extract in ("matches", "links"):
        # These two raise parsel's own errors, which the caller would never see.
        try:
            Response("http://empty.invalid/", body=b"<p>").css(css)
        except (SelectorError, ValueError) as error:
            raise ConfigError(f"{css!r} is not a CSS selector: {error}") from None


async def _extract(response: Response, question: _Question) -> str:
    if response.kind not in BINARY_KINDS:
        return await trio.to_thread.run_sync(_extract_from_text, response, question, abandon_on_cancel=True)
    if question.extract != "markdown" or question.css is not None:
        raise ConfigError(f"This is a document ({response.kind}), which gives only markdown, without css.")
    # Unlike `Response.markdown`, this can be cancelled, and says why a document cannot be read.
    return joined(list(map(printable, await convert_in_task(response.document, links=True))))


def _extract_from_text(response: Response, question: _Question) -> str:
    css = question.css
    match question.extract:
        case "markdown":
            # A feed or a sitemap has no Markdown, and is readable as it is.
            is_data = response.kind == "other" and is_xml(response.document.media_type)
            return without_controls(response.text) if is_data else response.markdown(css)
        case "metadata":
            return as_json(response.metadata())
        case "product":
            product = response.product()
            return "" if product is None else as_json(product)
        case "tables":
            return _json_lines(response.tables(css))
        case "links":
            return "\n".join(response.links(css))
        case "matches":
            assert css is not None
            return _json_lines(response.css(css).getall())


def _json_lines(values: Iterable[object]) -> str:
    return "\n".join(map(as_json, values))
