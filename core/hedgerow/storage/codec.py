"""A model to and from msgpack's values. `_FIELDS` is the format, as docs/file-format.md tells it.

To add a field, list it in `_FIELDS` and give it a default in `_DEFAULTS`. Earlier files then still
open. A field at its default is not written, so an earlier Hedgerow refuses only files that use it.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from math import prod
from types import NoneType
from typing import Any, cast

import numpy as np

from hedgerow.arrays import Array
from hedgerow.errors import ModelFileError, quoted
from hedgerow.model import ensembles, linear, links, model, schema, tree

_Decoder = Callable[[Any, str], Any]  # of a value, and the name of its field

_DTYPES = {name: np.dtype(f"<{name}") for name in ("u1", "i1", "u2", "i2", "i4", "f4", "f8")}
_LEARNERS: dict[type, str] = {
    tree.Tree: "tree",
    linear.Linear: "linear",
    ensembles.Vote: "vote",
    ensembles.Median: "median",
    ensembles.Stack: "stack",
    ensembles.Cascade: "cascade",
}


def encode(value: Any) -> Any:
    """The hook that msgpack calls for whatever it cannot write itself."""
    if isinstance(value, np.ndarray):
        name = _narrowest(value)
        return {"dtype": name, "shape": value.shape, "data": value.astype(_DTYPES[name]).tobytes()}
    if isinstance(value, np.generic | Mapping):
        return value.item() if isinstance(value, np.generic) else dict(value)
    if (kind := type(value)) not in _FIELDS:
        raise ModelFileError(f"a model cannot hold a {kind.__name__}")
    fields = {name: getattr(value, name) for name in _FIELDS[kind]}
    for name, default in _DEFAULTS.get(kind, {}).items():
        if fields[name] == default:
            del fields[name]
    return {"type": _LEARNERS[kind]} | fields if kind in _LEARNERS else fields


def decode(document: Any) -> model.Model:
    try:
        with np.errstate(invalid="ignore"):  # Widening a signalling NaN would warn.
            decoded: model.Model = _map(model.Model)(document, "model")
    except RecursionError:
        raise ModelFileError("it is nested too deeply") from None
    return decoded


def _narrowest(array: Array) -> str:
    with np.errstate(invalid="ignore", over="ignore"):
        for name, dtype in _DTYPES.items():
            if all((part.astype(dtype) == part).all() for part in (array.flat[:16], array)):
                return name
    return "f8"


def _map(kind: type, *, optional: bool = False) -> _Decoder:
    def decoder(value: Any, where: str) -> Any:
        if optional and value is None:
            return None
        value, decoders, defaults = _of(dict)(value, where), _FIELDS[kind], _DEFAULTS.get(kind, {})
        for name in value.keys() - decoders.keys() - {"type"}:
            raise ModelFileError(f"its {where} has the new field {quoted(name)}; upgrade Hedgerow")
        for name in decoders.keys() - value.keys() - defaults.keys():
            raise ModelFileError(f"its {where} lacks the field {quoted(name)}")
        given = {name: read(value[name], name) for name, read in decoders.items() if name in value}
        return kind(**defaults | given)

    return decoder


def _learner(value: Any, where: str) -> Any:
    for kind, name in _LEARNERS.items():
        if isinstance(value, dict) and value.get("type") == name:
            return _map(kind)(value, where)
    raise _malformed(where, "a learner")


def _list(item: _Decoder) -> _Decoder:
    return lambda values, where: tuple(item(each, where) for each in _of(list)(values, where))


def _of(*types: type) -> _Decoder:
    def decoder(value: Any, where: str) -> Any:
        if type(value) in types:
            return value
        if type(value) is int and float in types:
            return float(value)
        raise _malformed(where, " or ".join(kind.__name__ for kind in types))

    return decoder


def _choice(*choices: str | None) -> _Decoder:
    def decoder(value: Any, where: str) -> Any:
        if value in choices:
            return value
        raise _malformed(where, " or ".join(map(str, choices)))

    return decoder


def _array(dtype: type) -> _Decoder:
    stored = {name: each for name, each in _DTYPES.items() if np.can_cast(each, dtype)}

    def decoder(value: Any, where: str) -> Array:
        if type(value) is dict:
            name, shape, data = cast(Any, map(value.get, ("dtype", "shape", "data")))
            if (
                (type(name), type(shape), type(data)) == (str, list, bytes)
                and name in stored
                and len(shape) in (1, 2)
                and all(type(length) is int and 0 <= length < 2**30 for length in shape)
                and prod(shape) * stored[name].itemsize == len(data)
            ):
                return np.ndarray(shape, stored[name], data).astype(dtype)
        raise _malformed(where, f"an array of {dtype.__name__} whose data fits its shape")

    return decoder


def _record(value: Any, where: str) -> Any:
    with suppress(TypeError):  # Bytes and the like have no place in JSON.
        json.dumps(value)
        return _of(dict)(value, where)
    raise _malformed(where, "a map of plain values")


def _malformed(where: str, expected: str) -> ModelFileError:
    return ModelFileError(f'its field "{where}" is not {expected}')


_TEXT, _LINK, _MEMBERS = _of(str), _map(links.Link), _list(_map(ensembles.Member))
_BYTES, _INTS, _FLOATS = _array(np.uint8), _array(np.int32), _array(np.float64)
_COLUMN = {"name": _TEXT, "missing": _list(_TEXT), "format": _map(schema.Format)}

_FIELDS: dict[type, dict[str, _Decoder]] = {
    model.Model: {
        "schema": _map(schema.Schema),
        "root": _learner,
        "decision": _map(model.Decision),
        "record": _record,
    },
    model.Decision: {"positive": _of(int), "threshold": _of(float, NoneType)},
    schema.Schema: {
        "features": _list(_map(schema.Feature)),
        "target": _map(schema.Target),
        "layout": _list(_of(int)),
    },
    schema.Feature: {
        **_COLUMN,
        "kind": _choice("number", "time", "category"),
        "vocabulary": _list(_TEXT),
        "fill": _of(str, NoneType),
        "exact": _of(bool),
    },
    schema.Target: {**_COLUMN, "classes": _list(_of(bool, int, float, str))},
    schema.Format: {
        "decimal": _choice("point", "comma", None),
        "thousands": _of(bool),
        "dates": _choice("dmy", "mdy", "ymd", None),
        "century": _of(int),
    },
    links.Link: {
        "kind": _choice("identity", "exp", "logistic", "probabilities", "softmax"),
        "temperature": _of(float),
    },
    tree.Tree: {
        "kinds": _BYTES,
        "weights": _FLOATS,
        "features": _INTS,
        "thresholds": _FLOATS,
        "flags": _BYTES,
        "leaves": _INTS,
        "values": _FLOATS,
        "link": _LINK,
        "sizes": _INTS,
        "listed": _INTS,
        "coefficients": _FLOATS,
        "column": _of(int, NoneType),
    },
    linear.Linear: {"coefficients": _FLOATS, "intercept": _FLOATS, "means": _FLOATS, "link": _LINK},
    ensembles.Member: {
        "name": _TEXT,
        "learner": _learner,
        "reads": _choice("label", "probabilities", "scores"),
    },
    ensembles.Vote: {
        "members": _MEMBERS,
        "weights": _FLOATS,
        "bias": _FLOATS,
        "link": _LINK,
        "gate": _map(linear.Linear, optional=True),
    },
    ensembles.Median: {"members": _MEMBERS, "weights": _FLOATS},
    ensembles.Stack: {"members": _MEMBERS, "combiner": _learner, "passthrough": _of(bool)},
    ensembles.Cascade: {"members": _MEMBERS, "thresholds": _FLOATS},
}
_DEFAULTS: dict[type, dict[str, Any]] = {
    schema.Schema: {"layout": ()},
    schema.Feature: {"missing": (), "format": schema.Format(), "fill": None, "exact": False},
    schema.Target: {"missing": (), "format": schema.Format()},
    schema.Format: {"decimal": None, "thousands": False, "dates": None, "century": 1930},
}
