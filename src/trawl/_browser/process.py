"""Starting and ending Chromium. All of this runs on the browser's thread."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import re
from typing import TYPE_CHECKING

from .._core.errors import ConfigError
from .._core.suffixes import suffix_list
from . import confinement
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
# A frame with a process of its own would be out of its tab's reach. A tab loads frames of one site only,
# and has a profile to itself, so different sites still never share a process.
_ONE_PROCESS_FOR_A_TAB = "--disable-site-isolation-trials"
_LAUNCH_SECONDS = 60
# Playwright's error quotes what the browser has printed, or sums it up if it knows the message.
_PRINTED = re.compile(r"\[pid=\d+\]\[err\] (.+)")
_SANDBOX_FAULT = re.compile(r"Chromium sandboxing failed|\[err\] .*(sandbox|namespace|zygote)", re.IGNORECASE)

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
        except ConfigError:
            raise
        except Exception as error:
            user = " as the user nobody" if confinement.runs_as_nobody() else ""
            raise ConfigError(
                f"{self._executable} did not start: {_cause(error)} See whether it runs with --headless"
                f"{user}, or give another as BrowserSession(executable=...)."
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
        except Exception as error:
            if not _SANDBOX_FAULT.search(str(error)):
                raise
            if not confinement.may_do_without_sandbox():
                raise ConfigError(
                    f"The sandbox of {self._executable} does not work here, and without it a page could "
                    "reach your files. Install your system's own package of Chromium with its sandbox (on "
                    "Debian: apt install chromium-sandbox), or run trawl in a container. If this is one, "
                    "say so with the environment variable container=1."
                ) from None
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
        launch = confinement.prepare(self._executable, self._resources.enter_context(contextlib.ExitStack()))
        playwright: Playwright = await self._resources.enter_async_context(async_playwright())
        browser = await playwright.chromium.launch(
            executable_path=launch.executable,
            args=[*_NO_NETWORK, _ONE_PROCESS_FOR_A_TAB, "--disable-gpu"],
            ignore_default_args=["--disable-popup-blocking"],
            env={**launch.environment},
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


def _cause(error: Exception) -> str:
    """The last line that a browser printed says more than Playwright's own message."""
    printed = _PRINTED.findall(str(error))
    return f"{printed[-1].rstrip('. ')}." if printed else first_line(error)
