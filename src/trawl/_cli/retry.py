"""trawl retry: queue a crawl's failed pages again, and run its command."""

from __future__ import annotations

import argparse
import contextlib
import os

from .._core.errors import StateError
from .._site.links import LinkCheckHandler
from .._store.directory import Directory
from .._store.store import Store
from .crawls import add_crawl, directory_of, shared_database
from .options import STORE_PLACEHOLDER
from .terminal import counted, say


def configure(parser: argparse.ArgumentParser) -> None:
    add_crawl(parser)


def main(options: argparse.Namespace) -> int:
    with contextlib.ExitStack() as stack:
        if options.store is None:
            directory = stack.enter_context(contextlib.closing(Directory(directory_of(options))))
            store = Store(directory.database())
        else:
            store = Store(shared_database(options))
        stack.callback(store.close)
        notes = store.reader.notes()
        if (notes.identity or {}).get("kind") == LinkCheckHandler.KIND:
            raise StateError("A link check reports on the whole site at once. Run trawl links again.")
        if notes.finished == "max_items":
            raise StateError("The crawl has reached max_items, so it would fetch no page again.")
        queued, workers = store.requeue_failures(), store.reader.live_workers()
    if not queued:
        say("No page has failed.")
        return 0
    say(f"Queued {counted(queued, 'failed page')} again.")
    folder, *arguments = notes.command or [""]
    if workers or not os.path.isdir(folder):
        say(
            "The workers will fetch them."
            if workers
            else "Run the crawl again, as it was started, to fetch them."
        )
        return 0
    if options.store is None:
        arguments += ["--crawl-dir", str(directory.path.absolute())]  # it may have been moved
    os.chdir(folder)
    return int(
        options.dispatch([f"--store={options.store}" if a == STORE_PLACEHOLDER else a for a in arguments])
    )
