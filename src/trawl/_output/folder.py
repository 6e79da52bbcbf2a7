"""A folder with one Markdown file for each page."""

from __future__ import annotations

import json
import os
import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from .._core.errors import StateError
from .._core.files import replacing
from .._core.serialise import Record
from .names import file_for, posix_file_for
from .previous import PreviousFolder, remove_with_empty_folders
from .sink import Ending, LocalSink, SaveNote, Source


class MarkdownFolder(LocalSink):
    """A folder with one Markdown file for each page.

    A record is a URL and its text, or no text if the page is gone. Applying a record twice does no harm,
    so the note, which is the number of records applied, is saved only when a run ends.
    """

    _count = 0

    @property
    def _previous(self) -> PreviousFolder:
        return PreviousFolder(self.path.resolve())

    def exists(self) -> bool:
        return self.path.exists()

    def _is_right_kind(self) -> bool:
        return self.path.is_dir()

    def open(self, source: Source, note: Any, save_note: SaveNote) -> None:
        self._count = note if note and self.path.exists() else 0
        self.path.mkdir(parents=True, exist_ok=True)
        if note is None:
            self._previous.start()
        self._apply(source(self.channel, skip=self._count))

    def write(self, records: Sequence[Record]) -> None:
        self._apply(records)

    def finish(self, source: Source, save_note: SaveNote, ending: Ending) -> None:
        previous = self._previous
        if ending == "unmet" and previous.is_saved():
            # Without a note, a later run of this crawl applies every record again.
            save_note(None)
            previous.restore()
            return
        self._apply(source(self.channel, skip=self._count))
        save_note(self._count)
        if ending != "paused":
            previous.discard()

    def export(self, source: Source, *, keep_existing: bool) -> None:
        previous = self._previous
        if keep_existing and previous.is_saved():
            previous.restore()
        elif not (keep_existing and previous.is_in_place()):
            self._apply(source(self.channel), tag=f".{secrets.token_hex(4)}")
            previous.discard()

    def _apply(self, records: Iterable[Record], tag: str = "") -> None:
        root = self.path.resolve()
        previous = PreviousFolder(root)
        set_aside = previous.set_aside if previous.is_saved() else lambda path: None
        for record in records:
            url, text = json.loads(record.text)
            name, posix_name = file_for(url), posix_file_for(url)
            path = self._inside(root, name)
            obsolete = [path] if text is None else []
            if posix_name != name and os.name == "posix":  # The page must not be left under two names.
                obsolete.append(self._inside(root, posix_name))
            if text is not None and not (path.exists() and path.read_bytes() == _encoded(text)):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path, tag=tag, sync=False) as file:
                    file.write(_encoded(text))
                    set_aside(path)  # This comes last, since `replacing` reads the old file's permissions.
            for each in obsolete:
                set_aside(each)
                remove_with_empty_folders(each, root)
            self._count += 1

    def _inside(self, root: Path, name: PurePosixPath) -> Path:
        path = root / name
        if not path.parent.resolve().is_relative_to(root):
            raise StateError(f"{path.parent} is a link that leads out of {self.path}. Remove it.")
        return path


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
