"""trawl mcp: a server for the Model Context Protocol, on standard input and output."""

from __future__ import annotations

import argparse
from pathlib import Path

import trio

from .._core.errors import ConfigError, missing_extra
from .._mcp.folder import JobFolder
from .._mcp.network import PublicWeb
from .._store.sqlite.directory import HOME

_FOLDER = HOME / "mcp"
_MOST_PAGES = 10_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folder", metavar="DIR", default=_FOLDER, help=f"where jobs are kept ({_FOLDER})")
    parser.add_argument(
        "--allow-host",
        action="append",
        metavar="HOST",
        help="allow this host, or HOST:PORT, although its address is private; repeatable",
    )
    parser.add_argument(
        "--max-pages",
        type=int,
        default=_MOST_PAGES,
        metavar="N",
        help=f"the most pages that a job may ask for ({_MOST_PAGES})",
    )


def main(options: argparse.Namespace) -> int:
    if options.max_pages < 1:
        raise ConfigError(f"--max-pages must be at least 1, not {options.max_pages}.")
    web = PublicWeb(options.allow_host or ())
    # A client starts the server without a shell, so nothing else would expand a tilde.
    folder = JobFolder(Path(options.folder).expanduser().absolute())
    try:
        from mcp.server import MCPServer  # noqa: F401 (version 1 of the SDK lacks it)
    except ImportError:
        raise missing_extra("trawl mcp", "mcp") from None
    from .._mcp.server import serve

    trio.run(serve, web, folder, options.max_pages)
    return 0
