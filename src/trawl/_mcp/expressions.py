"""Running an expression that a model has written, at no cost to the server and its machine."""

from __future__ import annotations

import contextlib
import sys

from .._core.config import CrawlConfig
from .._core.errors import ConfigError
from .._wxpath.depth import MaxDepth
from .._wxpath.handler import ExpressionHandler
from .._wxpath.syntax import Seeds, parse

_MOST_BYTES = 2 * 2**30


class UntrustedExpression(ExpressionHandler):
    """It is evaluated only in a child process, which the job's `callback_timeout` can end."""

    def __init__(self, expression: str, max_depth: MaxDepth, config: CrawlConfig) -> None:
        if isinstance(parse(expression).segments[0], Seeds):  # The server itself would compute those.
            raise ConfigError(
                "Here an expression starts from one URL, as in url('https://a.example/'). "
                "Reach further pages with follow= or //url(...), or start a job for each."
            )
        super().__init__(expression, max_depth, config)

    def entered_child_process(self) -> None:
        """A few characters of XPath can double a string until no memory is left."""
        super().entered_child_process()
        if sys.platform != "win32":
            import resource

            with contextlib.suppress(ValueError, OSError):  # The limit is lower already.
                resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
