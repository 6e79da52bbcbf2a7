"""Passing a child's log records to the parent's loggers."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from typing import Any

_PLAIN = (str, int, float, bool, type(None))


def logger_levels() -> dict[str, int]:
    """The levels that are set in this process. The root logger's name is empty."""
    return {"": logging.root.level} | {each.name: each.level for each in _loggers() if each.level}


class LogForwarder(logging.Handler):
    """The only log handler in a child. It sends each record to the parent, as plain values."""

    def __init__(self, send: Callable[[dict[str, Any]], None]) -> None:
        super().__init__()
        self._send = send

    def install(self, levels: Mapping[str, int]) -> None:
        """Replace any handlers that imports have added, since the parent has those too."""
        for logger in _loggers():
            logger.handlers, logger.propagate = [], True
        logging.root.handlers = [self]
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self.format(record)  # This sets `message` and `exc_text`.
            fields = vars(record) | {"msg": record.message, "args": None, "exc_info": None}
            plain = {name: each if type(each) in _PLAIN else str(each) for name, each in fields.items()}
        except Exception:
            self.handleError(record)
        else:
            self._send(plain)


def log_from_child(fields: dict[str, Any]) -> None:
    if fields["name"] == "__mp_main__":
        fields["name"] = "__main__"
    logger = logging.getLogger(fields["name"])
    if logger.isEnabledFor(fields["levelno"]):
        logger.handle(logging.makeLogRecord(fields))


def _loggers() -> list[logging.Logger]:
    return [
        each for each in list(logging.root.manager.loggerDict.values()) if isinstance(each, logging.Logger)
    ]
