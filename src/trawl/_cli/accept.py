"""trawl accept: call the last crawl good after all, and publish it."""

from __future__ import annotations

import argparse

from .._store import lifecycle
from .._store.notes import read_notes
from .crawls import add_crawl, run_again, writing
from .terminal import say


def configure(parser: argparse.ArgumentParser) -> None:
    add_crawl(parser)


def main(options: argparse.Namespace) -> int:
    with writing(options) as db:
        notes = read_notes(db)
        lifecycle.check_has_ended(db, notes)
        if notes.unmet:
            lifecycle.accept(db)
    if notes.finished is not None and not notes.unmet:
        say("The last crawl is good already.")
        return 0
    if notes.trial:
        say("The trial is accepted. It changes no history, so accept a run without the dev cache for that.")
    else:
        say("The crawl is accepted.")
    return run_again(options, notes, "to publish it. That run fetches nothing.")
