"""Runs the converter for one document in a new process, which ends with that document.

The libraries are native code that reads untrusted files. In a process of their own they can be held to limits
of time and memory, and a crash costs one document.
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import trio

from ...._core.errors import FetchError
from ...._core.threads import has_mock_clock
from ...document import Document
from ..section import Section
from .problems import NO_CONVERTER, STOPPED, Limits, not_converted

LIMITS = Limits()
# The process keeps to its limits by itself. This is for one that hangs without using the processor.
_LONGEST_WAIT = 300  # seconds
_MOST_AT_ONCE = 2
_limiter = trio.lowlevel.RunVar[trio.CapacityLimiter]("document converters")

# An empty package stands in for trawl's own, whose imports would take longer than most conversions. The
# parent's search path goes last, because a file beside a spider may have the name of a standard module.
_PROGRAM = (
    "import sys, types; sys.path += sys.argv[2:]; "
    "trawl = sys.modules['trawl'] = types.ModuleType('trawl'); trawl.__path__ = [sys.argv[1]]; "
    f"from {__package__}.worker import main; main()"
)
_TRAWL_FOLDER = Path(__file__).parents[3]


def convert(document: Document, *, links: bool) -> list[Section]:
    """The document's sections. If it gives none, a `FetchError` says why."""
    try:
        done = subprocess.run(
            _command(),
            input=_job(document, links),
            capture_output=True,
            timeout=_LONGEST_WAIT,
            **_options(),
        )
    except subprocess.TimeoutExpired:
        raise not_converted(STOPPED) from None
    except OSError as error:
        raise not_converted(f"{NO_CONVERTER}: {error}.") from None
    return _sections(done)


async def convert_in_task(document: Document, *, links: bool) -> list[Section]:
    """As `convert`, while other tasks run. Cancelling it ends the process."""
    if has_mock_clock():
        await trio.lowlevel.checkpoint()
        return convert(document, links=links)
    limiter = _limiter.get(trio.CapacityLimiter(_MOST_AT_ONCE))
    _limiter.set(limiter)
    async with limiter:
        try:
            with trio.fail_after(_LONGEST_WAIT):
                done = await trio.run_process(
                    _command(),
                    stdin=_job(document, links),
                    capture_stdout=True,
                    capture_stderr=True,
                    deliver_cancel=_kill,
                    **_options(),
                )
        except trio.TooSlowError:
            raise not_converted(STOPPED) from None
        except OSError as error:
            raise not_converted(f"{NO_CONVERTER}: {error}.") from None
    return _sections(done)


async def _kill(process: trio.Process) -> None:
    process.kill()


def _command() -> list[str]:
    return [sys.executable, "-P", "-c", _PROGRAM, str(_TRAWL_FOLDER), *map(str, sys.path)]


def _options() -> dict[str, Any]:
    """Ctrl-C must not reach the process, because a crawl that is pausing finishes its pages."""
    options: dict[str, Any] = {"check": False}
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        options["start_new_session"] = True
    return options


def _job(document: Document, links: bool) -> bytes:
    """One line of JSON, and then the document."""
    job = {"kind": document.kind, "url": document.url, "links": links, "limits": LIMITS}
    return json.dumps(job).encode() + b"\n" + document.body


def _sections(done: subprocess.CompletedProcess[bytes]) -> list[Section]:
    if done.returncode == 1 and b"Traceback" in done.stderr:
        # What goes wrong with a document is caught, so the program itself could not start.
        last_line = done.stderr.decode(errors="replace").splitlines()[-1]
        raise not_converted(f"{NO_CONVERTER}: {last_line}")
    # A library may have printed something, so the answer is the last line.
    line = done.stdout.rpartition(b"\n")[2]
    if done.returncode or not line:
        raise not_converted(STOPPED)
    answer = json.loads(line)
    if "why" in answer:
        raise FetchError(answer["cause"], answer["why"], transient=answer["transient"])
    return [Section(*each) for each in answer["sections"]]
