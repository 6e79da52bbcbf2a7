"""A fetched page. Its text and its trees are made when they are first needed, and then kept."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack, overload

from .._core import urls
from .._core.errors import ConfigError
from .._core.headers import Headers
from .._core.request import Callback, FollowOptions, Request, RequestOptions, check_options
from .decoding import decode_json
from .document import Document
from .kinds import Kind
from .links import is_media, refresh_target

if TYPE_CHECKING:
    from parsel import Selector, SelectorList

    from .forms import Form

Patterns: TypeAlias = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]


class Links(Sequence[Request]):
    """Requests that differ only in their URL. The engine builds none for a URL that it has seen."""

    def __init__(self, found: list[str], options: FollowOptions) -> None:
        self.urls = found
        self.options = options

    def __len__(self) -> int:
        return len(self.urls)

    def __iter__(self) -> Iterator[Request]:
        return map(self._request, self.urls)

    @overload
    def __getitem__(self, index: int) -> Request: ...
    @overload
    def __getitem__(self, index: slice) -> Links: ...
    def __getitem__(self, index: int | slice) -> Request | Links:
        if isinstance(index, slice):
            return Links(self.urls[index], self.options)
        return self._request(self.urls[index])

    def _request(self, url: str) -> Request:
        request = Request(url, **self.options)
        object.__setattr__(request, "_is_one_of_links", True)
        return request

    def __repr__(self) -> str:
        return f"<Requests for {self.urls}>"


def compiled(patterns: Patterns, name: str) -> list[re.Pattern[str]]:
    """One pattern or several, as a list. `name` is the argument's, for the error message."""
    try:
        return [
            re.compile(each) for each in ([patterns] if isinstance(patterns, str | re.Pattern) else patterns)
        ]
    except (re.error, TypeError) as error:
        raise ConfigError(f"{name} must be regular expressions, but {patterns!r} is not: {error}.") from None


def matching(found: list[str], allow: Patterns, deny: Patterns) -> list[str]:
    if allow and (wanted := compiled(allow, "allow")):
        found = [url for url in found if urls.search(wanted, url)]
    if deny and (unwanted := compiled(deny, "deny")):
        found = [url for url in found if not urls.search(unwanted, url)]
    return found


