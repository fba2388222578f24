"""Parsing JSON. A long text is parsed in pieces, since a parser holds the GIL until it is done."""

import json
import re
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import orjson

from hedgerow.arrays import Array
from hedgerow.engine.jit import kernel
from hedgerow.errors import InputError
from hedgerow_server.apis.structure import CLOSE, COMMA, OPEN, next_mark

_PIECE_BYTES = 2**17
_KEY = re.compile(rb'\s*"(?:[^"\\]|\\.){0,1000}"\s*:')
_SPACE = b" \t\r\n"


def loads(text: bytes) -> Any:
    """The nesting of a long text must already have been bounded."""
    if len(text) <= _PIECE_BYTES:
        return _whole(text)
    text = text.strip(_SPACE)
    opening, closing = text[:1], text[-1:]
    if opening + closing not in (b"[]", b"{}"):
        return _whole(text)
    found: Any = [] if opening == b"[" else {}
    add = found.extend if opening == b"[" else found.update
    cuts = _cuts(text, _PIECE_BYTES).tolist()
    for before, after in pairwise(cuts):
        piece = text[before + 1 : after]
        if not piece.strip(_SPACE) and len(cuts) > 2:
            raise InputError("the request is not valid JSON: a comma has no value beside it")
        if len(piece) <= _PIECE_BYTES or not piece.strip(_SPACE):
            add(_whole(opening + piece + closing))
        elif opening == b"[":
            add([loads(piece)])
        elif key := _KEY.match(piece):
            add({_whole(key[0][:-1]): loads(piece[key.end() :])})
        else:
            add(_whole(opening + piece + closing))
    return found


def _whole(text: bytes) -> Any:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(text)
    try:
        return json.loads(text)  # It is slower, but takes the NaN that Python's clients write.
    except RecursionError:
        raise InputError("the request's JSON is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"the request is not valid JSON: {error}") from None


@kernel
def _cuts(text: bytes, longest: int) -> Array:
    """An array's or object's two ends, and commas between them at which to cut it.

    Each piece is either one item, or at most `longest` bytes.
    """
    cuts = np.zeros(2 * (len(text) // longest) + 4, np.int64)
    count, depth, at, comma, end = 1, 0, 1, 0, len(text) - 1
    while comma < end:
        mark, at = next_mark(text, at, end)
        depth += (mark == OPEN) - (mark == CLOSE)
        if not mark or (mark == COMMA and not depth):
            here = at - 1 if mark else end
            if here - cuts[count - 1] > longest and comma > cuts[count - 1]:
                cuts[count], count = comma, count + 1
            comma = here
    cuts[count] = end
    return cuts[: count + 1]
