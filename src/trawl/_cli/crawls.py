"""Finding the crawl that status, why, retry and export look into."""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path

from .._core.errors import StateError
from .._store.database import Database
from .._store.directory import DATABASE, HOME, home_of
from .._store.reader import CrawlReader
from .._store.sqlite import SqliteDatabase
from .options import add_place


def add_crawl(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="which crawl, if there are several")
    add_place(parser)


def directory_of(options: argparse.Namespace) -> Path:
    if options.crawl_dir is not None:
        path = Path(options.crawl_dir)
    else:
        names = sorted(found.parent.name for found in HOME.glob(f"*/{DATABASE}"))
        name = only(options.name, names, f"{HOME}/")
        path = HOME / name if name in names else home_of(name)
        if names and path.name not in names:
            raise StateError(f"There is no crawl in {path}. Name one of: {', '.join(names)}.")
    if not (path / DATABASE).exists():
        raise StateError(f"There is no crawl in {path}.")
    return path


def only(name: str | None, names: list[str], place: str) -> str:
    if name is not None or len(names) == 1:
        return name or names[0]
    if names:
        raise StateError(f"There are several crawls in {place}. Name one of: {', '.join(names)}.")
    raise StateError(f"There is no crawl in {place}. --crawl-dir or --store names another place.")


@contextlib.contextmanager
def reading(options: argparse.Namespace) -> Iterator[CrawlReader]:
    """One moment of a crawl, which may be running."""
    database = (
        SqliteDatabase(directory_of(options) / DATABASE, read_only=True)
        if options.store is None
        else shared_database(options)
    )
    with contextlib.closing(database), database.snapshot():
        yield CrawlReader(database)


def shared_database(options: argparse.Namespace) -> Database:
    from .._store.postgres import PostgresDatabase, crawl_names

    name = options.name or only(None, crawl_names(options.store), "the store")
    return PostgresDatabase(options.store, name, create=False)
