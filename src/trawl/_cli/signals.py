"""What Ctrl-C and SIGTERM do to a crawl: pause it, cancel its fetches, and then end the process."""

from __future__ import annotations

import contextlib
import os
import signal
from collections.abc import Iterator

import trio

from .._engine.runner import Runner

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_STANDARD_ERROR = 2


@contextlib.contextmanager
def pausing_on_signals(runner: Runner) -> Iterator[None]:
    """If no crawl is running when a signal comes, the block is cancelled.

    The signals are counted in the handler itself and not in a trio task, so that the third one ends the
    process even while a callback blocks trio's thread.
    """
    token, count = trio.lowlevel.current_trio_token(), 0

    def on_signal(number: int, frame: object) -> None:
        nonlocal count
        if not runner.is_running:
            token.run_sync_soon(scope.cancel)
        runner.request_pause()
        if (count := count + 1) == 1:
            # The signal may have interrupted a write to sys.stderr, which cannot be entered twice.
            with contextlib.suppress(OSError):
                start = b"\r\x1b[K" if os.isatty(_STANDARD_ERROR) else b""
                os.write(
                    _STANDARD_ERROR,
                    start + b"Pausing once the fetches in flight end. Ctrl-C again cancels them.\n",
                )
        else:
            for each in _SIGNALS:  # Ending the process at once loses nothing either.
                signal.signal(each, signal.SIG_DFL)

    with trio.CancelScope() as scope:
        before = [signal.signal(each, on_signal) for each in _SIGNALS]
        try:
            yield
        finally:
            for each, handler in zip(_SIGNALS, before, strict=True):
                signal.signal(each, handler)
