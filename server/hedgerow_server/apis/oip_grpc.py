"""The Open Inference Protocol in protobuf.

A caller sends the same head again and again, and reading it costs more than scoring a row. So a
request is first only taken apart, into its id, its raw contents and the rest, and recent heads are
remembered by those bytes.
"""

from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from google.protobuf.message_factory import GetMessages

from hedgerow.arrays import Array
from hedgerow.errors import HedgerowError, InputError, ModelNotFoundError
from hedgerow.prediction import Prediction
from hedgerow_proto.errors import failure_of
from hedgerow_proto.messages import Message, classes, descriptors, numbers_of, parse, serialized
from hedgerow_proto.parts import Part, chunks, field, joined, one_or_each, packed, string, texts
from hedgerow_proto.requests import PLAIN, require_width
from hedgerow_server.apis import oip
from hedgerow_server.apis.protobuf import ProtobufApi
from hedgerow_server.apis.stencils import Stencils
from hedgerow_server.apis.tensors import Contents, Tensor, raw_parts
from hedgerow_server.calls import Writer
from hedgerow_server.scheduler import Steps
from hedgerow_server.service import Service

SERVICE = "inference.GRPCInferenceService"
STREAM = "oip_stream"

inference = classes("inference")

_RESPONSE, _TENSOR = numbers_of(inference.ModelInferResponse), numbers_of(inference.InferTensor)
_CONTENTS = numbers_of(inference.InferTensorContents)
_IN_STREAM = numbers_of(inference.ModelStreamInferResponse).infer_response
_HEADS = 1024
_LONGEST_HEAD = 2**12  # bytes, of one that is remembered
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


class GrpcRequest(oip.Request):
    def __init__(self, api: str, message: Message, raw: bool) -> None:
        require_width(len(message.inputs))
        inputs = tuple(Tensor(t.name, t.datatype, tuple(t.shape)) for t in message.inputs)
        outputs = tuple(dict.fromkeys(output.name for output in message.outputs))
        top = next((value for _, value in message.parameters["top"].ListFields()), None)
        mlserver = any("content_type" in each.parameters for each in (message, *message.inputs))
        super().__init__(message.model_name, message.model_version, inputs, outputs, top, mlserver)
        self.api, self._raw = api, raw

    def writer(self, size: int, max_rows: int) -> Writer:
        return Stencils(self._write) if size == 1 and self.options == PLAIN else self._write

    def _write(self, prediction: Prediction, ids: list[str]) -> list[bytes]:
        """It answers in the form in which it was asked: raw, or in each tensor's `contents`."""
        calls = len(ids)
        parts: list[Part] = [
            _heading(prediction.model, prediction.version, oip.parameters(prediction))
        ]
        if any(ids):
            parts.append(one_or_each([string(_RESPONSE.id, each) if each else b"" for each in ids]))
        for form, values, sharing in self.outputs(prediction, calls):
            described, whole = _described(form, self.mlserver)
            if not self._raw:
                contents = field(_TENSOR.contents, _typed(values, form.datatype, sharing), sharing)
                parts += field(_RESPONSE.outputs, [described, *contents], sharing)
            elif form.datatype == "BYTES":
                parts += (
                    whole,
                    *field(_RESPONSE.raw_output_contents, raw_parts(values, sharing), sharing),
                )
            else:
                parts += whole, *packed(_RESPONSE.raw_output_contents, values, sharing)
        return joined(field(_IN_STREAM, parts, calls) if self.api == STREAM else parts, calls)


class OipApi(ProtobufApi):
    file, message = "inference", "ModelInferRequest"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._outline = _outline()

    def parse(self, data: bytes) -> tuple[GrpcRequest, Any, str]:
        message = parse(self._outline, data)
        contents, call_id = message.raw_input_contents[:], message.id
        if raw := bool(contents):
            message.ClearField("raw_input_contents")
        else:
            message = parse(inference.ModelInferRequest, self.regular(data))
            contents = list(map(_take_contents, message.inputs))
        message.ClearField("id")
        head = serialized(message)
        request = (_remembered if len(head) <= _LONGEST_HEAD else _request)(self.name, head, raw)
        if len(contents) != len(request.inputs):
            raise InputError(
                f"the request has {len(request.inputs)} inputs, but {len(contents)} raw contents"
            )
        if len(contents) > 1:
            return request, contents, call_id
        if raw and not call_id:
            self.remember(data, contents[0], request)
        return request, contents[0], call_id


