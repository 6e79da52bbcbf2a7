"""Noticing when a spider keeps data where it will be lost."""

from __future__ import annotations

from typing import Any

from .._core.errors import TrawlError
from .._core.read_only import read_only
from .attributes import data_marks, instance_attributes
from .spider import Spider
from .warn_once import WarnOnce

_IN_CHILD = (
    "self.state cannot be changed here: with processes or callback_timeout, callbacks run in a child "
    "process, on a copy of the spider. Use self.count, cb_kwargs, or on_commit, which runs in the parent."
)


class DataGuard:
    """Watches a spider's `state` and its own attributes during one run."""

    def __init__(self, spider: Spider, warn: WarnOnce) -> None:
        self._spider = spider
        self._warn = warn
        self._marks: dict[str, object] = {}
        self._in_child = False
        self._pages_in_child = 0

    def start(self) -> None:
        """Note the data that the spider has now. Only later changes are reported."""
        self._marks = data_marks(self._spider, Spider)

    def enter_child_process(self) -> None:
        """Make `state` read-only, since changes to a child's copy would never be saved."""
        spider, copies = self._spider, dict[int, object]()
        state = read_only(spider.state, _IN_CHILD, copies)
        # `on_start` may have given a part of the state a name of its own.
        for name, value in instance_attributes(spider).items():
            if id(value) in copies:
                object.__setattr__(spider, name, copies[id(value)])
        spider.state = state
        _refuse_new_state(spider)
        self._in_child = True
        self.start()

    def after_callback(self) -> None:
        if not self._in_child:
            return
        self._pages_in_child += 1
        # Reading all the spider's data takes time, so it is only done after 1, 2, 4, 8... pages.
        if self._pages_in_child.bit_count() == 1:
            for name in self._changed():
                self._warn(
                    f"A callback has changed {name} in a child process, so on_close and the other processes "
                    "will not see that. Use self.count, or yield the data as items."
                )

    def after_pause(self) -> None:
        if changed := self._changed():
            self._warn(
                f"The spider has gathered data in {', '.join(changed)}, which a resume in a new process will "
                "not have. Keep it in self.state, use self.count, or yield it as items."
            )

    def _changed(self) -> list[str]:
        now = data_marks(self._spider, Spider)
        return sorted(f"self.{name}" for name, mark in now.items() if mark != self._marks.get(name))


def _refuse_new_state(spider: Spider) -> None:
    """Make `self.state = ...` raise. Only a child's own copy of the class is changed for this."""
    kind: Any = type(spider)
    set_attribute = kind.__setattr__

    def set_any_but_state(self: Spider, name: str, value: Any) -> None:
        if self is spider and name == "state":
            raise TrawlError(_IN_CHILD)
        set_attribute(self, name, value)

    kind.__setattr__ = set_any_but_state
