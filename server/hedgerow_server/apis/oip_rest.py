"""The Open Inference Protocol in JSON, with the binary extension."""

from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import orjson

from hedgerow.arrays import Array
from hedgerow.errors import InputError, quoted
from hedgerow.prediction import Prediction
from hedgerow_proto.parts import Part, chunks, joined, one_or_each, sizes
from hedgerow_proto.requests import require_width
from hedgerow_server.apis import json_pieces, oip, structure
from hedgerow_server.apis.tensors import Contents, Tensor, raw_parts
from hedgerow_server.calls import Writer

JSON_LENGTH = "Inference-Header-Content-Length"
API = "oip_rest"

_Value = TypeVar("_Value")
_KINDS = {dict: "an object", list: "an array", str: "a string", int: "a whole number"}
_HEADS = 1024
_LONGEST_REMEMBERED = 2**12  # bytes, of a request whose head is kept


class Body(NamedTuple):
    """JSON, and then any binary tensors. A large one stays in pieces, to be freed as they leave."""

    pieces: list[bytes]
    json_length: int | None = None


class RestRequest(oip.Request):
    """`outputs` says of each whether it is to be binary, and `binary` says that of the rest."""

    api = API
    expansion = 4  # A number takes up to 24 characters.

    def __init__(
        self,
        model: str,
        version: str,
        inputs: tuple[tuple[str, str, tuple[int, ...], bool], ...],
        outputs: tuple[tuple[str, bool], ...],
        binary: bool,
        top: Any,
        mlserver: bool,
    ) -> None:
        self._binary_outputs, self._binary = dict(outputs), binary
        tensors = tuple(Tensor(*each[:3]) for each in inputs)
        super().__init__(model, version, tensors, tuple(self._binary_outputs), top, mlserver)

    def writer(self, size: int, max_rows: int) -> Writer:
        return self._write

    def _write(self, prediction: Prediction, ids: list[str]) -> list[Body]:
        calls, echoes = len(ids), [orjson.dumps(each) for each in ids]
        heading = _heading(prediction.model, prediction.version, oip.parameters(prediction))
        parts: list[Part] = [heading, one_or_each(echoes), b',"outputs":[']
        blocks: list[Part] = []
        for form, values, sharing in self.outputs(prediction, calls):
            described, told = _described(form, self.mlserver)
            if self._binary_outputs.get(form.name, self._binary):
                blocks += (raw := raw_parts(values, sharing))
                told_sizes = [b"%d" % size for size in sizes(raw, sharing)]
                parts += described, b'"binary_data_size":', one_or_each(told_sizes), b"}}"
            else:
                parts += told, *_data(values, sharing), b"}"
            parts.append(b",")
        parts[-1] = b"]}"
        whole: list[Any] = parts + blocks
        pieces = [whole] if calls == 1 else [[each] for each in joined(whole, calls)]
        return list(map(Body, pieces, sizes(parts, calls)) if blocks else map(Body, pieces))


class RestApi(NamedTuple):
    """One path's API. `json_length` is the header's value."""

    model: str
    version: str
    json_length: str | None = None
    name: str = API

    def model_hint(self, data: bytes) -> str:
        return self.model

    def parsing_bytes(self, data: bytes) -> int:
        text = data[: self._length(data)]
        if not (found := structure.of_json(text)).regular:
            raise InputError("the request's JSON is nested too deeply")
        return found.parsing_bytes(len(text)) + len(data)

    def read(self, data: bytes) -> tuple[RestRequest, Any, str]:
        length = self._length(data)
        if type(document := json_pieces.loads(data[:length])) is not dict:
            raise InputError('the request must be a JSON object with "inputs"')
        parameters, given = _parameters(document), _objects(document, "inputs")
        inputs, contents, mlserver = _inputs(given, data, length)
        binary, top = bool(parameters.get("binary_data_output")), parameters.get("top")
        outputs = tuple(
            (
                _field(each, "name", ""),
                bool(_parameters(each).get("binary_data", binary)),
            )
            for each in _objects(document, "outputs")
        )
        brief = length <= _LONGEST_REMEMBERED and (top is None or type(top) is int)
        mlserver |= "content_type" in parameters
        make = _remembered if brief else RestRequest
        request = make(self.model, self.version, inputs, outputs, binary, top, mlserver)
        call_id = _field(document, "id", "").encode(errors="replace").decode()
        return request, contents if len(contents) > 1 else contents[0], call_id

    def _length(self, data: bytes) -> int:
        if (told := self.json_length) is None:
            return len(data)
        if not (told.isdecimal() and len(told) < 20 and int(told) <= len(data)):
            raise InputError(f"{JSON_LENGTH} is {quoted(told)}, in {len(data):,} bytes")
        return int(told)


