"""What a request would cost to parse, found by one pass over its bytes that allocates nothing.

A parser makes an object of every array, map and message, and two bytes are enough for one. Each
kernel counts those containers, and the single values. It trusts nothing that it reads, and stops
at whatever makes no sense, which the parser then refuses.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field

from hedgerow.arrays import Array
from hedgerow.engine.jit import bare, kernel
from hedgerow.errors import InputError
from hedgerow_proto.messages import descriptors, is_fixed_array

MAX_DEPTH = 100
OPEN, CLOSE, COMMA, _QUOTE, _BACKSLASH = b'{},"\\'

_FREE_CONTAINERS = 200_000  # one for each row and each column of the largest call
_BYTES_A_CONTAINER = 4  # Beyond those, a request must have at least so many for each.
_CONTAINER_COST, _VALUE_COST, _BYTE_COST = 160, 32, 3  # in memory

# What a protobuf field holds, unless it is a message, whose row in the table is given instead.
_OTHER, _FIXED_ARRAY, _VARINTS, _MSGPACK = -1, -2, -3, -4
_MOST_FIELDS = 16
_VARINT_TYPES = (
    Field.TYPE_BOOL,
    Field.TYPE_INT32,
    Field.TYPE_INT64,
    Field.TYPE_UINT32,
    Field.TYPE_UINT64,
)


class Structure(NamedTuple):
    containers: int
    values: int
    regular: bool  # JSON is not known to nest too deeply. Protobuf has each array as one block.

    def parsing_bytes(self, size: int) -> int:
        if self.containers > max(_FREE_CONTAINERS, size // _BYTES_A_CONTAINER):
            raise InputError(
                f"the request has {self.containers:,} arrays, maps or messages in {size:,} bytes; "
                f"beyond {_FREE_CONTAINERS:,}, it needs {_BYTES_A_CONTAINER} bytes for each"
            )
        return self.containers * _CONTAINER_COST + self.values * _VALUE_COST + size * _BYTE_COST


def of_json(text: bytes) -> Structure:
    return Structure(*_count_json(text))


def of_protobuf(data: bytes, file: str, message: str) -> Structure:
    return Structure(*_count_protobuf(data, *_layout(file, message)))


def warm() -> None:
    of_protobuf(b"", "hedgerow", "PredictRequest")
    of_json(b"")


@cache
def _layout(file: str, root: str) -> tuple[Array, Array]:
    """For each message, `root` first, and each field number: what it holds, and if it repeats."""
    files = descriptors(file)
    found = [(f".{each.package}.{m.name}", m) for each in files for m in each.message_type]
    for name, outer in found:  # It goes on into what it adds.
        found += [(f"{name}.{m.name}", m) for m in outer.nested_type]
    found.sort(key=lambda pair: pair[1].name != root)
    rows = {name: row for row, (name, _) in enumerate(found)}
    holds = np.full((len(found), _MOST_FIELDS), _OTHER, np.int32)
    repeats = np.zeros(holds.shape, bool)
    for row, (_, message) in enumerate(found):
        for field in message.field:
            repeated = field.label == Field.LABEL_REPEATED
            if field.type == Field.TYPE_MESSAGE:
                holds[row, field.number], repeats[row, field.number] = (
                    rows[field.type_name],
                    repeated,
                )
            elif is_fixed_array(field):
                holds[row, field.number] = _FIXED_ARRAY
            elif repeated and field.type in _VARINT_TYPES:
                holds[row, field.number] = _VARINTS
            elif field.name == "packed_rows":
                holds[row, field.number] = _MSGPACK
    return holds, repeats


@kernel
def _count_protobuf(data: bytes, holds: Array, repeats: Array) -> tuple[int, int, bool]:
    stack = np.empty((MAX_DEPTH, 3), np.int64)  # of each outer message: its kind, end and fields
    containers = values = depth = at = kind = seen = 0
    end, regular = len(data), True
    while at < end or depth:
        if at >= end:
            depth -= 1
            kind, end, seen = stack[depth, 0], stack[depth, 1], stack[depth, 2]
            continue
        tag, at = _varint(data, at, end)
        number, wire = min(tag >> 3, _MOST_FIELDS - 1), tag & 7
        held, values = holds[kind, number], values + 1
        if held == _FIXED_ARRAY or (held >= 0 and not repeats[kind, number]):
            regular &= wire == 2 and not seen >> number & 1
            seen |= 1 << number
        if wire != 2:
            at = _varint(data, at, end)[1] if wire == 0 else at + 8 * (wire == 1) + 4 * (wire == 5)
            continue
        size, at = _varint(data, at, end)
        stop = min(end, at + size)
        if held >= 0 and depth < MAX_DEPTH:
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = kind, end, seen
            depth, containers, kind, end, seen = depth + 1, containers + 1, held, stop, 0
            continue
        if held == _MSGPACK:
            inner, single = _count_msgpack(data, at, stop)
            containers, values = containers + inner, values + single
        elif held == _VARINTS:
            for byte in range(at, stop):
                values += data[byte] < 0x80
        at = stop
    return containers, values, regular


@bare
def _varint(data: bytes, at: int, end: int) -> tuple[int, int]:
    """Its low 35 bits, and where it ends."""
    value = shift = 0
    while at < end:
        byte, at = int(data[at]), at + 1
        value |= (byte & 0x7F) << shift if shift < 35 else 0
        shift += 7
        if byte < 0x80:
            break
    return value, at


@bare
def _count_msgpack(data: bytes, at: int, end: int) -> tuple[int, int]:
    """An array's values count as it declares them, since the parser makes room for so many."""
    containers = values = 0
    while at < end:
        byte, at = int(data[at]), at + 1
        width = 0  # of the length that follows
        if 0xC4 <= byte <= 0xC9:  # binary and extensions
            width = 1 << (byte - 0xC4) % 3
        elif 0xD9 <= byte <= 0xDF:  # text, arrays and maps
            width = 1 << byte - 0xD9 if byte < 0xDC else 2 << byte % 2
        length = 0 if width else byte & (0x0F if byte < 0xA0 else 0x1F)
        for digit in range(at, min(at + width, end)):
            length = length << 8 | int(data[digit])
        at += width
        if 0x80 <= byte <= 0x9F or 0xDC <= byte <= 0xDF:
            is_map = byte < 0x90 or byte >= 0xDE
            containers, values = containers + 1, values + length * (1 + is_map)
        elif width or 0xA0 <= byte <= 0xBF:
            at += length + (0xC7 <= byte <= 0xC9)
        elif 0xCA <= byte <= 0xD3:  # numbers
            at += 1 << byte % 4
        elif 0xD4 <= byte <= 0xD8:  # extensions of a fixed size
            at += 1 + (1 << byte - 0xD4)
    return containers, values


