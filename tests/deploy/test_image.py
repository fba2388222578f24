import re
import shutil

import pytest
import trustme

from tests.deploy.containers import Launch
from tests.deploy.tools import ROOT, assert_serves
from tests.serving import eventually

pytestmark = pytest.mark.deploy

COMPILING = "Compiling kernels"


def packages(image):
    folders = image.files.glob("opt/hedgerow/lib/*/site-packages/*.dist-info")
    return dict(folder.stem.lower().replace("_", "-").rsplit("-", 1) for folder in folders)


def test_it_serves_as_its_own_user_and_stops_cleanly(image, models):
    with image.serve(Launch(mounts={"/models": (models, "ro")})) as server:
        assert set(server.main.uids()) == set(server.main.gids()) == {10001}
        (listening,) = server.events("Listening")
        assert {listening[port].split(":")[0] for port in ("grpc", "http")} == {"0.0.0.0"}
        for model in models.iterdir():
            assert_serves(server, model.name, model)
        assert server.is_healthy()
        assert server.stop() == 0
        assert server.events("Stopped")
        assert COMPILING not in server.log()
        assert not server.is_healthy()


def test_its_user_can_write_nowhere(image):
    """So the tests' containers are as good as read-only."""
    wanted = "/", "-xdev", "-writable", "!", "-type", "l", "!", "-path", "/dev*"
    closed = "-o", "!", "-readable", "-prune", "-false"
    found = image.execute(["find", *wanted, *closed])
    assert (found.returncode, found.stdout) == (0, ""), found.stderr


def test_it_is_unhealthy_until_a_model_appears(image, models, tmp_path):
    tmp_path.chmod(0o755)
    with image.serve(Launch(mounts={"/models": (tmp_path, "ro")})) as server:
        assert not server.is_healthy()
        shutil.copytree(models / "penguins", tmp_path / "penguins")
        eventually(server.is_healthy)


def test_it_stays_healthy_behind_a_token_and_mutual_tls(image, models, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    pair = authority.issue_cert("localhost").private_key_and_cert_chain_pem
    pair.write_to_path(tmp_path / "pair.pem")
    tmp_path.chmod(0o755)
    files = {"TLS_CERT": "pair.pem", "TLS_KEY": "pair.pem", "TLS_CLIENT_CA": "ca.pem"}
    tls = {f"HEDGEROW_SERVE_{name}": f"/tls/{file}" for name, file in files.items()}
    mounts = {"/models": (models / "penguins", "ro"), "/tls": (tmp_path, "ro")}
    for env in {"HEDGEROW_SERVE_TOKEN": "made-up-for-this-test"}, tls:
        with image.serve(Launch(env=env, mounts=mounts)) as server:
            assert server.is_healthy()
            assert server.stop() == 0
            assert not server.is_healthy()


def test_on_another_processor_it_compiles_and_gives_the_same_answers(image, models):
    mounts = {"/models": (models / "penguins", "ro")}
    env = {"NUMBA_CPU_NAME": "generic", "HEDGEROW_SERVE_NAME": "penguins"}
    with image.serve(Launch(env=env, mounts=mounts)) as server:
        assert COMPILING in server.log()
        assert_serves(server, "penguins", models / "penguins")


def test_no_module_is_compiled_at_start(image):
    script = "import hedgerow_cli.commands.serve, hedgerow_server.processes.worker"
    log = image.execute(["python", "-v", "-c", script]).stderr
    sources = re.findall(r"# code object from '?(.+?)'?\n", log)
    assert any("hedgerow_server" in source for source in sources)
    assert [source for source in sources if not source.endswith(".pyc")] == []


def test_it_holds_no_training_library_and_no_installer(image):
    installed = packages(image).keys()
    assert {"hedgerow", "numba", "grpcio"} <= installed
    assert not installed & {"scikit-learn", "duckdb", "scipy", "pyarrow", "dask", "pip", "uv"}


@pytest.mark.parametrize("target", ["image", "trainer_image"])
def test_every_library_is_at_its_pinned_version(target, request):
    installed = packages(request.getfixturevalue(target))
    del installed["hedgerow"]
    pinned = set((ROOT / "constraints.txt").read_text().split())
    assert {f"{name}=={version}" for name, version in installed.items()} <= pinned


def test_the_trainer_image_adds_training_and_dask(trainer_image):
    assert {"scikit-learn", "duckdb", "distributed"} <= packages(trainer_image).keys()
    assert trainer_image.config["User"] == "10001:10001"
