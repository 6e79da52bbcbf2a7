"""Finding a request's answer in a WARC file, whichever tool wrote it."""

from __future__ import annotations

import io
import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from warcio.bufferedreaders import ChunkedDataReader

from .._core import urls
from .._core.compression import codings, decoded, too_large
from .._core.errors import Cause, ConfigError, FetchError
from .._core.header_roles import HeaderRole, fields_for
from .._core.headers import WIRE_ONLY, Headers
from .._core.records.details import fingerprint
from .._core.redaction import replace_in_url
from .._http.messages import HttpRequest, HttpResponse
from .._store.sqlite.scratch import ScratchTables
from .answers import Answer, Answers, Question
from .fields import replace_in_body, with_disguise, with_stars
from .warc_file import WarcFile
from .warc_records import CAPTURED_BY, FAULT, RENDERED

_MOST_COMPARED = 100  # of one URL's records
# A URL's best record is a page, then a redirect, then an error, and last a fault.
_PAGE, _REDIRECT, _ERROR, _FAULT = range(4)
_TABLES = """
CREATE TABLE records (
    offset INTEGER PRIMARY KEY, id, partner, owner, url, exact, loose, rank, digest, has_payload,
    method DEFAULT 'GET', sent DEFAULT '', loosely_sent DEFAULT '', choices DEFAULT '[]');
CREATE TABLE requests (id, partner, method, sent, loosely_sent, choices)
"""
# Either of a request and its response may name the other.
_INDEXES = """
CREATE INDEX by_id ON records (id);
UPDATE records SET method = q.method, sent = q.sent, loosely_sent = q.loosely_sent, choices = q.choices
    FROM requests q WHERE q.id = records.partner;
UPDATE records SET method = q.method, sent = q.sent, loosely_sent = q.loosely_sent, choices = q.choices
    FROM requests q WHERE q.partner = records.id;
CREATE INDEX by_exact ON records (exact, method, sent, rank, offset DESC);
CREATE INDEX by_loose ON records (loose, method, loosely_sent, rank, offset DESC);
CREATE INDEX by_digest ON records (digest) WHERE has_payload;
CREATE INDEX by_owner ON records (owner) WHERE owner IS NOT NULL
"""


