"""Converts an HTML page: the steps from its tree to its sections, in their order."""

from __future__ import annotations

from turbohtml import Element

from ...document import Document, select
from ..content import declared_by, keep_main_content
from ..elements import outermost, parents
from ..section import Section
from ..style import Styles, styles_of
from .code import tidy_code
from .conversion import converted
from .display import apply_display, mark_struck_text
from .formulas import loads_math_renderer, replace_formulas
from .headings import tidy_headings
from .hidden import hidden_elements
from .inline import mark_superscripts, separate_labels, split_at_blank_lines
from .links import remove_permalinks, resolve_links
from .outline import Outline, close_headings
from .tables import square_tables, unwrap_layout_tables
from .verbatim import Verbatim
from .visible import open_shadow_roots, place_streamed_blocks, remove_unseen, visible_among


def sections(
    document: Document, css: str | None, *, exclude: str | None = None, links: bool = True
) -> list[Section]:
    """The main content, or all that `css` matches. This changes `document`, so pass a fresh one."""
    verbatim, outline = Verbatim(), Outline()
    declared = declared_by(document) if css is None else None
    styles = styles_of(document.tree)
    pieces = []
    for root in readable_roots(document, styles, css, exclude, verbatim):
        if declared is not None:
            keep_main_content(root, declared)
        apply_display(root, styles)
        mark_struck_text(root, styles)
        separate_labels(root)
        split_at_blank_lines(root)
        square_tables(root)
        resolve_links(root, document, keep_targets=links)
        verbatim.protect_code(root)
        outline.mark(root)
        pieces.append(converted(root))
    return outline.cut("\n\n".join(filter(None, pieces)), verbatim.restore)


def readable_roots(
    document: Document, styles: Styles, css: str | None, exclude: str | None, verbatim: Verbatim
) -> list[Element]:
    """The body, or the elements that `css` matches, reduced to what a reader sees in them."""
    tree = document.tree
    open_shadow_roots(tree)
    place_streamed_blocks(tree)
    # Both selectors see the whole page, so that one cannot change what the other matches.
    roots = list(tree.iter_elements("body"))[:1] if css is None else outermost(select(tree, css))
    excluded = set(select(tree, exclude) if exclude else ())
    hidden, has_tex = hidden_elements(tree, styles), loads_math_renderer(tree)
    roots = [root for root in roots if excluded.isdisjoint((root, *parents(root)))]
    roots = visible_among(roots, hidden)
    for element in excluded:
        element.extract()
    for root in roots:
        replace_formulas(root, verbatim, in_text=has_tex)
        remove_unseen(root, hidden)
        remove_permalinks(root)
        tidy_headings(root, styles.off_screen)
        mark_superscripts(root)
        tidy_code(root)
        close_headings(root)
        unwrap_layout_tables(root)
    # A table's caption is put before it, and must still be inside the root.
    return [root.wrap(Element("div")) if root.tag == "table" else root for root in roots]
