"""Leaves in the tree what a reader can see, at once or after one click, and nothing else."""

from __future__ import annotations

import re
from itertools import accumulate

from turbohtml import Comment, Document, DocumentFragment, Element, Node, Text

from ..elements import HEADINGS, is_blank, outermost, text_length
from .links import image_address

_NEVER_SHOWN = "script, style, template, datalist, noembed, rp"
_STREAMED_ID = re.compile(r"\w*S:([0-9a-f]+)")
_LONGEST_NOTICE = 400  # characters of a request to turn JavaScript on
_LONGEST_LABEL = 100
_HIDDEN_LEVELS = 4  # of hidden elements around a page's whole content


def open_shadow_roots(tree: Document) -> None:
    """Put each declarative shadow tree in place of its host's children, which go into its slots."""
    for template in reversed(tree.select("template[shadowrootmode]")):
        host = template.parent
        if not isinstance(host, Element):
            continue
        template.extract()
        shadow = Element("div")
        for child in list(template.children):
            shadow.extend(list(child.children) if isinstance(child, DocumentFragment) else [child])
        slotted: dict[str, list[Node]] = {}
        for child in list(host.children):
            name = child.attr("slot") if isinstance(child, Element) else None
            slotted.setdefault(name or "", []).append(child.extract())
        host.extend(list(shadow.children))
        for slot in host.select("slot"):
            nodes = slotted.pop(slot.attr("name") or "", [])
            if not all(map(is_blank, nodes)):
                slot.clear()
                slot.extend(nodes)
            slot.tag = "span"


def place_streamed_blocks(tree: Document) -> None:
    """React sends late content in hidden blocks, which a script then swaps for their placeholders."""
    blocks = {
        int(match[1], 16): block
        for block in tree.select("div[hidden][id*='S:']")
        if (match := _STREAMED_ID.fullmatch(block.attr("id") or ""))
    }
    if not blocks:
        return
    places = [node for node in tree.descendants if isinstance(node, Comment) and node.data == "$?"]
    for place in places:
        _remove_placeholder(place)
    for block in blocks.values():
        del block.attrs["hidden"]
    # React numbers the placeholders in the order in which it writes them. If the counts differ, the
    # pairs are unknown, and the blocks stay at the end of the page.
    if len(places) == len(blocks):
        for place, number in zip(places, sorted(blocks), strict=True):
            if place.parent is not None and blocks[number] not in place.ancestors:
                place.insert_after(blocks[number])


def _remove_placeholder(start: Comment) -> None:
    """A placeholder, such as "Loading", runs up to the next of React's comments."""
    nodes: list[Node] = []
    for node in start.next_siblings:
        if isinstance(node, Comment) and node.data.startswith(("$", "/$")):
            for each in nodes if node.data == "/$" else ():
                each.extract()
            return
        nodes.append(node)


def visible_among(chosen: list[Element], hidden: set[Element]) -> list[Element]:
    """Of the elements that a selector matched, those that are shown, or all of them if none is."""
    chosen = [element for element in chosen if not element.matches(_NEVER_SHOWN)]
    shown = [element for element in chosen if hidden.isdisjoint((element, *element.ancestors))]
    return shown or chosen


def remove_unseen(root: Element, hidden: set[Element]) -> None:
    """Remove what is inside `root` and is never shown. `hidden` comes from `hidden_elements`."""
    root.remove(_NEVER_SHOWN)
    for noscript in outermost(list(root.iter_elements("noscript", include_self=True))):
        _open_noscript(noscript, is_chosen=noscript == root)
    titled = [title.parent for title in root.select("svg > title")]
    for svg in dict.fromkeys([*root.select("svg[aria-label]"), *titled]):
        if isinstance(svg, Element) and svg not in hidden:
            _replace_with_label(svg)
    root.remove("svg, title")
    shown = [root] if hidden else []
    for _ in range(_HIDDEN_LEVELS):
        shown = [inner for outer in shown for inner in _remove_hidden(outer, hidden)]


def _remove_hidden(root: Element, hidden: set[Element]) -> list[Element]:
    """Gives the hidden elements that stay because the page hides its content until a script has run."""
    inside = list(filter(hidden.__contains__, root.iter_elements()))
    places = [(element, Text("")) for element in outermost(inside)]
    for element, place in places:
        element.replace_with(place)
    places = [(element, place) for element, place in places if element.tag != "dialog"]
    if not places:
        return []
    if not _has_body_text(root):
        shows_nothing = is_blank(root)
        needed = [each for each in places if shows_nothing or _holds(each[0], "main", "article", "h1")]
    elif not _holds(root, "h1"):
        titled = [each for each in places if _holds(each[0], "h1")]
        shown_length = text_length(root) if titled else 0
        needed = [each for each in titled if text_length(each[0]) > shown_length / 2]
    else:
        needed = []
    for element, place in needed:
        place.replace_with(element)
    return [element for element, _ in needed]


def _holds(element: Element, *tags: str) -> bool:
    return next(element.iter_elements(tags, include_self=True), None) is not None


def _has_body_text(root: Element) -> bool:
    if (main := root.select_one("main, [role=main]")) is not None and not is_blank(main):
        return True
    lengths = accumulate(map(len, root.stripped_strings))
    return any(length > _LONGEST_NOTICE for length in lengths)


def _replace_with_label(svg: Element) -> None:
    """An icon with a label says something, as a tick in a table does. Beside text, it only repeats it."""
    label = svg.attr("aria-label")
    if not label and (title := next(svg.iter_elements("title"), None)) is not None:
        label = title.text
    label = " ".join((label or "").split())
    if 0 < len(label) <= _LONGEST_LABEL and svg.attr("aria-hidden") != "true" and not _is_decoration(svg):
        svg.replace_with(Text(f" {label} "))


def _is_decoration(svg: Element) -> bool:
    control = svg.closest("a, button")
    if control is None:
        return False
    in_heading = control.closest(", ".join(HEADINGS)) is not None
    has_own_text = any(
        isinstance(node, Text) and node.data.strip() for node in (svg.previous_sibling, svg.next_sibling)
    )
    return in_heading or has_own_text or control.tag == "button"


def _open_noscript(noscript: Element, *, is_chosen: bool) -> None:
    """No script is run, so `noscript` is shown, unless it only asks for scripts or repeats an image."""
    noscript.remove("iframe").strip_tags("noscript")
    text = " ".join(noscript.text.split())
    is_notice = len(text) < _LONGEST_NOTICE and re.search(r"java ?script|\bjs\b|browser", text, re.I)
    has_content = len(text) > _LONGEST_LABEL or noscript.select_one("p, h1, h2, h3, li, td, pre")
    if is_chosen or (text and has_content and not is_notice):
        noscript.tag = "div"
        return
    image = None if text else noscript.select_one("img:not([width='1'], [height='1'], [width='0'])")
    twin = None if image is None else _image_beside(noscript)
    if image is None or (twin is not None and image_address(twin)):
        noscript.extract()
        return
    if twin is not None:
        twin.extract()
    noscript.tag = "span"


def _image_beside(noscript: Element) -> Element | None:
    for siblings in (noscript.previous_siblings, noscript.next_siblings):
        nearest = next((node for node in siblings if isinstance(node, Element)), None)
        if nearest is not None and nearest.tag in ("img", "picture"):
            return next(nearest.iter_elements("img", include_self=True), None)
    return None
