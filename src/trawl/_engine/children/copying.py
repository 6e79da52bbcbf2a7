"""Making a copy of a handler in the parent, and rebuilding it in a child."""

from __future__ import annotations

import importlib.abc
import importlib.machinery
import io
import os
import pickle
import sys
import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from ..._core.errors import ConfigError
from ..._fetch.trust import TrustedOrigins
from ..._handler.extension import Extension, has_hook
from ..._handler.handler import Handler
from ..._handler.source import package_of
from ..._http.session import Session, SessionManager
from .logs import logger_levels
from .main_guard import LOADING, UnguardedScriptError

# The name under which a child runs the main script, so that the script's guard is false. Python's
# multiprocessing uses the same one.
MAIN_IN_CHILD = "__mp_main__"


@attrs.frozen
class RunSettings:
    """What a child needs to know about a run, beside its handler."""

    origins: TrustedOrigins
    rendering_sessions: frozenset[str]
    keeps_items: bool  # A stream needs the items as they were yielded, and not only their JSON.


@attrs.frozen
class HandlerCopy:
    """A pickled handler, and what a new process needs in order to unpickle it."""

    kind: str  # names the crawl in messages
    pickled: bytes
    callback_timeout: float | None
    module_files: dict[str, str]  # for the modules that a child may not find by their names
    main_package: str | None
    search_path: list[str]
    arguments: list[str]
    log_levels: dict[str, int]


def copy_of(handler: Handler) -> HandlerCopy:
    """Raises ConfigError if the handler cannot be pickled."""
    spec, file = handler.spec, io.BytesIO()
    pickler = _HandlerPickler(file)
    try:
        pickler.dump(handler)
    except Exception as error:
        raise ConfigError(
            f"With processes or callback_timeout, {spec.kind} is copied to a child process, but "
            f"{_unpicklable_part(handler)} cannot be pickled ({type(error).__name__}: {error}). Define "
            "classes and functions at the top level of a module. Leave out connections, locks and files "
            "in __getstate__."
        ) from None
    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in pickler.modules}
    return HandlerCopy(
        spec.kind,
        file.getvalue(),
        spec.config.callback_timeout,
        {name: os.path.abspath(path) for name, path in files.items() if path and os.path.isfile(path)},
        getattr(sys.modules["__main__"], "__package__", None),
        list(sys.path),
        list(sys.argv),
        logger_levels(),
    )


class _HandlerPickler(pickle.Pickler):
    """Leaves out what only the parent uses, and notes the modules that the pickle refers to."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.modules = {"__main__"}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, SessionManager | Session):
            return _nothing, ()
        if isinstance(value, Extension) and not has_hook(value, "on_scraped_item"):
            return Extension, ()  # Its hooks run in the parent, and it may well hold a lock or a connection.
        if isinstance(value, types.MappingProxyType):
            return _read_only, (dict(value),)
        if isinstance(value, type | types.FunctionType):
            self.modules.add(value.__module__)
        return NotImplemented


def _nothing() -> None:
    return None


def _read_only(values: dict[Any, Any]) -> types.MappingProxyType[Any, Any]:
    return types.MappingProxyType(values)


def _unpicklable_part(handler: Handler) -> str:
    """Name the outermost of the user's attributes that cannot be pickled, or else the user's class."""
    value: Any = handler
    visited = {id(value)}
    while True:
        is_users = type(value).__module__.partition(".")[0] not in ("trawl", "builtins")
        is_users = is_users or any(each.__name__ == "Spider" for each in type(value).__mro__)
        if not _can_pickle(type(value)):
            return f"the class {type(value).__qualname__}"
        parts = _parts(value)
        faulty = [name for name, part in parts.items() if id(part) not in visited and not _can_pickle(part)]
        if not faulty:
            return f"a {type(value).__name__} in it"
        if is_users:
            return f"the attribute {faulty[0]} of {type(value).__name__}"
        value = parts[faulty[0]]
        visited.add(id(value))


def _parts(value: Any) -> dict[Any, Any]:
    try:
        state = value if isinstance(value, dict | list | tuple) else value.__getstate__()
    except Exception:
        return {}
    if isinstance(state, list | tuple):
        return dict(enumerate(state))
    return state if isinstance(state, dict) else {}


def _can_pickle(value: object) -> bool:
    try:
        _HandlerPickler(io.BytesIO()).dump(value)
    except Exception:
        return False
    return True


class HandlerLoader(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Rebuilds handlers in a child. It is also the last resort of `import` there.

    It finds the modules that the parent loaded from a path, such as the file of `trawl run`. The parent's
    main script is run only if something in it is needed.
    """

    def __init__(self, first: HandlerCopy) -> None:
        self._files = dict(first.module_files)
        sys.argv[:] = first.arguments
        sys.meta_path.append(self)
        self._main = sys.modules["__main__"] = types.ModuleType("__main__")
        self._main.__package__ = first.main_package
        if "__main__" in self._files:
            vars(self._main)["__getattr__"] = self._attribute_of_main

    def load(self, copy: HandlerCopy) -> Handler:
        """Raises ConfigError if that is not possible."""
        self._files.update(copy.module_files)
        sys.path[:] = copy.search_path
        start = f"With processes or callback_timeout, a child process must rebuild {copy.kind}"
        try:
            handler: Handler = pickle.loads(copy.pickled)
        except BaseException as error:
            if BaseExceptionGroup("", [error]).subgroup(UnguardedScriptError):
                raise ConfigError(
                    f"{start}, so it imports the file that defines it. That file starts a crawl when it is "
                    'imported. Put the lines that start the crawl under `if __name__ == "__main__":`.'
                ) from None
            raise ConfigError(
                f"{start}, and could not ({type(error).__name__}: {error}). Define its classes at the top "
                'level of a file, and not under `if __name__ == "__main__":`, in a notebook or at a prompt.'
            ) from None
        os.environ.pop(LOADING, None)
        return handler

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(name, self) if name in self._files else None

    def exec_module(self, module: types.ModuleType) -> None:
        file = self._files[module.__name__]
        # A spider's file that is run by its path may import from its own package.
        module.__package__ = module.__package__ or package_of(Path(file).parent)[1]
        module.__spec__ = None
        _execute(module, file)

    def _attribute_of_main(self, name: str) -> Any:
        if name.startswith("__"):  # Libraries look for these in every module.
            raise AttributeError(name)
        main = sys.modules[MAIN_IN_CHILD] = self._main
        del vars(main)["__getattr__"]
        main.__name__ = MAIN_IN_CHILD
        _execute(main, self._files["__main__"])
        main.__name__ = "__main__"
        _move_to_main(main)
        return getattr(main, name)


def _execute(module: types.ModuleType, file: str) -> None:
    module.__file__ = file
    exec(compile(Path(file).read_bytes(), file, "exec", dont_inherit=True), vars(module))


def _move_to_main(namespace: object) -> None:
    """Give the script's classes the module name that they have in the parent.

    Items and cb_kwargs refer to their classes by that name.
    """
    for value in list(vars(namespace).values()):
        if isinstance(value, type | types.FunctionType) and value.__module__ == MAIN_IN_CHILD:
            value.__module__ = "__main__"
            _move_to_main(value)
