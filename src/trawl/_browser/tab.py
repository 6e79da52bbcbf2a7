"""One tab with a profile of its own. All of this runs on the browser's thread.

Requests are held through the DevTools protocol. Playwright's `route` would miss the hops of a redirect,
and would answer CORS checks in the page's favour.
"""

from __future__ import annotations

import asyncio
import base64
import contextlib
import json
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import attrs

from .._core.errors import ConfigError, FetchError
from .._core.headers import TOKEN
from .process import Chromium

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, CDPSession, Page

# Scripts run in a world of their own, where the page cannot have replaced what they call.
_WORLD = "trawl"
# mailto: and the like make no request that could be held, and would start another program.
# A download would be taken for a redirect.
_STAY = """globalThis.navigation?.addEventListener("navigate", event => {
    if (!/^https?:/.test(event.destination.url) || event.downloadRequest !== null) event.preventDefault();
})"""
_PARSED = """() => new Promise(resolve => {
    if (document.readyState !== "loading") resolve();
    document.addEventListener("readystatechange", () => resolve());
})"""
_QUIET = """milliseconds => new Promise(resolve => {
    let timer;
    const restart = () => {
        clearTimeout(timer);
        if (document.readyState === "complete")
            timer = setTimeout(() => { observer.disconnect(); resolve(); }, milliseconds);
    };
    // Not attributes, which animations change for ever.
    const observer = new MutationObserver(restart);
    observer.observe(document, {subtree: true, childList: true, characterData: true});
    document.addEventListener("readystatechange", restart);
    restart();
})"""
_MATCHED = """selector => new Promise(resolve => {
    const look = () => { if (document.querySelector(selector)) { observer.disconnect(); resolve(); } };
    const observer = new MutationObserver(look);
    observer.observe(document, {subtree: true, childList: true, characterData: true, attributes: true});
    look();
})"""
_IS_SELECTOR = """selector => {
    try { document.querySelector(selector); return true; } catch { return false; }
}"""
_SERIALISE = """() => {
    if (!/^https?:/.test(location.href)) return null;
    // An inert copy, so that the page does not see the changes below.
    const copy = document.cloneNode(true);
    for (const meta of copy.querySelectorAll("meta[charset]")) meta.setAttribute("charset", "utf-8");
    for (const meta of copy.querySelectorAll("meta[http-equiv='content-type' i]"))
        meta.setAttribute("content", "text/html; charset=utf-8");
    // After pushState, relative links no longer mean what they would at the address that was fetched.
    if (location.pathname !== globalThis.firstPath && copy.head) {
        const base = copy.querySelector("base[href]") ?? copy.createElement("base");
        base.setAttribute("href", document.baseURI);
        copy.head.prepend(base);
    }
    const doctype = copy.doctype ? new XMLSerializer().serializeToString(copy.doctype) : "";
    return doctype + (copy.documentElement?.outerHTML ?? "");
}"""


@attrs.frozen
class Held:
    """A request of the page's, which waits for its answer."""

    id: str
    url: str
    method: str
    headers: dict[str, str]
    body: bytes | None  # None if Chromium does not show it, as with a stream
    kind: str  # a ResourceType of the DevTools protocol
    navigates: bool  # the tab itself, not a frame


Event: TypeAlias = Held | Literal["lost"]


