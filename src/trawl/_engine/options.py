"""Where a run keeps its state, and what it writes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, cast, get_args

import attrs

from .._core.errors import ConfigError
from .._output.outputs import PathLike, checked_path, item_sinks
from .._recording.answers import Answers
from .._store.recordings import Which
from .._store.sqlite.directory import HOME


@attrs.frozen
class RunOptions:
    """The arguments that all three front ends share, and a few that only the command line sets."""

    crawl_dir: Path | None = None
    store: str | None = attrs.field(default=None, repr=False)
    fresh: bool = False
    resume: bool = False  # Carry on an unfinished crawl whatever has changed.
    crawl_id: str | None = None
    accepts: bool = False  # The run only publishes the last crawl, however that went.
    outputs: Sequence[PathLike] = ()
    removed: PathLike | None = None  # the output for the keys of the items that are gone
    inputs: Sequence[PathLike | int] = ()  # the files that the run reads, which no output may replace
    home: Path = HOME  # where a crawl without a `crawl_dir` is kept while it is paused
    name: str | None = None  # replaces the front end's name for the crawl
    command: Sequence[str] | None = attrs.field(default=None, repr=False)  # for `trawl retry` and `accept`
    resume_within: float | None = None  # An unfinished crawl that is older, in seconds, starts over.
    keeps_items: bool = True  # The result holds the items.
    streams_all: bool = False  # A stream starts at the crawl's first item, whatever was delivered before.
    record: bool = False
    replay: Which | Path | None = None
    spider: Sequence[str] | None = None  # the words by which `trawl parse` makes the same spider
    is_dry: bool = False  # Nothing is kept or delivered, as in any replay.
    answers: Answers | None = None  # With `is_dry`, these stand in for the network.

    @classmethod
    def checked(
        cls,
        crawl_dir: PathLike | None,
        output: PathLike | Iterable[PathLike] | None,
        store: str | None,
        fresh: bool,
        *,
        resume: bool = False,
        crawl_id: str | None = None,
        record: bool = False,
        replay: PathLike | None = None,
        **others: Any,
    ) -> RunOptions:
        """Make the options from what a user gave, or say what is wrong with it."""
        if store is not None and not str(store).startswith(("postgresql://", "postgres://")):
            raise ConfigError("store must be a postgresql:// URL. For a crawl on one machine, use crawl_dir.")
        if fresh and resume:
            raise ConfigError("fresh discards an unfinished crawl, and resume carries it on. Give only one.")
        if crawl_id is not None and not (isinstance(crawl_id, str) and crawl_id.isprintable() and crawl_id):
            raise ConfigError(f"crawl_id must be a text such as '2026-01-31', not {crawl_id!r}.")
        if crawl_id is not None and store is None:
            raise ConfigError("crawl_id has no meaning without a store.")
        if not isinstance(record, bool):
            raise ConfigError(
                f"record must be True or False, not {record!r}. trawl export writes an archive."
            )
        outputs = [sink.target for sink in item_sinks(output)]
        path = None if crawl_dir is None else checked_path(crawl_dir, "crawl_dir")
        options = cls(path, store, fresh, resume, crawl_id, outputs=outputs, record=record, **others)
        if replay is None:
            return options
        # A replay is the night's command with one more flag, so what concerns the stored crawl is ignored.
        return attrs.evolve(
            options, replay=checked_replay(replay), is_dry=True, record=False, crawl_id=None, removed=None
        )


def checked_replay(replay: PathLike) -> Which | Path:
    if isinstance(replay, str) and replay in get_args(Which):
        return cast(Which, replay)
    path = checked_path(replay, "replay")
    if not path.is_file():
        raise ConfigError(f"replay must be last, good or a WARC file, and there is no file {path}.")
    return path
