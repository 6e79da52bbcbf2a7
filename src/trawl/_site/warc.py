"""Responses as WARC records, and the file that holds them."""

from __future__ import annotations

import io
import json
import uuid
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from .._core import urls
from .._core.serialise import Record, dumps
from .._core.threads import Threads
from .._core.version import __version__
from .._handler.builder import PageBuilder
from .._http.messages import HttpResponse
from .._output.appended import Warc
from .._output.sink import Sink, Source
from .options import SiteOptions

_CHANNEL = "warc"
_INLINE_BYTES = 2**20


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


async def archive(page: PageBuilder, options: SiteOptions, user_agent: str) -> None:
    """Add the page's response to the archive, if there is one. With warc_assets, add its request too."""
    if options.warc is None or (response := page.http_response) is None:
        return
    agent = user_agent if options.warc_assets else None
    arguments = (page.request.url, response, agent, options.compresses_warc)
    is_large = len(response.raw or b"") > _INLINE_BYTES
    blob = await Threads(1).run(_exchange, *arguments) if is_large else _exchange(*arguments)
    written = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    page.add_records(Record(_CHANNEL, dumps([written, __version__]) if options.warc_assets else "", blob))


def _exchange(url: str, response: HttpResponse, user_agent: str | None, compressed: bool) -> bytes:
    """A response record. With `user_agent`, a request record follows, which has no other header but Host."""
    writer, written = _writer(compressed)
    payload = response.raw or b""
    head = _response_head(response, len(payload))
    record = writer.create_warc_record(url, "response", io.BytesIO(payload), len(payload), http_headers=head)
    writer.write_record(record)
    if user_agent is not None:
        fields = [("Host", urls.host_of(url)), ("User-Agent", user_agent)]
        head = _head(f"GET {urls.target_of(url)} HTTP/1.1", fields)
        about = record.rec_headers
        pairing = {"WARC-Concurrent-To": about["WARC-Record-ID"], "WARC-Date": about["WARC-Date"]}
        writer.write_record(
            writer.create_warc_record(
                url, "request", io.BytesIO(), 0, warc_headers_dict=pairing, http_headers=head
            )
        )
    return written.getvalue()


def _response_head(response: HttpResponse, length: int) -> Any:
    """The head as it came, but for the fields that would misdescribe the stored body.

    That body is still in its content coding, but has lost the transfer's framing.
    """
    is_length_right = response.headers.get("content-length") == str(length)
    dropped = {"transfer-encoding"}
    if not is_length_right:
        dropped.add("content-length")
    if not length:
        dropped.add("content-encoding")
    fields = [field for field in response.headers.fields if field[0].lower() not in dropped]
    if not is_length_right:
        fields.append(("Content-Length", str(length)))
    protocol, _, status = response.status_line.partition(" ")
    protocol = "HTTP/1.0" if protocol == "HTTP/1.0" else "HTTP/1.1"
    return _head(f"{protocol} {status.strip() or response.status}", fields)


def _head(first_line: str, fields: list[tuple[str, str]]) -> Any:
    from warcio.statusandheaders import StatusAndHeaders

    text = "\r\n".join([first_line, *(f"{name}: {value}" for name, value in fields), "", ""])
    head = StatusAndHeaders(first_line, fields)
    # warcio would percent-encode the bytes beyond ASCII. Header text is Latin-1, so this gives them back.
    head.to_ascii_bytes = lambda _filter=None: text.encode("latin-1", "replace")
    return head


def _warcinfo(about: str, compressed: bool) -> bytes:
    date, version = json.loads(about)
    writer, written = _writer(compressed)
    payload = f"software: trawl/{version}\r\nformat: WARC File Format 1.1\r\n".encode()
    fields = {"WARC-Date": date, "WARC-Record-ID": f"<{uuid.uuid5(uuid.NAMESPACE_OID, about).urn}>"}
    writer.write_record(
        writer.create_warc_record("", "warcinfo", io.BytesIO(payload), len(payload), warc_headers_dict=fields)
    )
    return written.getvalue()


def _writer(compressed: bool) -> tuple[Any, io.BytesIO]:
    from warcio.warcwriter import WARCWriter

    written = io.BytesIO()
    return WARCWriter(written, gzip=compressed, warc_version="1.1"), written