class ArchivedAnswers(Answers):
    """Keeps an index of the archive on disk. Of a URL's records, the last good one counts."""

    needs_browser = True

    def __init__(self, path: Path, max_bytes: int | None, *, in_memory: bool = False) -> None:
        self.name = str(path)
        self._limit = math.inf if max_bytes is None else max_bytes
        try:
            self._file = WarcFile(io.BytesIO(path.read_bytes()) if in_memory else path.open("rb"), self.name)
        except OSError as error:
            raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
        self._tables = ScratchTables(_TABLES)
        try:
            for offset, record, sent in self._file.records():
                self._add(offset, record, sent)
            self._tables.run_script(_INDEXES)
        except BaseException:
            self.close()
            raise

    def find(self, request: HttpRequest, question: Question) -> Answer | None:
        return self.answer_to(request.url, request.method, request.headers, request.body)

    def answer_to(self, url: str, method: str, headers: Mapping[str, str], body: bytes) -> Answer | None:
        offset = self._offset_for(url, method, headers, body)
        if offset is None and method == "HEAD":
            offset = self._offset_for(url, "GET", headers, body)
        try:
            return None if offset is None else self._answer_at(offset)
        except FetchError as error:
            return Answer(error)

    def urls(self) -> list[str]:
        return [url for (url,) in self._tables.rows("SELECT DISTINCT url FROM records WHERE owner IS NULL")]

    def close(self) -> None:
        self._tables.close()
        self._file.close()

    def _add(self, offset: int, record: Any, sent: bytes) -> None:
        about, head, kind = record.rec_headers, record.http_headers, record.rec_type
        if (url := urls.resolve(about.get("WARC-Target-URI") or "")) is None:
            return
        own_id, partner = about.get("WARC-Record-ID"), about.get("WARC-Concurrent-To")
        if kind == "request" and head is not None:
            choices = json.dumps(fields_for(HeaderRole.CHOICE, dict(head.headers)))
            values = (own_id, partner, head.protocol.upper(), _digest(sent), _digest(_starred(sent)), choices)
            self._tables.rows("INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?)", *values)
        elif (rank := _rank(record)) is not None:
            url = urls.bare(url)
            self._tables.rows(
                """INSERT INTO records
                (offset, id, partner, owner, url, exact, loose, rank, digest, has_payload)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                *(offset, own_id, partner, about.get(CAPTURED_BY), url),
                *(fingerprint(url), fingerprint(replace_in_url(url, with_stars)), rank),
                *(about.get("WARC-Payload-Digest"), kind in ("response", "resource")),
            )

    def _offset_for(self, url: str, method: str, headers: Mapping[str, str], body: bytes) -> int | None:
        wanted = set(fields_for(HeaderRole.CHOICE, headers))
        for condition, written_url, sent in _ways_to_write(url, body):
            rows = self._tables.rows(
                f"""SELECT offset, rank, choices FROM records WHERE {condition} AND method = ?
                ORDER BY rank, offset DESC LIMIT {_MOST_COMPARED}""",
                *(fingerprint(written_url), _digest(sent), method),
            )
            fitting = []
            for offset, rank, text in rows:
                choices = {(name, value) for name, value in json.loads(text)}
                # A part of a file is no answer to a request for all of it, or for another part.
                if dict(choices).get("range") == dict(wanted).get("range"):
                    fitting.append((len(wanted - choices), rank, len(choices), -offset))
            if fitting:
                return int(-min(fitting)[-1])
        return None

    def _answer_at(self, offset: int) -> Answer:
        record = self._file.record_at(offset)
        about = record.rec_headers
        if about.get(FAULT) is not None:
            return Answer(_fault_in(record.raw_stream.read(2**16)))
        response = self._response_in(record)
        if about.get(RENDERED) is None:
            return Answer(response, has_body=response.raw is not None)
        sql = "SELECT url, offset FROM records WHERE owner = ? ORDER BY offset"
        captured = self._tables.rows(sql, about.get("WARC-Record-ID"))
        response.captured = [(url, self._response_in(self._file.record_at(at))) for url, at in captured]
        response.rendered = True
        return Answer(response, by_browser=True)

    def _response_in(self, record: Any) -> HttpResponse:
        head = record.http_headers
        if record.rec_type == "revisit":
            record = self._original_of(record)
            # One kind of revisit has the head of a 304, and some tools leave the head out.
            head = record.http_headers if head is None or _status(head) == 304 else head
        # How the payload is encoded is said in the record that holds it.
        own = Headers(_fields(record.http_headers))
        body = None if record.rec_headers.get("WARC-Truncated") else self._payload(record, own)
        fields = [field for field in _fields(head) if field[0].lower() not in WIRE_ONLY]
        if head is None:
            fields = [("Content-Type", record.content_type or "application/octet-stream")]
        status = _status(head)
        line = f"HTTP/1.1 {status}" if head is None else f"HTTP/1.1 {head.statusline}"
        return HttpResponse(status, Headers(fields), body or b"", body, len(body or b""), status_line=line)

    def _original_of(self, revisit: Any) -> Any:
        about = revisit.rec_headers
        url = urls.resolve(about.get("WARC-Refers-To-Target-URI") or about.get("WARC-Target-URI")) or ""
        digest = about.get("WARC-Payload-Digest")
        choices = [("id = ?", about.get("WARC-Refers-To")), ("digest = ?", digest)]
        if digest is None and url:
            choices.append((f"rank = {_PAGE} AND exact = ?", fingerprint(urls.bare(url))))
        for condition, value in choices:
            sql = f"SELECT offset FROM records WHERE has_payload AND {condition} LIMIT 1"
            for (offset,) in self._tables.rows(sql, value):
                return self._file.record_at(offset)
        message = (
            f"{self.name} only refers to this page's body, which is in another file. Join them with cat."
        )
        raise FetchError("not_recorded", message, sent=False)

    def _payload(self, record: Any, headers: Headers) -> bytes:
        stream = record.raw_stream
        if stream.limit > 2 * self._limit + 2**16:  # Chunks and compression may add to a body's size.
            raise too_large(self._limit)
        if "chunked" in (headers.get("transfer-encoding") or "").lower():
            stream = ChunkedDataReader(stream)
        payload: bytes = stream.read()
        if not (names := codings(headers.get("content-encoding"))):
            return payload
        try:
            return b"".join(decoded(payload, names, self._limit))
        except FetchError as error:
            # A tool that records a browser has only the decoded body, and some keep the header as it was.
            if error.cause == "decode" and _is_text(payload):
                return payload
            raise


def _ways_to_write(url: str, body: bytes) -> Iterator[tuple[str, str, bytes]]:
    """A condition, a URL and a body by which to look for a request. trawl's own archives lack its secrets."""
    exact, loose = "exact = ? AND sent = ?", "loose = ? AND loosely_sent = ?"
    yield exact, url, body
    yield exact, replace_in_url(url, with_disguise), replace_in_body(body, with_disguise)
    yield loose, replace_in_url(url, with_stars), _starred(body)
    if body:  # They lack all of a login's body.
        yield loose, replace_in_url(url, with_stars), b""


def _rank(record: Any) -> int | None:
    """None for a record that answers no request."""
    if record.rec_headers.get(FAULT) is not None:
        return _FAULT
    if record.rec_type not in ("response", "revisit", "resource"):
        return None
    status = _status(record.http_headers)
    if status == 304:
        return _PAGE if record.rec_type == "revisit" else None
    if status < 200 or (record.rec_type == "response" and record.http_headers is None):
        return None
    if status >= 400 or record.rec_headers.get("WARC-Truncated"):
        return _ERROR
    return _PAGE if status < 300 else _REDIRECT


def _status(head: Any) -> int:
    code = "200" if head is None else head.get_statuscode()
    return int(code) if len(code) == 3 and code.isdecimal() else 0


def _fields(head: Any) -> list[tuple[str, str]]:
    # warcio reads a head as UTF-8, and `Headers` has each byte as one character.
    return [(name, value.encode().decode("latin-1")) for name, value in (head.headers if head else ())]


def _fault_in(payload: bytes) -> FetchError:
    cause, _, message = payload.decode(errors="replace").partition(": ")
    known: Any = cause if cause in get_args(Cause) else "connection"
    return FetchError(known, message)


def _is_text(payload: bytes) -> bool:
    start = payload[:512]
    return not start.translate(None, b"\t\n\f\r" + bytes(range(32, 256)))


def _starred(body: bytes) -> bytes:
    return replace_in_body(body, with_stars)


def _digest(body: bytes) -> str:
    return fingerprint("", body=body) if body else ""
