"""Finds a page's main content.

`landmarks` removes what the page declares to be navigation, and `manual` settles a page whose markup
leaves no doubt. For any other, `layout` reads the rest as blocks of text, `model` gives each block its
chance of being content, `choice` applies rules to those chances, with those of `clutter`, `copies` and
`article`, and `pruning` edits the tree.
"""

from __future__ import annotations

from contextlib import closing

from turbohtml import Element

from .choice import Choice, chances_by_markup
from .declared import Declared, declared_by
from .evidence import Evidence
from .landmarks import remove_landmarks
from .layout import Layout
from .manual import keep_only_section
from .model import shipped_model
from .pruning import move_caption, prune

__all__ = ["declared_by", "keep_main_content"]

_LEAST_TEXT_FOR_THE_MODEL = 400  # characters


def keep_main_content(body: Element, declared: Declared) -> None:
    """Remove from `body` all that is not the page's main content."""
    remove_landmarks(body)
    model = shipped_model()
    if keep_only_section(body, model.names):
        return
    with closing(Layout(body, model.names)) as layout:
        if layout.blocks:
            is_tiny = layout.root.length < _LEAST_TEXT_FOR_THE_MODEL
            chances = chances_by_markup(layout) if is_tiny else model.chances(layout, declared)
            choice = Choice(Evidence(layout, declared, chances))
            prune(layout, choice.kept_blocks(), model.names)
            for at, picture in choice.captions.items():
                move_caption(layout.blocks[at], picture)
