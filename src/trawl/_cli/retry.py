"""trawl retry: queue a crawl's failed pages again, and run its command."""

from __future__ import annotations

import argparse

from .._core.errors import StateError
from .._core.messages import counted
from .._links.handler import LinkCheckHandler
from .._store import lifecycle
from .._store.reader import CrawlReader
from .crawls import add_crawl, run_again, writing
from .running import FAULTY
from .terminal import say


def configure(parser: argparse.ArgumentParser) -> None:
    add_crawl(parser)


def main(options: argparse.Namespace) -> int:
    with writing(options) as db:
        reader = CrawlReader(db)
        notes = reader.notes()
        if notes.kind == LinkCheckHandler.KIND:
            raise StateError("A link check reports on the whole site at once. Run trawl links again.")
        if notes.finished == "max_items":
            raise StateError("The crawl has reached max_items, so it would fetch no page again.")
        queued, workers = lifecycle.requeue_failures(db), reader.live_workers()
    if not queued:
        say("No page has failed.")
        if notes.unmet:
            say("The crawl is still not good. Mend what trawl status names, and run it again.")
        return FAULTY if notes.unmet else 0
    say(f"Queued {counted(queued, 'failed page')} again.")
    if workers:
        say("The workers will fetch them.")
        return 0
    return run_again(options, notes, "to fetch them.")
