"""The name under which a crawl is kept, if its user has not given one."""

from __future__ import annotations

from pathlib import Path

from ..._core.files import slug
from ..._handler.spec import CrawlSpec


def name_of_crawl(spec: CrawlSpec, home: Path, store: str | None) -> str:
    """A crawl that an older format stored under another name keeps that name. This may block."""
    if spec.former_name is None:
        return spec.name
    if store is None:
        is_stored = (home / slug(spec.former_name)).exists()
    else:
        from ..._store.postgres.connection import crawl_names

        is_stored = spec.former_name in crawl_names(store)
    return spec.former_name if is_stored else spec.name