class Response:
    """A page. `url` is where it was found, after redirects; `request` is what was asked for."""

    def __init__(
        self,
        url: str,
        *,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
        body: bytes = b"",
        request: Request | None = None,
        depth: int = 0,
        captured: Sequence[Response] = (),
        rendered: bool = False,
    ) -> None:
        if not isinstance(body, bytes):
            raise ConfigError(
                f"body must be bytes, not {type(body).__name__}. trawl.testing.fake_response takes text."
            )
        if request is None:
            request = Request(urls.absolute(url))
            url = urls.bare(request.url)
        self.url = url
        self.status = status
        self.headers = headers if isinstance(headers, Headers) else Headers((headers or {}).items())
        self.body = body
        self.request = request
        self.depth = depth
        # The responses to the page's own requests that a `BrowserSession(capture=...)` kept.
        self.captured = captured
        self.rendered = rendered  # The body is the DOM that the page's scripts left.
        self._document: Document | None = None
        self._parsel_selector: Selector | None = None
        self._json_selector: Selector | None = None
        self._root_selector: Selector | None = None

    def __repr__(self) -> str:
        return f"<Response {self.status} {self.url}>"

    @property
    def meta(self) -> dict[str, Any]:
        return self.request.meta

    @property
    def path(self) -> Path | None:
        """The file that holds the body, if the request had `save_to`."""
        return None if self.request.save_to is None else Path(self.request.save_to)

    @property
    def document(self) -> Document:
        """The body with its tree and its links, for trawl's own packages. It is not a public interface."""
        if self._document is None:
            self._document = Document(self.url, self.headers.get("content-type"), self.body)
        return self._document

    @property
    def kind(self) -> Kind:
        """What the body is, by a document's signature, its Content-Type, or its name and first bytes."""
        return self.document.kind

    @property
    def text(self) -> str:
        return self.document.text

    def json(self) -> Any:
        return json.loads(decode_json(self.headers.get("content-type"), self.body)[1])

    @property
    def selector(self) -> Selector:
        """A plain parsel selector on lxml's tree. For HTML, `css` and `xpath` ask another tree."""
        if self._parsel_selector is None:
            from .selectors.results import parsel_selector

            self._parsel_selector = parsel_selector(self.document)
        return self._parsel_selector

    def css(self, query: str) -> SelectorList[Selector]:
        """What a CSS selector matches. It may end in `::text` or `::attr(name)`."""
        return self._select_root().css(query)

    def xpath(self, query: str, **variables: Any) -> SelectorList[Selector]:
        """What an XPath 1.0 expression gives. Keyword arguments are the values of its `$variables`."""
        return self._select_root().xpath(query, **variables)

    def jmespath(self, query: str, **options: Any) -> SelectorList[Selector]:
        """What a JMESPath expression gives on a JSON body. Keyword arguments are those of parsel's."""
        if self._json_selector is None:
            from .selectors.results import json_selector

            self._json_selector = json_selector(self.document)
        return self._json_selector.jmespath(query, **options)

    def links(
        self, css: str | Iterable[str | Selector] | None = None, *, allow: Patterns = (), deny: Patterns = ()
    ) -> list[str]:
        """The absolute http(s) URLs that the page links to, each once and without fragment.

        `css` picks links, attributes or the elements around links; it may also be a list of
        selectors or hrefs. Without it, images, media and archives are left out. On a rendered page,
        a link keeps a fragment that is a route, such as #/prices.
        """
        if css is None:
            found = all_links(self, with_routes=self.rendered)
            found = [url for url in found if not is_media(url.partition("#")[0])]
        else:
            chosen = self.css(css) if isinstance(css, str) else css
            hrefs = [href for each in chosen for href in _hrefs(each)]
            found = self.document.resolve_all(hrefs, with_routes=self.rendered)
        return matching(found, allow, deny)

    def urljoin(self, href: str) -> str:
        """`href` made absolute, as a link on this page. If it leads off the web, it comes back as it is."""
        if not isinstance(href, str):
            raise ConfigError(f"urljoin takes a string, not {type(href).__name__}.")
        return self.document.resolve(href) or href

    def follow(
        self,
        target: str | Selector | SelectorList[Selector] | None,
        callback: Callback = None,
        **options: Unpack[RequestOptions],
    ) -> Request | None:
        """A request for one link, in this page's session.

        It is None, which a callback may yield, if there is no such link or it leads off the web.
        """
        inherited = self._inherit("follow", callback, options)
        if isinstance(target, list):
            target = target[0] if target else None
        hrefs = [] if target is None else _hrefs(target)
        url = self.document.resolve(hrefs[0]) if hrefs else None
        return None if url is None else Request(url, **inherited)

    def follow_all(
        self,
        css: str | Iterable[str | Selector] | None = None,
        callback: Callback = None,
        *,
        allow: Patterns = (),
        deny: Patterns = (),
        **options: Unpack[RequestOptions],
    ) -> Sequence[Request]:
        """A request for each of `links`. A callback can yield the result whole."""
        links = Links(self.links(css, allow=allow, deny=deny), self._inherit("follow_all", callback, options))
        # The engine's short cut for `Links` knows nothing of routes.
        return list(links) if self.rendered and any("#" in url for url in links.urls) else links

    def form(self, css: str | None = None) -> Form:
        """The first form that `css` matches, filled in as a browser would send it.

        Without `css` it is the page's first, but `submit` takes the first that has the fields it is given.
        """
        from .forms import find_form

        return find_form(self.document, self.headers, self.request.session, css)

    def markdown(self, css: str | None = None, *, exclude: str | None = None, links: bool = True) -> str:
        """The main content, or what `css` matches, as Markdown with absolute links.

        `exclude` is a selector for what to drop. With `links=False`, only the text of links is kept.
        """
        from .text import page_markdown

        return page_markdown(self.document, css, exclude=exclude, links=links)

    def structured_data(self, type: str | None = None) -> list[dict[str, Any]]:
        """The page's JSON-LD and microdata items, with `@graph` flattened. `type` picks by `@type`.

        If no top-level item has that type, it is looked for inside them.
        """
        from .data.structured import structured_data

        if not isinstance(type, str | None):
            raise ConfigError(f'structured_data takes the name of a type, such as "Product", not {type!r}.')
        return structured_data(self.document, type)

    def metadata(self) -> dict[str, str | None]:
        """The page's title, author, published, modified, description, lang, canonical, site_name and image.

        The title is the headline without the site's name. Dates are in ISO 8601. What is unknown is None.
        """
        from .data.metadata import page_metadata

        return page_metadata(self.document.as_parsed())

    def product(self) -> dict[str, Any] | None:
        """The product that the page is about, or None for any other page, such as a listing.

        It has name, price, currency, availability, sku, gtin, brand and image. What is unknown is None.
        """
        from .data.products import page_product

        return page_product(self.document.as_parsed())

    def next_page(self) -> str | None:
        """The absolute URL of a listing's next page, from the page or from a Link header."""
        from .data.paging import next_page

        return next_page(self.document, self.headers.get_list("link"))

    def tables(self, css: str | None = None) -> list[list[dict[str, str]]]:
        """The rows of each table of data, or of the tables that `css` matches, by their headers."""
        from .data.tables import page_tables

        if not isinstance(css, str | None):
            raise ConfigError(f"tables takes a CSS selector, not {css!r}.")
        return page_tables(self.document.as_parsed(), css)

    def script_data(self, name: str) -> Any:
        """The JSON script with this id, or the literal that a script assigns to this name. Nothing is run."""
        from .data.scripts import script_data

        if not (isinstance(name, str) and name):
            raise ConfigError(f'script_data takes an id or a name, such as "__NEXT_DATA__", not {name!r}.')
        return script_data(self.document, name)

    def _select_root(self) -> Selector:
        if self._root_selector is None:
            from .selectors.results import root_selector

            self._root_selector = root_selector(self.document) if self.kind == "html" else self.selector
        return self._root_selector

    def _inherit(self, caller: str, callback: Callback, options: RequestOptions) -> FollowOptions:
        check_options(caller, options)
        return {"session": self.request.session, "callback": callback, **options}


def all_links(response: Response, *, with_routes: bool) -> list[str]:
    """Every URL that the body or the Refresh header links to, media included."""
    hrefs = response.document.hrefs()
    refresh = response.headers.get("refresh")
    target = refresh and refresh_target(urls.from_header(refresh))
    if target and (url := urls.resolve(target, response.url)):
        hrefs.append(url)
    return response.document.resolve_all(hrefs, with_routes=with_routes)


def form_actions(document: Document) -> list[str]:
    """Where the page's forms are sent, without the query that submitting may replace."""
    elements = document.tree.select("form[action], [formaction]")
    written = [each.attr("formaction") or each.attr("action") or "" for each in elements]
    return [url.partition("?")[0] for url in document.resolve_all(written)]


def _hrefs(target: str | Selector) -> list[str]:
    if isinstance(target, str):
        return [target]
    from .selectors.results import hrefs_in

    return hrefs_in(target)
