"""Running a session's `httpx.Auth`, which may change a request, read its response and send more requests."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from typing import TypeAlias

import attrs
import httpx

from ..._core import urls
from ..._core.compression import codings
from ..._core.errors import FetchError
from ..._core.headers import FRAMING, checked_headers
from ..._core.request import IDEMPOTENT_METHODS
from ..bodies import BodyReader, decode_start, read_start
from ..messages import HttpRequest
from ..transport.httpx_transport import to_httpx
from ..transport.wire import Body, Fields, Head

_MAX_REQUESTS = 20
Send: TypeAlias = Callable[[HttpRequest, Fields], Awaitable[tuple[Head, Body]]]


async def send_with_auth(
    auth: httpx.Auth, page: HttpRequest, fields: Fields, send: Send, bodies: BodyReader
) -> tuple[Head, Body]:
    """Send each request that `auth` yields for `page`. The last response is the page's, as in httpx."""
    first = to_httpx(page, fields, {})
    flow = _Flow(auth, first, page)
    response: _Response | None = None
    page_was_sent = False
    try:
        while (step := await flow.next_request(response)) is not None:
            yielded, request, fields = step
            if response is not None:
                finished, response = response, None
                await finished.body.aclose()
            try:
                head, body = await send(request, fields)
            except FetchError as error:
                if page_was_sent and not page.idempotent and not error._sent:
                    raise FetchError(error.cause, str(error), transient=error._transient) from None
                raise
            if request.url == flow.page_url:
                page_was_sent = True
            response = _Response(yielded, head, _RereadableBody(request, head, body, bodies))
    except BaseException:
        if response is not None:
            await response.body.aclose()
        await flow.aclose()
        raise
    assert response is not None  # A flow that yields no request fails in `next_request`.
    return response.head, response.body


class _Flow:
    """The Auth's own code, for one page. Whatever goes wrong in it is a failure with the cause "callback"."""

    def __init__(self, auth: httpx.Auth, first: httpx.Request, page: HttpRequest) -> None:
        self._page = page
        self._count = 0
        self._auth = auth
        self._first = first
        self._generator: AsyncGenerator[httpx.Request, httpx.Response] | None = None
        # httpx spells a few URLs unlike a browser, and signatures are made over its spelling.
        self.page_url = urls.resolve(str(first.url))

    async def next_request(
        self, response: _Response | None
    ) -> tuple[httpx.Request, HttpRequest, Fields] | None:
        """What the Auth yields after `response`, in httpx's form and in ours. None if it has finished."""
        try:
            flow = self._generator = self._generator or self._auth.async_auth_flow(self._first)
            try:
                yielded = await (anext(flow) if response is None else flow.asend(response))
            except StopAsyncIteration:
                if response is None:
                    raise ValueError("it yielded no request") from None
                return None
            self._count += 1
            if self._count > _MAX_REQUESTS:
                raise ValueError(f"it yielded more than {_MAX_REQUESTS} requests for one page")
            return (yielded, *await self._convert(yielded))
        except Exception as error:
            if response is not None and error is response.body.error:
                raise
            name = type(self._auth).__name__
            message = f"The session's auth, {name}, failed with {type(error).__name__}: {error}"
            raise FetchError("callback", message, sent=response is not None) from error

    async def _convert(self, yielded: httpx.Request) -> tuple[HttpRequest, Fields]:
        if not isinstance(yielded, httpx.Request):
            raise TypeError(f"it must yield an httpx.Request, not {type(yielded).__name__}")
        body = await yielded.aread() if isinstance(yielded.stream, httpx.AsyncByteStream) else yielded.read()
        fields = [field for field in yielded.headers.raw if field[0].decode().lower() not in FRAMING]
        for name, value in fields:
            checked_headers({name.decode(): value.decode("latin-1")})
        url, method, page = urls.bare(urls.absolute(str(yielded.url))), yielded.method, self._page
        if body or method in ("POST", "PUT", "PATCH"):
            fields.append((b"Content-Length", b"%d" % len(body)))
        if (urls.origin_of(url), method) == (urls.origin_of(page.url), page.method):
            return attrs.evolve(page, url=url, body=body), fields
        idempotent = method in IDEMPOTENT_METHODS
        return HttpRequest(url, method, body=body, idempotent=idempotent, cookies=page.cookies), fields

    async def aclose(self) -> None:
        # The page has already failed, and an error in the Auth's clean-up must not hide the reason.
        with contextlib.suppress(Exception):
            if self._generator is not None:
                await self._generator.aclose()


class _RereadableBody(httpx.AsyncByteStream):
    """A body that is kept in memory if the Auth reads it, so that the crawl can read it afterwards."""

    def __init__(self, request: HttpRequest, head: Head, body: Body, bodies: BodyReader) -> None:
        self._first_bytes = request.first_bytes
        self._content_encoding = head.headers.get("content-encoding")
        self._body = body
        self._bodies = bodies
        self._raw: bytes | None = None
        self._closed = False
        self.error: FetchError | None = None

    async def read(self, *, decoded: bool) -> bytes:
        try:
            if self.error is not None:
                raise self.error
            names = codings(self._content_encoding)
            if self._raw is None:
                if self._first_bytes is None:
                    self._raw = await self._bodies.receive(self._body, names)
                else:
                    self._raw = await read_start(self._body, self._first_bytes)
            if not (decoded and names):
                return self._raw
            if self._first_bytes is None:
                return await self._bodies.decode(self._raw, names)
            return decode_start(self._raw, names, self._first_bytes)
        except FetchError as error:
            self.error = error
            raise

    def __aiter__(self) -> AsyncIterator[bytes]:
        if self._raw is None and self.error is None:
            return aiter(self._body)
        return _Once(lambda: self.read(decoded=False))

    async def aclose(self) -> None:
        if not self._closed:
            self._closed = True
            await self._body.aclose()


class _Once:
    """An async iterator over the one result of `read`. Unlike a generator, it needs no closing."""

    def __init__(self, read: Callable[[], Awaitable[bytes]]) -> None:
        self._read = read
        self._done = False

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        if self._done:
            raise StopAsyncIteration
        self._done = True
        return await self._read()


class _Response(httpx.Response):
    """The response that the Auth sees. Our decoders read its body, because httpx's have no size limit."""

    def __init__(self, request: httpx.Request, head: Head, body: _RereadableBody) -> None:
        headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in head.headers.fields]
        extensions = {"http_version": head.version.encode(), "reason_phrase": head.reason.encode("latin-1")}
        super().__init__(head.status, headers=headers, stream=body, request=request, extensions=extensions)
        self.head = head
        self.body = body

    def aiter_bytes(self, chunk_size: int | None = None) -> AsyncIterator[bytes]:
        return _Once(lambda: self.body.read(decoded=True))

    def aiter_raw(self, chunk_size: int | None = None) -> AsyncIterator[bytes]:
        return _Once(lambda: self.body.read(decoded=False))

    async def aclose(self) -> None:
        """The body stays open, since the crawl has yet to read it if this is the last response."""
