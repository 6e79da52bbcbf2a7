"""An Office, OpenDocument, RTF or EPUB file as HTML, from what anydoc reads in it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import anydoc

from ...signatures import COMPOUND_FILE
from . import markup, problems

_STYLE_TAGS = (("code", "code"), ("italic", "i"), ("bold", "b"), ("strike", "del"))


def office_html(body: bytes) -> str:
    try:
        # Unlike anydoc's functions for Markdown, this one has no mode that uploads a document.
        document = anydoc.to_document(body, _format(body))
    except anydoc.EncryptedError:
        raise problems.unreadable(problems.ENCRYPTED) from None
    except anydoc.ResourceLimitError:
        raise problems.unreadable(problems.TOO_MANY_PARTS) from None
    except anydoc.ConvertError:
        raise problems.unreadable(problems.DAMAGED) from None
    return _Writer(document.notes).document(document.blocks)


def _format(body: bytes) -> anydoc.Format | None:
    """A password hides which format a file has. The reader for any of them then says that it is encrypted."""
    return anydoc.format_from_bytes(body) or ("docx" if body.startswith(COMPOUND_FILE) else None)


class _Writer:
    """Writes anydoc's blocks as HTML. Footnotes are numbered, and go at the end."""

    def __init__(self, notes: Sequence[anydoc.Note]) -> None:
        self._notes = notes
        self._note_numbers = {note.id: number for number, note in enumerate(notes, 1)}

    def document(self, blocks: Sequence[anydoc.Block]) -> str:
        notes = (self._labelled(f"[{n}]", note.blocks) for n, note in enumerate(self._notes, 1))
        return self._blocks(blocks) + "".join(notes)

    def _blocks(self, blocks: Sequence[anydoc.Block]) -> str:
        return "".join(map(self._block, blocks))

    def _block(self, block: anydoc.Block) -> str:
        if block.list is not None:
            return self._list(block.list)
        if block.table is not None:
            return self._table(block.table)
        match block.kind:
            case "heading":
                tag = f"h{min(block.level or 1, 6)}"
                return f"<{tag}>{self._inlines(block.content or (), styled=False)}</{tag}>"
            case "block_quote":
                return f"<blockquote>{self._blocks(block.blocks or ())}</blockquote>"
            case "code_block":
                return markup.code_block(block.text or "")
            case "math":
                return f"<p>{markup.formula(block.text or '')}</p>"
            case _:
                line = self._inlines(block.content or ())
                return f"<p>{line}</p>" if line.strip() else ""

    def _labelled(self, label: str, blocks: Sequence[anydoc.Block]) -> str:
        """Blocks whose first line begins with `label`."""
        return f"<p>{markup.text(label)} " + self._blocks(blocks).removeprefix("<p>")

    def _list(self, found: anydoc.List) -> str:
        items = []
        is_counted = found.marker == "decimal" and not any(item.marker_label for item in found.items)
        for number, item in enumerate(found.items, found.start):
            # Markdown counts only in digits, and the text may well refer to "clause 2.1" or "item b".
            label = "" if is_counted else item.marker_label or _label(found.marker, number)
            html = self._labelled(label, item.blocks) if label else self._blocks(item.blocks)
            if html.startswith("<p>"):
                # Without a paragraph around its first line, the item needs no blank line after it.
                html = html.removeprefix("<p>").replace("</p>", "", 1)
            items.append(f"<li>{html}</li>")
        if is_counted:
            return f'<ol start="{found.start}">{"".join(items)}</ol>'
        return f"<ul>{''.join(items)}</ul>"

    def _table(self, table: anydoc.Table) -> str:
        cells = [[slot.cell.blocks if slot.cell else [] for slot in row] for row in table.grid]
        if table.kind == "layout" or _is_frame(cells):
            return "".join(self._blocks(cell) for row in cells for cell in row)
        rows = [list(map(self._cell, row)) for row in cells]
        titles = 0 if table.header_rows else _title_rows(rows)
        above = "".join(f"<p>{cell}</p>" for row in rows[:titles] for cell in row if cell)
        return above + markup.table(rows[titles:])

    def _cell(self, blocks: Sequence[anydoc.Block]) -> str:
        """A cell of a Markdown table is one line, whatever the document has in it."""
        return " ".join(filter(None, map(self._line, blocks)))

    def _line(self, block: anydoc.Block) -> str:
        if block.content is not None:
            return self._inlines(block.content).strip()
        if block.list is not None:
            return "; ".join(self._cell(item.blocks) for item in block.list.items)
        if block.table is not None:
            rows = ([self._cell(slot.cell.blocks) for slot in row if slot.cell] for row in block.table.grid)
            return "; ".join(map(" ".join, rows))
        return self._cell(block.blocks or ()) or markup.text(block.text or "")

    def _inlines(self, inlines: Sequence[anydoc.Inline], *, styled: bool = True) -> str:
        # Word splits a text into runs wherever it was edited, even inside a word.
        pieces = []
        for tags, runs in itertools.groupby(inlines, _style_tags):
            html = "".join(self._inline(each, styled) for each in runs)
            for tag in tags if styled and html.strip() else ():
                html = f"<{tag}>{html}</{tag}>"
            pieces.append(html)
        return "".join(pieces)

    def _inline(self, inline: anydoc.Inline, styled: bool) -> str:
        match inline.kind:
            case "text":
                return markup.text(inline.text or "")
            case "link":
                html = self._inlines(inline.content or (), styled=styled)
                if inline.target is None or inline.target.kind == "anchor":
                    return html
                return f'<a href="{markup.text(inline.target.value)}">{html}</a>'
            case "image":
                return f'<img alt="{markup.text(inline.alt)}">' if inline.alt else ""
            case "note_ref" if inline.note_id in self._note_numbers:
                return f"[{self._note_numbers[inline.note_id]}]"
            case "line_break":
                return "<br>"
            case "math":
                return markup.formula(inline.text or "")
            case "checkbox":
                return "\N{BALLOT BOX WITH X} " if inline.checked else "\N{BALLOT BOX} "
            case _:
                return ""


def _style_tags(inline: anydoc.Inline) -> list[str]:
    style = inline.style
    return [] if style is None else [tag for name, tag in _STYLE_TAGS if getattr(style, name)]


def _is_frame(cells: list[list[list[anydoc.Block]]]) -> bool:
    """Whether a table only draws a box around paragraphs, or sets them side by side."""
    if len(cells) > 1 and any(len(row) > 1 for row in cells):
        return False
    contents = [cell for row in cells for cell in row]
    return len(contents) == 1 or any(len(cell) > 1 for cell in contents)


def _label(marker: str, number: int) -> str:
    if marker == "bullet":
        return ""
    label = str(number)
    if marker.endswith("alpha") and 1 <= number <= 26:
        label = chr(ord("a") + number - 1)
    elif marker.endswith("roman") and 1 <= number < 40:
        tens, ones = divmod(number, 10)
        label = "x" * tens + ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[ones]
    return f"{label.upper() if marker.startswith('upper') else label}."


def _title_rows(rows: list[list[str]]) -> int:
    """How many rows lie above a table's header, as a sheet's title and the blank row after it do."""
    filled = [sum(map(bool, row)) for row in rows]
    header = next((at for at, count in enumerate(filled) if count > 1), 0)
    if not header:
        return 0
    # In a table of two columns, a row with one cell may well be the header.
    is_set_apart = filled[header - 1] == 0
    return header if is_set_apart or filled[header] > 2 else 0
