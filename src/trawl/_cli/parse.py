"""trawl parse: one callback on one page."""

from __future__ import annotations

import argparse
import json

import attrs

from .._core import urls
from .._core.messages import counted
from .._core.records.details import pack
from .._core.records.queued import QueuedRequest
from .._core.request import Request
from .._engine.options import RunOptions
from .._spider.crawlers import SITEMAP_CALLBACK
from .._spider.one_callback import OneCallbackHandler
from .._spider.spider import name_of
from .page_source import PageSource, add_source, page_source
from .running import FAULTY, PAUSED, run_to_end
from .session_options import add_session
from .settings import ONE_FETCH, add_settings
from .spider_options import add_spider, explaining_hooks, make_spider
from .terminal import say


def configure(parser: argparse.ArgumentParser) -> None:
    add_spider(parser)
    add_source(parser)
    parser.add_argument("--callback", metavar="NAME", help="the method to run (parse)")
    add_session(parser)
    add_settings(parser, ONE_FETCH)


def main(options: argparse.Namespace) -> int:
    spider, path, arguments, sessions = make_spider(options)
    options.name = options.name or name_of(spider)
    handler = OneCallbackHandler(spider, arguments)
    with page_source(options, handler, handler.spec.config) as source, explaining_hooks(path):
        is_file = source.answers is not None and not source.answers.is_whole
        handler.start_from(
            _request(source, handler, options.callback), logs_in=source.has_login, is_file=is_file
        )
        result, _ = run_to_end(handler, sessions, RunOptions(is_dry=True, answers=source.answers), quiet=True)
    if result is None or result.reason == "paused":
        return PAUSED
    for request in handler.requests:
        say(_described(request))
    for skip in handler.skips:
        say(f"skipped {urls.shown(skip.url)} ({skip.reason.partition(' ')[0]})")
    say(f"{counted(result.stats.items, 'item')} and {counted(len(handler.requests), 'request')}.")
    if handler.has_run:
        return 0
    why = result.error or next((each.message for each in result.failures), None)
    say(f"trawl: The page failed. {why or 'It is out of the scope, or redirects out of it.'}")
    return FAULTY


def _request(
    source: PageSource, handler: OneCallbackHandler, callback: str | None
) -> Request | QueuedRequest:
    """A stored request keeps its `meta` and `cb_kwargs`, unless the callback is another."""
    name, stored = handler.callback_name(callback), source.stored
    if stored is None:
        if callback is None and handler.is_sitemap(source.url):
            callback = SITEMAP_CALLBACK
        return Request(source.url, callback=callback)
    if callback is None or name == stored.details.callback:
        return stored
    return attrs.evolve(stored, extra=pack(attrs.evolve(stored.details, callback=name, cb_kwargs={})))


def _described(request: QueuedRequest) -> str:
    details = request.details
    words = [details.method, request.url + details.route, f"-> {details.callback or 'parse'}"]
    for name, value in (("cb_kwargs", details.cb_kwargs), ("meta", details.meta)):
        if value:
            words.append(f"{name}={json.dumps(value, ensure_ascii=False)}")
    return " ".join(words)
