"""A page's text as Markdown, in sections that start at its headings."""

from .converters import page_markdown, page_sections
from .section import LONGEST_HEADING, Section, anchored, joined
from .written import blocks, plain_text

__all__ = [
    "LONGEST_HEADING",
    "Section",
    "anchored",
    "blocks",
    "joined",
    "page_markdown",
    "page_sections",
    "plain_text",
]
