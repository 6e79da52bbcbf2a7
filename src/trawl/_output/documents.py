"""Outputs that are one document, written whole when a run ends: JSON, CSV and XML."""

from __future__ import annotations

import csv
import hashlib
import io
import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from .._core.files import replacing
from .._core.serialise import dumps
from .file import FileSink
from .sink import Ending, SaveNote, Source

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_XML_NAME = re.compile(r"(?!(?i:xml))[A-Za-z_][A-Za-z0-9_.-]*")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_XML_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_XML_ATTRIBUTE = {**_XML_TEXT, **str.maketrans({'"': "&quot;", "\n": "&#10;", "\t": "&#9;"})}


class Document(FileSink):
    """A file that is written whole, under another name, and then renamed.

    The note holds the file's digests before and after the last rename, since a kill may leave either.
    """

    def open(self, source: Source, note: Any, save_note: SaveNote) -> None:
        self._note = note
        self._checked_digest()

    def _checked_digest(self) -> str | None:
        if not self.path.exists():
            return None
        with self.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if self._note is not None and digest not in self._note:
            raise self._changed_error()
        return digest

    def finish(self, source: Source, save_note: SaveNote, ending: Ending) -> None:
        path, previous, before = self.path.resolve(), self._previous, self._checked_digest()
        is_ours = self._note is not None and before == self._note[-1]
        if ending == "unmet" and (previous.is_saved() or (previous.is_in_place() and not is_ours)):
            # Without a note, a later run of this crawl accepts whichever file it finds.
            save_note(None)
            if previous.is_saved():
                previous.restore_by_rename()
            previous.discard()
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        if ending == "paused" and not is_ours:
            previous.save()
        after = hashlib.sha256()
        with replacing(path) as file:
            for piece in self.content(source):
                file.write(piece)
                after.update(piece)
            save_note([before, after.hexdigest()])
        if ending != "paused":
            previous.discard()

    def _write_all(self, source: Source, file: BinaryIO) -> None:
        file.writelines(self.content(source))

    def content(self, source: Source) -> Iterator[bytes]:
        raise NotImplementedError


class Json(Document):
    def content(self, source: Source) -> Iterator[bytes]:
        yield b"["
        for index, record in enumerate(source(self.channel)):
            yield (b",\n" if index else b"\n") + record.text.encode()
        yield b"\n]\n"


class Csv(Document):
    """Two passes, since a column may first appear in the last item."""

    def content(self, source: Source) -> Iterator[bytes]:
        columns = list({name: None for record in source(self.channel) for name in _row(record.text)})
        line = io.StringIO()
        writer = csv.writer(line)

        def written(values: list[Any]) -> bytes:
            line.seek(0)
            line.truncate()
            writer.writerow(map(_cell, values))
            return line.getvalue().encode("utf-8", "replace")

        if columns:
            yield written(columns)
            for record in source(self.channel):
                row = _row(record.text)
                yield written([row.get(name) for name in columns])


def _row(text: str) -> dict[str, Any]:
    item = json.loads(text)
    return item if isinstance(item, dict) else {"value": item}


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else dumps(value)
    # A spreadsheet would run this as a formula. After an apostrophe it is text.
    return "'" + value if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value


class Xml(Document):
    def content(self, source: Source) -> Iterator[bytes]:
        yield b'<?xml version="1.0" encoding="utf-8"?>\n<items>\n'
        for record in source(self.channel):
            yield _NOT_XML.sub("\ufffd", _element("item", json.loads(record.text))).encode() + b"\n"
        yield b"</items>\n"


def _element(name: str, value: Any) -> str:
    if isinstance(value, dict):
        inside = "".join([_element(key, inner) for key, inner in value.items()])
    elif isinstance(value, list):
        inside = "".join([_element("value", inner) for inner in value])
    else:
        inside = (
            "" if value is None else value.translate(_XML_TEXT) if isinstance(value, str) else dumps(value)
        )
    if _XML_NAME.fullmatch(name):
        return f"<{name}>{inside}</{name}>"
    return f'<field name="{name.translate(_XML_ATTRIBUTE)}">{inside}</field>'
