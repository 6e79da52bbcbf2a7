"""Reading text that is Markdown or plain text already."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .controls import has_controls, without_controls
from .harmless import fenced, harmless
from .section import Section, joined

_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_ATX = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")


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
    # Joining the blocks can change what they mean, so they are disarmed as they will be joined.
    for block in blocks(harmless("\n\n".join(blocks(without_controls(text))))):
        if heading := _ATX.match(block):
            groups.append((len(heading[1]), heading[2].strip().rstrip("#").strip(), []))
        groups[-1][2].append(block)
    return [
        Section(level, title, re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"), "\n\n".join(parts))
        for level, title, parts in groups
        if parts
    ]


def plain_sections(text: str) -> list[Section]:
    """Plain text is fenced, so that none of it is read as markup."""
    text = without_controls(text).strip("\n")
    return [Section(0, "", "", fenced(text))] if text.strip() else []


def printable(section: Section) -> Section:
    """A converter's section without escape codes."""
    level, heading, anchor, text = section
    if has_controls(text):
        text = harmless(text)
    return Section(level, without_controls(heading), without_controls(anchor), text)


def plain_text(sections: Iterable[Section]) -> str:
    """The text without markup, link targets or images. Blocks are separated by a blank line."""
    import turbohtml
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    parts = []
    in_row = False
    for token in parser.parse(joined(sections)):
        if token.type in ("tr_open", "tr_close"):
            in_row = token.type == "tr_open"
            parts.append("" if in_row else "\n")
        elif token.type == "table_close":
            parts.append("\n")
        elif token.type in ("fence", "code_block"):
            parts.append(token.content + "\n")
        elif token.type == "html_block":
            parts.append(turbohtml.parse(token.content).to_text() + "\n\n")
        elif token.type == "inline":
            text = "".join(
                "\n" if each.type.endswith("break") else each.content
                for each in token.children or ()
                if each.type in ("text", "code_inline", "softbreak", "hardbreak")
            )
            if in_row:
                parts.append(text + "\t")
            elif text.strip():
                parts.append(text.strip() + "\n\n")
    return "".join(parts).replace("\t\n", "\n").strip("\n")
