"""The facts about a crawl as a whole, which the table `notes` keeps by name."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, cast

import attrs

from .._core.results import Reason
from .counts import Counts

OUTPUT_PREFIX = "output:"


@attrs.frozen
class Notes:
    """What is known about a crawl besides its requests, items and counts."""

    identity: dict[str, Any] | None = None  # what a run must match to resume the crawl
    name: str | None = None
    command: list[str] | None = attrs.field(default=None, repr=False)  # for `trawl retry`
    started: float | None = None  # the wall time at which the crawl began, unless it began in format 1
    arguments: dict[str, Any] | None = attrs.field(default=None, repr=False)  # for the engine to compare
    finished: Reason | None = None
    unmet: list[str] = attrs.Factory(list)  # why the finished crawl must not be trusted
    seeded: bool = False  # every start request has been read
    scratch: bool = False  # the crawl began without a directory of its own
    delivered: int = 0  # how many items a stream has given
    hook_cursor: int = 0  # how many items `on_commit` has been given
    login: str | None = None  # the engine's record of the last login
    state: dict[str, Any] | None = None  # the spider's state when the crawl finished
    outputs: dict[str, str] = attrs.Factory(dict)  # each output file's progress, as JSON


@attrs.frozen
class PastRun:
    """A finished crawl, in the history that outlives it. Times are wall times in seconds."""

    started: float | None  # None if the crawl began in format 1
    ended: float
    reason: Reason
    unmet: list[str]
    counts: Counts


def read_notes(stored: Mapping[str, str]) -> Notes:
    def decoded(name: str) -> Any:
        return json.loads(stored.get(name, "null"))

    return Notes(
        identity=decoded("identity"),
        name=stored.get("name"),
        command=decoded("command"),
        started=decoded("started"),
        arguments=decoded("arguments"),
        finished=cast(Reason | None, stored.get("finished")),
        unmet=decoded("unmet") or [],
        seeded="seeded" in stored,
        scratch="scratch" in stored,
        delivered=int(stored.get("delivered", 0)),
        hook_cursor=int(stored.get("hook_cursor", 0)),
        login=stored.get("login"),
        state=decoded("state"),
        outputs={name: value for name, value in stored.items() if name.startswith(OUTPUT_PREFIX)},
    )
