"""KServe's clients, as their users call them. This runs in KServe's own environment."""

import asyncio
import ssl

from kserve import InferenceGRPCClient, InferenceRESTClient, InferInput, InferRequest, RESTConfig
from kserve.protocol.infer_type import RequestedOutput
from kserve.utils.numpy_codec import from_np_dtype
from remote import serve


def connect(server, way):
    """The client, and the argument that the REST one wants first in every call."""
    ca = server["ca"]
    if way.startswith("grpc"):
        return InferenceGRPCClient(server["address"], use_ssl=bool(ca), root_certificates=ca), []
    config = RESTConfig(protocol="v2", verify=ssl.create_default_context(cafile=ca))
    return InferenceRESTClient(config), [server["url"]]


async def infer(server, way, model, inputs, outputs, version, parameters):
    tensors = [InferInput(n, list(a.shape), from_np_dtype(a.dtype)) for n, a in inputs.items()]
    for tensor, array in zip(tensors, inputs.values(), strict=True):
        tensor.set_data_from_numpy(array, binary_data=way in ("grpc", "binary"))
    request = InferRequest(
        model,
        tensors,
        request_id="asked",
        parameters=parameters | ({"binary_data_output": True} if way == "binary" else {}),
        request_outputs=list(map(RequestedOutput, outputs)),
        model_version=version,
    )
    client, url = connect(server, way)
    async with client:
        if url:  # The REST client leaves the request's version out of the path.
            path = f"{model}/versions/{version}" if version else model
            response = await client.infer(*url, request, path, dict(server["headers"]))
        else:
            response = await client.infer(request, headers=tuple(server["headers"].items()))
    return response.id, {each.name: each.as_numpy() for each in response.outputs}


async def health(server, way, model):
    client, url = connect(server, way)
    async with client:
        live, ready = await client.is_server_live(*url), await client.is_server_ready(*url)
        return live, ready, await client.is_model_ready(*url, model)


with asyncio.Runner() as runner:
    serve(
        infer=lambda **arguments: runner.run(infer(**arguments)),
        health=lambda **arguments: runner.run(health(**arguments)),
    )
