"""The hedgerow.v1 API: bytes in, bytes out."""

from contextlib import suppress

from hedgerow.errors import HedgerowError, ModelNotFoundError
from hedgerow_proto.descriptions import write_description, write_served
from hedgerow_proto.errors import write_failure
from hedgerow_proto.messages import Message, parse, v1
from hedgerow_proto.predictions import write_prediction
from hedgerow_proto.requests import read_options, read_rows, read_version
from hedgerow_server.service import Call, Service


class NativeApi:
    def __init__(self, service: Service) -> None:
        self._service = service

    def predict(self, call: Call, data: bytes) -> bytes:
        answer = v1.Prediction()
        self._fill(answer, call, data)
        return serialized(answer)

    def predict_in_stream(self, call: Call, data: bytes) -> bytes:
        answer = v1.StreamAnswer()
        self._fill(answer.prediction, call, data)
        return serialized(answer)

    def fail_in_stream(self, error: HedgerowError) -> bytes:
        return serialized(v1.StreamAnswer(failure=write_failure(error)))

    def describe_model(self, data: bytes) -> Message:
        request = parse(v1.DescribeModelRequest, data)
        return write_description(self._service.describe(request.model, read_version(request)))

    def list_models(self, _: bytes) -> Message:
        listed = v1.ModelList()
        for predictor in self._service.repository.current():
            with suppress(ModelNotFoundError):  # It has just been removed.
                listed.models.append(write_served(self._service.describe(predictor.name, None)))
        return listed

    def _fill(self, answer: Message, call: Call, data: bytes) -> None:
        request = parse(v1.PredictRequest, data)
        self._service.find(call, request.model, read_version(request))
        rows, size = read_rows(request, self._service.settings.max_rows)
        prediction = self._service.predict(call, rows, size, read_options(request))
        write_prediction(answer, prediction, request.compact)
        answer.max_rows = call.max_rows


def serialized(message: Message) -> bytes:
    data: bytes = message.SerializeToString()
    return data
