"""Items as the file formats see them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, TypeAlias

# Gives the JSON text of each item. A format that needs two passes calls it twice, and holds no item.
Items: TypeAlias = Callable[[], Iterator[str]]

# Writes all the items to a file in one format. It only appends, and it leaves the file open.
Writer: TypeAlias = Callable[[Items, BinaryIO], None]


def as_row(text: str) -> dict[str, Any]:
    """An item as a row of a table. An item that is not an object has the one column `value`."""
    item = json.loads(text)
    return item if isinstance(item, dict) else {"value": item}


def rows(items: Items) -> Iterator[dict[str, Any]]:
    return map(as_row, items())


def columns(items: Items) -> list[str]:
    """Every field that any item has, in the order in which the fields first appear."""
    return list({name: None for row in rows(items) for name in row})


def encodable(text: str) -> str:
    """Replace each lone surrogate, which UTF-8 cannot hold, with a question mark."""
    return text if text.isascii() else text.encode(errors="replace").decode()
