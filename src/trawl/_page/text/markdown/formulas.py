"""Replaces each formula, however the page renders it, with its TeX between dollar signs."""

from __future__ import annotations

import re
from itertools import islice

from turbohtml import Document, Element, Node, Text

from ..controls import without_controls
from ..elements import outermost, parents
from .mathml import tex_of
from .verbatim import Verbatim

# The elements in which KaTeX, MathJax and MediaWiki put a formula together with its picture.
_RENDERINGS = (
    "mjx-container, .katex, .katex-display, .mwe-math-element, .MathJax, .MathJax_Display,"
    " .MathJax_SVG, .MathJax_SVG_Display, .MathJax_CHTML, .MJXc-display, .MathJax_Preview"
)
_DISPLAYED = "[display=block], [display=true], .katex-display, [class*=_Display], .MJXc-display"
# The elements in which site generators leave TeX for a script to render.
_SOURCES = ".math, .arithmatex, .math-container, .katex, math-renderer"
_MAYBE_SOURCES = "[class*=math], [class*=atex], math-renderer"  # This is quicker to search a page for.
_DELIMITED = re.compile(
    r"\\\((?P<inline>(?:(?!\\\().)+?)\\\)|\\\[(?P<block>(?:(?!(?<!\\)\\\[).)+?)\\\]|\$\$(?P<dollars>[^$]+)\$\$",
    re.S,
)
_WHOLE = re.compile(r"\$(?P<inline>[^$]+)\$|(?P<block>\\begin\{.*\})", re.S)
_COMMENT = re.compile(r"(?<!\\)%[^\n]*\n")
# TeX ignores these spaces, and they keep a Markdown reader from seeing a tag or a link.
_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|\](?=\()")
_STYLE_WRAPPER = re.compile(r"\{\\(?:display|text)style (.*)\}", re.S)
_RENDERER = "script[src*=mathjax i], script[src*=katex i], script[type*=mathjax i]"
_LITERAL = "pre, code, kbd, samp, script, style, textarea"


def loads_math_renderer(tree: Document) -> bool:
    """Whether a script would turn the TeX in the page's text into formulas."""
    return tree.select_one(_RENDERER) is not None


def replace_formulas(root: Element, verbatim: Verbatim, *, in_text: bool) -> None:
    """With `in_text`, TeX between delimiters is also looked for in all the text."""
    for script in root.select("script[type^='math/tex' i]"):
        _remove_renderings_before(script)
        _replace(script, script.text, "display" in (script.attr("type") or ""), verbatim)
    formulas = list(root.iter_elements(("math", "mjx-container"), include_self=True))
    for whole in outermost(list(dict.fromkeys(_with_rendering(each, root) for each in formulas))):
        if tex := _tex(whole):
            _replace(whole, tex, whole.matches(_DISPLAYED) or bool(whole.select_one(_DISPLAYED)), verbatim)
    for source in outermost([each for each in root.select(_MAYBE_SOURCES) if each.matches(_SOURCES)]):
        if (picture := _picture_of(source)) is not None:
            _replace(source, picture.attr("alt") or "", source.tag == "div", verbatim)
        elif (match := _WHOLE.fullmatch(source.text.strip())) and not source.closest(_LITERAL):
            _replace(source, match[match.lastindex or 0], match.lastgroup != "inline", verbatim)
        elif not in_text:
            _replace_in_text(source, verbatim)
    if in_text:
        _replace_in_text(root, verbatim)


def _picture_of(source: Element) -> Element | None:
    """Sphinx can render a formula as an image, whose description is the TeX."""
    picture = next(source.iter_elements("img", include_self=True), None)
    return picture if picture is not None and picture.attr("alt") and not source.text.strip() else None


def _remove_renderings_before(script: Element) -> None:
    """MathJax 2 leaves the TeX in a script, and puts a preview and the rendered formula before it."""
    for node in list(islice(script.previous_siblings, 4)):
        if isinstance(node, Element) and node.matches(_RENDERINGS):
            node.extract()
        elif isinstance(node, Element) or node.text.strip():
            return


def _with_rendering(formula: Element, root: Element) -> Element:
    whole = formula
    for parent in islice(parents(formula), 4) if formula != root else ():
        if parent.matches(_RENDERINGS):
            whole = parent
        if parent == root:
            break
    return whole


def _tex(whole: Element) -> str:
    if (annotation := whole.select_one("annotation[encoding*=tex i]")) is not None:
        return annotation.text
    math = next(whole.iter_elements("math", include_self=True), None)
    if math is not None:
        return math.attr("alttext") or math.attr("data-latex") or tex_of(math)
    labelled = whole.select_one("[data-latex]")
    return (labelled.attr("data-latex") if labelled is not None else whole.attr("aria-label")) or ""


def _replace(element: Element, tex: str, is_displayed: bool, verbatim: Verbatim) -> None:
    element.set_text(_token(tex, is_displayed, element, verbatim))
    element.tag = "div" if is_displayed else "span"
    for name in ("class", "style", "aria-hidden"):
        element.attrs.pop(name, None)


def _replace_in_text(root: Element, verbatim: Verbatim) -> None:
    for node in root.descendants:
        if isinstance(node, Text) and _DELIMITED.search(node.data):
            parent = node.parent
            if isinstance(parent, Element) and not parent.closest(_LITERAL):
                node.data = _with_tokens(node.data, parent, verbatim)


def _with_tokens(text: str, parent: Element, verbatim: Verbatim) -> str:
    return _DELIMITED.sub(
        lambda match: _token(match[match.lastindex or 0], match.lastgroup != "inline", parent, verbatim), text
    )


def _token(tex: str, is_displayed: bool, place: Node, verbatim: Verbatim) -> str:
    # One line fits everywhere: in a list item, a quotation or a table cell.
    tex = " ".join(_COMMENT.sub(" ", without_controls(tex)).split())
    if wrapped := _STYLE_WRAPPER.fullmatch(tex):
        tex = wrapped[1].strip()
    if not tex:
        return ""
    # A backtick would pair up with that of the next code span, and turn the code into markup.
    tex = _MARKUP.sub(r"\g<0> ", tex).replace("`", "\N{REVERSED PRIME}")
    if "|" in tex and place.closest("td, th"):
        tex = tex.replace(r"\|", r"\Vert ").replace("|", r"\vert ").strip()
    dollars = "$$" if is_displayed else "$"
    return verbatim.token(f"{dollars}{tex}{dollars}")
