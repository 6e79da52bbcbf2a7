"""The parts from which trawl makes the records of a WARC file."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from typing import Any

# WARC lets a tool add fields of its own to a record.
RENDERED = "Trawl-Rendered"  # The page is as a browser showed it.
CAPTURED_BY = "Trawl-Captured-By"  # the id of the rendered page that asked for this response
FAULT = "Trawl-Fault"  # This metadata record says why a request got no answer.
# These fields are true only of the bytes that the server sent.
DIGEST_FIELDS = ("content-md5", "digest", "content-digest", "repr-digest")


def http_head(
    first_line: str, fields: Sequence[tuple[str, str]], edit: Callable[[bytes], bytes] = bytes
) -> Any:
    """The head of a request or a response, for warcio. `edit` has the last word on its bytes."""
    from warcio.statusandheaders import StatusAndHeaders

    text = "\r\n".join([first_line, *(f"{name}: {value}" for name, value in fields), "", ""])
    head = StatusAndHeaders(first_line, list(fields))
    # warcio would percent-encode the bytes beyond ASCII. Header text is Latin-1, so this gives them back.
    head.to_ascii_bytes = lambda _filter=None: edit(text.encode("latin-1", "replace"))
    return head


def status_line(received: str, status: int) -> str:
    """Readers know only the syntax of HTTP/1."""
    protocol, _, rest = received.partition(" ")
    protocol = "HTTP/1.0" if protocol == "HTTP/1.0" else "HTTP/1.1"
    return f"{protocol} {rest.strip() or status}"


def record_writer(compressed: bool) -> tuple[Any, io.BytesIO]:
    from warcio.warcwriter import WARCWriter

    written = io.BytesIO()
    return WARCWriter(written, gzip=compressed, warc_version="1.1"), written
