"""The Open Inference Protocol, apart from how gRPC and REST each spell it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from hedgerow import __version__
from hedgerow.arrays import Array
from hedgerow.engine.attribution import require_exact
from hedgerow.errors import InputError, ModelFileError, ModelNotFoundError, quoted
from hedgerow.model import Median, Model, Schema, Stack, Vote
from hedgerow.prediction import Prediction, class_array
from hedgerow.rows import Rows, Table, column_of
from hedgerow_proto.errors import UnavailableError
from hedgerow_proto.requests import Extras
from hedgerow_server.apis.tensors import DATATYPES, Tensor
from hedgerow_server.calls import COPIES, Writer
from hedgerow_server.scheduler import Steps
from hedgerow_server.service import Service

SERVER_METADATA = {
    "name": "hedgerow",
    "version": __version__,
    "extensions": ["binary_tensor_data", "model_configuration"],
}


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
_SHARED = {"classes", "learners", "bias", "features", "baseline"}  # The rest are by row.
_ABSENT_BECAUSE = {
    **dict.fromkeys(("predict_proba", "classes"), "this model predicts a number"),
    **dict.fromkeys(("indices", "remainder"), 'it comes only with the parameter "top"'),
    "weights": "only a vote or a median has weights",
}


class Output(NamedTuple):
    """An output of several calls. `form` is what each one's answer says of it."""

    form: Tensor
    values: Array
    calls: int  # that share its rows, or 1 if all get the whole


class Request(ABC):
    """All of a request but its contents. A call's values are a list of contents, or a lone one.

    With `mlserver`, it has a "content_type", and is answered as MLServer would answer it.
    """

    api: str
    expansion: float = COPIES

    def __init__(
        self,
        model: str,
        version: str,
        inputs: tuple[Tensor, ...],
        outputs: tuple[str, ...],
        top: Any,
        mlserver: bool,
    ) -> None:
        self.model, self.version, self.options = model, _version(version), _options(outputs, top)
        self.inputs, self.mlserver, self._outputs = inputs, mlserver, outputs
        self._names = tuple(tensor.name for tensor in inputs)
        if not inputs:
            raise InputError("the request has no inputs")
        for tensor in inputs:
            tensor.require_form()
        self._size = size = inputs[0].shape[0]
        for tensor in inputs if len(inputs) > 1 else ():
            if tensor.shape not in ((size,), (size, 1)):
                raise tensor.error(f"has shape {list(tensor.shape)}, but must have [{size}]")
        self._by_record = size == 1 and len(set(self._names)) == len(inputs)

    def size(self, schema: Schema) -> int:
        return shape[0] if (shape := self._matrix_shape(schema)) else self._size

    def rows(self, values: list[Any], schema: Schema) -> Rows:
        """One tensor of all the features, or else one tensor for each."""
        inputs = self.inputs
        if shape := self._matrix_shape(schema):
            if category := schema.first_category:
                raise InputError(
                    f"feature {quoted(category)} is a category, so send one tensor for each feature"
                )
            return inputs[0].values_of_all(values).reshape(len(values) * shape[0], shape[1])
        calls = values if len(inputs) > 1 else [[each] for each in values]
        if self._by_record:  # One row is read quickest as a dict.
            return [
                dict(zip(self._names, map(Tensor.value, inputs, each), strict=True))
                for each in calls
            ]
        columns = [
            tensor.values_of_all([each[at] for each in calls]) for at, tensor in enumerate(inputs)
        ]
        return Table(
            len(calls) * self._size, len(inputs), lambda at: column_of(columns[at]), self._names
        )

    @abstractmethod
    def writer(self, size: int, max_rows: int) -> Writer: ...

    def outputs(self, prediction: Prediction, calls: int) -> list[Output]:
        lone = self.mlserver or prediction.probabilities is None
        found = []
        for name in self._outputs or (("predict",) if lone else ("predict", "predict_proba")):
            if (values := _OUTPUTS[name].read(prediction)) is None:
                raise InputError(f"there is no output {quoted(name)}: {_ABSENT_BECAUSE[name]}")
            sharing = 1 if name in _SHARED else calls
            shape = len(values) // sharing, *(values.shape[1:] or (1,) * self.mlserver)
            found.append(Output(Tensor(name, DATATYPES[values.dtype], shape), values, sharing))
        return found

    def _matrix_shape(self, schema: Schema) -> tuple[int, ...] | None:
        """Rows x features, if one tensor holds them all. A flat one of that length is one row."""
        if len(self.inputs) > 1:
            return None
        name, _, shape = self.inputs[0]
        if len(shape) == 2:
            return shape if shape[1] != 1 or name not in schema.names else None
        return (1, *shape) if shape[0] == len(schema.names) and name not in schema.names else None


