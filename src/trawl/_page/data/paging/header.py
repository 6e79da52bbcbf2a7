"""The Link header of RFC 8288."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...._core import urls

_QUOTED = r'"(?:[^"\\]|\\.)*+"?'
_LINK = re.compile(rf'<([^<>]*+)>((?:[^",<]++|{_QUOTED})*+)')
_PARAMETER = re.compile(rf';\s*+([^\s=;"]++)\s*+(?:=\s*+({_QUOTED}|[^\s;]*+))?')


def next_in_header(values: list[str], base: str) -> Iterator[str]:
    for value in values:
        for target, written in _LINK.findall(urls.from_header(value)):
            # Of a repeated parameter, the first counts.
            parameters = {name.lower(): text for name, text in reversed(_PARAMETER.findall(written))}
            relations = parameters.get("rel", "").strip('"').lower().split()
            # With an anchor, the link is from another resource.
            if "next" in relations and "anchor" not in parameters and (url := urls.resolve(target, base)):
                yield url
