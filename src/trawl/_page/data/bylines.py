"""The names in a byline, which a label, a class or a link marks as those of authors."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .pieces import Piece
from .teasers import AUTHOR_URL, MEMBER_URL
from .wording import any_of, any_word
from .written_dates import is_month

AND = any_of("and und et y e en og och и &")

_BY = any_of(
    r"""
    (?:(?:article_)?(?:written|posted|published|words|story|text|article|reported|authored|started)_)?by
    (?:authors?|author\(s\)|contributors?|autor(?:in|e|a)?|auteur|автор|yazar|penulis)(?=_?:|$)
    (?:text_|geschrieben_)?von (?:écrit_)?par (?:escrito_)?por (?:scritto_)?di door av af oleh 作者 著者 记者
    """
)
_LABEL = re.compile(rf"{_BY}(?: ?[:\uff1a] ?| |$)", re.I)
# After a date or a sign, only English says "by" in no other sense.
_LATER_LABEL = re.compile(r"(?:[\d|•·,/\u2013\u2014-]|[ap]m|written) by(?::? |$)", re.I)
_AFTER_NAME = re.compile(
    r"""\ [|•·/\u2013\u2014-](?:\ |$) | ,?\ (?:\w+\.?\ )?\d
    | ,?\ (?:on|am|in|at|(?i:for|updated|published|posted|last\ updated))\b""",
    re.X,
)
_AUTHOR_NAMES = any_word(
    r"\w*author(?:s|ed|name|info)? by_?line\w* autor(?:en|es|e)? auteur writer contributors? posted_by"
)
_POSTER_NAMES = any_word(r"\w*user_?name poster creator display_name nickname")
_OTHER_NAMES = any_word("date time role job position bio description avatar reviewer credit photo")
_NOT_A_NAME = any_word(
    """
    about authors? by share follow subscribe comments? reply read view more posts? posted published updated
    written reviewed edited minutes ago home contact login log sign search profile email facebook twitter
    linkedin you your our this all get start started register account visit source new edit settings
    """
)
_JOINER = re.compile(f",|,? ?{AND}", re.I)
_PARTICLES = any_word("and und et y e en og och de del der den van von da di dos du la le bin al of the")
_LONGEST_BYLINE = 100


def names_in_byline(pieces: list[Piece]) -> list[str]:
    """The first name that a label, a class or a link marks as an author's, and any further ones."""
    follows_label = False
    for index, piece in enumerate(pieces):
        label = _LABEL.match(piece.text) or _LATER_LABEL.search(piece.text, 0, _LONGEST_BYLINE)
        if label and label.end() == len(piece.text):
            follows_label = True
            continue
        name = None
        if label:
            rest = piece.text[label.end() :]
            name = as_name(rest, is_handle=" " not in rest)
        elif _is_poster(piece):
            name = as_name(piece.text, is_handle=True)
        elif follows_label or _is_author(piece):
            name = as_name(piece.text, is_handle=piece.element.tag == "a")
        if name:
            return [name, *_further_names(piece, pieces[index + 1 :])]
        follows_label = follows_label and piece.text == ":"
    return []


def _further_names(first: Piece, pieces: list[Piece]) -> Iterator[str]:
    """After "and" any name is a further author's. After a comma, or nothing, it may be a job or a place."""
    is_joined = False
    for piece in pieces:
        if _JOINER.fullmatch(piece.text):
            is_joined = piece.text != ","
            continue
        is_alike = _folder(_href(piece)) == _folder(_href(first)) != ""
        name = as_name(piece.text)
        if not (name and (is_joined or (is_alike and _href(piece) != _href(first)))):
            return
        yield name
        is_joined = False


def _href(piece: Piece) -> str:
    link = piece.element.closest("a")
    return (link and link.attr("href")) or ""


def _folder(href: str) -> str:
    """The profiles of a site's authors are all in one folder."""
    return href.rstrip("/").rpartition("/")[0]


def _is_author(piece: Piece) -> bool:
    if piece.is_named(_OTHER_NAMES, 1):
        return False
    return piece.is_named(_AUTHOR_NAMES, 3) or AUTHOR_URL.search(_href(piece)) is not None


def _is_poster(piece: Piece) -> bool:
    return piece.is_named(_POSTER_NAMES, 2) or MEMBER_URL.search(_href(piece)) is not None


def as_name(text: str, *, is_handle: bool = False) -> str | None:
    """The name at the start of a text. A handle, as on a forum, needs no capitals and may have digits."""
    if label := _LABEL.match(text):
        text = text[label.end() :]
    name = _AFTER_NAME.split(text, maxsplit=1)[0].strip(" ,:|•·-\u2013\u2014")
    parts = name.split()
    if not (1 < len(name) <= 80 and len(parts) <= 8 and any(map(str.isalpha, name))):
        return None
    if _NOT_A_NAME.search(name) or is_month(name.rstrip(".")):
        return None
    if is_handle and len(parts) <= 3:
        return name
    is_written_as_name = all(not part[0].islower() or _PARTICLES.fullmatch(part) for part in parts)
    return name if is_written_as_name and not any(map(str.isdigit, name)) else None
