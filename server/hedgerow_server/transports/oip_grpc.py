"""The Open Inference Protocol in protobuf: bytes in, bytes out.

A message's head is all of it but its id and its contents. A caller sends the same head again and
again, and reading it costs more than scoring a row, so recent heads are remembered, both ways.
Protobuf merges messages that are joined as bytes, which puts a head and its contents together.
"""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from hedgerow.arrays import Array
from hedgerow.errors import InputError, ModelNotFoundError
from hedgerow.prediction import Prediction
from hedgerow_proto.messages import Message, classes, parse
from hedgerow_proto.requests import require_width
from hedgerow_server.service import Call, Service
from hedgerow_server.transports import oip
from hedgerow_server.transports.native import serialized
from hedgerow_server.transports.tensors import DATATYPES, Contents, Tensor, to_raw

SERVICE = "inference.GRPCInferenceService"

inference = classes("inference")

_HEADS = 128
_LONGEST_HEAD = 2**14  # bytes, of one that is remembered
_FIELDS = {
    "BOOL": "bool_contents",
    "BYTES": "bytes_contents",
    "FP32": "fp32_contents",
    "FP64": "fp64_contents",
    "INT64": "int64_contents",
    "UINT64": "uint64_contents",
    **dict.fromkeys(("INT8", "INT16", "INT32"), "int_contents"),
    **dict.fromkeys(("UINT8", "UINT16", "UINT32"), "uint_contents"),
}


class OipApi:
    def __init__(self, service: Service) -> None:
        self._service = service

    def server_live(self, _: bytes) -> Message:
        return inference.ServerLiveResponse(live=True)

    def server_ready(self, _: bytes) -> Message:
        return inference.ServerReadyResponse(ready=self._service.ready)

    def server_metadata(self, _: bytes) -> Message:
        return inference.ServerMetadataResponse(**oip.SERVER_METADATA)

    def model_ready(self, data: bytes) -> Message:
        request, ready = parse(inference.ModelReadyRequest, data), False
        with suppress(ModelNotFoundError):  # Clients poll this until a model appears.
            ready = oip.model_ready(self._service, request.name, request.version)
        return inference.ModelReadyResponse(ready=ready)

    def model_metadata(self, data: bytes) -> Message:
        request = parse(inference.ModelMetadataRequest, data)
        metadata = oip.model_metadata(self._service, request.name, request.version)
        return inference.ModelMetadataResponse(**metadata)

    def model_infer(self, call: Call, data: bytes) -> bytes:
        message = parse(inference.ModelInferRequest, data)
        if not (blocks := message.raw_input_contents[:]):
            return self._infer_typed(call, message)
        response = inference.ModelInferResponse(id=message.id)
        message.ClearField("id")
        message.ClearField("raw_input_contents")
        head = message.SerializeToString()
        request = _remembered(head) if len(head) <= _LONGEST_HEAD else _request(message)
        if len(blocks) != len(request.inputs):
            raise InputError(
                f"the request has {len(request.inputs)} inputs, but {len(blocks)} raw contents"
            )
        prediction, outputs = oip.infer(self._service, call, request, blocks)
        response.raw_output_contents.extend(map(to_raw, outputs.values()))
        return _response_head(prediction, outputs) + serialized(response)

    def _infer_typed(self, call: Call, message: Message) -> bytes:
        request, contents = _request(message), list(map(_read_contents, message.inputs))
        prediction, outputs = oip.infer(self._service, call, request, contents)
        response = inference.ModelInferResponse.FromString(_response_head(prediction, outputs))
        response.id = message.id
        for tensor, values in zip(response.outputs, outputs.values(), strict=True):
            _write_contents(tensor.contents, _FIELDS[tensor.datatype], values)
        return serialized(response)


def _request(message: Message) -> oip.Request:
    require_width(len(message.inputs))
    inputs = [Tensor(each.name, each.datatype, tuple(each.shape)) for each in message.inputs]
    outputs = list(dict.fromkeys(output.name for output in message.outputs))
    top = next((value for _, value in message.parameters["top"].ListFields()), None)
    return oip.Request(message.model_name, message.model_version, inputs, outputs, top)


@lru_cache(_HEADS)
def _remembered(head: bytes) -> oip.Request:
    return _request(inference.ModelInferRequest.FromString(head))


def _response_head(prediction: Prediction, outputs: dict[str, Array]) -> bytes:
    forms = [(name, values.dtype, values.shape) for name, values in outputs.items()]
    parameters = tuple(oip.parameters(prediction).items())
    return _written_head(prediction.model, prediction.version, parameters, *forms)


@lru_cache(_HEADS)
def _written_head(
    model: str,
    version: int,
    parameters: tuple[tuple[str, str], ...],
    *forms: tuple[str, np.dtype[Any], tuple[int, ...]],
) -> bytes:
    response = inference.ModelInferResponse(model_name=model, model_version=str(version))
    for name, text in parameters:
        response.parameters[name].string_param = text
    for name, dtype, shape in forms:
        response.outputs.add(name=name, datatype=DATATYPES[dtype], shape=shape)
    return serialized(response)


def _read_contents(tensor: Message) -> Contents:
    """Floats come as one block of bytes. FP16 has no field, and can only be sent raw."""
    field = _FIELDS.get(tensor.datatype)
    contents: Contents = getattr(tensor.contents, field)[:] if field else []
    return contents


def _write_contents(contents: Message, field: str, values: Array) -> None:
    if values.dtype.kind == "f":
        setattr(contents, field, values.tobytes())
    else:
        cells = values.ravel().tolist()
        getattr(contents, field).extend(
            map(str.encode, cells) if values.dtype.kind == "O" else cells
        )
