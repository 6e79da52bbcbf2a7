"""The documents in one tab: the page and its frames. All of this runs on the browser's thread."""

from __future__ import annotations

import asyncio
import contextlib
import json
import secrets
from typing import TYPE_CHECKING, Any

import attrs

from . import scripts

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

MAX_FRAMES = 50  # in one page
_WORLD = "trawl"


@attrs.frozen
class Frame:
    """A document in which our scripts can run. It ends when its frame is removed or goes to another."""

    id: str
    world: int  # the execution context of our scripts
    url: str = ""
    parent: str | None = None


class Frames:
    """Runs the functions of `scripts` in a tab's documents.

    A page's scripts cannot look into a frame of another origin, and neither can ours. So each frame is
    asked on its own, through the DevTools protocol.
    """

    def __init__(self, devtools: CDPSession, page_id: str) -> None:
        self.page = Frame(page_id, 0)
        self._devtools = devtools
        self._has_frames = False

    async def prepare(self) -> None:
        self._devtools.on("Page.frameAttached", self._on_frame)
        await self._send("Page.addScriptToEvaluateOnNewDocument", source=scripts.PRELUDE, worldName=_WORLD)

    def leave_page(self) -> None:
        self._has_frames = False

    async def enter_page(self) -> None:
        """Call this once the tab has a new document."""
        self.page = Frame(self.page.id, await self._world_of(self.page.id))

    async def with_content(self) -> list[Frame]:
        """The page, and then the frames that are a part of its content. Each comes after its parent."""
        found = [self.page]
        if not self._has_frames:
            return found
        waiting = [(self.page, (await self._send("Page.getFrameTree"))["frameTree"])]
        for parent, tree in waiting:
            branches = tree.get("childFrames", [])[: MAX_FRAMES + 1 - len(found)]
            frames = await asyncio.gather(*(self._adopt(branch["frame"], parent) for branch in branches))
            for frame, branch in zip(frames, branches, strict=True):
                if frame is not None:
                    found.append(frame)
                    waiting.append((frame, branch))
        return found

    async def evaluate(self, frame: Frame, function: str, *arguments: object) -> Any:
        """Call a function and wait for its result. That is None in a frame whose document has ended."""
        from playwright.async_api import Error

        call = f"({function})(...{json.dumps(arguments)})"
        try:
            found = await self._send(
                "Runtime.evaluate",
                # A frame that waits for its first document lacks the prelude.
                expression=f"typeof roots === 'function' ? {call} : null" if frame.parent else call,
                contextId=frame.world,
                awaitPromise=True,
                returnByValue=True,
            )
        except Error:
            if frame.parent is None:
                raise
            return None
        if "exceptionDetails" in found:
            raise RuntimeError(thrown_by(found))
        return found["result"].get("value")

    async def evaluate_everywhere(self, function: str, *arguments: object) -> list[Any]:
        """The results of a function in the page and its frames."""
        frames = await self.with_content()
        results = await asyncio.gather(*(self.evaluate(frame, function, *arguments) for frame in frames))
        return [result for result in results if result is not None]

    async def html(self, url: str) -> str | None:
        """The page with its frames' content, or None if the tab does not show a web page."""
        frames = await self.with_content()
        contents: dict[Frame, str] = {}
        for frame in reversed(frames):
            inner = {each: secrets.token_hex() for each in contents if each.parent == frame.id}
            described = {each.id: {"url": each.url, "token": token} for each, token in inner.items()}
            if frame.parent is None:
                text = await self.evaluate(frame, scripts.PAGE_HTML, url, described)
            else:
                text = await self.evaluate(frame, scripts.FRAME_HTML, described)
            if text is None or (frame.parent is not None and not text.strip()):
                continue
            for each, token in inner.items():
                text = text.replace(token, contents[each], 1).replace(token, "")
            contents[frame] = text
        return contents.get(self.page)

    async def _adopt(self, described: dict[str, Any], parent: Frame) -> Frame | None:
        """It is None for a frame that was refused, has not loaded, or is no part of the content."""
        from playwright.async_api import Error

        if "unreachableUrl" in described:
            return None
        with contextlib.suppress(Error):  # The page may remove the frame at any moment.
            owner = await self._send("DOM.getFrameOwner", frameId=described["id"])
            element = await self._send(
                "DOM.resolveNode", backendNodeId=owner["backendNodeId"], executionContextId=parent.world
            )
            answer = await self._send(
                "Runtime.callFunctionOn",
                functionDeclaration=scripts.ADOPT_FRAME,
                objectId=element["object"]["objectId"],
                arguments=[{"value": described["id"]}],
            )
            if answer["result"].get("value") is True:
                world = await self._world_of(described["id"])
                return Frame(described["id"], world, described["url"], parent.id)
        return None

    async def _world_of(self, frame_id: str) -> int:
        made = await self._send("Page.createIsolatedWorld", frameId=frame_id, worldName=_WORLD)
        return int(made["executionContextId"])

    async def _send(self, method: str, **parameters: Any) -> dict[str, Any]:
        return await self._devtools.send(method, parameters)

    def _on_frame(self, _: object) -> None:
        self._has_frames = True


def thrown_by(result: dict[str, Any]) -> str:
    """The first line of the exception that a script ended with."""
    thrown = result["exceptionDetails"].get("exception", {})
    return str(thrown.get("description", thrown.get("value"))).partition("\n")[0][:200]
