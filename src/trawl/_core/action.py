"""The steps that a browser takes on a page before the page is read, as plain data."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import attrs

from .errors import ConfigError

MAX_ACTIONS = 100


@attrs.frozen(repr=False)
class Action:
    """One step. The functions in `trawl.actions` make these, and both fields are stored."""

    name: str
    arguments: dict[str, Any] = attrs.Factory(dict)

    def __repr__(self) -> str:
        # This goes into failure messages, so it leaves out the text of `fill`, which may be a password.
        arguments = self.arguments
        shown = [repr(arguments[name]) for name in ("css", "path") if name in arguments]
        if script := arguments.get("javascript"):
            shown.append(repr(script if len(script) <= 40 else script[:40] + "..."))
        if "text" in arguments:
            shown.append("...")
        if arguments.get("repeat"):
            shown.append("repeat=True")
        return f"{self.name}({', '.join(shown)})"


@attrs.frozen
class Navigation:
    """What a redirect cannot say when a rendered page leaves for another. It is stored with the redirect."""

    route: str = ""  # of the next page
    actions: tuple[Action, ...] = ()  # the request's actions that have yet to run
    # If a form was submitted by POST, these are its body and its Content-Type, Origin and Referer.
    form: bytes | None = None
    form_headers: dict[str, str] = attrs.Factory(dict)


def checked_actions(given: Iterable[Action]) -> tuple[Action, ...]:
    found = tuple(given) if isinstance(given, Iterable) else (given,)
    if not all(isinstance(each, Action) for each in found):
        raise ConfigError("actions must be a list of steps from trawl.actions, such as actions.click(css).")
    if len(found) > MAX_ACTIONS:
        raise ConfigError(f"A page may have {MAX_ACTIONS} actions at most, not {len(found)}.")
    return found
