"""Other projects' clients, behind two signatures: one for each of the server's APIs.

`server` is a dict from `endpoint`. A call that fails raises RefusedError, with the client's words.
"""

import json
import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
from google.protobuf.json_format import ParseDict

from hedgerow_proto.messages import v1
from hedgerow_proto.predictions import read_prediction
from hedgerow_server.apis.tensors import DATATYPES, DTYPES
from tests.server import wire

ROOT = Path(__file__).parents[2]
TOOLS, PEERS = ROOT / ".tools", Path(__file__).with_name("peers")


class RefusedError(Exception):
    pass


def endpoint(server, ca=None, token=None):
    headers = {"authorization": f"Bearer {token}"} if token else {}
    return {"address": server.address, "url": server.url} | {
        "ca": ca and str(ca),
        "token": token,
        "headers": headers,
    }


def python_of(environment):
    return TOOLS / environment / "bin/python"


def run(*command, text=None):
    path = os.pathsep.join([str(TOOLS / "grpcurl/bin"), os.environ["PATH"]])
    settings = {"env": os.environ | {"PATH": path}, "encoding": "utf-8", "timeout": 120}
    done = subprocess.run(command, input=text, capture_output=True, cwd=ROOT, **settings)
    if done.returncode:
        raise RefusedError(done.stderr + done.stdout)
    return done.stdout


def documents(text):
    """Each of the JSON documents that follow one another in `text`."""
    while text := text.lstrip():
        document, end = json.JSONDecoder().raw_decode(text)
        text = text[end:]
        yield document


class Peer(subprocess.Popen):
    """A Python library, in a process that has its own environment."""

    def __init__(self, name):
        command = [python_of(name), PEERS / f"with_{name}.py"]
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def call(self, function, **arguments):
        pickle.dump((function, arguments), self.stdin)
        self.stdin.flush()
        result, error = pickle.load(self.stdout)
        if error:
            raise RefusedError(error)
        return result


def grpcurl(server, *arguments, requests=(), flags=()):
    security = ["-cacert", server["ca"]] if server["ca"] else ["-plaintext"]
    command = ["grpcurl", *security, *_header_flags(server), *flags, *["-d", "@"] * bool(requests)]
    return run(*command, server["address"], *arguments, text="".join(map(json.dumps, requests)))


def infer_with_curl(server, model, inputs, outputs, version, parameters):
    def tensor(name, array):
        data = [None if cell != cell else cell for cell in array.ravel().tolist()]
        return {
            "name": name,
            "datatype": DATATYPES[array.dtype],
            "shape": array.shape,
            "data": data,
        }

    request = {
        "id": "asked",
        "inputs": [tensor(*each) for each in inputs.items()],
        "outputs": [{"name": name} for name in outputs],
        "parameters": parameters,
    }
    url = f"{server['url']}/v2/models/{model}{f'/versions/{version}' * bool(version)}/infer"
    flags = [*_header_flags(server), *["--cacert", server["ca"]] * bool(server["ca"])]
    command = "curl", "-sS", "--fail-with-body", *flags, "--json", "@-", url
    answer = json.loads(run(*command, text=json.dumps(request, ensure_ascii=False)))
    arrays = {
        each["name"]: np.array(each["data"], DTYPES[each["datatype"]]).reshape(each["shape"])
        for each in answer["outputs"]
    }
    return answer["id"], arrays


def predict_with_grpcurl(server, **request):
    return prediction_of(json.loads(grpcurl(server, wire.PREDICT[1:], requests=[request])))


def predict_with_node(server, **request):
    text = json.dumps({"server": server, **request})
    return prediction_of(json.loads(run("node", PEERS / "with_node.mjs", text=text)))


def prediction_of(document):
    data = ParseDict(document, wire.v1.Prediction()).SerializeToString()
    return read_prediction(v1.Prediction.FromString(data))


def _header_flags(server):
    return [
        flag for name, value in server["headers"].items() for flag in ("-H", f"{name}: {value}")
    ]
