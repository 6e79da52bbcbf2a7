"""Carrying out actions in a tab."""

from __future__ import annotations

import contextlib
import logging
import secrets
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import trio

from .._core import urls
from .._core.action import Action
from .._core.errors import FetchError
from .._core.files import replacing
from .._core.threads import Threads
from . import scripts
from .frames import Frame
from .settling import Settling
from .tab import Tab
from .thread import BrowserThread

_MAX_ROUNDS = 400  # of one scroll or repeated click
_BUSY = "the page did not respond"

_Repeating: TypeAlias = Callable[[Action, Frame], Awaitable[None]]

log = logging.getLogger("trawl")


class _ActionError(Exception):
    """An action cannot be carried out. The message completes "The action ... failed: "."""


class _FrameEndedError(Exception):
    """The frame that an action was running in has been removed, or shows another document."""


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
        self.may_have_had_effects = False  # on the site, which paging and scrolling have not
        self._thread = thread
        self._tab = tab
        self._settling = settling
        self._url = url
        self._timeout = timeout
        self._optional_clicks = optional_clicks
        self._position = 0
        self._repeat_deadline = 0.0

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
                await self._repeat(action, self._click_repeatedly)
            case "click":
                await self._click_once(action, arguments["css"])
            case "scroll":
                await self._repeat(action, self._scroll)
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
                clicked = await self._thread.call(self._tab.click, self._tab.frames.page, css)
        await self._settling.briefly()

    async def _repeat(self, action: Action, rounds_in: _Repeating) -> None:
        """Run a repeating action in the page and in each of its frames, and keep the rows that they show."""
        self._repeat_deadline = trio.current_time() + self._timeout
        with self._in_time(_BUSY):
            frames = await self._thread.call(self._tab.frames.with_content)
        for frame in frames:
            with contextlib.suppress(_FrameEndedError):
                await rounds_in(action, frame)

    async def _click_repeatedly(self, action: Action, frame: Frame) -> None:
        css = action.arguments["css"]
        # The page has settled since its frames were loaded, so a frame need not be waited for again.
        if frame.parent is not None and not await self._ask_in(frame, scripts.IS_USABLE, css):
            return
        states = [await self._ask_in(frame, scripts.CONTENT)]
        for _ in self._rounds(action):
            if not await self._ask_in(frame, scripts.IS_USABLE, css):
                await self._settling.fully()  # A button is often hidden or disabled while more is loaded.
                if not await self._ask_in(frame, scripts.IS_USABLE, css):
                    break
            await self._click(action, frame, css)
            if (state := await self._state_after(frame, scripts.CONTENT, states[-1])) in states:
                if len(states) == 2 and state == states[0]:
                    # The second click undid the first, so this is a switch. Leave it switched on.
                    await self._click(action, frame, css)
                    await self._settling.fully()
                break
            states.append(state)
        await self._tell(frame, scripts.STOP_KEEPING)

    async def _click(self, action: Action, frame: Frame, css: str) -> None:
        await self._tell(frame, scripts.BEFORE_CLICK, css)
        self._touch(action)
        with self._in_time(_BUSY):
            await self._thread.call(self._tab.click, frame, css)

    async def _scroll(self, action: Action, frame: Frame) -> None:
        if frame.parent is not None and not await self._ask_in(frame, scripts.CAN_SCROLL):
            return
        states = [await self._ask_in(frame, scripts.HEIGHT)]
        for _ in self._rounds(action):
            await self._tell(frame, scripts.START_SWEEP)
            if not await self._sweep(frame):
                continue
            state = await self._state_after(frame, scripts.HEIGHT, states[-1])
            # A list that waits for the scrolling to stop shows only now that it removes rows.
            if await self._ask_in(frame, scripts.LOOK_FOR_LOSS):
                if not await self._sweep(frame):
                    continue
                state = await self._state_after(frame, scripts.HEIGHT, state)
            if state in states and not await self._ask_in(frame, scripts.HAS_KEPT_MORE):
                break
            states.append(state)
        await self._tell(frame, scripts.STOP_KEEPING)

    async def _sweep(self, frame: Frame) -> bool:
        """Scroll to the end. Returns whether there was time for that."""
        while await self._ask_in(frame, scripts.CONTINUE_SWEEP) == "moved":
            # This is a virtual list, whose rows must have come before it moves on.
            await self._settling.until_idle()
            for wait in (self._settling.briefly, self._settling.fully):
                if await self._ask_in(frame, scripts.IS_VIEW_FILLED):
                    break
                await wait()
            if trio.current_time() >= self._repeat_deadline:
                return False
        return True

    def _rounds(self, action: Action) -> Iterator[None]:
        """The rounds that a repeating action may have. An endless page is read as it is after the last."""
        rounds = 0
        while rounds < _MAX_ROUNDS and trio.current_time() < self._repeat_deadline:
            yield
            rounds += 1
        limit = f"{rounds} rounds" if rounds == _MAX_ROUNDS else f"the timeout of {self._timeout:g} s"
        log.warning("%r stopped after %s, while %s was still changing.", action, limit, urls.shown(self._url))

    async def _state_after(self, frame: Frame, script: str, before: list[int]) -> list[int]:
        """The page's state after a round. Once it has gained elements, there is no need to wait longer."""
        await self._settling.briefly()
        state: list[int] = await self._ask_in(frame, script)
        if state[0] <= before[0]:
            await self._settling.fully()
            state = await self._ask_in(frame, script)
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
        if not action.arguments.get("repeat"):
            self.may_have_had_effects = True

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

    async def _ask_in(self, frame: Frame, script: str, *arguments: object) -> Any:
        if (answer := await self._tell(frame, script, *arguments)) is None:
            raise _FrameEndedError
        return answer

    async def _tell(self, frame: Frame, script: str, *arguments: object) -> Any:
        with self._in_time(_BUSY):
            return await self._thread.call(self._tab.frames.evaluate, frame, script, *arguments)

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
