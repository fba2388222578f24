"""Message classes, made from the descriptor sets that protoc generates.

They live in private pools, so they never clash with another library's copy of the same package.

On the wire, a packed array of a fixed-width type is the same as a `bytes` field that holds its
little-endian values. The .proto files declare arrays, which every language reads naturally. The
classes here declare bytes in their place, so NumPy fills and reads them with no work per element.
"""

from importlib.resources import files
from types import SimpleNamespace
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessages

from hedgerow.errors import InputError

Message = Any

SERVICE = "hedgerow.v1.PredictionService"

_FIXED_WIDTH = (
    Field.TYPE_DOUBLE,
    Field.TYPE_FLOAT,
    Field.TYPE_FIXED64,
    Field.TYPE_SFIXED32,
    Field.TYPE_SFIXED64,
)


def descriptors(name: str) -> list[FileDescriptorProto]:
    """`protos/<name>.proto` as it is declared, after the files that it imports."""
    data = files(__package__).joinpath("protos", f"{name}.binpb").read_bytes()
    return list(FileDescriptorSet.FromString(data).file)


def is_fixed_array(field: Field) -> bool:
    return field.label == Field.LABEL_REPEATED and field.type in _FIXED_WIDTH


def classes(name: str, as_declared: bool = False) -> SimpleNamespace:
    """The messages of `protos/<name>.proto`, with bytes in place of fixed-width arrays."""
    declared = descriptors(name)
    for message in () if as_declared else declared[-1].message_type:
        for field in filter(is_fixed_array, message.field):
            field.label, field.type = Field.LABEL_OPTIONAL, Field.TYPE_BYTES
    return SimpleNamespace(**{kind.__name__: kind for kind in GetMessages(declared).values()})


def numbers_of(kind: Message) -> SimpleNamespace:
    """Each field's number, by its name."""
    return SimpleNamespace(**{field.name: field.number for field in kind.DESCRIPTOR.fields})


def serialized(message: Message) -> bytes:
    data: bytes = message.SerializeToString()
    return data


def parse(kind: Message, data: bytes) -> Message:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise InputError(f"the message is not a valid {kind.DESCRIPTOR.full_name}") from None


v1 = classes("hedgerow")
