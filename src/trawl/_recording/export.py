"""A recording as a WARC file."""

from __future__ import annotations

import io
import time
from collections.abc import Iterator
from typing import Any

from .._core import urls
from .._core.version import __version__
from .._store import recordings
from .._store.database import Database
from .entries import Entry, Head
from .warc_records import CAPTURED_BY, DIGEST_FIELDS, FAULT, RENDERED, http_head, record_writer, status_line


def warc_pieces(db: Database, recording: recordings.Recording, *, compressed: bool) -> Iterator[bytes]:
    """The file's bytes. Each exchange is a response and its request, in the order in which they came."""
    info = _Records(db, recording.started, compressed)
    info.add("", "warcinfo", f"software: trawl/{__version__}\r\nformat: WARC File Format 1.1\r\n".encode())
    yield info.written()
    for entry in recordings.read_answers(db, recording.id):
        records = _Records(db, entry["time"], compressed)
        records.add_exchange(entry)
        yield records.written()


class _Records:
    """Records that have one date."""

    def __init__(self, db: Database, when: float, compressed: bool) -> None:
        self._db = db
        self._date = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(when))
        self._writer, self._written = record_writer(compressed)

    def written(self) -> bytes:
        return self._written.getvalue()

    def add(self, url: str, kind: str, payload: bytes, head: Any = None, **about: str) -> str:
        """Returns the record's id."""
        record = self._writer.create_warc_record(
            *(url, kind, io.BytesIO(payload), len(payload)),
            warc_content_type="text/plain; charset=utf-8" if kind == "metadata" else "",
            warc_headers_dict={"WARC-Date": self._date, **about},
            http_headers=head,
        )
        self._writer.write_record(record)
        return str(record.rec_headers["WARC-Record-ID"])

    def add_exchange(self, entry: Entry) -> None:
        url = entry["url"]
        if "fault" in entry:
            cause, message, *_ = entry["fault"]
            text = f"{cause}: {message}".encode(errors="replace")
            answer = self.add(url, "metadata", text, **{FAULT: "true"})
        else:
            about = {RENDERED: "true"} if entry.get("rendered") else {}
            answer = self._add_response(entry, url, entry["response"], about)
        body = self._body(entry, entry["sent_body"]) if "sent_body" in entry else b""
        fields = [("Host", urls.host_of(url)), *entry.get("sent_headers", ())]
        if "method" in entry:
            fields.append(("Content-Length", str(len(body))))
        head = http_head(f"{entry.get('method', 'GET')} {urls.target_of(url)} HTTP/1.1", fields)
        self.add(url, "request", body, head, **{"WARC-Concurrent-To": answer})
        for captured_url, captured in entry.get("captured", ()):
            self._add_response(entry, captured_url, captured, {CAPTURED_BY: answer})

    def _add_response(self, entry: Entry, url: str, head: Head, about: dict[str, str]) -> str:
        body = self._body(entry, head["body"]) if "body" in head else b""
        if "body" not in head and 200 <= head["status"] < 300:
            about = {**about, "WARC-Truncated": "unspecified"}
        # An archive gets passed on, and its reader has no use even for a cookie's disguise.
        dropped = (*DIGEST_FIELDS, "set-cookie", "set-cookie2")
        fields = [(name, value) for name, value in head["headers"] if name.lower() not in dropped]
        fields.append(("Content-Length", str(len(body))))
        return self.add(
            url, "response", body, http_head(status_line(head["line"], head["status"]), fields), **about
        )

    def _body(self, entry: Entry, position: int) -> bytes:
        return recordings.read_body(entry["bodies"][position], self._db)
