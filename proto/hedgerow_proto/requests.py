"""Rows and options, to a PredictRequest and back.

The aim is that the server's encoder sees what a local one would have seen, so that both give the
same answer or the same error.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import msgpack
import numpy as np

from hedgerow.arrays import Array
from hedgerow.errors import InputError, quoted
from hedgerow.rows import Column, Rows, Table, Texts, Times, as_table
from hedgerow.rows.records import few_records
from hedgerow_proto.messages import Message, v1

MAX_COLUMNS = 100_000
FEW_ROWS = 512  # Up to here dicts travel as they are. Beyond, columns spare the server work.

_MSGPACK_LONG_ARRAY = 0xDD
_LONG_BYTES = 2**18
_EXACT = 2**53  # Every integer up to here is a double.
_COLUMN_FORMS: dict[str, np.dtype[Any]] = {
    "doubles": np.dtype("<f8"),
    "floats": np.dtype("<f4"),
    "integers": np.dtype("<i8"),
    "unsigned_integers": np.dtype("<u8"),
    "times": np.dtype("<f8"),
    "indices": np.dtype("<i4"),
}


class Extras(NamedTuple):
    """What a prediction holds beyond its answers, named as `Predictor.predict` names it."""

    breakdown: bool = False
    top: int | None = None
    rules: bool = False
    attributions: bool = False


PLAIN = Extras()


class Outgoing:
    """A caller's rows, from which a request for any range of them can be made."""

    __slots__ = ("_columns", "_matrix", "_names", "_packed", "_records", "size", "width")

    def __init__(self, rows: Rows) -> None:
        self._matrix: Array | None = None
        self._packed = b""
        with suppress(TypeError, ValueError, OverflowError):  # Columns take any other cell.
            if records := few_records(rows, FEW_ROWS):
                self._packed, self._records = msgpack.packb(records, strict_types=True), records
                self.size, self.width = len(records), len(records[0])
                return
        table = as_table(rows)
        self.size, self.width, self._names = table.size, table.width, table.names
        if table.matrix is not None and _fits_doubles(table.matrix):
            self._matrix = table.matrix
        else:
            self._columns = [_typed(table, at) for at in range(table.width)]

    def request(
        self, model: str, version: int | None, options: Extras, start: int, stop: int
    ) -> bytes:
        request = v1.PredictRequest(model=model, version=version, compact=True)
        if options != PLAIN:
            request.MergeFrom(v1.PredictRequest(**options._asdict()))
        if self._packed:
            whole = stop - start == self.size
            request.packed_rows = (
                self._packed if whole else msgpack.packb(self._records[start:stop])
            )
        elif self._matrix is not None:
            _write_matrix(request.matrix, self._matrix[start:stop])
        else:
            self._write_table(request.table, start, stop)
        data: bytes = request.SerializeToString()
        return data

    def _write_table(self, table: Message, start: int, stop: int) -> None:
        table.rows, table.by_position = stop - start, self._names is None
        for name, column in zip(self._names or [""] * self.width, self._columns, strict=True):
            if isinstance(column, InputError):
                table.columns.add(name=name, fault=str(column))
                continue
            try:
                fields = v1.Column(name=name, **_column_fields(column[start:stop]))
            except UnicodeError:
                fields = v1.Column(name=name, fault=f"column {quoted(name)} is not valid Unicode")
            table.columns.append(fields)


def _fits_doubles(matrix: Array) -> bool:
    if matrix.dtype.kind == "f" or not matrix.size:
        return True
    return matrix.dtype.kind != "b" and -_EXACT <= int(matrix.min()) <= int(matrix.max()) <= _EXACT


def _typed(table: Table, at: int) -> Column | InputError:
    try:
        return table.column(at)
    except InputError as error:
        return error


def _write_matrix(message: Message, matrix: Array) -> None:
    message.rows, message.columns = matrix.shape
    if matrix.dtype == np.float32:
        message.floats = matrix.tobytes()
    else:
        message.doubles = matrix.astype("<f8", copy=False).tobytes()


def _column_fields(column: Column) -> dict[str, Any]:
    if isinstance(column, Times):
        return _block("times", column.seconds)
    if isinstance(column, Texts):
        texts, indices = column.values, column.indices
        if len(texts) > len(indices):  # A range of a long table needs few of its strings.
            used = np.unique(indices[indices >= 0])
            texts = [texts[index] for index in used.tolist()]
            indices = np.where(indices >= 0, used.searchsorted(indices), -1)
        return {"texts": texts} | _block("indices", indices)
    if column.dtype.kind == "f":
        return _block("floats" if column.dtype == np.float32 else "doubles", column)
    return _block("integers" if column.dtype.kind == "i" else "unsigned_integers", column)


