"""Fetching through the HTTP client alone, so that no retry of the engine's can hide a fault."""

import contextlib
import ssl

import trio

import trawl
from trawl._http.client import Client
from trawl._http.messages import HttpRequest


@contextlib.asynccontextmanager
async def client(session=None, **settings):
    """Gives `fetch(url, **fields)`, which returns the response or the FetchError."""
    sessions = trawl.SessionManager(default=session or trawl.Session())
    opened = Client(sessions, trawl.CrawlConfig(**{"timeout": 20, **settings}))

    async def fetch(url, **fields):
        async def keep(downloaded):
            downloaded.replace(fields["save_to"])

        try:
            return await opened.fetch(HttpRequest(url, trusted=True, keep_download=keep, **fields))
        except trawl.FetchError as error:
            return error

    async with opened.opened():
        yield fetch


async def fetch_once(url, session=None, **settings):
    async with client(session, **settings) as fetch:
        return await fetch(url)


async def all_at_once(fetch, urls, **fields):
    results = {}

    async def keep(url):
        results[url] = await fetch(url, **fields)

    async with trio.open_nursery() as nursery:
        for url in urls:
            nursery.start_soon(keep, url)
    return [results[url] for url in urls]


async def listen(nursery, handle):
    """Run `handle(stream)` for each connection to a new loopback port, and return the port."""

    async def guarded(stream):
        with contextlib.suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            await handle(stream)

    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    nursery.start_soon(trio.serve_listeners, guarded, [listener])
    return listener.socket.getsockname()[1]


def server_context(authority, name="127.0.0.1", **options):
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name, **options).configure_cert(made)
    return made
