"""A real API server, and starting a manifest's container as a kubelet would."""

import os
import secrets
import subprocess
from contextlib import contextmanager
from functools import partial

import trustme
import yaml

from tests.deploy.containers import Launch, free_port
from tests.deploy.tools import DEPLOY, PROGRAMS, output, running
from tests.serving import eventually

_RESTRICTED = "pod-security.kubernetes.io/{}=restricted"


def render(folder):
    """A kustomization's objects."""
    text = output(PROGRAMS / "kubectl", "kustomize", DEPLOY / "kubernetes" / folder)
    return list(yaml.safe_load_all(text))


def only(objects, kind):
    (found,) = (each for each in objects if each["kind"] == kind)
    return found


def variables(container):
    return {each["name"]: each["value"] for each in container.get("env", ())}


def launch(pod, folder):
    """Each claim is the folder of its name in `folder`. New volumes are root's, and fsGroup's."""
    (container,), security, sources = pod["containers"], pod["securityContext"], {}
    assert "command" not in container
    for volume in pod["volumes"]:
        claim = volume.get("persistentVolumeClaim")
        source = sources[volume["name"]] = folder / (claim["claimName"] if claim else "emptyDir")
        source.mkdir(exist_ok=True)
        if "fsGroup" in security:
            os.chown(source, 0, security["fsGroup"])
            source.chmod(0o2775)
    mounts = {
        mount["mountPath"]: (sources[mount["name"]], "ro" if mount.get("readOnly") else "rw")
        for mount in container["volumeMounts"]
    }
    user = f"{security['runAsUser']}:{security['runAsGroup']}"
    return Launch(container["args"], variables(container), mounts, user)


@contextmanager
def api_server(folder):
    """Gives `kubectl`, for a namespace that enforces the restricted profile."""
    authority, token, port = trustme.CA(), secrets.token_hex(), free_port()
    pair = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    pair.private_key_and_cert_chain_pem.write_to_path(pem := folder / "pair.pem")
    (folder / "tokens.csv").write_text(f"{token},tests,1,system:masters\n")
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    etcd = {
        "data-dir": folder / "etcd",
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "initial-cluster": f"default={peer}",
    }
    server = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "tls-cert-file": pem,
        "tls-private-key-file": pem,
        "token-auth-file": folder / "tokens.csv",
        "service-account-issuer": "https://127.0.0.1",
        "service-account-key-file": pem,
        "service-account-signing-key-file": pem,
        "service-cluster-ip-range": "10.0.0.0/24",
    }
    client = {
        "server": f"https://127.0.0.1:{port}",
        "certificate-authority": folder / "ca.pem",
        "token": token,
        "cache-dir": folder / "cache",
        "kubeconfig": os.devnull,
    }
    kubectl = partial(_kubectl, _line("kubectl", client))
    with running(*_line("etcd", etcd)), running(*_line("kube-apiserver", server)):
        eventually(lambda: kubectl("get", "namespace", "default").returncode == 0, seconds=120)
        labels = map(_RESTRICTED.format, ("enforce", "warn"))
        kubectl("label", "namespace", "default", *labels).check_returncode()
        kubectl("create", "serviceaccount", "default").check_returncode()
        yield kubectl


def _line(program, flags):
    return [PROGRAMS / program, *(f"--{name}={value}" for name, value in flags.items())]


def _kubectl(line, *arguments, text=None):
    return subprocess.run([*line, *arguments], input=text, capture_output=True, text=True)
