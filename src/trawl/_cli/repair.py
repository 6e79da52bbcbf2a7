"""trawl repair: mend a spider's selectors after its site has changed."""

from __future__ import annotations

import argparse
import contextlib
import io
import logging
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import trio

from .._core.errors import StateError
from .._core.files import replacing
from .._core.messages import counted
from .._learn.repair.repairer import Repair, Subject, repair
from .._learn.repair.source import SpiderSource
from .._learn.repair.stored import Stored, from_crawl, from_file
from .._spider.handler import SpiderHandler
from .._spider.spider import Spider, name_of
from .crawls import reading
from .options import add_place
from .running import FAULTY
from .session_options import add_session
from .settings import ONE_FETCH, add_settings
from .spider_files import find_spider, with_source
from .spider_options import add_spider, explaining_hooks, make_spider
from .terminal import harmless, say


def configure(parser: argparse.ArgumentParser) -> None:
    add_spider(parser)
    parser.add_argument("--apply", action="store_true", help="write the changes to the spider's file")
    evidence = parser.add_argument_group("the last good crawl")
    evidence.add_argument("--items", metavar="FILE", help="its items, if it was not recorded (its output)")
    add_place(evidence)
    evidence.add_argument("--name", help="the crawl's name, in .trawl/ or the store")
    add_session(parser)
    add_settings(parser, (*ONE_FETCH, "host_delay"))


def main(options: argparse.Namespace) -> int:
    found = find_spider(options.spider, options.project)
    source = SpiderSource(found.path, found.path.read_bytes())
    spider, _, arguments, sessions = make_spider(options, found)
    # `trawl run` knows the job by the name that the spider has.
    handler = SpiderHandler(spider, arguments)
    options.name = options.name or name_of(spider)

    def make(data: bytes) -> Spider:
        return make_spider(options, with_source(found, data)).spider

    with _stored(options, handler) as stored, explaining_hooks(found.path), _quiet():
        result = trio.run(repair, Subject(source, make, arguments, sessions), stored)
    if result.mended:
        diff = source.diff(result.patched)
        sys.stdout.buffer.write((harmless(diff.replace("\r", "")) if sys.stdout.isatty() else diff).encode())
        sys.stdout.flush()
    say("\n".join(_report(result, stored)))
    if result.mended and options.apply:
        _write(source, result.patched)
    say(_conclusion(result, options, found.path))
    return FAULTY if result.problems else 0


@contextlib.contextmanager
def _stored(options: argparse.Namespace, handler: SpiderHandler) -> Iterator[Stored]:
    items = None if options.items is None else Path(options.items)
    with contextlib.ExitStack() as stack:
        try:
            reader = stack.enter_context(reading(options))
        except StateError as error:
            if items is None:
                raise StateError(
                    f"{error} A repair needs a good crawl to go by, or its items as --items."
                ) from None
            stored = from_file(items)
        else:
            stored = stack.enter_context(from_crawl(reader.db, handler, items))
        yield stored


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The callbacks run hundreds of times, mostly with wrong selectors, so what they say would mislead."""
    logging.disable(
        logging.NOTSET if logging.getLogger("trawl").isEnabledFor(logging.INFO) else logging.ERROR
    )
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _report(result: Repair, stored: Stored) -> Iterator[str]:
    yield (
        f"Went by {counted(len(stored.baseline.items), 'good item')} from {stored.origin}. "
        f"Ran the spider on {counted(result.pages, 'page')}, and fetched {result.fetched}."
    )
    if result.mended:
        yield "Mended:"
    for literal, change, evidence in sorted(result.mended, key=lambda each: each.literal.start):
        part = repr(change.field) if change.field else f"the {change.part}"
        yield f"  line {literal.line}, {part}: {evidence}"
    if result.problems:
        yield "Left as it is:"
    yield from (f"  {problem}" for problem in result.problems)


def _conclusion(result: Repair, options: argparse.Namespace, path: Path) -> str:
    if not result.mended and result.problems:
        return "Nothing was changed."
    if not result.mended:
        return "On these pages the spider gives the old values, so nothing is broken there."
    if not options.apply:
        return f"Nothing was written. To change {shlex.quote(str(path))}, run this again with --apply."
    return f"{path} is changed."


def _write(source: SpiderSource, patched: bytes) -> None:
    try:
        if source.path.read_bytes() != source.data:
            raise StateError(f"{source.path} has been edited meanwhile, so it is left alone. Run this again.")
        with replacing(source.path.resolve()) as file:
            file.write(patched)
    except OSError as error:
        raise StateError(f"{source.path} cannot be written: {error.strerror}.") from None
