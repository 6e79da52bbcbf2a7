"""trawl learn: write a spider from an example."""

from __future__ import annotations

import argparse
import functools
import json
import shlex
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import trio

from .._core import urls
from .._core.errors import ConfigError
from .._core.messages import counted
from .._learn.item_files import read_items
from .._learn.learning.examples import MOST_EXAMPLES, Example, LearningError, example_of, examples_in
from .._learn.learning.learner import Learnt, learn
from .running import FAULTY
from .session_options import add_session, sessions_from
from .settings import ONE_FETCH, add_settings, config_from
from .terminal import harmless, say

_MOST_ROWS = 12
_TABLE_WIDTH = 120
_NARROWEST_COLUMN = 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", nargs="?", metavar="URL", help="a page with one item, or a listing")
    parser.add_argument(
        "values",
        nargs="*",
        metavar="FIELD=VALUE",
        help="a value as the page shows it; for a list, repeat the field or write FIELD[]=VALUE",
    )
    parser.add_argument("--start", metavar="URL", help="the listing at which the spider starts")
    parser.add_argument("-o", dest="file", metavar="FILE", help="the new spider's file (standard output)")
    parser.add_argument(
        "--examples", metavar="FILE", help="several examples, as JSON Lines or CSV, each with its url"
    )
    add_session(parser)
    add_settings(parser, (*ONE_FETCH, "host_delay"))


def main(options: argparse.Namespace) -> int:
    examples, file = _examples(options), _new_file(options.file)
    learning = functools.partial(
        learn,
        examples,
        start=options.start,
        name=None if file is None or file.stem == "spider" else file.stem,
        config=config_from(options),
        sessions=sessions_from(options),
    )
    try:
        learnt = trio.run(learning)
    except LearningError as error:
        say(f"trawl: {error}")
        return FAULTY
    _write(learnt.code, file)
    say("\n".join(_report(learnt, options)))
    return 0


def _examples(options: argparse.Namespace) -> list[Example]:
    if (options.url is None) == (options.examples is None):
        raise ConfigError("Give a URL with values such as title=Assam, or else --examples FILE.")
    if options.examples is not None:
        return examples_in(read_items(Path(options.examples), MOST_EXAMPLES + 1))
    fields: dict[str, Any] = {}
    for pair in options.values:
        written, equals, value = pair.partition("=")
        name = written.strip().removesuffix("[]")
        if not (name and equals and value.strip()):
            raise ConfigError(f"{pair!r} is not FIELD=VALUE. Quote a value that has a space or a $ in it.")
        if name in fields:
            earlier = fields[name]
            fields[name] = [*earlier, value] if isinstance(earlier, list) else [earlier, value]
        else:
            fields[name] = [value] if written.endswith("[]") else value
    return [example_of(options.url, fields)]


def _new_file(name: str | None) -> Path | None:
    if name is None:
        return None
    file = Path(name)
    if file.suffix != ".py":
        raise ConfigError(f"-o names the spider's file, so it must end in .py, which {name} does not.")
    if file.exists():
        raise ConfigError(f"{file} is there already. Delete it, or name another file.")
    if not file.parent.is_dir():
        raise ConfigError(f"There is no folder {file.parent}.")
    return file


def _write(code: str, file: Path | None) -> None:
    if file is None:
        sys.stdout.buffer.write(code.encode())
        sys.stdout.flush()
        return
    try:
        with file.open("x", encoding="utf-8") as opened:
            opened.write(code)
    except OSError as error:
        raise ConfigError(f"{file} cannot be written: {error.strerror}.") from None


def _report(learnt: Learnt, options: argparse.Namespace) -> Iterator[str]:
    kind = "a row of a listing" if learnt.is_listing else "the one item of its page"
    found = f"{counted(len(learnt.items), 'item')} on {counted(learnt.pages, 'page')}"
    yield f"The example is {kind}. The spider gives {found} that it was tried on:"
    yield ""
    yield from _table(learnt.items[:: -(-len(learnt.items) // _MOST_ROWS)])
    yield ""
    yield from learnt.remarks
    if len(learnt.items) == 1:
        yield "No other such page was found, so the selectors are not tested. A second example would help."
    if options.start is None and not learnt.is_listing:
        yield "It reads only the example's page. With --start, it finds the others from a listing."
    needed = {"--header": options.header, "--proxy": options.proxy, "--click": options.click}
    if flags := [flag for flag, given in {**needed, "--scroll": options.scroll}.items() if given]:
        yield f"The spider does not hold {' or '.join(flags)}, so pass that to trawl run too."
    if options.file is not None:
        yield f"To run it: {shlex.join(['trawl', 'run', options.file, '--record', '-o', 'items.csv'])}"


def _table(items: list[dict[str, Any]]) -> Iterator[str]:
    rows = [[_cell(name) for name in items[0]]]
    rows += [[_cell(value) for value in item.values()] for item in items]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    while sum(widths) + 2 * len(widths) > _TABLE_WIDTH and max(widths) > _NARROWEST_COLUMN:
        widths[widths.index(max(widths))] -= 1
    for row in rows:
        yield "  " + "  ".join(_fitted(cell, width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _cell(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if urls.is_url(text):
        text = urls.target_of(urls.without_secrets(text))
    return harmless(" ".join(text[:1000].split()))


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _fitted(text: str, width: int) -> str:
    if _width(text) > width:
        text = text[:width]
        while _width(text) > width - 3:
            text = text[:-1]
        text += "..."
    return text + " " * (width - _width(text))
