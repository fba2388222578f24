"""The model's dataclasses to and from msgpack's values, led by their type annotations.

A dataclass is a map of its fields, and a learner's map also has its `type`. An array is a map of
`dtype`, `shape` and `data`, in the narrowest type that holds every value exactly.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from math import prod
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np

from hedgerow.arrays import Array
from hedgerow.errors import ModelFileError, quoted
from hedgerow.model import Learner

MAX_NESTING = 64  # of maps, which leaves room for 30 levels of ensembles

_LEARNERS = {kind.__name__.lower(): kind for kind in get_args(Learner)}
_DTYPES = {name: np.dtype(f"<{name}") for name in ("u1", "i1", "u2", "i2", "i4", "f4", "f8")}
_hints = cache(get_type_hints)


def encode(value: Any) -> Any:
    """The hook that msgpack calls for whatever it cannot write itself."""
    if isinstance(value, np.ndarray):
        name = _narrowest(value)
        return {"dtype": name, "shape": value.shape, "data": value.astype(_DTYPES[name]).tobytes()}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return dict(value)
    if is_dataclass(value):
        tag = {"type": type(value).__name__.lower()} if isinstance(value, Learner) else {}
        return tag | {field.name: getattr(value, field.name) for field in fields(value)}
    raise ModelFileError(f"a model cannot hold a {type(value).__name__}")


def _narrowest(array: Array) -> str:
    with np.errstate(invalid="ignore", over="ignore"):
        for name, dtype in _DTYPES.items():
            if all((part.astype(dtype) == part).all() for part in (array.flat[:16], array)):
                return name
    return "f8"


def decode(value: Any, hint: Any, where: str, depth: int = 0) -> Any:
    """Rebuild `value` as the type `hint`, or refuse it."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is np.ndarray:
        return _array(value, get_args(arguments[1])[0], where)
    if origin is UnionType:
        return decode(value, _choose(value, arguments, where), where, depth)
    if origin is Literal:
        _expect(isinstance(value, str) and value in arguments, where, " or ".join(arguments))
        return value
    if origin is tuple:
        _expect(isinstance(value, list), where, "a list")
        return tuple(decode(item, arguments[0], where, depth) for item in value)
    if origin is Mapping:
        _expect(isinstance(value, dict) and _is_json(value, depth), where, "a map of plain values")
        return {key: decode(item, arguments[1], where, depth) for key, item in value.items()}
    if is_dataclass(hint):
        return _dataclass(value, hint, where, depth + 1)
    if hint is float and type(value) is int:
        return float(value)
    _expect(hint is Any or type(value) is hint, where, f"of type {hint.__name__}")
    return value


def _choose(value: Any, options: tuple[type, ...], where: str) -> type:
    chosen: type | None
    if isinstance(value, dict):
        chosen = _LEARNERS.get(str(value.get("type")))
    else:
        chosen = float if type(value) is int and int not in options else type(value)
    if chosen is None or chosen not in options:
        raise _malformed(where, " or ".join(option.__name__ for option in options))
    return chosen


def _dataclass(value: Any, kind: Any, where: str, depth: int) -> Any:
    if depth > MAX_NESTING:
        raise ModelFileError("its learners are nested too deeply")
    hints = _hints(kind)
    _expect(isinstance(value, dict), where, "a map")
    for name in (value.keys() - {"type"}) ^ hints.keys():
        raise ModelFileError(f"its {where} has a missing or unknown field {quoted(name)}")
    return kind(**{name: decode(value[name], hint, name, depth) for name, hint in hints.items()})


def _array(value: Any, dtype: type, where: str) -> Array:
    match value:
        case {"dtype": str(name), "shape": [*shape], "data": bytes(data)} if (
            name in _DTYPES
            and len(shape) in (1, 2)
            and all(type(length) is int and 0 <= length < 2**30 for length in shape)
            and prod(shape) * _DTYPES[name].itemsize == len(data)
            and np.can_cast(_DTYPES[name], dtype)
        ):
            with np.errstate(invalid="ignore"):
                return np.frombuffer(data, _DTYPES[name]).astype(dtype).reshape(shape)
    raise _malformed(where, f"an array of {dtype.__name__} whose data fits its shape")


def _is_json(value: Any, depth: int) -> bool:
    if isinstance(value, dict):
        return all(type(key) is str for key in value) and _is_json(list(value.values()), depth)
    if isinstance(value, list):
        return depth < MAX_NESTING and all(_is_json(item, depth + 1) for item in value)
    return value is None or isinstance(value, str | int | float)


def _expect(holds: bool, where: str, expected: str) -> None:
    if not holds:
        raise _malformed(where, expected)


def _malformed(where: str, expected: str) -> ModelFileError:
    return ModelFileError(f'its field "{where}" is not {expected}')
