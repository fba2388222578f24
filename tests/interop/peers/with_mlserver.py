"""MLServer's codecs, as its users call a server with them. This runs in its own environment."""

from urllib.request import ProxyHandler, Request, build_opener

import grpc
import pandas as pd
from mlserver.codecs import NumpyRequestCodec, PandasCodec
from mlserver.grpc.converters import ModelInferRequestConverter, ModelInferResponseConverter
from mlserver.grpc.dataplane_pb2_grpc import GRPCInferenceServiceStub
from mlserver.types import InferenceResponse
from remote import serve

pd.options.future.infer_string = False  # Its codec does not know pandas 3's type for text.


def send(server, way, model, request):
    if way == "json":
        url, body = f"{server['url']}/v2/models/{model}/infer", request.model_dump_json().encode()
        with build_opener(ProxyHandler({})).open(Request(url, body)) as response:
            return InferenceResponse.model_validate_json(response.read())
    message = ModelInferRequestConverter.from_types(request, model, use_raw=way == "grpc raw")
    with grpc.insecure_channel(server["address"]) as channel:
        answer = GRPCInferenceServiceStub(channel).ModelInfer(message)
    return ModelInferResponseConverter.to_types(answer)


def frame(server, way, model, columns):
    request = PandasCodec.encode_request(pd.DataFrame(columns), use_bytes=way != "json")
    return PandasCodec.decode_response(send(server, way, model, request)).to_dict("list")


def matrix(server, way, model, rows):
    request = NumpyRequestCodec.encode_request(pd.DataFrame(rows).to_numpy())
    return NumpyRequestCodec.decode_response(send(server, way, model, request)).tolist()


serve(frame=frame, matrix=matrix)
