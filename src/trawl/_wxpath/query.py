"""One XPath of an expression, compiled. `fast` runs it if it can, and elementpath otherwise."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import turbohtml
from elementpath import ElementPathError
from lxml import etree

from .._core import urls
from . import checks, fast
from .budget import Budget
from .dialect import Context, Dialect
from .errors import EvaluationError, NeedsLxmlError, fault
from .lexer import Token, spelled
from .nodes import from_item, text_of, to_python
from .page import QueriedPage, TurbohtmlPage
from .paths import is_step
from .seeds import lazily, within_time

_ELEMENTS = (etree._Element, turbohtml.Element)


class Query:
    """An XPath 3.1 that has been parsed and checked. A fault in it raises ExpressionError."""

    def __init__(
        self, expression: str, tokens: list[Token], *, descend: bool = False, has_page: bool = True
    ) -> None:
        """With `descend`, a relative path searches descendants."""
        self.source = spelled(tokens)
        self.start = start = tokens[0].start
        for at, message in checks.faults_in_tokens(tokens, has_page=has_page):
            raise fault(expression, at, message)
        try:
            tree = Dialect().parse(self.source)
        except Exception as error:  # elementpath lets plain Python errors out of odd input
            raise fault(expression, start + self._place_of(error), _syntax_message(error)) from None
        for at, message in checks.faults_in_tree(tree):
            raise fault(expression, start + at, message)
        if not has_page and _is_path(tree):
            raise fault(expression, start, "A path needs a page. Expected url('https://...') before it.")
        self._tree = _descending(tree) if descend else tree
        self._fast = fast.compiled(self._tree) if has_page else None

    def __repr__(self) -> str:
        return f"<XPath {self.source}>"

    @property
    def needs_lxml(self) -> bool:
        """Whether it cannot run on a `TurbohtmlPage`."""
        return self._fast is None or self._fast.needs_lxml

    @property
    def gives_elements(self) -> bool:
        """Whether it is known to give elements and nothing else."""
        return self._fast is not None and self._fast.kind == "element"

    def _place_of(self, error: Exception) -> int:
        token = getattr(error, "token", None)
        return 0 if token is None else len(self.source) if token.symbol == "(end)" else int(token.span[0])

    def values(self, page: QueriedPage, contexts: list[Any]) -> list[Any]:
        """What it gives on each of `contexts`, as Python values."""
        page.budget = Budget()
        with self._evaluating():
            if (found := self._quickly(page, contexts)) is not None:
                return found
            return [to_python(item) for item in self._by_elementpath(page, contexts)]

    def strings(self, page: QueriedPage, contexts: list[Any]) -> list[str]:
        return [each if type(each) is str else self._string(each) for each in self.values(page, contexts)]

    def choose(self, page: QueriedPage, contexts: list[Any]) -> list[Any]:
        """What it gives, as contexts for another query."""
        page.budget = Budget()
        with self._evaluating():
            if self.gives_elements and (found := self._quickly(page, contexts)) is not None:
                return found
            return [from_item(item) for item in self._by_elementpath(page, contexts)]

    def seeds(self) -> Iterator[str]:
        """The strings that it gives with no page, one at a time. An empty one lets other tasks run."""
        with self._evaluating():
            items = lazily(self._tree, Context(None, "", Budget()))
            yield from within_time("" if item is None else self._string(to_python(item)) for item in items)

    def _quickly(self, page: QueriedPage, contexts: list[Any]) -> list[Any] | None:
        if self._fast is None or not all(isinstance(each, _ELEMENTS) for each in contexts):
            return None
        try:
            return [value for each in contexts for value in self._fast.run(page, each)]
        except (fast.UnsureError, etree.XPathError, ValueError):
            return None

    def _by_elementpath(self, page: QueriedPage, contexts: list[Any]) -> Iterator[Any]:
        if isinstance(page, TurbohtmlPage):
            raise NeedsLxmlError
        for each in contexts:
            yield from self._tree.select(Context(page, each, page.budget))

    def _string(self, value: Any) -> str:
        if isinstance(value, dict | list):
            raise EvaluationError(f"{self._named} gave a map or an array, where url() needs strings.")
        return text_of(value) if isinstance(value, _ELEMENTS) else str(value)

    @property
    def _named(self) -> str:
        return f"The XPath {' '.join(urls.masked(self.source).split()):.80}"

    @contextlib.contextmanager
    def _evaluating(self) -> Iterator[None]:
        try:
            yield
        except NeedsLxmlError:
            raise
        except RecursionError:
            raise EvaluationError(f"{self._named} failed. It recurses too deeply.") from None
        except Exception as error:
            raise EvaluationError(f"{self._named} failed. {_sentence(error)}") from None


def _sentence(error: Exception) -> str:
    text = str(error.message if isinstance(error, ElementPathError) else error).rstrip(".") or repr(error)
    code = f" ({error.code})" if isinstance(error, ElementPathError) and error.code else ""
    return f"{text[0].upper()}{urls.masked(text)[1:200]}{code}."


def _syntax_message(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return f"Operators and steps may be chained at most {checks.MAX_HEIGHT} deep."
    token = getattr(error, "token", None)
    if token is not None and token.symbol == "(end)":
        return "The XPath ends too soon. Expected a step or a value."
    if isinstance(error, ElementPathError) and error.message.startswith("unexpected"):
        found = error.message.removeprefix("unexpected ")
        return f"Expected a step or a value, or an operator between two of them, not the {found}."
    return _sentence(error)


def _descending(token: Any) -> Any:
    """`a/@href | b/@href` becomes `.//a/@href | .//b/@href`. Arguments and predicates stay as they are."""
    symbol = token.symbol
    if is_step(token):
        path = token.parser.symbol_table["//"](token.parser)
        path[:] = token.parser.symbol_table["."](token.parser), token
        return path
    if symbol in ("/", "//") and len(token) == 2 and token[0].symbol == ".":
        return _descending(token[1]) if symbol == "/" and is_step(token[1]) else token
    if symbol in ("|", "union") or (symbol == "(" and len(token) == 1):
        token[:] = [_descending(each) for each in token]
    elif symbol == ",":
        link = token
        while link[0].symbol == ",":
            link[1], link = _descending(link[1]), link[0]
        link[:] = [_descending(each) for each in link]
    elif symbol in ("/", "//", "[", "!") and len(token) == 2 and token.label != "array":
        token[0] = _descending(token[0])
    return token


def _is_path(token: Any) -> bool:
    while token.symbol in ("/", "//", "!") and len(token) == 2:
        token = token[0]
    return token.symbol in ("/", "//") or is_step(token)
