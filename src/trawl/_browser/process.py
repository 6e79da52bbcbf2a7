"""Finding, starting and ending Chromium. All of this runs on the browser's thread."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import shutil
import tempfile
from typing import TYPE_CHECKING

from .._core.errors import ConfigError
from .._core.suffixes import suffix_list
from .thread import first_line

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext, Playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# What is not intercepted must have nowhere to go. The resolver rule covers bare addresses too.
_NO_NETWORK = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
_LAUNCH_SECONDS = 60
_LONGEST_PARENT = 40  # Chromium keeps a socket below it, and a socket's path has about 100 bytes

log = logging.getLogger("trawl")


def find_chromium(executable: str | os.PathLike[str] | None) -> str:
    for name in _NAMES if executable is None else [os.path.expanduser(executable)]:
        if found := shutil.which(name):
            return os.path.abspath(found)
    problem = "none is on PATH" if executable is None else f"{os.fspath(executable)} is not a program"
    raise ConfigError(
        f"Rendering needs Chromium or Chrome, and {problem}. Install it (on Debian: apt install chromium), "
        "or give its path as BrowserSession(executable=...)."
    )


class Chromium:
    def __init__(self, executable: str | os.PathLike[str] | None, agent: str) -> None:
        self._executable = executable
        self._agent = agent
        self._sandbox = os.geteuid() != 0  # Chromium has none for root
        self._changing = asyncio.Lock()
        self._running = contextlib.AsyncExitStack()
        self._browser: Browser | None = None
        self._closed = False

    async def start(self) -> None:
        path = find_chromium(self._executable)
        suffix_list()  # cookies will need it, and here reading it holds up no fetch
        try:
            await self._replace(None)
        except Exception as error:
            raise ConfigError(
                f"{path} did not start: {first_line(error)} See whether it runs with --headless, "
                "or give another as BrowserSession(executable=...)."
            ) from None

    async def new_context(self) -> BrowserContext:
        """A profile of its own, in a browser that is started again if it has gone."""
        if (browser := self._browser) is not None:
            with contextlib.suppress(Exception):
                return await self._context_in(browser)
        return await self._context_in(await self._replace(browser))

    async def close(self) -> None:
        async with self._changing:
            self._closed = True
            await self._end()

    async def _context_in(self, browser: Browser) -> BrowserContext:
        async with asyncio.timeout(_LAUNCH_SECONDS / 2):
            return await browser.new_context(
                user_agent=self._agent, service_workers="block", accept_downloads=False
            )

    async def _replace(self, gone: Browser | None) -> Browser:
        async with self._changing:
            if self._closed:
                raise RuntimeError("The crawl has ended")
            # Every tab notices the same death, and only the first need act on it.
            if self._browser is None or self._browser is gone:
                try:
                    self._browser = await self._begin()
                except Exception as error:
                    # Playwright's driver ignores Ctrl-C, except in its first moments. So try twice.
                    if self._sandbox and "sandbox" in str(error).lower().partition("<launched>")[2]:
                        log.warning("Chromium's sandbox does not work on this system. Pages run without it.")
                        self._sandbox = False
                    self._browser = await self._begin()
            return self._browser

    async def _begin(self) -> Browser:
        from playwright.async_api import async_playwright

        await self._end()
        # A killed Chromium leaves its files, so they go where they can be found.
        parent = None if len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_PARENT else "/tmp"
        folder = self._running.enter_context(
            tempfile.TemporaryDirectory(prefix="trawl", dir=parent, ignore_cleanup_errors=True)
        )
        playwright: Playwright = await self._running.enter_async_context(async_playwright())
        browser = await playwright.chromium.launch(
            executable_path=find_chromium(self._executable),
            args=[*_NO_NETWORK, "--disable-gpu"],
            ignore_default_args=["--disable-popup-blocking"],
            env={**os.environ, "TMPDIR": folder, "XDG_CONFIG_HOME": folder, "XDG_CACHE_HOME": folder},
            chromium_sandbox=self._sandbox,
            handle_sigint=False,  # Ctrl-C is a pause, which lets the open pages finish
            timeout=_LAUNCH_SECONDS * 1000,
        )
        self._running.push_async_callback(browser.close)
        return browser

    async def _end(self) -> None:
        self._browser = None
        with contextlib.suppress(Exception):  # what has died cannot be closed
            await self._running.aclose()
