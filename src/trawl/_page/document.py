"""A response's body as a document: its kind, its text, the tree that a browser builds, and its links."""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Iterable, Iterator

import turbohtml

from .._core import urls
from .._core.errors import ConfigError
from .decoding import decode_html, decode_json, decode_text
from .kinds import BINARY_KINDS, XHTML, is_binary, kind_of, media_type
from .links import may_embed_document, page_route, refresh_target

# Inside these, a base element is not the document's.
HIDE_BASE = ("template", "svg", "math")
LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
_EMBEDS = {"embed": "src", "object": "data"}
_ANCHOR_HREFS = turbohtml.XPath("//a/@href")
_SELF_CLOSED = re.compile(
    r"""<!--.*?(?:-->|\Z) | <!\[CDATA\[.*?(?:]]>|\Z)
    | (< (?!br\b) ([A-Za-z][^\s/<>]*+) (?:\s++ [^\s=/<>]++ (?:\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'))?)*+)\s*+/>""",
    re.S | re.X,
)
_SPACE = re.compile(r"[\t\n\f\r ]+")


def parse_html(markup: str) -> turbohtml.Document:
    return turbohtml.parse(markup, allow_declarative_shadow_roots=False)


def select(node: turbohtml.Node, css: str) -> list[turbohtml.Element]:
    try:
        return node.select(css)
    except ValueError as error:
        raise ConfigError(f"{css!r} is not a CSS selector: {error}") from None


def collapsed(text: str) -> str:
    return _SPACE.sub(" ", text).strip(" ")


class Document:
    """The body at a URL. Its text and its tree are made when they are first needed, and then kept.

    HTML and Markdown have a tree. For any other kind the tree is that of an empty page.
    """

    def __init__(self, url: str, content_type: str | None, body: bytes) -> None:
        self.url = url
        self.body = body
        self.media_type = media_type(content_type)
        self.kind = kind_of(self.media_type, url, body)
        self.is_tree_changed = False  # Whoever changes `tree` sets this, so that `fresh` does not copy it.
        self._content_type = content_type
        self._decoded: tuple[str, str] | None = None

    def fresh(self) -> Document:
        """The same document with a tree of its own, which the caller may change."""
        twin = Document(self.url, self._content_type, self.body)
        twin._decoded = self._decode()
        if "_parsed" in vars(self) and not self.is_tree_changed:
            # Copying a tree takes a quarter of the time of parsing it.
            twin._parsed = copy.deepcopy(self._parsed)
        return twin

    def as_parsed(self) -> Document:
        """The document with the tree that a browser builds, for a caller who only reads it.

        Selectors take out the elements that the page did not write, such as the `tbody` of most tables.
        """
        return self.fresh() if self.is_tree_changed else self

    @property
    def text(self) -> str:
        return self._decode()[1]

    @property
    def encoding(self) -> str:
        """The encoding in which a browser sends the queries of this document's links."""
        return self._decode()[0] if self.kind == "html" else "utf-8"

    def as_markup(self) -> tuple[str, str]:
        """The codec and the text for a parser that reads any kind of document as HTML or XML."""
        if self.kind in BINARY_KINDS or (self.kind == "other" and is_binary(self.body)):
            return "utf-8", ""
        encoding, text = self._decode()
        if self.media_type == XHTML:
            text = with_end_tags(text)
        return encoding, text

    @functools.cached_property
    def markup(self) -> str:
        """The HTML from which `tree` is built."""
        if self.kind == "html":
            return self.as_markup()[1]
        if self.kind == "markdown":
            from markdown_it import MarkdownIt

            rendered: str = MarkdownIt().enable("table").render(self.text)
            return rendered
        return ""

    @property
    def tree(self) -> turbohtml.Document:
        """The tree that a browser builds, without its inert templates."""
        return self._parsed.tree

    @property
    def lacks_templates(self) -> bool:
        return self._parsed.lacks_templates

    @property
    def base(self) -> str:
        """The URL against which links are resolved."""
        return self._parsed.base

    @property
    def title(self) -> str | None:
        for element in self.tree.iter_elements("title"):
            if element.namespace is turbohtml.Namespace.HTML:
                return collapsed(element.text)
        return None

    def hrefs(self, *, with_embedded: bool = True) -> list[str]:
        """As written, from a, area, frame, iframe and meta refresh, and the documents in embed and object."""
        tree = self.tree
        found: list[str]
        if tree.find("area") or tree.find("frame") or tree.find("iframe"):
            values = (each.attr(LINK_ATTRIBUTES[each.tag]) for each in tree.iter_elements(LINK_ATTRIBUTES))
            found = [value for value in values if value is not None]
        else:
            found = _ANCHOR_HREFS(tree)  # type: ignore[assignment]
        if tree.find("svg"):
            found.extend(filter(None, (a.attr("xlink:href") for a in tree.select("svg a:not([href])"))))
        for meta in tree.select("meta[http-equiv][content]"):
            is_refresh = (meta.attr("http-equiv") or "").strip().lower() == "refresh"
            if is_refresh and (target := refresh_target(meta.attr("content") or "")):
                found.append(target)
        if with_embedded and (tree.find("embed") or tree.find("object")):
            found.extend(self._embedded_documents())
        return found

    def _embedded_documents(self) -> Iterator[str]:
        for element in self.tree.iter_elements(_EMBEDS):
            href = element.attr(_EMBEDS[element.tag])
            url = href and self.resolve(href)
            if href and url and may_embed_document(urls.bare(url), element.attr("type")):
                yield href

    def resolve(self, href: str) -> str | None:
        return urls.resolve(href, self.base, self.encoding)

    def resolve_all(self, hrefs: Iterable[str], *, with_routes: bool = False) -> list[str]:
        """Each page that `hrefs` lead to, once and in order. No fragment is kept, except a route."""
        if not with_routes:
            return urls.resolve_all(hrefs, self.base, self.encoding)
        resolved = filter(None, map(self.resolve, dict.fromkeys(hrefs)))
        return list(dict.fromkeys(urls.bare(url) + page_route(url) for url in resolved))

    @functools.cached_property
    def _parsed(self) -> _Parsed:
        return _Parsed(self.markup, self.url)

    def _decode(self) -> tuple[str, str]:
        if self._decoded is None:
            if self.kind == "html" and self.media_type != XHTML:
                self._decoded = decode_html(self._content_type, self.body)
            elif self.kind == "json":
                self._decoded = decode_json(self._content_type, self.body)
            else:
                self._decoded = decode_text(self._content_type, self.body)
        return self._decoded


def with_end_tags(xhtml: str) -> str:
    """HTML takes `<script/>` for a start tag. An XML parser would not, but gives up at the first fault."""
    return _SELF_CLOSED.sub(lambda match: f"{match[1]}></{match[2]}>" if match[1] else match[0], xhtml)


class _Parsed:
    """A tree and its base URL.

    turbohtml finds the elements of one name in an index, which is much quicker than a walk for several names.
    """

    def __init__(self, markup: str, url: str) -> None:
        self.tree = parse_html(markup)
        self.lacks_templates = False
        for template in self.tree.find_all("template"):
            # A template is inert, unless it declares a shadow tree.
            if template.attr("shadowrootmode") is None:
                template.extract()
                self.lacks_templates = True
        self.base = url
        for element in self.tree.find_all("base"):
            href = element.attr("href")
            if href is not None and element.closest(", ".join(HIDE_BASE)) is None:
                self.base = urls.resolve_base(href, url)
                break
