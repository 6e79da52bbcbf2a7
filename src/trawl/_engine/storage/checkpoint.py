"""checkpoint.json, which is written when a run pauses. The store has all that a resume needs."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import attrs

from ..._core.errors import StateError
from ..._core.files import PRIVATE, replacing
from ..._core.records.details import converter
from ..._core.results import Stats
from ..._store.migrations import check_format


@attrs.frozen
class Checkpoint:
    """The contents of the file. It is there for people to read."""

    format: int
    identity: dict[str, Any]
    stats: Stats
    state: dict[str, Any]


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    try:
        with replacing(path, PRIVATE) as file:
            file.write(json.dumps(converter().unstructure(checkpoint), indent=1).encode())
    except OSError as error:
        raise StateError(
            f"{path} cannot be written: {error.strerror}. The crawl can still be resumed."
        ) from None


def read_checkpoint(path: Path) -> Checkpoint | None:
    try:
        data = json.loads(path.read_bytes())
        check_format(str(path), data["format"])
        return converter().structure(data, Checkpoint)  # type: ignore[no-any-return]
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError, KeyError, ExceptionGroup) as error:
        raise StateError(f"{path} is damaged ({error}). Restore a copy, or delete it.") from None
