"""Parsing JSON. A long text is parsed in pieces, since a parser holds the GIL until it is done."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import orjson

from hedgerow.arrays import Array
from hedgerow.engine.jit import kernel
from hedgerow.errors import InputError
from hedgerow_server.apis.structure import CLOSE, MAX_DEPTH, OPEN, next_mark

_WHOLE_BYTES, _PIECE_BYTES = 2**21, 2**16
_SPACE = re.compile(rb"[ \t\r\n]*")
_KEY = re.compile(rb'[ \t\r\n]*("(?:[^"\\]|\\.){0,1000}")[ \t\r\n]*:')


def loads(text: bytes) -> Any:
    if len(text) <= _WHOLE_BYTES:
        return _whole(text)
    cuts: dict[int, list[int]] = defaultdict(list)
    for start, cut in _cuts(text, _PIECE_BYTES).tolist():
        cuts[start].append(cut)
    return _value(text, 0, len(text), cuts)


def warm() -> None:
    _cuts(b"", _PIECE_BYTES)


def _value(text: bytes, start: int, stop: int, cuts: dict[int, list[int]]) -> Any:
    start = _past_space(text, start)
    if not (own := cuts.get(start)):
        return _whole(text[start:stop])
    opening, closing = text[start : start + 1], text[own[-1] : own[-1] + 1]
    if opening + closing not in (b"[]", b"{}") or _past_space(text, own[-1] + 1) < stop:
        raise InputError("the request is not valid JSON: its brackets do not match")
    found: Any = [] if opening == b"[" else {}
    add = found.extend if opening == b"[" else found.update
    for before, after in pairwise([start, *own]):
        is_empty = _past_space(text, before + 1) == after
        is_long = after - before > _PIECE_BYTES and not is_empty
        if is_empty and len(own) > 1:
            raise InputError("the request is not valid JSON: a comma has no value beside it")
        if is_long and opening == b"[":
            add([_value(text, before + 1, after, cuts)])
        elif is_long and (key := _KEY.match(text, before + 1, after)):
            add({_whole(key[1]): _value(text, key.end(), after, cuts)})
        else:
            add(_whole(opening + text[before + 1 : after] + closing))
    return found


def _past_space(text: bytes, start: int) -> int:
    space = _SPACE.match(text, start)
    return space.end() if space else start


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
    """Where each long array or object starts, beside each comma at which to cut it, and its end.

    From one cut to the next there is either one item, or at most `longest` bytes. A text that is
    nested too deeply has no cuts.
    """
    found = np.empty((MAX_DEPTH * (3 * (len(text) // longest) + 3), 2), np.int64)
    outer = np.empty((MAX_DEPTH, 3), np.int64)
    count = depth = at = start = cut = comma = 0
    while at < len(text):
        mark, at = next_mark(text, at, len(text))
        if mark == OPEN and depth == MAX_DEPTH:
            return found[:0]
        if mark == OPEN:
            outer[depth, 0], outer[depth, 1], outer[depth, 2] = start, cut, comma
            depth, start, cut, comma = depth + 1, at - 1, at - 1, at - 1
        elif mark and depth:
            if at - 1 - cut > longest and comma > cut:
                found[count, 0], found[count, 1], count, cut = start, comma, count + 1, comma
            comma = at - 1
            if mark == CLOSE:
                if comma - start > longest:
                    found[count, 0], found[count, 1], count = start, comma, count + 1
                depth -= 1
                start, cut, comma = outer[depth, 0], outer[depth, 1], outer[depth, 2]
    return found[:count]
