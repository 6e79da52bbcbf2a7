"""The text formats: JSON Lines, JSON, CSV and XML."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable
from typing import Any, BinaryIO

from .._core.serialise import dumps
from .items import Items, columns, rows

# The starts of text that a spreadsheet program reads as a formula. The last four are full-width = + - @.
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
# A number as people write one. It has no name, bracket or second operator, so there is nothing to run.
_SIGNED_NUMBER = re.compile(
    r"""
    [+-] [$€£¥]?
    (?: [0-9]+ (?:[ \u00a0\u202f'\u2019][0-9]{3})* (?:[.,][0-9]+)* \.?  # 1,234.56 or 1 234,56
      | [.,][0-9]+ )
    (?: [eE][+-]?[0-9]+ )?
    (?: [ \u00a0\u202f]? [%$€£¥] )?
    """,
    re.VERBOSE,
)
# These start like a formula but are none, so a spreadsheet keeps them as text. None can call a function.
_NO_FORMULA = re.compile(
    r"""
    [\s=+@-]*  # signs alone, such as a dash for "no value"
    | \+ (?=.*[0-9)]\ +[0-9(]|.*\)[0-9]) [0-9][0-9\ ()./-]*  # a telephone number, with a gap for no operator
    | [+-] [0-9][0-9.,]* (?: (?:\ [^\W\d_]+\.?)+ | \ ?°[CF]? )  # a quantity, such as -5 kg
    """,
    re.VERBOSE,
)
_XML_NAME = re.compile(r"(?!(?i:xml))[A-Za-z_][A-Za-z0-9_.-]*")
_FORBIDDEN_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_XML_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_XML_ATTRIBUTE = {**_XML_TEXT, **str.maketrans({'"': "&quot;", "\n": "&#10;", "\t": "&#9;"})}


def write_json_lines(items: Items, file: BinaryIO) -> None:
    for text in items():
        file.write(text.encode() + b"\n")


def write_json(items: Items, file: BinaryIO) -> None:
    file.write(b"[")
    for index, text in enumerate(items()):
        file.write((b",\n" if index else b"\n") + text.encode())
    file.write(b"\n]\n")


def write_csv(items: Items, file: BinaryIO) -> None:
    line = io.StringIO()
    writer = csv.writer(line)

    def write_row(values: Iterable[Any]) -> None:
        line.seek(0)
        line.truncate()
        writer.writerow(map(_csv_cell, values))
        file.write(line.getvalue().encode(errors="replace"))

    if names := columns(items):
        write_row(names)
        for row in rows(items):
            write_row(map(row.get, names))


def _csv_cell(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else dumps(value)
    if _FORMULA.match(value) and not (_SIGNED_NUMBER.fullmatch(value) or _NO_FORMULA.fullmatch(value)):
        return "'" + value  # A spreadsheet program treats whatever follows an apostrophe as text.
    return value


def write_xml(items: Items, file: BinaryIO) -> None:
    file.write(b'<?xml version="1.0" encoding="utf-8"?>\n<items>\n')
    for text in items():
        file.write(_FORBIDDEN_IN_XML.sub("\ufffd", _xml_element("item", json.loads(text))).encode() + b"\n")
    file.write(b"</items>\n")


def _xml_element(name: str, value: Any) -> str:
    if isinstance(value, dict):
        inside = "".join([_xml_element(key, inner) for key, inner in value.items()])
    elif isinstance(value, list):
        inside = "".join([_xml_element("value", inner) for inner in value])
    elif isinstance(value, str):
        inside = value.translate(_XML_TEXT)
    else:
        inside = "" if value is None else dumps(value)
    if _XML_NAME.fullmatch(name):
        return f"<{name}>{inside}</{name}>"
    return f'<field name="{name.translate(_XML_ATTRIBUTE)}">{inside}</field>'
