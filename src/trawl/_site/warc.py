"""Responses as WARC records, and the file that holds them."""

from __future__ import annotations

import contextlib
import io
import json
import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from .._core import urls
from .._core.compression import codings
from .._core.redaction import Secrets, masked, redacted_fields, redacted_url
from .._core.serialise import Record, dumps
from .._core.threads import Threads
from .._core.version import __version__
from .._handler.builder import PageBuilder
from .._http.messages import HttpResponse
from .._http.session import SessionManager
from .._output.appended import Warc
from .._output.sink import Sink, Source
from .._recording.warc_records import DIGEST_FIELDS, http_head, record_writer, status_line
from .options import SiteOptions

_CHANNEL = "warc"
_INLINE_BYTES = 2**20
# The content codings that every reader of archives undoes, each with zlib's name for its format.
_READABLE_CODINGS = {"gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}


class WarcWithInfo(Warc):
    """An archive that begins with a warcinfo record.

    That record is made from the text of the first stored one, so it is the same whenever the file is written.
    """

    def _encoded(self, source: Source, skip: int = 0) -> Iterator[bytes]:
        return self._from_position(source(self.channel, skip=skip), skip)

    def _encode_next(self, records: Sequence[Record]) -> Iterator[bytes]:
        return self._from_position(records, self._count)

    def _from_position(self, records: Iterable[Record], start: int) -> Iterator[bytes]:
        compressed = self.path.suffix.lower() == ".gz"
        for position, record in enumerate(records, start):
            yield (b"" if position else _warcinfo(record.text, compressed)) + self._encode(record)


def warc_sinks(options: SiteOptions) -> list[Sink]:
    kind = WarcWithInfo if options.warc_assets else Warc
    return [] if options.warc is None else [kind(options.warc, _CHANNEL)]


class Archiver:
    """Adds responses to the crawl's archive, if it has one. Archives get passed on, so it omits secrets."""

    def __init__(
        self, options: SiteOptions, user_agent: str, sessions: SessionManager, start_urls: Iterable[str]
    ) -> None:
        self._options = options
        self._user_agent = user_agent if options.warc_assets else None
        self._secrets = Secrets() if options.warc is None else _given_secrets(sessions, start_urls)

    async def add(self, page: PageBuilder) -> None:
        """Add the page's response. With warc_assets, add its request too."""
        options, request = self._options, page.request
        if options.warc is None or (response := page.http_response) is None:
            return
        self._secrets.note_response(request.host, response.headers.fields)
        # A link stands in the page that holds it, and a replay finds its record only by that very URL.
        is_link = request.parent is not None and not request.details.redirected_from
        url = request.url if is_link else redacted_url(request.url)
        arguments = (url, response, self._secrets.values(), self._user_agent, options.compresses_warc)
        is_large = len(response.body) > _INLINE_BYTES
        blob = await Threads(1).run(_exchange, *arguments) if is_large else _exchange(*arguments)
        written = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        page.add_records(Record(_CHANNEL, dumps([written, __version__]) if options.warc_assets else "", blob))


def _given_secrets(sessions: SessionManager, start_urls: Iterable[str]) -> Secrets:
    secrets = Secrets()
    for url in start_urls:
        secrets.add_url(url)
    for session in sessions.values():
        for name, value in session.headers.items():
            secrets.add_request_field(name, value)
        for name, value in session.cookies.items():
            secrets.add_cookie(name, value)
        if isinstance(session.auth, tuple):
            secrets.add_password(*session.auth)
    return secrets


def _exchange(
    url: str, response: HttpResponse, secrets: list[bytes], user_agent: str | None, compressed: bool
) -> bytes:
    """A response record. With `user_agent`, a request record follows, which has no other header but Host."""
    writer, written = record_writer(compressed)
    url = urls.origin_of(url) + masked(urls.target_of(url).encode(), secrets).decode()
    payload = _payload(response, secrets)
    head = _response_head(response, payload, secrets)
    record = writer.create_warc_record(url, "response", io.BytesIO(payload), len(payload), http_headers=head)
    writer.write_record(record)
    if user_agent is not None:
        fields = [("Host", urls.host_of(url)), ("User-Agent", user_agent)]
        head = _head(f"GET {urls.target_of(url)} HTTP/1.1", fields, secrets)
        about = record.rec_headers
        pairing = {"WARC-Concurrent-To": about["WARC-Record-ID"], "WARC-Date": about["WARC-Date"]}
        writer.write_record(
            writer.create_warc_record(
                url, "request", io.BytesIO(), 0, warc_headers_dict=pairing, http_headers=head
            )
        )
    return written.getvalue()


def _payload(response: HttpResponse, secrets: list[bytes]) -> bytes:
    """The body as it came, if it holds no secret and readers can decode it. Otherwise it is decoded."""
    body = masked(response.body, secrets)
    coding = (response.headers.get("content-encoding") or "").lower()
    if response.raw and coding in _READABLE_CODINGS:
        # Readers are stricter than browsers. They stop after one gzip member, or at a wrong checksum.
        with contextlib.suppress(zlib.error):
            if zlib.decompress(response.raw, _READABLE_CODINGS[coding]) == body:
                return response.raw
    return body


def _response_head(response: HttpResponse, payload: bytes, secrets: list[bytes]) -> Any:
    """The head as it came, but for the fields that hold secrets or that would misdescribe the payload."""
    headers = response.headers
    is_length_right = headers.get("content-length") == str(len(payload))
    dropped = {"transfer-encoding"}
    if not is_length_right:
        dropped.add("content-length")
    if payload != response.raw:
        dropped.update(("content-encoding", *DIGEST_FIELDS))
    elif not payload or (payload == response.body and codings(headers.get("content-encoding"))):
        # No coding was applied to these bytes, as with a rendered page.
        dropped.add("content-encoding")
    fields = [field for field in redacted_fields(headers.fields) if field[0].lower() not in dropped]
    if not is_length_right:
        fields.append(("Content-Length", str(len(payload))))
    return _head(status_line(response.status_line, response.status), fields, secrets)


def _head(first_line: str, fields: list[tuple[str, str]], secrets: list[bytes]) -> Any:
    return http_head(first_line, fields, lambda head: masked(head, secrets))


def _warcinfo(about: str, compressed: bool) -> bytes:
    date, version = json.loads(about)
    writer, written = record_writer(compressed)
    payload = f"software: trawl/{version}\r\nformat: WARC File Format 1.1\r\n".encode()
    fields = {"WARC-Date": date, "WARC-Record-ID": f"<{uuid.uuid5(uuid.NAMESPACE_OID, about).urn}>"}
    writer.write_record(
        writer.create_warc_record("", "warcinfo", io.BytesIO(payload), len(payload), warc_headers_dict=fields)
    )
    return written.getvalue()
