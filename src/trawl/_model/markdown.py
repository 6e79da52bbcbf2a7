"""A page's main content as Markdown, in sections that start at its headings."""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterable
from typing import NamedTuple

import turbohtml

from . import urls
from .document import Document
from .errors import ConfigError

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NEVER_CONTENT = "script, style, noscript, template, svg, [hidden]:not([hidden=until-found])"
_AROUND_CONTENT = "nav, [role=navigation], [role=banner], [role=contentinfo], body > footer"
_PERMALINK_MARKS = frozenset({"¶", "#", "§", "🔗", "\u200b"})
_LANGUAGE = re.compile(r"(?:^|\s)(?:highlight|language|lang)-(?:source-)?([\w+#-]+)")
_STYLE = turbohtml.Markdown(tables=turbohtml.Markdown.Tables(cell_blocks="text"))
_WIDEST_SPAN = 32
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_ATX = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")


class Section(NamedTuple):
    """The text from one heading to the next. What comes before the first has level 0."""

    level: int
    heading: str
    anchor: str
    text: str


def select(node: turbohtml.Node, css: str) -> list[turbohtml.Element]:
    try:
        return node.select(css)
    except ValueError as error:
        raise ConfigError(f"{css!r} is not a CSS selector: {error}") from None


def joined(found: Iterable[Section]) -> str:
    text = "\n\n".join(section.text for section in found)
    return text + "\n" if text else ""


def sections(document: Document, css: str | None) -> list[Section]:
    """Convert `document`, which is spoilt for other uses."""
    # Markdown has no place for a heading's id, so each heading carries a mark through the conversion.
    mark = f"M{secrets.token_hex(8)}M"
    heads: list[tuple[int, str, str]] = []
    pieces = []
    document.tree.remove(_NEVER_CONTENT)
    for root in _content(document.tree, css):
        _tidy(root)
        for heading in list(root.iter_elements(_HEADINGS, include_self=True)):
            if (title := " ".join(heading.text.split())) and not heading.closest(
                "table, li, blockquote, a, pre"
            ):
                for node in list(heading.descendants):
                    if isinstance(node, turbohtml.Text):
                        node.data = node.data.replace("\xa0", " ")  # it would be written as &#160;
                heads.append((int(heading.tag[1]), title, _anchor(heading)))
                heading.insert(0, turbohtml.Text(f"{mark}{len(heads) - 1}M"))
        root.rewrite_links(document.resolve)
        pieces.append(root.to_markdown(_STYLE))
    first, *rest = re.split(rf"^(.*?){mark}(\d+)M ?", "\n\n".join(pieces), flags=re.M)
    found = [Section(0, "", "", first.strip("\n"))]
    for start, number, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        found.append(Section(*heads[int(number)], re.sub(rf"{mark}\d+M", "", start + text).rstrip()))
    return [section for section in found if section.text.strip()]


def _content(tree: turbohtml.Document, css: str | None) -> list[turbohtml.Element]:
    # Guessing the content by its looks loses much of some pages, so only what the page declares counts.
    if css is not None:
        chosen = select(tree, css)
        members = set(chosen)
        return [element for element in chosen if members.isdisjoint(element.ancestors)]
    if (main := tree.select_one("main, [role=main]")) is not None:
        return [main]
    return tree.remove(_AROUND_CONTENT).select("body")


def _tidy(root: turbohtml.Element) -> None:
    for link in root.select('a[href^="#"]'):
        if link.text.strip() in _PERMALINK_MARKS:
            link.extract()
    for spanned in {cell.closest("table") for cell in root.select("[colspan], [rowspan]")}:
        if spanned is not None:
            _fill_spans(spanned)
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


def _fill_spans(table: turbohtml.Element) -> None:
    """A pipe table has no merged cells, so empty ones keep the columns in line."""
    covered: dict[int, int] = {}  # for how many more rows a cell above fills each column
    for row in table.select(":scope > tr, :scope > * > tr"):
        column = 0
        for cell in row.select(":scope > td, :scope > th"):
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


def blocks(text: str) -> list[str]:
    """Markdown split at blank lines and before headings, but never inside fenced code."""
    found: list[list[str]] = [[]]
    fence = ""
    for line in text.split("\n"):
        opening = _FENCE.match(line.lstrip(" >"))
        if fence:
            closes = opening and opening[1].startswith(fence) and not line.strip(" >\r" + fence[0])
            fence = "" if closes else fence
        elif not line.strip():
            found.append([])
            continue
        elif opening:
            fence = opening[1]
        elif _ATX.match(line):
            found.append([])
        found[-1].append(line)
    return ["\n".join(lines) for lines in found if lines]


def written_sections(text: str) -> list[Section]:
    """The sections of a page that is Markdown already, with anchors as code forges make them."""
    groups: list[tuple[int, str, list[str]]] = [(0, "", [])]
    for block in blocks(text.replace("\r\n", "\n")):
        if heading := _ATX.match(block):
            groups.append((len(heading[1]), heading[2].strip().rstrip("#").strip(), []))
        groups[-1][2].append(block)
    return [
        Section(level, title, re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"), "\n\n".join(parts))
        for level, title, parts in groups
        if parts
    ]


def anchored(url: str, anchor: str) -> str:
    return (anchor and urls.resolve(f"#{anchor}", url)) or url
