"""The Open Inference Protocol, apart from how gRPC and REST each spell it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hedgerow import __version__
from hedgerow.arrays import Array
from hedgerow.errors import InputError, ModelFileError, ModelNotFoundError, quoted
from hedgerow.model import Schema
from hedgerow.prediction import Prediction, class_array
from hedgerow.rows import Rows, Table, column_of
from hedgerow_proto.requests import Extras
from hedgerow_server.service import Call, Service
from hedgerow_server.transports.tensors import DATATYPES, Contents, Tensor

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


@dataclass
class Request:
    """All of a request but its contents. Calls that differ only in those can share one."""

    model: str
    version: str
    inputs: Sequence[Tensor]
    outputs: Sequence[str]
    top: Any

    @cached_property
    def options(self) -> Extras:
        for name in self.outputs:
            if name not in _OUTPUTS:
                known = ", ".join(_OUTPUTS)
                raise InputError(f"there is no output {quoted(name)}; there are {known}")
        if (top := self.top) is not None and not (type(top) is int and 0 < top < 2**63):
            raise InputError(
                f'the parameter "top" must be a whole number from 1 up, not {quoted(top)}'
            )
        needs = {_OUTPUTS[name].needs for name in self.outputs}
        return Extras("breakdown" in needs, top, "rules" in needs, "attributions" in needs)

    @cached_property
    def size(self) -> int:
        """The number of rows."""
        if not self.inputs:
            raise InputError("the request has no inputs")
        for tensor in self.inputs:
            tensor.require_form()
        size = self.inputs[0].shape[0]
        for tensor in self.inputs if len(self.inputs) > 1 else ():
            if tensor.shape not in ((size,), (size, 1)):
                raise tensor.error(f"has shape {list(tensor.shape)}, but must have [{size}]")
        return size

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(tensor.name for tensor in self.inputs)


def infer(
    service: Service, call: Call, request: Request, contents: Sequence[Contents]
) -> tuple[Prediction, dict[str, Array]]:
    """The prediction, and the outputs that were asked of it."""
    schema = service.find(call, request.model, _version(request.version)).model.schema
    options, size = request.options, request.size
    rows = _rows(request, contents, schema) if size <= service.settings.max_rows else None
    prediction = service.predict(call, rows, size, options)
    if request.outputs:
        return prediction, {name: _output(name, prediction) for name in request.outputs}
    if prediction.probabilities is None:
        return prediction, {"predict": prediction.labels}
    return prediction, {"predict": prediction.labels, "predict_proba": prediction.probabilities}


def parameters(prediction: Prediction) -> dict[str, str]:
    told = {"fingerprint": prediction.fingerprint}
    if prediction.warnings:
        told["warnings"] = "; ".join(map(str, prediction.warnings))
    return told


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


def _output(name: str, prediction: Prediction) -> Array:
    values: Array | None = _OUTPUTS[name].read(prediction)
    if values is None:
        raise InputError(f"there is no output {quoted(name)}: {_ABSENT_BECAUSE[name]}")
    return values


def _rows(request: Request, contents: Sequence[Contents], schema: Schema) -> Rows:
    """One tensor of all the features, or else one tensor for each."""
    inputs, names = request.inputs, request.names
    name, _, shape = inputs[0]
    if len(inputs) == 1 and len(shape) == 2 and (shape[1] != 1 or name not in schema.names):
        for feature in schema.features:
            if feature.kind == "category":
                raise InputError(
                    f"feature {quoted(feature.name)} is a category, "
                    "so send one tensor for each feature"
                )
        return inputs[0].values(contents[0]).reshape(shape)
    columns = [tensor.values(each) for tensor, each in zip(inputs, contents, strict=True)]
    if request.size == 1 and len(set(names)) == len(names):  # One row is read quickest as a dict.
        return dict(zip(names, map(np.ndarray.item, columns), strict=True))
    return Table(request.size, len(inputs), lambda at: column_of(columns[at]), names)
