"""The little that differs between SQLite and PostgreSQL, and the schema that they share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

SCHEMA = """
CREATE TABLE notes (name {text} PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE cookies (name {text} PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE memory (key {text} PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE requests (
    id {serial} PRIMARY KEY,
    key {text} NOT NULL UNIQUE,
    host {text} NOT NULL,
    url TEXT NOT NULL,
    depth BIGINT NOT NULL,
    priority BIGINT NOT NULL,
    parent TEXT,
    extra TEXT NOT NULL,
    admitted BIGINT NOT NULL,
    target {text},
    state BIGINT NOT NULL,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    retries BIGINT NOT NULL DEFAULT 0,
    blocked BIGINT NOT NULL DEFAULT 0,
    crashes BIGINT NOT NULL DEFAULT 0,
    cause TEXT NOT NULL DEFAULT '',
    detail TEXT NOT NULL DEFAULT ''
);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE TABLE skips (key {text} PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, parent TEXT);
CREATE TABLE records (seq {serial} PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob {blob});
CREATE TABLE hosts (
    name {text} PRIMARY KEY,
    owner TEXT,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    delay DOUBLE PRECISION NOT NULL DEFAULT 0
);
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
CREATE TABLE workers (
    id {text} PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    batch BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{{}}'
)
"""
# What a new crawl starts without. The memory of pages is what it keeps.
CRAWL_TABLES = ("notes", "cookies", "requests", "skips", "records", "hosts", "workers")


class Database(Protocol):
    """One connection. Statements use `?`, and errors come out as `StateError`."""

    name: str  # for messages
    now: str  # SQL for the wall time in seconds

    def run(self, sql: str, *parameters: Any) -> int:
        """Returns the number of rows changed."""

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def rows(self, sql: str, *parameters: Any) -> list[Any]: ...

    def table(self, columns: str) -> str:
        """A SELECT over one parameter, a JSON list of lists, with `position` and these columns.

        `columns` reads like "key, depth:int, wait:float". Many rows then cost one statement.
        """

    def insert_requests(self, names: str, columns: str, rows: str) -> int:
        """Add those of the JSON `rows` whose key is new, with ids in their order. Returns how many."""

    def best_pending(self, columns: str, wants: str, limit: int) -> list[Any]:
        """For each [host, ids] in the JSON `wants`, its best pending rows `r` that are not among the ids."""

    def transaction(self) -> AbstractContextManager[None]: ...

    def snapshot(self) -> AbstractContextManager[None]:
        """A transaction that only reads, and sees one moment."""

    def close(self) -> None: ...


def parse_columns(columns: str) -> list[tuple[str, str]]:
    return [(name, kind or "text") for name, _, kind in (each.partition(":") for each in columns.split(", "))]
