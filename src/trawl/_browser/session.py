"""The settings of a session that renders its pages."""

from __future__ import annotations

import importlib.util
import os

import attrs

from .._core.errors import ConfigError, missing_extra
from .._http.session import Session


@attrs.frozen(repr=False, eq=False, kw_only=True)
class BrowserSession(Session):
    """A session whose HTML pages are run in Chromium before the callback sees them.

    A page is read once `wait_for`, a CSS selector, matches, or else once it has settled. At most `tabs`
    are open. `cookies_of` names another session whose cookies this one shares.
    """

    wait_for: str | None = None
    tabs: int = 4
    executable: str | os.PathLike[str] | None = None
    cookies_of: str | None = None

    def __attrs_post_init__(self) -> None:
        Session.__attrs_post_init__(self)
        if not isinstance(self.tabs, int) or self.tabs < 1:
            raise ConfigError(f"tabs must be a whole number of at least 1, not {self.tabs!r}.")
        if not importlib.util.find_spec("playwright"):
            raise missing_extra("Rendering", "browser")
