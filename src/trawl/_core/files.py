"""Writing a file so that a kill leaves the old one or the new one, never a part."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PRIVATE = 0o600


@contextlib.contextmanager
def replacing(path: Path, mode: int = 0o666, *, tag: str = "", sync: bool = True) -> Iterator[BinaryIO]:
    """Writers that may run at once each need a `tag`. Without one, a kill's leftover is reused."""
    part = path.with_name(f".{path.name[:200]}{tag}.part")
    try:
        with open(os.open(part, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            if mode != PRIVATE:
                with contextlib.suppress(FileNotFoundError):  # its owner may have narrowed it
                    os.fchmod(file.fileno(), path.stat().st_mode & 0o777)
            yield file
            file.flush()
            if sync:
                os.fsync(file.fileno())
        part.replace(path)
    except BaseException:
        with contextlib.suppress(OSError):
            part.unlink()
        raise
