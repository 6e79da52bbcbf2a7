"""A small tea shop on loopback, for the demo and the manual."""

from __future__ import annotations

import contextlib
import hashlib
import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs

_TEAS = (
    ("Assam", "black"), ("Ceylon", "black"), ("Darjeeling", "black"), ("Keemun", "black"),
    ("Sencha", "green"), ("Gyokuro", "green"), ("Longjing", "green"), ("Genmaicha", "green"),
    ("Tieguanyin", "oolong"), ("Baozhong", "oolong"), ("Shoumei", "white"), ("Yinzhen", "white"),
)  # fmt: skip
_PER_PAGE = 4
_HTML = "text/html; charset=utf-8"
_FORM = """<form id="login" method="post" action="/login"><input type="hidden" name="token" value="leaf">
<input name="user"><input type="password" name="password"><button>Log in</button></form>"""
_SCRIPT = """<script>fetch("/api/teas").then(answer => answer.json()).then(teas => {
  document.title = "Today's teas";
  document.querySelector("main").innerHTML = teas.map(tea => `<p class="tea">${tea.name}</p>`).join("");
})</script>"""
_SEARCH = """<input name="kind"><button id="search">Search</button><ul></ul>
<button id="more" hidden>More</button><script>
const list = document.querySelector("ul"), more = document.querySelector("#more");
let waiting = [];
more.onclick = () => {
  for (const tea of waiting.splice(0, 2))
    list.append(Object.assign(document.createElement("li"), {className: "tea", textContent: tea.name}));
  more.hidden = waiting.length === 0;
};
document.querySelector("#search").onclick = async () => {
  const teas = await (await fetch("/api/teas")).json();
  waiting = teas.filter(tea => tea.kind === document.querySelector("input").value);
  list.replaceChildren();
  more.onclick();
};
</script>"""


class _Design(NamedTuple):
    """The markup of a listing's row, of a tea's own page, and of the link to the next page."""

    row: str
    details: str
    pager: str


_FIRST_DESIGN = _Design(
    '<div class="tea"><a href="{path}">{name}</a> <span class="price">{price}</span></div>',
    '<p class="kind">{kind}</p><span class="price">{price}</span>',
    '<a class="next" href="/page/{}">Next</a>',
)
_REDESIGN = _Design(
    '<article class="card"><h2><a href="{path}">{name}</a></h2><b class="amount">{price}</b></article>',
    '<dl><dt>Kind</dt><dd>{kind}</dd><dt>Per 100 g</dt><dd class="amount">{price}</dd></dl>',
    '<nav class="pager"><a rel="next" href="/page/{}">More teas</a></nav>',
)


def _page(title: str, content: str) -> tuple[str, str]:
    menu = '<nav><a href="/">Shop</a> <a href="/guide/">Guide</a></nav>'
    return _HTML, f"<!doctype html><title>{title}</title>{menu}<main><h1>{title}</h1>{content}</main>"


def _pages(origin: str, design: _Design) -> dict[str, tuple[str, str]]:
    teas = [
        {"name": name, "kind": kind, "price": f"{4 + at * 0.5:.2f}"} for at, (name, kind) in enumerate(_TEAS)
    ]
    pages = {}
    for start in range(0, len(teas), _PER_PAGE):
        listing, number = "", start // _PER_PAGE + 1
        for tea in teas[start : start + _PER_PAGE]:
            path = f"/teas/{tea['name'].lower()}"
            listing += design.row.format(path=path, **tea)
            pages[path] = _page(tea["name"], design.details.format(**tea))
        if start + _PER_PAGE < len(teas):
            listing += design.pager.format(number + 1)
        pages[f"/page/{number}" if start else "/"] = _page(f"Teas, page {number}", listing)
    listed = "".join(f"<url><loc>{origin}{path}</loc></url>" for path in pages)
    return pages | {
        "/guide/": _page("Guide", '<p>Read about <a href="brewing#water">brewing</a> first.</p>'),
        "/guide/brewing": _page(
            "Brewing",
            '<h2 id="water">Water</h2><p>Green tea wants cooler water than black.</p>'
            '<h2 id="time">Time</h2><pre>green  2 min\nblack  4 min</pre>',
        ),
        "/old/": _page(
            "Old offers", '<a href="/teas/pu-erh">Pu-erh</a> <a href="/guide/brewing#milk">Milk</a>'
        ),
        "/app/": _page("Loading", _SCRIPT),
        "/app/search": _page("Search", _SEARCH),
        "/login": _page("Log in", _FORM),
        "/account": _page("Your orders", '<p class="order">Sencha</p><p class="order">Keemun</p>'),
        "/api/teas": ("application/json", json.dumps(teas)),
        "/prices.csv": ("text/csv", "".join(f"{tea['name']},{tea['price']}\n" for tea in teas)),
        "/robots.txt": ("text/plain", f"User-agent: *\nDisallow: /private\nSitemap: {origin}/sitemap.xml\n"),
        "/sitemap.xml": ("application/xml", f"<urlset>{listed}</urlset>"),
    }


class _Handler(BaseHTTPRequestHandler):
    """Serves the shop's pages, with ETags, and its login form. A POST to /redesign switches the design."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        media, text = self.server.pages.get(path) or _page("Not found", "")
        etag = f'"{hashlib.sha256(text.encode()).hexdigest()[:16]}"'
        if path == "/account" and "member=yes" not in self.headers.get("Cookie", ""):
            self._send(302, {"Location": "/login"})
        elif self.headers.get("If-None-Match") == etag:
            self._send(304, {"ETag": etag})
        else:
            self._send(200 if path in self.server.pages else 404, {"Content-Type": media, "ETag": etag}, text)

    def do_POST(self) -> None:
        form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace"))
        if self.path == "/redesign":
            self.server.show(_FIRST_DESIGN if self.server.design is _REDESIGN else _REDESIGN)
            self._send(200, {"Content-Type": "text/plain"}, "The shop has another design now.\n")
        elif form == {"token": ["leaf"], "user": ["demo"], "password": ["demo"]}:
            self._send(303, {"Location": "/account", "Set-Cookie": "member=yes"})
        else:
            self._send(303, {"Location": "/login"})

    def _send(self, status: int, headers: dict[str, str], text: str = "") -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(text.encode()))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, because the terminal shows the crawl's output."""


class _Server(ThreadingHTTPServer):
    """Holds the media type and the text of each page, by path."""

    request_queue_size = 64
    pages: dict[str, tuple[str, str]]
    design: _Design

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    def show(self, design: _Design) -> None:
        self.design, self.pages = design, _pages(self.origin, design)

    def handle_error(self, request: object, client_address: object) -> None:
        """Print nothing, because a crawl that is stopped closes its connections."""


@contextlib.contextmanager
def serving(port: int = 0) -> Iterator[str]:
    """Serve the shop while the block runs, and give its origin."""
    with _Server(("127.0.0.1", port), _Handler) as server:
        server.show(_FIRST_DESIGN)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.origin
        finally:
            server.shutdown()
