"""A page's main content as Markdown, in sections that start at its headings."""

from __future__ import annotations

import re
import secrets

import turbohtml

from ..._core import urls
from ..document import Document, select
from .section import Section

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NEVER_CONTENT = "script, style, noscript, template, svg"
_HIDDEN = "[hidden]:not([hidden=until-found])"
_MAIN = "main, [role=main]"
_AROUND_CONTENT = "nav, [role=navigation], [role=banner], [role=contentinfo], body > footer"
_HARMLESS = re.compile(r"\s*(?:mailto:|tel:|ftp:|data:image/(?:png|gif|jpeg|webp)[;,])", re.I)
_LONGEST_BASE = 2048  # every relative link repeats it
_PERMALINK_MARKS = frozenset({"¶", "#", "§", "🔗", "\u200b"})
_LANGUAGE = re.compile(r"(?:^|\s)(?:highlight|language|lang)-(?:source-)?([\w+#-]+)")
_STYLE = turbohtml.Markdown(tables=turbohtml.Markdown.Tables(cell_blocks="text"))
_WIDEST_SPAN = 32
_CELLS = ":scope > td, :scope > th"


def sections(
    document: Document, css: str | None, *, exclude: str | None = None, links: bool = True
) -> list[Section]:
    """Convert `document`, which is spoilt for other uses."""
    # Markdown has no place for a heading's id, so each heading carries a mark through the conversion.
    mark = f"M{secrets.token_hex(8)}M"
    heads: list[tuple[int, str, str]] = []
    pieces = []
    for element in select(document.tree, exclude) if exclude else ():
        element.extract()
    for link in () if links else document.tree.select("a"):
        link.tag = "span"
    document.tree.remove(_NEVER_CONTENT)
    for root in _content(document.tree, css):
        _prune(root, _HIDDEN)
        _tidy(root)
        _resolve_links(root, document)
        for heading in list(root.iter_elements(_HEADINGS, include_self=True)):
            if (title := " ".join(heading.text.split())) and not heading.closest(
                "table, li, blockquote, a, pre"
            ):
                for node in list(heading.descendants):
                    if isinstance(node, turbohtml.Text):
                        node.data = node.data.replace("\xa0", " ")  # it would be written as &#160;
                heads.append((int(heading.tag[1]), title, _anchor(heading)))
                heading.insert(0, turbohtml.Text(f"{mark}{len(heads) - 1}M"))
        pieces.append(root.to_markdown(_STYLE))
    first, *rest = re.split(rf"^(.*?){mark}(\d+)M ?", "\n\n".join(pieces), flags=re.M)
    found = [Section(0, "", "", first.strip("\n"))]
    for start, number, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        found.append(Section(*heads[int(number)], re.sub(rf"{mark}\d+M", "", start + text).rstrip()))
    return [section for section in found if section.text.strip()]


def _content(tree: turbohtml.Document, css: str | None) -> list[turbohtml.Element]:
    # Guessing the content by its looks loses much of some pages, so only what the page declares counts.
    chosen = [
        each for each in _outermost(select(tree, _MAIN if css is None else css)) if css or _weight(each)
    ]
    if chosen or css is not None:
        # A page that is streamed sends its content hidden, for a script to show.
        return [each for each in chosen if not each.closest(_HIDDEN)] or chosen
    for body in (bodies := tree.select("body")):
        _prune(body, _AROUND_CONTENT)
    return bodies


def _outermost(elements: list[turbohtml.Element]) -> list[turbohtml.Element]:
    members = set(elements)
    return [element for element in elements if members.isdisjoint(element.ancestors)]


def _weight(element: turbohtml.Element) -> int:
    return sum(map(len, element.text.split())) + len(list(element.iter_elements("img", include_self=True)))


def _prune(root: turbohtml.Element, css: str) -> None:
    """Remove what `css` matches, unless that is all there is, as after a nav that is never closed."""
    if (found := _outermost(root.select(css))) and sum(map(_weight, found)) < _weight(root):
        for element in found:
            element.extract()


