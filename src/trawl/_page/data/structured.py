"""The JSON-LD and the microdata of a page, as plain dicts."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import Any

from ..._core import urls
from ..document import Document, collapsed
from .json_ld import items_within, read_json_ld, short_name, types_of
from .microdata import Microdata

log = logging.getLogger("trawl")


def structured_data(document: Document, wanted: str | None) -> list[dict[str, Any]]:
    json_ld = read_json_ld(document)
    for error in json_ld.errors:
        log.warning(
            "%s has JSON-LD that cannot be read, which is skipped: %s", urls.shown(document.url), error
        )
    microdata = Microdata(document, lambda element: collapsed(element.text))
    items = [*json_ld.items, *(item for _, item in microdata.items())]
    if wanted is None:
        return items
    return _of_type(items, short_name(wanted)) or _of_type(items_within(items), short_name(wanted))


def _of_type(items: Iterable[dict[str, Any]], name: str) -> list[dict[str, Any]]:
    return [item for item in items if name in types_of(item)]
