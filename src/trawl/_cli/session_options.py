"""The flags that describe a session: its headers, its proxies and its browser."""

from __future__ import annotations

import argparse

import attrs

from .._browser.session import BrowserSession
from .._core.errors import ConfigError
from .._core.request import DEFAULT_SESSION
from .._http.session import Session, SessionManager


def add_session(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--header", action="append", metavar="'NAME: VALUE'", help="for the start URLs' origins"
    )
    parser.add_argument("--proxy", action="append", metavar="URL", help="repeat it to rotate")
    parser.add_argument("--render", action="store_true", help="run pages in Chromium")
    parser.add_argument("--wait-for", metavar="CSS", help="with --render, wait until this matches")


def sessions_from(options: argparse.Namespace, base: SessionManager | None = None) -> SessionManager:
    sessions = base or SessionManager()
    default = sessions[DEFAULT_SESSION]
    fields = attrs.asdict(default, recurse=False)
    for header in options.header or ():
        name, colon, value = header.partition(":")
        if not colon:
            raise ConfigError("--header must be written 'Name: value'.")
        fields["headers"] = {**fields["headers"], name.strip(): value}
    fields["proxy"] = options.proxy or default.proxy
    renders = options.render or isinstance(default, BrowserSession)
    if options.wait_for is not None:
        if not renders:
            raise ConfigError("--wait-for has no meaning without --render.")
        fields["wait_for"] = options.wait_for
    return SessionManager(sessions, default=(BrowserSession if renders else Session)(**fields))
