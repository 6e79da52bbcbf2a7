"""Steps for a browser to take before a page is read: `Request(url, actions=[click(".more"), scroll()])`.

Each function checks its arguments and returns plain data, which is stored with the request.
"""

from __future__ import annotations

import os
from pathlib import PurePath

import turbohtml

from ._core.action import Action
from ._core.errors import ConfigError

__all__ = ["click", "fill", "run", "screenshot", "scroll", "wait_for"]

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")


def click(css: str, repeat: bool = False) -> Action:
    """Wait for a visible, enabled element that `css` matches, and click it.

    With `repeat`, click until no such element is left or the page stops changing. That may be no click.
    The rows that the clicks replace are kept.
    """
    if not isinstance(repeat, bool):
        raise ConfigError(f"click's repeat must be True or False, not {repeat!r}.")
    return Action("click", {"css": _selector("click", css), "repeat": repeat})


def scroll() -> Action:
    """Scroll to the end, again and again, until the page stops growing. Rows that it removes are kept."""
    return Action("scroll")


def fill(css: str, text: str) -> Action:
    """Replace the content of a form field with `text`. In a `select`, choose that value or label."""
    return Action("fill", {"css": _selector("fill", css), "text": _text("fill's text", text)})


def wait_for(css: str) -> Action:
    """Wait until an element matches `css`."""
    return Action("wait_for", {"css": _selector("wait_for", css)})


def run(javascript: str) -> Action:
    """Run a script in the page. If it gives a function, call that, and if it gives a promise, wait for it."""
    if not _text("run's script", javascript).strip():
        raise ConfigError("run's script is empty.")
    return Action("run", {"javascript": javascript})


def screenshot(path: str | os.PathLike[str]) -> Action:
    """Save a picture of the whole page. The file's name ends in .png, .jpg or .webp."""
    written = _text("screenshot's path", os.fspath(path) if isinstance(path, os.PathLike) else path)
    # File names are often made from a page's text, which must not lead out of the folder.
    if ".." in PurePath(written).parts or "\0" in written:
        raise ConfigError(f"screenshot must name a file, with no '..' in its path, not {written!r}.")
    if PurePath(written).suffix.lower() not in _IMAGE_SUFFIXES:
        raise ConfigError(f"screenshot's path must end in .png, .jpg or .webp, and {written!r} does not.")
    return Action("screenshot", {"path": written})


def _text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise ConfigError(f"{what} must be a string, not {type(value).__name__}.")
    try:
        return value.encode().decode()
    except UnicodeError:
        raise ConfigError(f"{what} holds a lone surrogate, which is not valid Unicode.") from None


def _selector(action: str, css: object) -> str:
    written = _text(f"{action}'s selector", css)
    try:
        turbohtml.parse("").select(written)
    except ValueError as error:
        raise ConfigError(f"{action} needs a CSS selector for an element: {error}.") from None
    return written
