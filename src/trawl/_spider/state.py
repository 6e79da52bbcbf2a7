"""Noticing when a spider keeps data where it will be lost."""

from __future__ import annotations

import logging

from .._core.errors import TrawlError
from .._core.read_only import read_only
from .attributes import data_marks, instance_attributes
from .spider import Spider

_IN_CHILD = (
    "self.state cannot be changed here: with processes or callback_timeout, callbacks run in a child "
    "process, on a copy of the spider. Use self.count, cb_kwargs, or on_commit, which runs in the parent."
)

log = logging.getLogger("trawl")


class StateGuard:
    """Refuses changes to `state` in a child process, where they would never be saved."""

    def __init__(self, spider: Spider) -> None:
        self._spider = spider
        self._locked: list[object] = []  # holds the read-only state, once there is one

    def lock(self) -> None:
        spider, copies = self._spider, dict[int, object]()
        original = spider.state
        self._locked = [read_only(original, _IN_CHILD, copies)]
        # `on_start` may have given a part of the state a name of its own.
        for name, value in instance_attributes(spider).items():
            if id(value) in copies:
                object.__setattr__(spider, name, copies[id(value)])
        spider.state = self._locked[0]  # type: ignore[assignment]

    def check(self) -> None:
        """Raise if the spider's code has replaced the state as a whole, which no container can prevent."""
        if self._locked and self._spider.state is not self._locked[0]:
            self._spider.state = self._locked[0]  # type: ignore[assignment]
            raise TrawlError(_IN_CHILD)


class GatheredData:
    """Notices which of the spider's own attributes change after this object is made."""

    def __init__(self, spider: Spider) -> None:
        self._spider = spider
        self._marks = data_marks(spider, Spider)

    def warn_of_loss(self) -> None:
        now = data_marks(self._spider, Spider)
        if changed := sorted(name for name, mark in now.items() if mark != self._marks.get(name)):
            log.warning(
                "The spider has gathered data in %s, which a resume in a new process will not have. "
                "Keep it in self.state, use self.count, or yield it as items.",
                ", ".join(f"self.{name}" for name in changed),
            )
