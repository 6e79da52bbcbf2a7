"""A project: the table `[tool.trawl]` in the nearest pyproject.toml."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from .._core.errors import ConfigError
from .._store.sqlite.directory import HOME

_FILE = "pyproject.toml"


@attrs.frozen
class Project:
    """Outside a project, it has no `file`."""

    file: Path | None = None
    spiders: str | None = None  # a package or a folder
    defaults: Mapping[str, Any] = attrs.Factory(dict)  # by the long names of flags, as they are written

    @property
    def root(self) -> Path:
        return Path() if self.file is None else self.file.parent

    @property
    def home(self) -> Path:
        """Where its crawls are, from whichever of its folders a command is run."""
        return self.root / HOME


def find_project() -> Project:
    here = Path.cwd()
    for folder in (here, *here.parents):
        if os.path.isfile(folder / _FILE):
            return _read(Path(os.path.relpath(folder / _FILE)))
    return Project()


def _read(file: Path) -> Project:
    content = b""
    try:
        content = file.read_bytes()
        tools = tomllib.loads(content.decode("utf-8-sig")).get("tool")
    except (OSError, ValueError) as error:
        if b"trawl" not in content.replace(b"\0", b"").lower():
            return Project()  # It is another program's, and its faults are no concern of ours.
        why = "Save it as UTF-8" if isinstance(error, UnicodeError) else error
        raise ConfigError(f"{file} is not valid TOML. {why}.") from None
    tables = (
        [table for name, table in tools.items() if name.lower() == "trawl"] if isinstance(tools, dict) else []
    )
    if not tables:
        return Project()
    if len(tables) > 1 or not isinstance(tables[0], dict):
        raise ConfigError(f"tool.trawl in {file} must be one table, headed [tool.trawl].")
    defaults: dict[str, Any] = {}
    for key, value in tables[0].items():
        if (name := key.lower().replace("_", "-")) in defaults:
            raise ConfigError(f"[tool.trawl] in {file} gives {name} twice.")
        defaults[name] = value
    spiders = defaults.pop("spiders", None)
    if not (spiders is None or (isinstance(spiders, str) and spiders)):
        raise ConfigError(f'spiders in {file} must name a package or a folder, as in spiders = "shops".')
    return Project(file, spiders, defaults)
