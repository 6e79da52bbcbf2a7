"""trawl shell: a Python prompt with one page loaded."""

from __future__ import annotations

import argparse
import code
import contextlib
import functools
import sys
import traceback
from typing import Any

import attrs
import trio

from .. import actions
from .._core.config import CrawlConfig
from .._core.errors import FetchError
from .._core.request import DEFAULT_SESSION, Request
from .._fetch.outgoing import http_request_for
from .._http.session import Session, SessionManager
from .._http.session.cookies import CookieJar
from .._page.response import Response
from .._spider.one_page import fetch_one_page
from .page_source import PageSource, add_source, page_source
from .running import FAULTY
from .session_options import add_session, sessions_from
from .settings import ONE_FETCH, add_settings, config_from
from .terminal import say

_HELP = "response is {}. Try response.css('title::text').get(). fetch(url) loads another page."


class _ShellSessions(SessionManager):
    """Keeps cookies from one fetch to the next, although each fetch is a crawl of its own."""

    def __init__(self, sessions: SessionManager, url: str) -> None:
        # Each fetch's URL is its crawl's start URL, but only the first URL's origin may get the headers.
        super().__init__(default=attrs.evolve(sessions[DEFAULT_SESSION], origins=url))
        self._cookies = CookieJar()

    def _jar(self, name: str) -> CookieJar:
        return self._cookies


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("-c", dest="code", metavar="EXPRESSION", help="print this and exit")
    add_session(parser)
    add_settings(parser, ONE_FETCH)


def main(options: argparse.Namespace) -> int:
    config = attrs.evolve(config_from(options), allowed_response_codes=range(100, 1000), max_retries=1)
    with page_source(options, None, config) as source:
        return _prompt(options, config, source)


def _prompt(options: argparse.Namespace, config: CrawlConfig, source: PageSource) -> int:
    sessions = _ShellSessions(sessions_from(options), source.url)
    names: dict[str, Any] = {"Request": Request, "actions": actions}
    current: Response | None = None

    def fetch(target: str | Request) -> Response:
        nonlocal current
        if isinstance(target, str) and current is not None:
            target = current.urljoin(target)
        request = target if isinstance(target, Request) else Request(target)
        # A saved file stands only for the first page.
        is_live = current is not None and options.replay is None
        answers = None if is_live else source.answers
        current = trio.run(functools.partial(fetch_one_page, request, sessions, answers, config=config))
        names["response"] = current
        return current

    names["fetch"] = fetch
    try:
        fetch(_first_request(source, sessions))
    except FetchError as error:
        say(f"trawl: The page could not be fetched. {error}")
        return FAULTY
    if options.code is not None:
        return _print(options.code, names)
    _complete_on_tab(names)
    code.interact(_HELP.format(names["response"]), local=names, exitmsg="")
    return 0


def _first_request(source: PageSource, sessions: SessionManager) -> Request:
    """A page that a crawl has kept is asked for as it was then, but without what belongs to the spider."""
    if source.stored is None:
        return Request(source.url)
    sent = http_request_for(source.stored, None)
    if sent.session not in sessions:
        sessions.add(sent.session, Session())
    options: dict[str, Any] = {"headers": sent.headers, "body": sent.body or None, "session": sent.session}
    return Request(sent.url + sent.route, method=sent.method, actions=sent.actions, **options)


def _print(expression: str, names: dict[str, Any]) -> int:
    try:
        text = str(eval(expression, names))
    except Exception as error:
        say("".join(traceback.format_exception_only(error)).rstrip())
        return FAULTY
    if sys.stdout.isatty():
        say(text, sys.stdout)
    else:
        print(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding), flush=True)
    return 0


def _complete_on_tab(names: dict[str, Any]) -> None:
    if sys.platform == "win32":
        return  # Python has no readline there.
    with contextlib.suppress(ImportError):
        import readline  # Importing this also gives the prompt its history and line editing.
        import rlcompleter

        readline.set_completer(rlcompleter.Completer(names).complete)
        libedit = "libedit" in (readline.__doc__ or "")
        readline.parse_and_bind("bind ^I rl_complete" if libedit else "tab: complete")
