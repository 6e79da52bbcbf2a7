"""Fuzzing the HTTP reader."""

import h11
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trawl import FetchError
from trawl._http.transport.wire import ResponseReader

MANY = settings(max_examples=settings().max_examples * 6)
cuts = st.lists(st.integers(0, 400), max_size=8)
pieces_of_http = st.sampled_from(
    b"HTTP/1.1 200 OK|HTTP/1.1 100 |HTTP/1.0 204|http|\r\n|\r\n\r\n|\n| |:|0|5|hello|ffffffff|;"
    b"|\r\nContent-Length: |\r\nTransfer-Encoding: chunked|\r\nConnection: close".split(b"|")
)
names = st.from_regex(r"X-[A-Za-z0-9]{1,8}", fullmatch=True).map(str.encode)
header_values = st.from_regex(r"([!-~\xa1-\xff]([ !-~]{0,10}[!-~])?)?", fullmatch=True).map(
    lambda v: v.encode("latin-1")
)


def read(data, cuts, method="GET"):
    edges = sorted({0, len(data), *(cut for cut in cuts if cut < len(data))})
    pieces = iter([data[start:end] for start, end in zip(edges, edges[1:], strict=False)])  # noqa: RUF007
    reader = ResponseReader(method)
    while (head := reader.read_head(next(pieces, b""))) is None:
        pass
    body = reader.first_bytes()
    while not reader.done:
        body += reader.read_body(next(pieces, b""))
    return head.status, [(k.encode(), v.encode("latin-1")) for k, v in head.headers.fields], body


def verdict(data, cuts):
    try:
        return read(data, cuts)
    except FetchError as error:
        assert error.cause in ("connection", "protocol", "too_large")
        return error.cause


@MANY
@given(st.booleans(), st.lists(pieces_of_http | st.binary(max_size=4), max_size=25).map(b"".join), cuts)
def test_any_bytes_cut_anywhere_give_the_same_response_or_typed_failure(starts_well, data, cuts):
    data = b"HTTP/1.1 200 OK" * starts_well + data
    assert verdict(data, cuts) == verdict(data, []) == verdict(data, range(len(data)))


@st.composite
def responses(draw):
    status = draw(st.sampled_from([200, 204, 206, 301, 304, 404, 599]))
    fields = draw(st.lists(st.tuples(names, header_values), max_size=4))
    chunks = draw(st.lists(st.binary(min_size=1, max_size=40), max_size=4))
    body, framing = b"".join(chunks), draw(st.sampled_from(["length", "chunked", "close"]))
    if framing == "length":
        fields.append((b"Content-Length", b"%d" % len(body)))
    elif framing == "chunked":
        fields.append((b"Transfer-Encoding", b"chunked"))
        extension, trailer = (
            draw(st.sampled_from([b"", b";a=b"])),
            draw(st.sampled_from([b"", b"X-T: 1\r\n"])),
        )
        body = (
            b"".join(b"%x%s\r\n%s\r\n" % (len(chunk), extension, chunk) for chunk in chunks)
            + b"0\r\n%s\r\n" % trailer
        )
    head = b"HTTP/1.1 %d Status\r\n%s\r\n" % (status, b"".join(b"%s: %s\r\n" % field for field in fields))
    return b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" * draw(st.integers(0, 2)) + head + body


@MANY
@given(responses(), cuts, st.sampled_from(["GET", "HEAD"]))
def test_well_formed_responses_are_read_as_h11_reads_them(data, cuts, method):
    oracle = h11.Connection(h11.CLIENT)
    oracle.send(h11.Request(method=method, target="/", headers=[("Host", "a")]))
    oracle.send(h11.EndOfMessage())
    oracle.receive_data(data)
    oracle.receive_data(b"")
    body = b""
    while not isinstance(event := oracle.next_event(), h11.EndOfMessage):
        if isinstance(event, h11.Response):
            head = event
        elif isinstance(event, h11.Data):
            body += event.data
    assert read(data, cuts, method) == (head.status_code, head.headers.raw_items(), body)


def test_the_bytes_of_a_head_are_kept():
    head = ResponseReader("GET").read_head(
        b"HTTP/1.1 200 Voil\xc3\xa0\r\nX-a: \x85\xff\xa0\r\nx-A: 2\r\n\r\n"
    )
    assert head.reason.encode("latin-1") == b"Voil\xc3\xa0"
    assert head.headers.fields == [("X-a", "\x85\xff\xa0"), ("x-A", "2")]


@pytest.mark.parametrize(
    "ending", [b" \r\nB: 2\r\n\r\n", b" \nB: 2\n\n", b"\t\r\n\r\n", b" \n\n", b" \r\n\r\n"]
)
def test_white_space_after_a_value_is_not_part_of_it(ending):
    assert ResponseReader("GET").read_head(b"HTTP/1.1 200 OK\r\nA: 1" + ending).headers["a"] == "1"
