"""The values that flags have when they are not given: those of the project, and of TRAWL_STORE."""

from __future__ import annotations

import argparse
import difflib
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from .._core.errors import ConfigError
from .project import Project

# A flag on the command line also overrules the default of its rival.
_RIVALS = ({"render", "render_if_needed"}, {"store", "crawl_dir"}, {"fresh", "resume"})
# A default output is the nightly crawl's. Only a flag may make a replay or an export write over it.
_OUTPUTS = ("output", "removed", "markdown", "chunks", "warc", "warc_assets")
# These are about one run. As a default, `fresh` would also make `trawl retry` discard its crawl.
_NO_DEFAULT = ("help", "name", "fresh", "replay", "callback", "request", "url", "json")
_ONLY_FOR_MCP = ("allow_host", "folder")  # That command reads no project.
_SEPARATORS = {"header": ": ", "argument": "=", "expect_filled": "="}


def flags_of(parser: argparse.ArgumentParser) -> dict[str, argparse.Action]:
    """The flags that can have a default, by their long names."""
    return {
        name.removeprefix("--"): action
        for action in parser._actions
        for name in action.option_strings
        if name.startswith("--") and not name.startswith("--no-")
        if action.dest not in (*_NO_DEFAULT, *_ONLY_FOR_MCP)
    }


def check_keys(project: Project, own: Collection[str], all_flags: Callable[[], Iterable[str]]) -> None:
    """A key must be a flag of some command. `own` has those of the command that is being run."""
    if project.defaults.keys() <= set(own):
        return
    known = {"spiders", *all_flags()}
    for key in project.defaults:
        if key in _NO_DEFAULT:
            raise ConfigError(
                f"[tool.trawl] in {project.file} cannot give {key}. Pass --{key} when it is meant."
            )
        if key not in known:
            close = difflib.get_close_matches(key, known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else "Each key is the long name of a flag."
            raise ConfigError(f"[tool.trawl] in {project.file} has the unknown key {key!r}. {hint}")


class Defaults:
    """Make it before the command line is parsed, and call `apply` afterwards."""

    def __init__(self, parser: argparse.ArgumentParser, project: Project) -> None:
        flags = flags_of(parser)
        written = {key: value for key, value in project.defaults.items() if key in flags}
        self._values = {flags[key].dest: _value(flags[key], key, written[key], project) for key in written}
        if "store" in flags and (store := os.environ.get("TRAWL_STORE")):
            self._values["store"] = store
            self._values.pop("crawl_dir", None)
        self._usual = {action.dest: action.default for action in flags.values()}
        for key, action in flags.items():
            if action.dest in self._values:
                action.default = argparse.SUPPRESS  # so that it shows whether the flag was given
                if isinstance(action, argparse._StoreTrueAction):
                    hidden: dict[str, Any] = {"default": argparse.SUPPRESS, "help": argparse.SUPPRESS}
                    parser.add_argument(f"--no-{key}", action="store_false", dest=action.dest, **hidden)

    def apply(self, options: argparse.Namespace) -> None:
        """`options.defaulted` gets the names of the options that have their value from here.

        The options that a flag adds to begin with their `options.default_entries`.
        """
        given = {name for name, value in vars(options).items() if value}
        overruled = {name for rivals in _RIVALS if rivals & given for name in rivals}
        if options.command == "export" or "replay" in given:
            overruled.update(_OUTPUTS)
        options.defaulted = set()
        options.default_entries = {name: self._values.get(name, []) for name in _SEPARATORS}
        for name, value in self._values.items():
            if hasattr(options, name):
                if name in _SEPARATORS:  # Of two values for one name, the later counts.
                    setattr(options, name, [*value, *getattr(options, name)])
            elif name in overruled:
                setattr(options, name, self._usual[name])
            else:
                setattr(options, name, value)
                options.defaulted.add(name)


def _value(action: argparse.Action, key: str, written: object, project: Project) -> Any:
    where = f"{key} in {project.file}"
    if action.nargs == 0:
        if not isinstance(written, bool):
            raise ConfigError(f"{where} must be true or false, without quotes.")
        return written
    if not isinstance(action, argparse._AppendAction):
        return _converted(action, where, written, project)
    if isinstance(written, Mapping) and action.dest in _SEPARATORS:
        written = [f"{name}{_SEPARATORS[action.dest]}{value}" for name, value in written.items()]
    values = [
        _converted(action, where, each, project)
        for each in (written if isinstance(written, list) else [written])
    ]
    return (
        [each for several in values for each in several]
        if isinstance(action, argparse._ExtendAction)
        else values
    )


def _converted(action: argparse.Action, where: str, written: object, project: Project) -> Any:
    if isinstance(written, bool) or not isinstance(written, str | int | float):
        raise ConfigError(f"{where} must be one text or number, as its flag takes.")
    text = str(written)
    if action.metavar in ("FILE", "DIR") and "://" not in text:
        return str(project.root / Path(text).expanduser())
    try:
        value = action.type(text) if callable(action.type) else text
    except argparse.ArgumentTypeError as error:
        raise ConfigError(f"{where}: {error}.") from None
    except ValueError:
        kind = "a number" if action.type is float else "a whole number"
        raise ConfigError(f"{where} must be {kind}, not {text!r}.") from None
    if action.choices is not None and value not in action.choices:
        raise ConfigError(f"{where} must be one of {', '.join(action.choices)}, not {text!r}.")
    return value
