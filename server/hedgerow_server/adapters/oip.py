"""The Open Inference Protocol, apart from how gRPC and REST each spell it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from hedgerow import __version__
from hedgerow.arrays import Array
from hedgerow.errors import InputError, ModelFileError, ModelNotFoundError, quoted
from hedgerow.model import Schema
from hedgerow.prediction import Prediction, class_array
from hedgerow.rows import Column, Rows, Table, column_of
from hedgerow_proto.requests import Options
from hedgerow_server.adapters.tensors import DATATYPES, Tensor
from hedgerow_server.service import Call, Service

SERVER_METADATA = {"name": "hedgerow", "version": __version__, "extensions": ["binary_tensor_data"]}


class _Output(NamedTuple):
    needs: str  # the option that makes it
    read: Callable[[Any], Any]  # from a Prediction


_OUTPUTS = {
    "predict": _Output("", lambda p: p.labels),
    "predict_proba": _Output("", lambda p: p.probabilities),
    "scores": _Output("", lambda p: p.scores),
    "classes": _Output("", lambda p: p.classes),
    "learners": _Output("breakdown", lambda p: np.array(p.breakdown.learners, object)),
    "votes": _Output("breakdown", lambda p: p.breakdown.votes),
    "weights": _Output("breakdown", lambda p: p.breakdown.weights),
    "contributions": _Output("breakdown", lambda p: p.breakdown.contributions),
    "bias": _Output("breakdown", lambda p: p.breakdown.bias),
    "indices": _Output("breakdown", lambda p: p.breakdown.indices),
    "remainder": _Output("breakdown", lambda p: p.breakdown.remainder),
    "rules": _Output("rules", lambda p: p.breakdown.rules),
    "features": _Output("attributions", lambda p: np.array(p.attributions.features, object)),
    "attributions": _Output("attributions", lambda p: p.attributions.values),
    "baseline": _Output("attributions", lambda p: p.attributions.baseline),
}
_ABSENT_BECAUSE = {
    **dict.fromkeys(("predict_proba", "classes"), "this model predicts a number"),
    **dict.fromkeys(("indices", "remainder"), 'it comes only with the parameter "top"'),
    "weights": "only a vote or a median has weights",
}


class Request(NamedTuple):
    model: str
    version: str
    inputs: Sequence[Tensor]
    outputs: Sequence[str]
    parameters: Mapping[str, Any]


class Answer(NamedTuple):
    model: str
    version: str
    outputs: dict[str, Array]
    parameters: dict[str, str]


def infer(service: Service, call: Call, request: Request) -> Answer:
    schema = service.find(call, request.model, _version(request.version)).model.schema
    names = request.outputs or ["predict", "predict_proba"][: 2 if schema.target.classes else 1]
    options = _options(names, request.parameters.get("top"))
    prediction = service.predict(call, *_rows(request.inputs, schema), options)
    parameters = {"fingerprint": prediction.fingerprint}
    if prediction.warnings:
        parameters["warnings"] = "; ".join(map(str, prediction.warnings))
    outputs = {name: _output(name, prediction) for name in dict.fromkeys(names)}
    return Answer(prediction.model, str(prediction.version), outputs, parameters)


def model_ready(service: Service, name: str, version: str) -> bool:
    with suppress(ModelFileError):
        service.repository.get(name, _version(version))
        return service.ready
    return False


def model_metadata(service: Service, name: str, version: str) -> dict[str, Any]:
    described = service.describe(name, _version(version))
    features, target = described.schema.features, described.schema.target
    count, scores = len(target.classes), target.width
    label = DATATYPES[class_array(target.classes).dtype] if count else "FP64"
    outputs = [
        ("predict", label, [-1]),
        *([("predict_proba", "FP64", [-1, count]), ("classes", label, [count])] if count else []),
        ("scores", "FP64", [-1, scores]),
        ("learners", "BYTES", [-1]),
        ("votes", "INT16" if count else "FP64", [-1, -1]),
        ("contributions", "FP64", [-1, -1, scores]),
        ("bias", "FP64", [scores]),
    ]
    inputs = [(f.name, "BYTES" if f.kind == "category" else "FP64", [-1]) for f in features]
    keys = "name", "datatype", "shape"
    return {
        "name": described.name,
        "versions": list(map(str, described.versions)),
        "platform": "hedgerow",
        "inputs": [dict(zip(keys, tensor, strict=True)) for tensor in inputs],
        "outputs": [dict(zip(keys, tensor, strict=True)) for tensor in outputs],
    }


def _version(text: str) -> int | None:
    if text and not (text.isascii() and text.isdigit() and len(text) < 20):
        raise ModelNotFoundError(f"there is no version {quoted(text)}; versions are whole numbers")
    return int(text) if text else None


def _options(names: Sequence[str], top: Any) -> Options:
    for name in names:
        if name not in _OUTPUTS:
            raise InputError(f"there is no output {quoted(name)}; there are {', '.join(_OUTPUTS)}")
    if top is not None and not (type(top) is int and 0 < top < 2**63):
        raise InputError(f'the parameter "top" must be a whole number from 1 up, not {quoted(top)}')
    needs = {_OUTPUTS[name].needs for name in names}
    return Options("breakdown" in needs, top, "rules" in needs, "attributions" in needs)


def _output(name: str, prediction: Prediction) -> Array:
    values: Array | None = _OUTPUTS[name].read(prediction)
    if values is None:
        raise InputError(f"there is no output {quoted(name)}: {_ABSENT_BECAUSE[name]}")
    return values


def _rows(inputs: Sequence[Tensor], schema: Schema) -> tuple[Rows, int]:
    """One tensor of all the features, or else one tensor for each."""
    if not inputs:
        raise InputError("the request has no inputs")
    for tensor in inputs:
        tensor.require_form()
    first, size = inputs[0], inputs[0].shape[0]
    if len(inputs) == 1 and len(first.shape) == 2 and not _is_feature(first, schema):
        if category := next((f.name for f in schema.features if f.kind == "category"), None):
            raise InputError(
                f"feature {quoted(category)} is a category, so send one tensor for each feature"
            )
        return first.values(), size
    for tensor in inputs:
        if list(tensor.shape) not in ([size], [size, 1]):
            raise tensor.error(f"has shape {list(tensor.shape)}, but must have [{size}]")

    def column(at: int) -> Column:
        return column_of(inputs[at].values().ravel())

    return Table(size, len(inputs), column, tuple(tensor.name for tensor in inputs)), size


def _is_feature(tensor: Tensor, schema: Schema) -> bool:
    return tensor.shape[1] == 1 and tensor.name in schema.names
