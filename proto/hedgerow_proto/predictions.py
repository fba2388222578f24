"""A Prediction, to its message and back."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from hedgerow.arrays import Array
from hedgerow.prediction import Attributions, Breakdown, Prediction, Unseen
from hedgerow_proto.messages import Message, numbers_of, serialized, v1
from hedgerow_proto.parts import Part, field, joined, packed, string, texts

_DOUBLE, _INT32, _INT64 = np.dtype("<f8"), np.dtype("<i4"), np.dtype("<i8")
_LABEL_FORMS = {"doubles": _DOUBLE, "integers": _INT64, "unsigned_integers": np.dtype("<u8")}
_LABEL_FIELDS = {dtype.kind: name for name, dtype in _LABEL_FORMS.items()} | {"b": "truths"}

_PREDICTION, _LABELS, _BREAKDOWN, _TOP, _MEMBER = map(
    numbers_of, (v1.Prediction, v1.Labels, v1.Breakdown, v1.Top, v1.Member)
)
_WEIGHTS, _RULES, _ATTRIBUTIONS = map(numbers_of, (v1.Weights, v1.Rules, v1.Attributions))


def write_prediction(
    prediction: Prediction, calls: int = 1, compact: bool = True, max_rows: int = 0
) -> list[Part]:
    """The messages of so many calls, which share the rows equally.

    Only a lone call's may hold warnings or members, since their rows are numbered.
    """
    classes, own = prediction.classes, _PREDICTION
    named = () if classes is None else (classes.dtype, *classes.tolist())
    heading = _heading(
        prediction.model, prediction.version, prediction.fingerprint, max_rows, named
    )
    parts = [heading, *packed(own.scores, prediction.scores, calls)]
    if classes is None or not compact:
        parts += field(own.labels, write_labels(prediction.labels, calls), calls)
    if prediction.label_indices is not None and prediction.probabilities is not None:
        parts += packed(own.label_indices, _as(_INT32, prediction.label_indices), calls)
        parts += packed(own.probabilities, prediction.probabilities, calls)
    for feature, rows in prediction.warnings:
        unseen = v1.Unseen(feature=feature, rows=_as(_INT64, rows).tobytes())
        parts += field(own.warnings, [serialized(unseen)], 1)
    if prediction.breakdown is not None:
        parts += field(own.breakdown, _write_breakdown(prediction.breakdown, calls, compact), calls)
    if prediction.attributions is not None:
        parts += field(own.attributions, _write_attributions(prediction.attributions, calls), calls)
    return parts


def read_prediction(message: Message) -> Prediction:
    if message.HasField("classes"):
        classes, indices = read_labels(message.classes), _array(message.label_indices, _INT32)
        size, count = len(indices), len(classes)
        scores = _array(message.scores).reshape(size, count if count > 2 else 1)
        probabilities = _array(message.probabilities).reshape(size, count)
        prediction = Prediction(classes.take(indices), scores, classes, probabilities, indices)
    else:
        prediction = Prediction(read_labels(message.labels), _array(message.scores).reshape(-1, 1))
    prediction.model, prediction.version = message.model, message.version
    prediction.fingerprint = message.fingerprint
    if warnings := message.warnings:
        prediction.warnings = tuple(Unseen(w.feature, _array(w.rows, _INT64)) for w in warnings)
    if message.HasField("breakdown"):
        prediction.breakdown = _read_breakdown(message.breakdown, prediction)
    if message.HasField("attributions"):
        prediction.attributions = _read_attributions(message.attributions, prediction)
    return prediction


def write_labels(labels: Array, calls: int = 1) -> list[Part]:
    if name := _LABEL_FIELDS.get(labels.dtype.kind):
        return packed(getattr(_LABELS, name), _as(_LABEL_FORMS.get(name, bool), labels), calls)
    return texts(labels, calls, partial(string, _LABELS.texts))


def read_labels(message: Message) -> Array:
    for filled, values in message.ListFields():
        if filled.name in _LABEL_FORMS:
            return _array(values, _LABEL_FORMS[filled.name])
        return np.array(values[:], bool if filled.name == "truths" else object)
    return np.empty(0)


@lru_cache(1024)
def _heading(
    model: str, version: int, fingerprint: str, max_rows: int, classes: tuple[Any, ...]
) -> bytes:
    """The fields that do not depend on the rows. Any `classes` come after their dtype."""
    message = v1.Prediction(
        model=model, version=version, fingerprint=fingerprint, max_rows=max_rows
    )
    if classes:
        message.classes.MergeFrom(labels_message(np.array(classes[1:], classes[0])))
    return serialized(message)


def labels_message(labels: Array) -> Message:
    return v1.Labels.FromString(joined(write_labels(labels), 1)[0])


@lru_cache(64)
def _names(number: int, names: tuple[str, ...]) -> bytes:
    return b"".join(string(number, name) for name in names)


def _write_breakdown(breakdown: Breakdown, calls: int, compact: bool) -> list[Part]:
    own, votes = _BREAKDOWN, breakdown.votes
    shared = serialized(v1.Breakdown(width=votes.shape[1], bias=breakdown.bias.tobytes()))
    parts: list[Part] = [_names(own.learners, breakdown.learners), shared]
    if votes.dtype.kind == "f":
        parts += packed(own.number_votes, votes, calls)
    else:
        parts += packed(own.class_votes, _as(_INT32, votes), calls)
    if (weights := breakdown.weights) is not None:
        weights = weights if weights.strides[0] else weights[:calls]
        parts += field(own.weights, packed(_WEIGHTS.values, weights, calls), calls)
    parts += packed(own.contributions, breakdown.contributions, calls)
    if breakdown.indices is not None and breakdown.remainder is not None:
        top = packed(_TOP.indices, _as(_INT32, breakdown.indices), calls)
        parts += field(own.top, top + packed(_TOP.remainder, breakdown.remainder, calls), calls)
    if breakdown.rules is not None:
        parts += field(
            own.rules, texts(breakdown.rules, calls, partial(string, _RULES.texts)), calls
        )
    for name, member in breakdown.members.items():
        assert member.rows is not None
        inner = [string(_MEMBER.name, name), *packed(_MEMBER.rows, _as(_INT64, member.rows), 1)]
        inner += field(_MEMBER.prediction, write_prediction(member, 1, compact), 1)
        parts += field(own.members, inner, 1)
    return parts


def _write_attributions(attributions: Attributions, calls: int) -> list[Part]:
    own = _ATTRIBUTIONS
    shared = _names(own.features, attributions.features)
    return [
        shared,
        *packed(own.baseline, attributions.baseline, 1),
        *packed(own.values, attributions.values, calls),
    ]


def _read_breakdown(message: Message, parent: Prediction) -> Breakdown:
    size, scores = parent.scores.shape
    shape = size, message.width
    if parent.classes is None:
        votes = _array(message.number_votes)
    else:
        votes = np.frombuffer(message.class_votes, _INT32).astype(np.int16)
    contributions = _array(message.contributions).reshape(*shape, scores)
    learners, bias = tuple(message.learners), _array(message.bias)
    breakdown = Breakdown(learners, votes.reshape(shape), None, contributions, bias)
    if message.HasField("weights"):
        weights = _array(message.weights.values).reshape(-1, message.width)
        breakdown.weights = weights if len(weights) == size else np.broadcast_to(weights, shape)
    if message.HasField("top"):
        breakdown.indices = _array(message.top.indices, _INT32).reshape(shape)
        breakdown.remainder = _array(message.top.remainder).reshape(size, scores)
    if message.HasField("rules"):
        breakdown.rules = np.array(message.rules.texts[:], object).reshape(shape)
    for member in message.members:
        breakdown.members[member.name] = prediction = read_prediction(member.prediction)
        prediction.rows = _array(member.rows, _INT64)
    return breakdown


def _read_attributions(message: Message, parent: Prediction) -> Attributions:
    size, scores = parent.scores.shape
    values = _array(message.values).reshape(size, len(message.features), scores)
    return Attributions(tuple(message.features), values, _array(message.baseline))


def _as(dtype: Any, array: Array) -> Array:
    return array if array.dtype is dtype else array.astype(dtype, copy=False)


def _array(block: bytes, dtype: np.dtype[np.generic] = _DOUBLE) -> Array:
    return np.frombuffer(bytearray(block), dtype)  # Writable, as a local model's arrays are.
