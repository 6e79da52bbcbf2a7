"""An HTTP/2 connection, which carries several requests at once. The h2 library does the protocol's work.

httpx's HTTP/2 transport is not used, because it drops the responses that are still on their way when a
server retires a connection with GOAWAY. Servers do that routinely, after a set number of requests.
"""

from __future__ import annotations

import contextlib
import http.client
from collections import deque
from collections.abc import AsyncIterator, Callable

import h2.config
import h2.connection
import h2.events
import h2.exceptions
import h2.settings
import trio
from h2.errors import ErrorCodes
from h2.settings import SettingCodes

from ..._core import urls
from ..._core.errors import FetchError
from ..._core.headers import Headers
from ..messages import HttpRequest
from .faults import NotProcessedError, network_fault
from .streams import Stream
from .wire import MAX_HEAD, Body, Fields, Head

# How much of one response a server may send before we have read any of it.
_STREAM_WINDOW = 4 * 2**20
# This is so large that a response which is read slowly never holds up the others.
_CONNECTION_WINDOW = 2**30
_MAX_STREAM_ID = 2**30


class _GracefulStateMachine(h2.connection.H2ConnectionStateMachine):
    """h2 refuses all frames after GOAWAY, but RFC 9113 section 6.8 lets the accepted streams finish."""

    def process_input(self, input_: h2.connection.ConnectionInputs) -> list[h2.events.Event]:
        return [] if input_ is h2.connection.ConnectionInputs.RECV_GOAWAY else super().process_input(input_)


class _Protocol(h2.connection.H2Connection):
    """h2's client, with our settings and with the streams that were accepted kept open after GOAWAY."""

    def __init__(self) -> None:
        config = h2.config.H2Configuration(
            validate_inbound_headers=False, normalize_inbound_headers=False, validate_outbound_headers=False
        )
        super().__init__(config)
        self.state_machine = _GracefulStateMachine()
        self.decoder.max_header_list_size = MAX_HEAD
        self.local_settings = h2.settings.Settings(
            initial_values={
                SettingCodes.ENABLE_PUSH: 0,
                SettingCodes.INITIAL_WINDOW_SIZE: _STREAM_WINDOW,
                SettingCodes.MAX_HEADER_LIST_SIZE: MAX_HEAD,
            }
        )
        # Some servers drop a client that sends this setting, which is newer than HTTP/2 itself.
        del self.local_settings[SettingCodes.ENABLE_CONNECT_PROTOCOL]

    def clear_outbound_data_buffer(self) -> None:
        """h2 calls this on GOAWAY. The remaining streams still need the frames that it would discard."""


class _Response:
    """What has arrived so far on one stream. It is also the `Body` that the caller reads."""

    def __init__(self, connection: Http2Connection, stream_id: int) -> None:
        self._connection = connection
        self.stream_id = stream_id
        self.head: Head | None = None
        self.unread: deque[h2.events.DataReceived] = deque()
        self.ended = False
        self.error: FetchError | None = None

    def handle(self, event: h2.events.Event, host: str) -> None:
        if isinstance(event, h2.events.ResponseReceived):
            fields = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in event.headers]
            status = dict(fields).get(":status", "")
            if len(status) == 3 and status.isdecimal():
                headers = Headers(field for field in fields if not field[0].startswith(":"))
                self.head = Head("HTTP/2", int(status), http.client.responses.get(int(status), ""), headers)
            else:
                self.end(FetchError("protocol", f"{status[:8]!r} is not an HTTP status."))
        elif isinstance(event, h2.events.DataReceived):
            self.unread.append(event)
        elif isinstance(event, h2.events.StreamEnded):
            self.end()
        elif isinstance(event, h2.events.StreamReset):
            if event.error_code == ErrorCodes.REFUSED_STREAM and self.head is None:
                self.end(NotProcessedError(host))
            else:
                self.end(FetchError("connection", f"{host} reset the HTTP/2 stream.", transient=True))

    def end(self, error: FetchError | None = None) -> None:
        if not self.ended:
            self.ended, self.error = True, error

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        while not (self.unread or self.ended):
            await self._connection.receive_frames()
        if not self.unread:
            raise self.error or StopAsyncIteration
        event = self.unread.popleft()
        self._connection.acknowledge(event)
        return event.data

    async def aclose(self) -> None:
        self._connection.close_stream(self)


