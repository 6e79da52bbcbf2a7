"""A digest of a user's code, which shows whether a resume would mix the items of two versions.

It covers a spider's or an extension's classes, and whatever they use from their own file and from the
project's other modules. It is made from syntax trees, so comments, docstrings and layout do not count.
Nor does the password in a URL, which may change between two runs.
"""

from __future__ import annotations

import ast
import functools
import hashlib
import importlib.util
import inspect
import linecache
import sys
import sysconfig
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

from .._core import urls

# Settings and sessions may change between the runs of one crawl. An extension counts by its own class.
_NOT_CODE = frozenset({"config", "sessions", "extensions"})
# In Python 3.11, `ast.parse` can raise SystemError when two threads are in it at once.
_PARSING = threading.Lock()
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def file_of(kind: type) -> str | None:
    """The file that defines a class, or the name of its notebook cell."""
    module = sys.modules.get(kind.__module__)
    cells = (method.__code__.co_filename for method in vars(kind).values() if inspect.isfunction(method))
    return getattr(module, "__file__", None) or next(cells, None)


def package_of(folder: Path) -> tuple[Path, str]:
    """A folder's name as a package, with the folder from which that can be imported."""
    folder = folder.resolve()
    top = next((each for each in folder.parents if not (each / "__init__.py").exists()), folder)
    return top, ".".join(folder.relative_to(top).parts)


def code_digest(classes: Iterable[type]) -> str:
    """This reads files, so it blocks."""
    texts: set[str] = set()
    with _PARSING:
        for given in classes:
            code = _Code(given.__module__.partition(".")[0])
            for kind in given.__mro__:
                if not _is_trawls(kind.__module__) and (file := file_of(kind)) is not None:
                    code.add_class(kind, file)
            texts |= code.texts
    return hashlib.sha256("\n".join(sorted(texts)).encode(errors="replace")).hexdigest()[:32]


class _Code:
    """Gathers the text of definitions, and of all that they refer to."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._visited: set[tuple[str, str]] = set()
        self.texts: set[str] = set()

    def add_class(self, kind: type, file: str) -> None:
        self._visited.add((file, kind.__name__))
        classes = [node for node in _classes(_source(file)) if node.name == kind.__name__]
        # Functions may each define a class of one name, and only the lines of its methods tell which it is.
        lines = [each.__code__.co_firstlineno for each in vars(kind).values() if inspect.isfunction(each)]
        own = [
            node for node in classes if any(node.lineno <= line <= (node.end_lineno or 0) for line in lines)
        ]
        for node in own or classes:
            for statement in node.body:
                if not _NOT_CODE.intersection(_names_bound_by(statement)):
                    self._add(statement, sys.modules.get(kind.__module__), file, f"{kind.__name__}: ")

    def _add(self, node: ast.stmt, module: ModuleType | None, file: str, prefix: str = "") -> None:
        self.texts.add(prefix + ast.unparse(node))
        inner = list(ast.walk(node))
        names = [each for each in inner if isinstance(each, ast.Name)]
        local = {each.id for each in names if isinstance(each.ctx, ast.Store)}
        local.update(each.arg for each in inner if isinstance(each, ast.arg))
        attributes = {each.attr for each in inner if isinstance(each, ast.Attribute)}
        for name in {each.id for each in names} - local:
            self._add_name(name, module, file)
            self._add_members(getattr(module, "__dict__", {}).get(name), attributes)

    def _add_name(self, name: str, module: ModuleType | None, file: str) -> None:
        if (file, name) in self._visited:
            return
        self._visited.add((file, name))
        for statement in _top_level(_source(file)).get(name, ()):
            if isinstance(statement, ast.ImportFrom):
                written = "." * statement.level + (statement.module or "")
                origin = sys.modules.get(
                    importlib.util.resolve_name(written, getattr(module, "__package__", ""))
                )
                self._add_members(
                    origin, {each.name for each in statement.names if name == (each.asname or each.name)}
                )
            elif not isinstance(statement, ast.Import):
                self._add(statement, module, file)

    def _add_members(self, module: object, names: set[str]) -> None:
        if isinstance(module, ModuleType) and (file := self._own_file(module)) is not None:
            for name in names:
                self._add_name(name, module, file)
                if getattr(inner := vars(module).get(name), "__name__", "").startswith(f"{module.__name__}."):
                    self._add_members(inner, names)

    def _own_file(self, module: ModuleType) -> str | None:
        """The module's file, if it is part of the project and not a library."""
        file: str = getattr(module, "__file__", None) or ""
        is_spiders_package = module.__name__.partition(".")[0] == self._package
        return file if file.endswith(".py") and (is_spiders_package or not is_library(module)) else None


def is_library(module: ModuleType) -> bool:
    file: str = getattr(module, "__file__", None) or ""
    is_installed = "site-packages" in file or "dist-packages" in file
    return (
        not file
        or is_installed
        or file.startswith(sysconfig.get_path("stdlib"))
        or _is_trawls(module.__name__)
    )


def _is_trawls(module_name: str) -> bool:
    return module_name.partition(".")[0] in ("trawl", "builtins", "typing", "abc")


def _source(file: str) -> str:
    linecache.checkcache(file)
    return "".join(linecache.getlines(file))


@functools.lru_cache(64)
def _parsed(source: str) -> ast.Module:
    try:
        tree = ast.parse(source)
    except SyntaxError:  # The file is being edited, and is no longer what was imported.
        return ast.Module([], [])
    for node in ast.walk(tree):
        if isinstance(node, _DEFINITIONS) and ast.get_docstring(node) is not None:
            del node.body[0]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = urls.without_passwords(node.value)
    return tree


@functools.lru_cache(64)
def _classes(source: str) -> list[ast.ClassDef]:
    return [node for node in ast.walk(_parsed(source)) if isinstance(node, ast.ClassDef)]


@functools.lru_cache(64)
def _top_level(source: str) -> dict[str, list[ast.stmt]]:
    """For each of a module's names, the statements that bind it."""
    found: dict[str, list[ast.stmt]] = {}
    for statement in _parsed(source).body:
        for name in _names_bound_by(statement):
            found.setdefault(name, []).append(statement)
    return found


def _names_bound_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, _DEFINITIONS):
        yield node.name
    elif isinstance(node, ast.alias):
        yield (node.asname or node.name).partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    else:
        for child in ast.iter_child_nodes(node):
            yield from _names_bound_by(child)