def failure_in_stream(error: HedgerowError, call_id: str) -> bytes:
    told = {"error_message": failure_of(error).message, "infer_response": {"id": call_id}}
    return serialized(inference.ModelStreamInferResponse(**told))


def server_live(_: Service) -> bytes:
    return serialized(inference.ServerLiveResponse(live=True))


def server_ready(service: Service) -> bytes:
    return serialized(inference.ServerReadyResponse(ready=service.ready))


def server_metadata(_: Service) -> bytes:
    return serialized(inference.ServerMetadataResponse(**oip.SERVER_METADATA))


def model_ready(service: Service, data: bytes) -> Steps[bytes]:
    request, ready = parse(inference.ModelReadyRequest, data), False
    with suppress(ModelNotFoundError):  # Clients poll this until a model appears.
        ready = yield from oip.model_ready(service, request.name, request.version)
    return serialized(inference.ModelReadyResponse(ready=ready))


def model_metadata(service: Service, data: bytes) -> Steps[bytes]:
    request = parse(inference.ModelMetadataRequest, data)
    metadata = yield from oip.model_metadata(service, request.name, request.version)
    return serialized(inference.ModelMetadataResponse(**metadata))


def model_config(service: Service, data: bytes) -> Steps[bytes]:
    request = parse(inference.ModelConfigRequest, data)
    config = yield from oip.model_config(service, request.name, request.version)
    return serialized(inference.ModelConfigResponse(config=config))


def _outline() -> Message:
    """A request that knows only its id and its raw contents, and keeps the rest as bytes."""
    (file,) = descriptors(OipApi.file)
    (message,) = (each for each in file.message_type if each.name == OipApi.message)
    kept = [each for each in message.field if each.name in ("id", "raw_input_contents")]
    del message.field[:], message.nested_type[:]
    message.field.extend(kept)
    return GetMessages([file])[f"{file.package}.{message.name}"]


def _request(api: str, head: bytes, raw: bool) -> GrpcRequest:
    return GrpcRequest(api, parse(inference.ModelInferRequest, head), raw)


_remembered = lru_cache(_HEADS)(_request)


@lru_cache(_HEADS)
def _heading(model: str, version: int, parameters: tuple[tuple[str, str], ...]) -> bytes:
    response = inference.ModelInferResponse(model_name=model, model_version=str(version))
    for name, text in parameters:
        response.parameters[name].string_param = text
    return serialized(response)


@lru_cache(_HEADS)
def _described(form: Tensor, mlserver: bool) -> tuple[bytes, bytes]:
    """An output with no contents: on its own, and as a field of an answer."""
    tensor = inference.InferTensor(**form._asdict())
    if mlserver:
        tensor.parameters["content_type"].string_param = oip.content_type(form)
    return serialized(tensor), serialized(inference.ModelInferResponse(outputs=[tensor]))


def _take_contents(tensor: Message) -> Contents:
    """Floats come as one block of bytes. FP16 has no field, and can only be sent raw."""
    name = _FIELDS.get(tensor.datatype)
    contents: Contents = getattr(tensor.contents, name)[:] if name else []
    tensor.ClearField("contents")
    return contents


def _typed(values: Array, datatype: str, calls: int) -> list[Part]:
    name = _FIELDS[datatype]
    number = getattr(_CONTENTS, name)
    if datatype == "BYTES":
        return texts(values, calls, partial(string, number))
    if datatype.startswith("FP"):
        return packed(number, values, calls)

    def varints(some: Array) -> bytes:
        return serialized(inference.InferTensorContents(**{name: some.ravel().tolist()}))

    return (
        [*map(varints, chunks(values))]
        if calls == 1
        else [[*map(varints, values.reshape(calls, -1))]]
    )
