"""The command line, one file a command."""

from __future__ import annotations

import argparse
import importlib
import logging
import sys
from collections.abc import Sequence

from .._core.errors import TrawlError
from .._core.messages import NOTICE
from .._core.version import __version__
from .running import PAUSED, UNUSABLE
from .terminal import LogToTerminal, discard, prepare_streams, say

# Each has a module of its name, with `configure` and `main`.
_COMMANDS = {
    "run": "run a spider",
    "site": "crawl a site, or crawl it again for what changed",
    "links": "find broken links, with every page that holds each",
    "query": "run a wxpath expression",
    "shell": "try selectors on one page",
    "status": "show a crawl's counts, hosts and failures",
    "why": "show what became of a URL",
    "retry": "fetch a crawl's failed pages again",
    "accept": "call the last crawl good after all, and publish it",
    "export": "write a crawl's items",
    "demo": "crawl a small site that is served on loopback",
}
_LEVELS = {
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "notice": NOTICE,
    "warning": logging.WARNING,
    "error": logging.ERROR,
}


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    """Only the `chosen` command is given its flags, since importing all of them would slow the start."""
    # An abbreviation that works today could become ambiguous with any new flag.
    parser = argparse.ArgumentParser(prog="trawl", description="Crawl the web.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"trawl {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        if name != chosen:
            continue
        module = importlib.import_module(f".{name}", __name__)
        module.configure(command)
        messages = command.add_argument_group("messages")
        messages.add_argument("-v", "--verbose", action="store_true", help="log each page that fails")
        messages.add_argument(
            "--log-level",
            type=str.lower,
            choices=_LEVELS,
            help="the least important messages to show (notice)",
        )
        command.set_defaults(main=module.main, refuse=command.error)
    return parser


def _dispatch(arguments: Sequence[str]) -> int:
    chosen = next((each for each in arguments if each in _COMMANDS), None)
    options, unknown = _parser(chosen).parse_known_args(arguments)
    if unknown:  # with the usage of the command, which lists its flags
        options.refuse(f"unrecognized arguments: {' '.join(unknown)}")
    options.arguments, options.dispatch = list(arguments), _dispatch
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
