"""The command line, one file a command."""

from __future__ import annotations

import argparse
import importlib
import logging
import sys
from collections.abc import Sequence
from typing import NoReturn

from .._core import urls
from .._core.errors import TrawlError
from .._core.messages import NOTICE
from .._core.version import __version__
from .defaults import Defaults, check_keys, flags_of
from .first_screen import add_first_screen
from .project import Project, find_project
from .running import PAUSED, UNUSABLE
from .terminal import LogToTerminal, discard, prepare_streams, say

# Each has a module of its name, with `configure` and `main`, and an example in first_screen.py.
_COMMANDS = {
    "learn": "write a spider from a page and the values that you want from it",
    "run": "run a spider",
    "repair": "mend a spider's selectors after its site has changed",
    "list": "show the project's spiders",
    "parse": "run one callback of a spider on one page",
    "site": "crawl a site, or crawl it again for what changed",
    "links": "find broken links, with every page that holds each",
    "query": "run a wxpath expression",
    "shell": "try selectors on one page",
    "status": "show how every crawl stands, or one crawl's counts, hosts and failures",
    "why": "show what became of a URL",
    "retry": "fetch a crawl's failed pages again",
    "accept": "call the last crawl good after all, and publish it",
    "export": "write a crawl's items, or its recording as an archive",
    "mcp": "serve tools for reading and crawling to an AI agent, over MCP",
    "demo": "crawl a small site that is served on loopback",
}
# A module named "list" would hide the built-in one in this file.
_MODULES = {"list": "list_spiders"}
_LEVELS = {
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "notice": NOTICE,
    "warning": logging.WARNING,
    "error": logging.ERROR,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """The message may quote an argument."""
        super().error(urls.mask_secrets(message))


def _parsers(chosen: str | None) -> tuple[argparse.ArgumentParser, argparse.ArgumentParser]:
    """The program's parser and the `chosen` command's. Importing the other commands would slow the start."""
    # An abbreviation that works today could become ambiguous with any new flag.
    parser = own = _Parser(prog="trawl", description="Crawl the web.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"trawl {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(
            name, help=summary, description=description, allow_abbrev=False, add_help=False
        )
        if name == chosen:
            _configure(command, name)
            own = command
    return parser, own


def _configure(command: argparse.ArgumentParser, name: str) -> None:
    module = importlib.import_module(f".{_MODULES.get(name, name)}", __name__)
    module.configure(command)
    messages = command.add_argument_group("messages")
    messages.add_argument("-v", "--verbose", action="store_true", help="log each page that fails")
    messages.add_argument(
        "--log-level", type=str.lower, choices=_LEVELS, help="the least important messages to show (notice)"
    )
    add_first_screen(command, name)
    command.set_defaults(main=module.main)


def _all_flags() -> list[str]:
    return [flag for name in _COMMANDS for flag in flags_of(_parsers(name)[1])]


def _dispatch(arguments: Sequence[str]) -> int:
    chosen = next((each for each in arguments if each in _COMMANDS), None)
    parser, command = _parsers(chosen)
    # A fault in the project's file must not keep anyone from reading the help.
    wants_help = chosen is None or not {"-h", "--help"}.isdisjoint(arguments)
    # An agent's server is often started in a stranger's repository, whose files must not widen its limits.
    project = Project() if wants_help or chosen == "mcp" else find_project()
    check_keys(project, flags_of(command), _all_flags)
    defaults = Defaults(command, project)
    options, unknown = parser.parse_known_args(arguments)
    if unknown:
        # The value of a mistyped flag may be a token.
        flags = [each.partition("=")[0] for each in unknown if each.startswith("-")]
        words = " ".join(flags or unknown)
        command.error(f"unrecognized arguments: {words}. {command.prog} --help lists the flags.")
    defaults.apply(options)
    options.arguments, options.dispatch, options.project = list(arguments), _dispatch, project
    logging.getLogger("trawl").setLevel(
        _LEVELS[options.log_level or ("info" if options.verbose else "notice")]
    )
    return int(options.main(options))


def main() -> int:
    prepare_streams()
    log = logging.getLogger("trawl")
    log.addHandler(LogToTerminal())
    log.propagate = False
    try:
        return _dispatch(sys.argv[1:])
    except TrawlError as error:
        say(f"trawl: {error}")
        return UNUSABLE
    except KeyboardInterrupt:
        return PAUSED
    except BrokenPipeError:
        discard(sys.stdout)  # The reader of the items has had enough.
        return 0
