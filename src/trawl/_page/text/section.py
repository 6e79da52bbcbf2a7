"""The unit in which a page's text is stored, compared and chunked."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..._core import urls

# A definition, as in an API reference, is a section below all six levels of headings.
DEFINITION_LEVEL = 7
LONGEST_HEADING = 300  # characters


class Section(NamedTuple):
    """The Markdown from one heading to the next. What comes before the first heading has level 0.

    Page history stores sections as lists, so the fields and their order must stay as they are.
    """

    level: int
    heading: str
    anchor: str
    text: str


def joined(sections: Iterable[Section]) -> str:
    """The Markdown of the whole page."""
    text = "\n\n".join(section.text for section in sections)
    return text + "\n" if text else ""


def anchored(url: str, anchor: str) -> str:
    """`url` with `anchor` as its fragment, if there is an anchor."""
    return (anchor and urls.resolve(f"#{anchor}", url)) or url
