"""The Open Inference Protocol in JSON, with the binary extension: bytes in, bytes out."""

import json
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
import orjson

from hedgerow.arrays import Array
from hedgerow.errors import InputError, quoted
from hedgerow_proto.requests import require_width
from hedgerow_server.service import Call, Service
from hedgerow_server.transports import oip
from hedgerow_server.transports.tensors import DATATYPES, Contents, Tensor, to_raw

JSON_LENGTH = "Inference-Header-Content-Length"

_Value = TypeVar("_Value")
_KINDS = {dict: "an object", list: "an array", str: "a string", int: "a whole number"}


class Body(NamedTuple):
    """JSON, and then any binary tensors."""

    data: bytes
    json_length: int | None


def infer(
    service: Service, model: str, version: str, json_length: str | None, call: Call, data: bytes
) -> Body:
    document, binary = _split(data, json_length)
    parameters = _parameters(document)
    outputs = {_field(each, "name", ""): each for each in _objects(document, "outputs")}
    inputs, contents = _inputs(_objects(document, "inputs"), binary)
    request = oip.Request(model, version, inputs, list(outputs), parameters.get("top"))
    prediction, arrays = oip.infer(service, call, request, contents)

    described, blocks = [], []
    for name, values in arrays.items():
        tensor = {"name": name, "datatype": DATATYPES[values.dtype], "shape": values.shape}
        own = _parameters(outputs.get(name, {}))
        if own.get("binary_data", parameters.get("binary_data_output")):
            blocks.append(to_raw(values))
            described.append(tensor | {"parameters": {"binary_data_size": len(blocks[-1])}})
        else:
            described.append(tensor | {"data": _flat(values)})
    response = {
        "model_name": prediction.model,
        "model_version": str(prediction.version),
        "id": _field(document, "id", "").encode(errors="replace").decode(),
        "parameters": oip.parameters(prediction),
        "outputs": described,
    }
    text = orjson.dumps(response, option=orjson.OPT_SERIALIZE_NUMPY)
    return Body(b"".join([text, *blocks]), len(text) if blocks else None)


def _split(data: bytes, json_length: str | None) -> tuple[dict[str, Any], memoryview]:
    length = len(data)
    if json_length is not None:
        length = int(json_length) if json_length.isdecimal() and len(json_length) < 20 else -1
        if not 0 <= length <= len(data):
            raise InputError(f"{JSON_LENGTH} is {quoted(json_length)}, in {len(data):,} bytes")
    document = _parse(data[:length])
    if not isinstance(document, dict):
        raise InputError('the request must be a JSON object with "inputs"')
    return document, memoryview(data)[length:]


def _parse(text: bytes) -> Any:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(text)
    try:
        return json.loads(text)  # It is slower, but takes the NaN that Python's clients write.
    except RecursionError:
        raise InputError("the request's JSON is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"the request is not valid JSON: {error}") from None


def _field(parent: dict[str, Any], name: str, default: _Value) -> _Value:
    value = parent.get(name)
    if value is None:
        return default
    if type(value) is not type(default):
        raise InputError(f'"{name}" must be {_KINDS[type(default)]}')
    return value


def _parameters(parent: dict[str, Any]) -> dict[str, Any]:
    return _field(parent, "parameters", {})


def _objects(parent: dict[str, Any], name: str) -> list[dict[str, Any]]:
    items: list[Any] = _field(parent, name, [])
    if not all(type(item) is dict for item in items):
        raise InputError(f'"{name}" must be an array of objects')
    return items


def _inputs(
    inputs: list[dict[str, Any]], binary: memoryview
) -> tuple[list[Tensor], list[Contents]]:
    require_width(len(inputs))
    tensors: list[Tensor] = []
    contents: list[Contents] = []
    for each in inputs:
        name, datatype = _field(each, "name", ""), _field(each, "datatype", "")
        shape: list[Any] = _field(each, "shape", [])
        if {*map(type, shape)} - {int}:
            raise InputError(f"the shape of input {quoted(name)} must be whole numbers")
        tensors.append(Tensor(name, datatype, tuple(shape)))
        size = _field(_parameters(each), "binary_data_size", -1) if "parameters" in each else -1
        if size < 0:
            contents.append(_cells(each, shape))
        else:
            contents.append(binary[:size].tobytes())
            binary = binary[size:]
    if binary:
        raise InputError(f"{len(binary):,} bytes after the JSON belong to no input")
    return tensors, contents


def _cells(tensor: dict[str, Any], shape: list[int]) -> list[Any]:
    data: list[Any] = _field(tensor, "data", [])
    if not (data and type(data[0]) is list):
        return data
    if {*map(type, data)} != {list} or {*map(len, data)} != {*(shape[1:] or [1])}:
        name = quoted(tensor.get("name"))
        raise InputError(f"input {name} has shape {shape}, but not all of its rows fit that")
    return list(chain.from_iterable(data))


def _flat(values: Array) -> Any:
    return (
        values.ravel().tolist()
        if values.dtype.kind == "O"
        else np.ascontiguousarray(values).ravel()
    )
