"""The hedgerow.v1 API."""

from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from hedgerow.errors import HedgerowError
from hedgerow.model import Schema
from hedgerow.prediction import Prediction
from hedgerow.rows import Rows
from hedgerow_proto.descriptions import write_description, write_served
from hedgerow_proto.errors import write_failure
from hedgerow_proto.messages import numbers_of, parse, serialized, v1
from hedgerow_proto.parts import field, joined
from hedgerow_proto.predictions import write_prediction
from hedgerow_proto.requests import PLAIN, Extras, read_options, read_rows, read_version
from hedgerow_server.apis.protobuf import ProtobufApi
from hedgerow_server.apis.stencils import Stencils
from hedgerow_server.calls import COPIES, Writer
from hedgerow_server.scheduler import Steps
from hedgerow_server.service import Service

STREAM = "stream"

_IN_STREAM = numbers_of(v1.StreamAnswer).prediction
_RECORDS = "records"


class NativeHead(NamedTuple):
    api: str
    model: str
    version: int | None
    options: Extras
    compact: bool
    row_count: int
    form: Any  # a matrix's dtype and columns, `_RECORDS`, or what no other call's can equal
    expansion: float = COPIES

    def size(self, schema: Schema) -> int:
        return self.row_count

    def rows(self, values: list[Any], schema: Schema) -> Rows:
        if type(self.form) is tuple:
            dtype, columns = self.form
            return np.ndarray((len(values) * self.row_count, columns), dtype, b"".join(values))
        return values[0] if len(values) == 1 else list(chain.from_iterable(values))

    def writer(self, size: int, max_rows: int) -> Writer:
        write = partial(self._write, max_rows)
        return Stencils(write) if size == 1 and self.options == PLAIN else write

    def _write(self, max_rows: int, prediction: Prediction, ids: list[str]) -> list[bytes]:
        calls = len(ids)
        parts = write_prediction(prediction, calls, self.compact, max_rows)
        return joined(field(_IN_STREAM, parts, calls) if self.api == STREAM else parts, calls)


class NativeApi(ProtobufApi):
    file, message = "hedgerow", "PredictRequest"

    def __init__(self, name: str, max_rows: int) -> None:
        super().__init__(name)
        self._max_rows = max_rows

    def parse(self, data: bytes) -> tuple[NativeHead, Any, str]:
        request, blocked = parse(v1.PredictRequest, data), data
        has_arrays = request.HasField("matrix") or request.HasField("table")
        if has_arrays and (blocked := self.regular(data)) is not data:
            request = parse(v1.PredictRequest, blocked)
        rows, size = read_rows(request, self._max_rows)
        form = _RECORDS if type(rows) is list and size else object()
        if type(rows) is np.ndarray:
            form, rows = (rows.dtype, rows.shape[1]), rows.base
        version, options = read_version(request), read_options(request)
        head = NativeHead(self.name, request.model, version, options, request.compact, size, form)
        if type(form) is tuple and blocked is data:
            self.remember(data, rows, head)
        return head, rows, ""


def failure_in_stream(error: HedgerowError, _: str) -> bytes:
    return serialized(v1.StreamAnswer(failure=write_failure(error)))


def describe_model(service: Service, data: bytes) -> Steps[bytes]:
    request = parse(v1.DescribeModelRequest, data)
    served = yield from service.repository.wait_for(request.model, read_version(request))
    return serialized(write_description(service.describe(served.predictor)))


def list_models(service: Service, _: bytes) -> Steps[bytes]:
    yield from ()
    described = map(service.describe, service.repository.current())
    return serialized(v1.ModelList(models=map(write_served, described)))
