"""Carrying out actions in a tab."""

from __future__ import annotations

import contextlib
import logging
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import trio

from .._core import urls
from .._core.action import Action
from .._core.errors import FetchError
from .._core.files import replacing
from .._core.threads import Threads
from . import scripts
from .settling import Settling
from .tab import Tab
from .thread import BrowserThread

_MAX_ROUNDS = 400  # of one scroll or repeated click
_BUSY = "the page did not respond"

log = logging.getLogger("trawl")


class _ActionError(Exception):
    """An action cannot be carried out. The message completes "The action ... failed: "."""


class ActionRunner:
    """Runs a list of actions on one page. Each wait in an action lasts `timeout` seconds at most.

    With `optional_clicks`, a click whose element is not in the page is skipped.
    """

    def __init__(
        self,
        thread: BrowserThread,
        tab: Tab,
        settling: Settling,
        url: str,
        timeout: float,
        *,
        optional_clicks: bool,
    ) -> None:
        self.running = False
        self.latest: Action | None = None  # the last action that has touched the page
        self.taken = 0  # how many actions must not run again if the page leaves now
        self._thread = thread
        self._tab = tab
        self._settling = settling
        self._url = url
        self._timeout = timeout
        self._optional_clicks = optional_clicks
        self._position = 0

    async def run(self, actions: Sequence[Action]) -> None:
        """Returns when the page has settled after the last action."""
        self.running = True
        for position, action in enumerate(actions, 1):
            self._position = position
            try:
                await self._run_one(action)
            except _ActionError as error:
                raise failure(action, str(error)) from None
            self.taken = position
        if actions and not _ends_settled(actions[-1]):
            await self._settling.fully()
        self.running = False

    async def _run_one(self, action: Action) -> None:
        arguments = action.arguments
        if "css" in arguments:
            with self._in_time(_BUSY):
                if not await self._evaluate(scripts.IS_SELECTOR, arguments["css"]):
                    raise _ActionError("Chromium does not accept the selector")
        match action.name:
            case "click" if arguments["repeat"]:
                await self._click_repeatedly(action, arguments["css"])
            case "click":
                await self._click_once(action, arguments["css"])
            case "scroll":
                await self._scroll(action)
            case "fill":
                await self._fill(action, arguments["css"], arguments["text"])
            case "wait_for":
                with self._in_time("nothing matched the selector"):
                    await self._evaluate(scripts.UNTIL_MATCHED, arguments["css"])
            case "run":
                await self._run_script(action, arguments["javascript"])
            case "screenshot":
                await self._screenshot(Path(arguments["path"]))
            case _:
                raise _ActionError("this version of trawl has no such action")

    async def _click_once(self, action: Action, css: str) -> None:
        if self._optional_clicks and not await self._ask(scripts.IS_USABLE, css):
            return
        with self._in_time("no visible, enabled element matched the selector"):
            clicked = False
            while not clicked:  # The page may replace the element between these two calls.
                await self._evaluate(scripts.UNTIL_USABLE, css)
                self._touch(action)
                clicked = await self._thread.call(self._tab.click, css)
        await self._settling.briefly()

    async def _click_repeatedly(self, action: Action, css: str) -> None:
        states = [await self._ask(scripts.CONTENT)]
        for _ in self._rounds(action):
            if not await self._ask(scripts.IS_USABLE, css):
                await self._settling.fully()  # A button is often hidden or disabled while more is loaded.
                if not await self._ask(scripts.IS_USABLE, css):
                    return
            await self._click(action, css)
            if (state := await self._state_after(scripts.CONTENT, states[-1])) in states:
                if len(states) == 2 and state == states[0]:
                    # The second click undid the first, so this is a switch. Leave it switched on.
                    await self._click(action, css)
                    await self._settling.fully()
                return
            states.append(state)

    async def _click(self, action: Action, css: str) -> None:
        self._touch(action)
        with self._in_time(_BUSY):
            await self._thread.call(self._tab.click, css)

    async def _scroll(self, action: Action) -> None:
        states = [await self._ask(scripts.HEIGHT)]
        for _ in self._rounds(action):
            await self._ask(scripts.SCROLL)
            if (state := await self._state_after(scripts.HEIGHT, states[-1])) in states:
                return
            states.append(state)

    def _rounds(self, action: Action) -> Iterator[None]:
        """The rounds that a repeating action may have. An endless page is read as it is after the last."""
        deadline, rounds = trio.current_time() + self._timeout, 0
        while rounds < _MAX_ROUNDS and trio.current_time() < deadline:
            yield
            rounds += 1
        limit = f"{rounds} rounds" if rounds == _MAX_ROUNDS else f"the timeout of {self._timeout:g} s"
        log.warning("%r stopped after %s, while %s was still changing.", action, limit, urls.shown(self._url))

    async def _state_after(self, script: str, before: list[int]) -> list[int]:
        """The page's state after a round. Once it has gained elements, there is no need to wait longer."""
        await self._settling.briefly()
        state: list[int] = await self._ask(script)
        if state[0] <= before[0]:
            await self._settling.fully()
            state = await self._ask(script)
        return state

    async def _fill(self, action: Action, css: str, text: str) -> None:
        with self._in_time("no visible, enabled element matched the selector"):
            await self._evaluate(scripts.UNTIL_USABLE, css)
        self._touch(action)
        if problem := await self._ask(scripts.FILL, css, text):
            raise _ActionError(problem)
        await self._settling.briefly()

    async def _run_script(self, action: Action, javascript: str) -> None:
        self._touch(action)
        with self._in_time("the script did not end"):
            if (thrown := await self._thread.call(self._tab.run_in_page, javascript)) is not None:
                raise _ActionError(f"the script threw {thrown!r}")
        await self._settling.briefly()

    async def _screenshot(self, path: Path) -> None:
        await self._ask(scripts.LOAD_LAZY_IMAGES)
        await self._settling.fully()
        image_format = path.suffix.lower().removeprefix(".").replace("jpg", "jpeg")
        with self._in_time(_BUSY):
            image = await self._thread.call(self._tab.screenshot, image_format)
        try:
            await Threads(1).run(_write, path, image)
        except OSError as error:
            raise _ActionError(f"the file cannot be written ({error.strerror})") from None

    def _touch(self, action: Action) -> None:
        """Note that an action is about to take effect. The page may leave before the action returns."""
        self.latest, self.taken = action, self._position

    @contextlib.contextmanager
    def _in_time(self, otherwise: str) -> Iterator[None]:
        with trio.move_on_after(self._timeout) as scope:
            yield
        if scope.cancelled_caught:
            raise _ActionError(f"{otherwise} within {self._timeout:g} s")

    async def _ask(self, script: str, *arguments: object) -> Any:
        """Run a script that has nothing to wait for."""
        with self._in_time(_BUSY):
            return await self._evaluate(script, *arguments)

    async def _evaluate(self, script: str, *arguments: object) -> Any:
        return await self._thread.call(self._tab.evaluate, script, *arguments)


def failure(action: Action, reason: str) -> FetchError:
    """The page is not tried again, because the actions before this one may have had effects on the site."""
    return FetchError("browser", f"The action {action!r} failed: {reason}.")


def _ends_settled(action: Action) -> bool:
    return action.name in ("scroll", "screenshot") or bool(action.arguments.get("repeat"))


def _write(path: Path, image: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, tag=secrets.token_hex(4)) as file:
        file.write(image)
