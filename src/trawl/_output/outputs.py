"""All the outputs of a run, kept level with its store."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from .._core.errors import ConfigError, StateError
from .._core.serialise import Record
from .appended import JsonLines
from .documents import Csv, Json, Xml
from .sink import Ending, SaveNote, Sink, Source

PathLike: TypeAlias = str | os.PathLike[str]
_FORMATS: dict[str, Callable[[Path], Sink]] = {
    ".jsonl": JsonLines,
    ".ndjson": JsonLines,
    ".json": Json,
    ".csv": Csv,
    ".xml": Xml,
}


def checked_path(path: object, name: str) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fspath(path):
        raise ConfigError(f"{name} must be a path, not {path!r}.")
    return Path(path).expanduser()


def item_sinks(output: PathLike | Iterable[PathLike] | None) -> list[Sink]:
    """New sinks for an `output` argument."""
    given = (
        []
        if output is None
        else output
        if isinstance(output, Iterable) and not isinstance(output, str)
        else [output]
    )
    sinks = {}
    for path in (checked_path(each, "output") for each in given):
        if (kind := _FORMATS.get(path.suffix.lower())) is None:
            raise ConfigError(f"The output {path} must end in .jsonl, .json, .csv or .xml.")
        sinks[os.path.abspath(path)] = kind(path)
    return list(sinks.values())


class Outputs:
    """All the outputs of one run. `note` saves notes in the crawl's store."""

    def __init__(self, sinks: Sequence[Sink], source: Source, note: Callable[[dict[str, str]], None]) -> None:
        self._sinks = sinks
        self._source = source
        self._note = note
        self._opened: list[Sink] = []

    def open(self, notes: Mapping[str, str]) -> None:
        """Bring each output up to date with the store, given the notes that earlier runs saved."""
        for sink in self._sinks:
            self._opened.append(sink)
            with sink.errors():
                note = json.loads(notes.get(sink.note_name, "null"))
                sink.open(self._source, note, self._note_saver(sink))

    def write(self, records: Sequence[Record]) -> None:
        """Pass records that have just been committed to the outputs that want them."""
        for sink in self._opened:
            if wanted := [record for record in records if record.channel == sink.channel]:
                with sink.errors():
                    sink.write(wanted)

    def finish(self, ending: Ending = "good") -> None:
        """Complete the outputs.

        The previous outputs are dropped after a "good" run, put back after an "unmet" one, and kept aside
        while the crawl is "paused". If this raises, the crawl must not be marked as finished.
        """
        _for_each(self._opened, lambda sink: sink.finish(self._source, self._note_saver(sink), ending))

    def close(self) -> None:
        for sink in self._opened:
            sink.close()

    def _note_saver(self, sink: Sink) -> SaveNote:
        return lambda value: self._note({sink.note_name: json.dumps(value)})


def check_all(sinks: Sequence[Sink]) -> None:
    """Fail, with nothing changed, if any output could not be written."""
    locations = [sink.location for sink in sinks]
    for sink in sinks:
        if locations.count(sink.location) > 1:
            raise ConfigError(f"{sink.target} is named as two outputs.")
        with sink.errors():
            sink.check()


def export_all(sinks: Sequence[Sink], source: Source, *, keep_existing: bool = False) -> None:
    """Write each output whole. With `keep_existing`, only those that do not exist yet are written."""
    _for_each(sinks, lambda sink: sink.export(source, keep_existing=keep_existing))


def is_output(sink: Sink, notes: Mapping[str, str]) -> bool:
    """Whether the crawl that has these notes writes this output."""
    return sink.note_name in notes


def _for_each(sinks: Sequence[Sink], action: Callable[[Sink], None]) -> None:
    """Act on every output, even if one of them fails, and then report each failure."""
    problems = []
    for sink in sinks:
        try:
            with sink.errors():
                action(sink)
        except StateError as error:
            problems.append(str(error))
    if problems:
        raise StateError("\n".join(dict.fromkeys(problems)))
