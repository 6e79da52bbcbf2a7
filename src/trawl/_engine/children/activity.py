"""What a child is working on, kept where its parent can read it even if the child is stuck or dead."""

from __future__ import annotations

import contextlib
import contextvars
import math
import mmap
import threading
from collections.abc import Iterator

import attrs
import trio

HEARTBEAT = 0.5  # With a time limit, a child's event loop runs at least this often, in seconds.
SIZE = 32
_PAGE, _DEADLINE, _UNFINISHED, _CLOCK = range(4)


class Activity:
    """Four numbers in a file that both processes map. The parent writes the clock, and the child the rest.

    The system's clock runs on while a crawl is frozen, as by `docker pause`, and a page must not be charged
    for that. This clock moves only when the parent advances it.
    """

    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, SIZE)
        self._cells = memoryview(self._memory).cast("d")

    @property
    def clock(self) -> float:
        return self._cells[_CLOCK]

    def advance_clock(self, seconds: float) -> None:
        self._cells[_CLOCK] += seconds

    @property
    def deadline(self) -> float:
        """The moment, by `clock`, after which the child counts as stalled."""
        return self._cells[_DEADLINE] or math.inf

    @property
    def only_page(self) -> int | None:
        """The number of the page whose code is running, provided that no other page is half done.

        A page that is half done may have started a thread, and that thread may be what went wrong.
        """
        if self._cells[_UNFINISHED] != 1:
            return None
        return int(self._cells[_PAGE]) or None

    def set_running(self, page: int, deadline: float) -> None:
        """`page` is 0 while no page's code is running."""
        self._cells[_DEADLINE] = deadline
        self._cells[_PAGE] = page

    def add_unfinished(self, pages: int) -> None:
        self._cells[_UNFINISHED] += pages

    def close(self) -> None:
        self._cells.release()
        self._memory.close()


@attrs.define
class _Budget:
    """How much longer one page may keep the process busy."""

    page: int
    seconds: float


class BusyClock(trio.abc.Instrument):
    """Keeps a child's `Activity` up to date, as trio switches between tasks.

    A page is charged for the time in which its task, or a task that it has started, is running. It is not
    charged while it awaits something.
    """

    def __init__(self, activity: Activity, limit: float | None) -> None:
        self._activity = activity
        self._limit = math.inf if limit is None else limit
        self._budget_of_task = contextvars.ContextVar[_Budget]("budget")
        self._running: _Budget | None = None
        self._since = 0.0

    def begin_page(self, page: int) -> None:
        """Charge the current task to this page."""
        budget = _Budget(page, self._limit)
        self._budget_of_task.set(budget)
        self._activity.add_unfinished(1)
        self._start(budget)

    def end_page(self) -> None:
        self._stop()
        self._activity.add_unfinished(-1)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Charge nobody for a wait that is not a page's fault."""
        budget = self._running
        self._stop()
        self._activity.set_running(0, math.inf)
        try:
            yield
        finally:
            if budget is not None:
                self._start(budget)

    def before_task_step(self, task: trio.lowlevel.Task) -> None:
        if (budget := task.context.get(self._budget_of_task)) is not None:
            self._start(budget)

    def after_task_step(self, task: trio.lowlevel.Task) -> None:
        self._stop()

    def _start(self, budget: _Budget) -> None:
        self._running, self._since = budget, self._activity.clock
        self._activity.set_running(budget.page, self._since + budget.seconds)

    def _stop(self) -> None:
        now = self._activity.clock
        budget, self._running = self._running, None
        if budget is not None:
            budget.seconds -= now - self._since
            if budget.seconds < 0:
                # The page has used up its time. Everything stays as it is until the parent sees that.
                threading.Event().wait()
        # A thread that never releases the GIL stops the heartbeat, and then this deadline passes.
        self._activity.set_running(0, now + self._limit + 2 * HEARTBEAT)
