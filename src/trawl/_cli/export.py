"""trawl export: the items that a crawl has kept so far, or its recording."""

from __future__ import annotations

import argparse
import functools

from .._core.errors import ConfigError
from .._core.serialise import Record
from .._output.appended import Warc
from .._output.outputs import check_all, checked_path, export_all, is_output, item_sinks
from .._recording.choosing import choose_recording
from .._recording.export import warc_pieces
from .._store import recordings
from .._store.database import Database
from .crawls import add_crawl, reading
from .options import add_output
from .running import print_records


def configure(parser: argparse.ArgumentParser) -> None:
    add_crawl(parser)
    add_output(parser, "; a .warc or .warc.gz file gets the recording")


def main(options: argparse.Namespace) -> int:
    targets = options.output or []
    archives = [Warc(checked_path(each, "output"), "warc") for each in targets if _is_warc(each)]
    sinks = item_sinks([each for each in targets if not _is_warc(each)])
    check_all([*sinks, *archives])
    with reading(options) as reader:
        notes = reader.notes()
        for sink in (*sinks, *archives):
            if notes.finished is None and is_output(sink, notes.outputs):
                raise ConfigError(
                    f"{sink.target} is an output of this unfinished crawl. Export to another file."
                )
        for archive in archives:
            _write_archive(archive, reader.db, choose_recording(reader.db, notes.job, notes.kind, "last"))
        if targets:
            export_all(sinks, functools.partial(reader.records, blobs=False))
        else:
            print_records(reader.records(blobs=False))
    return 0


def _is_warc(target: str) -> bool:
    return target.lower().removesuffix(".gz").endswith(".warc")


def _write_archive(archive: Warc, db: Database, recording: recordings.Recording) -> None:
    pieces = warc_pieces(db, recording, compressed=archive.path.suffix.lower() == ".gz")
    export_all([archive], lambda channel, skip=0: (Record(channel, "", piece) for piece in pieces))
