"""One tab with a profile of its own. All of this runs on the browser's thread.

The tab's requests are paused through the DevTools protocol. Playwright's `route` would miss the hops of a
redirect, and would answer CORS checks in the page's favour.
"""

from __future__ import annotations

import asyncio
import base64
import contextlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import attrs

from .._core import urls
from .._core.errors import FetchError
from .._core.headers import TOKEN
from . import scripts
from .frames import Frame, Frames, thrown_by
from .process import Chromium

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, CDPSession, Page

_MAX_PIXELS = 16_383  # on each side of a screenshot; WebP allows no more


@attrs.frozen
class PausedRequest:
    """A request that the page has made. Chromium waits until trawl answers or refuses it."""

    id: str
    url: str  # with its fragment
    method: str
    headers: dict[str, str]
    body: bytes | None  # None if Chromium does not show it, as with a stream
    kind: str  # a ResourceType of the DevTools protocol
    navigates: bool  # It is for the tab's next document, and not for a frame's.


TabEvent: TypeAlias = PausedRequest | Literal["lost"]


class Tab:
    """Shows one page at a time, and reports each of the page's requests to a listener."""

    frames: Frames
    _page: Page
    _devtools: CDPSession

    def __init__(self) -> None:
        self.pages_shown = 0
        self._listener: Callable[[TabEvent], None] | None = None
        self._context: BrowserContext | None = None
        self._context_lock = asyncio.Lock()
        self._origin = ""

    async def open(self, chromium: Chromium) -> None:
        async with self._context_lock:
            self._context = await chromium.new_context()
        self._page = await self._context.new_page()
        self._context.on("page", _close_pop_up)
        self._page.on("crash", self._on_lost)
        self._page.on("close", self._on_lost)
        self._devtools = await self._context.new_cdp_session(self._page)
        self._devtools.on("Fetch.requestPaused", self._on_request)
        page_id = (await self._send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        self.frames = Frames(self._devtools, page_id)
        await self._send("Page.enable")
        await self.frames.prepare()
        await self._send("Fetch.enable")

    async def close(self) -> None:
        self._listener = None
        async with self._context_lock:
            if self._context is not None:
                await self._context.close()

    async def clear(self) -> None:
        """Stop the page and delete what it stored, so that no page depends on which tab it was given."""
        self._listener = None
        await self._page.goto("about:blank", timeout=0)
        await asyncio.gather(
            self._send("Storage.clearDataForOrigin", origin=self._origin, storageTypes="all"),
            self._send("Network.clearBrowserCookies"),
            self._send("Page.resetNavigationHistory"),
        )

    async def reuse(self) -> None:
        """Clear the window's name, which outlives a page. This raises if the tab has died since `clear`."""
        await self._page.evaluate("window.name = ''")

    async def load(self, url: str, listener: Callable[[TabEvent], None]) -> None:
        """Go to a URL, and return when its document has been parsed."""
        self._listener, self._origin = listener, urls.origin_of(url)
        self.pages_shown += 1
        self.frames.leave_page()
        if problem := (await self._send("Page.navigate", url=url)).get("errorText"):
            raise FetchError("browser", f"Chromium would not show the page: {problem}.", transient=True)
        await self.frames.enter_page()
        await self.evaluate(scripts.PARSED)

    async def accepts_selector(self, selector: str) -> bool:
        await self.frames.enter_page()
        return bool(await self.evaluate(scripts.IS_SELECTOR, selector))

    async def evaluate(self, function: str, *arguments: object) -> Any:
        """Call one of the functions in `scripts` in the page itself, and wait for its result."""
        return await self.frames.evaluate(self.frames.page, function, *arguments)

    async def run_in_page(self, javascript: str) -> str | None:
        """Run a user's script in the page's own world. Returns what it threw, if anything."""
        # As in the console, replMode allows `await` outside a function.
        found = await self._send("Runtime.evaluate", expression=javascript, replMode=True, awaitPromise=True)
        result = found["result"]
        if "exceptionDetails" not in found and "objectId" in result:
            found = await self._send(
                "Runtime.callFunctionOn",
                functionDeclaration="async function () { await (this instanceof Function ? this() : this) }",
                objectId=result["objectId"],
                awaitPromise=True,
            )
        return thrown_by(found) if "exceptionDetails" in found else None

    async def click(self, frame: Frame, selector: str) -> bool:
        """Click the first usable match. Returns whether there was one."""
        point = await self.frames.evaluate(frame, scripts.AIM, selector)
        if isinstance(point, dict):
            await self._page.mouse.click(point["x"], point["y"])
        return bool(point)

    async def screenshot(self, image_format: str) -> bytes:
        size = (await self._send("Page.getLayoutMetrics"))["cssContentSize"]
        clip = {"x": 0, "y": 0, "scale": 1} | {
            side: min(size[side], _MAX_PIXELS) for side in ("width", "height")
        }
        taken = await self._send(
            "Page.captureScreenshot", format=image_format, clip=clip, captureBeyondViewport=True
        )
        return base64.b64decode(taken["data"])

    async def html(self, url: str) -> bytes:
        """The DOM in UTF-8, with links that are right for a document at `url`."""
        if (text := await self.frames.html(url)) is None:
            raise FetchError("browser", "A script left the page for an address that is not http(s).")
        return text.encode(errors="replace")

    async def answer(
        self, paused: PausedRequest, status: int, fields: Iterable[tuple[str, str]], body: bytes
    ) -> None:
        # As binary headers, the values reach Chromium with exactly the bytes that the server sent.
        lines = [f"{name}: {value}" for name, value in fields if TOKEN.fullmatch(name) and "\0" not in value]
        try:
            await self._send(
                "Fetch.fulfillRequest",
                requestId=paused.id,
                responseCode=status,
                responsePhrase="OK" if status == 200 else "-",
                binaryResponseHeaders=base64.b64encode("\0".join(lines).encode("latin-1")).decode(),
                body=base64.b64encode(body).decode(),
            )
        except Exception:
            await self.refuse(paused)

    async def refuse(self, paused: PausedRequest) -> None:
        # For a document, any reason but "Aborted" would replace the page with Chromium's error page.
        reason = "Aborted" if paused.kind == "Document" else "Failed"
        with contextlib.suppress(Exception):  # The page may have withdrawn the request.
            await self._send("Fetch.failRequest", requestId=paused.id, errorReason=reason)

    async def cookies(self) -> list[dict[str, Any]]:
        assert self._context is not None
        return [dict(cookie) for cookie in await self._context.cookies()]

    async def set_cookies(self, cookies: list[dict[str, Any]]) -> None:
        # They are set one by one, because Chromium refuses a whole list if one cookie in it is invalid.
        await asyncio.gather(*(self._send("Network.setCookie", **c) for c in cookies), return_exceptions=True)

    async def _send(self, method: str, **parameters: Any) -> dict[str, Any]:
        return await self._devtools.send(method, parameters)

    def _on_lost(self, _: Page) -> None:
        if self._listener is not None:
            self._listener("lost")

    async def _on_request(self, event: dict[str, Any]) -> None:
        request, kind = event["request"], event["resourceType"]
        pieces = [entry.get("bytes") for entry in request.get("postDataEntries", [])]
        hidden = None in pieces or (request.get("hasPostData") and not pieces)
        paused = PausedRequest(
            event["requestId"],
            request["url"] + request.get("urlFragment", ""),
            request["method"],
            request["headers"],
            None if hidden else b"".join(map(base64.b64decode, pieces)),
            kind,
            navigates=kind == "Document" and event["frameId"] == self.frames.page.id,
        )
        if self._listener is None:
            await self.refuse(paused)
        else:
            self._listener(paused)


async def _close_pop_up(page: Page) -> None:
    with contextlib.suppress(Exception):
        await page.close()
