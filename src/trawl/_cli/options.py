"""The flags that the crawling commands share, and what they become."""

from __future__ import annotations

import argparse
import os
import re
import shlex
import sys
from collections.abc import Sequence

from .._core.errors import ConfigError
from .._core.files import slug
from .._engine.options import RunOptions
from .._engine.storage.naming import name_of_crawl
from .._handler.handler import Handler
from .._http.session import SessionManager
from .running import Hints, PrintItems, run_crawl
from .session_options import add_session
from .settings import DURATION, add_settings

STORE_PLACEHOLDER = "--store=?"


def add_place(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--crawl-dir", metavar="DIR", help="where the state is kept (.trawl/NAME)")
    parser.add_argument(
        "--store", metavar="URL", help="a postgresql:// database that workers share (TRAWL_STORE)"
    )


def add_replay(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--replay",
        metavar="last|good|FILE",
        help="send nothing, and answer from the last recording, the last good crawl's, or a WARC file",
    )


def add_output(parser: argparse.ArgumentParser, more_help: str = "") -> None:
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        metavar="FILE",
        help="a .jsonl, .json, .csv or .xml file (or .gz of one), a .parquet or .xlsx file, or an s3:// URL; "
        "repeatable (JSON Lines on standard output)" + more_help,
    )


def add_removed(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--removed", metavar="FILE", help="with --changes, write the keys of what is gone")


def add_crawling(parser: argparse.ArgumentParser) -> None:
    add_output(parser)
    parser.add_argument("-q", "--quiet", action="store_true", help="no progress line and no summary")
    state = parser.add_argument_group("the crawl's state")
    add_place(state)
    state.add_argument("--name", help="the crawl's name, in .trawl/ or the store")
    state.add_argument("--fresh", action="store_true", help="discard the stored crawl and start over")
    state.add_argument(
        "--resume", action="store_true", help="carry on an unfinished crawl although the spider has changed"
    )
    state.add_argument("--crawl-id", metavar="TEXT", help="with --store, do not make this crawl twice")
    state.add_argument(
        "--resume-within", help="start over if the unfinished crawl is older than this", **DURATION
    )
    recording = parser.add_argument_group("recording")
    recording.add_argument("--record", action="store_true", help="keep every answer, for --replay")
    add_replay(recording)
    add_session(parser)
    add_settings(parser)


def crawl(
    options: argparse.Namespace,
    handler: Handler,
    sessions: SessionManager,
    *,
    repeatable: bool = True,
    print_items: PrintItems | None = None,
    inputs: Sequence[str | int] = (),
    spider: Sequence[str] | None = None,
) -> int:
    """Run a crawl as the flags say, and return the exit status.

    `inputs` are the files that it reads, and `spider` the words by which `trawl parse` makes its spider.
    """
    if (removed := getattr(options, "removed", None)) is not None and not options.changes:
        raise ConfigError("--removed has no meaning without --changes.")
    name = options.name or name_of_crawl(handler.spec, options.project.home, options.store)
    crawl_dir = options.crawl_dir or (None if options.store else options.project.home / slug(name))
    command = _command(options) if repeatable else None
    run_options = RunOptions.checked(
        crawl_dir,
        options.output,
        options.store,
        options.fresh,
        resume=options.resume,
        crawl_id=options.crawl_id,
        removed=removed,
        record=options.record,
        replay=options.replay,
        inputs=[*inputs, *filter(None, [options.replay])],
        home=options.project.home,
        # Others can read a shared store, and any argument may be a secret.
        spider=spider if spider is None or options.store is None else [spider[0], "--name", name],
        name=name,
        command=command,
        resume_within=options.resume_within,
    )
    hints = Hints(
        _place(options, name),
        spider,
        [] if options.replay else replay_flags(options, name, spider),
        [] if spider is None else [*spider, *_place_flags(options)],
    )
    return run_crawl(
        handler, sessions, run_options, quiet=options.quiet, print_items=print_items, hints=hints
    )


def replay_flags(options: argparse.Namespace, name: str, spider: Sequence[str] | None) -> list[str]:
    """The flags by which `trawl parse` and `trawl shell` find the pages that a crawl has kept."""
    # A spider's own words have any name that is not its own.
    needs_name = spider is None and (options.crawl_dir is None or options.store is not None)
    return ["--replay", "last", *(["--name", name] if needs_name else []), *_place_flags(options)]


def _place_flags(options: argparse.Namespace) -> list[str]:
    if options.crawl_dir is not None and options.store is None:
        return ["--crawl-dir", options.crawl_dir]
    return _store_flag(options)


def _place(options: argparse.Namespace, name: str) -> str:
    """The words by which `trawl accept` and its like find this crawl."""
    if options.store is not None or options.crawl_dir is None:
        return shlex.join([name, *_store_flag(options)])
    return shlex.join(["--crawl-dir", options.crawl_dir])


def _store_flag(options: argparse.Namespace) -> list[str]:
    """The address is left for its user to fill in, since it may hold a password."""
    return [] if options.store is None or "store" in options.defaulted else ["--store", "URL"]


def _command(options: argparse.Namespace) -> list[str] | None:
    """The folder and the arguments that `trawl retry` and `trawl accept` run again."""
    arguments = [each for each in options.arguments if each != "--fresh"]
    if options.resume_within is not None:  # The last value counts, and a retry must never start over.
        arguments.append(f"--resume-within={sys.maxsize}")
    if options.store is not None:
        # Others can read a shared store, so a command that may hold a secret is not kept there.
        arguments = [
            each for each in arguments if each not in ("--store", options.store, f"--store={options.store}")
        ]
        secret = options.header or options.proxy or getattr(options, "argument", None)
        if secret or any(re.search("//[^/]*@", each) for each in arguments):
            return None
        arguments.append(STORE_PLACEHOLDER)
    return [os.getcwd(), *arguments]
