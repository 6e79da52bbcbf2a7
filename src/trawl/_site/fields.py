"""The values of `fields` that do not come from a page's text: its metadata, its product and its tables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._page.response import Response
from .history import PageHistory
from .options import METADATA_FIELDS, SiteOptions
from .page import Change

_PRODUCT_COLUMNS = ("name", "price", "currency", "availability", "sku", "gtin", "brand", "image")


def read_fields(response: Response, options: SiteOptions) -> dict[str, Any]:
    """The value of a page history's `metadata`. It has only what the options need."""
    found: dict[str, Any] = {}
    is_html = response.kind == "html"
    if any(name in METADATA_FIELDS for name in options.fields):
        metadata = response.metadata() if is_html else {}
        found = {name: metadata.get("title" if name == "headline" else name) for name in METADATA_FIELDS}
    elif options.dedupe:
        from .._page.data.declarations import Declarations

        found["canonical"] = Declarations(response.document).canonical if is_html else None
    if "product" in options.fields:
        product = response.product() if is_html else None
        found["product"] = product and {**product, "price": product["price"] and str(product["price"])}
    if "tables" in options.fields:
        found["tables"] = response.tables()
    return found


def has_current_fields(history: PageHistory, options: SiteOptions) -> bool:
    """Whether the history can answer for the page after a 304.

    Metadata without a headline was read by a release that could take a commenter for the author.
    """
    needed = {"headline" if name in METADATA_FIELDS else name for name in options.data_fields}
    if options.dedupe:
        needed.add("canonical")
    return needed <= history.get("metadata", {}).keys()


def columns(values: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """A page's `fields`, in which a product has a column for each of its own fields."""
    found: dict[str, Any] = {}
    for name in names:
        if name != "product":
            found[name] = found.get(name) or values.get(name)
            continue
        product = values.get("product") or {}
        for column in _PRODUCT_COLUMNS:
            # The page can have an image too, but the product's is the more exact.
            found[column] = product.get(column) or found.get(column)
    return found


def change_in_fields(old: PageHistory, new: PageHistory, options: SiteOptions) -> Change | None:
    """In a crawl for products, how the page's fields compare, or None if its bytes or text must decide."""
    if "product" not in options.fields or not all(has_current_fields(each, options) for each in (old, new)):
        return None
    before, after = (columns(each["metadata"], options.data_fields) for each in (old, new))
    if before != after:
        return "changed"
    return "unchanged" if options.is_about_products else None