def _block(form: str, values: Array) -> dict[str, Any]:
    return {form: values.astype(_COLUMN_FORMS[form], copy=False).tobytes()}


def read_options(request: Message) -> Extras:
    top = request.top if request.HasField("top") else None
    if top is None and not (request.breakdown or request.rules or request.attributions):
        return PLAIN
    return Extras(request.breakdown, top, request.rules, request.attributions)


def read_version(request: Message) -> int | None:
    version: int | None = request.version if request.HasField("version") else None
    return version


def read_rows(request: Message, max_rows: int) -> tuple[Rows, int]:
    """A request's rows, as an encoder takes them, and their count. Too many are only counted."""
    has_matrix, has_table = request.HasField("matrix"), request.HasField("table")
    packed, plain = request.packed_rows, request.rows
    if has_matrix + has_table + bool(packed) + bool(plain) > 1:
        raise InputError("a request may hold only one of rows, packed_rows, matrix and table")
    if has_table:
        return _read_table(request.table), request.table.rows
    if (size := _packed_size(packed) if packed else len(plain)) > max_rows:
        return None, size
    if has_matrix:
        rows: Rows = _read_matrix(request.matrix)
    else:
        rows = _unpack(packed) if packed else [_read_record(row.fields) for row in plain]
    return rows, len(rows)


def require_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"the rows have {columns:,} columns, and the limit is {MAX_COLUMNS:,}")


def _read_matrix(message: Message) -> Array:
    shape, data, dtype = (message.rows, message.columns), message.floats, _COLUMN_FORMS["floats"]
    if not data:
        data, dtype = message.doubles, _COLUMN_FORMS["doubles"]
    if len(data) != shape[0] * shape[1] * dtype.itemsize:
        found = len(data) // dtype.itemsize
        raise InputError(f"the matrix is {shape[0]:,} x {shape[1]:,}, but holds {found:,} values")
    return np.ndarray(shape, dtype, data)


def _packed_size(packed: bytes) -> int:
    """How many rows a msgpack array says that it has, or 0 if that takes under four bytes."""
    return int.from_bytes(packed[1:5]) if packed[0] == _MSGPACK_LONG_ARRAY else 0


def _unpack(packed: bytes) -> list[Any]:
    with suppress(ValueError, TypeError, msgpack.UnpackException):
        # While a hook in Python runs, other threads can take the GIL.
        hook = (lambda record: record) if len(packed) > _LONG_BYTES else None
        records = msgpack.unpackb(packed, strict_map_key=False, object_hook=hook)
        if type(records) is list and (not records or type(records[0]) is dict):
            return records
    raise InputError("packed_rows is not a msgpack array of maps")


def _read_record(fields: Mapping[str, Message]) -> dict[str, Any]:
    record = {}
    for name in sorted(fields):  # Protobuf's maps have no order, and messages list the columns.
        value = fields[name]
        if cell := value.number_value or value.string_value:  # The usual ones are quick to tell.
            record[name] = cell
            continue
        kind = value.WhichOneof("kind")
        if kind in ("list_value", "struct_value"):
            raise InputError(f"column {quoted(name)} holds a list or a map, not a single value")
        record[name] = None if kind in (None, "null_value") else getattr(value, kind)
    return record


def _read_table(message: Message) -> Table:
    size, columns = message.rows, message.columns
    require_width(len(columns))
    names = None if message.by_position else tuple(column.name for column in columns)
    return Table(size, len(columns), lambda at: _read_column(columns[at], size), names)


def _read_column(message: Message, size: int) -> Column:
    fields = {field.name: value for field, value in message.ListFields()}
    if "fault" in fields:
        raise InputError(message.fault)
    form, *others = [form for form in fields if form in _COLUMN_FORMS] or ["indices"]
    data, dtype = fields.get(form, b""), _COLUMN_FORMS[form]
    if others:
        raise InputError(f"column {quoted(message.name)} holds both {form} and {others[0]}")
    if len(data) != size * dtype.itemsize:
        found = f"{len(data) // dtype.itemsize:,} {form if data else 'values'}"
        raise InputError(f"column {quoted(message.name)} has {found} for {size:,} rows")
    values = np.frombuffer(data, dtype)
    if form != "indices":
        return Times(values) if form == "times" else values
    texts = message.texts[:]
    if size and not -1 <= values.min() <= values.max() < len(texts):
        raise InputError(
            f"column {quoted(message.name)} has an index outside its {len(texts):,} texts"
        )
    return Texts(texts, values)
