"""trawl export: the items that a crawl has kept so far."""

from __future__ import annotations

import argparse
import functools

from .._core.errors import ConfigError
from .._output.outputs import check_all, export_all, is_output, item_sinks
from .crawls import add_crawl, reading
from .options import add_output
from .running import print_records


def configure(parser: argparse.ArgumentParser) -> None:
    add_crawl(parser)
    add_output(parser)


def main(options: argparse.Namespace) -> int:
    check_all(sinks := item_sinks(options.output))
    with reading(options) as reader:
        notes = reader.notes()
        for sink in sinks:
            if notes.finished is None and is_output(sink, notes.outputs):
                raise ConfigError(
                    f"{sink.target} is an output of this unfinished crawl. Export to another file."
                )
        if sinks:
            export_all(sinks, functools.partial(reader.records, blobs=False))
        else:
            print_records(reader.records(blobs=False))
    return 0
