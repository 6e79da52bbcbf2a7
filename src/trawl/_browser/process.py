"""Starting and ending Chromium. All of this runs on the browser's thread."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import sys
import tempfile
from typing import TYPE_CHECKING

from .._core.errors import ConfigError
from .._core.suffixes import suffix_list
from .thread import first_line

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext, Playwright

# Traffic that a tab cannot intercept must have nowhere to go. The resolver rule also covers IP addresses.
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
# Chromium keeps a Unix socket in its temporary folder, and a socket's path may have only about 100 bytes.
_LONGEST_TEMP_PATH = 40
_FOLDER_VARIABLES = ("TMPDIR", "TEMP", "TMP", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")

log = logging.getLogger("trawl")


class Chromium:
    """One Chromium process, with the Playwright driver that controls it. It is replaced if it dies."""

    def __init__(self, executable: str, agent: str) -> None:
        self._executable = executable
        self._agent = agent
        self._sandbox = True
        self._lock = asyncio.Lock()
        self._resources = contextlib.AsyncExitStack()
        self._browser: Browser | None = None
        self._closed = False

    async def start(self) -> None:
        suffix_list()  # Cookies will need this list, and reading it on this thread holds up no fetch.
        try:
            await self._start_first()
        except Exception as error:
            raise ConfigError(
                f"{self._executable} did not start: {first_line(error)} See whether it runs with --headless, "
                "or give another as BrowserSession(executable=...)."
            ) from None

    async def new_context(self) -> BrowserContext:
        """A new, empty profile. If the browser has died, this starts another."""
        if (browser := self._browser) is not None:
            with contextlib.suppress(Exception):
                return await self._context_in(browser)
        return await self._context_in(await self._replace(browser))

    async def close(self) -> None:
        async with self._lock:
            self._closed = True
            await self._end()

    async def _start_first(self) -> None:
        """Only the first start may give up the sandbox. Once that has worked, it is not the fault."""
        try:
            await self._replace(None)
        except Exception:
            if not self._sandbox:
                raise
            self._sandbox = False
            await self._replace(None)
            log.warning("Chromium's sandbox does not work on this system. Pages run without it.")

    async def _context_in(self, browser: Browser) -> BrowserContext:
        async with asyncio.timeout(_LAUNCH_SECONDS / 2):
            return await browser.new_context(
                user_agent=self._agent, service_workers="block", accept_downloads=False
            )

    async def _replace(self, dead: Browser | None) -> Browser:
        async with self._lock:
            if self._closed:
                raise RuntimeError("The crawl has ended")
            # Every tab notices that the browser has died, but only the first must start a new one.
            if self._browser is None or self._browser is dead:
                try:
                    self._browser = await self._launch()
                except Exception:
                    # A Ctrl-C kills Playwright's driver while it starts, so there is a second try.
                    self._browser = await self._launch()
            return self._browser

    async def _launch(self) -> Browser:
        from playwright.async_api import async_playwright

        await self._end()
        # A killed Chromium leaves its files behind, so they go into one folder that we can delete.
        too_long = sys.platform != "win32" and len(os.fsencode(tempfile.gettempdir())) > _LONGEST_TEMP_PATH
        parent = "/tmp" if too_long else None
        folder = self._resources.enter_context(
            tempfile.TemporaryDirectory(prefix="trawl", dir=parent, ignore_cleanup_errors=True)
        )
        # Chromium's sandbox on Linux refuses to run as root. The new folder's owner is the user that we are.
        if sys.platform == "linux" and os.stat(folder).st_uid == 0:
            self._sandbox = False
        playwright: Playwright = await self._resources.enter_async_context(async_playwright())
        browser = await playwright.chromium.launch(
            executable_path=self._executable,
            args=[*_NO_NETWORK, "--disable-gpu"],
            ignore_default_args=["--disable-popup-blocking"],
            env={**os.environ, **dict.fromkeys(_FOLDER_VARIABLES, folder)},
            chromium_sandbox=self._sandbox,
            handle_sigint=False,  # Ctrl-C pauses the crawl, and the open pages must be able to finish.
            timeout=_LAUNCH_SECONDS * 1000,
        )
        self._resources.push_async_callback(browser.close)
        return browser

    async def _end(self) -> None:
        self._browser = None
        with contextlib.suppress(Exception):  # A browser or driver that has died cannot be closed.
            await self._resources.aclose()
