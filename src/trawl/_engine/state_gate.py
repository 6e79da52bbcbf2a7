"""Committing a spider's `state` together with the pages that have shaped it."""

from __future__ import annotations

from .._core.records.queued import PageResult
from .._handler.handler import Handler
from .._store.commits import SpiderData

# The whole state is written each time, so a large one is written only once for several pages.
_CHARACTERS_FOR_A_PAGE = 4096


class StateGate:
    """Lets results pass to the store only at moments when the state matches them exactly.

    A callback that is waiting for something may have changed the state already, and would do so again after
    a kill. So once the state has changed, results wait until no callback is halfway through. That moment
    comes, since no new page starts while many are uncommitted.
    """

    def __init__(self, handler: Handler, saved: SpiderData) -> None:
        self._handler = handler
        self.saved = SpiderData(saved.state or "{}", saved.lost or "{}")
        self._waiting: list[PageResult] = []
        self._has_unsaved_state = False

    @property
    def pages_for_a_commit(self) -> int:
        return len(self.saved.state or "") // _CHARACTERS_FOR_A_PAGE

    def would_open(self, *, mid_callback: bool, more_coming: bool) -> bool:
        """Whether results are waiting that may pass now."""
        return bool(self._waiting) and not self._must_wait(mid_callback, more_coming)

    def let_pass(
        self, results: list[PageResult], *, mid_callback: bool, more_coming: bool
    ) -> tuple[list[PageResult], SpiderData] | None:
        """Take `results`, and give all that have waited with the changes to the data, or None for now."""
        self._waiting += results
        if self._must_wait(mid_callback, more_coming) or (changes := self.changes(mid_callback)) is None:
            return None
        passed, self._waiting = self._waiting, []
        return passed, changes

    def changes(self, mid_callback: bool = False) -> SpiderData | None:
        """The parts of the data that differ from what was last taken, or None if it is not exact now."""
        state, lost = self._handler.gathered_data()
        changes = SpiderData(
            None if state == self.saved.state else state, None if lost == self.saved.lost else lost
        )
        self._has_unsaved_state = changes.state is not None and mid_callback
        if self._has_unsaved_state:
            return None
        self.saved = SpiderData(state or self.saved.state, lost or self.saved.lost)
        return changes

    def _must_wait(self, mid_callback: bool, more_coming: bool) -> bool:
        is_too_soon = more_coming and len(self._waiting) < self.pages_for_a_commit
        return is_too_soon or (mid_callback and self._has_unsaved_state)
