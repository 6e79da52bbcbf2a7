"""An expression's results, as the caller gets them and as files hold them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._core.serialise import ITEMS, Record, item_json

_EMPTY_IN_HTML = (
    *(
        "area",
        "base",
        "basefont",
        "br",
        "col",
        "frame",
        "hr",
        "img",
        "input",
        "isindex",
        "link",
        "meta",
        "param",
    ),
)


class WxStr(str):
    """A string that knows the URL and the depth of the page that it came from."""

    base_url: str | None
    depth: int

    def __new__(cls, value: object = "", base_url: str | None = None, depth: int = -1) -> WxStr:
        text = super().__new__(cls, value)
        text.base_url, text.depth = base_url, depth
        return text


def placed(value: Any, url: str, depth: int) -> Any:
    """`value` with a WxStr for each string, keys aside."""
    if isinstance(value, str):
        return WxStr(value, url, depth)
    if isinstance(value, dict):
        return {key: placed(inner, url, depth) for key, inner in value.items()}
    if isinstance(value, list):
        return [placed(inner, url, depth) for inner in value]
    return value


def collapsed(items: list[Any]) -> Any:
    """A sequence inside a map or an array: one item stands for itself."""
    return items[0] if len(items) == 1 else items


def record_of(value: Any) -> Record:
    return Record(ITEMS, item_json(_written(value)))


def _written(value: Any) -> Any:
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {key: _written(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_written(inner) for inner in value]
    from lxml import etree

    if isinstance(value, etree._Element):
        # As HTML, a feed's `link` would be written without its text.
        is_xml = any(each.text or len(each) for each in value.iter(_EMPTY_IN_HTML))
        return etree.tostring(value, method="xml" if is_xml else "html", encoding="unicode", with_tail=False)
    return value