def parameters(prediction: Prediction) -> tuple[tuple[str, str], ...]:
    told = (("fingerprint", prediction.fingerprint),)
    if prediction.warnings:
        return *told, ("warnings", "; ".join(map(str, prediction.warnings)))
    return told


def content_type(tensor: Tensor) -> str:
    """The name of the codec with which MLServer's callers read it."""
    return "str" if tensor.datatype == "BYTES" else "np"


def model_ready(service: Service, name: str, version: str) -> Steps[bool]:
    with suppress(ModelFileError, UnavailableError):
        yield from service.repository.wait_for(name, _version(version))
        return service.ready
    return False


def model_metadata(service: Service, name: str, version: str) -> Steps[dict[str, Any]]:
    served = yield from service.repository.wait_for(name, _version(version))
    model, keys = served.predictor.model, Tensor._fields
    features = model.schema.features
    inputs = [(f.name, "BYTES" if f.kind == "category" else "FP64", [-1]) for f in features]
    return {
        "name": name,
        "versions": list(map(str, service.repository.versions(served.predictor))),
        "platform": "hedgerow",
        "inputs": [dict(zip(keys, tensor, strict=True)) for tensor in inputs],
        "outputs": [dict(zip(keys, tensor, strict=True)) for tensor in _outputs_of(model)],
    }


def model_config(service: Service, name: str, version: str) -> Steps[dict[str, Any]]:
    """The metadata again, in the form that Triton's tools ask for."""
    metadata = yield from model_metadata(service, name, version)
    config = {"name": name, "platform": metadata["platform"], "max_batch_size": 0}
    for side in "input", "output":
        config[side] = [
            {
                "name": each["name"],
                "data_type": f"TYPE_{each['datatype'].replace('BYTES', 'STRING')}",
                "dims": each["shape"],
            }
            for each in metadata[f"{side}s"]
        ]
    return config


def _outputs_of(model: Model) -> list[tuple[str, str, list[int]]]:
    """Those that a call can have with no parameter."""
    target, features = model.schema.target, len(model.schema.features)
    count, scores, voting = len(target.classes), target.width, model.root
    while isinstance(voting, Stack):  # Its breakdown is its combiner's.
        voting = voting.combiner
    label = DATATYPES[class_array(target.classes).dtype] if count else "FP64"
    outputs = [
        ("predict", label, [-1]),
        *([("predict_proba", "FP64", [-1, count]), ("classes", label, [count])] if count else []),
        ("scores", "FP64", [-1, scores]),
        ("learners", "BYTES", [-1]),
        ("votes", "INT16" if count else "FP64", [-1, -1]),
        *([("weights", "FP64", [-1, -1])] if isinstance(voting, Vote | Median) else []),
        ("contributions", "FP64", [-1, -1, scores]),
        ("bias", "FP64", [scores]),
        ("rules", "BYTES", [-1, -1]),
    ]
    with suppress(InputError):
        require_exact(model.root)
        outputs += [
            ("attributions", "FP64", [-1, features, scores]),
            ("baseline", "FP64", [scores]),
            ("features", "BYTES", [features]),
        ]
    return outputs


def _options(outputs: tuple[str, ...], top: Any) -> Extras:
    for name in outputs:
        if name not in _OUTPUTS:
            raise InputError(f"there is no output {quoted(name)}; there are {', '.join(_OUTPUTS)}")
    if top is not None and not (type(top) is int and 0 < top < 2**63):
        raise InputError(f'the parameter "top" must be a whole number from 1 up, not {quoted(top)}')
    needs = {_OUTPUTS[name].needs for name in outputs}
    return Extras("breakdown" in needs, top, "rules" in needs, "attributions" in needs)


def _version(text: str) -> int | None:
    if text and not (text.isascii() and text.isdigit() and len(text) < 20):
        raise ModelNotFoundError(f"there is no version {quoted(text)}; versions are whole numbers")
    return int(text) if text else None
