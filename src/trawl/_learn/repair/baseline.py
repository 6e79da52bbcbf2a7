"""The last good crawl's items, and recognising one of them by a URL or by its values."""

from __future__ import annotations

import functools
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import attrs

from ..._core import urls
from ..addresses import slug_of
from ..values import folded, single_spaced

# The texts of each field that is not empty. A nested field has a name such as "offers.price".
Flat: TypeAlias = dict[str, tuple[str, ...]]

MOST_ITEMS = 20_000
_MOST_SHARING = 2  # A value that more items have tells nothing about which one is meant.
LONGEST_KEY = 300
_WITNESSES = 5


def flat(item: Any) -> Flat:
    fields: dict[str, list[str]] = defaultdict(list)
    for name, text in _leaves(item, ""):
        fields[name].append(text)
    return {name: tuple(texts) for name, texts in fields.items()}


def _leaves(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _leaves(inner, f"{name}.{key}" if name else str(key))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _leaves(inner, name)
    # A CSV file has only texts, so every value is compared as one.
    elif value is not None and (
        text := single_spaced(value if isinstance(value, str) else json.dumps(value))
    ):
        yield name, text


@attrs.define(eq=False)
class OldItem:
    """An item of the last good crawl."""

    fields: Flat
    page: str | None = None


class Baseline:
    """What the spider gave when it last worked."""

    def __init__(self, items: Iterable[tuple[str | None, Any]]) -> None:
        distinct = {repr(fields): OldItem(fields, page) for page, item in items if (fields := flat(item))}
        self.items = list(distinct.values())
        self.filled = Counter(name for item in self.items for name in item.fields)
        self._by_value: dict[tuple[str, str], list[OldItem]] = defaultdict(list)
        for item in self.items:
            for name, texts in item.fields.items():
                if len(texts) == 1 and len(texts[0]) <= LONGEST_KEY:
                    self._by_value[name, folded(texts[0])].append(item)
        self._telling = self._how_telling()
        firsts = {name: texts[0] for item in reversed(self.items) for name, texts in item.fields.items()}
        self.url_fields = {name for name, text in firsts.items() if urls.is_url(text)}
        # Those that tell items apart come first.
        self.names = sorted(self.filled, key=lambda name: -self._telling[name])
        self.key = next((name for name in self.names if name not in self.url_fields), None)
        addresses = [(urls.bare(url), item) for url, item in self._addresses()]
        self._by_url = _unique((urls.url_key(url), item) for url, item in addresses)
        self._by_slug = _unique((slug_of(url), item) for url, item in addresses if slug_of(url))

    @functools.cached_property
    def witnesses(self) -> set[OldItem]:
        """The first few items with each optional field. A sample of the others might lack that field."""
        optional = [name for name, count in self.filled.items() if count < len(self.items)]
        having = ((item for item in self.items if name in item.fields) for name in optional)
        return {item for items in having for item in itertools.islice(items, _WITNESSES)}

    def at(self, url: str | None) -> OldItem | None:
        """The item that this URL is the page of, or was before it moved."""
        if url is None:
            return None
        return self._by_url.get(urls.url_key(url)) or self._by_slug.get(slug_of(urls.bare(url)))

    def note_address(self, url: str, item: OldItem) -> None:
        """A listing leads from the item's title to this URL."""
        if self.at(url) is None:
            self._by_url[urls.url_key(url)] = item

    def named(self, folded_text: str) -> OldItem | None:
        """The item that has this text as its title, or in whichever field tells the items apart best."""
        items = self._by_value.get((self.key or "", folded_text), [])
        return items[0] if len(items) == 1 and self._telling[self.key or ""] > 0.5 else None

    def like(self, fields: Flat, but: str = "") -> OldItem | None:
        """The item that shares the most telling values with this one. The field `but` does not count."""
        votes: dict[OldItem, float] = defaultdict(float)
        for name, texts in fields.items():
            if name != but and len(texts) == 1:
                moved = self.at(texts[0]) if urls.is_url(texts[0]) and name in self.url_fields else None
                items = self._by_value.get((name, folded(texts[0]))) or ([moved] if moved else [])
                for item in items if len(items) <= _MOST_SHARING else ():
                    votes[item] += self._telling[name] / len(items)
        best = max(votes, key=votes.__getitem__, default=None)
        # A new item may have an old one's date or price, but not its title or URL.
        return best if best is not None and votes[best] >= 0.7 * self._telling[self.names[0]] else None

    def are_same(self, old: tuple[str, ...], new: tuple[str, ...]) -> bool:
        """The order of a list does not count, and nor does the move of an item's page."""
        if (
            len(old) == len(new) == 1
            and urls.is_url(old[0])
            and urls.is_url(new[0])
            and self.at(old[0]) is not None
        ):
            return self.at(old[0]) is self.at(new[0])
        return sorted(old) == sorted(new)

    def _how_telling(self) -> dict[str, float]:
        """For each field, the share of items that it singles out. Short values may do that by chance."""
        weights = dict.fromkeys(self.filled, 0.0)
        for (name, text), items in self._by_value.items():
            weights[name] += (len(items) == 1) * (0.3 + 0.7 * min(sum(map(str.isalpha, text)), 15) / 15)
        return defaultdict(float, {name: each / len(self.items) for name, each in weights.items()})

    def _addresses(self) -> Iterator[tuple[str, OldItem]]:
        on_page = Counter(item.page for item in self.items)
        names = [name for name in self.names if name in self.url_fields and self._telling[name] > 0.5]
        for item in self.items:
            if item.page is not None and on_page[item.page] == 1 and len(on_page) > len(self.items) / 2:
                yield item.page, item
            yield from (
                (url, item) for name in names for url in item.fields.get(name, ())[:1] if urls.is_url(url)
            )


def _unique(pairs: Iterable[tuple[str, OldItem]]) -> dict[str, OldItem]:
    owners: dict[str, set[OldItem]] = defaultdict(set)
    for key, item in pairs:
        owners[key].add(item)
    return {key: next(iter(items)) for key, items in owners.items() if len(items) == 1}
