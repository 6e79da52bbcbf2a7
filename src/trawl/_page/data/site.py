"""The name of the site that a page belongs to."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from ..._core import urls
from ..document import Document
from .declarations import Declarations, has_type
from .shown import shown_text
from .teasers import target_of
from .wording import LONGEST, letters, words

# What stands between a title and the name of its site. `split` keeps it, at the odd indexes.
SEPARATOR = re.compile(r"( (?:[-\u2010-\u2015~/\\<>«»\u203a•·*]|--|::?) |\s?[|\uff5c]\s?)")


class Site:
    """Knows the site's name when it sees it, from the page's declarations and from its domain."""

    def __init__(self, declared: Declarations) -> None:
        self._declared_names = _declared_names(declared)
        labels = urls.hostname(urls.site_of(declared.document.url)).split(".")
        domains = [".".join(labels), *(label for label in labels[:-1][-2:] if len(label) > 3)]
        self._names = {
            letters(name) for name in (*self._declared_names, *domains, *_logos(declared.document))
        } - {""}

    def name(self, title: str | None) -> str | None:
        """The declared name, or else the end or the start of the title, if that is a name of the site."""
        parts = SEPARATOR.split((title or "")[:LONGEST])
        in_title = [part for part in (parts[-1], parts[0]) if self.is_named(part)]
        return next(iter(self._declared_names + in_title), None)

    def is_named(self, text: str) -> bool:
        name = letters(text)
        return name in self._names or name.removeprefix("the") in self._names

    def removed_from(self, title: str) -> str:
        """The title without the site's name, and without what follows the name."""
        parts = SEPARATOR.split(title)
        if len(parts) > 2 and self.is_named(parts[0]):
            parts = parts[2:]
        for index in range(2, len(parts), 2):
            if self._is_mentioned(parts[index]):
                return "".join(parts[: index - 1])
        title = "".join(parts)
        # Chinese and Japanese also set the name off with a colon, which may as well follow a kicker.
        start, _, end = title.rpartition("\uff1a")
        return start if start and self.is_named(end) else title

    def _is_mentioned(self, part: str) -> bool:
        """Whether a part of a title is a longer or a shorter form of the name, such as "Acme Blog"."""
        text = letters(part)
        return self.is_named(part) or (
            len(words(part)) <= 6
            and len(text) > 2
            and any(name in text or text in name for name in self._names if len(name) > 2)
        )


def _declared_names(declared: Declarations) -> list[str]:
    """The names that the page gives to its site, with the most trusted first."""
    sites = [item for item in declared.json_ld if has_type(item, "WebSite")]
    names = [
        *declared.meta("og:site_name"),
        *(declared.first(site, "name") for site in sites),
        *(declared.first(item, "publisher") for item in declared.json_ld),
        *declared.meta("application-name"),
    ]
    return [name for name in dict.fromkeys(names) if name and "://" not in name][:10]


def _logos(document: Document) -> Iterator[str]:
    """Many sites put their own name in a heading, with a link to the home page."""
    for heading in itertools.islice(document.tree.iter_elements("h1"), 2):
        href = target_of(heading)
        url = href and document.resolve(href)
        if url and urls.target_of(urls.bare(url)) == "/" != urls.target_of(urls.bare(document.url)):
            yield shown_text(heading.find("a") or heading)
