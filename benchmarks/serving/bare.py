"""The least that grpcio can do: `python -m benchmarks.serving.bare PORT [MODEL.onnx]`.

Messages are raw bytes, with no protobuf, checks or metrics. Without a model the handler is empty.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import grpc

METHOD = "/bare/Predict"

_THREADS = 4  # The fastest of 1, 2, 4, 10 and 32, on one core.


def _scorer(file: str) -> Callable[[bytes, object], bytes]:
    import numpy as np
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options)
    width = session.get_inputs()[0].shape[1]

    def score(data: bytes, _: object) -> bytes:
        x = np.frombuffer(data, np.float32).reshape(-1, width)
        return session.run(None, {"X": x})[1].tobytes()

    return score


def main(port: str, file: str | None = None) -> None:
    handler = grpc.unary_unary_rpc_method_handler(_scorer(file) if file else lambda *_: b"")
    server = grpc.server(ThreadPoolExecutor(_THREADS))
    server.add_registered_method_handlers("bare", {"Predict": handler})
    server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main(*sys.argv[1:])
