"""Finding a spider's class, in a file or by its name in the project."""

from __future__ import annotations

import difflib
import importlib
import importlib.util
import os
import re
import sys
import traceback
import types
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast

from .._core.errors import ConfigError
from .._handler.source import package_of
from .._spider.spider import Spider
from .project import Project

_MODULE = "trawl_spider"
_RELATIVE_IMPORT = re.compile(rb"^[ \t]*from[ \t]+\.", re.MULTILINE)
# A class that has none of these can only be a base for others.
_WAYS_TO_START = ("start_urls", "start_requests", "sitemap_urls", "__init__")


class FoundSpider(NamedTuple):
    """A spider's class, and the file that defines it."""

    kind: type[Spider]
    path: Path


def find_spider(reference: str, project: Project) -> FoundSpider:
    """`reference` is a file, a file with `:CLASS`, or the name of one of the project's spiders."""
    file, _, wanted = reference.rpartition(":") if ".py:" in reference else (reference, "", "")
    if project.spiders is None or file.endswith(".py") or os.path.isfile(file):
        return FoundSpider(_class_in_file(Path(file), wanted), Path(file))
    spiders, problems = project_spiders(project)
    found = [each for each in spiders if each.kind.name == reference]
    if len(found) == 1:
        return found[0]
    if found:
        places = " and ".join(f"{each.path}:{each.kind.__name__}" for each in found)
        raise ConfigError(f"{places} are both named {reference!r}. Rename one, or run it by that path.")
    close = difflib.get_close_matches(reference, [each.kind.name for each in spiders], n=1)
    hint = f"Did you mean {close[0]!r}?" if close else "trawl list shows those that it has."
    raise ConfigError("\n".join([f"The project has no spider named {reference!r}. {hint}", *problems]))


def project_spiders(project: Project) -> tuple[list[FoundSpider], list[str]]:
    """The spiders in order of name, and a message for each file that could not be loaded."""
    found, problems = [], []
    for name, path in _modules_of(project):
        try:
            module = importlib.import_module(name)
        except (Exception, SystemExit) as error:  # One broken file must not stop the other spiders' nights.
            problems.append(f"{path} could not be loaded. {described(error, path)}")
        else:
            found += [FoundSpider(kind, path) for kind in _classes(module) if kind.__module__ == name]
    bases = {base for each in found for base in each.kind.__mro__[1:]}
    spiders = [each for each in found if each.kind not in bases or _runs_by_itself(each.kind)]
    return sorted(spiders, key=lambda each: (str(each.kind.name), each.path)), problems


def _runs_by_itself(base: type[Spider]) -> bool:
    own = [vars(kind) for kind in base.__mro__ if not kind.__module__.startswith(("trawl.", "builtins"))]
    has_urls = any(each.get(name) for each in own for name in ("start_urls", "sitemap_urls"))
    return has_urls or ("name" in vars(base) and any(name in each for each in own for name in _WAYS_TO_START))


def _modules_of(project: Project) -> Iterator[tuple[str, Path]]:
    folder = _folder_of(project)
    top, package = package_of(folder)
    _allow_imports_from(top, project.root)
    spec = importlib.util.find_spec(package.partition(".")[0])
    own = top / package.partition(".")[0]
    if spec is None or not any(map(own.samefile, spec.submodule_search_locations or ())):
        raise ConfigError(
            f"{own} cannot be imported, because another module has its name. Rename the folder."
        )
    for path in sorted(folder.rglob("*.py")):
        parts = path.relative_to(folder).with_suffix("").parts
        is_test = parts[-1].startswith("test_") or parts[-1] == "conftest" or "tests" in parts
        if not (is_test or parts[-1] == "__main__" or any("." in part for part in parts)):
            yield ".".join([package, *parts]).removesuffix(".__init__"), path


def _folder_of(project: Project) -> Path:
    if project.spiders is None:
        raise ConfigError(
            'There is no project here. Put spiders = "FOLDER" under [tool.trawl] in pyproject.toml.'
        )
    written, as_path = project.spiders, project.spiders.replace(".", "/").strip("/")
    for folder in (project.root / written, project.root / as_path, project.root / "src" / as_path):
        if folder.is_dir():
            return folder
    try:
        spec = importlib.util.find_spec(written)  # It may be installed.
    except (ImportError, ValueError):
        spec = None
    if spec is None or not spec.submodule_search_locations:
        raise ConfigError(
            f"spiders in {project.file} is {written!r}, and there is no such folder or package."
        )
    return Path(next(iter(spec.submodule_search_locations)))


def _allow_imports_from(*folders: Path) -> None:
    # They go last, so that a stray file in one cannot replace an installed module.
    sys.path.extend(name for name in map(os.path.abspath, folders) if name not in sys.path)
    importlib.invalidate_caches()


def _load_file(path: Path) -> types.ModuleType:
    if not path.is_file():
        raise ConfigError(f"There is no spider file {path}.")
    module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
    module.__file__ = str(path.absolute())
    # The file can import its neighbours, as a script can, and also the packages in the current folder.
    folder = path.resolve().parent
    sys.path.insert(0, str(folder))
    _allow_imports_from(Path())
    try:
        source = path.read_bytes()
        if (folder / "__init__.py").exists() or _RELATIVE_IMPORT.search(source):
            top, module.__package__ = package_of(folder)
            _allow_imports_from(top)
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        raise ConfigError(f"{path} could not be loaded. {described(error, path)}") from None
    return module


def with_source(found: FoundSpider, source: bytes) -> FoundSpider:
    """The same spider, as it would be if its file had this text."""
    module = vars(sys.modules[found.kind.__module__])
    names = {name: module.get(name) for name in ("__name__", "__file__", "__package__")}
    try:
        exec(compile(source, found.path, "exec"), names)
        return FoundSpider(cast(type[Spider], names[found.kind.__name__]), found.path)
    except Exception as error:
        raise ConfigError(f"{found.path} could not be loaded again. {described(error, found.path)}") from None


def _classes(module: types.ModuleType) -> set[type[Spider]]:
    return {each for each in vars(module).values() if isinstance(each, type) and issubclass(each, Spider)}


def _class_in_file(path: Path, wanted: str) -> type[Spider]:
    """The spider in a file whose class or name is `wanted`, or else the only one that has no subclass."""
    classes = _classes(_load_file(path))
    own = [each for each in classes if each.__module__ == _MODULE]
    if wanted:
        found = [each for each in classes if wanted in (each.__name__, each.name)]
    else:
        found = [each for each in own if not any(each in other.__mro__[1:] for other in own)]
    if len(found) == 1:
        return found[0]
    if not own:
        raise ConfigError(f"{path} defines no subclass of trawl.Spider.")
    names = sorted(each.__name__ for each in own)
    raise ConfigError(f"{path} defines {', '.join(names)}. Choose one, as in {path}:{names[0]}.")


def own_frames(error: BaseException, path: Path) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if os.path.realpath(frame.filename) == os.path.realpath(path)]


def described(error: BaseException, path: Path) -> str:
    frames = own_frames(error, path)
    return (f"Line {frames[-1].lineno}: " if frames else "") + f"{type(error).__name__}: {error}"
