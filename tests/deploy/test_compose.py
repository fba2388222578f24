import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from hedgerow_server.settings import Settings
from tests.deploy.containers import Launch
from tests.deploy.tools import DEMO_TABLE, DEPLOY, PROGRAMS, ROOT, assert_serves, output
from tests.serving import eventually

pytestmark = pytest.mark.deploy


def services(**variables):
    """The services as Compose itself resolves them. It fails on a file that is not valid."""
    command = PROGRAMS / "docker-compose", "config", "--format=json"
    return json.loads(output(*command, cwd=DEPLOY, env=variables))["services"]


def launch(service, image, folder):
    """A new named volume takes its owner and mode from the image's folder, as in Docker."""
    mounts = {}
    for volume in service["volumes"]:
        source = folder / volume["source"]
        if volume["type"] == "volume" and not source.exists():
            like = (image.files / volume["target"].lstrip("/")).stat()
            source.mkdir(like.st_mode)
            os.chown(source, like.st_uid, like.st_gid)
        mounts[volume["target"]] = source, "ro" if volume.get("read_only") else "rw"
    for at, target in enumerate(service.get("tmpfs", ())):
        (scratch := folder / f"tmpfs{at}").mkdir()
        scratch.chmod(0o1777)
        mounts[target] = scratch, "rw"
    return Launch(service["command"], service.get("environment", {}), mounts)


def outside(service, path):
    """The file in the repository that a service sees at `path`."""
    (volume,) = (each for each in service["volumes"] if path.startswith(each["target"]))
    return Path(volume["source"] + path.removeprefix(volume["target"]))


def test_up_trains_the_demo_model_and_serves_it(image, trainer_image, tmp_path):
    found = services()
    for name, target in ("server", "serving"), ("train", "trainer"):
        expected = {"context": str(ROOT), "dockerfile": "deploy/Dockerfile", "target": target}
        assert found[name]["build"] == expected
    with image.serve(launch(found["server"], image, tmp_path)) as server:
        training = launch(found["train"], trainer_image, tmp_path)
        assert "Compiling" not in trainer_image.run(training).stderr
        eventually(server.is_healthy)
        assert_serves(server, "penguins", tmp_path / "demo/penguins")

        asking = ["predict", "penguins", "/data/penguins.csv", f"--server={server.address}"]
        answers = trainer_image.run(replace(training, args=asking)).stdout
        assert len(answers.splitlines()) == len(DEMO_TABLE.read_text().splitlines())


def test_variables_choose_the_models_and_the_workers(image, models, tmp_path):
    service = services(MODELS=str(models), WORKERS="2")["server"]
    with image.serve(launch(service, image, tmp_path)) as server:
        assert_serves(server, "stacked", models / "stacked")
        assert server.metric("hedgerow_workers") == 2
        assert server.stop() == 0


def test_ports_are_published_on_loopback_only():
    found, defaults = services(), Settings()
    published = [port for service in found.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in published} == {"127.0.0.1"}
    targets = {port["target"] for port in found["server"]["ports"]}
    assert targets == {defaults.port, defaults.http_port}


def test_grafana_has_no_account_and_admits_only_viewers():
    variables = services()["grafana"]["environment"]
    assert not [name for name in variables if "PASSWORD" in name]
    assert variables["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    assert variables["GF_AUTH_ANONYMOUS_ORG_ROLE"] == "Viewer"


def test_each_service_is_told_where_the_next_one_is():
    found = services()

    def read(name, path):
        return yaml.safe_load(outside(found[name], path).read_text())

    (job,) = read("prometheus", "/etc/prometheus/prometheus.yml")["scrape_configs"]
    assert job["static_configs"] == [{"targets": [f"server:{Settings().http_port}"]}]
    provisioning = "/etc/grafana/provisioning"
    (source,) = read("grafana", f"{provisioning}/datasources/prometheus.yml")["datasources"]
    assert source["url"] == f"http://prometheus:{found['prometheus']['ports'][0]['target']}"
    (provider,) = read("grafana", f"{provisioning}/dashboards/hedgerow.yml")["providers"]
    home = found["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert str(Path(home).parent) == provider["options"]["path"]
    assert read("grafana", home)["panels"]