def _resolve_links(root: turbohtml.Element, document: Document) -> None:
    """A link or an image that could run code is left as its text."""
    base = document.base if len(document.base) <= _LONGEST_BASE else None
    for element in list(root.iter_elements(("a", "img"), include_self=True)):
        name = "href" if element.tag == "a" else "src"
        if (written := element.attr(name)) is None:
            continue
        if url := urls.resolve(written, base, document.encoding):
            element.attrs[name] = url
        elif not _HARMLESS.match(written):
            if element.tag == "img":
                element.append(turbohtml.Text(element.attr("alt") or ""))
            element.tag = "span"


def _tidy(root: turbohtml.Element) -> None:
    for link in root.select('a[href^="#"]'):
        if link.text.strip() in _PERMALINK_MARKS:
            link.extract()
    for grid in list(root.iter_elements("table", include_self=True)):
        _square(grid)
    for block in list(root.iter_elements("pre")):
        # A pipe table's cell holds one line, so a table that only lays out code gives way to the code.
        while (table := block.closest("table")) is not None and table is not root:
            for part in table.select("thead, tbody, tfoot, tr, th, td, caption"):
                if part.closest("table") == table:
                    part.tag = "div"
            table.tag = "div"
        around = block.closest("[class*=highlight-], [class*=language-], [class*=lang-]")
        if around is not None and (language := _LANGUAGE.search(around.attr("class") or "")):
            name = "" if language[1] in ("default", "none", "text") else language[1]
            if name and block.select_one("code") is None:
                block.wrap_children(turbohtml.Element("code", {"class": f"language-{name}"}))


def _square(table: turbohtml.Element) -> None:
    """A pipe table has no merged cells, and no row wider than its first. Empty cells make up for both."""
    rows = table.select(":scope > tr, :scope > * > tr")
    if table.select_one("[colspan], [rowspan]") is not None:
        _fill_spans(rows)
    if widths := [len(row.select(_CELLS)) for row in rows]:
        rows[0].extend(turbohtml.Element("td") for _ in range(max(widths) - widths[0]))


def _fill_spans(rows: list[turbohtml.Element]) -> None:
    covered: dict[int, int] = {}  # for how many more rows a cell above fills each column
    for row in rows:
        column = 0
        for cell in row.select(_CELLS):
            while covered.get(column) and column < _WIDEST_SPAN:
                cell.insert_before(turbohtml.Element(cell.tag))
                column += 1
            across, down = (_span(cell, name) for name in ("colspan", "rowspan"))
            cell.insert_after(*(turbohtml.Element(cell.tag) for _ in range(min(across, _WIDEST_SPAN) - 1)))
            covered.update(dict.fromkeys(range(column, min(column + across, _WIDEST_SPAN)), down))
            column += across
        covered = {column: left - 1 for column, left in covered.items() if left > 1}


def _span(cell: turbohtml.Element, name: str) -> int:
    digits = re.match(r"\s*([0-9]{1,4})", str(cell.attrs.pop(name, "")))
    return max(1, int(digits[1])) if digits else 1


def _anchor(heading: turbohtml.Element) -> str:
    """The id on the heading, inside it, or on the nearest element that the heading opens."""
    for element in (heading, *heading.select("[id], a[name]")):
        if name := element.attr("id") or (element.tag == "a" and element.attr("name")):
            return name
    node: turbohtml.Node = heading
    while True:
        for before in node.previous_siblings:
            if before.text.strip() and not isinstance(before, turbohtml.Comment):
                return ""
            if isinstance(before, turbohtml.Element) and (name := before.attr("name")):
                return name
        if not isinstance(parent := node.parent, turbohtml.Element) or parent.tag == "body":
            return ""
        if name := parent.attr("id"):
            return name
        node = parent
