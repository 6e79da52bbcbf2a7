"""Deciding whether a fetched page needs a browser."""

from __future__ import annotations

from .._page.response import Response

# A heading, a "Loading..." and a notice about JavaScript stay below this, and two sentences do not.
_ENOUGH_CHARACTERS = 150
# A server often sends an application's menus ready-made, around an empty main area.
_NOT_CONTENT = "head, script, style, noscript, svg, nav, header, footer, aside, [hidden]"


def needs_browser(response: Response) -> bool:
    """Whether a page has scripts and almost no text."""
    tree = response.document.fresh().tree
    if not any(_is_code(script.attr("type") or "") for script in tree.select("script")):
        return False
    for element in tree.select(_NOT_CONTENT):
        element.extract()
    return sum(len("".join(body.text.split())) for body in tree.select("body")) < _ENOUGH_CHARACTERS


def _is_code(script_type: str) -> bool:
    """A script element may also hold data, such as JSON-LD, which a browser does not run."""
    written = script_type.strip().lower()
    return written in ("", "module") or "javascript" in written or "ecmascript" in written
