"""Noticing that a child process has imported a script which starts its crawl without a `__main__` guard."""

from __future__ import annotations

import os

from ..._core.errors import ConfigError

# This environment variable is set in a child until it has rebuilt its first handler.
LOADING = "TRAWL_CHILD_IS_LOADING"


class UnguardedScriptError(ConfigError):
    """A module started a crawl while a child process was importing it."""


def refuse_crawl_while_loading() -> None:
    if LOADING in os.environ:
        raise UnguardedScriptError("A crawl was started while a child process imported the spider.")
