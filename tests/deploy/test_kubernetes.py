import shutil
from contextlib import ExitStack

import grpc
import pytest
import yaml
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

import hedgerow
from hedgerow_client import Client
from hedgerow_server.settings import Settings
from tests import generate
from tests.deploy.containers import Launch
from tests.deploy.kubernetes import api_server, launch, only, render, variables
from tests.deploy.tools import DEMO_TABLE, assert_serves
from tests.server.wire import under_load
from tests.serving import eventually

pytestmark = pytest.mark.deploy

DEFAULTS = Settings()

# A pod in a namespace with our Service gets these, unless it turns them off. KServe's do not.
SERVICE_LINKS = {
    "HEDGEROW_PORT": "tcp://10.0.0.7:8081",
    "HEDGEROW_SERVICE_HOST": "10.0.0.7",
    "HEDGEROW_SERVICE_PORT": "8081",
    "HEDGEROW_SERVICE_PORT_HTTP": "8080",
}


@pytest.fixture(scope="module")
def dry_run(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes")) as kubectl:
        command = "apply", "--dry-run=server", "--filename=-"
        yield lambda objects: kubectl(*command, text=yaml.safe_dump_all(objects))


def template(objects, kind):
    return only(objects, kind)["spec"]["template"]


def passes(server, probe):
    with grpc.insecure_channel(server.address) as channel:
        request = HealthCheckRequest(service=probe["grpc"].get("service", ""))
        return HealthStub(channel).Check(request, timeout=10).status == HealthCheckResponse.SERVING


def wait_for_calls(server):
    eventually(lambda: server.metric("hedgerow_requests_total", status="OK") > 100)


@pytest.mark.parametrize("folder", ["base", "training"])
def test_the_api_server_accepts_the_manifests_with_no_warning(dry_run, folder):
    objects = render(folder)
    done = dry_run(objects)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("created (server dry run)") == len(objects)


def test_the_api_server_would_tell_of_a_misspelt_field_or_a_loose_profile(dry_run):
    deployment = only(render("base"), "Deployment")
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    del container["securityContext"]["capabilities"]
    assert "would violate PodSecurity" in dry_run([deployment]).stderr
    container["arg"] = container.pop("args")
    assert "unknown field" in dry_run([deployment]).stderr


def test_the_kserve_container_fits_the_restricted_profile(dry_run):
    containers = only(render("overlays/kserve"), "ServingRuntime")["spec"]["containers"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "predictor"}}
    done = dry_run([pod | {"spec": {"containers": containers}}])
    assert (done.returncode, done.stderr) == (0, "")


def test_selectors_find_the_servers_and_never_the_trainer():
    objects = render("overlays/prometheus-operator")
    server = template(objects, "Deployment")["metadata"]["labels"]
    trainer = template(render("training"), "Job")["metadata"]["labels"]
    selectors = [each["spec"]["selector"] for each in objects if "selector" in each["spec"]]
    assert len(selectors) == 5
    for selector in selectors:
        labels = selector.get("matchLabels", selector).items()
        assert labels <= server.items()
        assert not labels <= trainer.items()
    assert server[only(objects, "PodMonitor")["spec"]["jobLabel"]] == "hedgerow"


def test_ports_and_the_grace_period_agree_with_the_server():
    objects = render("overlays/prometheus-operator")
    pod = template(objects, "Deployment")["spec"]
    (container,) = pod["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert ports == {"grpc": DEFAULTS.port, "http": DEFAULTS.http_port}
    for probe in "startupProbe", "readinessProbe", "livenessProbe":
        assert container[probe]["grpc"]["port"] == DEFAULTS.port
    for service in (each for each in objects if each["kind"] == "Service"):
        assert all(ports[port["targetPort"]] == port["port"] for port in service["spec"]["ports"])
    (endpoint,) = only(objects, "PodMonitor")["spec"]["podMetricsEndpoints"]
    assert ports[endpoint["port"]] == DEFAULTS.http_port
    drain = float(variables(container)["HEDGEROW_SERVE_DRAIN_SECONDS"])
    assert pod["terminationGracePeriodSeconds"] > drain + DEFAULTS.grace_seconds
    predictor = only(render("overlays/kserve"), "InferenceService")["spec"]["predictor"]
    assert [port["containerPort"] for port in predictor["model"]["ports"]] == [DEFAULTS.port]


def test_the_deployment_serves_what_the_job_trains(image, trainer_image, tmp_path):
    pod = template(render("base"), "Deployment")["spec"]
    job = template(render("training"), "Job")["spec"]
    (container,) = pod["containers"]
    (tmp_path / "hedgerow-data").mkdir()
    shutil.copy(DEMO_TABLE, tmp_path / "hedgerow-data")
    with image.serve(launch(pod, tmp_path)) as server:
        assert passes(server, container["startupProbe"])
        assert not passes(server, container["readinessProbe"])

        trainer_image.run(launch(job, tmp_path))
        eventually(lambda: passes(server, container["readinessProbe"]))

        server.main.terminate()
        eventually(lambda: not passes(server, container["readinessProbe"]))
        assert passes(server, container["livenessProbe"])
        assert_serves(server, "penguins", tmp_path / "hedgerow-models/penguins")
        assert server.process.wait(pod["terminationGracePeriodSeconds"]) == 0


def test_a_rolling_restart_under_load_fails_no_call(image, models, tmp_path):
    model = shutil.copytree(models / "penguins", tmp_path / "hedgerow-models/penguins")
    rows = generate.records(hedgerow.load(model).model.schema.features, 5)
    pod = launch(template(render("base"), "Deployment")["spec"], tmp_path)
    with ExitStack() as stack:
        servers = [stack.enter_context(image.serve(pod)) for _ in range(2)]
        client = stack.enter_context(Client([each.address for each in servers]))
        with under_load(lambda: client.predict("penguins", rows)):
            for old in servers:
                wait_for_calls(old)
                assert old.stop() == 0
                wait_for_calls(stack.enter_context(image.serve(old.launch)))


@pytest.mark.parametrize("layout", ["mounted", "linked"])
def test_the_kserve_runtime_serves_under_the_services_name(image, models, tmp_path, layout):
    """KServe mounts a claim's folder, or leaves links to the files that its URI names."""
    (container,) = only(render("overlays/kserve"), "ServingRuntime")["spec"]["containers"]
    mounts = {"/mnt/models": (models / "penguins", "ro")}
    if layout == "linked":
        tmp_path.chmod(0o755)
        (tmp_path / "model.msgpack").symlink_to("/mnt/pvc/penguins/1.msgpack")
        mounts = {"/mnt/models": (tmp_path, "ro"), "/mnt/pvc": (models, "ro")}
    args = [each.replace("{{.Name}}", "my-service") for each in container["args"]]
    env = variables(container) | SERVICE_LINKS
    with image.serve(Launch(args, env, mounts, user="1000680000:0")) as server:
        assert server.http("/v2/models/my-service/ready")[0] == 200
        probe = container["readinessProbe"]["httpGet"]
        assert (probe["port"], server.http(probe["path"])[0]) == (DEFAULTS.http_port, 200)
        assert_serves(server, "my-service", models / "penguins")
