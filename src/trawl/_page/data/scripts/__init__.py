"""The data that a page keeps in its scripts. Nothing is run.

- `tokens` splits JavaScript, `literals` reads a value from it, and `assignments` finds the value of a name.
- `nuxt` and `next_js` decode those frameworks' payloads, whose `references` are followed within a limit.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import Any

from ...._core import urls
from ...document import Document
from . import next_js, nuxt
from .assignments import assigned_value
from .literals import JSON
from .references import TooLargeError

log = logging.getLogger("trawl")


def script_data(document: Document, name: str) -> Any:
    try:
        return _data(document, name)
    except (TooLargeError, RecursionError):
        url = urls.shown(document.url)
        log.warning("%s has script data named %s that nests or repeats too much to be read.", url, name)
        return None


def _data(document: Document, name: str) -> Any:
    if name == next_js.ROWS:
        return next_js.read_rows(_programs(document))
    if name == next_js.PROPS:
        return next_js.read_props(_programs(document))
    text = _text_with_id(document, name)
    if text is not None:
        try:
            value = JSON.decode(text.strip().removeprefix("<!--").removesuffix("-->"))
        except ValueError:
            pass  # A script may have the same id as the name that it assigns.
        else:
            return nuxt.decoded_payload(value, len(text)) if name.startswith(nuxt.PAYLOAD) else value
    return assigned_value(_programs(document), name)


def _text_with_id(document: Document, name: str) -> str | None:
    if name == nuxt.PAYLOAD and document.kind == "json":
        return document.text  # A site that Nuxt has generated keeps a page's data in _payload.json.
    scripts = document.tree.iter_elements("script")
    return next((script.text for script in scripts if script.attr("id") == name), None)


def _programs(document: Document) -> Iterator[str]:
    """The text of each script that is JavaScript. Tools that delay scripts give them types of their own."""
    for script in document.tree.iter_elements("script"):
        kind = (script.attr("type") or "").strip().lower()
        if kind in ("", "module") or "javascript" in kind or "ecmascript" in kind:
            yield script.text
    if document.media_type.endswith("javascript"):
        yield document.text
