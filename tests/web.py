"""Real servers on loopback that send exactly the bytes that a test asks for."""

import contextlib
import socket
import socketserver
import ssl
import struct
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field

import trawl

HTML = "text/html; charset=utf-8"
_SO_TIMESTAMP = 29  # on Linux


@dataclass
class Hit:
    target: str
    method: str
    headers: dict
    body: bytes
    start: float
    connection: int
    end: float | None = None


@dataclass
class Answer:
    body: bytes | str = b""
    status: int = 200
    headers: list = field(default_factory=list)  # whole lines
    content_type: str | None = HTML
    delay: float = 0.0

    def encode(self, method):
        body = self.body.encode() if isinstance(self.body, str) else self.body
        lines = [f"HTTP/1.1 {self.status} Status", f"Content-Length: {len(body)}", *self.headers]
        if self.content_type:
            lines.append(f"Content-Type: {self.content_type}")
        return "\r\n".join(lines).encode("latin-1") + b"\r\n\r\n" + (b"" if method == "HEAD" else body)


@dataclass
class Raw:
    """Pieces sent as they are, `gap` seconds apart. Then the connection closes."""

    pieces: list
    gap: float = 0.0


def page(title, *links, head="", tail=""):
    anchors = "".join(f'<a href="{link}">link</a>' for link in links)
    return (
        f"<!doctype html><html><head>{head}<title>{title}</title></head><body>{anchors}{tail}</body></html>"
    )


def redirect(location, *headers, status=302):
    return Answer(status=status, headers=[f"Location: {location}", *headers])


def text(body, status=200):
    return Answer(body, status, content_type="text/plain")


class Server(socketserver.ThreadingTCPServer):
    """`routes` maps a target, or "*", to HTML, an Answer, a Raw, a function of the Hit, or a list in turn."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, routes, address="127.0.0.1", tls=None):
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        super().__init__((address, 0), _Handler)
        self.routes, self.tls, self.hits = routes, tls, []
        if sys.platform == "linux":
            self.socket.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
        self.port = self.server_address[1]
        self.url = (
            f"{'https' if tls else 'http'}://{f'[{address}]' if ':' in address else address}:{self.port}"
        )
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def fetched(self):
        return [hit.target for hit in self.hits if hit.target != "/robots.txt"]

    def hit(self, target):
        return [hit for hit in self.hits if hit.target == target][-1]

    def answer(self, hit):
        self.hits.append(hit)
        other = None if hit.target == "/robots.txt" else self.routes.get("*")
        route = self.routes.get(hit.target, other) or text("not found", 404)
        if isinstance(route, list):
            route = route[min(sum(each.target == hit.target for each in self.hits), len(route)) - 1]
        answer = route(hit) if callable(route) else route
        return Answer(answer) if isinstance(answer, str | bytes) else answer


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        connection = self.request
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(60)
        with contextlib.suppress(OSError, ValueError, ssl.SSLError), contextlib.ExitStack() as stack:
            if self.server.tls:
                connection = stack.enter_context(self.server.tls.wrap_socket(connection, server_side=True))
            reader = stack.enter_context(connection.makefile("rb"))
            while True:
                arrived = None if self.server.tls else _arrival(connection)
                if not (first := reader.readline().decode("latin-1").split()):
                    return
                headers = {}
                while line := reader.readline().decode("latin-1").rstrip("\r\n"):
                    name, _, value = line.partition(":")
                    headers[name.lower()] = value.strip(" ")
                body = reader.read(int(headers.get("content-length", 0)))
                hit = Hit(
                    first[1], first[0], headers, body, arrived or time.monotonic(), self.client_address[1]
                )
                answer = self.server.answer(hit)
                if isinstance(answer, Raw):
                    for piece in answer.pieces:
                        connection.sendall(piece)
                        self.server.closing.wait(answer.gap)
                    return
                self.server.closing.wait(answer.delay)
                hit.end = time.monotonic()
                connection.sendall(answer.encode(hit.method))


def _arrival(connection):
    """When the kernel took in the next request. On a busy machine, this thread wakes much later."""
    for _, _, stamp in connection.recvmsg(1, 64, socket.MSG_PEEK)[1]:
        seconds, microseconds = struct.unpack("ll", stamp)
        ahead = max(time.monotonic() - time.time() for _ in range(3))  # a pause between the two lowers it
        return seconds + microseconds / 1e6 + ahead
    return None


class Titles(trawl.Spider):
    """Each page's title, and every link."""

    async def parse(self, response):
        yield {"url": response.url, "title": response.css("title::text").get()}
        yield response.follow_all()


def titles_spider(*start_urls, allowed_domains=(), **settings):
    return Titles(
        start_urls=start_urls, allowed_domains=allowed_domains, config=trawl.CrawlConfig(**settings)
    )


async def crawl(*start_urls, session=None, **settings):
    """Crawl for titles. `settings` are those of CrawlConfig, and allowed_domains."""
    sessions = session and trawl.SessionManager(default=session)
    return await trawl.CrawlerEngine(titles_spider(*start_urls, **settings), sessions).crawl()


def titles(result):
    return sorted(item["title"] for item in result.items)


def causes(result):
    return [failure.cause for failure in result.failures]


def most_at_once(hits):
    """Of hits from a Server or a FakeWeb."""
    events = sorted([(hit.start, 1) for hit in hits] + [(hit.end, -1) for hit in hits if hit.end is not None])
    count = most = 0
    for _, step in events:
        most = max(most, count := count + step)
    return most


def gaps(hits):
    starts = sorted(hit.start for hit in hits)
    return [later - earlier for earlier, later in zip(starts, starts[1:], strict=False)]  # noqa: RUF007


def command(*arguments):
    return [sys.executable, "-m", "trawl", *map(str, arguments)]


def cli(*arguments, **options):
    """Run the command line in the test's folder."""
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=90, **options)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
