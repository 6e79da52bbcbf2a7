"""Calling a user's function."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any


async def call_hook(hook: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function that may be sync or async."""
    result = hook(*arguments)
    return await result if result is not None and inspect.isawaitable(result) else result
