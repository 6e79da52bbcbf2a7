"""The settings of a session that renders its pages."""

from __future__ import annotations

import importlib.util
import os
import re

import attrs

from .._core.action import Action, checked_actions
from .._core.errors import ConfigError, missing_extra
from .._http.session import Session


def _pattern(capture: str | re.Pattern[str] | None) -> re.Pattern[str] | None:
    if capture is None:
        return None
    try:
        pattern = re.compile(capture)
        pattern.search("")  # This raises for a pattern of bytes.
    except (re.error, TypeError) as error:
        raise ConfigError(f"capture must be a regular expression, but {capture!r} is not: {error}.") from None
    return pattern


@attrs.frozen(repr=False, eq=False, kw_only=True)
class BrowserSession(Session):
    """A session whose HTML pages are run in Chromium before the callback sees them.

    A page is read once `wait_for`, a CSS selector, matches, or else once it has settled. At most `tabs`
    are open. `cookies_of` names another session whose cookies this one shares. `actions` run on every
    rendered page. The responses to a page's own requests are kept in `response.captured` if the regular
    expression `capture` is found in their URL. With `if_needed`, a page is rendered only if it has scripts
    and almost no text.
    """

    wait_for: str | None = None
    tabs: int = 4
    executable: str | os.PathLike[str] | None = None
    cookies_of: str | None = None
    actions: tuple[Action, ...] = attrs.field(default=(), converter=checked_actions)
    capture: re.Pattern[str] | None = attrs.field(default=None, converter=_pattern)
    if_needed: bool = False

    def __attrs_post_init__(self) -> None:
        Session.__attrs_post_init__(self)
        if not isinstance(self.tabs, int) or self.tabs < 1:
            raise ConfigError(f"tabs must be a whole number of at least 1, not {self.tabs!r}.")
        if any(action.name == "screenshot" for action in self.actions):
            raise ConfigError("Every page would overwrite a session's screenshot. Give it to a Request.")
        if not importlib.util.find_spec("playwright"):
            raise missing_extra("Rendering", "browser")
