"""Telling when a spider has its own use for a name that `Spider` defines.

`count`, `logger`, `fetch` and `on_commit` are ordinary words, and a spider that uses one for its own data or
its own method must work as if `Spider` did not have it.
"""

from __future__ import annotations

import dis
import inspect
import weakref
from collections.abc import Iterator
from types import CodeType
from typing import Any, TypeVar, cast

T = TypeVar("T")


class _Fallback:
    """A member of a base class that gives way to any other use of its name.

    A subclass or an instance overrides any member. This one also gives way to a mixin that is listed later,
    to a dataclass field, and to code such as `getattr(self, "count", 10)` that expects the name to be unset.
    """

    def __init__(self, member: Any) -> None:
        self._member = member
        self._is_probed = weakref.WeakKeyDictionary[type, bool]()
        self.__doc__ = member.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner, self._name = owner, name

    def __get__(self, instance: object, kind: type) -> Any:
        name, bases = self._name, kind.__mro__
        for base in bases[bases.index(self._owner) + 1 :]:
            if name in vars(base):
                return getattr(super(self._owner, kind if instance is None else instance), name)
        if kind not in self._is_probed:
            self._is_probed[kind] = any(_probes(code, name) for code in _code_of(kind))
        if self._is_probed[kind] or (instance is None and name in kind.__annotations__):
            raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")
        return self._member.__get__(instance, kind)


def fallback(member: T) -> T:
    """Decorate a method or a property whose name a subclass may be using for something else."""
    return cast(T, _Fallback(member))


def is_commit_hook(spider: Any) -> bool:
    """Whether a spider's `on_commit` is the hook, and not, say, the callback for a repository's commits."""
    method = spider.on_commit
    try:
        (parameter,) = inspect.signature(method).bind([]).arguments
    except (TypeError, ValueError):
        return False
    if parameter == "response" or inspect.isgeneratorfunction(method) or inspect.isasyncgenfunction(method):
        return False
    # Only trawl calls the hook, while a callback or a helper is named somewhere in the spider's own code.
    return parameter == "items" or not any(
        "on_commit" in code.co_names + code.co_consts for code in _code_of(type(spider), but="on_commit")
    )


def _probes(code: CodeType, name: str) -> bool:
    """Whether the code calls `getattr(self, name, ...)` or `hasattr(self, name)`."""
    if name not in code.co_consts:
        return False
    loaded = [each.argval for each in dis.get_instructions(code) if each.opname.startswith("LOAD_")]
    return any(
        function in ("getattr", "hasattr") and (target, attribute) == ("self", name)
        for function, target, attribute in zip(loaded, loaded[1:], loaded[2:], strict=False)
    )


def _code_of(kind: type, but: str = "") -> Iterator[CodeType]:
    """The code of the methods that a class has from outside trawl, and of the functions within those."""
    pending = []
    for base in kind.__mro__:
        for name, member in vars(base).items() if not base.__module__.startswith("trawl._") else ():
            function = member.fget if isinstance(member, property) else member
            if name != but and inspect.isfunction(function):
                pending.append(getattr(inspect.unwrap(function), "__code__", function.__code__))
    while pending:
        yield (code := pending.pop())
        pending += [each for each in code.co_consts if isinstance(each, CodeType)]
