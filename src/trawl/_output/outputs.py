"""From an `output` argument to its sinks, and the operations on all the outputs of a run."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias, cast

from .._core.errors import ConfigError, StateError
from .._core.serialise import ITEMS, Record
from .appended import JsonLines
from .formats import is_json_lines, writer_for
from .sink import Outcome, SaveNote, Sink, Source
from .upload import Upload
from .whole_file import WholeFile

PathLike: TypeAlias = str | os.PathLike[str]

# One slash is enough, because `Path` drops the second. One letter is not, because that is a Windows drive.
_URL_SCHEME = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.:-]+):[/\\]")


def checked_path(path: object, name: str) -> Path:
    """The local path that was given as the argument `name`. A URL is refused."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fspath(path):
        raise ConfigError(f"{name} must be a path, not {path!r}.")
    if url := _URL_SCHEME.match(os.fspath(path)):  # Only the scheme is shown, as the rest may be secret.
        raise ConfigError(
            f"{name} must be a path on this machine, not a URL ({url[1]}://...). The only URL that trawl "
            "writes to is an output of items such as s3://bucket/items.jsonl, given as a string."
        )
    return Path(path).expanduser()


def item_sinks(output: PathLike | Iterable[PathLike] | None, channel: str = ITEMS) -> list[Sink]:
    """New sinks for an `output` argument. A target that is named twice gets one sink."""
    if output is None:
        return []
    is_many = isinstance(output, Iterable) and not isinstance(output, str)
    targets = cast(Iterable[object], output) if is_many else [output]
    sinks = [_item_sink(target, channel) for target in targets]
    return list({_absolute(sink.target): sink for sink in sinks}.values())


def _item_sink(target: object, channel: str) -> Sink:
    if isinstance(target, str) and target.startswith("s3://"):
        return Upload(target, channel)
    path = checked_path(target, "output")
    writer = writer_for(str(path))
    return JsonLines(path, channel) if is_json_lines(path.name) else WholeFile(path, writer, channel)


def _absolute(target: Path | str) -> str:
    return os.path.abspath(target) if isinstance(target, Path) else target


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

    def finish(self, outcome: Outcome = "good") -> None:
        """Complete the outputs.

        The previous outputs are dropped after a "good" run, put back after an "unmet" one, and kept aside
        while the crawl is "paused". If this raises, the crawl must not be marked as finished.
        """
        _for_each(self._opened, lambda sink: sink.finish(self._source, self._note_saver(sink), outcome))

    def close(self) -> None:
        for sink in self._opened:
            sink.close()

    def _note_saver(self, sink: Sink) -> SaveNote:
        return lambda value: self._note({sink.note_name: json.dumps(value)})


def check_all(sinks: Sequence[Sink], inputs: Sequence[PathLike | int] = ()) -> None:
    """Fail, with nothing changed, if any output could not be written. `inputs` are paths or open files."""
    locations = [sink.location for sink in sinks]
    for sink in sinks:
        if locations.count(sink.location) > 1:
            raise ConfigError(f"{sink.target} is named as two outputs.")
        if isinstance(sink.target, Path) and any(_is_same_file(sink.target, each) for each in inputs):
            raise ConfigError(f"{sink.target} is an input of this crawl too. Give the output another name.")
        with sink.errors():
            sink.check()


def _is_same_file(output: Path, given: PathLike | int) -> bool:
    try:
        return os.path.samefile(output, given)
    except (OSError, ValueError):  # If the output does not exist yet, the next run would be reading it.
        return (
            isinstance(given, str) and "\0" not in given and os.path.abspath(given) == os.path.abspath(output)
        )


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
