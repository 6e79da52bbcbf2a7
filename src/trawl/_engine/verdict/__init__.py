"""Whether a crawl that has ended was good.

`figures.py` reads the facts from the store, and `checks.py` is the pure function from those to `unmet`.
"""

from __future__ import annotations

import logging

from ..._core.messages import NOTICE
from ..._core.results import Reason
from ..._core.urls import mask_secrets
from ..._handler.handler import Handler
from ..._store.reader import CrawlReader
from .checks import unmet
from .figures import read_figures, read_standard

log = logging.getLogger("trawl")


def judge(handler: Handler, reader: CrawlReader, reason: Reason) -> list[str]:
    """A sentence for each reason not to trust the crawl. This reads the store, so it blocks."""
    spec = handler.spec
    standard = read_standard(reader, spec, reason)
    if standard.has_other_extent:
        log.log(
            NOTICE,
            "No good crawl has had these start URLs and bounds. So this crawl's size is not checked, and "
            "what it has not found is not removed.",
        )
    figures = read_figures(reader, spec, reason)
    return [mask_secrets(each) for each in (*unmet(figures, standard, spec), *handler.own_faults(reader))]
