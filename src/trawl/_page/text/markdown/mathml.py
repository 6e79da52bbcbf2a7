"""Writes MathML as TeX, for formulas that do not carry their TeX."""

from __future__ import annotations

import re

from turbohtml import Element

_TOKENS = ("mi", "mn", "mo", "ms", "mtext")
_UNSEEN = ("annotation", "annotation-xml", "mphantom", "none", "mprescripts")
_ACCENTS = {"^": "hat", "¯": "bar", "‾": "overline", "~": "tilde", "→": "vec", "\u20d7": "vec", "˙": "dot"}
_SPECIAL = re.compile(r"[{}$%&#_]")
_INVISIBLE_OPERATORS = dict.fromkeys(range(0x2061, 0x2065))


def tex_of(math: Element) -> str:
    # Children come before their parents in this order, so no recursion is needed.
    written: dict[Element, str] = {}
    for element in reversed(list(math.iter_elements(include_self=True))):
        parts = [written.pop(child) for child in element.children if isinstance(child, Element)]
        written[element] = _element(element, parts)
    return written[math]


def _element(element: Element, parts: list[str]) -> str:
    if element.tag in _UNSEEN:
        return ""
    if element.tag in _TOKENS or not parts:
        return _token(element)
    match element.tag, parts:
        case "mfrac", [top, bottom]:
            return rf"\frac{{{top}}}{{{bottom}}}"
        case "msqrt", _:
            return rf"\sqrt{{{''.join(parts)}}}"
        case "mroot", [base, index]:
            return rf"\sqrt[{index}]{{{base}}}"
        case "mover", [base, mark] if mark in _ACCENTS:
            return rf"\{_ACCENTS[mark]}{{{base}}}"
        case "msup" | "mover", [base, above]:
            return f"{_group(base)}^{_group(above)}"
        case "msub" | "munder", [base, below]:
            return f"{_group(base)}_{_group(below)}"
        case "msubsup" | "munderover", [base, below, above]:
            return f"{_group(base)}_{_group(below)}^{_group(above)}"
        case "mfenced", _:
            return f"{element.attr('open', '(')}{','.join(parts)}{element.attr('close', ')')}"
        case "mtable", _:
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
        case "mtr" | "mlabeledtr", _:
            return " & ".join(parts)
    return "".join(parts)


def _token(element: Element) -> str:
    text = element.text.translate(_INVISIBLE_OPERATORS).replace("\\", r"\backslash ")
    text = _SPECIAL.sub(r"\\\g<0>", text)
    if element.tag == "mtext" and text.strip():
        return rf"\text{{{text}}}"
    text = text.strip()
    return rf"\mathrm{{{text}}}" if element.tag == "mi" and len(text) > 1 and text.isalpha() else text


def _group(tex: str) -> str:
    return tex if len(tex) == 1 else f"{{{tex}}}"
