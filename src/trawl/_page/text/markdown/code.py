"""Reduces each code block to its code and its language, without what highlighters put around it."""

from __future__ import annotations

import re
from collections import Counter
from itertools import islice, pairwise, takewhile

from turbohtml import Element, Node, Text

from ..elements import HEADINGS, names_of, outermost, parents

_WRAPPER_DEPTH = 7  # A table of line numbers alone puts four elements around the code.
_LONGEST_LABEL = 30
_MORE_THAN_A_CAPTION = re.compile(r"(?:[\d\s]*+.){121}")  # Line numbers and spaces do not count.
_LANGUAGE_CLASS = re.compile(
    r"(?:^|\s)(?:(?:mw-highlight-lang|highlight-source|highlight-text|highlight|language|lang|src)-"
    r"|brush:\s*|lang:|(?:sourceCode|hljs|syntaxhighlighter) +(?!language-|lang-|numberSource))([\w+#-]+)"
)
_LANGUAGE_NAME = re.compile(r"[\w+#.-]{1,30}")
_NO_LANGUAGE = frozenset({"default", "none", "text", "plaintext", "plain", "txt", "undefined", "nohighlight"})
_NOT_A_LANGUAGE = frozenset({"wrapper", "container", "block", "wrap", "code", "line", "lines", "box"})
_GUTTER = re.compile(
    r"line-?_?(?:no|num)|gutter|(?<![a-z])(?:lnt?|gl|nums?|lnr)(?![a-z])|user-select:\s*none", re.I
)
# Highlighted code has an element for each word, so these are sifted out before the pattern is tried.
_MAYBE_GUTTERS = "[class*=line i], [class*=num i], [class*=ln i], [class*=gl i], [class*=gutter i], [style]"
_NUMBERS = re.compile(r"[\d\s.:|]*")
_CONTROL = re.compile(r"copy|clipboard|toolbar|lang(?:uage)?(?:-?_?(?:label|name|tag|badge))?(?![\w-])")
_BUTTONS = "button, clipboard-copy, [role=button], select"
_LINES = ("div", "p", "li", "tr")
# Code that is laid out without a pre: GitHub's files and gists, SyntaxHighlighter and Crayon.
_CODE_CELLS = "td.blob-code, .syntaxhighlighter td.code, td.crayon-code"
_PROSE = ("p", "li", "dt", "td", "th", "label", "summary", "code", *HEADINGS)


def tidy_code(root: Element) -> None:
    for block in list(root.iter_elements(("xmp", "listing", "plaintext"), include_self=True)):
        block.tag = "pre"
    if next(root.iter_elements(("pre", "td"), include_self=True), None) is None:
        return
    for table in dict.fromkeys(cell.closest("table") for cell in root.select(_CODE_CELLS)):
        if table is not None:
            _table_to_pre(table)
    for row in dict.fromkeys(block.closest("tr") for block in root.iter_elements("pre")):
        if row is not None:
            _remove_gutter_cell(row)
    blocks = outermost(list(root.iter_elements("pre", include_self=True)))
    around = {block: _surroundings(block) for block in blocks}
    blocks_inside = Counter(element for elements in around.values() for element in elements)
    for block, elements in around.items():
        wrappers = list(takewhile(lambda each: blocks_inside[each] == 1, elements))
        language = _language(block, elements)
        _remove_gutters(block)
        _remove_controls(block, wrappers, language)
        code = Element("code", children=[Text(_code_of(block))])
        if language and language.lower() not in _NO_LANGUAGE:
            code.attrs["class"] = f"language-{language}"
        block.attrs.pop("class", None)
        block.clear()
        block.append(code)


def _surroundings(block: Element) -> list[Element]:
    near = islice(parents(block), _WRAPPER_DEPTH)
    return list(takewhile(lambda each: each.tag not in ("body", "main", "article"), near))


def _table_to_pre(table: Element) -> None:
    lines = [_code_of(cell).strip("\n") for cell in table.select(_CODE_CELLS)]
    table.set_text("\n".join(lines).replace("\xa0", " "))
    table.tag = "pre"


def _remove_gutter_cell(row: Element) -> None:
    """Pygments, Chroma and Rouge put the line numbers in a cell to the left of the code."""
    cells = [cell for cell in row.children if isinstance(cell, Element)]
    if len(cells) == 2 and _NUMBERS.fullmatch(cells[0].text):
        first = cells[0]
        if first.select_one("pre") is not None or _GUTTER.search(names_of(first)):
            first.extract()


