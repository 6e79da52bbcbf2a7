"""Finding the crawl that status, why, retry, accept and export work on."""

from __future__ import annotations

import argparse
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from .._core.errors import StateError
from .._core.files import slug
from .._store.database import Database
from .._store.notes import Notes
from .._store.reader import CrawlReader
from .._store.sqlite.connection import SqliteDatabase
from .._store.sqlite.directory import DATABASE, Directory
from .options import STORE_PLACEHOLDER, add_place
from .terminal import say


def add_crawl(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="which crawl, if there are several")
    add_place(parser)


def crawl_names(options: argparse.Namespace) -> list[str]:
    """Those in the store, or else the folders in .trawl."""
    if options.store is None:
        return sorted(found.parent.name for found in options.project.home.glob(f"*/{DATABASE}"))
    from .._store.postgres.connection import crawl_names as names_in_store

    return names_in_store(options.store)


def directory_of(options: argparse.Namespace) -> Path:
    if options.crawl_dir is not None:
        path = Path(options.crawl_dir)
    else:
        home, names = options.project.home, crawl_names(options)
        name = only(options.name, names, f"{home}/")
        path = home / (name if name in names else slug(name))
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
    database: Database
    if options.store is None:
        database = SqliteDatabase(directory_of(options) / DATABASE, read_only=True)
    else:
        database = _shared_database(options, writes=False)
    with contextlib.closing(database), database.snapshot():
        yield CrawlReader(database)


@contextlib.contextmanager
def writing(options: argparse.Namespace) -> Iterator[Database]:
    """One transaction on a crawl. A crawl in a directory must not be running."""
    with contextlib.ExitStack() as stack:
        database: Database
        if options.store is None:
            database = stack.enter_context(contextlib.closing(Directory(directory_of(options)))).database()
        else:
            database = _shared_database(options, writes=True)
        with contextlib.closing(database), database.transaction():
            yield database


def run_again(options: argparse.Namespace, notes: Notes, purpose: str) -> int:
    """Run the crawl's last command. If that was not kept, ask its user to, and end with `purpose`."""
    folder, *arguments = notes.command or [""]
    if not os.path.isdir(folder):
        say(f"Run the crawl again, as it was started, {purpose}")
        return 0
    if options.store is None:
        arguments += ["--crawl-dir", str(directory_of(options).absolute())]  # It may have been moved.
    else:
        arguments = [f"--store={options.store}" if each == STORE_PLACEHOLDER else each for each in arguments]
    os.chdir(folder)
    return int(options.dispatch(arguments))


def _shared_database(options: argparse.Namespace, *, writes: bool) -> Database:
    from .._store.postgres.connection import PostgresDatabase

    name = options.name or only(None, crawl_names(options), "the store")
    return PostgresDatabase(options.store, name, writes=writes, must_exist=True)
