"""A Prediction, to its message and back. Writers fill a message in place, which spares a copy."""

import numpy as np

from hedgerow.arrays import Array
from hedgerow.prediction import Attributions, Breakdown, Prediction, Unseen
from hedgerow_proto.messages import Message

_DOUBLE, _INT32, _INT64 = np.dtype("<f8"), np.dtype("<i4"), np.dtype("<i8")
_LABEL_FORMS = {"doubles": _DOUBLE, "integers": _INT64, "unsigned_integers": np.dtype("<u8")}
_LABEL_FIELDS = {dtype.kind: field for field, dtype in _LABEL_FORMS.items()}


def write_prediction(message: Message, prediction: Prediction, compact: bool = True) -> None:
    message.model, message.version = prediction.model, prediction.version
    message.fingerprint = prediction.fingerprint
    message.scores = _block(prediction.scores)
    if prediction.classes is None or not compact:
        write_labels(message.labels, prediction.labels)
    if prediction.classes is not None:
        assert prediction.label_indices is not None
        assert prediction.probabilities is not None
        write_labels(message.classes, prediction.classes)
        message.label_indices = _block(prediction.label_indices, _INT32)
        message.probabilities = _block(prediction.probabilities)
    for feature, rows in prediction.warnings:
        message.warnings.add(feature=feature, rows=_block(rows, _INT64))
    if prediction.breakdown is not None:
        _write_breakdown(message.breakdown, prediction.breakdown, compact)
    if (attributions := prediction.attributions) is not None:
        message.attributions.features.extend(attributions.features)
        message.attributions.values = _block(attributions.values)
        message.attributions.baseline = _block(attributions.baseline)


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


def write_labels(message: Message, labels: Array) -> None:
    if field := _LABEL_FIELDS.get(labels.dtype.kind):
        setattr(message, field, _block(labels, _LABEL_FORMS[field]))
    else:
        (message.truths if labels.dtype.kind == "b" else message.texts).extend(labels.tolist())


def read_labels(message: Message) -> Array:
    for field, values in message.ListFields():
        if field.name in _LABEL_FORMS:
            return _array(values, _LABEL_FORMS[field.name])
        return np.array(values[:], bool if field.name == "truths" else object)
    return np.empty(0)


def _write_breakdown(message: Message, breakdown: Breakdown, compact: bool) -> None:
    message.learners.extend(breakdown.learners)
    message.width = breakdown.votes.shape[1]
    if breakdown.votes.dtype.kind == "f":
        message.number_votes = _block(breakdown.votes)
    else:
        message.class_votes = _block(breakdown.votes, _INT32)
    if (weights := breakdown.weights) is not None:
        message.weights.values = _block(weights if weights.strides[0] else weights[:1])
    message.contributions = _block(breakdown.contributions)
    message.bias = _block(breakdown.bias)
    if breakdown.indices is not None and breakdown.remainder is not None:
        message.top.indices = _block(breakdown.indices, _INT32)
        message.top.remainder = _block(breakdown.remainder)
    if breakdown.rules is not None:
        message.rules.texts.extend(breakdown.rules.ravel().tolist())
    for name, member in breakdown.members.items():
        assert member.rows is not None
        added = message.members.add(name=name, rows=_block(member.rows, _INT64))
        write_prediction(added.prediction, member, compact)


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


def _block(array: Array, dtype: np.dtype[np.generic] = _DOUBLE) -> bytes:
    return (array if array.dtype is dtype else array.astype(dtype, copy=False)).tobytes()


def _array(block: bytes, dtype: np.dtype[np.generic] = _DOUBLE) -> Array:
    return np.frombuffer(bytearray(block), dtype)  # Writable, as a local model's arrays are.
