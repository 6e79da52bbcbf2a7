"""What a page declares for machines, in meta elements, JSON-LD and microdata."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from turbohtml import Element

from ..._core import urls
from ..document import Document
from .json_ld import items_within, keyword, listed, read_json_ld
from .microdata import Microdata
from .shown import shown_text
from .wording import unescaped

Item: TypeAlias = dict[str, Any]

# A page that declares more than this many things is not about the later ones.
_MOST_ITEMS = 200
_LONGEST_VALUE = 10_000
# What a template leaves where it had no value.
_PLACEHOLDER = re.compile(r"null|undefined|none|n/a|false|\W*|\$[a-z{]\S*|\{\{.*|\[object \w+]", re.I)


class Declarations:
    """Each source is read when it is first needed."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._texts: dict[str, str | None] = {}  # Through references, one value can be asked for many times.

    def meta(self, *names: str) -> list[str]:
        """The content of the meta elements with these names, in the order of the names."""
        texts = (self.text(content) for name in names for content in self._meta.get(name, ())[:20])
        return [text for text in texts if text]

    @functools.cached_property
    def json_ld(self) -> list[Item]:
        """The top-level items, and those that they name as what the page is about."""
        return list(self._with_main_entities(self._json_ld[:_MOST_ITEMS]))

    @functools.cached_property
    def microdata(self) -> list[tuple[Element, Item]]:
        """As `json_ld`, but each item comes after the top-level element that holds it."""
        if self.document.tree.select_one("[itemscope]") is None:
            return []
        microdata = Microdata(self.document, functools.partial(shown_text, most_nodes=60))
        found = list(itertools.islice(microdata.items(), _MOST_ITEMS))
        return [(scope, each) for scope, item in found for each in self._with_main_entities([item])]

    @functools.cached_property
    def canonical(self) -> str | None:
        for link in self.document.tree.iter_elements("link"):
            if (
                "canonical" in (link.attr("rel") or "").lower().split()
                and (href := link.attr("href")) is not None
            ):
                return self.document.resolve(href)
        return None

    def values(self, item: Item, name: str) -> list[Any]:
        """The values of a property. A reference is replaced by the item that it names."""
        return [self._followed(each) for each in listed(item.get(name))[:_MOST_ITEMS] if each is not None]

    def items(self, item: Item, name: str) -> list[Item]:
        return [value for value in self.values(item, name) if isinstance(value, dict)]

    def first(self, item: Item, *names: str) -> str | None:
        """The first text in any of these properties."""
        texts = (self.text(value) for name in names for value in self.values(item, name))
        return next(filter(None, texts), None)

    def text(self, value: Any) -> str | None:
        """A value as text. An item gives its name."""
        if isinstance(value, dict):
            value = next(iter(listed(value.get("name") or value.get("@value"))), None)
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            return None
        written = str(value)
        if written not in self._texts:
            text = unescaped(written[:_LONGEST_VALUE])
            self._texts[written] = None if _PLACEHOLDER.fullmatch(text) else text
        return self._texts[written]

    def image(self, item: Item) -> str | None:
        for image in self.values(item, "image"):
            written = self.first(image, "url", "contentUrl") if isinstance(image, dict) else self.text(image)
            if written and (url := self.document.resolve(written)):
                return url
        return None

    def is_of_this_page(self, item: Item) -> bool | None:
        """Whether the item's URL is the page's own, or None if it has no URL."""
        page = next(iter(listed(item.get("mainEntityOfPage"))), None)
        written = [item.get("url"), keyword(page, "id") if isinstance(page, dict) else page]
        resolved = [self.document.resolve(each) for each in written if each and isinstance(each, str)]
        return any(self.is_own_url(url) for url in resolved if url) if any(resolved) else None

    def is_own_url(self, url: str) -> bool:
        """Only the path counts, since pages write their own address with many hosts and queries."""
        return any(_path(own) == _path(url) for own in (self.document.url, self.canonical) if own)

    @functools.cached_property
    def _meta(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for element in self.document.tree.iter_elements("meta"):
            if content := element.attr("content"):
                names = {element.attr("name"), element.attr("property"), element.attr("http-equiv")}
                for name in filter(None, names):
                    found.setdefault(name.strip().lower(), []).append(content)
        return found

    @functools.cached_property
    def _json_ld(self) -> list[Item]:
        return read_json_ld(self.document).items

    @functools.cached_property
    def _by_id(self) -> dict[str, Item]:
        found: dict[str, Item] = {}
        for item in items_within(self._json_ld):
            name = keyword(item, "id")
            if isinstance(name, str) and len(item) > len(found.get(name, ())):
                found[name] = item
        return found

    def _followed(self, value: Any) -> Any:
        is_reference = isinstance(value, dict) and len(value) <= 2 and "name" not in value
        if is_reference and isinstance(name := keyword(value, "id"), str):
            return self._by_id.get(name, value)
        return value

    def _with_main_entities(self, items: list[Item]) -> Iterator[Item]:
        for item in items:
            yield item
            # Several main entities are the entries of a list, such as a page's frequent questions.
            if len(main := self.items(item, "mainEntity")) == 1:
                yield main[0]


def has_type(item: Item, *endings: str) -> bool:
    """Whether one of the item's types ends so. "Article" is also the end of "NewsArticle"."""
    wanted = tuple(ending.lower() for ending in endings)
    names = listed(keyword(item, "type"))[:20]
    return any(isinstance(name, str) and name[-50:].lower().endswith(wanted) for name in names)


def _path(url: str) -> str:
    return urls.path_of(urls.bare(url)).rstrip("/").lower()
