"""An in-memory web, under the real engine."""

from __future__ import annotations

import enum
import errno
import functools
import json
import mimetypes
import os
import secrets
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, TypeVarTuple
from urllib.parse import quote

import attrs
import httpx
import trio
import trio.testing

from .._core import urls
from .._core.errors import ConfigError, FetchError
from .._core.headers import Headers
from .._core.results import CrawlResult
from .._engine.runner import SessionsWithHome
from .._http.session import Session, SessionManager
from .._recording.archive import ArchivedAnswers
from .._spider.engine import CrawlerEngine
from .._spider.spider import Spider

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


def run(function: Callable[[*Ts], Awaitable[T]], *arguments: *Ts) -> T:
    """`trio.run` on a clock that jumps over every wait."""
    return trio.run(function, *arguments, clock=trio.testing.MockClock(autojump_threshold=0))


class Fault(enum.Enum):
    """What can go wrong in place of an answer."""

    REFUSED = "the connection is refused"
    RESET = "the connection closes with no answer"
    HANG = "no answer ever comes"
    CUT = "the connection closes in the middle of the body"


@attrs.frozen
class Reply:
    """An answer. Text is HTML and a dict or list is JSON, unless `headers` says otherwise."""

    body: str | bytes | dict[str, Any] | list[Any] = ""
    status: int = 200
    headers: Mapping[str, str] = attrs.Factory(dict)
    latency: float | None = None

    @classmethod
    def redirect(cls, location: str, status: int = 302) -> Reply:
        return cls(status=status, headers={"Location": location})

    def _encoded(self) -> tuple[dict[str, str], bytes]:
        if isinstance(self.body, bytes):
            return dict(self.headers), self.body
        text = isinstance(self.body, str)
        headers = dict(self.headers)
        if "content-type" not in map(str.lower, headers):
            headers["Content-Type"] = "text/html; charset=utf-8" if text else "application/json"
        return headers, (self.body if isinstance(self.body, str) else json.dumps(self.body)).encode()


@attrs.define
class Hit:
    """A request as the web saw it. The times are trio's; `end` is None while it is in flight."""

    url: str
    method: str
    headers: Mapping[str, str]
    body: bytes
    start: float
    end: float | None = None


Answer: TypeAlias = str | bytes | dict[str, Any] | Reply | Fault | int
Route: TypeAlias = Answer | Sequence[Answer] | Callable[[Hit], Answer]


