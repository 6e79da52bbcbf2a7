"""The dev cache: one file for each response, holding a line of JSON and then the decoded body.

The bodies of a rendered page's captured responses follow the page's own.
"""

from __future__ import annotations

import hashlib
import json
import secrets
from pathlib import Path
from typing import Any

from .._browser.session import BrowserSession
from .._core.action import Navigation
from .._core.errors import StateError
from .._core.files import PRIVATE, replacing
from .._core.headers import WIRE_ONLY, Headers
from .._core.records.details import RequestDetails, converter
from .._core.threads import Threads
from .._http.messages import HttpResponse
from .._http.session import Session

FORMAT = 1


def key_suffix(details: RequestDetails, session: Session) -> str | None:
    """What a browser's settings add to a request's key, so that no entry made without them is replayed.

    It is None if the request writes a file, which a replay would not do.
    """
    if details.save_to is not None or any(action.name == "screenshot" for action in details.actions):
        return None
    if not (
        isinstance(session, BrowserSession) and (session.capture or session.actions or session.if_needed)
    ):
        return ""
    capture = session.capture and (session.capture.pattern, session.capture.flags)
    settings = [capture, [(each.name, each.arguments) for each in session.actions], session.if_needed]
    return "-" + hashlib.blake2b(json.dumps(settings).encode(), digest_size=8).hexdigest()


class DevCache:
    """Keeps responses in a folder, so that a spider under development can run without the network."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._threads = Threads(4)

    async def get(self, key: str) -> HttpResponse | None:
        return await self._threads.run(self._read, self._folder / key)

    async def put(self, key: str, response: HttpResponse) -> None:
        await self._threads.run(self._write, self._folder / key, response)

    def _read(self, path: Path) -> HttpResponse | None:
        try:
            with path.open("rb") as file:
                head = json.loads(file.readline())
                if head["format"] > FORMAT:
                    raise StateError(
                        f"{path} was written by a newer trawl. Upgrade, or delete {self._folder}."
                    )
                captured = head.get("captured", [])
                sizes = [each["size"] for each in (head, *captured)]
                if min(sizes) < 0 or file.tell() + sum(sizes) != path.stat().st_size:
                    return None
                response = _restored(head, file.read(head["size"]))
                response.captured = [
                    (each["url"], _restored(each, file.read(each["size"]))) for each in captured
                ]
            response.rendered = head.get("rendered", False)
            if "navigation" in head:
                response.navigation = converter().structure(head["navigation"], Navigation)
            return response
        except (OSError, ValueError, KeyError, TypeError, ExceptionGroup):
            return None  # The page is then fetched, which replaces the damaged entry.

    def _write(self, path: Path, response: HttpResponse) -> None:
        head = {"format": FORMAT, **_described(response)}
        if response.rendered:
            head["rendered"] = True
            head["captured"] = [{"url": url, **_described(each)} for url, each in response.captured]
        if response.navigation is not None:
            head["navigation"] = converter().unstructure(response.navigation)
        try:
            for folder in (self._folder.parent, self._folder):
                folder.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(path, PRIVATE, tag=secrets.token_hex(4), sync=False) as file:
                file.writelines([json.dumps(head).encode(), b"\n", response.body])
                file.writelines(each.body for _, each in response.captured)
        except OSError as error:
            raise StateError(
                f"The dev cache in {self._folder} cannot be written: {error.strerror}."
            ) from None


def _described(response: HttpResponse) -> dict[str, Any]:
    headers = [field for field in response.headers.fields if field[0].lower() not in WIRE_ONLY]
    return {"status": response.status, "headers": headers, "size": len(response.body)}


def _restored(head: dict[str, Any], body: bytes) -> HttpResponse:
    status, headers = head["status"], Headers((name, value) for name, value in head["headers"])
    return HttpResponse(status, headers, body, body, status_line=f"HTTP/1.1 {status}", cached=True)
