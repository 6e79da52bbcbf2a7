"""Opening a stored crawl without changing it, wherever it is."""

from __future__ import annotations

from pathlib import Path

from .database import Database
from .sqlite.connection import SqliteDatabase
from .sqlite.directory import DATABASE


def open_for_reading(directory: Path, store: str | None, name: str) -> Database:
    """The crawl with this name in `store`, or else the one in `directory`."""
    if store is None:
        return SqliteDatabase(directory / DATABASE, read_only=True)
    from .postgres.connection import PostgresDatabase

    return PostgresDatabase(store, name, writes=False)
