"""Evaluates media queries for a desktop's window. The answer is None where it is not known."""

from __future__ import annotations

import operator
import re
from functools import lru_cache

_WIDTH = 1280  # pixels
_PIXELS = {"px": 1, "em": 16, "rem": 16, "": 1}
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_WIDTH_LIMIT = re.compile(r"\(\s*width\s*([<>]=?)\s*([0-9]*\.?[0-9]+)(px|r?em|)\s*\)")
_MIN_OR_MAX = re.compile(r"(min|max)-(?:device-)?width\s*:")
_TYPES = {"": True, "all": True, "screen": True, "print": False, "speech": False}


@lru_cache(256)
def media_holds(queries: str) -> bool | None:
    answers = [_query_holds(" ".join(query.split())) for query in queries.lower().split(",")]
    if True in answers:
        return True
    return None if None in answers else False


def _query_holds(query: str) -> bool | None:
    if query.startswith("not "):
        opposite = _all_hold(query.removeprefix("not "))
        return None if opposite is None else not opposite
    return _all_hold(query.removeprefix("only "))


def _all_hold(query: str) -> bool | None:
    answers = [_term_holds(term.strip()) for term in re.split(r"\band\b", query)]
    if False in answers:
        return False
    return None if None in answers else True


def _term_holds(term: str) -> bool | None:
    term = _MIN_OR_MAX.sub(lambda limit: "width >=" if limit[1] == "min" else "width <=", term)
    if limit := _WIDTH_LIMIT.fullmatch(term):
        return bool(_COMPARISONS[limit[1]](_WIDTH, float(limit[2]) * _PIXELS[limit[3]]))
    return _TYPES.get(term)
