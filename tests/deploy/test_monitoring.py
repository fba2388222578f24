import json
import math
import re
import shutil
import time
from contextlib import suppress
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import grpc
import pytest
import yaml

import hedgerow
from tests import generate
from tests.deploy.containers import free_port
from tests.deploy.tools import DEPLOY, output, running
from tests.serving import eventually, serving

pytestmark = pytest.mark.deploy

CONFIGURATION = DEPLOY / "prometheus"
(GROUP,) = yaml.safe_load((CONFIGURATION / "alerts.yml").read_text())["groups"]
ALERTS = {rule["alert"]: rule["expr"] for rule in GROUP["rules"]}
DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/hedgerow.json").read_text())
QUERIES = {
    f"{panel['title']} {target['refId']}": target
    for panel in DASHBOARD["panels"]
    for target in panel["targets"]
}


class Prometheus:
    def __init__(self, address):
        self._address = address

    def get(self, path, **parameters):
        url = f"http://{self._address}/api/v1/{path}?{urlencode(parameters)}"
        with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
            return json.load(response)["data"]

    def query(self, expression):
        """With Grafana's variables as they stand when the dashboard opens."""
        expression = expression.replace("$model", ".*").replace("$__rate_interval", "10m")
        return self.get("query", query=expression)["result"]


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory, models):
    """It has watched a server take good calls, bad calls and a corrupt version."""
    folder, address = tmp_path_factory.mktemp("monitoring"), f"127.0.0.1:{free_port()}"
    model = shutil.copytree(models / "penguins", folder / "penguins")
    rows = generate.records(hedgerow.load(model).model.schema.features, 101)
    (model / "2.msgpack").write_bytes(b"half a model")
    with serving(model, max_rows=100) as server, server.client() as client:
        file = shutil.copytree(CONFIGURATION, folder / "etc") / "prometheus.yml"
        file.write_text(file.read_text().replace("server:8080", server.url.removeprefix("http://")))
        flags = f"--storage.tsdb.path={folder / 'data'}", f"--web.listen-address={address}"
        with running("prometheus", f"--config.file={file}", *flags):
            watcher = Prometheus(address)

            def load_was_seen():
                for _ in range(10):
                    client.predict("penguins", rows[:100])
                assert server.http("/v2/models/penguins/infer", {"inputs": []})[0] == 400
                tensor = {"name": "x", "shape": [101], "datatype": "FP64", "data": [0] * 101}
                assert server.http("/v2/models/penguins/infer", {"inputs": [tensor]})[0] == 413
                time.sleep(0.2)
                with suppress(OSError):  # It is still starting.
                    return watcher.query('rate(hedgerow_refusals_total{limit="max-rows"}[1m]) > 0')

            eventually(load_was_seen, seconds=90)
            yield watcher


@pytest.mark.parametrize("name", QUERIES)
def test_every_dashboard_query_returns_data(prometheus, name):
    series = prometheus.query(QUERIES[name]["expr"])
    assert series
    assert all(math.isfinite(float(each["value"][1])) for each in series)
    labels = {label for each in series for label in each["metric"]}
    assert set(re.findall(r"{{(\w+)}}", QUERIES[name]["legendFormat"])) <= labels


def test_the_dashboard_lists_the_models(prometheus):
    query = DASHBOARD["templating"]["list"][-1]["query"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", query).groups()
    assert prometheus.get(f"label/{label}/values", **{"match[]": metric}) == ["penguins"]


def test_a_real_server_meets_only_the_alert_that_it_deserves(prometheus):
    (loaded,) = prometheus.get("rules")["groups"]
    assert [rule["name"] for rule in loaded["rules"]] == list(ALERTS)
    untimed = ALERTS.keys() - {"HedgerowSlow"}
    met = {name for name in untimed if prometheus.query(ALERTS[name])}
    assert met == {"HedgerowModelFailsToLoad"}


def test_alerts_use_the_names_that_the_server_exports(prometheus):
    """The rule tests make up their own series, so they would not notice a renamed one."""
    rules = "\n".join(ALERTS.values())
    for metric in set(re.findall(r"hedgerow_\w+", rules)):
        assert prometheus.query(metric), metric
    named = {label: set(each.split("|")) for label, each in re.findall(r'(\w+)=~"(.+?)"', rules)}
    assert named["limit"] <= set(prometheus.get("label/limit/values"))
    assert named["status"] <= grpc.StatusCode.__members__.keys()


def test_each_alert_fires_and_stays_silent():
    file = CONFIGURATION / "alerts.test.yml"
    output("promtool", "test", "rules", file)
    tests = yaml.safe_load(file.read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    shown = {(case["alertname"], bool(case["exp_alerts"])) for case in cases}
    assert shown == {(name, firing) for name in ALERTS for firing in (True, False)}
