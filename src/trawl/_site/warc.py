"""A response as a WARC record."""

from __future__ import annotations

import io

from .._http.messages import HttpResponse


def warc_record(url: str, reply: HttpResponse, compressed: bool) -> bytes:
    """The body as it was received, still in its content coding, but without the transfer's framing."""
    from warcio.statusandheaders import StatusAndHeaders
    from warcio.warcwriter import WARCWriter

    payload = reply.raw or b""
    dropped = ("transfer-encoding", "content-length", *(() if payload else ("content-encoding",)))
    fields = [field for field in reply.headers.fields if field[0].lower() not in dropped]
    protocol, _, status = reply.status_line.encode("ascii", "ignore").decode().partition(" ")
    head = StatusAndHeaders(
        status.strip() or str(reply.status),
        [*fields, ("Content-Length", str(len(payload)))],
        protocol="HTTP/1.0" if protocol == "HTTP/1.0" else "HTTP/1.1",
    )
    written = io.BytesIO()
    writer = WARCWriter(written, gzip=compressed, warc_version="1.1")
    writer.write_record(
        writer.create_warc_record(url, "response", io.BytesIO(payload), len(payload), http_headers=head)
    )
    return written.getvalue()
