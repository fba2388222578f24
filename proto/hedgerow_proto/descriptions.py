"""What a server tells of its models, to messages and back."""

from dataclasses import asdict, dataclass, fields

from hedgerow.model import Decision, Feature, Schema, Target
from hedgerow.model.spelling import spellings_of, with_spellings
from hedgerow.prediction import class_array
from hedgerow_proto.messages import Message, v1
from hedgerow_proto.predictions import labels_message, read_labels


@dataclass(frozen=True)
class ServedModel:
    """One version of a model. `versions` are all that a call may name."""

    name: str
    version: int
    fingerprint: str
    versions: tuple[int, ...]


@dataclass(frozen=True)
class Description(ServedModel):
    schema: Schema
    decision: Decision


def write_served(served: ServedModel) -> Message:
    return v1.ServedModel(**{each.name: getattr(served, each.name) for each in fields(ServedModel)})


def read_served(message: Message) -> ServedModel:
    return ServedModel(message.name, message.version, message.fingerprint, tuple(message.versions))


def write_description(description: Description) -> Message:
    features, target = description.schema.features, description.schema.target
    *spellings, last = spellings_of(description.schema)
    message = v1.Description(
        model=write_served(description),
        features=[
            v1.Feature(name=each.name, kind=each.kind, vocabulary=each.vocabulary, spelling=own)
            for each, own in zip(features, spellings, strict=True)
        ],
        target=v1.Target(name=target.name, spelling=last),
        decision=asdict(description.decision),
    )
    if target.classes:
        message.target.classes.MergeFrom(labels_message(class_array(target.classes)))
    return message


def read_description(message: Message) -> Description:
    features = tuple(Feature(f.name, f.kind, tuple(f.vocabulary)) for f in message.features)
    target = Target(message.target.name, tuple(read_labels(message.target.classes).tolist()))
    spellings = [each.spelling for each in (*message.features, message.target)]
    rule = message.decision
    return Description(
        **vars(read_served(message.model)),
        schema=with_spellings(Schema(features, target), spellings),
        decision=Decision(rule.positive, rule.threshold if rule.HasField("threshold") else None),
    )
