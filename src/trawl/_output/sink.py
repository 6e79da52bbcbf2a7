"""The interface of an output, and what the outputs on the local disk share."""

from __future__ import annotations

import abc
import contextlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias

from .._core.errors import StateError
from .._core.serialise import ITEMS, Record
from .items import Items

# How a run ended. "unmet" is a finished run whose result must not be trusted.
Outcome: TypeAlias = Literal["paused", "good", "unmet"]

# Saves a JSON value in the crawl's store. The next run of the same crawl is given it in `Sink.open`.
SaveNote: TypeAlias = Callable[[Any], None]


class Source(Protocol):
    """A reader of the crawl's store."""

    def __call__(self, channel: str, *, skip: int = 0) -> Iterator[Record]:
        """Give the stored records of one channel in order, leaving out the first `skip`."""


class Sink(abc.ABC):
    """One output of a crawl.

    An output is made only from records that the store has committed, so a kill can neither lose nor
    repeat one. The methods block, so they are called in a thread.
    """

    def __init__(self, target: Path | str, channel: str = ITEMS) -> None:
        self.target = target  # The path or URL, as it was given.
        self.channel = channel

    @property
    @abc.abstractmethod
    def location(self) -> str:
        """The same string for every way of naming this output."""

    @property
    def note_name(self) -> str:
        """The key of this output's note in the store. Stored crawls depend on its exact form."""
        return f"output:{json.dumps(self.location)}"

    @abc.abstractmethod
    def exists(self) -> bool:
        """Whether there is an output already, which this one would replace."""

    def disregard_if_empty(self) -> None:
        """No crawl has come before this one, so an empty file is only a placeholder, as from `mktemp`."""

    @abc.abstractmethod
    def check(self) -> None:
        """Fail now, with nothing changed, if the output could not be written later."""

    @abc.abstractmethod
    def open(self, source: Source, note: Any, save_note: SaveNote) -> None:
        """Start or resume the output. `note` is None unless this crawl has written it before."""

    def write(self, records: Sequence[Record]) -> None:
        """Take records that have just been committed. An output that is written at the end ignores them."""

    @abc.abstractmethod
    def finish(self, source: Source, save_note: SaveNote, outcome: Outcome) -> None:
        """Make the output complete and durable, or, after an unmet run, leave the previous output."""

    def close(self) -> None:
        """Close any open file."""

    @abc.abstractmethod
    def export(self, source: Source, *, keep_existing: bool) -> None:
        """Write the whole output at once. Other processes may be doing the same."""

    def _items(self, source: Source) -> Items:
        return lambda: (record.text for record in source(self.channel))

    @contextlib.contextmanager
    def errors(self) -> Iterator[None]:
        """Turn the operating system's errors into a StateError that names this output."""
        try:
            yield
        except OSError as error:
            raise StateError(f"{self.target} cannot be written: {self._explain(error)}") from None

    def _explain(self, error: OSError) -> str:
        return f"{error.strerror or error}. Mend that, and run the crawl again."


class LocalSink(Sink):
    """An output that is a file or a folder on this machine."""

    def __init__(self, path: Path, channel: str = ITEMS) -> None:
        super().__init__(path, channel)
        self.path = path

    @property
    def location(self) -> str:
        return str(self.path.resolve())

    def check(self) -> None:
        folder = next(parent for parent in self.path.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise StateError(f"{self.path} cannot be written: {folder} is not a folder.")
        if self.path.exists() and not self._is_right_kind():
            raise StateError(f"{self.path} cannot be written: something of another kind has that name.")
        if not os.access(self.path if self.path.exists() else folder, os.W_OK):
            raise StateError(f"{self.path} cannot be written: permission denied.")

    def _explain(self, error: OSError) -> str:
        # Windows reports a file that is in use as "permission denied", though its permissions allow writing.
        path = Path(error.filename2 or error.filename or self.path).resolve()
        path = path if path.exists() else self.path.resolve()
        is_allowed = path.is_file() and os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
        if isinstance(error, PermissionError) and is_allowed:
            return (
                f"{error.strerror}. Another program, such as a spreadsheet, may have {path.name} open. "
                "Close it there, and resume the crawl."
            )
        return super()._explain(error)

    @abc.abstractmethod
    def _is_right_kind(self) -> bool:
        """Whether what is at the path is a file where a file is needed, or a folder where a folder is."""
