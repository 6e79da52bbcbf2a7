"""Watching what a spider gathers: its `state`, which is stored, and its own attributes, which are not."""

from __future__ import annotations

import contextlib
import copy
import json
import time
from collections.abc import Iterable, Iterator
from typing import Any

from .._core.errors import ConfigError, TrawlError
from .._core.serialise import check_json, dumps
from .._store.commits import SpiderData
from .attributes import data_marks
from .spider import Spider

_IN_CHILD = (
    "{} cannot be changed here: with processes or callback_timeout, callbacks run in a child process, on a "
    "copy of the spider. Use self.count, cb_kwargs, items, or self.state in a hook that runs in the parent."
)
# Reading a spider's data whole takes time if there is much of it. It is then read at only some chances, so
# that it takes no more than this share of the time, and long containers are otherwise judged by length.
_SHARE_OF_TIME = 0.02
_SHORT_CONTAINER = 50
_LONG_CONTAINER = 10_000


class _Marks:
    """Tells which attributes have changed since it was made."""

    def __init__(self, spider: Spider, *, with_state: bool) -> None:
        self._spider = spider
        self._with_state = with_state
        self._next_whole_reading = 0.0
        self._before = {limit: self.read(limit) for limit in (_SHORT_CONTAINER, _LONG_CONTAINER)}

    def read(self, limit: int = _SHORT_CONTAINER) -> dict[str, object]:
        return data_marks(self._spider, Spider, limit, with_state=self._with_state)

    def changed(self, *, thorough: bool = False) -> set[str]:
        started = time.perf_counter()
        is_whole = thorough or started >= self._next_whole_reading
        limit = _LONG_CONTAINER if is_whole else _SHORT_CONTAINER
        before, now = self._before[limit], self.read(limit)
        if is_whole:
            self._next_whole_reading = started + (time.perf_counter() - started) / _SHARE_OF_TIME
        return {name for name, mark in now.items() if mark != before.get(name)}


class DataGuard:
    """Makes sure that a spider's data is kept, or that its loss is noticed. It serves one run."""

    _marks: _Marks

    def __init__(self, spider: Spider) -> None:
        self._spider = spider
        self._gathered: set[str] = set()  # the attributes that have changed in this crawl
        self._missing: list[str] = []  # those of earlier runs that this spider does not have
        self._state_problem: str | None = None  # why an earlier run could not store the state
        self._state_in_child: dict[str, Any] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A child's copy starts with a clean sheet, so that it stays the same while the spider does."""
        return vars(DataGuard(self._spider))

    def restore_state(self, saved: SpiderData) -> None:
        spider = self._spider
        if saved.state is not None:
            spider.state = json.loads(saved.state)
        elif spider.state is getattr(type(spider), "state", None):
            spider.state = copy.deepcopy(spider.state)  # A dict on the class is shared by all instances.

    def start(self, saved: SpiderData) -> None:
        """Call this after `on_start`. What that has loaded is not lost, since it runs again on a resume."""
        self._marks = _Marks(self._spider, with_state=False)
        lost, now = json.loads(saved.lost or "{}"), self._marks.read()
        earlier: dict[str, object] = lost.get("attributes", {})
        self._gathered = {name for name, mark in earlier.items() if now.get(name) == mark}
        self._missing = sorted(earlier.keys() - self._gathered)
        self._state_problem = lost.get("state")

    @contextlib.contextmanager
    def setting_up(self) -> Iterator[None]:
        """What is changed in this block, such as a login's token, has not been gathered from pages."""
        self._gathered |= self._marks.changed(thorough=True)
        try:
            yield
        finally:
            self._marks = _Marks(self._spider, with_state=False)

    def snapshot(self) -> SpiderData:
        lost: dict[str, object] = {}
        self._gathered |= self._marks.changed()
        if self._gathered:
            now = self._marks.read()
            lost["attributes"] = {name: now.get(name) for name in sorted(self._gathered)}
        try:
            check_json(self._spider.state, "self.state")
        except ConfigError as problem:
            return SpiderData(None, dumps({**lost, "state": str(problem)}))
        return SpiderData(dumps(self._spider.state), dumps(lost))

    def lost_from_earlier_runs(self) -> str | None:
        if self._missing:
            return f"The spider had gathered data in {_listed(self._missing)}, which this run does not have."
        return self._state_problem and f"The spider's state could not be stored: {self._state_problem}"

    def lost_by_a_resume(self) -> str | None:
        lost = json.loads(self.snapshot().lost or "{}")
        if "attributes" in lost:
            return (
                f"The spider has gathered data in {_listed(lost['attributes'])}, which a resume in a new "
                "process would not have. Keep it in self.state, use self.count, or yield it as items."
            )
        return f"The spider's state cannot be stored: {lost['state']}" if lost else None

    def enter_child_process(self) -> None:
        self._state_in_child = copy.deepcopy(self._spider.state)
        self._marks = _Marks(self._spider, with_state=True)

    def after_callback(self) -> None:
        """In a child, fail a page that has changed the spider, since nobody would ever see the change."""
        if self._state_in_child is None or not (changed := self._marks.changed()):
            return
        self._spider.state = self._state_in_child
        self.enter_child_process()
        raise TrawlError(_IN_CHILD.format(_listed(sorted(changed))))


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"self.{name}" for name in names)