class Http2Connection:
    """It calls `on_idle` whenever its last open response is closed.

    No task runs in the background. One of the tasks that wait for a response reads the socket, and hands
    out what arrives for the others.
    """

    def __init__(self, stream: Stream, host: str, on_idle: Callable[[Http2Connection], None]) -> None:
        self.stream = stream
        self.retired = False  # Set when the connection may not be given any more requests.
        self._host = host
        self._on_idle = on_idle
        self._h2 = _Protocol()
        self._responses: dict[int, _Response] = {}
        self._has_settings = False
        self._failure: FetchError | None = None
        self._reading: trio.Event | None = None  # Present while a task reads, and set when it stops.
        self._draining = trio.Lock()

    @property
    def has_room(self) -> bool:
        return not self.retired and len(self._responses) < self._h2.remote_settings.max_concurrent_streams

    async def start(self) -> None:
        """Exchange settings, to learn how many requests the server takes at once."""
        self._h2.initiate_connection()
        self._h2.increment_flow_control_window(_CONNECTION_WINDOW)
        self._flush()
        while not (self._has_settings or self.retired):
            await self.receive_frames()
        if (error := self._failure) is not None:
            raise FetchError(error.cause, str(error), transient=error._transient, sent=False)

    async def send(self, request: HttpRequest, fields: Fields) -> tuple[Head, Body]:
        if not self.has_room:
            self.retired = True
            self._release_if_idle()
            raise NotProcessedError(self._host)
        stream_id = self._h2.get_next_available_stream_id()
        self.retired = stream_id > _MAX_STREAM_ID
        response = self._responses[stream_id] = _Response(self, stream_id)
        try:
            self._h2.send_headers(stream_id, _request_fields(request, fields), end_stream=not request.body)
            self._flush()
            await self._send_body(response, request.body)
            if request.on_sent is not None:
                request.on_sent()
            while response.head is None:
                if response.ended:
                    raise response.error or FetchError("protocol", "The HTTP/2 response has no head.")
                await self.receive_frames()
        except BaseException:
            self.close_stream(response)
            raise
        return response.head, response

    async def _send_body(self, response: _Response, body: bytes) -> None:
        start = 0
        while start < len(body) and not response.ended:
            window = self._h2.local_flow_control_window(response.stream_id)
            size = min(window, self._h2.max_outbound_frame_size)
            if size <= 0:
                await self.receive_frames()
                continue
            piece, start = body[start : start + size], start + size
            self._h2.send_data(response.stream_id, piece, end_stream=start >= len(body))
            self._flush()
            await self._drain()

    async def receive_frames(self) -> None:
        """Read from the server once, or wait for the task that is doing so."""
        if self._reading is not None:
            return await self._reading.wait()
        self._reading = reading = trio.Event()
        try:
            await self._drain()
            if not (data := await self.stream.receive()):
                raise FetchError("connection", f"{self._host} closed the connection.", transient=True)
            for event in self._h2.receive_data(data):
                self._handle(event)
            self._flush()
        except OSError as error:
            self._fail(network_fault(error, self._host, sent=True))
        except h2.exceptions.H2Error as error:
            message = f"{self._host} broke the rules of HTTP/2: {type(error).__name__}."
            self._fail(FetchError("protocol", message, transient=True))
        except FetchError as error:
            self._fail(error)
        finally:
            self._reading = None
            reading.set()
        return None

    def acknowledge(self, event: h2.events.DataReceived) -> None:
        """Let the server send more, since this data has been read."""
        with contextlib.suppress(h2.exceptions.ProtocolError):  # The connection has failed meanwhile.
            self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        self._flush()

    def close_stream(self, response: _Response) -> None:
        del self._responses[response.stream_id]
        if (state := self._h2.streams.get(response.stream_id)) and not state.closed:
            with contextlib.suppress(h2.exceptions.ProtocolError):  # The connection has failed meanwhile.
                self._h2.reset_stream(response.stream_id, ErrorCodes.CANCEL)
        for event in response.unread:
            self.acknowledge(event)
        self._flush()
        # A server that leaves a request unanswered may be gone, and its retry must not wait here again.
        if response.head is None:
            self.retired = True
        self._release_if_idle()

    def _release_if_idle(self) -> None:
        if not self._responses:
            self._on_idle(self)

    def _handle(self, event: h2.events.Event) -> None:
        if isinstance(event, h2.events.RemoteSettingsChanged):
            self._has_settings = True
        elif isinstance(event, h2.events.ConnectionTerminated):
            self.retired = True
            for response in self._responses.values():
                if response.stream_id > (event.last_stream_id or 0) and response.head is None:
                    response.end(NotProcessedError(self._host))
        elif addressed := self._responses.get(getattr(event, "stream_id", 0)):
            addressed.handle(event, self._host)

    def _fail(self, error: FetchError) -> None:
        self.retired, self._failure = True, error
        for response in self._responses.values():
            response.end(FetchError(error.cause, str(error), transient=error._transient))

    # These two ignore faults, and leave them for the next read to find. Before it closed the connection,
    # the server may have sent whole responses, and a GOAWAY that says which requests it did not process.

    def _flush(self) -> None:
        if data := self._h2.data_to_send():
            with contextlib.suppress(OSError):
                self.stream.write(data)

    async def _drain(self) -> None:
        with contextlib.suppress(OSError):
            async with self._draining:
                await self.stream.drain()


def _request_fields(request: HttpRequest, fields: Fields) -> Fields:
    """The fields as HTTP/2 has them: the request line and Host become pseudo-headers."""
    hosts = (value for name, value in fields if name.lower() == b"host")
    return [
        (b":method", request.method.encode()),
        (b":authority", next(hosts, urls.host_of(request.url).encode())),
        (b":scheme", b"https"),
        (b":path", urls.target_of(request.url).encode()),
        *(field for field in fields if field[0].lower() != b"host"),
    ]
