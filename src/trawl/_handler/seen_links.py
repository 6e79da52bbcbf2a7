"""A bounded memory of the links that the store has already been told about."""

from __future__ import annotations

from collections.abc import Iterable

_GENERATION_SIZE = 40_000


class SeenLinks:
    """Saves sending a site's menu to the store with every page.

    When it is full, it forgets the older half. That is safe, because the store drops duplicates as well.
    """

    def __init__(self) -> None:
        self._new: set[str] = set()
        self._old: set[str] = set()

    def add(self, links: Iterable[str]) -> None:
        self._new.update(links)
        if len(self._new) > _GENERATION_SIZE:
            self._old, self._new = self._new, set()

    def unseen(self, links: Iterable[str]) -> list[str]:
        new, old = self._new, self._old
        return [link for link in links if link not in new and link not in old]
