"""A callback's keyword arguments, in the JSON form in which they are stored."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from .serialise import check_json


def encode_kwargs(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Raises ConfigError for a value that could not be given back as it is."""
    check_json(found := dict(kwargs), "cb_kwargs")
    return found


def decode_kwargs(encoded: dict[str, Any]) -> dict[str, Any]:
    return copy.deepcopy(encoded)
