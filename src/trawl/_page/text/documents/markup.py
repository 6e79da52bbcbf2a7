"""The HTML for what both readers find: text, code, formulas and tables."""

from __future__ import annotations

import html
import re

# Control characters would reach a terminal, and the others mark a line's possible breaks or a missing glyph.
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\ufffe\uffff]")


def text(plain: str) -> str:
    return html.escape(_NOT_TEXT.sub("", plain.replace("\r", "\n").replace("\v", "\n").replace("\f", "\n")))


def code_block(code: str) -> str:
    return f"<pre><code>{text(code)}</code></pre>"


def formula(tex: str) -> str:
    """A formula as a page carries one for MathJax."""
    return f'<math alttext="{text(tex)}"></math>'


def table(rows: list[list[str]]) -> str:
    """A table whose header is its first row, without empty rows and columns. The cells are HTML."""
    rows = [row for row in rows if any(row)]
    columns = sorted({at for row in rows for at, cell in enumerate(row) if cell})
    pieces = ["<table>"]
    for number, row in enumerate(rows):
        tag = "<td>" if number else "<th>"
        pieces.append("<tr>" + "".join(tag + (row[at] if at < len(row) else "") for at in columns))
    return "".join(pieces) + "</table>" if rows else ""
