"""Writing a text as a Python string."""

from __future__ import annotations


def python_string(text: str, *, quote: str = '"', raw: bool = False) -> str:
    """It has the other kind of `quote` if that saves escapes. Whatever is not printable is escaped."""
    other = "'" if quote == '"' else '"'
    if quote in text and other not in text:
        quote = other
    if raw and "\\" in text and text.isprintable() and quote not in text and not text.endswith("\\"):
        return f"r{quote}{text}{quote}"
    escaped = (f"\\{each}" if each == quote else each if each == other else repr(each)[1:-1] for each in text)
    return quote + "".join(escaped) + quote
