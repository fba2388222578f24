"""The Open Inference Protocol in protobuf: bytes in, bytes out."""

from functools import partial
from typing import Any

from hedgerow.arrays import Array
from hedgerow.errors import InputError
from hedgerow_proto.messages import Message, classes, parse
from hedgerow_proto.requests import require_width
from hedgerow_server.adapters import oip
from hedgerow_server.adapters.native import serialized
from hedgerow_server.adapters.tensors import DATATYPES, Tensor, to_raw
from hedgerow_server.service import Call, Service

SERVICE = "inference.GRPCInferenceService"

inference = classes("inference")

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
        request = parse(inference.ModelReadyRequest, data)
        ready = oip.model_ready(self._service, request.name, request.version)
        return inference.ModelReadyResponse(ready=ready)

    def model_metadata(self, data: bytes) -> Message:
        request = parse(inference.ModelMetadataRequest, data)
        metadata = oip.model_metadata(self._service, request.name, request.version)
        return inference.ModelMetadataResponse(**metadata)

    def model_infer(self, call: Call, data: bytes) -> bytes:
        message = parse(inference.ModelInferRequest, data)
        answer = oip.infer(self._service, call, _request(message))
        response = inference.ModelInferResponse(
            model_name=answer.model, model_version=answer.version, id=message.id
        )
        for name, text in answer.parameters.items():
            response.parameters[name].string_param = text
        raw = bool(message.raw_input_contents)
        for name, values in answer.outputs.items():
            datatype = DATATYPES[values.dtype]
            tensor = response.outputs.add(name=name, datatype=datatype, shape=values.shape)
            if raw:
                response.raw_output_contents.append(to_raw(values))
            else:
                _write_contents(tensor.contents, _FIELDS[datatype], values)
        return serialized(response)


def _request(message: Message) -> oip.Request:
    inputs, raw = message.inputs, message.raw_input_contents
    require_width(len(inputs))
    if raw and len(raw) != len(inputs):
        raise InputError(f"the request has {len(inputs)} inputs, but {len(raw)} raw contents")
    tensors = [
        Tensor(
            tensor.name,
            tensor.datatype,
            tensor.shape[:],
            partial(raw.__getitem__, at) if raw else partial(_read_contents, tensor),
        )
        for at, tensor in enumerate(inputs)
    ]
    parameters = {
        name: value for name, each in message.parameters.items() for _, value in each.ListFields()
    }
    outputs = [output.name for output in message.outputs]
    return oip.Request(message.model_name, message.model_version, tensors, outputs, parameters)


def _read_contents(tensor: Message) -> bytes | list[Any]:
    """Floats come as one block of bytes. FP16 has no field, and can only be sent raw."""
    field = _FIELDS.get(tensor.datatype)
    contents: bytes | list[Any] = getattr(tensor.contents, field)[:] if field else []
    return contents


def _write_contents(contents: Message, field: str, values: Array) -> None:
    if values.dtype.kind == "f":
        setattr(contents, field, values.tobytes())
    else:
        cells = values.ravel().tolist()
        getattr(contents, field).extend(
            map(str.encode, cells) if values.dtype.kind == "O" else cells
        )
