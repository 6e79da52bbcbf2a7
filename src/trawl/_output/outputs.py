"""All the outputs of a run, kept level with its store."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from .._core.errors import ConfigError
from .._core.serialise import Record
from .appended import JsonLines
from .documents import Csv, Json, Xml
from .sink import Sink, Source

PathLike: TypeAlias = str | os.PathLike[str]
_FORMATS: dict[str, type[Sink]] = {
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
    def __init__(self, sinks: Sequence[Sink], source: Source, note: Callable[[dict[str, str]], None]) -> None:
        self._sinks = sinks
        self._source = source
        self._note = note
        self._open: list[Sink] = []

    def open(self, notes: Mapping[str, str]) -> None:
        for sink in self._sinks:
            self._open.append(sink)
            with sink.errors():
                note = json.loads(notes.get(_note_name(sink), "null"))
                sink.open(self._source, note, functools.partial(self._remember, sink))

    def write(self, records: Sequence[Record]) -> None:
        for sink in self._open:
            if own := [record for record in records if record.channel == sink.channel]:
                with sink.errors():
                    sink.write(own)

    def finish(self) -> None:
        for sink in self._open:
            with sink.errors():
                sink.finish(self._source, functools.partial(self._remember, sink))

    def close(self) -> None:
        for sink in self._open:
            sink.close()

    def _remember(self, sink: Sink, value: Any) -> None:
        self._note({_note_name(sink): json.dumps(value)})


def check_all(sinks: Sequence[Sink]) -> None:
    names = [_note_name(sink) for sink in sinks]
    for sink, name in zip(sinks, names, strict=True):
        if names.count(name) > 1:
            raise ConfigError(f"{sink.path} is named as two outputs.")
        with sink.errors():
            sink.check()


def export_all(sinks: Sequence[Sink], source: Source) -> None:
    for sink in sinks:
        with sink.errors():
            sink.export(source)


def is_output(sink: Sink, notes: Mapping[str, str]) -> bool:
    return _note_name(sink) in notes


def _note_name(sink: Sink) -> str:
    return f"output:{json.dumps(str(sink.path.resolve()))}"
