"""Giving a warning once in a run, however many processes come across its cause."""

from __future__ import annotations

import logging
import secrets
import weakref

log = logging.getLogger("trawl")


class WarnOnce:
    """Logs each different message once. Child processes get copies of this object."""

    def __init__(self) -> None:
        self._run = secrets.token_hex(8)
        self._given: set[str] = set()

    def __call__(self, message: str) -> None:
        if message not in self._given:
            self._given.add(message)
            log.warning("%s", message, extra={"trawl_run": self._run})

    def drop_repeats_from_children(self) -> None:
        """Call this in the parent, through whose logger the warnings of all the copies pass."""
        run, seen = self._run, set[str]()

        def is_new(record: logging.LogRecord) -> bool:
            if getattr(record, "trawl_run", None) != run:
                return True
            is_repeat = record.getMessage() in seen
            seen.add(record.getMessage())
            return not is_repeat

        log.addFilter(is_new)
        weakref.finalize(self, log.removeFilter, is_new)
