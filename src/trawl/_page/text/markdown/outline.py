"""Finds where a page's sections start, and cuts its Markdown there."""

from __future__ import annotations

import secrets
from collections.abc import Callable

from turbohtml import Comment, Element, Node, Text

from ..controls import without_controls
from ..elements import HEADINGS, parents, text_length
from ..section import DEFINITION_LEVEL, LONGEST_HEADING, Section

# Markdown cannot be cut inside these.
_UNCUT = "table, li, blockquote, a[href], pre"
_BODY_TEXT = ("p", "ul", "ol", "dl", "table", "pre", "blockquote", *HEADINGS)
_FARTHEST_ANCHOR = 8  # siblings before a heading


def close_headings(root: Element) -> None:
    """A heading without an end tag holds the rest of the page. End it where its first line ends."""
    for heading in list(root.iter_elements(HEADINGS)):
        is_long = text_length(heading) > LONGEST_HEADING
        ends = (*_BODY_TEXT, "div", "section", "br") if is_long else _BODY_TEXT
        if next(heading.iter_elements(ends), None) is not None:
            _end_heading(heading, ends)
        if is_long and text_length(heading) > LONGEST_HEADING:
            heading.tag = "div"


def _end_heading(heading: Element, ends: tuple[str, ...]) -> None:
    has_text = False
    for node in heading.descendants:
        if isinstance(node, Text):
            has_text = has_text or bool(node.data.strip())
        elif has_text and isinstance(node, Element) and node.tag in ends:
            rest = [node, *node.next_siblings]
            for parent in parents(node):
                if parent == heading:
                    break
                rest += parent.next_siblings
            heading.insert_after(*rest)
            return


class Outline:
    """The starts of the sections.

    Markdown has no place for an id, so each start carries a numbered mark through the conversion.
    """

    def __init__(self) -> None:
        self._mark = f"M{secrets.token_hex(8)}M"
        self._starts: list[Section] = []
        self._heading = Section(0, "", "", "")

    def mark(self, root: Element) -> None:
        """Put a mark at each heading, and at each definition that has an anchor."""
        for member in root.select("li > section[id]"):
            # Javadoc makes each member of a class an item of a list.
            if (item := member.parent) is not None and isinstance(members := item.parent, Element):
                item.tag = members.tag = "div"  # type: ignore[union-attr]
        # For each list of definitions, its latest definition and the section that was open before it.
        definitions: dict[Element, Section] = {}
        outer: dict[Element, Section] = {}
        for element in list(root.iter_elements((*HEADINGS, "dt"), include_self=True)):
            title = " ".join(element.text.split())
            if not title or element.closest(_UNCUT):
                continue
            if element.tag != "dt":
                self._mark_heading(element, title)
            elif (terms := element.closest("dl")) is not None and (anchor := _term_anchor(element)):
                above = next((definitions[each] for each in parents(terms) if each in definitions), None)
                level = DEFINITION_LEVEL if above is None else above.level + 1
                name = title.partition("(")[0].strip() or title
                definitions[terms] = Section(level, name[:LONGEST_HEADING], anchor, "")
                # The mark gets its own line, so that a term such as "- x" is still escaped.
                element.insert_before(Element("dd", children=[self._new_mark(definitions[terms])]))
                outer.setdefault(terms, above or self._heading)
        for terms, section in outer.items():
            if terms != root and not terms.closest(_UNCUT):
                # What follows the list belongs to the section that the list interrupted.
                terms.append(Element("dd", children=[self._new_mark(section)]))

    def _mark_heading(self, heading: Element, title: str) -> None:
        for node in heading.descendants:
            if isinstance(node, Text):
                node.data = node.data.replace("\xa0", " ")  # It would be written as &#160;.
        self._heading = Section(int(heading.tag[1]), title, _heading_anchor(heading), "")
        heading.insert(0, self._new_mark(self._heading))

    def _new_mark(self, start: Section) -> Text:
        self._starts.append(start)
        return Text(f"{self._mark}{len(self._starts) - 1}M")

    def cut(self, markdown: str, restore: Callable[[str], str]) -> list[Section]:
        """The sections of the converted page. `restore` is applied to their headings and text."""
        first, *rest = markdown.split(self._mark)
        starts, texts = [Section(0, "", "", "")], [first]
        for number, _, text in (piece.partition("M") for piece in rest):
            # The section starts with the line that its mark is in.
            texts[-1], _, line = texts[-1].rpartition("\n")
            starts.append(self._starts[int(number)])
            texts.append(line + text.removeprefix(" "))
        return [
            Section(
                start.level,
                restore(without_controls(start.heading)),
                without_controls(start.anchor),
                restore(text.rstrip().lstrip("\n")),
            )
            for start, text in zip(starts, texts, strict=True)
            if text.strip()
        ]


def _own_anchor(element: Element) -> str:
    for each in (element, *element.select("[id], a[name]")):
        if name := each.attr("id") or (each.tag == "a" and each.attr("name")):
            return name
    return ""


def _term_anchor(term: Element) -> str:
    """Terms in a row share one definition, which starts at the first of them that has an anchor."""
    before = next((node for node in term.previous_siblings if isinstance(node, Element)), None)
    if before is not None and before.tag == "dt" and _own_anchor(before):
        return ""
    return _own_anchor(term)


def _heading_anchor(heading: Element) -> str:
    """The id on the heading, inside it, just before it, or on the nearest element that it opens."""
    if name := _own_anchor(heading):
        return name
    node: Node = heading
    for parent in parents(heading):
        for distance, before in enumerate(node.previous_siblings):
            if distance > _FARTHEST_ANCHOR or (not isinstance(before, Comment) and before.text.strip()):
                return ""
            if isinstance(before, Element) and (name := _target_name(before)):
                return name
        if parent.tag == "body":
            return ""
        if name := parent.attr("id") or "":
            return name
        node = parent
    return ""


def _target_name(element: Element) -> str:
    return element.attr("name") or (element.tag == "a" and element.attr("id")) or ""
