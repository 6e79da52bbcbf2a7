"""Replacing a file atomically: if the process is killed, the old file or the new one is left whole."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PRIVATE = 0o600


@contextlib.contextmanager
def replacing(path: Path, mode: int = 0o666, *, tag: str = "", sync: bool = True) -> Iterator[BinaryIO]:
    """Give a temporary file to write, and rename it to `path` if the block ends without an error.

    Writers that may run at the same time each need their own `tag`, which goes into the temporary name.
    Without a tag, a temporary file that a killed process left behind is overwritten.
    """
    part = path.with_name(f".{path.name[:200]}{tag}.part")
    try:
        with open(part, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if mode != PRIVATE:
                # Keep the old file's permissions, since its owner may have restricted them.
                with contextlib.suppress(FileNotFoundError):
                    part.chmod(path.stat().st_mode & 0o777)
            yield file
            file.flush()
            if sync:
                os.fsync(file.fileno())
        part.replace(path)
    except BaseException:
        with contextlib.suppress(OSError):
            part.unlink()
        raise


def slug(name: str) -> str:
    """A crawl's name, made safe for a folder or a schema. A digest keeps changed names distinct."""
    safe = re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip(".-")[:40]
    if safe == name:
        return name
    digest = hashlib.sha256(ascii(name).encode()).hexdigest()[:8]
    return f"{safe}-{digest}".lstrip("-")
