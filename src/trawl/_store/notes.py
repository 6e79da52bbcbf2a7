"""The facts about a crawl as a whole. The table `notes` keeps each by name, as JSON."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import attrs

from .._core.results import Reason
from .database import Database, put

OUTPUT_PREFIX = "output:"
EMPTY_PREFIX = "empty:"
_POSITION_PREFIX = "position:"


@attrs.frozen
class Notes:
    """What is known about a crawl besides its requests, items and counts. Times are wall times."""

    # How it began
    identity: dict[str, Any] | None = None  # what a run must match to resume the crawl
    job: int | None = None
    started: float | None = None
    scratch: bool = False  # It began without a directory of its own.
    trial: bool | None = None  # It has used the dev cache, and so changes no history.
    recording: int | None = None  # its row in `recordings`, if it is recorded
    holds_items: bool = False  # `on_commit` gets nothing until the crawl is known to be good.

    # Its last run
    name: str | None = None
    command: list[str] | None = attrs.field(default=None, repr=False)  # for `trawl retry` and `accept`
    spider: list[str] | None = None  # the words by which `trawl parse` makes the same spider
    code: str | None = None  # a digest of the spider's
    arguments: dict[str, str] | None = attrs.field(default=None, repr=False)  # a digest of each
    attributes: dict[str, str] | None = attrs.field(default=None, repr=False)  # the same for its plain data
    may_change: bool = False  # Its user is expected to mend something before the next run.

    # How far it has come
    seeded: bool = False  # Every start request has been read.
    login: str | None = None  # the engine's record of the last login
    delivered: int = 0  # how many items a stream has given
    feeds_hook: bool = False  # A hook may have had items that the history does not know of.
    # How many records a hook has had, by their channel and their worker. An empty worker stands for all.
    positions: dict[tuple[str, str], int] = attrs.Factory(dict)
    outputs: dict[str, str] = attrs.Factory(dict)  # each output file's progress, as JSON
    empty_fields: dict[str, str] = attrs.Factory(dict)  # for a watched field, a page on which it was empty

    # How it ended
    approved: Reason | None = None  # It is good, and is being published. This is why its fetching ended.
    accepted: bool = False  # It is good because its user said so.
    finished: Reason | None = None
    ended: float | None = None
    unmet: list[str] = attrs.Factory(list)  # why the finished crawl must not be trusted
    run: int | None = None  # its row in `runs`

    @property
    def kind(self) -> str:
        return str((self.identity or {}).get("kind", ""))


def read_notes(db: Database) -> Notes:
    stored: dict[str, str] = dict(db.rows("SELECT name, value FROM notes"))

    def group(prefix: str) -> list[tuple[Any, Any]]:
        names = (name for name in stored if name.startswith(prefix))
        return [(json.loads(name.removeprefix(prefix)), json.loads(stored[name])) for name in names]

    return Notes(
        **{name: json.loads(stored[name]) for name in attrs.fields_dict(Notes) if name in stored},
        positions={(channel, worker): count for (channel, worker), count in group(_POSITION_PREFIX)},
        outputs={name: value for name, value in stored.items() if name.startswith(OUTPUT_PREFIX)},
        empty_fields=dict(group(EMPTY_PREFIX)),
    )


def set_notes(db: Database, **values: Any) -> None:
    """Set fields of `Notes`, and leave the others as they are."""
    put(db, "notes", {name: json.dumps(value) for name, value in values.items()})


def delete_notes(db: Database, *names: str) -> None:
    for name in names:
        db.run("DELETE FROM notes WHERE name = ?", name)


def set_positions(db: Database, positions: Mapping[tuple[str, str], int]) -> None:
    put(db, "notes", {_POSITION_PREFIX + json.dumps(key): str(count) for key, count in positions.items()})
