"""The two ways in which an expression goes wrong: as it is read, and as it runs."""

from __future__ import annotations

from .._core import urls
from .._core.errors import TrawlError

_AROUND = 50


class ExpressionError(SyntaxError, TrawlError):
    """An expression cannot be run. `lineno` and `offset`, which count from 1, point at the fault."""

    def __str__(self) -> str:
        if self.text is None or self.offset is None:
            return str(self.msg)
        skipped = max(0, self.offset - 1 - _AROUND)
        line = self.text[skipped : self.offset + _AROUND].replace("\t", " ")
        place = f"Column {self.offset}" if self.lineno == 1 else f"Line {self.lineno}, column {self.offset}"
        return f"{place} of the expression: {self.msg}\n    {line}\n    {'^':>{self.offset - skipped}}"


class EvaluationError(TrawlError):
    """An XPath failed on the data that it was given."""


def fault(expression: str, at: int, message: str) -> ExpressionError:
    start = expression.rfind("\n", 0, at) + 1
    line = urls.masked(expression[start:].partition("\n")[0])
    place = ("<expression>", expression.count("\n", 0, at) + 1, at - start + 1, line)
    return ExpressionError(urls.masked(message), place)


class NeedsLxmlError(Exception):
    """The XPath cannot run on turbohtml's tree."""
