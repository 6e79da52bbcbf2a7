"""What every output has in common. Its methods block, so they are called in a thread."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from .._core.errors import StateError
from .._core.files import replacing
from .._core.serialise import ITEMS, Record

Remember: TypeAlias = Callable[[Any], None]  # saves a note, which the next `open` is given


class Source(Protocol):
    def __call__(self, channel: str, *, skip: int = 0) -> Iterator[Record]:
        """The stored records of a channel, in order."""


class Sink:
    """An output is made from the store's records alone, so a kill can neither lose nor repeat one."""

    def __init__(self, path: Path, channel: str = ITEMS) -> None:
        self.path = path
        self.channel = channel

    def check(self) -> None:
        """Fail now, with nothing changed, if the output could not be written later."""
        folder = next(parent for parent in self.path.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise StateError(f"{self.path} cannot be written: {folder} is not a folder.")
        if self.path.exists() and not self._fits():
            raise StateError(f"{self.path} cannot be written: something of another kind has that name.")
        if not os.access(self.path if self.path.exists() else folder, os.W_OK):
            raise StateError(f"{self.path} cannot be written: permission denied.")

    def _fits(self) -> bool:
        return self.path.is_file()

    def open(self, source: Source, note: Any, remember: Remember) -> None:
        """Bring the output level with the store. `note` is None if this crawl has not written it."""

    def write(self, records: Sequence[Record]) -> None:
        """Take records that have just been committed."""

    def finish(self, source: Source, remember: Remember) -> None:
        """Make the output whole and durable."""

    def close(self) -> None:
        """Let go of any file."""

    def export(self, source: Source) -> None:
        """Write the whole output at once. Other processes may be doing the same."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.path.resolve(), tag=f".{secrets.token_hex(4)}") as file:
            file.writelines(self.content(source))

    def content(self, source: Source) -> Iterator[bytes]:
        raise NotImplementedError

    def changed(self) -> StateError:
        return StateError(
            f"{self.path} was changed by something other than this crawl. Move it away, and the same command "
            "writes it again, with every item."
        )

    @contextlib.contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StateError(
                f"{self.path} cannot be written: {error.strerror}. Mend that, and run the crawl again."
            ) from None
