"""Writing the answers of several calls at once, from the arrays that hold the rows of them all.

An answer is a list of parts. A part is either bytes that every call shares, or a list with each
call's own. A large array becomes many parts, so that no one copy holds the GIL for long.
"""

from collections.abc import Callable
from functools import lru_cache
from itertools import repeat
from typing import Any

from hedgerow.arrays import Array

Part = bytes | list[bytes]

CHUNK = 2**11  # values that are written one by one
_COPIED = 2**15  # values that are copied as they are
_LENGTH_DELIMITED = 2


def joined(parts: list[Any], calls: int) -> list[bytes]:
    """Each call's answer."""
    if calls == 1:
        return [b"".join(parts)]
    columns = [part if type(part) is list else repeat(part, calls) for part in parts]
    return list(map(b"".join, zip(*columns, strict=True)))


def one_or_each(own: list[bytes]) -> Part:
    """Each call's own bytes, as a part."""
    return own if len(own) > 1 else own[0]


def sizes(parts: list[Any], calls: int) -> list[int]:
    """The length of each call's answer."""
    return [sum(map(len, parts))] if calls == 1 else list(map(len, joined(parts, calls)))


def numbers(array: Array, calls: int) -> list[Part]:
    """An array's own bytes. Each call has an equal number of its rows."""
    if calls == 1:
        return (
            [array.tobytes()]
            if array.size <= _COPIED
            else list(map(_bytes, chunks(array, _COPIED)))
        )
    data, width = array.tobytes(), array.nbytes // calls
    return [[data[at : at + width] for at in range(0, len(data), width)] if width else b""]


def texts(array: Array, calls: int, encode: Callable[[str], bytes]) -> list[Part]:
    """An array of text, each as `encode` writes it."""

    def encoded(some: Array) -> list[bytes]:
        cells = some.ravel().tolist()
        return list(map({text: encode(text) for text in set(cells)}.__getitem__, cells))

    if calls == 1:
        return [b"".join(encoded(chunk)) for chunk in chunks(array)]
    cells, width = encoded(array), array.size // calls
    return [[b"".join(cells[call * width : (call + 1) * width]) for call in range(calls)]]


def chunks(array: Array, values: int = CHUNK) -> list[Array]:
    """Consecutive rows, with about so many values in each."""
    if array.size <= values:
        return [array]
    rows = max(1, values * len(array) // array.size)
    return [array[start : start + rows] for start in range(0, len(array), rows)]


def packed(number: int, array: Array, calls: int) -> list[Part]:
    """A protobuf field that holds an array's bytes."""
    return [prefix(number, array.nbytes // calls), *numbers(array, calls)]


def field(number: int, parts: list[Any], calls: int) -> list[Part]:
    """A protobuf field that holds these parts, such as a nested message."""
    if calls == 1:
        return [prefix(number, sum(map(len, parts))), *parts]
    bodies = joined(parts, calls)
    return [[prefix(number, len(body)) for body in bodies], bodies]


def string(number: int, text: str) -> bytes:
    data = text.encode()
    return prefix(number, len(data)) + data


@lru_cache(4096)
def prefix(number: int, length: int) -> bytes:
    """What comes before so many bytes of a protobuf field."""
    return _varint(number << 3 | _LENGTH_DELIMITED) + _varint(length)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _bytes(array: Array) -> Part:
    return array.tobytes()
