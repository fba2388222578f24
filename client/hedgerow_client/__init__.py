"""Call a Hedgerow server, and get the same `Prediction` as from a local model."""

from hedgerow.errors import HedgerowError, InputError, ModelFileError, ModelNotFoundError
from hedgerow_client.asynchronous import AsyncClient
from hedgerow_client.blocking import Client
from hedgerow_client.channels import Tls
from hedgerow_proto.descriptions import Description, ServedModel
from hedgerow_proto.errors import (
    AuthenticationError,
    DeadlineError,
    LimitError,
    OverloadedError,
    ServerError,
    TooLargeError,
    UnavailableError,
)

__all__ = [
    "AsyncClient",
    "AuthenticationError",
    "Client",
    "DeadlineError",
    "Description",
    "HedgerowError",
    "InputError",
    "LimitError",
    "ModelFileError",
    "ModelNotFoundError",
    "OverloadedError",
    "ServedModel",
    "ServerError",
    "Tls",
    "TooLargeError",
    "UnavailableError",
]
