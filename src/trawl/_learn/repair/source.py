"""The strings in a spider's file: which of them a selector came from, and replacing some."""

from __future__ import annotations

import ast
import builtins
import difflib
import io
import itertools
import os
import re
import tokenize
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import CodeType, FrameType
from typing import NamedTuple

from ..literals import python_string

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_HOOKS_FOR_OUTPUT = ("on_start", "on_commit", "on_removed", "on_close")
# What a helper may put around the selector that it is given.
_BEFORE = re.compile(r"(?:(?:normalize-space|string)\()?")
_AFTER = re.compile(r"(?: ?\*?::text|::attr\([\w-]+\)|//?text\(\)|/@[\w-]+)?\)?")


class StringLiteral(NamedTuple):
    """A string that may be a selector. Its `number` stays the same when other strings are replaced."""

    number: int
    text: str
    line: int
    start: int  # in the file's text
    end: int
    name: str  # of the variable or the key that it is the value of
    is_constant: bool  # It stands outside any function.


class SpiderSource:
    """A file's text, which keeps its encoding and its line ends when it is patched."""

    def __init__(self, path: Path, data: bytes) -> None:
        self.path = path
        self.data = data
        self._encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        self._text = data.decode(self._encoding)
        self._lines = _LINE.findall(self._text)
        self._line_starts = [0, *itertools.accumulate(map(len, self._lines))]
        self.literals = [
            StringLiteral(number, *each) for number, each in enumerate(self._strings(ast.parse(self._text)))
        ]
        self._real_path = os.path.realpath(path)
        self._is_own: dict[str, bool] = {}
        self._origins: dict[object, StringLiteral | None] = {}

    def origin_of(self, query: str, frame: FrameType | None) -> StringLiteral | None:
        """The string that a running selector came from. `frame` is the one in which it is being run."""
        calls = []
        while frame is not None:
            if self._is_own_code(frame.f_code):
                calls.append((frame.f_code, frame.f_lasti))
            frame = frame.f_back
        key = (query, *calls)
        if key not in self._origins:
            self._origins[key] = self._nearest(query, calls)
        return self._origins[key]

    def needs_on_start(self) -> bool:
        """Whether `on_start` may prepare anything for the callbacks. If not, it may well open an output."""
        methods = [node for node in ast.walk(ast.parse(self._text)) if isinstance(node, _FUNCTIONS)]
        starts = [method for method in methods if method.name == "on_start"]
        if not starts or any(re.search(r"\b(?:global|super)\b", ast.unparse(each)) for each in starts):
            return True
        others = [method for method in methods if method.name not in _HOOKS_FOR_OUTPUT]
        # Whatever it reads or sets may be shared: an attribute, a helper, or a variable of the module.
        return not _shared_names(starts).isdisjoint({*_shared_names(others), *(each.name for each in others)})

    def patched(self, changes: Mapping[int, str]) -> bytes:
        """`changes` has the new texts, by their literals' numbers."""
        text = self._text
        for literal in sorted(
            (self.literals[number] for number in changes), key=lambda literal: -literal.start
        ):
            # A string that holds a double quote has single ones only for that reason.
            quote = '"' if '"' in literal.text else text[literal.end - 1]
            text = (
                text[: literal.start]
                + python_string(changes[literal.number], quote=quote)
                + text[literal.end :]
            )
        return text.encode(self._encoding, "backslashreplace")

    def diff(self, patched: bytes) -> str:
        new = _LINE.findall(patched.decode(self._encoding))
        name = self.path.as_posix()
        lines = difflib.unified_diff(self._lines, new, name, name, n=2)
        return "".join(
            line if line[-1] in "\r\n" else line + "\n\\ No newline at end of file\n" for line in lines
        )

    def _is_own_code(self, code: CodeType) -> bool:
        if code.co_filename not in self._is_own:
            self._is_own[code.co_filename] = os.path.realpath(code.co_filename) == self._real_path
        return self._is_own[code.co_filename]

    def _nearest(self, query: str, calls: list[tuple[CodeType, int]]) -> StringLiteral | None:
        """Equal strings are told apart by the calls that are running, the innermost first."""
        literals = [literal for literal in self.literals if _is_core_of(literal.text, query)]
        spans = [self._span_of(code, instruction) for code, instruction in calls]
        written = " ".join(self._text[start:end] for start, end in spans)
        for start, end in spans:
            if inside := [literal for literal in literals if start <= literal.start < end]:
                return inside[-1]
        for code, _ in calls:
            lines = {line for _, _, line in code.co_lines()}
            inside = [literal for literal in literals if literal.line in lines and literal.text == query]
            if inside := [literal for literal in inside if literal.name] or inside:
                return inside[0]
        constants = [literal for literal in literals if literal.is_constant]
        named = [
            literal
            for literal in constants
            if literal.name and re.search(rf"\b{re.escape(literal.name)}\b", written)
        ]
        return max(named or constants, key=lambda literal: len(literal.text), default=None)

    def _span_of(self, code: CodeType, instruction: int) -> tuple[int, int]:
        line, end_line, column, end_column = next(
            itertools.islice(code.co_positions(), instruction // 2, None)
        )
        if line is None or end_line is None or column is None or end_column is None:
            return 0, 0
        return self._offset(line, column), self._offset(end_line, end_column)

    def _offset(self, line: int, column: int) -> int:
        """Python counts a column in bytes of UTF-8."""
        return self._line_starts[line - 1] + len(
            self._lines[line - 1].encode()[:column].decode(errors="ignore")
        )

    def _strings(
        self, node: ast.AST, name: str = "", *, is_constant: bool = True
    ) -> Iterator[tuple[str, int, int, int, str, bool]]:
        """In an f-string, another kind of quote could end it, so those are left alone."""
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            start = self._offset(node.lineno, node.col_offset)
            end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
            yield node.value, node.lineno, start, end, name, is_constant
        elif not isinstance(node, ast.JoinedStr):
            is_constant &= not isinstance(node, _FUNCTIONS)
            for child, its_name in _children(node, name):
                yield from self._strings(child, its_name, is_constant=is_constant)


def _children(node: ast.AST, name: str) -> Iterator[tuple[ast.AST, str]]:
    """The parts that may hold a selector, each with the name that its value gets. A key is no selector."""
    if isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            yield value, str(key.value) if isinstance(key, ast.Constant) else name
    elif isinstance(node, ast.Subscript):
        yield node.value, name
    elif isinstance(node, ast.keyword):
        yield node.value, node.arg or name
    elif isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if node.value is not None:
            yield node.value, re.findall(r"\w+|$", ast.unparse(target))[-2]
    else:
        yield from ((child, name) for child in ast.iter_child_nodes(node))


def _shared_names(functions: Iterable[ast.AST]) -> set[str]:
    """The attributes of `self`, and the variables that are neither a function's own nor built in."""
    names = set()
    for nodes in (list(ast.walk(each)) for each in functions):
        variables = [node for node in nodes if isinstance(node, ast.Name)]
        own = {node.id for node in variables if isinstance(node.ctx, ast.Store)}
        own.update(node.arg for node in nodes if isinstance(node, ast.arg))
        names |= {node.id for node in variables} - own - set(dir(builtins))
        attributes = (node for node in nodes if isinstance(node, ast.Attribute))
        names.update(node.attr for node in attributes if ast.unparse(node.value) == "self")
    return names


def _is_core_of(text: str, query: str) -> bool:
    before, found, after = query.partition(text) if text else ("", "", "")
    return bool(found and _BEFORE.fullmatch(before) and _AFTER.fullmatch(after))
