"""The limits on converting one document, and the reasons why a document gives no text."""

from __future__ import annotations

from typing import NamedTuple

from ...._core.errors import FetchError

DAMAGED = "It is damaged, or is not the document that its name or type promises."
ENCRYPTED = "It is encrypted."
NO_TEXT = "It is empty, or has only pictures, as a scan does."
TOO_MANY_PARTS = "It unpacks to more than the converter allows."
STOPPED = "The converter crashed, hung or was killed."
NEEDS_PDF_EXTRA = 'On this machine, PDFs need the pdf extra. In trawl\'s checkout: pip install ".[pdf]"'
NO_CONVERTER = "The converter could not be run"


class Limits(NamedTuple):
    """What one document may take."""

    # Processor time is counted, so that a document does not fail because the machine is busy.
    seconds: float = 30
    megabytes: int = 1000
    characters: int = 10_000_000


def unreadable(why: str) -> FetchError:
    return FetchError("decode", why)


def past_limit(limit: str) -> FetchError:
    return FetchError("too_large", f"It is past the limit of {limit}.")


def not_converted(why: str) -> FetchError:
    """The fault may lie with the machine, so the document is worth another try."""
    return FetchError("crashed", why, transient=True)
