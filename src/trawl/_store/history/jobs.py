"""Whose history it is. Several jobs may take turns in one directory or schema, and each has its own."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Final

import attrs

from ..database import Database

# SQL for the id of the stored crawl's job.
THIS_JOB: Final = "(SELECT CAST(value AS BIGINT) FROM notes WHERE name = 'job')"
# Stands for an argument that was an empty container, which the spider may be meant to fill.
ANY_VALUE: Final = "*"

_HISTORY_TABLES = (
    "runs",
    "page_history",
    "item_history",
    "copy_history",
    "once_item_history",
    "once_history",
    "download_history",
    "known_pages",
    "known_hosts",
)


@attrs.frozen
class Job:
    """What makes two crawls the same job."""

    kind: str
    file: str | None = None  # the one that defines the spider, if that is known
    arguments: Mapping[str, str] = attrs.Factory(dict)  # a digest of each value
    # Format 2 knew a job by one digest of its `-a` arguments. That is no longer stored, since a password
    # among them could be guessed from it.
    flags_digest: str = attrs.field(default="", repr=False)
    # The `flags_digest` of a history that a migration has left for its job to claim.
    unclaimed: str | None = None

    def stored(self) -> str:
        return json.dumps(attrs.asdict(self, filter=attrs.filters.exclude("flags_digest")))


def same_arguments(stored: Mapping[str, str], given: Mapping[str, str]) -> bool:
    return all(stored.get(name) in (ANY_VALUE, given.get(name)) for name in {*stored, *given})


def find_job(db: Database, job: Job) -> int | None:
    """The id of the job's history, if it has one."""
    moved = None
    for number, text in db.rows("SELECT id, identity FROM jobs ORDER BY id"):
        stored = Job(**json.loads(text))
        if stored.kind != job.kind or not _has_arguments_of(stored, job):
            continue
        if stored.file == job.file:
            return int(number)
        # If the other file is not here, the project has moved, or this is another machine of a fleet.
        if moved is None and not (stored.file and os.path.exists(stored.file)):
            moved = int(number)
    return moved


def _has_arguments_of(stored: Job, job: Job) -> bool:
    if stored.unclaimed is None:
        return same_arguments(stored.arguments, job.arguments)
    shared_names = stored.arguments.keys() & job.arguments.keys()
    values_agree = all(job.arguments[name] in (ANY_VALUE, stored.arguments[name]) for name in shared_names)
    return values_agree and stored.unclaimed == job.flags_digest


def register_job(db: Database, job: Job) -> int:
    """The id of the job's history, which is made if there is none."""
    number = find_job(db, job)
    if number is None:
        number = db.rows("SELECT coalesce(max(id), 0) + 1 FROM jobs")[0][0]
    for (text,) in db.rows("SELECT identity FROM jobs WHERE id = ?", number):
        if (stored := Job(**json.loads(text))).unclaimed is None:
            job = attrs.evolve(job, arguments=stored.arguments)
    db.run(
        "INSERT INTO jobs VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET identity = excluded.identity",
        number,
        job.stored(),
    )
    return int(number)


def forget_history(db: Database) -> None:
    """Delete all that the stored crawl's job has learnt."""
    for table in _HISTORY_TABLES:
        db.run(f"DELETE FROM {table} WHERE job = {THIS_JOB}")
