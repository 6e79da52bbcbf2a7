"""Outputs in S3, which are uploaded through fsspec when a crawl finishes."""

from __future__ import annotations

import contextlib
import functools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from .._core.errors import ConfigError, StateError
from .formats import require_extra, writer_for
from .sink import Outcome, SaveNote, Sink, Source

_OBJECT_URL = re.compile(r"s3://[^/@]+/[^/].*", re.DOTALL)
# The parts being sent are held in memory. s3fs's defaults would hold 500 MiB.
_PART_BYTES = 8 * 2**20
_PARTS_AT_ONCE = 4
_MAX_PARTS = 10_000  # S3's limit.


class Upload(Sink):
    """An object in S3. A pause does not touch it, so the previous object needs no backup.

    The note is true once this crawl has uploaded the object.
    """

    _is_ours = False

    def __init__(self, url: str, channel: str) -> None:
        if not _OBJECT_URL.fullmatch(url):  # The URL is not shown, since it may hold a secret key.
            raise ConfigError(
                "An S3 output must look like s3://bucket/items.jsonl. "
                "Give credentials in AWS's environment variables or files, and not in the URL."
            )
        require_extra("s3", "fsspec", url)
        require_extra("s3", "s3fs", url)
        super().__init__(url, channel)
        self._url = url
        self._writer = writer_for(url)

    @functools.cached_property
    def _filesystem(self) -> Any:
        import fsspec

        # A cached instance would keep the credentials and the listings of an earlier crawl.
        return fsspec.filesystem("s3", skip_instance_cache=True, use_listings_cache=False)

    @property
    def location(self) -> str:
        return self._url

    def exists(self) -> bool:
        """When S3 cannot be asked, the answer is yes, so that a good object is never replaced by mistake."""
        try:
            with self._remote_errors():
                return bool(self._filesystem.exists(self._url))
        except StateError:
            return True

    def check(self) -> None:
        """Only an upload shows whether one is allowed, and a failed upload loses nothing."""

    def open(self, source: Source, note: Any, save_note: SaveNote) -> None:
        self._is_ours = bool(note)

    def finish(self, source: Source, save_note: SaveNote, outcome: Outcome) -> None:
        if outcome != "paused" and self._upload(
            source, keep_existing=outcome == "unmet" and not self._is_ours
        ):
            save_note(True)

    def export(self, source: Source, *, keep_existing: bool) -> None:
        self._upload(source, keep_existing=keep_existing)

    def _upload(self, source: Source, *, keep_existing: bool) -> bool:
        """Return whether the object was written."""
        if keep_existing and self.exists():
            return False
        with tempfile.TemporaryDirectory(prefix="trawl-") as folder:
            # s3fs chooses the object's Content-Type by the local file's suffix.
            path = Path(folder, "items" + PurePosixPath(self._url).suffix)
            with path.open("wb") as file:
                self._writer(self._items(source), file)
            part_bytes = max(_PART_BYTES, path.stat().st_size // _MAX_PARTS + 1)
            with self._remote_errors():
                self._filesystem.put_file(
                    str(path), self._url, chunksize=part_bytes, max_concurrency=_PARTS_AT_ONCE
                )
        return True

    @contextlib.contextmanager
    def _remote_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # s3fs, botocore and aiohttp each raise their own.
            raise StateError(
                f"{self._url} cannot be uploaded: {str(error).rstrip('.') or type(error).__name__}. "
                "The items are kept. Mend that, and resuming the crawl finishes the upload."
            ) from None
