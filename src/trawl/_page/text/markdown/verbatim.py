"""Carries text through the Markdown converter without its escaping."""

from __future__ import annotations

import re
import secrets

from turbohtml import Element, Text

_CODE = ("pre", "code", "kbd", "samp", "tt")
_ESCAPED_IN_WORD = re.compile(r"\\(?<=[^\W_]\\)_(?:\\_)*+(?=[^\W_])")


class Verbatim:
    """Stands a token in for each piece of text, and puts the text back after the conversion."""

    def __init__(self) -> None:
        # A page cannot contain the token, because it cannot guess it.
        self._prefix = f"V{secrets.token_hex(6)}V"
        self._texts: list[str] = []

    def token(self, text: str) -> str:
        self._texts.append(text)
        return f"{self._prefix}{len(self._texts) - 1}V"

    def protect_code(self, root: Element) -> None:
        """Hide the backslashes that code has before an underscore, so that `restore` leaves them."""
        if "\\_" not in root.text:
            return
        backslash = self.token("\\")
        for code in root.iter_elements(_CODE, include_self=True):
            if "\\_" in code.text:
                for node in code.descendants:
                    if isinstance(node, Text):
                        node.data = node.data.replace("\\", backslash)

    def restore(self, markdown: str) -> str:
        """Also unescapes the underscores inside words, which CommonMark never reads as emphasis."""
        markdown = _ESCAPED_IN_WORD.sub(lambda match: match[0].replace("\\", ""), markdown)
        if not self._texts:
            return markdown
        first, *rest = markdown.split(self._prefix)
        pieces = (piece.partition("V") for piece in rest)
        return first + "".join(self._texts[int(number)] + after for number, _, after in pieces)
