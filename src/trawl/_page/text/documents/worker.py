"""The program of the process that converts one document."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

from ...._core.errors import FetchError
from ...document import Document
from ..section import Section
from . import problems
from .memory import megabytes_in_use
from .problems import Limits

_TICK = 0.01  # seconds between two looks at the limits
_MARKUP_FOR_A_CHARACTER = 4  # The HTML of a table of short cells is about this much longer than its Markdown.


def main() -> NoReturn:
    # A service manager signals every process of a service. The crawl then pauses, and still needs the text.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    parent = os.getppid()
    job = json.loads(sys.stdin.buffer.readline())
    limits = Limits(*job["limits"])
    answer: dict[str, Any] = {}
    converter = threading.Thread(target=lambda: answer.update(_answer(job, limits)), daemon=True)
    converter.start()
    # Only Linux enforces a limit on memory, and a library that runs into one dies without saying why. So
    # this thread watches. The libraries release the GIL while they work.
    while converter.is_alive():
        converter.join(_TICK)
        if megabytes_in_use() > limits.megabytes:
            _end(_refusal(problems.past_limit(f"{limits.megabytes:,} MB of memory")))
        if time.process_time() > limits.seconds:
            _end(_refusal(problems.past_limit(f"{limits.seconds:g} seconds")))
        if os.getppid() != parent:
            _end(_refusal(problems.not_converted(problems.STOPPED)))
    _end(answer)


def _end(answer: dict[str, Any]) -> NoReturn:
    with contextlib.suppress(OSError):  # The parent may be gone.
        sys.stdout.buffer.write(b"\n" + json.dumps(answer).encode())
        sys.stdout.buffer.flush()
    # An orderly exit would wait for a library that is still at work.
    os._exit(0)


def _refusal(error: FetchError) -> dict[str, Any]:
    return {"cause": error.cause, "why": str(error), "transient": error._transient}


def _answer(job: dict[str, Any], limits: Limits) -> dict[str, Any]:
    try:
        parts = _parts(job["kind"], sys.stdin.buffer.read())
        return {"sections": _sections(parts, job["url"], job["links"], limits.characters)}
    except FetchError as error:
        return _refusal(error)
    except ImportError as error:
        why = problems.NEEDS_PDF_EXTRA if error.name == "liteparse" else f"{problems.NO_CONVERTER}: {error}."
        return _refusal(problems.not_converted(why))
    except MemoryError:
        return _refusal(problems.not_converted(problems.STOPPED))
    except BaseException as error:  # A panic in a Rust library is no Exception.
        return _refusal(problems.unreadable(f"The converter failed on it, with {type(error).__name__}."))


def _parts(kind: str, body: bytes) -> Iterator[tuple[str, str]]:
    """The anchor and the HTML of each page, or of the whole document if it has no pages."""
    if kind == "pdf":
        from .pdf import pdf_pages

        for number, html in pdf_pages(body):
            yield f"page={number}", html
    else:
        from .office import office_html

        yield "", office_html(body)


def _sections(parts: Iterable[tuple[str, str]], url: str, links: bool, room: int) -> list[Section]:
    from ..markdown.html import sections

    too_long = problems.past_limit(f"{room:,} characters of text")
    found: list[Section] = []
    for anchor, html in parts:
        if len(html) > room * _MARKUP_FOR_A_CHARACTER:
            raise too_long
        page = Document(url, "text/html; charset=utf-8", b"<body>" + html.encode(errors="replace"))
        for section in sections(page, "body", links=links):
            # A page goes on under the last heading of the page before.
            above = found[-1] if found and not section.level else section
            found.append(Section(above.level, above.heading, anchor, section.text))
            room -= len(section.text)
        if room < 0:
            raise too_long
    if not found:
        raise problems.unreadable(problems.NO_TEXT)
    return found
