"""A folder with one Markdown file for each page."""

from __future__ import annotations

import hashlib
import json
import re
import secrets
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from .._core import urls
from .._core.errors import StateError
from .._core.files import replacing
from .._core.serialise import Record
from .previous import PreviousFolder, remove_with_empty_folders
from .sink import Ending, LocalSink, SaveNote, Source

_PLAIN = re.compile(r"[a-z0-9][a-z0-9_.-]{0,79}")
_DEEPEST = 10


def file_for(url: str) -> PurePosixPath:
    """No two URLs share a file, even where letter case is ignored, and none leads out of the folder.

    A URL that is spelt plainly keeps its path. Any other gets a digest after a tilde, which a plain name
    never has.
    """
    key = urls.key_of(url)
    host = urls.host_of(key)
    *folders, name = urls.path_of(key).split("/")[1:]
    plain = "?" not in key and "_" not in host and len(folders) <= _DEEPEST
    site = ("http_" if key.startswith("http:") else "") + host.replace(":", "_")
    folders = [site, *folders[:_DEEPEST]]
    plain &= all(_PLAIN.fullmatch(each) for each in (*folders, name or "index"))
    # A folder named like a file would stand in that file's way.
    plain &= not any(each.endswith(".md") for each in folders[1:])
    if plain:
        return PurePosixPath(*folders, f"{name or '_index'}.md")
    folders = [_tamed(each) + "_" * _tamed(each).lower().endswith(".md") for each in folders]
    return PurePosixPath(
        *folders, f"{_tamed(name or 'index')}~{hashlib.sha256(key.encode()).hexdigest()[:16]}.md"
    )


def _tamed(segment: str) -> str:
    tamed = re.sub(r"[^\w.-]+", "-", unquote(segment)).lstrip(".-")
    return tamed.encode()[:80].decode(errors="ignore") or "_"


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
        keeps_previous = previous.is_saved()
        for record in records:
            url, text = json.loads(record.text)
            path = root / file_for(url)
            if not path.parent.resolve().is_relative_to(root):
                raise StateError(f"{path.parent} is a link that leads out of {self.path}. Remove it.")
            if text is None:
                if keeps_previous:
                    previous.set_aside(path)
                remove_with_empty_folders(path, root)
            elif not path.exists() or path.read_bytes() != text.encode(errors="replace"):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path, tag=tag, sync=False) as file:
                    file.write(text.encode(errors="replace"))
                    if keeps_previous:
                        previous.set_aside(path)
            self._count += 1
