"""Parquet files. A first pass over the items finds the schema, and a second writes the rows."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, BinaryIO, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from .._core.serialise import dumps
from .items import Items, as_row, encodable, rows

_ROW_GROUP_BYTES = 8 * 2**20  # Of JSON. One row group is in memory at a time.
_CELL_BYTES = 8  # What a cell costs in memory, even when the item does not have the field.
# Past these limits a nested value is written as JSON text. Readers refuse a very deep schema, and an
# object with so many keys is a mapping from data to data, whose keys would grow with the crawl.
_MAX_DEPTH = 16
_MAX_KEYS = 256

_Kind = Literal["null", "bool", "int", "float", "text", "list", "struct"]


class _Column:
    """The narrowest type that holds all the values seen so far in one field."""

    def __init__(self, depth: int = 0) -> None:
        self._depth = depth
        self._kind: _Kind = "null"
        self._has_long_int = False  # One that a float cannot hold exactly.
        self._fields: dict[str, _Column] = {}  # A list has one, for its elements.

    def widen(self, value: Any) -> None:
        """Change the type, if necessary, so that it also holds this value."""
        if value is None or self._kind == "text":
            return
        kind = _kind_of(value)
        self._has_long_int |= kind == "int" and abs(value) > 2**53
        if self._kind not in ("null", kind):
            kind = "float" if {kind, self._kind} == {"int", "float"} and not self._has_long_int else "text"
        if kind in ("list", "struct") and self._depth >= _MAX_DEPTH:
            kind = "text"
        if kind == "list":
            elements = self._field("element")
            for element in value:
                elements.widen(element)
        elif kind == "struct":
            for name, inner in value.items():
                self._field(name).widen(inner)
        self._kind = "text" if len(self._fields) > _MAX_KEYS else kind
        if self._kind == "text":
            self._fields.clear()

    def _field(self, name: str) -> _Column:
        if name not in self._fields:
            self._fields[name] = _Column(self._depth + 1)
        return self._fields[name]

    def arrow_type(self) -> Any:
        if self._kind == "list":
            return pa.list_(self._fields["element"].arrow_type())
        if self._fields:
            return pa.struct([(encodable(name), field.arrow_type()) for name, field in self._fields.items()])
        # Parquet has no empty struct, and many readers refuse its null type, so both are strings.
        return {"bool": pa.bool_(), "int": pa.int64(), "float": pa.float64()}.get(self._kind, pa.string())

    def convert(self, value: Any) -> Any:
        """The value in the form that Arrow takes for this type."""
        if value is None or self._kind in ("bool", "int", "float"):
            return value
        if self._kind == "list":
            return list(map(self._fields["element"].convert, value))
        if self._fields:
            return tuple(field.convert(value.get(name)) for name, field in self._fields.items())
        return encodable(value) if isinstance(value, str) else dumps(value)

    def width(self) -> int:
        """The number of columns that this one has in the file."""
        return sum(field.width() for field in self._fields.values()) or 1


_KINDS: dict[type, _Kind] = {bool: "bool", int: "int", float: "float", list: "list", dict: "struct"}


def _kind_of(value: Any) -> _Kind:
    kind = _KINDS.get(type(value), "text")
    return "text" if kind == "int" and not -(2**63) <= value < 2**63 else kind


def write_parquet(items: Items, file: BinaryIO) -> None:
    columns: dict[str, _Column] = {}
    count = 0
    for row in rows(items):
        count += 1
        for name, value in row.items():
            if name not in columns:
                columns[name] = _Column()
            columns[name].widen(value)
    # Many readers refuse a file with no column, and it could not record its number of rows.
    columns = columns or {"value": _Column()}
    schema = pa.schema([(encodable(name), column.arrow_type()) for name, column in columns.items()])
    row_bytes = _CELL_BYTES * sum(column.width() for column in columns.values())

    # A crawl that is still running may have added items since the first pass, and they may not fit.
    texts = itertools.islice(items(), count)
    with pq.ParquetWriter(file, schema) as writer:
        while group := _next_row_group(texts, columns, row_bytes):
            arrays = map(pa.array, zip(*group, strict=True), schema.types)
            writer.write_table(pa.Table.from_arrays(list(arrays), schema=schema))


def _next_row_group(texts: Iterator[str], columns: dict[str, _Column], row_bytes: int) -> list[list[Any]]:
    group, size = [], 0
    while size < _ROW_GROUP_BYTES and (text := next(texts, None)) is not None:
        row = as_row(text)
        group.append([column.convert(row.get(name)) for name, column in columns.items()])
        size += len(text) + row_bytes
    return group
