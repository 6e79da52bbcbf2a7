"""The product that a page is about, from what the page declares and what it shows.

- `evidence` gathers the signs of a product, and decides whether the page is about one.
- `declared` reads JSON-LD, microdata and Open Graph.
- `shown_prices`, `labels` and `buying` read the text around the headline. `cards` finds other products in it.
- `amounts` and `currencies` read sums of money.
- `fields` chooses among these sources for each field.
"""

from __future__ import annotations

from typing import Any

from ...document import Document
from ..subject import Subject
from .evidence import Evidence
from .fields import product_fields


def page_product(document: Document) -> dict[str, Any] | None:
    evidence = Evidence(Subject(document))
    return product_fields(evidence) if evidence.shows_a_product() else None
