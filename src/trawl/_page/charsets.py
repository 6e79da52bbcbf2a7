"""The names by which browsers and servers know the encodings. w3lib gives Python's."""

from __future__ import annotations

from w3lib.encoding import resolve_encoding

_NAMES = (
    *("UTF-8", "UTF-16BE", "UTF-16LE", "IBM866", "KOI8-R", "KOI8-U", "macintosh", "x-mac-cyrillic"),
    *("GBK", "gb18030", "Big5", "EUC-JP", "ISO-2022-JP", "Shift_JIS", "EUC-KR"),
    *(f"ISO-8859-{number}" for number in (*range(2, 9), 10, *range(13, 17))),
    *(f"windows-{number}" for number in (874, *range(1250, 1259))),
)


def charset_of(codec: str) -> str:
    return next((name for name in _NAMES if resolve_encoding(name) == codec), codec)
