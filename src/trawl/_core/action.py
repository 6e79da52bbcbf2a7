"""One step that a browser takes on a page before the page is read."""

from __future__ import annotations

from typing import Any

import attrs


@attrs.frozen
class Action:
    """A step as plain data. The functions in `trawl.actions` make these, and both fields are stored."""

    name: str
    arguments: dict[str, Any] = attrs.Factory(dict)