class Tab:
    _page: Page
    _session: CDPSession

    def __init__(self) -> None:
        self.uses = 0
        self._listener: Callable[[Event], None] | None = None
        self._context: BrowserContext | None = None
        self._changing = asyncio.Lock()
        self._frame = ""
        self._world = 0
        self._origin = ""

    async def open(self, chromium: Chromium) -> None:
        async with self._changing:
            self._context = await chromium.new_context()
        self._page = await self._context.new_page()
        self._context.on("page", _close_pop_up)
        self._page.on("crash", self._lost)
        self._page.on("close", self._lost)
        self._session = await self._context.new_cdp_session(self._page)
        self._session.on("Fetch.requestPaused", self._hold)
        self._frame = (await self._send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        await self._send("Page.enable")
        source = f"globalThis.firstPath = location.pathname; {_STAY}"
        await self._send("Page.addScriptToEvaluateOnNewDocument", source=source, worldName=_WORLD)
        await self._send("Fetch.enable")

    async def close(self) -> None:
        self._listener = None
        async with self._changing:
            if self._context is not None:
                await self._context.close()

    async def check_selector(self, selector: str) -> None:
        await self._enter_world()
        if not await self._run(_IS_SELECTOR, selector):
            raise ConfigError(f"wait_for={selector!r} is not a CSS selector that Chromium accepts.")

    async def clear(self) -> None:
        """Stop the page and forget it, so that no page depends on which tab it was given."""
        self._listener = None
        await self._page.goto("about:blank", timeout=0)
        await asyncio.gather(
            self._send("Storage.clearDataForOrigin", origin=self._origin, storageTypes="all"),
            self._send("Network.clearBrowserCookies"),
            self._send("Page.resetNavigationHistory"),
        )

    async def ping(self) -> None:
        await self._page.evaluate("window.name = ''")

    async def load(self, url: str, origin: str, listener: Callable[[Event], None]) -> None:
        """Returns when the document has been parsed."""
        self._listener, self._origin = listener, origin
        if problem := (await self._send("Page.navigate", url=url)).get("errorText"):
            raise FetchError("browser", f"Chromium would not show the page: {problem}.", transient=True)
        await self._enter_world()
        await self._run(_PARSED)

    async def quiet(self, seconds: float) -> None:
        await self._run(_QUIET, seconds * 1000)

    async def matched(self, selector: str) -> None:
        await self._run(_MATCHED, selector)

    async def html(self) -> bytes:
        if (text := await self._run(_SERIALISE)) is None:
            raise FetchError("browser", "A script left the page for an address that is not http(s).")
        return str(text).encode(errors="replace")

    async def answer(self, held: Held, status: int, fields: Iterable[tuple[str, str]], body: bytes) -> None:
        # In this form the values reach Chromium as the bytes that they were.
        lines = [f"{name}: {value}" for name, value in fields if TOKEN.fullmatch(name) and "\0" not in value]
        try:
            await self._send(
                "Fetch.fulfillRequest",
                requestId=held.id,
                responseCode=status,
                responsePhrase="OK" if status == 200 else "-",
                binaryResponseHeaders=base64.b64encode("\0".join(lines).encode("latin-1")).decode(),
                body=base64.b64encode(body).decode(),
            )
        except Exception:
            await self.refuse(held)

    async def refuse(self, held: Held) -> None:
        # The page may have withdrawn it. Any other reason would put an error page in the page's place.
        with contextlib.suppress(Exception):
            reason = "Aborted" if held.kind == "Document" else "Failed"
            await self._send("Fetch.failRequest", requestId=held.id, errorReason=reason)

    async def cookies(self) -> list[dict[str, Any]]:
        assert self._context is not None
        return [dict(cookie) for cookie in await self._context.cookies()]

    async def set_cookies(self, cookies: list[dict[str, Any]]) -> None:
        # One by one, since Chromium refuses a whole list for one that it dislikes.
        await asyncio.gather(*(self._send("Network.setCookie", **c) for c in cookies), return_exceptions=True)

    async def _send(self, method: str, **parameters: Any) -> dict[str, Any]:
        return await self._session.send(method, parameters)

    async def _enter_world(self) -> None:
        made = await self._send("Page.createIsolatedWorld", frameId=self._frame, worldName=_WORLD)
        self._world = made["executionContextId"]

    async def _run(self, function: str, argument: object = None) -> Any:
        found = await self._send(
            "Runtime.evaluate",
            expression=f"({function})({json.dumps(argument)})",
            contextId=self._world,
            awaitPromise=True,
            returnByValue=True,
        )
        if "exceptionDetails" in found:
            raise RuntimeError(found["result"].get("description", "The page could not be read"))
        return found["result"].get("value")

    def _lost(self, _: Page) -> None:
        if self._listener is not None:
            self._listener("lost")

    async def _hold(self, event: dict[str, Any]) -> None:
        request, kind = event["request"], event["resourceType"]
        pieces = [entry.get("bytes") for entry in request.get("postDataEntries", [])]
        hidden = None in pieces or (request.get("hasPostData") and not pieces)
        body = None if hidden else b"".join(map(base64.b64decode, pieces))
        navigates = kind == "Document" and event["frameId"] == self._frame
        held = Held(
            event["requestId"], request["url"], request["method"], request["headers"], body, kind, navigates
        )
        if self._listener is None:
            await self.refuse(held)
        else:
            self._listener(held)


async def _close_pop_up(page: Page) -> None:
    with contextlib.suppress(Exception):
        await page.close()
