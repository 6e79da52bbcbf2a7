"""Where a run keeps its state, and what it writes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs

from .._core.errors import ConfigError
from .._output.outputs import PathLike, checked_path, item_sinks
from .._store.directory import HOME


@attrs.frozen
class RunOptions:
    """The arguments that all three front ends share, and a few that only the command line sets."""

    crawl_dir: Path | None = None
    store: str | None = attrs.field(default=None, repr=False)
    fresh: bool = False
    outputs: Sequence[PathLike] = ()
    home: Path = HOME  # where a crawl without a `crawl_dir` is kept while it is paused
    name: str | None = None  # replaces the front end's name for the crawl
    command: Sequence[str] | None = attrs.field(default=None, repr=False)  # for `trawl retry`
    resume_within: float | None = None  # An unfinished crawl that is older, in seconds, starts over.
    keeps_items: bool = True  # The result holds the items.
    replays: bool = False  # A stream starts at the crawl's first item, whatever was delivered before.

    @classmethod
    def checked(
        cls,
        crawl_dir: PathLike | None,
        output: PathLike | Iterable[PathLike] | None,
        store: str | None,
        fresh: bool,
        **others: Any,
    ) -> RunOptions:
        """Make the options from what a user gave, or say what is wrong with it."""
        if store is not None and not str(store).startswith(("postgresql://", "postgres://")):
            raise ConfigError("store must be a postgresql:// URL. For a crawl on one machine, use crawl_dir.")
        outputs = [sink.target for sink in item_sinks(output)]
        path = None if crawl_dir is None else checked_path(crawl_dir, "crawl_dir")
        return cls(path, store, fresh, outputs, **others)
