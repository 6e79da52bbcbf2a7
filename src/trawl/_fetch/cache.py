"""The dev cache: one file a response, as a line of JSON and then the decoded body."""

from __future__ import annotations

import json
import secrets
from pathlib import Path

from .._core.errors import StateError
from .._core.files import PRIVATE, replacing
from .._core.headers import WIRE_ONLY, Headers
from .._core.threads import Threads
from .._http.messages import HttpResponse

FORMAT = 1


class DevCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._threads = Threads(4)

    async def get(self, key: str) -> HttpResponse | None:
        return await self._threads.run(self._read, self._folder / key)

    async def put(self, key: str, reply: HttpResponse) -> None:
        await self._threads.run(self._write, self._folder / key, reply)

    def _read(self, path: Path) -> HttpResponse | None:
        try:
            line, _, body = path.read_bytes().partition(b"\n")
            head = json.loads(line)
            if head["format"] > FORMAT:
                raise StateError(f"{path} was written by a newer trawl. Upgrade, or delete {self._folder}.")
            if head["size"] != len(body):
                return None
            headers = Headers((name, value) for name, value in head["headers"])
            return HttpResponse(
                head["status"], headers, body, body, status_line=f"HTTP/1.1 {head['status']}", cached=True
            )
        except (OSError, ValueError, KeyError, TypeError):
            return None  # the page is fetched, which mends the entry

    def _write(self, path: Path, reply: HttpResponse) -> None:
        headers = [field for field in reply.headers.fields if field[0].lower() not in WIRE_ONLY]
        head = {"format": FORMAT, "status": reply.status, "headers": headers, "size": len(reply.body)}
        try:
            for folder in (self._folder.parent, self._folder):
                folder.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(path, PRIVATE, tag=secrets.token_hex(4), sync=False) as file:
                file.writelines([json.dumps(head).encode(), b"\n", reply.body])
        except OSError as error:
            raise StateError(
                f"The dev cache in {self._folder} cannot be written: {error.strerror}."
            ) from None