class FakeWeb(httpx.AsyncBaseTransport):
    """Pages by URL. Any other URL answers 404.

    A page is a body, a `Reply`, a status, a `Fault`, a function of the `Hit`, or a list that is answered in
    turn and whose last entry repeats. `faults` lists answers that come first, before the page's own.
    `latency` is seconds, or a function of the URL.
    """

    def __init__(
        self,
        pages: Mapping[str, Route],
        *,
        latency: float | Callable[[str], float] = 0.0,
        faults: Mapping[str, Sequence[Answer]] | None = None,
    ) -> None:
        self.pages = {urls.url_key(url): route for url, route in pages.items()}
        self.hits: list[Hit] = []
        self._otherwise: Route = 404
        self._latency = latency
        self._faults = {urls.url_key(url): answers for url, answers in (faults or {}).items()}
        self._asked: Counter[str] = Counter()
        self._errors: list[Exception] = []
        self._home = Path(tempfile.gettempdir(), f"trawl-web-{secrets.token_hex(8)}")
        weakref.finalize(self, shutil.rmtree, self._home, ignore_errors=True)

    @classmethod
    def from_folder(cls, folder: str | os.PathLike[str], base_url: str, **options: Any) -> FakeWeb:
        """The files under `folder`, read now. An index.html also answers for its folder."""
        if not (root := Path(folder)).is_dir():
            raise ConfigError(f"{root} is not a folder.")
        pages: dict[str, Route] = {}
        for path in sorted(each for each in root.rglob("*") if each.is_file()):
            url = (
                base_url.rstrip("/") + "/" + quote(path.relative_to(root).as_posix(), safe="/!$&'()*+,;=:@[]")
            )
            media = mimetypes.guess_type(path.name)[0] or "application/octet-stream"
            pages[url] = Reply(path.read_bytes(), headers={"Content-Type": media})
            if path.name == "index.html":
                index = url.removesuffix(path.name)
                pages[index.rstrip("/")] = Reply.redirect(index, 301)
                pages[index] = pages[url]
        return cls(pages, **options)

    @classmethod
    def from_warc(cls, path: str | os.PathLike[str], **options: Any) -> FakeWeb:
        """The pages of an archive, which is read now. `trawl export` writes one from a recording."""
        archive = ArchivedAnswers(Path(path), None, in_memory=True)
        route = functools.partial(_archived_answer, archive)
        web = cls(dict.fromkeys(archive.urls(), route), **options)
        web._otherwise = route  # The archive has disguises for the secrets in a URL.
        weakref.finalize(web, archive.close)
        return web

    @property
    def fetched(self) -> list[str]:
        """The URL of each request but those for robots.txt, in order."""
        return [hit.url for hit in self.hits if urls.path_of(hit.url) != "/robots.txt"]

    def sessions(self) -> SessionManager:
        """For the `session_manager` of any of the three front ends."""
        return self._sessions({"default": Session(transport=self)})

    def _sessions(self, named: Mapping[str, Session]) -> SessionManager:
        """Sessions with a folder of their own, so that a test never touches the real crawl in .trawl."""
        sessions = SessionsWithHome(named)
        sessions.home = self._home
        return sessions

    def _sessions_like(self, spider: Spider) -> SessionManager:
        """The spider's own sessions, with this web in place of their network."""
        return self._sessions(
            {
                name: Session(each.headers, each.cookies, each.auth, transport=self, origins=each.origins)
                for name, each in (spider.sessions or SessionManager()).items()
            }
        )

    def crawl(self, spider: Spider, **options: Any) -> CrawlResult[Any]:
        """Run a spider here, on the mock clock. `options` go to `CrawlerEngine`."""
        if options.get("store") is not None:
            raise ConfigError(
                "A store needs the real clock. Use trio.run and session_manager=web.sessions()."
            )
        self._errors.clear()
        result = run(CrawlerEngine(spider, self._sessions_like(spider), **options).crawl)
        if self._errors:  # A page's function has raised, and the engine took that for a broken connection.
            raise self._errors[0]
        return result

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = urls.absolute(str(request.url))
        hit = Hit(url, request.method, Headers(request.headers.items()), request.content, trio.current_time())
        self.hits.append(hit)
        try:
            answer = self._answer(hit)
            latency = answer.latency if isinstance(answer, Reply) else None
            if latency is None:
                latency = self._latency(url) if callable(self._latency) else self._latency
            await trio.sleep(latency)
            if answer is Fault.HANG:
                await trio.sleep_forever()
        except Exception as error:
            self._errors.append(error)
            raise
        finally:
            hit.end = trio.current_time()
        if answer is Fault.CUT:
            return httpx.Response(200, stream=_Cut())
        if isinstance(answer, Fault):
            refused = answer is Fault.REFUSED
            cause = OSError(errno.ECONNREFUSED if refused else errno.ECONNRESET, answer.value)
            raise (httpx.ConnectError if refused else httpx.ReadError)(answer.value) from cause
        headers, body = answer._encoded()
        fields = [(name.encode(), value.encode("latin-1")) for name, value in headers.items()]
        return httpx.Response(answer.status, headers=fields, stream=httpx.ByteStream(body))

    def _answer(self, hit: Hit) -> Reply | Fault:
        key = urls.url_key(hit.url)
        faults, turn = self._faults.get(key, ()), self._asked[key]
        self._asked[key] += 1
        route = faults[turn] if turn < len(faults) else self.pages.get(key, self._otherwise)
        if isinstance(route, Sequence) and not isinstance(route, str | bytes):
            route = route[min(turn - len(faults), len(route) - 1)]
        answer = route(hit) if callable(route) else route
        if isinstance(answer, Reply | Fault):
            return answer
        return Reply(status=answer) if isinstance(answer, int) else Reply(answer)


def _archived_answer(archive: ArchivedAnswers, hit: Hit) -> Answer:
    found = archive.answer_to(hit.url, hit.method, hit.headers, hit.body)
    if found is None:
        return 404
    if isinstance(response := found.outcome, FetchError):
        faults: dict[str, Answer] = {"not_recorded": 404, "timeout": Fault.HANG, "refused": Fault.REFUSED}
        return faults.get(response.cause, Fault.RESET)
    return Reply(response.body, response.status, dict(response.headers))


class _Cut(httpx.AsyncByteStream):
    """A body that ends in a reset."""

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield b"<!doctype html><title>"
        raise httpx.ReadError(Fault.CUT.value) from OSError(errno.ECONNRESET, Fault.CUT.value)
