"""What the outputs that are a single local file share."""

from __future__ import annotations

import abc
import contextlib
import secrets
from typing import BinaryIO

from .._core.errors import StateError
from .._core.files import replacing
from .previous import PreviousFile
from .sink import LocalSink, Source


class FileSink(LocalSink):
    """An output that is one file. If the path is a symbolic link, the file that it leads to is written."""

    @property
    def _previous(self) -> PreviousFile:
        return PreviousFile(self.path.resolve())

    def exists(self) -> bool:
        return self.path.exists() or self._previous.is_saved()

    def disregard_if_empty(self) -> None:
        # Where the folder is read-only this cannot be noted, and the file is then kept like any other.
        with contextlib.suppress(OSError):
            if self.path.stat().st_size == 0:
                self._previous.note_none()

    def check(self) -> None:
        super().check()
        if self.path.exists():
            # On Windows this fails while a spreadsheet program has the file open.
            self.path.open("r+b").close()

    def _is_right_kind(self) -> bool:
        return self.path.is_file()

    def export(self, source: Source, *, keep_existing: bool) -> None:
        path, previous = self.path.resolve(), self._previous
        if keep_existing and previous.is_saved():
            previous.restore_by_rename()
        elif not (keep_existing and previous.is_in_place()):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path, tag=f".{secrets.token_hex(4)}") as file:
                self._write_all(source, file)
            previous.discard()

    @abc.abstractmethod
    def _write_all(self, source: Source, file: BinaryIO) -> None:
        """Write the whole content of the output."""

    def _changed_error(self) -> StateError:
        return StateError(
            f"{self.path} was changed by something other than this crawl. Move it away, and resuming the "
            "crawl writes it again, with every item."
        )
