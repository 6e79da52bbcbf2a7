"""The form of a tool's answer: a JSON object of bounded size, and then perhaps a piece of content."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, TypeAlias

from .._core.urls import mask_secrets

# The SDK sends each string as a block of text.
Answer: TypeAlias = list[str]

LONGEST_CONTENT = 20_000  # characters
_LONGEST_FACTS = 20_000
_LONGEST_MESSAGE = 1_000
_SHORTEST_MESSAGE = 50
_MOST_ENTRIES = 50


def answer(facts: Mapping[str, Any], content: str = "") -> Answer:
    """`content` is what a site has said, and is given as it is. The caller keeps it to `LONGEST_CONTENT`."""
    longest, most = _LONGEST_MESSAGE, _MOST_ENTRIES
    # A site chooses its URLs and much of its error messages, and may make them of any length.
    while len(text := as_json(_shortened(facts, longest, most))) > _LONGEST_FACTS and most:
        if longest > _SHORTEST_MESSAGE:
            longest //= 2
        else:
            most //= 2
    return [text, content] if content else [text]


def the_rest(**arguments: int) -> dict[str, Any]:
    """The facts that say how to get what an answer has left out."""
    return {
        "next": arguments,
        "hint": "There is more. Call this tool again, with the arguments in next added.",
    }


def as_json(value: object) -> str:
    return sendable(json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str))


def sendable(text: str) -> str:
    """A lone surrogate has no form in UTF-8, and the SDK would stop at one. Its escape is valid JSON."""
    return text.encode("utf-8", "backslashreplace").decode()


def message(text: str, longest: int = _LONGEST_MESSAGE) -> str:
    """A sentence or a URL, made short, and without the passwords and keys that a URL may hold."""
    text = sendable(mask_secrets(text))
    return text if len(text) <= longest else f"{text[:longest]}..."


def _shortened(value: Any, longest: int, most: int) -> Any:
    if isinstance(value, str):
        return message(value, longest)
    if isinstance(value, Mapping):
        return {name: _shortened(each, longest, most) for name, each in value.items()}
    if isinstance(value, list | tuple):
        shown = [_shortened(each, longest, most) for each in value[:most]]
        return shown if len(value) <= most else [*shown, f"and {len(value) - most:,} more"]
    return value
