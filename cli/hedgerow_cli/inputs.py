"""What several commands take: a table, and a model that is either a path or a server's."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from cyclopts import Group, Parameter

import hedgerow
from hedgerow.model import Schema
from hedgerow.prediction import Prediction
from hedgerow_trainer.tables.options import AS_FOUND, ReadOptions

__all__ = ["AS_FOUND", "Data", "ModelVersion", "Opened", "Server", "TableOptions", "open_model"]

_TLS = "tls://"
_TLS_PARTS = ("ca", "cert", "key")
_RETRIES = 14  # About ten seconds, since the server may have been started just before.

Data = Annotated[
    str,
    Parameter(
        help="A CSV, JSON, Parquet, ARFF, xlsx or zip file, a folder of Parquet, or - for stdin.",
        allow_leading_hyphen=True,
    ),
]
TableOptions = Annotated[
    ReadOptions, Parameter(name="*", group=Group("Reading the table", sort_key=9))
]
Server = Annotated[
    str | None,
    Parameter(help="Ask this server, where MODEL is a model's name.", metavar="HOST:PORT"),
]
ModelVersion = Annotated[
    int | None, Parameter(help="A version other than the promoted or highest one.", metavar="V")
]


@dataclass(frozen=True)
class Opened:
    """One version of a model. `predict` takes what `Predictor.predict` does."""

    name: str
    version: int
    schema: Schema
    predict: Callable[..., Prediction]


@contextmanager
def open_model(model: str, server: str | None, version: int | None) -> Iterator[Opened]:
    if server is None:
        local = hedgerow.load(model, version)
        yield Opened(local.name, local.version, local.model.schema, local.predict)
        return

    from hedgerow_client import Client, Tls

    files = {part: os.environ.get(f"HEDGEROW_CLIENT_TLS_{part.upper()}") for part in _TLS_PARTS}
    tls = Tls(**files) if server.startswith(_TLS) or any(files.values()) else False
    token = os.environ.get("HEDGEROW_CLIENT_TOKEN")
    with Client(server.removeprefix(_TLS), tls=tls, token=token, retries=_RETRIES) as client:
        served = client.describe(model, version=version)
        # Every call names the version, so that a new one cannot take over midway through a file.
        predict = partial(client.predict, model, version=served.version)
        yield Opened(served.name, served.version, served.schema, predict)
