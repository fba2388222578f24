"""One model as one file: an envelope with a format version and a checksum, around the model."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import msgpack

from hedgerow.errors import ModelFileError, ModelNotFoundError
from hedgerow.model import Model
from hedgerow.model.checks import check
from hedgerow.model.spelling import with_spellings
from hedgerow.storage.codec import decode, encode
from hedgerow.storage.stores import LocalStore, Store

FORMAT = 2
MAX_BYTES = 2**31


class Stored(NamedTuple):
    model: Model
    fingerprint: str


def pack(model: Model) -> bytes:
    """The bytes of a model's file. What could not be read back is refused."""
    body = msgpack.packb(model, default=encode)
    envelope = {"hedgerow": FORMAT, "checksum": sha256(body).hexdigest(), "model": body}
    data: bytes = msgpack.packb(envelope)
    unpack(data)
    return data


def unpack(data: bytes) -> Stored:
    """The model in a file's bytes, checked so fully that kernels can trust it."""
    if len(data) > MAX_BYTES:
        raise ModelFileError(f"it is larger than the limit of {MAX_BYTES >> 30} GiB")
    match _parse(data):
        case {"hedgerow": int(version)} if version > FORMAT:
            raise ModelFileError(
                f"it has format {version}, and this Hedgerow reads up to {FORMAT}; upgrade Hedgerow"
            )
        case {"hedgerow": 1 | 2 as version, "checksum": str(checksum), "model": bytes(body)}:
            if sha256(body).hexdigest() != checksum:
                raise ModelFileError("its checksum does not match, so it was altered or damaged")
            model = decode(_parse(body)) if version == FORMAT else _from_format_1(body)
            check(model)
            return Stored(model, checksum)
    raise ModelFileError("it is not a Hedgerow model")


def read(file: Path) -> Stored:
    return read_from(LocalStore(file.parent), file.name)


def read_from(store: Store, name: str) -> Stored:
    try:
        return unpack(store.read(name, MAX_BYTES + 1))
    except FileNotFoundError:
        raise ModelNotFoundError(f"there is no model at {store.where(name)}") from None
    except OSError as error:
        raise ModelFileError(f"cannot load {store.where(name)}: {error.strerror}") from None
    except ModelFileError as error:
        raise ModelFileError(f"cannot load {store.where(name)}: {error}") from None


def _from_format_1(body: bytes) -> Model:
    """It held each column's rules as a `spelling`, and called the probabilities link "shares"."""

    def renamed(fields: dict[str, Any]) -> dict[str, Any]:
        return fields | {"kind": "probabilities"} if fields.get("kind") == "shares" else fields

    document = _parse(body, object_hook=renamed)
    try:
        columns = *document["schema"]["features"], document["schema"]["target"]
        spellings = [column.pop("spelling") for column in columns]
        schema = with_spellings((model := decode(document)).schema, spellings)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise ModelFileError(f"it is not a model of format 1: {error}") from None
    return replace(model, schema=schema)


def _parse(data: bytes, **options: Any) -> Any:
    try:
        return msgpack.unpackb(data, **options)
    except (ValueError, OverflowError, msgpack.UnpackException):
        raise ModelFileError("it is cut short, damaged or not a Hedgerow model") from None
