"""Where runs keep their files."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def scratch_parent() -> Path:
    # /tmp is often in memory, where a durable store's writes would cost nothing.
    return Path(os.environ.get("TMPDIR") or "/var/tmp").resolve()


@contextmanager
def scratch_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="trawl-bench-", dir=scratch_parent()) as name:
        yield Path(name)