def _language(block: Element, surroundings: list[Element]) -> str:
    for element in (*islice(block.iter_elements("code"), 1), block, *surroundings):
        is_code = element.tag in ("pre", "code")
        names = [element.attr(name) for name in ("data-lang", "data-language", "data-tagsearch-lang")]
        for match in _LANGUAGE_CLASS.finditer(element.attr("class") or ""):
            # Further out, a class such as lang-de names the language of the prose.
            if is_code or not match[0].lstrip().startswith("lang-") or element in surroundings[:1]:
                names.append(match[1])
        if element.tag == "figure" and element.has_class("highlight"):
            names += (element.attr("class") or "").split()[1:2]  # This is how Hexo gives the language.
        if is_code and (name := element.attr("lang")) and not re.fullmatch("en(-.*)?", name):
            names.append(name)
        for name in names:
            if name and _LANGUAGE_NAME.fullmatch(name) and name not in _NOT_A_LANGUAGE:
                return name
    return ""


def _remove_gutters(block: Element) -> None:
    for element in block.select(_MAYBE_GUTTERS):
        marks = f"{element.attr('class')} {element.attr('style')}"
        if _GUTTER.search(marks) and _is_line_number(element):
            element.extract()


def _is_line_number(element: Element) -> bool:
    # Highlighters also use "num" for the numbers in the code, which are not the first of their line.
    if not _NUMBERS.fullmatch(element.text):
        return False
    return not any(element.has_class(name) for name in ("num", "nums")) or element.tag in ("td", "div")


def _remove_controls(block: Element, wrappers: list[Element], language: str) -> None:
    """Remove buttons, line numbers and the language's name from the block and from beside it."""
    for button in block.select(_BUTTONS):
        button.extract()
    code = next(block.iter_elements("code"), None)
    # A pre may itself be the wrapper, with a title bar above a code element.
    inside = []
    if code is not None and code.parent != block:
        inside = [code, *takewhile(lambda each: each != block, parents(code))]
    for child, wrapper in pairwise([*inside, block, *wrappers]):
        beside = [node for node in wrapper if node != child]
        if _MORE_THAN_A_CAPTION.match("".join([node.text for node in beside])):
            return
        for node in beside:
            if isinstance(node, Element) and not (node.tag in _PROSE and not _CONTROL.search(names_of(node))):
                for element in list(node.iter_elements(include_self=True)):
                    if _is_control(element, language):
                        element.extract()


def _is_control(element: Element, language: str) -> bool:
    text, names = element.text.strip(), names_of(element)
    if not text or element.closest("[role=tab], [role=tablist], [aria-expanded], label, summary"):
        return False
    if _NUMBERS.fullmatch(text) and (_GUTTER.search(names) or text.split()[:2] == ["1", "2"]):
        return True
    return len(text) <= _LONGEST_LABEL and bool(
        element.matches(_BUTTONS)
        or _CONTROL.search(names)
        or (text.lower() in (language.lower(), "copy", "copy code") and element.tag not in HEADINGS)
    )


def _code_of(block: Element) -> str:
    """The text, with a line break for each `br` and after each element that is a line."""
    if next(block.iter_elements(("br", *_LINES)), None) is None:
        text = block.text
        lines = [] if "\n" in text.strip() else block.select(".line, .code-line, .token-line, [data-line]")
        return "\n".join(line.text.strip("\n") for line in outermost(lines)) if len(lines) > 1 else text
    pieces: list[str] = []
    line_ends = Text("")
    pending: list[Node] = list(block.children)[::-1]
    while pending:
        node = pending.pop()
        in_line = bool(pieces) and not pieces[-1].endswith("\n")
        if node is line_ends:
            if in_line:
                pieces.append("\n")
        elif isinstance(node, Text):
            if node.data and not _is_between_lines(node):
                pieces.append(node.data)
        elif isinstance(node, Element):
            is_line = node.tag in _LINES
            if node.tag == "br" or (is_line and (in_line or _is_empty_line(node))):
                pieces.append("\n")
            if is_line:
                pending.append(line_ends)
            pending += list(node.children)[::-1]
    return "".join(pieces)


def _is_between_lines(text: Text) -> bool:
    neighbours = [node for node in (text.previous_sibling, text.next_sibling) if node is not None]
    are_lines = all(isinstance(node, Element) and node.tag in _LINES for node in neighbours)
    return bool(neighbours) and are_lines and not text.data.strip()


def _is_empty_line(element: Element) -> bool:
    is_line = element.tag != "div" or re.search(r"line(?![a-z])", names_of(element))
    return bool(is_line) and not element.text and next(element.iter_elements("br"), None) is None
