"""The pages and values that a user gives."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from ..._core import urls
from ..._core.errors import ConfigError, TrawlError
from ..values import single_spaced

Value: TypeAlias = str | list[str]

MOST_EXAMPLES = 10
_MOST_FIELDS = 50


class LearningError(TrawlError):
    """The pages do not bear the examples out."""


class Example(NamedTuple):
    """One item, and the page that it is on."""

    url: str
    fields: dict[str, Value]


def example_of(url: object, fields: Mapping[str, Any]) -> Example:
    """A field that is empty says nothing, and is left out."""
    checked = {name: value for name, given in fields.items() if (value := _value(name, given))}
    if not checked:
        raise ConfigError(f'The example for {urls.shown(str(url))} has no value, such as title="Assam".')
    if len(checked) > _MOST_FIELDS:
        raise ConfigError(f"An example may have {_MOST_FIELDS} fields, and one has {len(checked):,}.")
    return Example(urls.absolute(url), checked)


def examples_in(items: Iterable[Mapping[str, Any]]) -> list[Example]:
    """Each item has its page under "url"."""
    examples = []
    for number, item in enumerate(items, 1):
        key = next((name for name in item if name.strip().lower() == "url"), None)
        if key is None:
            raise ConfigError(f'Example {number} has no "url" to say which page it is on.')
        examples.append(example_of(item[key], {name: item[name] for name in item if name != key}))
    if not 0 < len(examples) <= MOST_EXAMPLES:
        raise ConfigError(f"Give from 1 to {MOST_EXAMPLES} examples. Two or three are usually enough.")
    return examples


def texts_of(value: Value | None) -> list[str]:
    return [] if value is None else [value] if isinstance(value, str) else value


def _value(name: str, given: Any) -> Value:
    if isinstance(given, list):
        return [text for each in given if (text := _text(name, each))]
    return _text(name, given)


def _text(name: str, given: Any) -> str:
    if isinstance(given, bool | dict | list):
        raise ConfigError(f"The field {name!r} must be a text as the page has it, or a list of such texts.")
    return "" if given is None else single_spaced(str(given))