_remembered = lru_cache(_HEADS)(RestRequest)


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
    for item in items:
        if type(item) is not dict:
            raise InputError(f'"{name}" must be an array of objects')
    return items


def _inputs(
    inputs: list[dict[str, Any]], data: bytes, start: int
) -> tuple[tuple[Any, ...], list[Contents], bool]:
    """Each one's form, each one's contents, and whether any has a "content_type"."""
    require_width(len(inputs))
    forms, contents, mlserver = [], list[Contents](), False
    for each in inputs:
        name, datatype = _field(each, "name", ""), _field(each, "datatype", "")
        shape: list[Any] = _field(each, "shape", [])
        for length in shape:
            if type(length) is not int:
                raise InputError(f"the shape of input {quoted(name)} must be whole numbers")
        size = -1
        if "parameters" in each:
            parameters = _parameters(each)
            size = _field(parameters, "binary_data_size", -1)
            mlserver |= "content_type" in parameters
        forms.append((name, datatype, tuple(shape), size < 0))
        if size < 0:
            contents.append(_cells(each, shape))
        else:
            contents.append(data[start : (start := start + size)])
    if start < len(data):
        raise InputError(f"{len(data) - start:,} bytes after the JSON belong to no input")
    return tuple(forms), contents, mlserver


def _cells(tensor: dict[str, Any], shape: list[int]) -> list[Any]:
    data: list[Any] = _field(tensor, "data", [])
    if not (data and type(data[0]) is list):
        return data
    cells, width = [], shape[1] if len(shape) > 1 else 1
    for row in data:
        if type(row) is not list or len(row) != width:
            name = quoted(tensor.get("name"))
            raise InputError(f"input {name} has shape {shape}, but not all of its rows fit that")
        cells += row
    return cells


@lru_cache(_HEADS)
def _heading(model: str, version: int, parameters: tuple[tuple[str, str], ...]) -> bytes:
    """An answer, up to the value of its id."""
    told = {"model_name": model, "model_version": str(version), "parameters": dict(parameters)}
    return orjson.dumps(told)[:-1] + b',"id":'


@lru_cache(_HEADS)
def _described(form: Tensor, mlserver: bool) -> tuple[bytes, bytes]:
    """An output, up to a further parameter, and up to the value of its data."""
    start = orjson.dumps(form._asdict())[:-1]
    if not mlserver:
        return start + b',"parameters":{', start + b',"data":'
    start += b',"parameters":{"content_type":' + orjson.dumps(oip.content_type(form))
    return start + b",", start + b'},"data":'


def _data(values: Array, calls: int) -> list[Part]:
    if calls > 1:
        return [list(map(orjson.dumps, values.reshape(calls, -1).tolist()))]
    if len(pieces := chunks(values)) == 1:
        return [_flat(values)]
    inner = [b"," * bool(at) + _flat(piece)[1:-1] for at, piece in enumerate(pieces)]
    return [b"[", *inner, b"]"]


def _flat(values: Array) -> bytes:
    flat = (
        values.ravel().tolist()
        if values.dtype.kind == "O"
        else np.ascontiguousarray(values).ravel()
    )
    return orjson.dumps(flat, option=orjson.OPT_SERIALIZE_NUMPY)
