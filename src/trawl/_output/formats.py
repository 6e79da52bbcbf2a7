"""The file formats for items, each chosen by the end of the output's name."""

from __future__ import annotations

import functools
import gzip
import importlib.util
from pathlib import PurePosixPath
from typing import BinaryIO, cast

from .._core.errors import ConfigError, missing_extra
from .items import Items, Writer
from .streams import GZIP_LEVEL
from .text import write_csv, write_json, write_json_lines, write_xml

_TEXT_FORMATS: dict[str, Writer] = {
    ".jsonl": write_json_lines,
    ".ndjson": write_json_lines,
    ".json": write_json,
    ".csv": write_csv,
    ".xml": write_xml,
}


def is_json_lines(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))


def writer_for(name: str) -> Writer:
    """The writer for an output's path or URL. Fails if the format is unknown or its extra is missing."""
    lowered = name.lower()
    if writer := _TEXT_FORMATS.get(PurePosixPath(lowered.removesuffix(".gz")).suffix):
        return functools.partial(_write_compressed, writer) if lowered.endswith(".gz") else writer
    if lowered.endswith(".parquet"):
        require_extra("parquet", "pyarrow", name)
        return _write_parquet
    if lowered.endswith(".xlsx"):
        require_extra("xlsx", "xlsxwriter", name)
        return functools.partial(_write_xlsx, name)
    raise ConfigError(
        f"The output {name} must end in .jsonl, .json, .csv or .xml, with or without .gz after that, "
        "or in .parquet or .xlsx."
    )


def require_extra(extra: str, module: str, output: str) -> None:
    """Fail at the start if a library is missing. It is slow to import, so that waits until it is used."""
    try:
        is_installed = importlib.util.find_spec(module) is not None
    except ImportError:
        is_installed = False
    if not is_installed:
        raise missing_extra(f"The output {output}", extra)


def _write_compressed(writer: Writer, items: Items, file: BinaryIO) -> None:
    # With no name and no date in the header, the same items always give the same bytes.
    with gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0) as compressed:
        writer(items, cast(BinaryIO, compressed))


def _write_parquet(items: Items, file: BinaryIO) -> None:
    from .parquet import write_parquet

    write_parquet(items, file)


def _write_xlsx(name: str, items: Items, file: BinaryIO) -> None:
    from .xlsx import write_xlsx

    write_xlsx(name, items, file)
