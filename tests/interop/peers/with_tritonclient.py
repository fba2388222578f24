"""tritonclient, as its users call it. This runs in tritonclient's own environment."""

import ssl
from queue import SimpleQueue

import tritonclient.grpc
import tritonclient.http
from remote import serve
from tritonclient.utils import np_to_triton_dtype


def connect(server, way):
    ca = server["ca"]
    if way.startswith("grpc"):
        settings = {"ssl": True, "root_certificates": ca} if ca else {}
        return tritonclient.grpc.InferenceServerClient(server["address"], **settings)
    settings = {"ssl": True, "ssl_context_factory": lambda: ssl.create_default_context(cafile=ca)}
    address = server["url"].partition("//")[2]
    return tritonclient.http.InferenceServerClient(address, **(settings if ca else {}))


def infer(server, way, model, inputs, outputs, version, parameters):
    library = tritonclient.grpc if way.startswith("grpc") else tritonclient.http
    form = {"binary_data": False} if way == "json" else {}
    tensors = [
        library.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
        for name, array in inputs.items()
    ]
    for tensor, array in zip(tensors, inputs.values(), strict=True):
        tensor.set_data_from_numpy(array, **form)
    compression = {
        "grpc gzip": {"compression_algorithm": "gzip"},
        "binary gzip": {"request_compression_algorithm": "gzip"},
    }
    with connect(server, way) as client:
        result = client.infer(
            model,
            tensors,
            version,
            [library.InferRequestedOutput(name, **form) for name in outputs] or None,
            request_id="asked",
            parameters=parameters,
            headers=server["headers"],
            **compression.get(way, {}),
        )
    response = result.get_response(**_as_json(way))
    arrays = {each["name"]: result.as_numpy(each["name"]) for each in response["outputs"]}
    return response["id"], arrays


def health(server, way, model):
    with connect(server, way) as client:
        return client.is_server_live(), client.is_server_ready(), client.is_model_ready(model)


def metadata(server, way, model):
    with connect(server, way) as client:
        form = _as_json(way)
        return client.get_server_metadata(**form), client.get_model_metadata(model, **form)


def config(server, way, model):
    with connect(server, way) as client:
        found = client.get_model_config(model, **_as_json(way))
    return found.get("config", found)


def stream(server, model, batches):
    results = SimpleQueue()
    with connect(server, "grpc") as client:
        client.start_stream(lambda result, error: results.put(error or result))
        for batch in batches:
            tensor = tritonclient.grpc.InferInput("x", list(batch.shape), "FP64")
            client.async_stream_infer(model, [tensor.set_data_from_numpy(batch)])
        found = [results.get(timeout=30) for _ in batches]
    return [str(r) if isinstance(r, Exception) else r.as_numpy("predict_proba") for r in found]


def _as_json(way):
    return {"as_json": True} if way.startswith("grpc") else {}


serve(infer=infer, health=health, metadata=metadata, config=config, stream=stream)
