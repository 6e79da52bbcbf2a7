"""Writing a spider's code. Every text from a page or a user goes in through `python_string`."""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Iterator, Mapping, Sequence

import attrs

from ..._core import urls
from ..literals import python_string
from .data_paths import DataPath, Source
from .fields import Choice, Extractor, OfData
from .listings import DataRows, Rows

_INDENT = "    "
_WIDTH = 88
_TAKEN = frozenset({"self", "response", "row", "each", "trawl", "html", "jmespath", *dir(builtins)})


@attrs.frozen(kw_only=True)
class Plan:
    """All that has been learnt."""

    name: str
    start_urls: Sequence[str]
    items: Mapping[str, Choice] | Rows | DataRows  # the first is for a detail page
    links: str | None = None  # a selector for the listing's links to detail pages
    has_pages: bool = False
    pager: str | None = None  # If the listing has pages and this is None, `next_page` finds them.
    browser: Mapping[str, str | bool] | None = None  # the arguments of a `BrowserSession`


def write_spider(plan: Plan) -> str:
    body = _ItemCode()
    parse_item = body.lines(plan.items)
    domains = dict.fromkeys(urls.hostname(urls.site_of(url)) for url in plan.start_urls)
    lines = [
        f"name = {python_string(plan.name)}",
        *_tuple("start_urls", plan.start_urls),
        *_tuple("allowed_domains", list(domains)),
        *_sessions(plan.browser),
        "",
        "def parse(self, response):",
        *_indented(_parse(plan)),
        "",
        "def parse_item(self, response):",
        *_indented(parse_item),
    ]
    imports = ["import html", ""] if "html" in body.modules else []
    imports += ["import jmespath"] if "jmespath" in body.modules else []
    head = [*imports, "import trawl", "", "", f"class {_class_name(plan.name)}(trawl.Spider):"]
    return "\n".join([*head, *_indented(lines), ""])


def _parse(plan: Plan) -> Iterator[str]:
    if plan.links is None:
        yield "yield from self.parse_item(response)"
    else:
        yield f"yield response.follow_all({python_string(plan.links)}, self.parse_item)"
    if plan.pager is not None:
        yield f"yield response.follow_all({python_string(plan.pager)})"
    elif plan.has_pages:
        yield "yield response.follow(response.next_page())"


def _sessions(browser: Mapping[str, str | bool] | None) -> Iterator[str]:
    if browser is not None:
        given = (
            f"{name}={python_string(each) if isinstance(each, str) else each}"
            for name, each in browser.items()
        )
        yield f"sessions = trawl.SessionManager(default=trawl.BrowserSession({', '.join(given)}))"


def _tuple(name: str, texts: Sequence[str]) -> list[str]:
    line = f"{name} = ({python_string(texts[0])},)"
    if len(texts) == 1 and len(_INDENT + line) <= _WIDTH:
        return [line]
    return [f"{name} = (", *(f"{_INDENT}{python_string(text)}," for text in texts), ")"]


def _class_name(name: str) -> str:
    joined = "".join(word.capitalize() for word in re.findall(r"[A-Za-z0-9]+", name))
    is_usable = joined.isidentifier() and not keyword.iskeyword(joined) and joined not in _TAKEN
    return joined if is_usable else f"Site{joined}"


def _indented(lines: Iterator[str] | Sequence[str]) -> list[str]:
    return [_INDENT + line if line else line for line in lines]


class _ItemCode:
    """The body of `parse_item`, with the variables and the modules that it needs."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._variables: dict[str, str] = {}  # by their expressions

    def lines(self, items: Mapping[str, Choice] | Rows | DataRows) -> list[str]:
        if isinstance(items, DataRows):
            self.modules.add("jmespath")
            rows = f"jmespath.search({python_string(items.expression)}, {self._source(items.source)}) or []"
            entries = {name: self._of_data(path, "row", is_dict=False) for name, path in items.fields.items()}
            return [*self._assignments(), f"for row in {rows}:", *_indented(_item(entries))]
        if isinstance(items, Rows):
            entries = {name: self._field(name, choice, "row") for name, choice in items.fields.items()}
            loop = f"for row in response.css({python_string(items.path.css())}):"
            return [loop, *_indented([*self._assignments(), *_item(entries)])]
        entries = {name: self._field(name, choice, "response") for name, choice in items.items()}
        return [*self._assignments(), *_item({"url": "response.url", **entries})]

    def _assignments(self) -> list[str]:
        return [f"{name} = {expression}" for expression, name in self._variables.items()]

    def _field(self, name: str, choice: Choice, scope: str) -> str:
        return " or ".join(self._expression(name, each, scope) for each in choice.extractors)

    def _expression(self, name: str, extractor: Extractor, scope: str) -> str:
        if isinstance(extractor, OfData):
            is_dict = extractor.source.method == "structured_data"
            return self._of_data(extractor.path, self._source(extractor.source), is_dict=is_dict)
        css, reading = extractor.path.css(), extractor.reading
        if reading.kind == "joined":
            return f'" ".join({scope}.css({python_string(css + " ::text")}).re(r"\\S+"))'
        if reading.kind == "whole":
            found = f'{scope}.css({python_string(css)}).xpath("normalize-space()")'
        else:
            ending = "::text" if reading.kind == "own" else f"::attr({reading.attribute})"
            found = f"{scope}.css({python_string(css + ending)})"
        if reading.pattern:
            return (
                f"{found}.{'re' if reading.many else 're_first'}({python_string(reading.pattern, raw=True)})"
            )
        if reading.kind != "link":
            return f"{found}.{'getall' if reading.many else 'get'}()"
        if reading.many:
            return f"[response.urljoin(each) for each in {found}.getall()]"
        link = self._variable(name, f"{found}.get()")
        return f"{link} and response.urljoin({link})"

    def _source(self, source: Source) -> str:
        call = f"response.{source.method}({python_string(source.name)})"
        if source.method == "script_data":
            return self._variable("state", call)
        return self._variable(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", source.name), f"next(iter({call}), {{}})")

    def _of_data(self, path: DataPath, data: str, *, is_dict: bool) -> str:
        key = path.expression.removesuffix("[]")
        if is_dict and key.isidentifier():
            found = f"{data}.get({python_string(key)})"
        else:
            self.modules.add("jmespath")
            found = f"jmespath.search({python_string(path.expression)}, {data})"
        if not path.unescapes:
            return found
        self.modules.add("html")
        if "[]" in path.expression:
            return f"[html.unescape(each) for each in {found} or []]"
        return f'html.unescape({found} or "")'

    def _variable(self, wanted: str, expression: str) -> str:
        name = re.sub(r"[^a-z0-9]+", "_", wanted.lower()).strip("_")
        if not name.isidentifier() or keyword.iskeyword(name) or name in _TAKEN or len(name) < 2:
            name = "value"
        names = (name if number == 1 else f"{name}_{number}" for number in range(1, len(self._variables) + 2))
        free = next(each for each in names if each not in self._variables.values())
        return self._variables.setdefault(expression, free)


def _item(entries: Mapping[str, str]) -> list[str]:
    return ["yield {", *(f"{_INDENT}{python_string(name)}: {code}," for name, code in entries.items()), "}"]
