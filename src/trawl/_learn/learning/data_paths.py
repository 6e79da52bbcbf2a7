"""Values in a page's JSON-LD and script state, and the JMESPath expressions that give them."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

import jmespath

from ..._page.data.json_ld import read_json_ld, types_of
from ..._page.data.scripts import next_js
from ..._page.response import Response
from ..selectors.names import Hints, is_generated
from ..selectors.paths import is_plain_name
from ..values import folded
from .examples import Value

Keys: TypeAlias = tuple[str | int, ...]

_ASSIGNED = re.compile(r"(?<![\w$])([A-Za-z_$][\w$]{2,})[\"'\]]{0,2}\s*=\s*(?:[{\[]|JSON\.parse)")
_MOST_NAMES = 20
_DEEPEST = 20
_MOST_PLACES = 6


class Source(NamedTuple):
    """A call that gives some of a page's data."""

    method: Literal["structured_data", "script_data"]
    name: str

    def read(self, response: Response) -> Any:
        if self.method == "script_data":
            return response.script_data(self.name)
        return next(iter(response.structured_data(self.name)), {})


class DataPath(NamedTuple):
    """An expression on a source's data."""

    expression: str
    unescapes: bool = False  # The site has written HTML's entities into its JSON.

    def value(self, data: Any) -> Value | None:
        found = jmespath.search(self.expression, data)
        if not isinstance(found, list):
            return self._text(found)
        return [self._text(each) or "" for each in found]

    def _text(self, found: Any) -> str | None:
        if found is None or isinstance(found, dict | list):
            return None
        return html.unescape(str(found)) if self.unescapes else str(found)


def sources_of(response: Response) -> list[Source]:
    types = (name for item in read_json_ld(response.document).items for name in sorted(types_of(item)))
    sources = [Source("structured_data", name) for name in types if is_plain_name(name)]
    names = response.css("script[id][type*=json]::attr(id)").getall()
    for program in response.css("script:not([type*=json])::text").getall():
        # Whole libraries are inlined too, and they assign to thousands of names.
        names += [next_js.PROPS] if "__next_f" in program else _ASSIGNED.findall(program)[:3]
    sources += [
        Source("script_data", name) for name in list(dict.fromkeys(filter(None, names)))[:_MOST_NAMES]
    ]
    return list(dict.fromkeys(sources))


def places_of(text: str, data: Any) -> list[Keys]:
    """Where the data has this text, the nearest to the top first."""
    key = folded(text)
    found = [keys for keys, leaf in _leaves(data, ()) if key in (folded(leaf), folded(html.unescape(leaf)))]
    return sorted(found, key=len)[:_MOST_PLACES]


def _leaves(data: Any, keys: Keys) -> Iterator[tuple[Keys, str]]:
    if isinstance(data, str | int | float):
        yield keys, str(data)
    elif isinstance(data, dict | list) and len(keys) < _DEEPEST:
        for key, inner in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _leaves(inner, (*keys, key))


def data_paths(keys: Keys, hints: Hints, *, many: bool) -> Iterator[tuple[DataPath, float]]:
    """The expressions that lead to this place, each with its cost."""
    names = [key for key in keys if isinstance(key, str)]
    places = [at for at, key in enumerate(keys) if isinstance(key, int)]
    cost = 0.2 * len(names) + 4 * sum(map(is_generated, names)) + 1.5 * (not any(map(hints.suit, names[-2:])))
    # For a list, the last few indexes give way to "each".
    choices = [places[-count:] for count in range(1, len(places) + 1)] if many else [[]]
    for spread in choices:
        fixed = sum(0.3 if keys[at] == 0 else 3.0 for at in places if at not in spread)
        if expression := expression_for(keys, spread):
            yield DataPath(expression), cost + fixed
            yield DataPath(expression, unescapes=True), cost + fixed + 0.5


def expression_for(keys: Keys, spread: list[int]) -> str:
    parts = []
    for at, key in enumerate(keys):
        if isinstance(key, int):
            parts.append("[]" if at in spread else f"[{key}]")
        else:
            parts.append("." + (key if re.fullmatch(r"[A-Za-z_]\w*", key, re.A) else json.dumps(key)))
    return "".join(parts).removeprefix(".")