@kernel
def _count_json(text: bytes) -> tuple[int, int, bool]:
    """A quick count that looks inside strings too is enough, unless it finds many containers."""
    containers = values = 0
    for at in range(len(text)):
        byte = text[np.uintp(at)]
        containers, values = containers + (byte | 0x20 == OPEN), values + (byte == COMMA)
    if containers <= _FREE_CONTAINERS:
        return containers, values, True
    containers = values = depth = deepest = at = 0
    while at < len(text):
        mark, at = next_mark(text, at, len(text))
        containers, values = containers + (mark == OPEN), values + (mark == COMMA)
        depth += (mark == OPEN) - (mark == CLOSE)
        deepest = max(deepest, depth)
    return containers, values, deepest <= MAX_DEPTH


@bare
def next_mark(text: bytes, at: int, end: int) -> tuple[int, int]:
    """The next bracket, brace or comma of JSON that is in no string, and the place after it."""
    quoted = False
    while at < end:
        byte, at = text[at], at + 1
        if quoted:
            quoted = byte != _QUOTE
            at += byte == _BACKSLASH
        elif byte == _QUOTE:
            quoted = True
        elif byte == COMMA:
            return COMMA, at
        elif byte | 0x20 == OPEN or byte | 0x20 == CLOSE:  # One bit makes a bracket a brace.
            return byte | 0x20, at
    return 0, end
